package routing

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/gateways"
	"tidegate.dev/tidegate/internal/translate/object"
)

const (
	// countsEvery is the least time between two writes to one generation of a Gateway, whose counts change with each route.
	countsEvery = 500 * time.Millisecond

	programmed = string(gatewayv1.GatewayConditionProgrammed)
	pending    = string(gatewayv1.GatewayReasonPending)
)

// reconcileGateway keeps a Gateway's fleet, and then writes its status and events.
func (r *reporter) reconcileGateway(ctx context.Context, ref object.Ref) error {
	obj := r.cache.Stored(ref)
	if obj == nil {
		r.forget(ref)
		return r.removeFleet(ctx, ref, nil)
	}
	plan := gateways.PlanOf(r.cache, obj.Object, r.opts.FleetNamespaces)
	if plan == nil {
		if err := r.removeFleet(ctx, ref, obj.Object); err != nil {
			return err
		}
	}
	views, whole := r.viewsOf(ref)
	// While a Gateway changes class, two fleets may have it.
	views = slices.DeleteFunc(views, func(v view) bool { return v.claim.Load().resource.Spec.OfOneGateway() != (plan != nil) })
	switch {
	case len(views) == 0 && whole && plan == nil:
		return r.unclaim(ctx, obj, obj.Typed.(*gatewayv1.Gateway))
	case len(views) == 0 && plan != nil: // Its pipeline may be paused.
		r.gatewayQueue.AddAfter(ref, pollEvery)
		return r.tell(ctx, obj, unreadableNotes(r.cache.Listing()))
	case len(views) == 0 || views[0].Generation != obj.GetGeneration():
		r.gatewayQueue.AddAfter(ref, pollEvery)
		return nil
	}

	v, notes := views[0], r.notesOn(views[0].pipeline, ref)
	status := gateways.Status{Conditions: v.Conditions, Listeners: v.Listeners}
	var asked []netip.Addr
	var failure error
	if plan != nil {
		asked, _ = fleet.GatewayAddresses(obj.Typed.(*gatewayv1.Gateway)) // The plan has the problem.
		failure = r.keepFleet(ctx, ref, plan, v.ports)
		if apierrors.IsConflict(failure) {
			return failure
		}
		if failure != nil {
			notes = append(notes, note{"FleetNotWritten", "cannot create or update the Gateway's fleet: " + failure.Error()})
		}
		if plan.Refusal != nil {
			status.Refuse(*plan.Refusal, plan.Live != nil)
			notes = append(notes, note{plan.Refusal.Reason, plan.Refusal.Message})
		}
	}
	s := r.servingOf(v.pipeline)
	if plan == nil && !meta.IsStatusConditionTrue(status.Conditions, string(gatewayv1.GatewayConditionAccepted)) {
		s.addresses = nil // DNS controllers would send its hosts to a fleet that does not serve them.
	}
	status.Fields = map[string]any{"addresses": gateways.Addresses(s.addresses), "attachedListenerSets": v.ListenerSets}
	notProgrammed := s.whyNotProgrammed(v.name, asked, v.ports)
	return errors.Join(failure, r.writeListeners(ctx, obj, status, v, notProgrammed, s.lacks(v.ports)), r.tell(ctx, obj, notes))
}

func (r *reporter) reconcileListenerSet(ctx context.Context, ref object.Ref) error {
	obj := r.cache.Stored(ref)
	if obj == nil {
		r.forget(ref)
		return nil
	}
	views, whole := r.viewsOf(ref)
	switch {
	case len(views) == 0 && whole:
		to := obj.Typed.(*gatewayv1.ListenerSet).Spec.ParentRef
		namespace := ptr.Deref(to.Namespace, gatewayv1.Namespace(ref.Namespace))
		var parent *gatewayv1.Gateway
		if found := r.cache.Stored(object.Ref{Kind: object.Gateway, Namespace: string(namespace), Name: string(to.Name)}); found != nil {
			parent = found.Typed.(*gatewayv1.Gateway)
		}
		return r.unclaim(ctx, obj, parent)
	case len(views) == 0 || views[0].Generation != obj.GetGeneration():
		r.gatewayQueue.AddAfter(ref, pollEvery)
		return nil
	}
	v, s := views[0], r.servingOf(views[0].pipeline)
	notProgrammed := s.whyNotProgrammed(v.name, nil, v.ports)
	if notProgrammed != nil {
		notProgrammed.Reason = pending // The other reasons are defined only for a Gateway.
	}
	status := gateways.Status{Conditions: v.Conditions, Listeners: v.Listeners}
	return errors.Join(r.writeListeners(ctx, obj, status, v, notProgrammed, s.lacks(v.ports)), r.tell(ctx, obj, r.notesOn(v.pipeline, ref)))
}

// writeListeners writes the status of a Gateway or a ListenerSet, which is programmed once its fleet's ready pods have applied it.
func (r *reporter) writeListeners(ctx context.Context, obj *cache.Stored, status gateways.Status, v view, notProgrammed *gateways.Refusal, lacksPort bool) error {
	ref, written := obj.Ref(), gateways.Written(obj.Status)
	was := ptr.Deref(meta.FindStatusCondition(written.Conditions, programmed), metav1.Condition{})
	agents, _ := r.agentStatusOf(v.name)
	if notProgrammed != nil {
		status.Unprogram(*notProgrammed)
	} else if (lacksPort || v.since.After(agents.appliedUpTo)) && status.AwaitPods(written) {
		r.gatewayQueue.AddAfter(ref, pollEvery/4)
		// An ordinary edit is applied in a moment, and should not take Programmed away for that long.
		if was.Status == metav1.ConditionTrue && time.Since(latest(v.since, r.leadsSince)) < lagGrace {
			return nil
		}
	}
	if last, ok := r.written.Load(ref); ok && was.ObservedGeneration == obj.GetGeneration() {
		if wait := countsEvery - time.Since(last.(time.Time)); wait > 0 {
			r.gatewayQueue.AddAfter(ref, wait)
			return nil
		}
	}
	return r.writeGatewayStatus(ctx, obj, status, false)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// unclaim resets the status that Tidegate has given a Gateway or a ListenerSet that no fleet serves. gateway is the object
// itself, or the ListenerSet's parent if that exists.
func (r *reporter) unclaim(ctx context.Context, obj *cache.Stored, gateway *gatewayv1.Gateway) error {
	r.forget(obj.Ref())
	if !obj.WroteStatus {
		return nil
	}
	message := "the Gateway does not exist; create it, or correct spec.parentRef"
	if gateway != nil {
		className := string(gateway.Spec.GatewayClassName)
		switch class := r.cache.Stored(classRef(className)); {
		case class == nil:
			message = fmt.Sprintf("no controller serves the GatewayClass %s; create it, or correct the Gateway's spec.gatewayClassName", className)
		// The new controller writes the Gateway's status. It may not know ListenerSets, so theirs is reset unless it has written that too.
		case obj.Kind == object.Gateway, obj.AcceptedByOther, gateways.IsOurs(class.Object):
			return nil
		default:
			message = fmt.Sprintf("the Gateway's class %s belongs to another controller, which has not reported on this ListenerSet", className)
		}
	}
	return r.writeGatewayStatus(ctx, obj, gateways.Unclaimed(obj, message), false)
}
