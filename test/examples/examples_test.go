// Package examples_test holds every manifest in examples/ and in the manual against a real API server.
package examples_test

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/test/programs"
)

var cluster operatortest.Cluster

const experimental = "gateway/external-auth.yaml"

func TestMain(m *testing.M) { operatortest.Main(m, &cluster) }

// installCRDs adds the CRDs of the other projects whose objects the examples and the manual show.
func installCRDs(t *testing.T) {
	for _, crd := range []operatortest.CRD{
		operatortest.GatewayAPI, operatortest.ClusterIssuers, operatortest.ScaledObjects,
		operatortest.ArgoApplications, operatortest.FluxSources, operatortest.FluxHelmReleases,
	} {
		cluster.Install(t, crd)
	}
	installCalico(t)
}

func TestAPIServerAcceptsEveryExample(t *testing.T) {
	installCRDs(t)
	examples, tried := os.DirFS(programs.Checkout("examples")), 0
	err := fs.WalkDir(examples, ".", func(name string, _ fs.DirEntry, err error) error {
		if name == "serve" {
			return fs.SkipDir // Its endpoint is on loopback, which only "tidegate serve" takes.
		}
		if err != nil || path.Ext(name) != ".yaml" {
			return err
		}
		if name == experimental {
			return nil
		}
		for _, object := range read(t, examples, name) {
			if err := tryApply(t, asStored(object)); err != nil {
				t.Errorf("%s: %s %s: %v", name, object.GetKind(), object.GetName(), err)
			}
			tried++
		}
		return nil
	})
	if err != nil || tried == 0 {
		t.Fatalf("%d objects were tried: %v", tried, err)
	}
	// Every other example has to pass with the standard CRDs. The API server takes a moment to use the new schema.
	cluster.Install(t, operatortest.ExperimentalHTTPRoutes)
	for _, object := range read(t, examples, experimental) {
		operatortest.Eventually(t, func() error { return tryApply(t, object) })
	}
}

// tryApply is a server-side apply, which refuses unknown fields, as a dry run.
func tryApply(t *testing.T, object *unstructured.Unstructured) error {
	if name := object.GetNamespace(); name != "" {
		err := cluster.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
		if client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return client.NewNamespacedClient(cluster.Client, cmp.Or(object.GetNamespace(), "default")).
		Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.DryRunAll)
}

func read(t *testing.T, files fs.FS, name string) (objects []*unstructured.Unstructured) {
	t.Helper()
	file, err := files.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if object.Object != nil {
			objects = append(objects, object)
		}
	}
}
