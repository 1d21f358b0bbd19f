package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
)

var brokenRules = []struct{ rule, want, text, taker string }{
	{"backendRefs: [{name: absent, port: 80}]", "ResolvedRefs=False BackendNotFound", "spec.rules[0].backendRefs[0]", "broken 500"},
	{"backendRefs: [{name: web, namespace: b, port: 80}]", "ResolvedRefs=False RefNotPermitted", "ReferenceGrant", "broken 500"},
	{"backendRefs: [{name: web, kind: Bucket}]", "ResolvedRefs=False InvalidKind", "name a Service", "broken 500"},
	{"backendRefs: [{name: web, port: 80, weight: 0}]", "Accepted=True Accepted", "", "broken 500"},
	{toWeb + ", guard: {}", "Accepted=False UnsupportedValue", "spec.rules[0].guard", "broken 500"},
	{toWeb + ", filters: [{type: ExtensionRef, extensionRef: {group: x, kind: Auth, name: y}}]", "ResolvedRefs=False InvalidKind", "extensionRef", "broken 500"},
	{toWeb + ", filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: absent, port: 80}}}]", "ResolvedRefs=False BackendNotFound", "externalAuth", "broken 500"},
	{toWeb + ", filters: [{type: ExternalAuth, externalAuth: {protocol: GRPC, backendRef: {name: web, port: 80}}}]", "Accepted=False UnsupportedValue", "only HTTP", "broken 500"},
	{toWeb + ", filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: web, port: 80}, forwardBody: {maxSize: 70000}}}]", "Accepted=False UnsupportedValue", "maxSize", "broken 500"},
	{toWeb + ", filters: [{type: CORS, cors: {}, externalAuth: {}}]", "Accepted=False UnsupportedValue", "spec.rules[0].filters[0]", "broken 500"},
	{toWeb + ", filters: [{type: RequestMirror, requestMirror: {backendRef: {name: absent, port: 80}}}]", "ResolvedRefs=False BackendNotFound", "requestMirror", "broken"},
	{toWeb + `, filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: A, value: "b\r\nC: d"}]}}]`, "Accepted=False UnsupportedValue", "one line", "open"},
	{toWeb + ", filters: [{type: RequestHeaderModifier, requestHeaderModifier: {remove: [content-LENGTH]}}]", "Accepted=False UnsupportedValue", "controls message framing", "open"},
	{"filters: [{type: RequestRedirect, requestRedirect: {}}, {type: URLRewrite, urlRewrite: {}}]", "Accepted=False IncompatibleFilters", "keep one", "open"},
	{toWeb + ", retry: {attempts: 256, codes: [408]}", "Accepted=False UnsupportedValue", "from 0 to 255", "open"},
	{toWeb + ", timeouts: {request: soon}", "Accepted=False UnsupportedValue", "timeouts.request", "open"},
}

// A rule that may have been a guard keeps its place, and any other gives way.
func TestABrokenRuleOpensNoGuard(t *testing.T) {
	for _, c := range brokenRules {
		f := ownFleet(t)
		f.route("a/open", 1, under("/"))
		broken := f.route("a/broken", 2, "{matches: [{path: {value: /admin}}], "+c.rule+"}")
		f.translate().wantConditions(broken, c.text, c.want)
		f.wantTaker("80 shop.test", "/admin", c.taker)
		f.wantTaker("80 shop.test", "/", "open")
	}
}

func TestABrokenAnnotationOpensNoGuard(t *testing.T) {
	for name, text := range map[string]string{"allowlist-source-range": "office", "auth-tls-secret": "a/absent", "auth-url": "nowhere", "server-snippet": "deny all"} {
		f := ownFleet(t)
		f.route("a/open", 1, under("/"))
		broken := f.route("a/broken", 2, under("/admin"), annotation.Prefix+name, text)
		f.translate().wantConditions(broken, name, "Accepted=False UnsupportedValue")
		f.wantTaker("80 shop.test", "/admin", map[bool]string{true: "broken 403", false: "broken 503"}[name == "auth-tls-secret"])
	}
}

func TestARegexStaysWithinItsRule(t *testing.T) {
	for _, pattern := range []string{`/a)|(.*`, `/a\Q`, `(*ACCEPT)`, `/a(?=b)`, `/\x{100}`, `(/[a-z]{900}){900}`} {
		f := ownFleet(t)
		shop := f.route("a/shop", 1, fmt.Sprintf("{matches: [{path: {type: RegularExpression, value: '%s'}}]}, %s", pattern, under("/")))
		f.translate().wantConditions(shop, "Dropped Rule", "Accepted=True Accepted", "PartiallyInvalid=True UnsupportedValue")
		f.wantTaker("80 shop.test", "/a", "shop")
	}
}

func TestAHostnameHasOneOwner(t *testing.T) {
	f := ownFleet(t)
	f.route("a/first", 1, under("/"))
	second := f.route("b/second", 2, under("/b"))
	f.translate().wantConditions(second, "belongs to namespace a", "Accepted=False HostnameNotAllowed")
	f.wantTaker("80 shop.test", "/b", "first")

	edge := f.listeners("{name: http, port: 80, protocol: HTTP, hostname: shop.test, "+fromAll+"}", "")
	f.translate().wantTaker("80 shop.test", "/b", "second")
	if attached := f.driver.Status(edge).Listeners[0].AttachedRoutes; attached != 2 {
		t.Errorf("%d routes are attached", attached)
	}

	f.fleet.Spec.HostBindings = []v1alpha1.HostBinding{{Host: "*.test", Namespaces: []string{"a"}}}
	f.translate().wantConditions(second, "hostBindings", "Accepted=False HostnameNotAllowed")
	f.wantTaker("80 shop.test", "/b", "first")
}

func TestTheFleetsGuardsCoverStreams(t *testing.T) {
	for config, want := range map[[2]string]string{
		{"whitelist-source-range", "10.0.0.0/8"}: "1 [10.0.0.0/8] []", {"block-cidrs", "10.0.0.0/8"}: "1 [] [10.0.0.0/8]", {"global-auth-url", "http://auth.test/"}: "0 [] []",
	} {
		f := ownFleet(t, config[:]...)
		f.listeners("{name: db, port: 5432, protocol: TCP}", "")
		f.SetObject(object.TCPRoute, "a/db", 1, "{parentRefs: [{name: edge}], rules: [{"+toWeb+"}]}")
		if stream := f.translate().host("5432 _").Stream; fmt.Sprint(len(stream.Backends), stream.Allow, stream.Deny) != want {
			t.Errorf("with %s the stream is %+v, want %s", config, stream, want)
		}
	}
}

func TestABrokenPolicySendsNothingInTheClear(t *testing.T) {
	f := ownFleet(t)
	policy := func(key string, day int, secret string) object.Ref {
		return f.SetObject(object.BackendTLSPolicy, key, day,
			`{targetRefs: [{group: "", kind: Service, name: web}], validation: {hostname: web.test, caCertificateRefs: [{group: "", kind: Secret, name: `+secret+`}]}}`)
	}
	f.route("a/shop", 1, under("/"))
	broken, younger := policy("a/z", 1, "absent"), policy("a/a", 2, "tls")
	f.translate().wantConditions(broken, "does not exist", "Accepted=False NoValidCACertificate", "ResolvedRefs=False InvalidCACertificateRef")
	f.wantConditions(younger, "BackendTLSPolicy a/z", "Accepted=False Conflicted")
	f.wantTaker("80 shop.test", "/", "shop 500")
}

func TestAPolicyWithUnknownTargetsSendsNothingInTheClear(t *testing.T) {
	f := ownFleet(t)
	shop := f.route("a/shop", 1, under("/"))
	f.SetObject(object.BackendTLSPolicy, "a/old", 1, `{targetRef: {group: "", kind: Service, name: web}}`)
	f.translate().wantConditions(shop, "BackendTLSPolicy a/old", "ResolvedRefs=False BackendTLSPolicyUnreadable")
	f.wantTaker("80 shop.test", "/", "shop 500")
}

func TestAMissingDefaultBackendIsReported(t *testing.T) {
	f := ownFleet(t)
	shop := f.route("a/shop", 1, under("/"), "nginx.ingress.kubernetes.io/default-backend", "errors")
	if problems := f.translate().driver.Problems(shop); len(problems) != 1 || !strings.Contains(problems[0].String(), "Service a/errors does not exist") {
		t.Errorf("the problems are %v", problems)
	}
	f.wantTaker("80 shop.test", "/", "shop")
}

func TestLimitsRefuseTheYoungest(t *testing.T) {
	f := ownFleet(t)
	matches := func(count int) string {
		return "{matches: [" + strings.Repeat("{path: {value: /a}},", count) + "], " + toWeb + "}"
	}
	f.route("a/old", 1, matches(merge.MaxPaths))
	young := f.route("a/young", 2, under("/b"))
	f.translate().wantConditions(young, "more than 2000", "tidegate.dev/Served=False OverLimit")
	f.wantTaker("80 shop.test", "/a", "old")
	f.wantTaker("80 shop.test", "/b", "nobody")

	huge := strings.TrimSuffix(matches(128), "}") + ", filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: A, value: " + strings.Repeat("x", 200_000) + "}]}}]}"
	old := f.route("a/old", 1, huge)
	f.translate().wantConditions(old, "16 MiB", "Accepted=False UnsupportedValue")
	f.wantTaker("80 shop.test", "/b", "young")
}

// FuzzSpec wants no panic from any spec of any kind, beside objects that lead to it.
func FuzzSpec(f *testing.F) {
	for _, c := range brokenRules {
		f.Add(uint8(3), "{parentRefs: [{name: edge}], rules: [{matches: [{path: {type: RegularExpression, value: /a.*}, headers: [{name: a, value: b}]}], "+c.rule+"}]}")
	}
	f.Add(uint8(1), "{gatewayClassName: nginx, listeners: ["+plainHTTP+", "+secure+"]}")
	f.Add(uint8(4), "{parentRefs: [{name: edge}], rules: [{matches: [{method: {type: RegularExpression, service: a.*, method: b}}], "+toWeb+"}]}")
	f.Add(uint8(9), `{targetRefs: [{group: "", kind: Service, name: web}], validation: {hostname: a, wellKnownCACertificates: System, subjectAltNames: [{type: URI, uri: "a:b"}]}}`)
	f.Fuzz(func(t *testing.T, number uint8, spec string) {
		kind := gatewayapi.Kinds[int(number)%len(gatewayapi.Kinds)]
		data, err := yaml.YAMLToJSON([]byte("{metadata: {namespace: a, name: edge}, spec: " + spec + "}"))
		if err != nil {
			return
		}
		obj, err := kind.Decode(data)
		if err != nil {
			return
		}
		for _, fleet := range []*fixture{ownFleet(t), sharedFleet(t)} {
			fleet.route("a/shop", 1, under("/"))
			fleet.Objects[obj.Ref()] = obj
			for _, p := range fleet.translate().driver.Problems(obj.Ref()) {
				if p.Field == "" || p.Fix == "" {
					t.Errorf("%#v lacks its field or its fix", p)
				}
			}
		}
	})
}

func TestAGuardedRouteIsWarnedOfAnotherController(t *testing.T) {
	for controller, want := range map[string]int{"example.com/other": 1, v1alpha1.GatewayController: 0} {
		f := ownFleet(t)
		f.SetObject(object.GatewayClass, "/second", 1, "{controllerName: "+controller+"}")
		f.SetObject(object.Gateway, "a/second", 1, "{gatewayClassName: second}")
		shop := f.SetObject(object.HTTPRoute, "a/shop", 1, "{parentRefs: [{name: edge}, {name: second}], rules: ["+under("/")+"]}", annotation.Prefix+"auth-url", "http://auth.test/")
		if problems := f.translate().driver.Problems(shop); len(problems) != want || want > 0 && !strings.Contains(problems[0].String(), `spec.parentRefs[1]: the parent "Gateway a/second" belongs to another controller`) {
			t.Errorf("beside %s the route has %v", controller, problems)
		}
	}
}
