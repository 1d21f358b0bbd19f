package keyvault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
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
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/object"
)

// The annotations of an Ingress, as on AKS.
const (
	uriAnnotation     = certificate.KeyVaultAnnotation
	accountAnnotation = certificate.ServiceAccountOption
	managedAnnotation = "kubernetes.azure.com/tls-cert-keyvault-managed"
)

// retryInterval is for changes that no watch shows: to a ServiceAccount, a namespace's labels, or someone else's object.
const retryInterval = 30 * time.Second

// Setup fetches the certificates of the Ingresses and listeners whose Secrets the operator may read.
func Setup(mgr manager.Manager, vault fleet.KeyVault, objects *cache.Cache, listeners Listeners) error {
	core, err := typedcorev1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	r := &reconciler{
		Applier:   &apply.Applier{Client: mgr.GetClient(), Cache: mgr.GetCache(), Reader: mgr.GetAPIReader()},
		objects:   objects,
		listeners: listeners,
		vault:     vault,
		events:    mgr.GetEventRecorder("tidegate"),
	}
	owner := handler.EnqueueRequestForOwner(mgr.GetScheme(), mgr.GetRESTMapper(), &networkingv1.Ingress{}, handler.OnlyControllerOwner())
	isOrWasAnnotated := predicate.NewPredicateFuncs(annotated)
	isOrWasAnnotated.UpdateFunc = func(e event.UpdateEvent) bool { return annotated(e.ObjectOld) || annotated(e.ObjectNew) }
	control, err := builder.ControllerManagedBy(mgr).Named("keyvault").
		WatchesRawSource(&source.Informer{Informer: objects.IngressInformer(), Handler: &handler.EnqueueRequestForObject{}, Predicates: []predicate.Predicate{isOrWasAnnotated}}).
		Watches(&appsv1.Deployment{}, owner).
		Watches(&appsv1.Deployment{}, handler.EnqueueRequestsFromMapFunc(parentOfHolder)).
		WatchesRawSource(source.Func(r.watchListeners)).
		Watches(&v1alpha1.NginxIngressController{}, handler.EnqueueRequestsFromMapFunc(r.annotatedIngresses),
			builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, servingChanged))).
		Build(r)
	if err != nil {
		return err
	}
	r.driver = Driver{Mapper: mgr.GetRESTMapper(), Watch: func() error {
		return control.Watch(source.Kind(mgr.GetCache(), r.Empty(fleet.SecretProviderClass), handler.EnqueueRequestsFromMapFunc(r.ownerOfClass)))
	}}
	r.failures = failures{
		core: core.RESTClient(), objects: objects, events: r.events, watch: control.Watch, ownerOf: r.ownerOf,
		followed: map[string]bool{}, copied: utilcache.NewExpiring(),
	}
	return setUpHandover(mgr, r.Applier)
}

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

type reconciler struct {
	*apply.Applier
	objects   *cache.Cache
	listeners Listeners
	vault     fleet.KeyVault
	driver    Driver
	failures  failures
	events    events.EventRecorder
}

// mistake is something that the owner of an Ingress or a listener has to put right.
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

func (r *reconciler) ownerOfClass(ctx context.Context, class client.Object) []reconcile.Request {
	if ingress := ingressOf(r.objects, class.GetNamespace(), class.GetName()); ingress != nil {
		return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(ingress)}}
	}
	if parent, ok := r.parentNamed(ctx, class.GetNamespace(), class.GetName()); ok {
		return []reconcile.Request{requestFor(parent)}
	}
	return nil
}

// ownerOf is the Ingress, Gateway or ListenerSet whose certificate the objects of a name fetch, or nil.
func (r *reconciler) ownerOf(ctx context.Context, namespace, name string) client.Object {
	if ingress := ingressOf(r.objects, namespace, name); ingress != nil {
		return ingress
	}
	if ref, ok := r.parentNamed(ctx, namespace, name); ok {
		if parent := r.parent(ref); parent != nil {
			return parent
		}
	}
	return nil
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if kind, name, ok := strings.Cut(request.Name, "/"); ok {
		return r.reconcileListeners(ctx, object.Ref{Kind: kind, Namespace: request.Namespace, Name: name})
	}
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
	holder, class, err := fleet.IngressKeyVaultObjects(ingress, account, r.vault)
	if err != nil {
		return mistake{fmt.Errorf("%s: %w", uriAnnotation, err)}
	}
	return r.keep(ctx, ingress, holder, class)
}

// keep applies the objects that fetch one certificate.
func (r *reconciler) keep(ctx context.Context, owner, holder, class client.Object) error {
	liveHolder, holderErr := r.liveIfOurs(ctx, holder)
	liveClass, classErr := r.liveIfOurs(ctx, class)
	if err := cmp.Or(holderErr, classErr); err != nil {
		return err
	}
	stored, err := r.Apply(ctx, owner, liveHolder, holder)
	if err != nil {
		return err
	}
	if liveHolder == nil {
		r.events.Eventf(owner, nil, corev1.EventTypeNormal, "KeyVaultFetching", "Fetch",
			"the pod of %s is fetching the certificate into a Secret of the same name; if the Secret does not appear, see that pod's events", apply.Describe(holder))
	}
	owners := class.GetOwnerReferences()
	owners[0].UID = stored.GetUID()
	class.SetOwnerReferences(owners)
	_, err = r.Apply(ctx, owner, liveClass, class)
	return err
}

func (r *reconciler) liveIfOurs(ctx context.Context, want client.Object) (client.Object, error) {
	live, err := r.Live(ctx, want)
	if live != nil && !apply.Ours(live, want) {
		return nil, mistake{fmt.Errorf("%s already exists and was not created by Tidegate for this certificate; delete it to have Tidegate fetch the certificate", apply.Describe(want))}
	}
	return live, err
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
	return r.workloadAccount(ctx, ingress.Namespace, name)
}

func (r *reconciler) workloadAccount(ctx context.Context, namespace, name string) (*corev1.ServiceAccount, error) {
	account := &corev1.ServiceAccount{}
	if err := r.Reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, account); client.IgnoreNotFound(err) != nil {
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
	holders, err := holdersOf(ctx, r.Cache, ingress.Namespace, ingress.UID)
	for _, holder := range holders {
		err = cmp.Or(err, removeHolder(ctx, r.Applier, &holder))
	}
	return err
}
