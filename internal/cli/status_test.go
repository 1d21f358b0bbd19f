package cli_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli"
	"tidegate.dev/tidegate/internal/operator/operatortest"
)

func TestShadowAloneDoesNotFailStatus(t *testing.T) {
	cluster := operatortest.Start(t)
	kubeconfig := adminKubeconfig(t, cluster)
	expect := func(status int, want string) {
		t.Helper()
		var out strings.Builder
		if got := cli.Run(t.Context(), []string{"status", "--kubeconfig", kubeconfig}, strings.NewReader(""), &out, &out); got != status || !strings.Contains(out.String(), want) {
			t.Errorf("status %d:\n%s", got, &out)
		}
	}
	fleet := &v1alpha1.NginxIngressController{ObjectMeta: metav1.ObjectMeta{Name: "new"}, Spec: v1alpha1.NginxIngressControllerSpec{Shadow: true}}
	cluster.Create(t, fleet)
	expect(1, "new: NOT HEALTHY")

	for _, kind := range []string{v1alpha1.ConditionAvailable, v1alpha1.ConditionRoutesCurrent} {
		fleet.Status.Conditions = append(fleet.Status.Conditions, metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: "Fine", LastTransitionTime: metav1.Now()})
	}
	if err := cluster.Client.Status().Update(t.Context(), fleet); err != nil {
		t.Fatal(err)
	}
	expect(0, "new: in shadow")
}
