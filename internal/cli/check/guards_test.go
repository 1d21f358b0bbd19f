package check_test

import (
	"bytes"
	"encoding/json"
	"html"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/translate/problem"
)

func fleet(spec string) string {
	return "---\n{apiVersion: tidegate.dev/v1alpha1, kind: NginxIngressController, metadata: {name: nginx}, spec: {" + spec + "}}\n"
}

// neighbour is a younger Ingress of another namespace on shop.test.
func neighbour(annotations ...string) string {
	return strings.NewReplacer("name: shop", "name: shop\n  namespace: blog", "path: /,", "path: /blog,").Replace(ingress("shop", "nginx", annotations...))
}

func TestAChangedGuardIsNeverTheSame(t *testing.T) {
	for _, c := range []struct {
		config, annotation string
		want               problem.Effect
	}{
		{config: "block-cidrs: '10.0.0.0/8,nonsense'", want: problem.Unsupported},
		{config: "block-cidr: 10.0.0.0/8", want: problem.Unsupported},
		{config: "whitelist-source-range: nonsense", want: problem.Unsupported},
		{config: "server-snippet: 'access_by_lua_block { ngx.exit(403) }'", want: problem.Unsupported},
		{config: "server-snippet: 'location /admin { access_by_lua_block { ngx.exit(403) } }'", want: problem.Unsupported},
		{config: "location-snippet: 'deny 10.0.0.1; access_log /tmp/log;'", want: problem.Differs},
		{config: "global-auth-url: 'https://auth.test/'", want: problem.Differs},
		{config: "global-auth-signin: 'https://auth.test/'", want: problem.Unsupported},
		{annotation: "whitelist-source-rang: 10.0.0.0/8", want: problem.Unsupported},
		{annotation: "auth-secret: users", want: problem.Unsupported},
		{annotation: "auth-tls-verify-client: 'on'", want: problem.Unsupported},
		{annotation: "auth-url: https://auth.test/", want: problem.Differs},
		// These Ingresses are not under the fleet's guard. The check still fails, for those that will be.
		{config: "global-auth-url: 'https://auth.test/'", annotation: "enable-global-auth: 'false'", want: problem.Same},
		{config: "global-auth-url: 'https://auth.test/'", annotation: "auth-url: http://auth.test/", want: problem.Same},
		{config: "whitelist-source-range: nonsense", annotation: "allowlist-source-range: 10.0.0.0/8", want: problem.Same},
	} {
		var annotations []string
		if c.annotation != "" {
			annotations = append(annotations, c.annotation)
		}
		report := run(t, ingress("shop", "nginx", annotations...)+fleet("config: {"+c.config+"}"))
		if got := report.Ingresses[0]; got.Verdict != c.want || report.AllSame() {
			t.Errorf("%s %s: got %+v and %+v, want %s", c.config, c.annotation, got, report.Fleets, c.want)
		}
	}
}

func TestASettingThatGuardsNothingChangesNoVerdict(t *testing.T) {
	for _, config := range []string{"enable-ocsp: 'true'", "global-auth-url: 'https://auth.test/', auth-url-verify: 'true'"} {
		if report := run(t, ingress("shop", "nginx")+fleet("config: {"+config+"}")); !report.AllSame() {
			t.Errorf("%s: got %+v", config, report)
		}
	}
}

func TestClientCertificatesOverPlainHTTP(t *testing.T) {
	for redirect, want := range map[string]problem.Effect{"force-ssl-redirect: 'true'": problem.Same, "ssl-redirect: 'false'": problem.Differs} {
		if got := run(t, ingress("shop", "nginx", "auth-tls-secret: default/ca", redirect)).Ingresses[0]; got.Verdict != want {
			t.Errorf("%s: got %+v", redirect, got)
		}
	}
}

func TestAnOwnerHearsOfANeighboursLostGuard(t *testing.T) {
	for annotation, want := range map[string]problem.Effect{"enable-cors: 'true'": problem.Same, "auth-tls-secret: blog/ca": problem.Differs} {
		report := run(t, ingress("shop", "nginx")+neighbour(annotation))
		if newcomer, owner := report.Ingresses[0], report.Ingresses[1]; newcomer.Verdict != problem.Unsupported || owner.Verdict != want {
			t.Errorf("%s: got %+v", annotation, report.Ingresses)
		}
	}
}

func TestTheLinesToAddAreInEachFormatAndEnough(t *testing.T) {
	const lines = `spec:
  config:
    auth-url-verify: "false"
  hostBindings:
  - host: shop.test
    namespaces:
    - blog
    - default
`
	objects := ingress("shop", "nginx") + neighbour("auth-url: https://auth.test/")
	report := run(t, objects)
	var text, page bytes.Buffer
	data, err := json.Marshal(report)
	if err != nil || report.WriteText(&text) != nil || report.WriteHTML(&page) != nil {
		t.Fatal("the report cannot be written")
	}
	if !strings.Contains(text.String(), lines) || !strings.Contains(html.UnescapeString(page.String()), lines) ||
		!strings.Contains(string(data), `"spec":{"hostBindings":[{"host":"shop.test","namespaces":["blog","default"]}],"config":{"auth-url-verify":"false"}}`) {
		t.Errorf("got:\n%s\n%s\n%s", &text, data, &page)
	}
	const head = "---\napiVersion: tidegate.dev/v1alpha1\nkind: NginxIngressController\nmetadata: {name: nginx}\n"
	if after := run(t, objects+head+lines); !after.AllSame() {
		t.Errorf("with the lines: %+v", after)
	}
}
