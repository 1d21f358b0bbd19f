package repository

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/test/programs"
)

const module = "tidegate.dev/tidegate/"

// layers lists every package of internal/, from the bottom up. A package may import only those of earlier lines.
var layers = []string{
	"route pki owasp feed/feedpb",
	"feed live pki/pkitest",

	"translate/object translate/value translate/selection",
	"translate/problem translate/index translate/merge translate/gatewayapi",
	"translate/table translate/backend translate/certificate",
	"translate/snippet",
	"translate/settings",
	"translate/annotation",
	"translate/hostwide",
	"translate/gateway translate/ingress translate/ingress/ingresstest",
	"translate",

	"proxy/health proxy/tunnel",
	"proxy/geoip proxy/logqueue proxy/nginx/conf proxy/resolver proxy/telemetry",
	"proxy/nginx",
	"proxy/agent",

	"scaling/load",
	"scaling",
	"scaling/forecast scaling/schedule",
	"scaling/simulation",

	"operator/fleet operator/fair operator/operatortest",
	"operator/apply operator/takeover",
	"operator/cache operator/autoscale",
	"operator/gateways operator/status",
	"operator/authority operator/keyvault operator/routing",
	"operator/fleets operator/traffic",
	"operator",

	"cli/printable cli/tune/chart cli/tune/history",
	"cli/input/manifest cli/tune",
	"cli/input/admit cli/input/remote cli/input/snapshot cli/top",
	"cli/input/preview",
	"cli/check cli/compare cli/convert cli/cutover cli/explain cli/inspect cli/migrate cli/serve",
	"cli",
}

// folders lists the folders of internal/, and for each the others that it may import.
var folders = map[string]string{
	"route":     "",
	"pki":       "",
	"feed":      "route pki",
	"live":      "route",
	"owasp":     "",
	"translate": "route owasp",
	"proxy":     "route live owasp",
	"scaling":   "route",
	"operator":  "route pki feed live translate scaling",
	"cli":       "route pki feed live translate proxy scaling operator",
}

func TestImportsPointOneWay(t *testing.T) {
	heights := map[string]int{}
	for height, layer := range layers {
		for name := range strings.FieldsSeq(layer) {
			heights[name] = height
		}
	}
	unseen := maps.Clone(heights)
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...") {
		imports := strings.Fields(line)
		name := strings.TrimPrefix(imports[0], module+"internal/")
		folder, _, _ := strings.Cut(name, "/")
		height, placed := heights[name]
		allowed, known := folders[folder]
		if delete(unseen, name); !placed || !known {
			t.Errorf("internal/%s is not known; give it a place in layers, within one of the folders", name)
			continue
		}
		for _, path := range imports[1:] {
			other, ours := strings.CutPrefix(path, module+"internal/")
			into, _, _ := strings.Cut(other, "/")
			if ours && (heights[other] >= height || into != folder && !slices.Contains(strings.Fields(allowed), into)) {
				t.Errorf("%s imports %s, which is not below it", name, other)
			}
		}
	}
	if len(unseen) > 0 {
		t.Errorf("layers has packages that do not exist: %v", unseen)
	}
}

// A proxy pod faces the internet, so it holds no code that could talk to the API server.
func TestAgentLinksNoKubernetes(t *testing.T) {
	linked := goList(t, "-deps", "./cmd/tidegate-agent")
	if !slices.Contains(linked, module+"internal/proxy/agent") {
		t.Fatalf("the agent is not among %v", linked)
	}
	for _, name := range linked {
		if strings.Contains(name, "k8s.io/") {
			t.Errorf("tidegate-agent links %s", name)
		}
	}
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	command := exec.Command("go", append([]string{"list"}, args...)...)
	command.Dir, command.Stderr = programs.Checkout(), t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}
