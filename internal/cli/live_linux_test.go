package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/cli/top"
	"tidegate.dev/tidegate/test/certificates"
	_ "tidegate.dev/tidegate/test/programs"
)

// served is a "tidegate serve" of one file.
type served struct {
	*testing.T
	file, http, status string
}

func portOf(address net.Addr) int { return address.(*net.TCPAddr).Port }

// freePort has nothing listening.
func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return portOf(listener.Addr())
}

func app(t *testing.T, handler http.HandlerFunc) int {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return portOf(server.Listener.Addr())
}

// site is an Ingress for NAME.test with a Service of its own, which has a pod NAME-N at each port.
func site(name, annotations string, ports ...int) string {
	text := fmt.Sprintf(`---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %[1]s, annotations: {%s}}, spec: {ingressClassName: nginx,
  rules: [{host: %[1]s.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %[1]s, port: {number: 80}}}}]}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}}, addressType: IPv4}
`, name, strings.ReplaceAll(annotations, "~", "nginx.ingress.kubernetes.io/"))
	for i, port := range ports {
		text += fmt.Sprintf(`---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s-%[2]d, labels: {kubernetes.io/service-name: %[1]s}},
  addressType: IPv4, ports: [{port: %[3]d}], endpoints: [{addresses: [127.0.0.1], targetRef: {kind: Pod, name: %[1]s-%[2]d}}]}
`, name, i, port)
	}
	return text
}

func withTLS(t *testing.T, site, name, covers string, left time.Duration) (manifests string, key []byte) {
	chain, key := certificates.New(t, time.Now().Add(left-90*24*time.Hour), time.Now().Add(left), covers)
	return strings.Replace(site, "spec: {ingressClassName", fmt.Sprintf("spec: {tls: [{hosts: [%s.test], secretName: %[1]s}], ingressClassName", name), 1) +
		fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: %s}, stringData: {tls.crt: %q, tls.key: %q}}\n", name, chain, key), key
}

func startServe(t *testing.T, manifests ...string) served {
	const fleet = `{apiVersion: tidegate.dev/v1alpha1, kind: NginxIngressController, metadata: {name: public}, spec: {ingressClassName: nginx, gateway: {className: shared},
  config: {allow-snippet-annotations: "true", annotations-risk-level: Critical, proxy-connect-timeout: "3"}}}
`
	s := served{t, filepath.Join(t.TempDir(), "all.yaml"), fmt.Sprint(freePort(t)), fmt.Sprint(freePort(t))}
	if err := os.WriteFile(s.file, []byte(fleet+strings.Join(manifests, "")), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	t.Cleanup(func() { stop(); running.Wait() })
	args := []string{"serve", "-f", s.file, "--http-port", s.http, "--https-port", fmt.Sprint(freePort(t)), "--status-port", s.status}
	running.Go(func() { Run(ctx, args, nil, io.Discard, t.Output()) })
	s.await("the start", func() (string, bool) {
		status, body := s.fetch(s.status, "", "/readyz", nil)
		return body, status == http.StatusOK
	})
	return s
}

func (s served) await(what string, check func() (seen string, done bool)) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		seen, done := check()
		if done {
			return
		} else if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s:\n%s", what, seen)
		}
	}
}

func (s served) fetch(port, host, path string, body []byte) (int, string) {
	request, _ := http.NewRequest(http.MethodGet, "http://127.0.0.1:"+port+path, bytes.NewReader(body))
	request.Host, request.Close = host, true
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (s served) tidegate(args ...string) string {
	s.Helper()
	var stdout, stderr bytes.Buffer
	if status := Run(s.Context(), append(args, "--status-port", s.status), nil, &stdout, &stderr); status != exitOK {
		s.Fatalf("tidegate %s: status %d\n%s", args, status, &stderr)
	}
	return stdout.String()
}

func containsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func TestExplainLiveNamesEachCause(t *testing.T) {
	good := app(t, func(http.ResponseWriter, *http.Request) {})
	broken := app(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	hung := app(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	crashing := app(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	verbose := app(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Large", strings.Repeat("x", 100<<10)) })
	closed := freePort(t)
	expiring, _ := withTLS(t, site("expiring", "", good), "expiring", "expiring.test", 3*24*time.Hour)
	expired, _ := withTLS(t, site("expired", "", good), "expired", "expired.test", -time.Hour)
	fine, _ := withTLS(t, site("fine", `~ssl-redirect: "false"`, good), "fine", "fine.test", 60*24*time.Hour)
	routes := `---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge}, spec: {gatewayClassName: shared, listeners: [{name: http, port: 80, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: split}, spec: {parentRefs: [{name: edge}], hostnames: [split.test], rules: [
  {matches: [{headers: [{name: x-other, value: "1"}]}], timeouts: {request: 7s}, backendRefs: [{name: port, port: 80}]},
  {timeouts: {request: 1s}, backendRefs: [{name: hung, port: 80}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: half}, spec: {parentRefs: [{name: edge}], hostnames: [half.test], rules: [
  {backendRefs: [{name: fine, port: 80}, {name: absent, port: 80}]}]}}
`
	s := startServe(t, routes, strings.Replace(site("narrow", "", good), "path: /,", "path: /x,", 1), site("moved", "~temporal-redirect: 'https://example.com/'"),
		site("covered", "~default-backend: fine"), site("plain", "~backend-protocol: HTTPS", good), site("closed", "~auth-type: basic, ~auth-secret: absent", good),
		fine, expiring, expired, site("empty", ""), site("port", "", closed), site("broken", "", broken), site("crashing", "", crashing),
		site("verbose", "", verbose), site("hung", `~proxy-read-timeout: "1"`, hung), site("large", "~proxy-body-size: 1k", good),
		site("hidden", "", good, closed), site("limited", `~limit-rpm: "1", ~limit-burst-multiplier: "1"`, good),
		site("nameless", "~auth-url: http://auth.invalid./check", good), site("authless", fmt.Sprintf("~auth-url: 'http://127.0.0.1:%d/'", closed), good),
		site("denied", "~allowlist-source-range: 203.0.113.0/24", good), strings.Replace(site("misspelt", "", good), "nginx,", "ngnix,", 1))

	for _, c := range []struct {
		url    string
		status int
		says   []string
	}{
		{"https://fine.test", 200, []string{"fine-0 127.0.0.1:", "in Secret default/fine, for fine.test", "in 60 days", "proxy-body-size is 1m, from the default", "No problem was found."}},
		{"https://expiring.test", 308, []string{"Problem: The certificate in Secret default/expiring expires on", "in 3 days."}},
		{"https://expired.test", 308, []string{"Problem: The certificate in Secret default/expired expired on"}},
		{"https://broken.test", 500, []string{"Problem: Clients get the proxy's self-signed default certificate", "× 500 BackendError", "respond with server errors"}},
		{"empty.test", 503, []string{"Problem: There is no ready endpoint for Service default/empty.", "× 503 NoEndpoints"}},
		{"port.test", 502, []string{fmt.Sprintf("Problem: Connections to port %d of the pods of Service default/port fail.", closed), "connection refused", "targetPort", "× 502 ConnectFailed"}},
		{"crashing.test", 502, []string{"× 502 ConnectionClosed", "close connections without a response"}},
		{"verbose.test", 502, []string{"× 502 InvalidResponse", "ago. proxy-buffer-size is 32k, from the default."}},
		{"hung.test", 504, []string{"× 504 ResponseTimeout", "ago. proxy-read-timeout is 1 s, from the annotation on Ingress default/hung.", "proxy-connect-timeout is 3 s, from the fleet's spec.config (504"}},
		{"large.test", 413, []string{"× 413 BodyTooLarge", "ago. proxy-body-size is 1k, from the annotation on Ingress default/large."}},
		{"hidden.test", 200, []string{"Problem: hidden-1 takes no connection", "of them were retried"}},
		{"limited.test", 0, []string{"× 503 RateLimited", "Problem: Clients are over a rate limit."}},
		{"nameless.test", 500, []string{"Problem: The host of auth-url, auth.invalid., does not resolve", "× 500 AuthUnresolved"}},
		{"authless.test", 500, []string{"× 500 AuthFailed", "Problem: The auth service cannot be reached"}},
		{"denied.test", 403, []string{"× 403 Denied", "No problem was found."}},
		{"misspelt.test", 404, []string{`Problem: Ingress default/misspelt would take the request, but its class is "ngnix", and there is no such`, `set spec.ingressClassName to "nginx"`}},
		{"split.test", 504, []string{"ago. timeouts.request is 1 s, from the rule of HTTPRoute default/split.", "\n\nProblem: The pods of Service default/hung do not respond"}},
		{"half.test", 0, []string{"Problem: HTTPRoute default/half: spec.rules[0].backendRefs[1]", "default/absent does not exist"}},
		{"narrow.test", 404, []string{"Problem: No Ingress or route of this fleet has a rule"}},
		{"moved.test", 302, []string{"No problem was found."}},
		{"covered.test", 200, []string{"default/covered. Its requests go to the path's main or default backend instead."}},
		{"plain.test", 502, []string{"A TCP connection succeeds now", "backend-protocol"}},
		{"closed.test", 503, []string{"Problem: Ingress default/closed: metadata.annotations", "default/absent"}},
		{"absent.test", 404, []string{"Problem: No Ingress or route of this fleet has a rule"}},
	} {
		s.await("the causes at "+c.url, func() (string, bool) {
			var body []byte
			if c.status == http.StatusRequestEntityTooLarge {
				body = make([]byte, 2000)
			}
			if status, _ := s.fetch(s.http, strings.TrimPrefix(c.url, "https://"), "/", body); status != c.status && c.status != 0 {
				t.Fatalf("%s responds with %d, want %d", c.url, status, c.status)
			}
			output := s.tidegate("explain", "--live", "-f", s.file, c.url)
			return output, containsAll(output, c.says...)
		})
	}
}

func TestTopCountsWhatWasSent(t *testing.T) {
	release := make(chan struct{})
	good := app(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/hold":
			<-release
		case "/missing":
			w.WriteHeader(http.StatusNotFound)
		}
	})
	s := startServe(t, site("shop", "", good), site("empty", ""), site("hidden", "", good, freePort(t)))
	defer close(release)
	read := func(args ...string) (report top.Report, output string) {
		output = s.tidegate(append([]string{"top", "-o", "json"}, args...)...)
		if err := json.Unmarshal([]byte(output), &report); err != nil {
			t.Fatal(err)
		}
		return report, output
	}
	read() // Rates are recorded from here on.
	for range 3 {
		go s.fetch(s.http, "shop.test", "/hold", nil)
	}
	for range 30 {
		s.fetch(s.http, "shop.test", "/", nil)
		s.fetch(s.http, "shop.test", "/missing", nil)
		s.fetch(s.http, "empty.test", "/", nil)
		s.fetch(s.http, "hidden.test", "/", nil)
	}
	s.await("the counts", func() (string, bool) {
		report, output := read("--sort", "name")
		if len(report.Routes) != 3 || len(report.Hosts) != 3 || len(report.Pods) != 3 {
			return output, false
		}
		empty, hidden, shop, dead := report.Routes[0], report.Routes[1], report.Routes[2], report.Pods[1]
		return output, shop.Requests == 60 && shop.ClientErrors == 30 && shop.Errors == 0 && shop.InFlight == 3 && report.Pods[2].InFlight == 3 &&
			shop.RequestsPerSecond > 0 && shop.P99Millis != nil && empty.Errors == 30 && report.Fleets[0].Requests == 120 &&
			hidden.Requests == 30 && hidden.Errors == 0 && hidden.Retries > 0 && dead.Pod == "hidden-1" && dead.Errors == hidden.Retries && dead.Retries == hidden.Retries
	})
	s.await("the ejection", func() (string, bool) {
		s.fetch(s.http, "hidden.test", "/", nil)
		report, output := read("--sort", "ejections", "--filter", "HIDDEN")
		return output, len(report.Routes) == 1 && report.Routes[0].Ejected == 1 && report.Hosts[0].Ejected == 1 && report.Pods[0].Health == "ejected: failing"
	})
	if table := s.tidegate("top", "--by", "pod", "--sort", "in-flight"); !strings.HasPrefix(strings.Split(table, "\n")[3], "shop-0") {
		t.Errorf("the first row is not shop-0:\n%s", table)
	}
	if report, output := read("-n", "other"); len(report.Routes)+len(report.Pods) != 0 {
		t.Errorf("another namespace has rows:\n%s", output)
	}
	if _, metrics := s.fetch(s.status, "", "/metrics", nil); !containsAll(metrics, `namespace="default",service="shop"} 3`, `namespace="default",service="hidden"} 0`,
		`cause="NoEndpoints",ingress="empty",namespace="default",service="empty"} 30`) {
		t.Errorf("the metrics lack requests in flight or errors:\n%s", metrics)
	}
	if status, _ := s.fetch(s.status, "rebound.example:80", "/live/config", nil); status != http.StatusForbidden {
		t.Errorf("a request under a DNS name gets %d", status)
	}
}

func TestConfigShowsNoSecret(t *testing.T) {
	good := app(t, func(http.ResponseWriter, *http.Request) {})
	shop, key := withTLS(t, site("shop", `~auth-type: basic, ~auth-secret: users, ~auth-url: "http://127.0.0.1:1/check?key=hunter2",
  ~auth-proxy-set-headers: default/headers, ~allowlist-source-range: 203.0.113.0/24, ~proxy-ssl-secret: default/shop, ~backend-protocol: HTTPS,
  ~configuration-snippet: 'proxy_set_header Authorization "Bearer hunter2"; more_set_input_headers "X-Key: hunter2"; set $token hunter2;
    if ($http_x_key != "hunter2") { return 403; } add_header X-Frame-Options DENY; proxy_hide_header X-Powered-By;'`, good), "shop", "shop.test", time.Hour)
	s := startServe(t, shop, `---
{apiVersion: v1, kind: Secret, metadata: {name: users}, stringData: {auth: "me:{PLAIN}hunter2"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: headers}, data: {X-Api-Key: hunter2}}
`)
	keyLine := strings.Split(string(key), "\n")[1]
	for args, shown := range map[string][]string{
		"config":                          {"worker_processes", "proxy_hide_header X-Powered-By;", "X-Api-Key", "if ( $http_x_key", "X-Frame-Options DENY"},
		"config --host SHOP.test":         {`"host/shop.test"`, `"backend/default/shop/80"`, "203.0.113.0/24", `"notAfter"`, "127.0.0.1:1/check?key=[redacted]", `"pod": "shop-0"`},
		"config --host shop.test -o json": {`"nginxConf"`, `"records"`},
		"config --host other.test":        {`"host/_"`},
	} {
		output := s.tidegate(strings.Fields(args)...)
		if strings.Contains(output, "hunter2") || strings.Contains(output, keyLine) || !containsAll(output, shown...) {
			t.Errorf("tidegate %s has a secret, or lacks one of %q:\n%s", args, shown, output)
		}
	}
}
