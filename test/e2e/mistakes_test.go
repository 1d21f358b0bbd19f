//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/test/e2e/harness"
)

func TestATypoIsRefusedAndOpensNothing(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.App("web")
	f := s.Fleet()
	admin := f.Ingress("admin", "shop.test", "web", "allowlist-source-range", "203.0.113.0/24")
	harness.Path(admin).Path = "/admin"
	s.Create(f.Ingress("shop", "shop.test", "web"), admin)
	f.Await(http.StatusForbidden, "http://shop.test/admin")

	const typo = `{"metadata": {"annotations": {"nginx.ingress.kubernetes.io/limit-rps": "10r/s"}}}`
	save := func(options ...client.PatchOption) error {
		return s.Client.Patch(t.Context(), admin.DeepCopy(), client.RawPatch("application/merge-patch+json", []byte(typo)), options...)
	}
	// Either replica of the operator may be asked, and one may not have the fleet yet.
	refused := func(what string, try func() error) {
		s.Eventually("the refusal of "+what, func() error {
			if err := try(); err == nil || !strings.Contains(err.Error(), what) {
				return errors.Join(errors.New("the answer does not name it"), err)
			}
			return nil
		})
	}
	refused("limit-rps", func() error { return save(client.DryRunAll) })
	refused(s.Namespace+"/shop", func() error {
		return s.Client.Create(t.Context(), f.Ingress("twin", "shop.test", "web"), client.DryRunAll)
	})

	// The webhook is turned off for this namespace alone, since other tests run meanwhile.
	webhook := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "tidegate"}}
	s.Update(webhook, func() {
		webhook.Webhooks[0].MatchConditions = []admissionv1.MatchCondition{{Name: "test", Expression: fmt.Sprintf("request.namespace != %q", s.Namespace)}}
	})
	defer s.Update(webhook, func() { webhook.Webhooks[0].MatchConditions = nil })
	s.Eventually("the typo to be admitted", func() error { return save() })
	if answer := f.Await(http.StatusNotFound, "http://shop.test/admin"); answer.Echo.App != "" {
		t.Errorf("the request reached %s", answer.Echo.App)
	}
	f.Await(http.StatusOK, "http://shop.test/")
}

func TestAPodAddedAfterARefusedSettingAnswersLikeTheOthers(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.App("web")
	f := s.Fleet(func(spec *v1alpha1.NginxIngressControllerSpec) {
		spec.Config = map[string]string{"block-user-agents": "scanner", "location-snippet": `more_set_headers "X-Settings: whole";`}
	})
	s.Create(f.Ingress("shop", "shop.test", "web"))
	f.Await(http.StatusOK, "http://shop.test/")
	await := func(reason string) {
		s.Eventually("the reason "+reason, func() error {
			err := s.Refresh(f.Resource)
			condition := meta.FindStatusCondition(f.Resource.Status.Conditions, v1alpha1.ConditionRoutesCurrent)
			if err != nil || condition == nil || condition.Reason != reason || f.Resource.Status.Settings == nil {
				return errors.Join(err, fmt.Errorf("the condition is %v", condition))
			}
			return nil
		})
	}
	await("Current")

	s.Update(f.Resource, func() {
		f.Resource.Spec.Config = map[string]string{"ssl-ciphers": "NO-SUCH-CIPHER", "location-snippet": `more_set_headers "X-Settings: refused";`}
	})
	await("RoutesSetAside")
	s.Update(f.Resource, func() {
		f.Resource.Spec.Scaling = v1alpha1.Scaling{MinReplicas: new(int32(2)), MaxReplicas: new(int32(2))}
	})
	s.Eventually("a second pod", func() error {
		deployment := &appsv1.Deployment{ObjectMeta: f.Meta()}
		if err := s.Refresh(deployment); err != nil || deployment.Status.ReadyReplicas != 2 {
			return errors.Join(err, fmt.Errorf("%d are ready", deployment.Status.ReadyReplicas))
		}
		return nil
	})
	for _, pod := range f.Pods() {
		direct := f.At(pod.Status.PodIP)
		for agent, want := range map[string]int{"browser": http.StatusOK, "scanner": http.StatusForbidden} {
			answer, err := direct.Get("http://shop.test:8080/", "User-Agent", agent)
			if err != nil {
				t.Fatal(err)
			}
			if got := answer.Header.Get("X-Settings"); answer.StatusCode != want || want == http.StatusOK && got != "whole" {
				t.Errorf("%s answers a %s with %s, and the settings %q", pod.Name, agent, answer.Status, got)
			}
		}
	}
}
