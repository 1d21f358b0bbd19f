package keyvault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

// Listeners knows which listeners the fleets have accepted. It is routing's controller.
type Listeners interface {
	KeyVaultListeners(parent object.Ref, generation int64) (listeners []gateway.KeyVaultListener, served bool)
	WatchKeyVault(changed func(parent object.Ref))
}

// requestFor names a Gateway or a ListenerSet as KIND/NAME, which no Ingress can be called.
func requestFor(parent object.Ref) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: parent.Namespace, Name: parent.Kind + "/" + parent.Name}}
}

func (r *reconciler) watchListeners(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	r.listeners.WatchKeyVault(func(parent object.Ref) { queue.Add(requestFor(parent)) })
	return nil
}

// parentOf names the Gateway or ListenerSet that owns a holder, if one does.
func parentOf(holder client.Object) (object.Ref, bool) {
	owner := metav1.GetControllerOfNoCopy(holder)
	if owner == nil || !strings.HasPrefix(owner.APIVersion, gatewayapi.Group+"/") {
		return object.Ref{}, false
	}
	return object.Ref{Kind: owner.Kind, Namespace: holder.GetNamespace(), Name: owner.Name}, true
}

func parentOfHolder(_ context.Context, holder client.Object) []reconcile.Request {
	if parent, ok := parentOf(holder); ok {
		return []reconcile.Request{requestFor(parent)}
	}
	return nil
}

// parentNamed finds the parent of a listener whose certificate the objects of a name fetch.
func (r *reconciler) parentNamed(ctx context.Context, namespace, name string) (object.Ref, bool) {
	holder := &appsv1.Deployment{}
	if r.Cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, holder) != nil {
		return object.Ref{}, false
	}
	return parentOf(holder)
}

// parent is nil if the object is absent.
func (r *reconciler) parent(ref object.Ref) *metav1.PartialObjectMetadata {
	obj, d := r.objects.GatewayObject(ref), r.objects.Listing().Definition(ref.Kind)
	if obj == nil || d == nil || d.Version == "" || obj.GetDeletionTimestamp() != nil {
		return nil
	}
	parent := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, UID: obj.GetUID(), Generation: obj.GetGeneration()}}
	parent.SetGroupVersionKind(d.GroupVersionKind)
	return parent
}

// reconcileListeners keeps an idle pod for each listener of a parent that asks for one.
func (r *reconciler) reconcileListeners(ctx context.Context, ref object.Ref) (reconcile.Result, error) {
	if r.objects.Listing() == nil {
		return reconcile.Result{RequeueAfter: DriverInterval}, nil
	}
	parent := r.parent(ref)
	if parent == nil || !r.objects.ReadsSecrets(ref.Namespace) {
		r.Forget(client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name})
		return reconcile.Result{}, nil
	}
	// As with an Ingress, the objects stay while no fleet serves it.
	listeners, served := r.listeners.KeyVaultListeners(ref, parent.Generation)
	if !served {
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	}
	if established, err := r.driver.Established(); !established {
		if err != nil || len(listeners) == 0 {
			return reconcile.Result{}, err
		}
		r.events.Eventf(parent, nil, corev1.EventTypeWarning, "KeyVaultDriverMissing", "Fetch", "%s", DriverMissing)
		return reconcile.Result{RequeueAfter: DriverInterval}, nil
	}
	holders, failure := holdersOf(ctx, r.Cache, ref.Namespace, parent.UID)
	failure = errors.Join(failure, r.failures.follow(ref.Namespace))
	var result reconcile.Result
	for _, l := range listeners {
		holders = slices.DeleteFunc(holders, func(h appsv1.Deployment) bool {
			return h.Name == certificate.ListenerKeyVaultName(ref.Kind, ref.Name, l.Listener)
		})
		err := r.fetchFor(ctx, parent, l)
		if err != nil && !apierrors.IsConflict(err) {
			r.events.Eventf(parent, nil, corev1.EventTypeWarning, "KeyVaultFailed", "Fetch", "%s", apply.Note("listener "+l.Listener+": "+err.Error()))
		}
		if errors.As(err, new(problem)) {
			result.RequeueAfter, err = retryInterval, nil
		}
		failure = errors.Join(failure, err)
	}
	for _, unwanted := range holders {
		failure = errors.Join(failure, removeHolder(ctx, r.Applier, &unwanted))
	}
	if failure != nil {
		return reconcile.Result{}, failure
	}
	return result, nil
}

// fetchFor requires workload identity. As on AKS, a listener may not use the installation's managed identity.
func (r *reconciler) fetchFor(ctx context.Context, parent *metav1.PartialObjectMetadata, l gateway.KeyVaultListener) error {
	if l.ServiceAccount == "" {
		return problem{fmt.Errorf("tls.options: a listener's certificate is fetched with workload identity; name a ServiceAccount in %s", accountAnnotation)}
	}
	account, err := r.workloadAccount(ctx, parent.Namespace, l.ServiceAccount)
	if err != nil {
		return err
	}
	holder, class, err := fleet.ListenerKeyVaultObjects(parent, l.Listener, l.URI, account, r.vault)
	if err != nil {
		return problem{fmt.Errorf("%s: %w", uriAnnotation, err)}
	}
	return r.keep(ctx, parent, holder, class)
}
