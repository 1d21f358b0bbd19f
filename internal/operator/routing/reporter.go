package routing

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"tidegate.dev/tidegate/internal/translate/object"
)

const (
	// writers bounds the requests that reporting has in flight.
	writers      = 4
	writeTimeout = 15 * time.Second
	pollEvery    = time.Second
)

// reporter is the leader's part. Its queue holds the Ingresses and resources whose status or events may be out of date.
type reporter struct {
	*Controller
	queue  workqueue.TypedRateLimitingInterface[object.Ref]
	events *events

	agentsMu sync.Mutex
	// agentStatus is each fleet's, as of the last poll of the agents.
	agentStatus map[string]agentStatus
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
	r := &reporter{Controller: c, queue: newRetryQueue(), events: newEvents(c.client)}
	c.reporter.Store(r)
	defer c.reporter.Store(nil)

	var running sync.WaitGroup
	defer running.Wait()
	defer r.queue.ShutDown()
	for range writers {
		running.Go(func() { r.write(ctx) })
	}
	running.Go(func() { wait.UntilWithContext(ctx, r.pollAgents, pollEvery) })
	running.Go(func() { wait.UntilWithContext(ctx, r.renewEvents, renewEvery) })

	var last []publication
	wait.UntilWithContext(ctx, func(context.Context) {
		// These change seldom, and then concern any Ingress.
		if now := r.publications(); last == nil || !reflect.DeepEqual(now, last) {
			last = now
			for _, ingress := range c.cache.Ingresses(metav1.NamespaceAll) {
				r.queue.Add(objectOf(ingress))
			}
		}
	}, pollEvery/4)
	return nil
}

func (r *reporter) write(ctx context.Context) {
	for {
		o, shutDown := r.queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		if err := r.reconcile(ctx, o); err != nil && ctx.Err() == nil {
			r.log.Error(err, "cannot write status or events; trying again", "object", o.String())
			r.queue.AddRateLimited(o)
		} else {
			r.queue.Forget(o)
		}
		r.queue.Done(o)
	}
}

func (r *reporter) reconcile(ctx context.Context, o object.Ref) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if o.Kind == object.Fleet {
		return r.reconcileFleet(ctx, o)
	}
	ingress := r.cache.Ingress(o.Namespace, o.Name)
	if ingress == nil {
		r.events.forget(o)
		return nil
	}
	var notes []note
	for _, p := range r.current() {
		// A shadow fleet leaves Ingresses alone. Its own status names their worst problems.
		if c := p.claim.Load(); !c.resource.Spec.Shadow && c.covers(r.cache, ingress) {
			notes = append(notes, r.notesOn(p, o)...)
			notes = append(notes, r.confinementNotes(ingress)...)
		}
	}
	return errors.Join(r.publishAddress(ctx, ingress), r.events.tell(ctx, o, ingress, notes))
}

func (r *reporter) agentStatusOf(fleet string) (agentStatus, bool) {
	r.agentsMu.Lock()
	defer r.agentsMu.Unlock()
	h, ok := r.agentStatus[fleet]
	return h, ok
}
