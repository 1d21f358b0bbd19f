package keyvault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate/certificate"
)

// The annotations of an Ingress, as on AKS.
const (
	uriAnnotation     = certificate.KeyVaultAnnotation
	accountAnnotation = certificate.ServiceAccountOption
	managedAnnotation = "kubernetes.azure.com/tls-cert-keyvault-managed"
)

func annotated(ingress client.Object) bool { return ingress.GetAnnotations()[uriAnnotation] != "" }

// ingressOf finds the Ingress whose certificate the objects of a name fetch, or nil.
func ingressOf(objects *cache.Cache, namespace, name string) *networkingv1.Ingress {
	for _, ingress := range objects.Ingresses(namespace) {
		if annotated(ingress) && certificate.KeyVaultName(ingress.Name) == name {
			return ingress
		}
	}
	return nil
}

func (r *reconciler) annotatedIngresses(context.Context, client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for _, ingress := range r.objects.AllIngresses() {
		if annotated(ingress) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(ingress)})
		}
	}
	return requests
}

func (r *reconciler) reconcileIngress(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if !toolscache.WaitForCacheSync(ctx.Done(), r.objects.IngressInformer().HasSynced) {
		return reconcile.Result{}, ctx.Err()
	}
	ingress := r.objects.Ingress(request.Namespace, request.Name)
	if ingress == nil || ingress.DeletionTimestamp != nil || !r.objects.ReadsSecrets(ingress.Namespace) {
		r.Forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	established, err := r.driver.Established()
	if err != nil {
		return reconcile.Result{}, err
	}
	if !annotated(ingress) {
		return reconcile.Result{}, r.remove(ctx, ingress, established)
	}
	// The objects of an Ingress that no fleet serves stay, so that a fleet which is made again finds its certificates.
	served, editable, err := r.served(ctx, ingress)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case !served:
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	}
	if !established {
		r.events.Eventf(ingress, nil, corev1.EventTypeWarning, "KeyVaultDriverMissing", "Fetch", "%s", DriverMissing)
		return reconcile.Result{RequeueAfter: DriverInterval}, nil
	}
	if err := r.failures.follow(ingress.Namespace); err != nil {
		return reconcile.Result{}, err
	}
	err = r.fetch(ctx, ingress)
	if err == nil && editable && strings.EqualFold(ingress.Annotations[managedAnnotation], "true") {
		err = r.useForAllHosts(ctx, ingress)
	}
	if err != nil && !apierrors.IsConflict(err) {
		r.events.Eventf(ingress, nil, corev1.EventTypeWarning, "KeyVaultFailed", "Fetch", "%s", apply.Note(err.Error()))
	}
	if errors.As(err, new(problem)) {
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	}
	return reconcile.Result{}, err
}

func (r *reconciler) fetch(ctx context.Context, ingress *networkingv1.Ingress) error {
	account, err := r.account(ctx, ingress)
	if err != nil {
		return err
	}
	holder, class, err := fleet.IngressKeyVaultObjects(ingress, account, r.vault)
	if err != nil {
		return problem{fmt.Errorf("%s: %w", uriAnnotation, err)}
	}
	return r.keep(ctx, ingress, holder, class)
}

// account returns the ServiceAccount whose workload identity the Ingress asks for, or nil for the managed identity.
func (r *reconciler) account(ctx context.Context, ingress *networkingv1.Ingress) (*corev1.ServiceAccount, error) {
	name := ingress.Annotations[accountAnnotation]
	if name == "" {
		if r.vault.Identity == fleet.WorkloadIdentity {
			return nil, problem{fmt.Errorf("this cluster uses workload identity; name a ServiceAccount in %s", accountAnnotation)}
		}
		return nil, nil
	}
	return r.workloadAccount(ctx, ingress.Namespace, name)
}

// useForAllHosts replaces spec.tls, as AKS does.
func (r *reconciler) useForAllHosts(ctx context.Context, ingress *networkingv1.Ingress) error {
	tls := networkingv1.IngressTLS{SecretName: fleet.IngressKeyVaultName(ingress.Name)}
	for _, rule := range ingress.Spec.Rules {
		if rule.Host != "" && !slices.Contains(tls.Hosts, rule.Host) {
			tls.Hosts = append(tls.Hosts, rule.Host)
		}
	}
	wired := ingress.DeepCopy()
	wired.Spec.TLS = []networkingv1.IngressTLS{tls}
	if equality.Semantic.DeepEqual(wired.Spec, ingress.Spec) {
		return nil
	}
	return r.Client.Patch(ctx, wired, client.MergeFromWithOptions(ingress, client.MergeFromWithOptimisticLock{}), client.FieldOwner(apply.FieldManager))
}

func (r *reconciler) remove(ctx context.Context, ingress *networkingv1.Ingress, established bool) error {
	r.Forget(client.ObjectKeyFromObject(ingress))
	if !established {
		return nil
	}
	holders, err := holdersOf(ctx, r.Cache, ingress.Namespace, ingress.UID)
	for _, holder := range holders {
		err = cmp.Or(err, removeHolder(ctx, r.Applier, &holder))
	}
	return err
}
