package routing

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"tidegate.dev/tidegate/internal/operator/status"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

const pollEvery = time.Second

// reportedKinds are those of Gateway API whose status comes from translation.
var reportedKinds = slices.Concat([]string{object.Gateway, object.ListenerSet, object.BackendTLSPolicy}, gatewayapi.RouteKinds)

// reporter is the leader's part.
type reporter struct {
	*Controller
	// gatewayQueue has classes, Gateways and ListenerSets, so that no fleet waits for thousands of routes. queue has the rest.
	queue, gatewayQueue status.Queue
	events              *events
	traffic             *trafficEvents
	leadsSince          time.Time
	// written has the time of the last write to each Gateway's or ListenerSet's status.
	written sync.Map
	// invalid has what the API server has said of the fleets that it refused, by their digests.
	invalid *utilcache.Expiring

	agentsMu sync.Mutex
	// agentStatus is each fleet's, as of the last poll of the agents.
	agentStatus map[string]agentStatus
	// unserved are the Ingresses whose address waits for the agents.
	unserved sets.Set[object.Ref]
	// stored has, by fleet, the names of the kept certificates that this leader has last seen to.
	stored sync.Map
}

// Lead reports until ctx ends. Only one replica may call it at a time, beside Run.
func (c *Controller) Lead(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-c.synced:
	}
	r := &reporter{
		Controller: c, queue: status.NewQueue(), gatewayQueue: status.NewQueue(), leadsSince: time.Now(),
		unserved: sets.New[object.Ref](), events: newEvents(c.client), traffic: newTrafficEvents(), invalid: utilcache.NewExpiring(),
	}
	c.reporter.Store(r)
	defer c.reporter.Store(nil)

	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { r.queue.Run(ctx, r.log, r.reconcile) })
	running.Go(func() { wait.UntilWithContext(ctx, r.pollAgents, pollEvery) })
	running.Go(func() { wait.UntilWithContext(ctx, r.announceServed, pollEvery) })
	running.Go(func() { wait.UntilWithContext(ctx, r.renewEvents, renewEvery) })
	running.Go(func() {
		select {
		case <-ctx.Done():
		case <-c.cache.Listed():
			c.reportClasses()
			c.reportKinds(reportedKinds...)
			running.Go(func() { wait.UntilWithContext(ctx, r.watchServing(), pollEvery/4) })
		}
		r.gatewayQueue.Run(ctx, r.log, r.reconcile)
	})

	var last []publication
	wait.UntilWithContext(ctx, func(context.Context) {
		// These change seldom, and then concern any Ingress.
		if now := r.publications(); last == nil || !reflect.DeepEqual(now, last) {
			last = now
			for _, ingress := range c.cache.AllIngresses() {
				r.queue.Add(objectOf(ingress))
			}
		}
	}, pollEvery/4)
	return nil
}

// queueOf finds none for a kind that has no status of Tidegate's.
func (r *reporter) queueOf(o object.Ref) (status.Queue, bool) {
	if o.Kind == object.Gateway || o.Kind == object.ListenerSet || o.Kind == object.GatewayClass {
		return r.gatewayQueue, true
	}
	return r.queue, o.Kind == object.Fleet || o.Kind == object.Ingress || slices.Contains(reportedKinds, o.Kind)
}

func (r *reporter) reconcile(ctx context.Context, o object.Ref) error {
	switch o.Kind {
	case object.Fleet:
		return r.reconcileFleet(ctx, o)
	case object.Ingress:
		return r.reconcileIngress(ctx, o)
	case object.GatewayClass:
		return r.reconcileClass(ctx, o)
	case object.Gateway:
		return r.reconcileGateway(ctx, o)
	case object.ListenerSet:
		return r.reconcileListenerSet(ctx, o)
	default:
		return r.reconcileRoute(ctx, o)
	}
}

func (r *reporter) reconcileIngress(ctx context.Context, o object.Ref) error {
	ingress := r.cache.Ingress(o.Namespace, o.Name)
	if ingress == nil {
		r.forget(o)
		r.agentsMu.Lock()
		defer r.agentsMu.Unlock()
		r.unserved.Delete(o)
		return nil
	}
	notes := r.classNotes(ingress)
	for _, p := range r.current() {
		// A shadow fleet leaves Ingresses alone. Its own status names their worst problems.
		if c := p.claim.Load(); !c.resource.InShadow() && c.covers(r.cache, ingress) {
			notes = append(notes, r.notesOn(p, o)...)
			notes = append(notes, r.confinementNotes(ingress)...)
			if r.isNew(ingress, p) {
				r.traffic.expectServed(o, p.name)
			}
		}
	}
	return errors.Join(r.publishAddress(ctx, ingress), r.events.tell(ctx, o, networkingv1.SchemeGroupVersion, ingress, notes))
}

func (r *reporter) agentStatusOf(fleet string) (agentStatus, bool) {
	r.agentsMu.Lock()
	defer r.agentsMu.Unlock()
	h, ok := r.agentStatus[fleet]
	return h, ok
}
