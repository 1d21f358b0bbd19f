package snapshot

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/operator/operatortest"
)

var cluster operatortest.Cluster

func TestMain(m *testing.M) { operatortest.Main(m, &cluster) }

func TestReadsEveryKindAPageAtATime(t *testing.T) {
	pageSize = 2
	namespace := cluster.Namespace(t)
	for i := range 5 {
		cluster.Create(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("s", i)}, StringData: map[string]string{"a": "b"}})
	}
	cluster.Create(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "release"}, Type: "helm.sh/release.v1"})
	var pages []int
	request := Request{Namespace: namespace, Progress: func(plural string, count int) {
		if plural == "secrets" {
			pages = append(pages, count)
		}
	}}
	for kind := range resources {
		request.Required = append(request.Required, kind)
	}
	got, err := Read(t.Context(), cluster.Config, request)
	if err != nil {
		t.Fatal(err)
	}
	if !cmp.Equal(pages, []int{2, 4, 5}) || string(got.Secret(namespace, "s4").Data["a"]) != "b" || len(got.All(manifest.Namespace)) < 2 {
		t.Errorf("got the pages %v, %v and %v", pages, got.All(manifest.Secret), got.All(manifest.Namespace))
	}
}

func TestOptionalKindsMayBeForbidden(t *testing.T) {
	meta := metav1.ObjectMeta{Namespace: cluster.Namespace(t), Name: "reader"}
	cluster.Create(t,
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{Verbs: []string{"list"}, APIGroups: []string{manifest.Ingress.Group}, Resources: []string{"ingresses"}}}},
		&rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "reader"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "reader"}}})
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = "reader"
	request := Request{Namespace: meta.Namespace, Required: []schema.GroupKind{manifest.Ingress}, Optional: []schema.GroupKind{manifest.Secret}, Progress: func(string, int) {}}
	operatortest.Eventually(t, func() error {
		got, err := Read(t.Context(), config, request)
		if err == nil && !cmp.Equal(got.Forbidden, []string{"secrets"}) {
			return fmt.Errorf("forbidden: %v", got.Forbidden)
		}
		return err
	})
	request.Required = request.Optional
	if _, err := Read(t.Context(), config, request); err == nil {
		t.Error("a required kind was left out")
	}
}

func TestGatewayAPIIsReadAsFarAsItCanBe(t *testing.T) {
	own := operatortest.Start(t)
	stranger := rest.CopyConfig(own.Config)
	stranger.Impersonate = rest.ImpersonationConfig{UserName: "stranger", Groups: []string{"system:authenticated"}}
	read := func(config *rest.Config) *Snapshot {
		t.Helper()
		got, err := Read(t.Context(), config, Request{Namespace: "shop", Gateways: true, Progress: func(string, int) {}})
		if err != nil || got.Forbidden != nil {
			t.Fatal(got, err)
		}
		return got
	}
	if got := read(stranger); got.Unseen != nil {
		t.Errorf("with no CRDs, %v are unseen", got.Unseen)
	}

	own.Install(t, operatortest.OldestGatewayAPI)
	grant := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(`{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: {name: a, namespace: default},
  spec: {from: [{group: "", kind: A, namespace: a}], to: [{group: "", kind: B}]}}`), grant); err != nil {
		t.Fatal(err)
	}
	own.Create(t, grant)
	if got := read(own.Config); len(got.GatewayObjects("ReferenceGrant", "default")) != 1 || got.Unseen != nil {
		t.Errorf("got %v, and %v are unseen", got.All(manifest.GatewayKind("ReferenceGrant")), got.Unseen)
	}
	if got := read(stranger); !slices.Contains(got.Unseen, "httproutes") {
		t.Errorf("with no rights, %v are unseen", got.Unseen)
	}
}
