package snapshot

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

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
