package routing

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/selection"
	"tidegate.dev/tidegate/internal/translate/table"
)

// These Events tell an owner what traffic does, so no spec bounds their number.
const (
	// In each faultPeriod an Event is written once, and so many are for one object and for one namespace.
	faultPeriod                       = 5 * time.Minute
	faultsOfObject, faultsOfNamespace = 5, 50
	// The rest are for the whole cluster. A fault that is over a limit waits for its turn, and a Served Event is left out.
	faultsPerSecond, faultBurst  = 2, 50
	servedPerSecond, servedBurst = 5, 100

	accepted = string(gatewayv1.RouteConditionAccepted)

	reasonServed       = "Served"
	reasonUnknownClass = "UnknownClass"
)

type trafficEvents struct {
	mu             sync.Mutex
	faults, served *rate.Limiter
	// spent counts the fault Events of this period, by the Event's name, by the object and by the namespace.
	spent *utilcache.Expiring
	// unannounced has the fleet of each new object, until its pods serve it. announced are the objects after that.
	unannounced map[object.Ref]string
	announced   map[object.Ref]bool
}

func newTrafficEvents() *trafficEvents {
	return &trafficEvents{
		faults: rate.NewLimiter(faultsPerSecond, faultBurst), served: rate.NewLimiter(servedPerSecond, servedBurst),
		spent: utilcache.NewExpiring(), unannounced: map[object.Ref]string{}, announced: map[object.Ref]bool{},
	}
}

// admits takes one from each of a fault Event's budgets, or from none.
func (t *trafficEvents) admits(ref object.Ref, event string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	budgets := map[any]int{[2]string{ref.Namespace, event}: 1, ref: faultsOfObject, ref.Namespace: faultsOfNamespace}
	for key, most := range budgets {
		if count, found := t.spent.Get(key); found && *count.(*int) >= most {
			return false
		}
	}
	if !t.faults.Allow() {
		return false
	}
	for key := range budgets {
		if count, found := t.spent.Get(key); found {
			*count.(*int)++
		} else {
			t.spent.Set(key, new(1), faultPeriod)
		}
	}
	return true
}

// ReportFaults has the leader write an Event for each of a fleet's lasting errors. What a pod says of an object that its fleet
// does not serve is dropped.
func (c *Controller) ReportFaults(ctx context.Context, f Fleet, faults []live.Error) {
	r := c.reporter.Load()
	for _, fault := range faults {
		if r == nil || !fault.Cause.IsFault() || !f.Has(fault.Source) {
			continue
		}
		fault.HideForeignPod()
		event := r.eventOn(fault.Source, note{string(fault.Cause), fault.Problem() + " " + fault.Fix()})
		if event != nil && r.traffic.admits(fault.Source, event.Name) {
			r.writeEvent(ctx, event)
		}
	}
}

// eventOn is nil if the Ingress or route is gone.
func (r *reporter) eventOn(ref object.Ref, n note) *corev1.Event {
	if ref.Kind == object.Ingress {
		if ingress := r.cache.Ingress(ref.Namespace, ref.Name); ingress != nil {
			return eventFor(ref, networkingv1.SchemeGroupVersion, ingress, n)
		}
	} else if route, definition := r.cache.Stored(ref), r.cache.Listing().Definition(ref.Kind); route != nil && definition != nil {
		return eventFor(ref, definition.GroupVersion(), route, n)
	}
	return nil
}

func (r *reporter) writeEvent(ctx context.Context, event *corev1.Event) {
	if err := r.events.write(ctx, event); err != nil {
		r.log.V(1).Info("An Event about traffic could not be written", "namespace", event.Namespace, "event", event.Name, "error", err)
	}
}

// isNew tells an Ingress that nobody has served from one that an earlier leader has, in a fleet that publishes no address.
func (r *reporter) isNew(ingress *networkingv1.Ingress, p *pipeline) bool {
	isRecent := r.leadsSince.Sub(ingress.CreationTimestamp.Time) < time.Minute || p.store.inFeedSince(objectOf(ingress)).Sub(r.leadsSince) > time.Minute
	return isRecent && len(ingress.Status.LoadBalancer.Ingress) == 0
}

// wasAccepted reports whether a route's stored status has some controller's Accepted.
func wasAccepted(route *cache.Stored) bool {
	var status gatewayv1.RouteStatus
	_ = json.Unmarshal(route.Status, &status) // A new route has none.
	return slices.ContainsFunc(status.Parents, func(p gatewayv1.RouteParentStatus) bool { return meta.IsStatusConditionTrue(p.Conditions, accepted) })
}

// expectServed is for an object that nobody has served so far.
func (t *trafficEvents) expectServed(ref object.Ref, fleet string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.announced[ref] {
		t.unannounced[ref] = fleet
	}
}

func (t *trafficEvents) forget(ref object.Ref) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.unannounced, ref)
	delete(t.announced, ref)
}

// announceServed writes an Event on each new object that all ready pods of its fleet now serve.
func (r *reporter) announceServed(ctx context.Context) {
	var events []*corev1.Event
	pipelines := map[string]*pipeline{}
	for _, p := range r.current() {
		pipelines[p.name] = p
	}
	t := r.traffic
	t.mu.Lock()
	for ref, fleet := range t.unannounced {
		p := pipelines[fleet]
		if p == nil {
			continue // A Gateway's fleet may be yet to come.
		}
		since := p.store.inFeedSince(ref)
		if ref.Kind != object.Ingress {
			since = p.store.translationOf(ref).since
		}
		agents, _ := r.agentStatusOf(p.name)
		if since.IsZero() || since.After(agents.appliedUpTo) || agents.rejections[ref] != nil {
			continue
		}
		delete(t.unannounced, ref)
		t.announced[ref] = true
		event := r.eventOn(ref, note{reasonServed, fmt.Sprintf("Every ready pod of fleet %s serves this %s.", p.name, ref.Kind)})
		if event != nil && t.served.Allow() {
			event.Type = corev1.EventTypeNormal
			events = append(events, event)
		}
	}
	t.mu.Unlock()
	for _, event := range events {
		r.writeEvent(ctx, event)
	}
}

// classNotes point out a class that does not exist and looks like a fleet's. Any other may be that of a controller that has no
// IngressClass, as may one whose Ingress has somebody's address.
func (r *reporter) classNotes(ingress *networkingv1.Ingress) []note {
	class := selection.Class(ingress)
	if class == "" || r.cache.Class(class) != nil || len(ingress.Status.LoadBalancer.Ingress) > 0 && !cache.WroteStatus(ingress) {
		return nil
	}
	var notes []note
	for _, p := range r.current() {
		c := p.claim.Load()
		if c.rule.Names(ingress) {
			return nil
		}
		for _, ours := range append([]string{c.rule.Class}, c.rule.Additional...) {
			if notes == nil && !c.denied && !c.resource.InShadow() && table.Distance(strings.ToLower(class), ours) <= min(2, (len(ours)-1)/2) && ours != "" {
				notes = []note{{reasonUnknownClass, fmt.Sprintf("There is no IngressClass %q, so nothing serves this Ingress. For fleet %s, set spec.ingressClassName to %q.", class, p.name, ours)}}
			}
		}
	}
	return notes
}
