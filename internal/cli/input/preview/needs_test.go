package preview_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
)

// ingress has one path, named after its namespace. In a file, the last name is the oldest.
func ingress(namespace, host string, annotations ...string) string {
	for i := range annotations {
		annotations[i] = "nginx.ingress.kubernetes.io/" + annotations[i]
	}
	return fmt.Sprintf(`---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {namespace: %[1]s, name: i%[2]s, annotations: {%[4]s}},
  spec: {rules: [{host: %[3]q, http: {paths: [{path: /%[1]s, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
`, namespace, strings.ReplaceAll(host, "*", "any"), host, strings.Join(annotations, ", "))
}

func fleet(spec string) string {
	return "---\n{apiVersion: tidegate.dev/v1alpha1, kind: NginxIngressController, metadata: {name: nginx}, spec: {" + spec + "}}\n"
}

func translate(t *testing.T, text string) ([]*preview.Routes, error) {
	t.Helper()
	set, _, err := manifest.Read([]string{manifest.Stdin}, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return preview.Input{Set: set}.Translate()
}

func needs(t *testing.T, text, namespace string) preview.Needs {
	t.Helper()
	all, err := translate(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return all[0].Needs(namespace)
}

func TestNeeds(t *testing.T) {
	const (
		secure   = "auth-url: 'https://auth.test/'"
		crossing = "---\n{apiVersion: v1, kind: Service, metadata: {namespace: a, name: web}, spec: {type: ExternalName, externalName: web.z.svc.cluster.local}}\n"
	)
	shared := ingress("a", "x.test") + ingress("b", "x.test")
	wildcard := ingress("a", "*.w.test") + ingress("b", "*.w.test") + ingress("a", "a.w.test") + ingress("c", "c.w.test")
	const wildcardNeeds = "hostBindings: [{host: '*.w.test', namespaces: [a, b]}, {host: c.w.test, namespaces: [c]}]"
	for name, c := range map[string]struct{ objects, namespace, want string }{
		"separate hosts":    {objects: ingress("a", "a.test") + ingress("b", "b.test")},
		"hostless rules":    {objects: ingress("a", "") + ingress("b", "")},
		"open sharing":      {objects: shared + fleet("hostSharing: Open")},
		"a deliberate deny": {objects: shared + fleet("hostBindings: [{host: '*.test', namespaces: [a]}]")},
		"a deliberate key":  {objects: ingress("a", "a.test") + crossing + fleet("config: {allow-cross-namespace-services: 'false'}")},
		"an unused Service": {objects: ingress("b", "b.test") + crossing},
		"a dropped Ingress": {objects: ingress("a", "x.test", "limit-rps: many", secure) + ingress("b", "x.test")},
		"three namespaces":  {objects: shared + ingress("c", "x.test"), want: "hostBindings: [{host: x.test, namespaces: [a, b, c]}]"},
		"a canary":          {objects: ingress("a", "x.test") + ingress("b", "x.test", "canary: 'true'"), want: "hostBindings: [{host: x.test, namespaces: [a, b]}]"},
		"an alias":          {objects: ingress("a", "x.test") + ingress("b", "b.test", "server-alias: x.test"), want: "hostBindings: [{host: x.test, namespaces: [a, b]}]"},
		"a wildcard":        {objects: wildcard, want: wildcardNeeds},
		"an https auth-url": {objects: ingress("a", "a.test", secure), want: "config: {auth-url-verify: 'false'}"},
		"a global auth-url": {objects: fleet("config: {global-" + secure + "}"), want: "config: {auth-url-verify: 'false'}"},
		"one behind another": {
			objects: shared + crossing,
			want:    "{hostBindings: [{host: x.test, namespaces: [a, b]}], config: {allow-cross-namespace-services: 'true'}}",
		},
		"another namespace's":     {objects: shared + ingress("a", "a.test", secure) + ingress("c", "c.test"), namespace: "c"},
		"a binding is kept whole": {objects: shared + ingress("c", "x.test"), namespace: "a", want: "hostBindings: [{host: x.test, namespaces: [a, b, c]}]"},
		"and harms nobody":        {objects: wildcard, namespace: "a", want: wildcardNeeds},
	} {
		var want preview.Needs
		if err := yaml.UnmarshalStrict([]byte(c.want), &want); err != nil {
			t.Fatal(name, err)
		}
		if diff := cmp.Diff(want, needs(t, c.objects, c.namespace), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestPastTheLimitOfBindingsSharingIsOpen(t *testing.T) {
	bound := func(count int) string {
		var bindings []string
		for i := range count {
			bindings = append(bindings, fmt.Sprintf("{host: h%d.test, namespaces: [a]}", i))
		}
		return fleet("hostBindings: [" + strings.Join(bindings, ", ") + "]")
	}
	shared := ingress("a", "x.test") + ingress("b", "x.test")
	if got := needs(t, shared+bound(preview.MaxBindings-1), ""); got.HostSharing != "" || len(got.HostBindings) != 1 {
		t.Errorf("with room for one: %+v", got)
	}
	if got := needs(t, shared+bound(preview.MaxBindings), ""); got.HostSharing != "Open" || got.HostBindings != nil {
		t.Errorf("with no room: %+v", got)
	}
	if _, err := translate(t, bound(preview.MaxBindings+1)); err == nil {
		t.Error("the CRD takes more than MaxBindings")
	}
}
