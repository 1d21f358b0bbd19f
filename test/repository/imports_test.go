package repository

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/test/programs"
)

const module = "tidegate.dev/tidegate/"

// layers lists the main parts of the product from the bottom up. A part may
// depend only on those of earlier lines, directly or through any other package.
var layers = [][]string{
	{"api", "internal/route"},
	{"internal/translate/ingress", "internal/scaling", "internal/feed", "internal/proxy/nginx"},
	{"internal/proxy/agent", "internal/translate/index", "internal/operator/fleet"},
	{"internal/operator", "internal/cli/serve"},
	{"internal/cli"},
}

func TestImportsPointOneWay(t *testing.T) {
	for height, layer := range layers {
		for _, part := range layer {
			for _, dependency := range goList(t, "-deps", "./"+part+"/...") {
				for _, other := range slices.Concat(layers[height:]...) {
					if other != part && strings.HasPrefix(dependency+"/", module+other+"/") {
						t.Errorf("%s depends on %s, which is not below it", part, dependency)
					}
				}
			}
		}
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
