package routing

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"tidegate.dev/tidegate/api/v1alpha1"
)

type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

// admit puts a replica's webhook in front of the API server, and returns a client that keeps its warnings.
func (s scene) admit(r replica) (client.Client, *warnings) {
	server := httptest.NewTLSServer(&admission.Webhook{Handler: r})
	s.Cleanup(server.Close)
	bundle, err := cert.EncodeCertificates(server.Certificate())
	s.must(err)
	cluster.Create(s, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: s.namespace},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "ingress.tidegate.dev", AdmissionReviewVersions: []string{"v1"},
			SideEffects: new(admissionv1.SideEffectClassNone), FailurePolicy: new(admissionv1.Ignore),
			ClientConfig: admissionv1.WebhookClientConfig{URL: &server.URL, CABundle: bundle},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete},
				Rule:       admissionv1.Rule{APIGroups: []string{"networking.k8s.io"}, APIVersions: []string{"v1"}, Resources: []string{"ingresses"}},
			}},
		}},
	})
	config, heard := rest.CopyConfig(cluster.Config), &warnings{}
	config.WarningHandlerWithContext = heard
	api, err := client.New(config, client.Options{Scheme: cluster.Client.Scheme(), DryRun: new(true)})
	s.must(err)
	return api, heard
}

func TestWebhook(t *testing.T) {
	for _, mode := range []string{WebhookWarn, WebhookRefuse} {
		t.Run(mode, func(t *testing.T) {
			s := newScene(t)
			s.fleet(mode, spec{})
			broken := s.ingress("broken", mode, "configuration-snippet", "return 200;")
			cluster.Create(t, broken)
			r := s.replica(cluster.Config, Options{Webhook: mode})
			s.expect("<nil>", func() any { return r.Ready(nil) })
			api, heard := s.admit(r)

			// Its Service is missing too, which refuses nothing.
			s.expect("true", func() any {
				s.must(api.Create(t.Context(), s.ingress("sloppy", mode, "proxy-read-timeout", "120s")))
				return strings.Contains(strings.Join(*heard, "\n"), `"120"`)
			})

			*heard = nil
			s.must(api.Create(t.Context(), s.ingress("foreign", "other", "configuration-snippet", "return 200;")))
			if len(*heard) > 0 {
				t.Errorf("another class's Ingress got %q", *heard)
			}

			err := api.Create(t.Context(), s.ingress("snippet", mode, "configuration-snippet", "return 200;"))
			told := strings.Join(*heard, "\n")
			if err != nil {
				told = err.Error()
			}
			if (err != nil) != (mode == WebhookRefuse) || !strings.Contains(told, "configuration-snippet") {
				t.Errorf("a snippet got the error %v and the warnings %q", err, *heard)
			}

			twin := s.ingress("twin", mode)
			twin.Spec.Rules[0].Host = "first.test"
			cluster.Create(t, s.ingress("first", mode))
			s.expect("true", func() any {
				*heard = nil
				err := api.Create(t.Context(), twin.DeepCopy())
				return (err != nil) == (mode == WebhookRefuse) && strings.Contains(fmt.Sprint(err, *heard), s.namespace+"/first")
			})

			broken.Labels = map[string]string{"team": "shop"}
			s.must(api.Update(t.Context(), broken))

			// A pipeline that is stuck admits everything.
			r.current()[0].busy <- struct{}{}
			defer func() { <-r.current()[0].busy }()
			s.must(api.Create(t.Context(), s.ingress("snippet", mode, "configuration-snippet", "return 200;")))
		})
	}
}

func testHandover(s scene) {
	s.fleet("handover", spec{Gateway: &v1alpha1.Gateway{ClassName: "handover"}})
	guarded := s.ingress("shop", "handover", "allowlist-source-range", "10.0.0.0/8")
	cluster.Create(s, guarded)
	cluster.Apply(s, s.namespace, "Gateway", "edge", "{gatewayClassName: handover, listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}")
	next := s.route("shop", "edge")
	api, heard := s.admit(s.replica(cluster.Config, Options{Webhook: WebhookRefuse}))

	moved, reclassed := guarded.DeepCopy(), guarded.DeepCopy()
	moved.Spec.Rules[0].Host, reclassed.Spec.IngressClassName = "other.test", new("other")
	changes := []func() error{
		func() error { return api.Delete(s.Context(), guarded) },
		func() error { return api.Update(s.Context(), moved.DeepCopy()) },
		func() error { return api.Update(s.Context(), reclassed.DeepCopy()) },
	}
	for _, change := range changes {
		s.expect("true", func() any {
			return strings.Contains(fmt.Sprint(change()), "/shop, which lacks its IP allowlist or denylist")
		})
	}
	s.update(next, func() { next.SetAnnotations(guarded.Annotations) })
	for _, change := range changes {
		s.expect("<nil>", func() any { return change() })
	}

	// Another tenant's route for any host must not keep an Ingress from being deleted.
	s.must(cluster.Client.Delete(s.Context(), next))
	other := s.elsewhere()
	other.app()
	cluster.Apply(s, other.namespace, "HTTPRoute", "any", "{parentRefs: [{name: edge, namespace: "+s.namespace+"}], "+toWeb+"}")
	s.expect("<nil> true", func() any {
		*heard = nil
		err := changes[0]()
		return fmt.Sprint(err, " ", strings.Contains(fmt.Sprint(*heard), "/any, which lacks its"))
	})
}
