package cli

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestExitStatusesAndOutput(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	const ingress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop, annotations: {%s}},
  spec: {rules: [{host: shop.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`
	const unplaced = `[{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {use-gzip: "true"}},
  {apiVersion: apps/v1, kind: Deployment, metadata: {name: c}, spec: {template: {spec: {containers: [{args: [/nginx-ingress-controller, --configmap=front/c]}]}}}}]`
	clean := fmt.Sprintf(ingress, "")
	classed := func(name, class string) string {
		return "---\n" + strings.NewReplacer("name: shop", "name: "+name, "shop.test", "a.test").Replace(fmt.Sprintf(ingress, "kubernetes.io/ingress.class: "+class)) + "\n"
	}
	for _, c := range []struct {
		args, stdin    string
		status         int
		stdout, stderr string
	}{
		{"version -o json", "", exitOK, `"version"`, ""},
		{"completion bash", "", exitOK, "__start_tidegate", ""},
		{"__complete check -o ", "", exitOK, "html", ""},
		{"chek", "", exitFailed, "", "check"},
		{"check -o xml", "", exitFailed, "", "choose one of text, json, html"},
		{"check", "", exitFailed, "", "there is no cluster to read"},
		{"check -f absent.yaml", "", exitFailed, "", "absent.yaml: cannot be read"},
		{"check -f - -o json", clean, exitOK, "\"verdict\": \"same\",\n      \"findings\": []", ""},
		{"check -f - -o html", clean, exitOK, "<!DOCTYPE html>", ""},
		{"cutover nginx", "", exitFailed, "", "there is no cluster to read"},
		{"status", "", exitFailed, "", "there is no cluster to read"},
		{"check shop.yaml", "", exitFailed, "", "put -f before it"},
		{"explain", "", exitFailed, "", "explain needs a URL"},
		{"check -f - -n other", clean, exitOK, "same         other/shop", ""},
		{"check -f - -n other", strings.Replace(clean, "name: shop", "name: shop, namespace: default", 1), exitOK, "0 Ingresses", "no Ingress or Gateway was examined"},
		{"check -f - --class ngnix", clean, exitOK, "0 Ingresses", "no Ingress or Gateway was examined"},
		{"explain -f - a.test", classed("a", `"\e[2J"`) + classed("b", "b"), exitFailed, "", `--class \x1b[2J`},
		{"explain -f - a.test -H a(:b", clean, exitFailed, "", "is not a header"},
		{"check -f -", fmt.Sprintf(ingress, "nginx.ingress.kubernetes.io/limit-rps: many"), exitFound, "unsupported  default/shop", ""},
		{"check -f -", fmt.Sprintf(ingress, "nginx.ingress.kubernetes.io/limit-rps: 8"), exitFailed, "", "<stdin>:1: Ingress default/shop"},
		{"explain -f - shop.test/a", clean, exitOK, "Backend: default/web:80, with the path /a", ""},
		{"explain -f - ftp://shop.test", clean, exitFailed, "", "is not an HTTP or HTTPS URL"},
		{"migrate -f -", "controller: {hostNetwork: true}", exitOK, "hostNetwork: true", "node by node"},
		{"migrate -f - -n front", unplaced, exitOK, "use-gzip", "add front to"},
		{"compare a.test b.test -H Host:c.test", "", exitFailed, "", "cannot set Host"},
		{"compare a.test b.test --rate 0", "", exitFailed, "", "above zero"},
	} {
		var stdout, stderr bytes.Buffer
		status := Run(t.Context(), strings.Split(c.args, " "), strings.NewReader(c.stdin), &stdout, &stderr)
		if status != c.status || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("tidegate %s: status %d\n%s\n%s", c.args, status, &stdout, &stderr)
		}
	}
}
