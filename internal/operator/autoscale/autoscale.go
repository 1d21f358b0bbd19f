// Package autoscale owns what the leader does once or twice a second for every fleet: it reads
// the pods' load, lends CPU to overloaded ones, moves the floor, and tells crowded pods to shed connections.
// It is the one writer of the autoscaler's minReplicas, of status.scaling and
// of the condition ScalingLimited. The arithmetic is in package scaling.
package autoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/load"
)

const (
	// fieldOwner is the field manager of all that this package writes.
	fieldOwner = client.FieldOwner("tidegate-surge")
	period     = time.Second
	// roundLimit keeps an API server that does not respond from holding a fleet's rounds up for good.
	roundLimit = 10 * time.Second
	// workers is how many fleets can wait for a silent pod before they delay another fleet.
	workers = 64
)

// Options configure the controller.
type Options struct {
	// Namespace is the operator's.
	Namespace string
	// Identity is the operator's certificate, without which agents give no load report.
	Identity *pki.Identity
}

// Setup adds the controller to mgr. It runs only in the leader.
func Setup(mgr manager.Manager, options Options) error {
	r := &reconciler{
		Options: options,
		client:  mgr.GetClient(),
		reader:  mgr.GetAPIReader(),
		events:  mgr.GetEventRecorder("tidegate.dev/surge"),
		fleets:  map[string]*tracked{},
	}
	return builder.ControllerManagedBy(mgr).Named("surge").
		For(&v1alpha1.NginxIngressController{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.enqueue = queue.Add
			return nil
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

type reconciler struct {
	Options
	client client.Client
	reader client.Reader
	events events.EventRecorder
	// enqueue starts a round before its time.
	enqueue func(reconcile.Request)

	mu     sync.Mutex
	fleets map[string]*tracked
}

// Reconcile runs one round for a fleet and asks for the next. It returns no
// error, since the back-off that follows one would let a surge pass unseen.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	resource := &v1alpha1.NginxIngressController{}
	err := r.client.Get(ctx, request.NamespacedName, resource)
	if apierrors.IsNotFound(err) || err == nil && (!resource.Managed() || resource.DeletionTimestamp != nil) {
		r.forget(request.Name)
		return reconcile.Result{}, nil
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "cannot read the fleet")
		return reconcile.Result{RequeueAfter: period}, nil
	}

	t := r.track(resource)
	if began := time.Now(); !began.Before(t.nextRound) || len(t.poller.alarmed) > 0 {
		t.logFailure(ctx, r.round(ctx, t, resource, began))
		policy, _ := scaling.For(resource.Threshold()) // The round reports one that is unknown.
		every := cmp.Or(policy.Every, period)
		if t.lender.lent > 0 {
			every = min(every, scaling.LendingEvery)
		}
		t.nextRound = began.Add(every)
	}
	return reconcile.Result{RequeueAfter: max(time.Until(t.nextRound), time.Millisecond)}, nil
}

// round polls, decides and acts. A step that fails does not stop the others, and the next round repeats it.
func (r *reconciler) round(ctx context.Context, t *tracked, resource *v1alpha1.NginxIngressController, began time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, roundLimit)
	defer cancel()

	policy, ok := scaling.For(resource.Threshold())
	if !ok {
		return fmt.Errorf("this version of the operator does not know the scaling threshold %q", resource.Threshold())
	}
	namespace := fleet.Namespace(resource, r.Namespace)
	var pods corev1.PodList
	err := r.client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels(fleet.Selector(resource)), client.UnsafeDisableDeepCopy)
	if err != nil {
		return fmt.Errorf("listing the fleet's pods: %w", err)
	}
	v := view{resource: resource, policy: policy, pods: pods.Items, ready: takingTraffic(pods.Items)}
	var pollErr error
	v.loads, pollErr = t.poller.poll(ctx, v.ready)
	v.now = time.Now()
	r.addLoans(&t.lender, v)
	shed := 0
	// A request to shed covers one second and replaces the one before, so at most one is sent in each. It is timed by the
	// start of the round, since polls end at uneven times.
	if began.Sub(t.lastShed) > period*3/4 {
		orders := scaling.Shed(v.now, policy, v.loads)
		if source := sourceOf(t.status); source == scaling.Schedule || source == scaling.Forecast {
			scaling.Spread(v.loads, orders)
		}
		shed = t.poller.shed(ctx, orders)
		if shed > 0 {
			t.lastShed = began
		}
	}

	if v.target, err = r.readTarget(ctx, resource, client.ObjectKey{Namespace: namespace, Name: fleet.Name(resource)}); err != nil {
		return err
	}
	decision, moved := r.decide(ctx, t, v)
	most, burstErr := r.burst(ctx, t, v, decision.MinReplicas)

	// The status goes before the count, so that a leader that dies here leaves its floor to the next.
	err = errors.Join(pollErr, burstErr, r.report(ctx, t, v, decision, moved, shed))
	if resource.Autoscaled() {
		err = errors.Join(err, r.enforce(ctx, t, v, min(decision.MinReplicas, max(most, v.load().Min))))
	}
	return err
}

// view is a fleet as one round sees it.
type view struct {
	now      time.Time
	resource *v1alpha1.NginxIngressController
	policy   scaling.Policy
	// pods are all of the fleet's, and must not be changed. ready are those that take traffic, and loads theirs.
	pods   []corev1.Pod
	ready  []*corev1.Pod
	loads  []scaling.Pod
	target target
}

func (v view) load() scaling.Load {
	minReplicas, maxReplicas := v.resource.Bounds()
	return scaling.Load{Min: minReplicas, Max: maxReplicas, Pods: v.loads}
}

// track returns what is known of a fleet. At first that is what its status says.
func (r *reconciler) track(resource *v1alpha1.NginxIngressController) *tracked {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.fleets[resource.Name]
	if t == nil || t.uid != resource.UID {
		if t != nil {
			t.poller.close()
		}
		t = resume(resource, load.NewClient(r.Identity.Client(pki.FleetName(resource.Name))))
		request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(resource)}
		t.poller.alarmed, t.poller.wake = make(chan struct{}, 1), func() { r.enqueue(request) }
		r.fleets[resource.Name] = t
	}
	return t
}

func (r *reconciler) forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.fleets[name]; t != nil {
		t.poller.close()
		delete(r.fleets, name)
	}
	forgetMetrics(name)
}
