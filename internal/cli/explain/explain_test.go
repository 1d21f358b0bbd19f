package explain_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli/explain"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/test/compat/scenario"
	"tidegate.dev/tidegate/test/programs"
)

func requestOf(t *testing.T, r scenario.Request) explain.Request {
	header := http.Header{}
	for name, value := range r.Headers {
		values, isList := value.([]any)
		if !isList && value != nil {
			values = []any{value}
		}
		for _, value := range values {
			header.Add(name, scenario.Text(value))
		}
	}
	if r.BasicAuth != "" {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(r.BasicAuth)))
	}
	request, err := explain.NewRequest(r.Method, scenario.Text(r.URL), header, netip.MustParseAddr(cmp.Or(r.ProxyProtocol, r.Source, scenario.DefaultSource)))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

// TestRecordedCases holds explanations against the answers that ingress-nginx gave.
func TestRecordedCases(t *testing.T) {
	cases, err := scenario.LoadAll(programs.Checkout("test", "compat", "cases"))
	if err != nil {
		t.Fatal(err)
	}
	named, alone := 0, 0
	for _, c := range cases {
		folder := t.TempDir()
		keys, err := c.Issue()
		if err != nil || c.WriteManifests(folder, keys) != nil {
			t.Fatal(c.Name, err)
		}
		set, _, err := manifest.Read([]string{folder}, nil)
		if err != nil {
			t.Fatal(c.Name, err)
		}
		input := preview.Input{Set: set, Complete: true, Class: "nginx"}
		routes, err := input.Translate()
		if err != nil {
			t.Fatal(c.Name, err)
		}
		for _, r := range c.Requests {
			e := explain.Follow(input, routes[0], requestOf(t, r))
			if names := hold(t, c.Name+": "+r.URL, r, e); names {
				named++
				if len(e.Backends) == 1 {
					alone++
				}
			}
		}
	}
	if t.Logf("%d requests name a backend; for %d it is the only one explained", named, alone); named == 0 {
		t.Error("no request names a backend")
	}
}

// hold compares what is certain of an explanation with the recorded answer, and reports whether that names a backend.
func hold(t *testing.T, name string, r scenario.Request, e *explain.Explanation) bool {
	exact := func(value any) (string, bool) {
		text, ok := value.(string)
		return scenario.Text(text), ok && !strings.HasPrefix(text, "~") && !strings.HasPrefix(text, "!~")
	}
	certain := !slices.ContainsFunc(e.Steps, func(s explain.Step) bool { return s.Kind == "snippet" })
	if status, ok := r.Want["status"].(int); ok && certain && len(e.Backends) == 0 && e.Status != status {
		t.Errorf("%s: explained as %d, recorded as %d: %v", name, e.Status, status, e.Steps)
	}
	headers, _ := r.Want["headers"].(map[string]any)
	if location, ok := exact(headers["Location"]); ok && certain && e.Location != "" && e.Location != location {
		t.Errorf("%s: explained as going to %s, recorded as going to %s", name, e.Location, location)
	}
	var wanted []string
	if service, ok := r.Want["service"].(string); ok {
		wanted = append(wanted, service)
	}
	counts, _ := r.Want["counts"].(map[string]any)
	for service, count := range counts {
		if count != 0 && service[0] > '9' && service != "closed" {
			wanted = append(wanted, service)
		}
	}
	for _, service := range wanted {
		i := slices.IndexFunc(e.Backends, func(b explain.Backend) bool {
			return strings.TrimPrefix(b.Namespace+"/"+b.Service, "default/") == service
		})
		if i < 0 {
			t.Errorf("%s: %s answered, which is not among %v: %v", name, service, e.Backends, e.Steps)
			continue
		}
		seen, _ := r.Want["seen"].(map[string]any)
		if path, ok := exact(seen["path"]); ok && certain && e.Backends[i].Path != path {
			t.Errorf("%s: explained with the path %s, recorded with %s", name, e.Backends[i].Path, path)
		}
	}
	return len(wanted) > 0
}

func TestSaysWhyTheOthersLose(t *testing.T) {
	var text strings.Builder
	for i, row := range [][4]string{
		{"api", "shop.test", "/api", "auth-url: 'http://auth.test/?u=$request_uri'"},
		{"copy", "shop.test", "/api", "ssl-redirect: 'false'"},
		{"root", "shop.test", "/", "ssl-redirect: 'false'"},
		{"blog", "shop.test", "/blog", "ssl-redirect: 'false'"},
		{"wild", "'*.test'", "/api/cart", "ssl-redirect: 'false'"},
		{"broken", "shop.test", "/api", "limit-rps: many"},
		{"next", "shop.test", "/api", "canary: 'true'"},
	} {
		fmt.Fprintf(&text, `---
{apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{host: %[2]s, http: {paths: [{path: %[3]s, pathType: Prefix,
  backend: {service: {name: %[1]s, port: {number: 80}}}}]}}]},
  metadata: {name: %[1]s, creationTimestamp: '202%[5]d-01-01T00:00:00Z', annotations: {nginx.ingress.kubernetes.io/%[4]s}}}
`, row[0], row[1], row[2], row[3], i)
	}
	set, _, err := manifest.Read([]string{manifest.Stdin}, strings.NewReader(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	e, err := explain.Run(preview.Input{Set: set}, requestOf(t, scenario.Request{URL: "Shop.test/api/cart"}))
	if err != nil {
		t.Fatal(err)
	}
	if e.Winner.Name != "api" || e.Winner.Line != 2 || !strings.HasPrefix(e.Steps[len(e.Steps)-1].Detail, "http://auth.test/?u=/api/cart is asked to authorize") {
		t.Errorf("got %+v and %v", e.Winner, e.Steps)
	}
	reasons := map[string]string{}
	for _, loser := range e.Losers {
		reasons[loser.Name] = loser.Reason
	}
	for name, want := range map[string]string{
		"copy": "default/api has the same path", "root": "/api is longer, and longer paths are tried first", "blog": "does not match",
		"wild": "shop.test is more specific", "broken": "limit-rps", "next": "canary of default/api",
	} {
		if !strings.Contains(reasons[name], want) {
			t.Errorf("%s loses because %q, want %q", name, reasons[name], want)
		}
	}
}

func TestACanaryAloneServesNothing(t *testing.T) {
	set, _, err := manifest.Read([]string{manifest.Stdin}, strings.NewReader(`
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: next, annotations: {nginx.ingress.kubernetes.io/canary: 'true'}},
  spec: {rules: [{host: shop.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: next, port: {number: 80}}}}]}}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	e, err := explain.Run(preview.Input{Set: set}, requestOf(t, scenario.Request{URL: "shop.test/"}))
	if err != nil || e.Status != http.StatusNotFound || len(e.Losers) != 1 || !strings.HasPrefix(e.Losers[0].Reason, "nothing is served on shop.test") {
		t.Errorf("got %+v and %v", e, err)
	}
}
