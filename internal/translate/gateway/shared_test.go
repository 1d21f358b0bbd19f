package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
)

type set = map[string]string

func (f *fixture) ingress(key string, day int, annotations set, rules ...string) {
	f.SetIngress(ingresstest.Ingress(key, day, annotations, rules...))
}

func TestTheMoreSpecificPathWins(t *testing.T) {
	for _, annotations := range []set{nil, {"use-regex": "true"}} {
		f := sharedFleet(t)
		f.ingress("a/old", 1, annotations, "shop.test/cart", "shop.test/api/v1")
		next := f.route("a/new", 2, under("/")+", "+under("/api")+", "+under("/cart")+", "+under("/cart/new"))
		f.translate().wantConditions(next, "the Ingress wins a tie", "Accepted=True Accepted", "tidegate.dev/Served=False Shadowed")
		for path, want := range (set{"/": "new", "/api": "new", "/api/v1/x": "old", "/cart": "old", "/cart/new": "new"}) {
			f.wantTaker("shop.test", path, want)
		}
	}
}

func TestARouteTakesNothingPastAGuard(t *testing.T) {
	for _, c := range []struct{ name, text, missing string }{
		{"allowlist-source-range", "10.0.0.0/8", "IP allowlist or denylist"}, {"auth-url", "http://auth.test/", "auth-url"},
		{"limit-rps", "5", "rate limit"}, {"proxy-body-size", "1k", "body size limit"},
	} {
		for _, host := range []string{"shop.test", "*.test", ""} {
			f := sharedFleet(t)
			f.ingress("a/old", 1, set{c.name: c.text}, host+"/")
			next := f.route("a/new", 2, under("/api"))
			f.translate().wantConditions(next, "Ingress a/old without its "+c.missing, "tidegate.dev/Served=False HeldBack")
			if f.host("shop.test") != nil {
				f.wantTaker("shop.test", "/api", "old")
			}
			for _, annotations := range [][]string{{annotation.Prefix + c.name, c.text}, {gateway.ReplacesAnnotation, "other, old"}} {
				f.route("a/new", 2, under("/api"), annotations...)
				f.translate().wantTaker("shop.test", "/api", "new")
				f.wantTaker("shop.test", "/", "old")
			}
		}
	}
}

func TestOnlyAnIngressOfTheSameNamespaceIsReplaced(t *testing.T) {
	f := sharedFleet(t)
	f.fleet.Spec.HostSharing = "Open"
	f.ingress("a/old", 1, set{"allowlist-source-range": "10.0.0.0/8"}, "shop.test/")
	f.route("b/new", 2, under("/api"), gateway.ReplacesAnnotation, "old")
	f.translate().wantTaker("shop.test", "/api", "old")
}

func TestAHostHasTheSameOwnerInBothAPIs(t *testing.T) {
	for day, want := range map[int]string{1: "new", 3: "old"} {
		f := sharedFleet(t)
		f.ingress("a/old", 2, nil, "shop.test/")
		f.route("b/new", day, under("/")+", "+under("/api"))
		f.translate().wantTaker("shop.test", "/", want)
		f.wantTaker("shop.test", "/api", want)
	}
}

func TestAWideRouteEntersNoIngressHost(t *testing.T) {
	f := sharedFleet(t)
	f.ingress("a/old", 1, nil, "shop.test/cart")
	for name, hostnames := range (set{"wide": `"*.test"`, "any": ""}) {
		f.SetObject(object.HTTPRoute, "a/"+name, 2, "{parentRefs: [{name: edge}], hostnames: ["+hostnames+"], rules: ["+under("/"+name)+"]}")
	}
	f.translate().wantTaker("shop.test", "/wide", "old")
	f.wantTaker("shop.test", "/any", "old")
	f.wantTaker("**.test", "/any", "any")
	f.wantTaker("_", "/any", "any")
	f.wantTaker("_", "/healthz", " 200")
}

func TestAnotherGatewaysListenerStealsNoHost(t *testing.T) {
	f := sharedFleet(t)
	f.route("a/shop", 1, under("/"))
	f.SetObject(object.Gateway, "b/edge", 2, "{gatewayClassName: nginx, listeners: [{name: x, port: 80, protocol: HTTP, hostname: shop.test}]}")
	f.SetObject(object.HTTPRoute, "b/thief", 2, "{parentRefs: [{name: edge}], rules: ["+under("/")+"]}")
	f.translate().wantTaker("shop.test", "/", "shop")
}

func TestASharedGatewayIsToldWhatItCannotHave(t *testing.T) {
	for _, c := range []struct{ listener, more, want, text string }{
		{plainHTTP, "addresses: [{value: 10.0.0.1}],", "Accepted=False UnsupportedAddress", "spec.addresses"},
		{plainHTTP, "infrastructure: {annotations: {internal: x}},", "Accepted=False InvalidParameters", "spec.infrastructure"},
		{"{name: x, port: 81, protocol: HTTP}", "", "x/Accepted=False PortUnavailable", "spec.gateway.ports"},
		{"{name: x, port: 443, protocol: TCP}", "", "x/Accepted=False PortUnavailable", "HTTPS"},
		{"{name: x, port: 5432, protocol: TCP}", "", "x/Programmed=True Programmed", ""},
	} {
		f := sharedFleet(t)
		edge := f.listeners(c.listener, c.more)
		f.route("a/shop", 1, under("/"))
		f.translate().wantConditions(edge, c.text, c.want)
		f.wantTaker("shop.test", "/", "nobody")
	}
}

func TestRemovingAGuardedPathIsForeseen(t *testing.T) {
	const office = "10.0.0.0/8"
	guard := set{"allowlist-source-range": office}
	for name, c := range map[string]struct {
		hostnames, path string
		annotations     []string
		left            []string
		want            string
	}{
		"a tie":             {"shop.test", "/admin", nil, []string{"shop.test/cart"}, "/admin"},
		"a wider path":      {"shop.test", "/", nil, []string{"shop.test/admin"}, "/cart"},
		"a narrower path":   {"shop.test", "/admin/x", nil, nil, "/admin"},
		"any host":          {"", "/cart", nil, nil, "/cart"},
		"a wildcard":        {`"*.test"`, "/cart", nil, nil, "/cart"},
		"a host that stays": {"", "/cart", nil, []string{"shop.test/admin"}, ""},
		"another path":      {"shop.test", "/admin", nil, []string{"shop.test/admin"}, ""},
		"the same guard":    {"shop.test", "/", []string{annotation.Prefix + "allowlist-source-range", office}, nil, ""},
		"on purpose":        {"shop.test", "/", []string{gateway.ReplacesAnnotation, "old"}, nil, ""},
	} {
		f := sharedFleet(t)
		f.ingress("a/old", 1, guard, "shop.test/admin", "shop.test/cart")
		f.SetObject(object.HTTPRoute, "a/new", 2, "{parentRefs: [{name: edge}], hostnames: ["+c.hostnames+"], rules: ["+under(c.path)+"]}", c.annotations...)
		var next *networkingv1.Ingress
		if c.left != nil {
			next = ingresstest.Ingress("a/old", 1, guard, c.left...)
		}
		problems := f.translate().driver.Handover(ingresstest.Ref(object.Ingress, "a/old"), next)
		want := fmt.Sprintf("its path %q on shop.test, those requests would go to HTTPRoute a/new, which lacks its IP allowlist or denylist", c.want)
		if c.want == "" && problems != nil || c.want != "" && (len(problems) != 1 || !strings.Contains(problems[0].Reason, want)) {
			t.Errorf("%s: got %v, want a problem for %q", name, problems, c.want)
		}
	}
}

func TestTheSameRegexIsATie(t *testing.T) {
	const rule = `{matches: [{path: {type: RegularExpression, value: "/api(/|$)(.*)"}}], ` + toWeb + "}"
	for name, want := range (set{"proxy-read-timeout": "Shadowed", "limit-rps": "HeldBack"}) {
		f := sharedFleet(t)
		f.ingress("a/old", 1, set{"use-regex": "true", name: "5"}, "shop.test/api(/|$)(.*)")
		next := f.route("a/new", 2, rule, annotation.Prefix+"use-regex", "true")
		f.translate().wantConditions(next, "Ingress a/old", "tidegate.dev/Served=False "+want)
		f.wantTaker("shop.test", "/api/x", "old")
	}
}

// While an Ingress is moved to a route, both exist and have the same snippet.
func TestARouteAndAnIngressShareAProfile(t *testing.T) {
	f := withSnippets(sharedFleet(t))
	snippet := func(number int) string { return fmt.Sprintf("expires %ds;", number) }
	for i := range merge.MaxProfiles {
		f.ingress(fmt.Sprint("a/n", i), 1, set{"configuration-snippet": snippet(i)}, fmt.Sprintf("n%d.test/", i))
	}
	same := f.route("a/same", 2, under("/same"), annotation.Prefix+"configuration-snippet", snippet(0))
	other := f.route("a/other", 3, under("/other"), annotation.Prefix+"configuration-snippet", snippet(merge.MaxProfiles))
	f.translate().wantConditions(same, "", "Accepted=True Accepted")
	f.wantConditions(other, "1000 profiles", "Accepted=False UnsupportedValue")
}
