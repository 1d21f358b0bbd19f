package check_test

import (
	"fmt"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli/check"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/test/programs"
)

func withSnippets(httpSnippet string, annotations ...string) string {
	text := fmt.Sprintf(`{apiVersion: tidegate.dev/v1alpha1, kind: NginxIngressController, metadata: {name: nginx}, spec: {config: {
  allow-snippet-annotations: "true", annotations-risk-level: Critical, enable-modsecurity: "true", http-snippet: %q}}}
`, httpSnippet)
	for i, annotation := range annotations {
		text += fmt.Sprintf(`---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i%d, annotations: {nginx.ingress.kubernetes.io/%s}},
  spec: {rules: [{host: h%[1]d.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
`, i, annotation)
	}
	return text
}

func reasons(findings []check.Finding) (all string) {
	for _, finding := range findings {
		all += finding.Reason + "\n"
	}
	return all
}

func TestNothingIsTheSameThatNGINXRejects(t *testing.T) {
	t.Setenv("TIDEGATE_NGINX_ROOT", programs.Checkout("bin", "nginx"))
	report := run(t, withSnippets("upstream legacy { server legacy.invalid:8080; }",
		`configuration-snippet: "expires 1h;"`, `configuration-snippet: "expires soon;"`, `server-snippet: "gzip maybe;"`,
		`modsecurity-snippet: 'SecRule ARGS a "id:200000,phase:1,pass"'`, `modsecurity-snippet: 'SecRule NOTHING a id:1'`))
	for i, want := range []string{"", `"expires" directive invalid value`, `invalid value "maybe"`, "200000 is duplicated", "Rules error"} {
		got := report.Ingresses[i]
		if (got.Verdict == problem.Same) != (want == "") || !strings.Contains(reasons(got.Findings), want) || report.NotLoaded != "" {
			t.Errorf("%s is %s with %v, want %q %s", got.Name, got.Verdict, reasons(got.Findings), want, report.NotLoaded)
		}
	}

	report = run(t, withSnippets("expires soon;", `configuration-snippet: "etag off;"`))
	if findings := reasons(report.Fleets[0].Findings); report.Summary.Same > 0 || report.AllSame() || !strings.Contains(findings, `"expires" directive`) {
		t.Errorf("beside a setting that NGINX rejects: %+v, %s", report.Summary, findings)
	}
}

func TestEveryFormatSaysThatNGINXWasNotAsked(t *testing.T) {
	t.Setenv("TIDEGATE_NGINX_ROOT", t.TempDir())
	report := run(t, withSnippets("", `configuration-snippet: "expires soon;"`))
	var text, page strings.Builder
	if report.WriteText(&text) != nil || report.WriteHTML(&page) != nil || !strings.Contains(report.NotLoaded, "no NGINX in") {
		t.Fatalf("got %q", report.NotLoaded)
	}
	for _, output := range []string{text.String(), page.String()} {
		if !strings.Contains(output, "The configuration was not tested with NGINX") {
			t.Errorf("it is not said in:\n%s", output)
		}
	}
}
