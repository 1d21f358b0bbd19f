// Package fleets keeps each NginxIngressController's objects in the cluster, and reports on them in its status.
package fleets

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/authority"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/keyvault"
)

// retryInterval is the longest wait for something whose repair no watch shows, such as someone else's object.
const retryInterval = 10 * time.Second

// Setup adds the controller. Fleets may live in the given namespaces, or with none in all, which the manager's cache must cover.
func Setup(mgr manager.Manager, installation fleet.Installation, namespaces []string) error {
	r := &reconciler{
		Applier:      &apply.Applier{Client: mgr.GetClient(), Cache: mgr.GetCache(), Reader: mgr.GetAPIReader()},
		installation: installation,
		namespaces:   namespaces,
		events:       mgr.GetEventRecorder("tidegate"),
	}
	// One worker, so that two fleets cannot both find a name free.
	b := builder.ControllerManagedBy(mgr).Named("fleet").For(&v1alpha1.NginxIngressController{}).
		WithOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, retryInterval)}).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.allFleets), builder.WithPredicates(authority.Only(installation.Namespace)))
	for _, owned := range []client.Object{
		&networkingv1.IngressClass{}, &corev1.ServiceAccount{}, &corev1.Secret{}, &networkingv1.NetworkPolicy{}, &corev1.Service{},
		&appsv1.Deployment{}, &appsv1.DaemonSet{}, &autoscalingv2.HorizontalPodAutoscaler{}, &policyv1.PodDisruptionBudget{},
	} {
		b = b.Owns(owned)
	}
	control, err := b.Build(r)
	r.driver = keyvault.Driver{Mapper: mgr.GetRESTMapper(), Watch: func() error {
		owner := handler.EnqueueRequestForOwner(mgr.GetScheme(), mgr.GetRESTMapper(), &v1alpha1.NginxIngressController{}, handler.OnlyControllerOwner())
		return control.Watch(source.Kind(mgr.GetCache(), r.Empty(fleet.SecretProviderClass), owner))
	}}
	return err
}

type reconciler struct {
	*apply.Applier
	installation fleet.Installation
	namespaces   []string
	driver       keyvault.Driver
	events       events.EventRecorder
}

func (r *reconciler) allFleets(ctx context.Context, _ client.Object) []reconcile.Request {
	var all v1alpha1.NginxIngressControllerList
	if err := r.Client.List(ctx, &all); err != nil {
		log.FromContext(ctx).Error(err, "cannot list the fleets")
	}
	var requests []reconcile.Request
	for _, resource := range all.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: resource.Name}})
	}
	return requests
}

// Reconcile needs no finalizer: the garbage collector deletes a fleet's objects.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	resource := &v1alpha1.NginxIngressController{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: request.Name}, resource); err != nil || !resource.Managed() || resource.DeletionTimestamp != nil {
		r.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before := *resource.Status.DeepCopy()
	seen, err := r.converge(ctx, resource)
	if err != nil {
		return reconcile.Result{}, err
	}
	if err := errors.Join(seen.failure, r.report(ctx, resource, before, seen)); err != nil {
		return reconcile.Result{}, err
	}
	switch {
	case seen.move != nil && seen.move.advancing:
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case seen.problem != nil || !resource.OwnsClass() || seen.nodeAddresses != nil || seen.move.problems != nil:
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	case seen.keyVaultProblem != nil:
		return reconcile.Result{RequeueAfter: keyvault.DriverInterval}, nil
	default:
		return reconcile.Result{RequeueAfter: authority.CheckInterval}, nil
	}
}
