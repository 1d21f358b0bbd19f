package authority

import (
	"bytes"
	"context"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// webhookName is the chart's ValidatingWebhookConfiguration.
	webhookName = "tidegate"
	// webhookInterval is how often the configuration is read, since it is not watched. Helm creates it after the operator's Deployment.
	webhookInterval = 10 * time.Second
)

// SetupWebhook has the leader keep the CA in the webhook's configuration, so that the API server trusts the operator.
func SetupWebhook(mgr manager.Manager, namespace string) error {
	inject := func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
		again := reconcile.Result{RequeueAfter: webhookInterval}
		ca, err := Read(ctx, mgr.GetClient(), namespace)
		if err != nil {
			return reconcile.Result{}, err
		}
		live := &admissionv1.ValidatingWebhookConfiguration{}
		if err := mgr.GetAPIReader().Get(ctx, client.ObjectKey{Name: webhookName}, live); client.IgnoreNotFound(err) != nil {
			return reconcile.Result{}, err
		}
		if len(live.Webhooks) == 0 || bytes.Equal(live.Webhooks[0].ClientConfig.CABundle, ca.Bundle()) {
			return again, nil
		}
		trusting := live.DeepCopy()
		trusting.Webhooks[0].ClientConfig.CABundle = ca.Bundle()
		if err := mgr.GetClient().Patch(ctx, trusting, client.StrategicMergeFrom(live)); err != nil {
			return reconcile.Result{}, err
		}
		return again, nil
	}
	return builder.ControllerManagedBy(mgr).Named("webhook-authority").
		For(&corev1.Secret{}, builder.WithPredicates(Only(namespace))).Complete(reconcile.Func(inject))
}
