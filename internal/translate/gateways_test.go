package translate

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
	"tidegate.dev/tidegate/internal/translate/object"
)

func one(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

func some(t *rapid.T, least, most int, draw func(i int) string) string {
	items := make([]string, rapid.IntRange(least, most).Draw(t, "count"))
	for i := range items {
		items[i] = draw(i)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func drawListeners(t *rapid.T) string {
	const tls = "tls: {certificateRefs: [{name: one, namespace: a}]}"
	return some(t, 1, 3, func(i int) string {
		return fmt.Sprintf("{name: l%d, %s %s, allowedRoutes: {namespaces: {%s}}}", i, one(t, "", "", "hostname: x.test,", `hostname: "*.test",`),
			one(t, "port: 80, protocol: HTTP", "port: 80, protocol: HTTP", "port: 443, protocol: HTTPS, "+tls, "port: 81, protocol: HTTP", "port: 81, protocol: TCP", "port: 81, protocol: TLS, "+tls),
			one(t, "from: All", "from: All", "from: Same", "from: Selector, selector: {matchLabels: {open: x}}"))
	})
}

func drawSpec(t *rapid.T, kind string) string {
	switch kind {
	case object.Gateway:
		return fmt.Sprintf("{gatewayClassName: %s, allowedListeners: {namespaces: {from: All}}, listeners: %s}", one(t, "shared", "shared", "other"), drawListeners(t))
	case object.ListenerSet:
		return fmt.Sprintf("{parentRef: {name: one, namespace: a}, listeners: %s}", drawListeners(t))
	case object.ReferenceGrant:
		return fmt.Sprintf(`{from: [{group: %s, kind: %s, namespace: b}], to: [{group: "", kind: Service}, {group: "", kind: Secret}]}`, gatewayapi.Group, one(t, object.HTTPRoute, object.ListenerSet))
	case object.BackendTLSPolicy:
		return fmt.Sprintf(`{targetRefs: [{group: "", kind: Service, name: web}], validation: {hostname: w.test, caCertificateRefs: [{group: "", kind: Secret, name: %s}]}}`, one(t, "ca", "absent"))
	}
	spec := "parentRefs: " + some(t, 1, 2, func(int) string {
		return "{" + one(t, "name: one, namespace: a", "name: one, namespace: a", "name: two", "name: one, kind: ListenerSet") + one(t, "", "", ", sectionName: l0") + "}"
	})
	if kind != object.TCPRoute {
		spec += ", hostnames: " + some(t, 0, 2, func(int) string { return one(t, "x.test", "y.test", "www.x.test", `"*.test"`) })
	}
	rule := "backendRefs: [{name: web, port: 80" + one(t, "", ", namespace: a") + "}]"
	if kind == object.HTTPRoute {
		rule += ", matches: [{path: {value: " + one(t, "/", "/a", "/a/b") + "}}]" + one(t, "", "", "", ", unknown: 1")
	}
	return "{" + spec + ", rules: [{" + rule + "}]}"
}

func drawGatewayFleet(t *rapid.T) *v1alpha1.NginxIngressController {
	fleet := drawFleet(t)
	switch one(t, "own", "shared", "shared", "none") {
	case "own":
		fleet.Spec.Namespace, fleet.Spec.Gateway = "a", &v1alpha1.Gateway{Name: "one"}
	case "shared":
		fleet.Spec.Gateway = &v1alpha1.Gateway{ClassName: "shared", Ports: []v1alpha1.GatewayPort{{Port: 81}}}
	}
	return fleet
}

func TestChangesToGatewaysEndAsAFreshTranslation(t *testing.T) {
	kinds := []string{object.Gateway, object.ListenerSet, object.HTTPRoute, object.HTTPRoute, object.HTTPRoute, object.TLSRoute, object.TCPRoute, object.ReferenceGrant, object.BackendTLSPolicy}
	rapid.Check(t, func(t *rapid.T) {
		cluster, fleet := ingresstest.NewCluster(), drawGatewayFleet(t)
		cluster.SetService("a/web", "10.0.0.1")
		cluster.SetCertificate("a/one", "x.test")
		cluster.SetCertificate("a/ca")
		cluster.SetObject(object.Gateway, "a/one", 1, drawSpec(t, object.Gateway))
		x, got := New(cluster), newSubscriber()
		x.SetFleet(fleet, Options{}, ingresstest.All)
		x.Panicked = func(err error) { t.Fatal(err) }
		key := func(t *rapid.T) string { return one(t, "a", "b") + "/" + one(t, "one", "two") }
		set := func(t *rapid.T) {
			kind := one(t, kinds...)
			x.Touch(cluster.SetObject(kind, key(t), rapid.IntRange(1, 3).Draw(t, "day"), drawSpec(t, kind), one(t, "x", "x", annotation.Prefix+"allowlist-source-range"), "10.0.0.0/8"))
		}
		compare := func(t *rapid.T) { got.compare(t, x, cluster, fleet) }
		t.Repeat(map[string]func(*rapid.T){
			"set":       func(t *rapid.T) { set(t); compare(t) },
			"set three": func(t *rapid.T) { set(t); set(t); set(t) },
			"delete": func(t *rapid.T) {
				ref := ingresstest.Ref(one(t, kinds...), key(t))
				delete(cluster.Objects, ref)
				x.Touch(ref)
			},
			"label": func(t *rapid.T) {
				cluster.Labels["b"] = map[string]string{"open": one(t, "x", "y")}
				x.Touch(object.Ref{Kind: object.Namespace, Name: "b"})
			},
			"ingress":    func(t *rapid.T) { x.Touch(cluster.SetIngress(drawIngress(t))); compare(t) },
			"no ingress": func(t *rapid.T) { x.Touch(cluster.DeleteIngress(key(t))) },
			"objects":    func(t *rapid.T) { changeObject(t, cluster, x, got) },
			"fleet":      func(t *rapid.T) { fleet = drawGatewayFleet(t); x.SetFleet(fleet, Options{}, ingresstest.All) },
		})
		compare(t)
	})
}

func TestARouteCostsOnlyItsOwnHost(t *testing.T) {
	cluster, fleet := ingresstest.NewCluster(), ingresstest.Fleet()
	fleet.Spec.Namespace, fleet.Spec.Gateway = "a", &v1alpha1.Gateway{Name: "edge"}
	cluster.SetService("a/web", "10.0.0.1")
	cluster.SetObject(object.Gateway, "a/edge", 1, "{listeners: [{name: http, port: 80, protocol: HTTP}]}")
	set := func(name, hostnames, path string) object.Ref {
		return cluster.SetObject(object.HTTPRoute, "a/"+name, 1,
			fmt.Sprintf("{parentRefs: [{name: edge}], hostnames: [%s], rules: [{matches: [{path: {value: %s}}], backendRefs: [{name: web, port: 80}]}]}", hostnames, path))
	}
	for i := range 100 {
		set(fmt.Sprint("r", i), fmt.Sprintf("s%d.test", i), "/")
	}
	set("any", "", "/")
	x := New(cluster)
	x.SetFleet(fleet, Options{}, ingresstest.All)
	drain(x)
	for _, c := range []struct{ name, hostnames, want string }{
		{"new", "new.test", "[host/80 new.test] [Gateway a/edge HTTPRoute a/new] 1"},
		{"r7", "s7.test", "[host/80 s7.test] [HTTPRoute a/r7] 1"},
		{"any", "", "[host/80 _] [HTTPRoute a/any] 1"},
	} {
		cluster.Reads = 0
		x.Touch(set(c.name, c.hostnames, "/other"))
		if delta, changed := drain(x); fmt.Sprint(keys(delta.Put), changed, cluster.Reads) != c.want {
			t.Errorf("got %v %v after %d reads, want %s", keys(delta.Put), changed, cluster.Reads, c.want)
		}
	}
}
