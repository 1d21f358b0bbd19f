package gateway_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
	"tidegate.dev/tidegate/internal/translate/object"
)

const (
	toWeb     = "backendRefs: [{name: web, port: 80}]"
	fromAll   = "allowedRoutes: {namespaces: {from: All}}"
	plainHTTP = "{name: http, port: 80, protocol: HTTP, " + fromAll + "}"
)

// fixture has the Service "web" in the namespaces "a" and "b", and the Gateway a/edge.
type fixture struct {
	*ingresstest.Cluster
	t       testing.TB
	fleet   *v1alpha1.NginxIngressController
	driver  *translate.Driver
	records map[string][]byte
}

func ownFleet(t testing.TB, config ...string) *fixture {
	f := &fixture{Cluster: ingresstest.NewCluster(), t: t, fleet: ingresstest.Fleet(config...)}
	f.fleet.Spec.Namespace, f.fleet.Spec.Gateway = "a", &v1alpha1.Gateway{Name: "edge"}
	f.SetService("a/web", "10.0.0.1")
	f.SetService("b/web", "10.0.0.2")
	f.SetCertificate("a/tls", "shop.test")
	f.listeners(plainHTTP, "")
	return f
}

func sharedFleet(t testing.TB) *fixture {
	f := ownFleet(t)
	f.fleet.Spec.Gateway = &v1alpha1.Gateway{ClassName: "nginx", Ports: []v1alpha1.GatewayPort{{Port: 5432}}}
	return f
}

func (f *fixture) listeners(listeners, more string) object.Ref {
	return f.SetObject(object.Gateway, "a/edge", 1, "{gatewayClassName: nginx, "+more+" listeners: ["+listeners+"]}")
}

// route is for shop.test.
func (f *fixture) route(key string, day int, rules string, annotations ...string) object.Ref {
	return f.SetObject(object.HTTPRoute, key, day, "{parentRefs: [{name: edge, namespace: a}], hostnames: [shop.test], rules: ["+rules+"]}", annotations...)
}

func under(path string) string { return "{matches: [{path: {value: " + path + "}}], " + toWeb + "}" }

func (f *fixture) translate() *fixture {
	f.driver, f.records = translate.New(f.Cluster), map[string][]byte{}
	f.driver.SetFleet(f.fleet, translate.Options{}, ingresstest.All)
	f.driver.Panicked = func(err error) { f.t.Fatal(err) }
	f.driver.Flush(func(delta route.Delta) {
		for _, record := range delta.Put {
			f.records[record.Key] = record.Data
		}
	})
	return f
}

func (f *fixture) host(id string) (host *route.Host) {
	if data := f.records[route.Key(route.KindHost, id)]; data != nil {
		if err := json.Unmarshal(data, &host); err != nil {
			f.t.Fatal(err)
		}
	}
	return host
}

// wantTaker compares who takes a request to port 80 of a host: an object's name, with the status of a direct response.
func (f *fixture) wantTaker(id, path, want string) {
	f.t.Helper()
	got := "nobody"
	if host := f.host(id); host != nil {
		rule := host.Flatten(80, f.host).Find(route.Request{
			Path: path, Part: func(on route.Subject, _ string) (string, bool) { return "80", on == route.OnPort },
			Matches: func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) },
		})
		if rule != nil {
			if got = rule.Source.Name; rule.Respond != nil {
				got += fmt.Sprint(" ", rule.Respond.Status)
			}
		}
	}
	if got != want {
		f.t.Errorf("%s%s goes to %q, want %q", id, path, got, want)
	}
}

// wantConditions finds each "Type=Status Reason" among an object's, and then some text in their messages. A listener's
// have its name and a slash in front.
func (f *fixture) wantConditions(ref object.Ref, text string, wanted ...string) {
	f.t.Helper()
	status := f.driver.Status(ref)
	if status == nil {
		f.t.Fatalf("%s has no status", ref)
		return
	}
	var got, messages []string
	add := func(prefix string, conditions []metav1.Condition) {
		for _, c := range conditions {
			got, messages = append(got, fmt.Sprintf("%s%s=%s %s", prefix, c.Type, c.Status, c.Reason)), append(messages, c.Message)
			if c.ObservedGeneration != f.Objects[ref].GetGeneration() {
				f.t.Errorf("%s of %s has the generation %d", c.Type, ref, c.ObservedGeneration)
			}
		}
	}
	add("", status.Conditions)
	for _, l := range status.Listeners {
		add(string(l.Name)+"/", l.Conditions)
	}
	for _, parent := range status.Parents {
		add("", parent.Conditions)
	}
	for _, ancestor := range status.Ancestors {
		add("", ancestor.Conditions)
	}
	if slices.ContainsFunc(wanted, func(want string) bool { return !slices.Contains(got, want) }) || !strings.Contains(strings.Join(messages, "\n"), text) {
		f.t.Errorf("%s has %q with %q, want %q with %q", ref, got, messages, wanted, text)
	}
}
