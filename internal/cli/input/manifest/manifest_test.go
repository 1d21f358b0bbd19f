package manifest_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

const shop = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    example.com/owner: "Zoë"
    example.com/owner.team: |
      first
      second
spec:
  rules:
  - host: shop.example.com
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}

      - path: /api
        pathType: Exact
        backend: {service: {name: api, port: {name: http}}}
`

func read(text string) (*manifest.Set, []manifest.Problem, error) {
	return manifest.Read([]string{manifest.Stdin}, strings.NewReader(text))
}

func onlyIngress(t *testing.T, text string) *manifest.Object {
	t.Helper()
	set, warnings, err := read(text)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("error %v, warnings %v", err, warnings)
	}
	all := set.All(manifest.Ingress)
	if len(all) != 1 {
		t.Fatalf("got %d Ingresses, want 1", len(all))
	}
	return all[0]
}

func item(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func asJSON(text string) string {
	var value any
	_ = yaml.Unmarshal([]byte(text), &value)
	encoded, _ := json.MarshalIndent(value, "", "\t")
	return string(encoded)
}

func TestInputAsPeopleHaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(shop, "\n", "\r\n"))
	list := "apiVersion: v1\nitems:\n" + item(shop) + "kind: List\nmetadata: {resourceVersion: ''}\n"
	const other = "apiVersion: serving.knative.dev/v1\nkind: Service\nmetadata: {name: shop}\nspec: {ports: 3}\n"
	want := onlyIngress(t, shop).Value
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(shop, "\n", "\r\n"),
		"byte order mark": "\ufeff" + shop,
		"UTF-16":          utf16,
		"helm template":   "---\n# Source: a.yaml\n---\n\n--- # b\n" + shop + "...\n---\n",
		"directive":       "%YAML 1.1\n---\n" + shop,
		"unrelated kind":  other + "---\n" + shop,
		"YAML list":       list,
		"JSON":            asJSON(shop),
		"JSON list":       asJSON(list),
		"JSON array":      asJSON(item(shop)),
		"JSON stream":     asJSON(other) + "\n" + asJSON(shop),
		"empty list":      "{apiVersion: v1, kind: List, items: []}\n---\n" + shop,
		"merge key":       strings.Replace(shop, "  name: shop", "  <<: {name: other}\n  name: shop", 1),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, onlyIngress(t, text).Value); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLocate(t *testing.T) {
	for linesAbove, text := range map[int]string{0: shop, 2: "# one\n---\n" + shop, 3: "apiVersion: v1\nkind: List\nitems:\n" + item(shop)} {
		object := onlyIngress(t, text)
		for field, line := range map[string]int{
			"": 1,
			"metadata.annotations[example.com/owner]":      6,
			"metadata.annotations[example.com/owner.team]": 7,
			"spec.rules[0].host":                           12,
			"spec.rules[0].http.paths[1]":                  17,
			"spec.rules[0].http.paths[1].absent":           17,
			"spec.rules[0].http.paths[1].backend.service":  19,
			"spec.tls[0]": 10,
		} {
			if got := object.Locate(field).Line; got != line+linesAbove {
				t.Errorf("%q is on line %d, want %d", field, got, line+linesAbove)
			}
		}
	}
}

func TestFaultsNameLineAndCause(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`"Zoë"`, "true", ":8: Ingress default/shop: metadata.annotations[example.com/owner]: this value reads as a boolean, where text is needed; put it in quotes"},
		{`"Zoë"`, "off", ":8: Ingress default/shop: metadata.annotations[example.com/owner]: this value reads as a boolean"},
		{`"Zoë"`, "8", ":8: Ingress default/shop: metadata.annotations[example.com/owner]: this value reads as a number"},
		{"number: 80", `number: "80"`, ":17: Ingress default/shop: spec.rules.http.paths.backend.service.port.number: this value reads as text"},
		{"networking.k8s.io/v1", "extensions/v1beta1", ":3: Ingress default/shop: apiVersion: extensions/v1beta1 was removed in Kubernetes 1.22"},
		{"networking.k8s.io/v1", "v1", `:3: Ingress default/shop: apiVersion: Kubernetes has no Ingress in "v1"`},
		{"kind: Ingress", "kind: ingress", `:4: ingress default/shop: kind: kinds are case-sensitive; write "Ingress"`},
		{"kind: Ingress", "kind: Ingress.", `:4: Ingress. default/shop: kind: "Ingress." is not a kind`},
		{"kind: Ingress", "kind:\u00a0Ingress", ":4: not valid YAML: this line has a no-break space"},
		{"apiVersion", "```yaml\napiVersion", ":3: this line is Markdown"},
		{"kind: Ingress\n", "", ":3: this object lacks its apiVersion or its kind"},
		{"shop.example.com", "{{ .Values.host }}", ":14: this is an unrendered template"},
		{"shop.example.com", `"{{ .Values.host }}"`, ":14: this is an unrendered template"},
		{"shop.example.com", "${HOST}", `:14: Ingress default/shop: spec.rules[0].host: "${HOST}" is an unrendered template`},
		{"  rules:", "  tls: [{hosts: [$HOST]}]\n  rules:", `:13: Ingress default/shop: spec.tls[0].hosts[0]: "$HOST" is an unrendered template`},
		{"spec:", "{{- if .Values.on }}\nspec:", ":12: this is an unrendered template"},
		{"  rules:", "\trules:", ":13: not valid YAML: this line is indented with a tab"},
		{"host: shop.example.com", "host: a: b", ":14: not valid YAML: mapping values are not allowed"},
		{"  rules:", "  ingressclassName: a\n  rules:", ":13: Ingress default/shop: spec.ingressclassName: there is no such field"},
		{"        pathType: Exact\n", "", ":19: Ingress default/shop: spec.rules[0].http.paths[1]: has no pathType"},
	} {
		_, _, err := read("# comment\n---\n" + strings.Replace(shop, c.from, c.to, 1))
		if err == nil || !strings.Contains(err.Error(), "<stdin>"+c.want) {
			t.Errorf("with %q:\n got %v\nwant %s", c.to, err, c.want)
		}
	}
}

func TestBrokenJSON(t *testing.T) {
	for _, text := range []string{"{\n\"kind\": \"Ingress\"\n\"a\": 1}", "{\n\"kind\": \"Ingress\"\n}}", "{\n\"kind\":\n\"Ingr"} {
		if _, _, err := read(text); err == nil || !strings.HasPrefix(err.Error(), "<stdin>:3: not valid JSON") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestNothingIsDroppedInSilence(t *testing.T) {
	for text, want := range map[string]string{
		shop + "---\n" + shop: "<stdin>:21: Ingress default/shop is also at <stdin>:1",
		strings.Replace(shop, "kind: Ingress", "kind: Ingres", 1): "<stdin>:2: Ingres default/shop: kind: skipped",
		"replicas: 3\n": "<stdin>:1: skipped",
		strings.Replace(shop, "  name: shop", "  name: a\n  name: shop", 1): `<stdin>:4: "name" is set again`,
	} {
		if _, warnings, err := read(text); err != nil || len(warnings) != 1 || !strings.HasPrefix(warnings[0].Error(), want) {
			t.Errorf("got %v and %v, want the warning %s", warnings, err, want)
		}
	}
}

func TestARepeatedKeyDoesNotFloodTheWarnings(t *testing.T) {
	if _, warnings, err := read(shop + "status: {" + strings.Repeat("a,", 1000) + "}"); err != nil || len(warnings) != 50 {
		t.Errorf("got %d warnings and %v", len(warnings), err)
	}
}

func TestWarningsPastAThousandAreCountedAndHideNoError(t *testing.T) {
	for _, repeated := range []string{"- {}\n", item(shop)} {
		_, warnings, err := read(item(shop) + strings.Repeat(repeated, 1500) + "- text\n")
		if err == nil || len(warnings) != 1001 || !strings.Contains(warnings[1000].Message, "and 500 more warnings") {
			t.Errorf("got %d warnings and %v", len(warnings), err)
		}
	}
}

func TestEmptyInputIsAnError(t *testing.T) {
	if _, _, err := read("# nothing\n---\n"); err == nil || !strings.Contains(err.Error(), "the input is empty") {
		t.Errorf("got %v", err)
	}
}

func TestDefaults(t *testing.T) {
	set, _, err := read(`
{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: b2xk, b: b2xk}, stringData: {a: new}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: e, labels: {kubernetes.io/service-name: web}}, ports: [{port: 1}]}`)
	if err != nil {
		t.Fatal(err)
	}
	if data := set.Secret("default", "s").Data; string(data["a"]) != "new" || string(data["b"]) != "old" {
		t.Errorf("the Secret has %q", data)
	}
	if port := set.Service("default", "web").Spec.Ports[0]; port.Protocol != corev1.ProtocolTCP || port.TargetPort.IntVal != 80 {
		t.Errorf("the Service has %v", port)
	}
	if port := set.EndpointSlices("default", "web")[0].Ports[0]; *port.Protocol != corev1.ProtocolTCP || *port.Name != "" {
		t.Errorf("the slice has %v", port)
	}
}

func TestUnchangedDocumentsAreKept(t *testing.T) {
	before := manifest.Parse("f", []byte("---\n"+shop), nil)
	after := manifest.Parse("f", []byte("# new\n---\n"+shop), before)
	if a, b := after.Objects[0], before.Objects[0]; a.Value != b.Value || a.Line != 3 || b.Line != 2 {
		t.Errorf("lines %d and %d, kept: %t", b.Line, a.Line, a.Value == b.Value)
	}
}

func TestList(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a.yaml", "sub/b.YML", "sub/notes.md", ".git/c.json", "a.yaml~"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("..", "sub/loop"); err != nil {
		t.Fatal(err)
	}
	listing, err := manifest.List([]string{".", "./a.yaml"})
	if diff := cmp.Diff([]string{"a.yaml", "sub/b.YML"}, listing.Files); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{shop, asJSON(shop), item(shop), "a: &a {b: 1}\nc: {<<: *a}\n---\n[]", "kind: List\napiVersion: v1\nitems: [1]"} {
		f.Add([]byte(seed))
	}
	for _, seed := range []string{shopRoute, asJSON(shopRoute), item(shopRoute), shopRoute + "hostnames: 1\nstatus: []", strings.Replace(shopRoute, "80", "[{}]", 1)} {
		f.Add([]byte(seed))
	}
	for _, name := range []string{"own.yaml", "shared.yaml"} {
		seed, err := os.ReadFile(filepath.Join("..", "..", "testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		file := manifest.Parse("f", text, nil)
		for _, object := range file.Objects {
			if !json.Valid(object.JSON) || object.Locate("spec.rules[0]").Line < object.Line {
				t.Errorf("%s at line %d has the JSON %s", object, object.Line, object.JSON)
			}
		}
		for _, problem := range file.Problems {
			if problem.File != "f" || problem.Line < 1 {
				t.Errorf("%q has no position", problem)
			}
		}
	})
}

func BenchmarkParse5000(b *testing.B) {
	text := []byte(strings.Repeat("---\n"+shop, 5000))
	for b.Loop() {
		manifest.Parse("f", text, nil)
	}
}
