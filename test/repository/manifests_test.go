package repository

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"tidegate.dev/tidegate/test/programs"
)

const crd = "crd/nginxingresscontrollers.tidegate.dev"

// startEmptyCluster points kubectl at an API server that has neither Tidegate's CRD nor its namespace.
func startEmptyCluster(t *testing.T) {
	environment := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * patience, ControlPlaneStopTimeout: patience}
	t.Cleanup(func() { _ = environment.Stop() }) // It kills what does not stop.
	_, err := environment.Start()
	must(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	write(t, kubeconfig, string(environment.KubeConfig))
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("KUBECACHEDIR", t.TempDir())
}

func expectField(t *testing.T, namespace, object, path, want string) {
	t.Helper()
	if got := run(t, "kubectl", "get", "--namespace", namespace, object, "--output=jsonpath={"+path+"}"); got != want {
		t.Errorf("%s of %s is %q, want %q", path, object, got, want)
	}
}

func TestManifestsInstallOnAnEmptyCluster(t *testing.T) {
	const (
		system  = "tidegate-system"
		webhook = "validatingwebhookconfiguration/tidegate"
		image   = ".spec.template.spec.containers[0].image"
	)
	t.Chdir(t.TempDir())
	run(t, programs.Checkout("hack", "manifests"), "dist")
	startEmptyCluster(t)

	// A client-side apply, which fails if the CRD outgrows the annotation that holds its copy.
	run(t, "kubectl", "apply", "--warnings-as-errors", "-f", "dist/install.yaml")
	run(t, "kubectl", "wait", crd, "--for=condition=Established")
	run(t, "kubectl", "apply", "-f", programs.Checkout("examples", "fleet.yaml"))
	expectField(t, system, "deployment/tidegate-operator", image, "localhost/tidegate:"+chartVersion(t))

	t.Run("nothing is Helm's", func(t *testing.T) {
		for line := range strings.Lines(read(t, "dist/install.yaml")) {
			if strings.Contains(line, ": Helm") || strings.Contains(line, "helm.sh/") {
				t.Errorf("install.yaml has %q", line)
			}
		}
	})

	t.Run("a prune spares the fleets", func(t *testing.T) {
		for _, object := range []string{crd, "namespace/" + system} {
			expectField(t, "", object, `.metadata.annotations.argocd\.argoproj\.io/sync-options`, "Prune=false,Delete=false")
			expectField(t, "", object, `.metadata.annotations.kustomize\.toolkit\.fluxcd\.io/prune`, "disabled")
		}
	})

	// Argo CD applies on the client's side by default, and Flux on the server's. kubectl diff fails on a difference.
	t.Run("the operator's CA bundle is no drift", func(t *testing.T) {
		run(t, "kubectl", "patch", webhook, "--field-manager=tidegate", "--patch",
			`{"webhooks": [{"name": "ingresses.tidegate.dev", "clientConfig": {"caBundle": "Y2E="}}]}`)
		for _, side := range [][]string{nil, {"--server-side", "--force-conflicts", "--field-manager=kustomize-controller"}} {
			for _, verb := range []string{"diff", "apply"} {
				run(t, "kubectl", append([]string{verb, "-k", "dist/kustomize"}, side...)...)
			}
			expectField(t, "", webhook, ".webhooks[0].clientConfig.caBundle", "Y2E=")
		}
	})

	t.Run("deleting by label spares the fleets", func(t *testing.T) {
		run(t, "kubectl", "delete", "-f", "dist/install.yaml", "--selector", "app.kubernetes.io/component=operator")
		left := run(t, "kubectl", "get", "-f", "dist/install.yaml", "--ignore-not-found", "--output=jsonpath={.items[*].kind}{.items[*].metadata.deletionTimestamp}")
		if left != "Namespace CustomResourceDefinition CustomResourceDefinition" {
			t.Errorf("left are %q", left)
		}
	})

	t.Run("an overlay sets the namespace and the image", func(t *testing.T) {
		write(t, "overlay/install.yaml", read(t, "dist/install.yaml"))
		write(t, "overlay/kustomization.yaml", `
resources: [install.yaml]
namespace: edge
images: [{name: localhost/tidegate, newName: mirror.example.com/tidegate, newTag: "2"}]
patches:
  - target: {kind: Deployment, name: tidegate-operator}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --webhook=warn}
`)
		built := run(t, "kubectl", "kustomize", "overlay")
		// The CRD's descriptions may name the default namespace.
		for document := range strings.SplitSeq(built, "\n---\n") {
			if !strings.Contains(document, "\nkind: CustomResourceDefinition\n") && (strings.Contains(document, system) || strings.Contains(document, "localhost/")) {
				t.Errorf("the overlay does not reach all of:\n%s", document)
			}
		}
		run(t, "kubectl", "apply", "-k", "overlay")
		expectField(t, "edge", "deployment/tidegate-operator", image, "mirror.example.com/tidegate:2")
		run(t, "kubectl", "auth", "can-i", "get", "pods", "--namespace=edge", "--as=system:serviceaccount:edge:tidegate-operator")
	})
}

func TestManifestsNameTheGivenImage(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("ab", 32)
	for given, want := range map[string]string{
		"example.com:5000/team/tidegate":    "example.com:5000/team/tidegate:" + chartVersion(t),
		"example.com/tidegate:1.20":         "example.com/tidegate:1.20",
		"example.com/tidegate:1.2" + digest: "example.com/tidegate" + digest,
	} {
		dir := t.TempDir()
		run(t, programs.Checkout("hack", "manifests"), dir, given)
		for name, text := range map[string]string{
			"install.yaml": read(t, filepath.Join(dir, "install.yaml")),
			"the chart":    run(t, "helm", "template", filepath.Join(dir, "tidegate-"+chartVersion(t)+".tgz")),
		} {
			if !strings.Contains(text, `image: "`+want+`"`) {
				t.Errorf("given %s, %s does not name %s", given, name, want)
			}
		}
	}
	for _, bad := range []string{"https://example.com/tidegate", "example.com/tidegate@sha256:12", "example.com/a|b"} {
		output, err := exec.Command(programs.Checkout("hack", "manifests"), t.TempDir(), bad).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "is not an image") {
			t.Errorf("given %s, got %v: %s", bad, err, output)
		}
	}
}
