package keyvault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// The annotations of an Ingress, as on AKS.
const (
	uriAnnotation     = "kubernetes.azure.com/tls-cert-keyvault-uri"
	accountAnnotation = "kubernetes.azure.com/tls-cert-service-account"
	managedAnnotation = "kubernetes.azure.com/tls-cert-keyvault-managed"
)

// retryInterval is for changes that no watch shows: to a ServiceAccount, a namespace's labels, or someone else's object.
const retryInterval = 30 * time.Second

// Setup fetches the certificates of the Ingresses whose Secrets the operator may read.
func Setup(mgr manager.Manager, vault fleet.KeyVault, objects *cache.Cache) error {
	r := &reconciler{
		Applier: &apply.Applier{Client: mgr.GetClient(), Cache: mgr.GetCache(), Reader: mgr.GetAPIReader()},
		objects: objects,
		vault:   vault,
		events:  mgr.GetEventRecorder("tidegate"),
	}
	owner := handler.EnqueueRequestForOwner(mgr.GetScheme(), mgr.GetRESTMapper(), &networkingv1.Ingress{}, handler.OnlyControllerOwner())
	isOrWasAnnotated := predicate.NewPredicateFuncs(annotated)
	isOrWasAnnotated.UpdateFunc = func(e event.UpdateEvent) bool { return annotated(e.ObjectOld) || annotated(e.ObjectNew) }
	control, err := builder.ControllerManagedBy(mgr).Named("keyvault").
		WatchesRawSource(&source.Informer{Informer: objects.IngressInformer(), Handler: &handler.EnqueueRequestForObject{}, Predicates: []predicate.Predicate{isOrWasAnnotated}}).
		Watches(&appsv1.Deployment{}, owner).
		Watches(&v1alpha1.NginxIngressController{}, handler.EnqueueRequestsFromMapFunc(r.annotatedIngresses),
			builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, classReadyChanged))).
		Build(r)
	r.driver = Driver{Mapper: mgr.GetRESTMapper(), Watch: func() error {
		return control.Watch(source.Kind(mgr.GetCache(), r.Empty(fleet.SecretProviderClass), owner))
	}}
	return err
}

func annotated(ingress client.Object) bool { return ingress.GetAnnotations()[uriAnnotation] != "" }

type reconciler struct {
	*apply.Applier
	objects *cache.Cache
	vault   fleet.KeyVault
	driver  Driver
	events  events.EventRecorder
}

// mistake is something that the Ingress's owner has to put right.
type mistake struct{ error }

func (r *reconciler) annotatedIngresses(context.Context, client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for _, ingress := range r.objects.AllIngresses() {
		if annotated(ingress) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(ingress)})
		}
	}
	return requests
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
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
	switch served, err := r.served(ctx, ingress); {
	case err != nil:
		return reconcile.Result{}, err
	case !served:
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	}
	if !established {
		r.events.Eventf(ingress, nil, corev1.EventTypeWarning, "KeyVaultDriverMissing", "Fetch", "%s", DriverMissing)
		return reconcile.Result{RequeueAfter: DriverInterval}, nil
	}
	err = r.fetch(ctx, ingress)
	if err != nil && !apierrors.IsConflict(err) {
		r.events.Eventf(ingress, nil, corev1.EventTypeWarning, "KeyVaultFailed", "Fetch", "%s", apply.Note(err.Error()))
	}
	if errors.As(err, new(mistake)) {
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	}
	return reconcile.Result{}, err
}

func (r *reconciler) fetch(ctx context.Context, ingress *networkingv1.Ingress) error {
	account, err := r.account(ctx, ingress)
	if err != nil {
		return err
	}
	objects, err := fleet.IngressKeyVaultObjects(ingress, ingress.Annotations[uriAnnotation], account, r.vault)
	if err != nil {
		return mistake{fmt.Errorf("%s: %w", uriAnnotation, err)}
	}
	for _, want := range objects {
		live, err := r.Live(ctx, want)
		if err != nil {
			return err
		}
		if live != nil && !apply.Ours(live, want) {
			return mistake{fmt.Errorf("%s belongs to someone else; delete it to have Tidegate fetch the certificate", apply.Describe(want))}
		}
		if _, err := r.Apply(ctx, ingress, live, want); err != nil {
			return err
		}
		if _, holder := want.(*appsv1.Deployment); holder && live == nil {
			r.events.Eventf(ingress, nil, corev1.EventTypeNormal, "KeyVaultFetching", "Fetch",
				"the pod of %s fetches the certificate into the Secret of that name; if it stays away, that pod's events say why", apply.Describe(want))
		}
	}
	if ingress.Annotations[managedAnnotation] == "true" {
		return r.useForAllHosts(ctx, ingress)
	}
	return nil
}

// account returns the ServiceAccount whose workload identity the Ingress asks for, or nil for the managed identity.
func (r *reconciler) account(ctx context.Context, ingress *networkingv1.Ingress) (*corev1.ServiceAccount, error) {
	name := ingress.Annotations[accountAnnotation]
	if name == "" {
		if r.vault.Identity == fleet.WorkloadIdentity {
			return nil, mistake{fmt.Errorf("this cluster uses workload identity; name a ServiceAccount in %s", accountAnnotation)}
		}
		return nil, nil
	}
	account := &corev1.ServiceAccount{}
	if err := r.Reader.Get(ctx, client.ObjectKey{Namespace: ingress.Namespace, Name: name}, account); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("%s: %w", accountAnnotation, err)
	}
	if account.Annotations[fleet.ClientIDAnnotation] == "" {
		return nil, mistake{fmt.Errorf("%s: create the ServiceAccount %q with the annotation %s", accountAnnotation, name, fleet.ClientIDAnnotation)}
	}
	return account, nil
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
	objects, err := fleet.IngressKeyVaultObjects(ingress, fleet.AnyKeyVaultURI, nil, r.vault)
	for _, object := range objects {
		err = cmp.Or(err, r.Remove(ctx, object))
	}
	return err
}
