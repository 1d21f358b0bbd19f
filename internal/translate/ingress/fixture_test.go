package ingress_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

type set = map[string]string

var (
	makeIngress = ingresstest.Ingress
	makeFleet   = ingresstest.Fleet
)

// fixture has the Service "web" in the namespaces "a" and "b".
type fixture struct {
	*ingresstest.Cluster
	t       testing.TB
	fleet   *v1alpha1.NginxIngressController
	options translate.Options
	driver  *translate.Driver
	records map[string][]byte
}

func newFixture(t testing.TB, config ...string) *fixture {
	f := &fixture{Cluster: ingresstest.NewCluster(), t: t, fleet: makeFleet(config...)}
	f.SetService("a/web", "10.0.0.1")
	f.SetService("b/web", "10.0.0.2")
	return f
}

// shared lets every namespace use every host.
func (f *fixture) shared() *fixture {
	f.fleet.Spec.HostSharing = v1alpha1.HostSharingOpen
	return f
}

func (f *fixture) translate(ingresses ...*networkingv1.Ingress) *fixture {
	f.driver, f.records = translate.New(f.Cluster), map[string][]byte{}
	clear(f.Ingresses)
	for _, in := range ingresses {
		f.SetIngress(in)
	}
	f.driver.SetFleet(f.fleet, f.options, ingresstest.All)
	f.driver.Panicked = func(err error) { f.t.Fatal(err) }
	f.driver.Flush(func(delta route.Delta) {
		for _, record := range delta.Put {
			f.records[record.Key] = record.Data
		}
	})
	return f
}

// shop translates the one Ingress a/shop.
func (f *fixture) shop(annotations set) *fixture {
	return f.translate(makeIngress("a/shop", 1, annotations, "shop.test/"))
}

func decode[T any](f *fixture, kind route.Kind, name string) (value *T) {
	f.t.Helper()
	if data := f.records[route.Key(kind, name)]; data != nil {
		if err := json.Unmarshal(data, &value); err != nil {
			f.t.Fatal(err)
		}
	}
	return value
}

func (f *fixture) host(name string) *route.Host { return decode[route.Host](f, route.KindHost, name) }

func (f *fixture) settings() *route.Settings {
	return decode[route.Settings](f, route.KindSettings, "fleet")
}

// rule is the first of shop.test.
func (f *fixture) rule() *route.Rule {
	f.t.Helper()
	if f.host("shop.test") == nil {
		f.t.Fatalf("shop.test is not served: %v", f.problems("a/shop"))
	}
	return &f.host("shop.test").Rules[0]
}

func (f *fixture) status() int { return f.rule().DirectStatus() }

func (f *fixture) find(path string) *route.Rule {
	return f.host("shop.test").Find(route.Request{Path: path})
}

// problems are the fleet's for a key with no namespace.
func (f *fixture) problems(key string) []problem.Problem {
	if namespace, name, ok := strings.Cut(key, "/"); ok {
		return f.driver.Problems(object.Ref{Kind: object.Ingress, Namespace: namespace, Name: name})
	}
	return f.driver.Problems(object.Ref{Kind: object.Fleet, Name: key})
}

func (f *fixture) wantProblem(key string, effect problem.Effect, text string) {
	f.t.Helper()
	if !slices.ContainsFunc(f.problems(key), func(p problem.Problem) bool { return p.Effect == effect && strings.Contains(p.String(), text) }) {
		f.t.Errorf("%s has no problem %q with the effect %s, but %#v", key, text, effect, f.problems(key))
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(route.CIDR{})); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
