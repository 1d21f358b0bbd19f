package migrate_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/check"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/cli/migrate"
)

var installs = []string{"testdata/aks.yaml", "testdata/objects.yaml", "testdata/values.yaml"}

func written(t *testing.T, in migrate.Input, text string, paths ...string) (*migrate.Result, string) {
	t.Helper()
	var out strings.Builder
	result, err := run(t, in, text, paths...)
	if err != nil || result.WriteYAML(&out) != nil {
		t.Fatal(paths, err)
	}
	return result, out.String()
}

func TestCheckAsksForNothingMore(t *testing.T) {
	const ingresses = "testdata/ingresses.yaml"
	for _, install := range installs {
		result, narrow := written(t, migrate.Input{Shadow: true}, "", install, ingresses)
		for _, f := range result.Fleets {
			spec := f.Resource.Spec
			if want := []v1alpha1.HostBinding{{Host: "example.com", Namespaces: []string{"blog", "shop"}}}; spec.HostSharing != "" || !cmp.Equal(spec.HostBindings, want) {
				t.Errorf("%s: got:\n%s", install, narrow)
			}
		}
		_, open := written(t, migrate.Input{Shadow: true}, "", install)
		for _, fleets := range []string{narrow, open} {
			set, _, err := manifest.Read([]string{ingresses, manifest.Stdin}, strings.NewReader(fleets))
			if err != nil {
				t.Fatal(err)
			}
			if report, err := check.Run(t.Context(), preview.Input{Set: set}); err != nil || report.Summary.Same != 2 || !report.AllSame() {
				t.Errorf("%s: got %v and %+v for:\n%s", install, err, report, fleets)
			}
		}
	}
}

func TestNothingIsOpenedWithoutNeed(t *testing.T) {
	const plain = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`
	for _, install := range installs {
		_, fromFiles := written(t, migrate.Input{}, plain, install)
		_, emptyCluster := written(t, migrate.Input{Live: true}, "", install)
		for _, opening := range []string{"hostSharing", "hostBindings", "auth-url-verify", "allow-cross-namespace-services:"} {
			if strings.Contains(fromFiles+emptyCluster, opening) {
				t.Errorf("%s: %s is in:\n%s\n%s", install, opening, fromFiles, emptyCluster)
			}
		}
	}
}

func TestOnlyTheOldInstallsIngressesCount(t *testing.T) {
	for values, bindings := range map[string]int{
		"controller: {}": 0, // In a cluster, nobody serves the Ingresses that name no class.
		"controller: {watchIngressWithoutClass: true}":                                          1,
		"controller: {watchIngressWithoutClass: true, scope: {enabled: true, namespace: shop}}": 0,
	} {
		if result, text := written(t, migrate.Input{Live: true, Shadow: true}, values, "testdata/ingresses.yaml"); len(result.Fleets[0].Resource.Spec.HostBindings) != bindings {
			t.Errorf("%s: got:\n%s", values, text)
		}
	}
}

func TestValuesAloneKeepAKeyThatTheySet(t *testing.T) {
	result, text := written(t, migrate.Input{}, "controller: {config: {auth-url-verify: 'true'}}")
	if spec := result.Fleets[0].Resource.Spec; spec.HostSharing != v1alpha1.HostSharingOpen || spec.Config["auth-url-verify"] != "true" || !strings.Contains(text, "to restrict that") {
		t.Errorf("got:\n%s", text)
	}
}
