package keyvault

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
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
	"tidegate.dev/tidegate/internal/translate/object"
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

type reconciler struct {
	*apply.Applier
	objects   *cache.Cache
	listeners Listeners
	vault     fleet.KeyVault
	driver    Driver
	failures  failures
	events    events.EventRecorder
}

// problem is an error that the owner of an Ingress or a listener has to fix. It is retried slowly, and is not logged.
type problem struct{ error }

// Reconcile takes the name of an Ingress, or that which requestFor gives a Gateway or a ListenerSet.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if kind, name, ok := strings.Cut(request.Name, "/"); ok {
		return r.reconcileListeners(ctx, object.Ref{Kind: kind, Namespace: request.Namespace, Name: name})
	}
	return r.reconcileIngress(ctx, request)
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
		return nil, problem{fmt.Errorf("%s already exists and was not created by Tidegate for this certificate; delete it to have Tidegate fetch the certificate", apply.Describe(want))}
	}
	return live, err
}

func (r *reconciler) workloadAccount(ctx context.Context, namespace, name string) (*corev1.ServiceAccount, error) {
	account := &corev1.ServiceAccount{}
	if err := r.Reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, account); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("%s: %w", accountAnnotation, err)
	}
	if account.Annotations[fleet.ClientIDAnnotation] == "" {
		return nil, problem{fmt.Errorf("%s: create the ServiceAccount %q with the annotation %s", accountAnnotation, name, fleet.ClientIDAnnotation)}
	}
	return account, nil
}
