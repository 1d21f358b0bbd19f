package check_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tidegate.dev/tidegate/internal/cli/check"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/test/compat/scenario"
	"tidegate.dev/tidegate/test/programs"
)

func run(t testing.TB, text string, paths ...string) *check.Report {
	t.Helper()
	set, _, err := manifest.Read(append(paths, manifest.Stdin), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	report, err := check.Run(t.Context(), preview.Input{Set: set})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestRecordedCasesAreTheSameUnlessDroppedOrRefused(t *testing.T) {
	cases, err := scenario.LoadAll(programs.Checkout("test", "compat", "cases"))
	if err != nil {
		t.Fatal(err)
	}
	var others []string
	same := 0
	for _, c := range cases {
		folder := t.TempDir()
		keys, err := c.Issue()
		if err != nil || c.WriteManifests(folder, keys) != nil {
			t.Fatal(c.Name, err)
		}
		report := run(t, "", folder)
		same += report.Summary.Same
		for _, ingress := range report.Ingresses {
			if ingress.Verdict != problem.Same {
				others = append(others, c.Name+" "+ingress.Name)
			}
		}
	}
	t.Logf("%d are the same", same)
	// In each of these cases ingress-nginx answers 404, 403 or 503 for the Ingress.
	want := []string{
		"auth/basic-secret-forms foreign", "auth/basic-secret-forms no-auth-key", "headers/custom-headers not-allowed",
		"sloppy/address-lists no-commas", "sloppy/address-lists trailing-comma",
		"sloppy/values-that-drop-the-ingress capital-auth-type", "sloppy/values-that-drop-the-ingress code-in-words",
		"sloppy/values-that-drop-the-ingress rate-with-unit",
		"snippets/not-allowed with-snippet", "snippets/word-blocklist braces", "snippets/word-blocklist inside-a-word",
	}
	if diff := cmp.Diff(want, others); diff != "" {
		t.Error(diff)
	}
}

// ingress has its annotations from its seventh line on.
func ingress(name, class string, annotations ...string) string {
	var lines strings.Builder
	for _, annotation := range annotations {
		lines.WriteString("\n    nginx.ingress.kubernetes.io/" + annotation)
	}
	return fmt.Sprintf(`---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: %[1]s
  annotations:%[3]s
spec:
  ingressClassName: %[2]s
  tls: [{secretName: absent}]
  rules: [{host: %[1]s.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: absent, port: {number: 80}}}}]}}]
`, name, class, &lines)
}

const fleetWithSnippets = `---
{apiVersion: tidegate.dev/v1alpha1, kind: NginxIngressController, metadata: {name: nginx},
  spec: {config: {allow-snippet-annotations: "true", annotations-risk-level: Critical}}}`

const sidecar = "auth-url: http://127.0.0.1:4180/auth"

func TestVerdicts(t *testing.T) {
	const snippet = `configuration-snippet: 'more_set_headers "A: b";'`
	for _, c := range []struct {
		annotations []string
		fleet       string
		want        problem.Effect
		findings    int
	}{
		{nil, "", problem.Same, 0},
		{[]string{"auth-type: basic", "auth-secret: absent"}, "", problem.Same, 0},
		{[]string{"proxy-read-timeout: 60s"}, "", problem.Same, 1},
		{[]string{"permanent-redirect: https://a.test$request_uri"}, "", problem.Differs, 1},
		{[]string{"whitelist-source-range: 10.0.0.0/8,"}, "", problem.Unsupported, 1},
		{[]string{sidecar}, "", problem.Unsupported, 1},
		{[]string{snippet}, "", problem.Unsupported, 1},
		{[]string{snippet}, fleetWithSnippets, problem.Same, 0},
		{[]string{"configuration-snippet: 'include /etc/x;'"}, fleetWithSnippets, problem.Unsupported, 1},
		{[]string{"stream-snippet: 'server {}'"}, fleetWithSnippets, problem.Unsupported, 1},
	} {
		report := run(t, ingress("shop", "nginx", c.annotations...)+c.fleet)
		got := report.Ingresses[0]
		if got.Verdict != c.want || len(got.Findings) != c.findings || report.AllSame() != (c.want == problem.Same) || (report.Assumed == nil) != (c.fleet != "") {
			t.Errorf("%q: got %+v, want %s", c.annotations, got, c.want)
		}
		for _, f := range got.Findings {
			if f.File != "<stdin>" || f.Line != 7 || f.Fix == "" {
				t.Errorf("%q: got %+v", c.annotations, f)
			}
		}
	}
}

func TestFilesForServeMayNameLoopback(t *testing.T) {
	const slice = "---\n{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a}, endpoints: [{addresses: [127.0.0.1]}]}"
	if report := run(t, ingress("shop", "nginx", sidecar)+slice); !report.AllSame() {
		t.Errorf("got %+v", report)
	}
}

func TestASettingThatIsLostShowsInTheSummary(t *testing.T) {
	report := run(t, ingress("shop", "nginx")+strings.Replace(fleetWithSnippets, "config: {", "config: {http-snippet: 'include /x;', ", 1))
	for _, write := range []func(io.Writer) error{report.WriteText, report.WriteHTML} {
		var out bytes.Buffer
		if err := write(&out); err != nil || !strings.Contains(out.String(), "may affect any Ingress: 1") {
			t.Errorf("got %v and:\n%s", err, &out)
		}
	}
}

func TestOtherClasses(t *testing.T) {
	text := ingress("a", "nginx") + ingress("b", "traefik")
	if report := run(t, text); len(report.Ingresses) != 2 || !cmp.Equal(report.Assumed.Classes, []string{"nginx", "traefik"}) ||
		report.Assumed.Config["annotations-risk-level"] != "High" {
		t.Errorf("with no fleet: %+v", report)
	}
	if report := run(t, text+fleetWithSnippets); len(report.Ingresses) != 1 || len(report.Skipped) != 1 || report.Skipped[0].Name != "b" {
		t.Errorf("with a fleet: %+v", report)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	report := run(t, ingress("shop", `"\e[2J"`, `proxy-body-size: "<script>alert(1)</script>"`))
	var page, text bytes.Buffer
	if report.WriteHTML(&page) != nil || report.WriteText(&text) != nil {
		t.Fatal("the report cannot be written")
	}
	if strings.Contains(page.String(), "<script") || !strings.Contains(page.String(), "&lt;script&gt;") || strings.Contains(text.String(), "\x1b") {
		t.Errorf("got:\n%s\n%q", &page, &text)
	}
}

func BenchmarkCheck5000(b *testing.B) {
	var text strings.Builder
	for i := range 5000 {
		text.WriteString(ingress(fmt.Sprint("shop-", i), "nginx", "proxy-read-timeout: 60s"))
	}
	for b.Loop() {
		run(b, text.String())
	}
}
