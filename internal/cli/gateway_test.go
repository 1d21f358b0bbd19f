package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli"
	"tidegate.dev/tidegate/internal/cli/check"
)

const (
	own    = " -f testdata/own.yaml"
	shared = " -f testdata/shared.yaml"
	office = "nginx.ingress.kubernetes.io/allowlist-source-range: 10.0.0.0/8"
	toB    = "rules: [{backendRefs: [{name: b, port: 80}]}]"
)

func ofGatewayAPI(kind, metadata, spec string) string {
	return "---\n{apiVersion: gateway.networking.k8s.io/v1, kind: " + kind + ", metadata: {name: " + metadata + "}, spec: {" + spec + "}}\n"
}

var classWithParameters = ofGatewayAPI("GatewayClass", "tidegate",
	"controllerName: tidegate.dev/gateway, parametersRef: {group: tidegate.dev, kind: FleetParameters, name: all, namespace: ops}")

// allParameters lacks its spec.
const allParameters = "---\n{apiVersion: tidegate.dev/v1alpha1, kind: FleetParameters, metadata: {name: all, namespace: ops}, spec: "

func guardedIngress(path string) string {
	return "---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: admin, annotations: {" + office + "}}, spec: {rules: [{host: app.test, " +
		"http: {paths: [{path: " + path + ", pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}}\n"
}

// command is a run of the program. Each of want is in its output, but one that starts with "!" is not.
type command struct {
	args, input string
	status      int
	want        []string
}

func (c command) run(t *testing.T) string {
	t.Helper()
	var out strings.Builder
	if c.input != "" {
		c.args += " -f -"
	}
	if status := cli.Run(t.Context(), strings.Fields(c.args), strings.NewReader(c.input), &out, &out); status != c.status {
		t.Errorf("the status is %d", status)
	}
	for _, want := range append(c.want, "!hunter") { // Every credential in these tests begins so.
		if text, never := strings.CutPrefix(want, "!"); strings.Contains(out.String(), text) == never {
			t.Errorf("wanted %q", want)
		}
	}
	if t.Failed() {
		t.Logf("tidegate %s:\n%.6000s", c.args, &out)
	}
	return out.String()
}

func runAll(t *testing.T, commands map[string]command) {
	for name, c := range commands {
		t.Run(name, func(t *testing.T) { c.run(t) })
	}
}

func TestCheckOfGateways(t *testing.T) {
	foreign := ofGatewayAPI("Gateway", "mesh", "gatewayClassName: istio, listeners: [{name: a, port: 80, protocol: HTTP}]")
	parameters := "---\n{apiVersion: tidegate.dev/v1alpha1, kind: FleetParameters, metadata: {name: quick}, spec: "
	runAll(t, map[string]command{
		"an own fleet": {"check" + own, "", 0, []string{"served       TLSRoute default/vault", "for Gateway default/edge", "6 objects of Gateway API: 6 served", "!Ingress", "!not tested with NGINX"}},
		"a tie":        {"check" + shared, "", 0, []string{"shadowed     HTTPRoute default/next", "shared.yaml:32: spec.rules[0].matches[1]", "1 Ingress: 1 same"}},
		"both":         {"check" + shared + own + " --fleet default/edge", "", 0, []string{"6 served", "Skipped 1 Gateway: it belongs to another fleet"}},
		"held back":    {"check" + shared, guardedIngress("/api"), 1, []string{"partial      HTTPRoute default/next", "without its IP allowlist or denylist"}},
		"a guard that would be lost": {"check" + shared, guardedIngress("/api/secret"), 1, []string{
			"same         default/admin", "unguarded    HTTPRoute default/next", `without its path "/api/secret"`,
		}},
		"another controller's parent": {"check" + own, foreign + ofGatewayAPI("HTTPRoute", "x, annotations: {"+office+"}", "parentRefs: [{name: edge}, {name: mesh}], "+toB), 1, []string{
			"unguarded    HTTPRoute default/x", "spec.parentRefs[1]", "without its allowlist-source-range", `Skipped 1 Gateway: its class is "istio"`,
		}},
		"the same with no guard": {"check" + own, foreign + ofGatewayAPI("HTTPRoute", "x", "parentRefs: [{name: edge}, {name: mesh}], "+toB), 0, []string{"7 served"}},
		"an absent parent":       {"check", ofGatewayAPI("HTTPRoute", "x", "parentRefs: [{name: egde}], "+toB), 1, []string{"unserved     HTTPRoute default/x", "Gateway default/egde is not in the input"}},
		"a misspelt field":       {"check" + own, ofGatewayAPI("HTTPRoute", "x", "parentRefs: [{name: edge}], rules: [{filter: []}]"), 1, []string{"<stdin>:2: spec.rules[0].filter", "6 served", "1 unserved"}},
		"misspelt annotations":   {"check" + own, ofGatewayAPI("HTTPRoute", "x, annotation: {"+office+"}", "parentRefs: [{name: edge}], "+toB), 1, []string{"metadata.annotation", "1 unserved"}},
		"an impossible class":    {"check", ofGatewayAPI("Gateway", "x", "gatewayClassName: Tidegate"), 1, []string{`"Tidegate" is not a valid name for a GatewayClass`}},
		"misspelt parentRefs":    {"check" + own, ofGatewayAPI("HTTPRoute", "x", "parentRef: [{name: edge}]"), 1, []string{"spec.parentRef\n", "no such field"}},
		"a set that is not allowed": {"check" + own, ofGatewayAPI("ListenerSet", "x", "parentRef: {name: edge}, listeners: [{name: a, port: 81, protocol: HTTP}]"), 1, []string{
			"unserved     ListenerSet default/x",
		}},
		"a policy": {"check" + own, ofGatewayAPI("BackendTLSPolicy", "x", `targetRefs: [{group: "", kind: Service, name: a}], validation: {hostname: a.test}`), 1, []string{
			"unserved     BackendTLSPolicy default/x",
		}},
		"what only a class may set": {"check" + own, parameters + "{image: mine}}", 1, []string{"unserved     Gateway default/edge", "FleetParameters quick: spec.image", "gets no fleet", "6 unserved"}},
		"misspelt parameters":       {"check" + own + shared, parameters + "{scalling: {}}}", 1, []string{"spec.scalling: unknown field", "served       Gateway default/front"}},
		"a setting of the class":    {"check" + own, classWithParameters + allParameters + "{config: {proxy-read-timeout: soon}}}", 0, []string{"<stdin>:4: spec.config[proxy-read-timeout]"}},
		"one namespace":             {"check -n blog" + own, ofGatewayAPI("HTTPRoute", "x, namespace: shop", ""), 0, []string{"Gateway blog/edge", "6 objects"}},
		"a page": {"check -o html" + own, ofGatewayAPI("HTTPRoute", "x", `parentRefs: [{name: "<script>"}]`), 1, []string{
			`<h4>HTTPRoute default/x</h4><span class="effect">unserved`, "&lt;script&gt;", "!<script>",
		}},
	})
}

func TestCheckOfGatewaysInJSON(t *testing.T) {
	var report check.Report
	if err := json.Unmarshal([]byte(command{args: "check -o json" + shared}.run(t)), &report); err != nil {
		t.Fatal(err)
	}
	if want := (check.Summary{Same: 1, GatewayAPI: check.GatewaySummary{Served: 1, Shadowed: 1}}); report.Summary != want {
		t.Fatalf("the summary is %+v", report.Summary)
	}
	if route := report.GatewayAPI[1]; route.Kind != "HTTPRoute" || route.Line != 25 || route.Fleets[0] != "nginx" || route.Findings[0].Cause != "Shadowed" {
		t.Errorf("the route is %+v", route)
	}
}

func TestRenderOfAGateway(t *testing.T) {
	runAll(t, map[string]command{
		"its fleet": {"render" + own, "", 0, []string{"name: default.edge", "averageUtilization: 55", "port: 5432", "protocol: UDP", "!IngressClass"}},
		"its class's parameters": {"render" + own, classWithParameters + allParameters + "{image: ours}}", 0, []string{
			"image: ours", "averageUtilization: 55",
		}},
		"absent parameters":          {"render" + own, classWithParameters, 1, []string{"own.yaml:5: Gateway default/edge", "ops/all do not exist"}},
		"another controller's class": {"render" + own, ofGatewayAPI("GatewayClass", "tidegate", "controllerName: example.com/other"), 2, []string{"no Gateway that gets a fleet"}},
	})
}

func TestExplainOfGateways(t *testing.T) {
	route := func(metadata, spec string) string {
		return ofGatewayAPI("HTTPRoute", metadata, "parentRefs: [{name: edge}], "+spec)
	}
	policy := ofGatewayAPI("BackendTLSPolicy", "x", `targetRefs: [{group: "", kind: Service, name: b}], validation: {hostname: b.test, wellKnownCACertificates: System}`)
	auth := route("x", "hostnames: [x.test], rules: [{filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: sso, port: 80}}}], backendRefs: [{name: a, port: 80}]}]")
	runAll(t, map[string]command{
		"filters and weights": {"explain shop.test/api/a%2Fb?q=1" + own, policy, 0, []string{
			"Gateway default/edge, listener http, port 80", "wins   HTTPRoute default/shop  spec.rules[0].matches[0]", "X-Key is set", "may take 5s", "retried up to 2 times",
			"default/a:80, with the path /v2/a%2Fb?q=1, by weight, 3 in 4", "lacks the header x-beta", "default/b:80 is reached over TLS, and its certificate must be from one of the system's CAs, for b.test",
		}},
		"a method":           {"explain -X DELETE shop.test/api" + own, "", 0, []string{"wins   HTTPRoute default/shop  spec.rules[1].matches[0]", "it also matches on the method"}},
		"a header":           {"explain -H X-Beta:hunter3 shop.test/api" + own, "", 0, []string{"wins   HTTPRoute default/shop  spec.rules[1].matches[1]", "it matches more headers"}},
		"a query":            {"explain shop.test/old/a?v=12" + own, "", 0, []string{"Status:  301 https://shop.test/new/a?v=12"}},
		"falling through":    {"explain shop.test/old?v=x" + own, "", 0, []string{"a different value for the query parameter v", "falls through to the routes for *.test"}},
		"another listener":   {"explain https://shop.test/none" + own, "", 0, []string{"listener shop, port 443", "it is not attached to the listener shop", "Status:  404"}},
		"misdirected":        {"explain -H Host:shop.test https://blog.test/api" + own, "", 0, []string{"Status:  421"}},
		"auth":               {"explain x.test/a" + own, auth, 0, []string{"default/sso:80 is asked to authorize the request, with the path /a"}},
		"a refused route":    {"explain x.test" + own, route("x", "hostnames: [x.test], rules: [{timeouts: {request: soon}}]"), 0, []string{"the route is not accepted", "wins   HTTPRoute default/rest"}},
		"passthrough":        {"explain https://vault.test/" + own, "", 0, []string{"wins   TLSRoute default/vault", "without being decrypted", "Backend: default/vault:8200\n"}},
		"an unknown name":    {"explain tls://other.test" + own, "", 0, []string{"so it is closed"}},
		"TCP":                {"explain tcp://192.0.2.1:5432" + own + shared, "", 0, []string{"wins   TCPRoute default/db", "Backend: default/db:5432\n"}},
		"UDP":                {"explain udp://192.0.2.1:53" + own, "", 0, []string{"wins   UDPRoute default/dns"}},
		"no such port":       {"explain tcp://192.0.2.1:53" + own, "", 0, []string{"no listener serves port 53"}},
		"no Gateway of ours": {"explain shop.test", ofGatewayAPI("Gateway", "x", "gatewayClassName: tidegat"), 2, []string{`<stdin>:2: Gateway default/x: spec.gatewayClassName: the class "tidegat"`}},
		"no port":            {"explain tcp://db.test" + own, "", 2, []string{"needs a port"}},
		"two fleets":         {"explain app.test" + own + shared, "", 2, []string{"--fleet nginx or --fleet default.edge"}},

		"the route's is longer":   {"explain app.test/api" + shared, "", 0, []string{"wins   HTTPRoute default/next", "HTTPRoute default/next has a more specific path"}},
		"the Ingress's is longer": {"explain app.test/api/v1" + shared, "", 0, []string{"wins   default/site", "Ingress default/site has the more specific path /api/v1"}},
		"a tie":                   {"explain app.test/cart" + shared, "", 0, []string{"wins   default/site", "the Ingress wins a tie"}},
		"held back":               {"explain app.test/api" + shared, guardedIngress("/api"), 0, []string{"wins   default/admin", "it is not served: ", "without its IP allowlist or denylist"}},
		"a port with no listener": {"explain https://app.test/api" + shared, "", 0, []string{"wins   default/site", "none of its parent Gateways has a listener"}},
		"a hostless route": {"explain app.test/x" + shared, ofGatewayAPI("HTTPRoute", "x", "parentRefs: [{name: front}], "+toB), 0, []string{
			"wins   default/site", "a route is merged with them only if it has exactly that hostname",
		}},
	})
}
