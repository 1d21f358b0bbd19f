package serve_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli/explain"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/cli/serve"
)

func gateway(name, listeners string) string {
	return fmt.Sprintf("---\n{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: %s}, spec: {gatewayClassName: tidegate, listeners: [%s]}}\n", name, listeners)
}

const onPort80 = "{name: web, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: shop}}}}}"

func team(name string) string {
	return "---\n{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: " + name + "}}}\n"
}

func httpRoute(name, rule string) string {
	return fmt.Sprintf("---\n{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: %[1]s}, spec: {parentRefs: [{name: edge}], hostnames: [%[1]s.test], rules: [{%s}]}}\n", name, rule)
}

func to(service string) string { return "backendRefs: [{name: " + service + ", port: 80}]" }

func TestFollowsAGateway(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	edge, routes, namespace := filepath.Join(folder, "edge.yaml"), filepath.Join(folder, "routes.yaml"), filepath.Join(folder, "namespace.yaml")
	write(t, edge, gateway("edge", onPort80))
	write(t, namespace, team("shop"))
	write(t, routes, httpRoute("shop", to("a")))
	s := start(t, folder)
	s.says("serving Gateway default/edge; routes: 1")
	s.answers("shop", "a")

	write(t, routes, httpRoute("shop", to("b"))+httpRoute("blog", "filter: [], "+to("a")))
	s.answers("shop", "b")
	s.says("routes.yaml:4: HTTPRoute default/blog: spec.rules[0].filter")
	s.answers("blog", "500")

	write(t, namespace, team("other"))
	s.answers("shop", "404")
	write(t, namespace, team("shop"))
	s.answers("shop", "b")
	if starts := strings.Count(s.messages.String(), "start worker processes"); starts != 1 {
		t.Errorf("workers were started %d times:\n%s", starts, s.messages)
	}

	port := options(t).HTTPPort
	write(t, edge, gateway("edge", fmt.Sprintf("{name: other, port: %d, protocol: HTTP}", port)))
	s.says(fmt.Sprintf("the listeners of port %[1]d are on http://127.0.0.1:%[1]d", port))
	other := *s
	other.options = serve.Options{HTTPPort: port}
	other.answers("shop", "b")
}

func TestOneOfSeveralGatewaysIsChosen(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "all.yaml")
	write(t, path, gateway("edge", onPort80)+gateway("inner", onPort80)+team("shop")+httpRoute("shop", to("a")))
	if err := serve.Run(t.Context(), options(t, path)); err == nil || !strings.Contains(err.Error(), "--fleet default.edge or --fleet default.inner") {
		t.Fatal(err)
	}
	chosen := options(t, path, "-")
	chosen.Fleet = "default/edge"
	s := startWith(t, chosen)
	s.answers("shop", "a")
	s.says("Gateway default/inner: not served, because it belongs to another fleet; serve that fleet with --fleet default/inner")
}

// echo returns the manifests of a Service that answers with its name and the request's target.
func echo(t *testing.T, name string) string {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, name, " ", r.RequestURI) }))
	t.Cleanup(app.Close)
	return service(name, app.Listener.Addr().(*net.TCPAddr).Port)
}

func TestExplainAgreesWithNGINX(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"own.yaml", "shared.yaml"} {
		text, err := os.ReadFile(filepath.Join("..", "testdata", name))
		must(t, err)
		// The listeners on fixed ports would collide with those of other tests.
		text = regexp.MustCompile(`(?m)^.*protocol: (TCP|UDP)}\n`).ReplaceAll(text, nil)
		path := filepath.Join(t.TempDir(), name)
		write(t, path, string(text)+echo(t, "a")+echo(t, "b"))
		s := start(t, path)
		set, _, err := manifest.Read([]string{path}, nil)
		must(t, err)
		input := preview.Input{Set: set, Complete: true}
		all, err := input.Translate()
		must(t, err)
		for _, host := range []string{"shop.test", "app.test", "a.b.test", "other.example"} {
			for _, target := range []string{
				"/", "/api", "/api/", "/apix", "/api/v1/a", "/%61pi/a%2Fb?q=%20", "//api/a", "/x/../api/a", "/api/..;/a", "/api/%2e%2e%2fa", "/cart", "/cors", "/old?v=1", "/old/a%20b?v=1&v=x", "/old?v=x&v=1",
			} {
				for _, method := range []string{http.MethodGet, http.MethodDelete, http.MethodOptions} {
					for _, header := range []http.Header{{}, {"X-Beta": {"hunter3"}, "Origin": {"https://a.shop.test"}, "Access-Control-Request-Method": {"GET"}}} {
						request, err := explain.NewRequest(method, host+target, header, netip.MustParseAddr("127.0.0.1"))
						must(t, err)
						want := outcomes(explain.Follow(input, all[0], request))
						if got := s.send(method, host, target, header); !slices.Contains(want, got) {
							t.Errorf("%s: %s %s%s %v: NGINX gives %q, and explain %q", name, method, host, target, header, got, want)
						}
					}
				}
			}
		}
	}
}

func outcomes(e *explain.Explanation) (all []string) {
	for _, b := range e.Backends {
		all = append(all, b.Service+" "+b.Path)
	}
	if all == nil {
		return []string{fmt.Sprint(e.Status, " ", e.Location)}
	}
	return all
}

// send returns the backend's answer, or else the status and the redirect.
func (s *server) send(method, host, target string, header http.Header) string {
	connection, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.options.HTTPPort))
	must(s, err)
	defer connection.Close()
	fmt.Fprintf(connection, "%s %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n", method, target, host)
	must(s, header.Write(connection))
	fmt.Fprint(connection, "\r\n")
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	must(s, err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode == http.StatusOK {
		return string(body)
	}
	return fmt.Sprint(response.StatusCode, " ", response.Header.Get("Location"))
}
