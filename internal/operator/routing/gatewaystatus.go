package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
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

// serving is all that a fleet contributes to the status of its Gateways.
type serving struct {
	uid        types.UID
	generation int64
	addresses  []string
	// ports are those of its Service.
	ports   []v1alpha1.GatewayPort
	hasPods bool
	// trouble is why the fleet's objects are not as they should be.
	trouble string
}

func (r *reporter) servingOf(p *pipeline) (s serving) {
	resource := r.cache.Fleet(p.name)
	if resource == nil {
		return s
	}
	s.uid, s.generation, s.hasPods = resource.UID, resource.Generation, len(r.readyPods(resource)) > 0
	if resource.InShadow() { // Only the preview leads to its pods.
		resource = resource.DeepCopy()
		resource.Spec.Service.Name, resource.Spec.PublishService, resource.Spec.StatusAddresses = "", nil, nil
	}
	for _, a := range r.addressesOf(resource) {
		s.addresses = append(s.addresses, cmp.Or(a.ip, a.hostname))
	}
	if service := r.cache.Service(fleet.Namespace(resource, r.opts.Namespace), fleet.ServiceName(resource)); service != nil {
		for _, port := range service.Spec.Ports {
			s.ports = append(s.ports, v1alpha1.GatewayPort{Port: port.Port, Protocol: port.Protocol})
		}
	}
	if c := meta.FindStatusCondition(resource.Status.Conditions, v1alpha1.ConditionProgressing); c != nil && c.Status == metav1.ConditionFalse {
		s.trouble = c.Message
	}
	return s
}

// watchServing returns a function that queues the Gateways and ListenerSets of each fleet that has changed since its last call.
func (r *reporter) watchServing() func(context.Context) {
	var last map[*pipeline]serving
	return func(context.Context) {
		now := map[*pipeline]serving{}
		for _, p := range r.current() {
			if c := p.claim.Load(); c.resource.Spec.Gateway != nil {
				if now[p] = r.servingOf(p); !reflect.DeepEqual(now[p], last[p]) {
					r.reportAll(append(p.store.gatewayObjects(object.Gateway, object.ListenerSet), c.ownGateway()...))
				}
			}
		}
		last = now
	}
}

// obstacle is nil once the fleet could serve a Gateway that asks for these addresses and ports.
func (s serving) obstacle(name string, addresses []netip.Addr, ports []v1alpha1.GatewayPort) *gateways.Refusal {
	refusal := func(reason gatewayv1.GatewayConditionReason, format string, values ...any) *gateways.Refusal {
		message := fmt.Sprintf(format, values...)
		if s.trouble != "" {
			message += ". The fleet reports: " + s.trouble
		}
		return &gateways.Refusal{Reason: string(reason), Message: message}
	}
	if s.uid == "" {
		return refusal(gatewayv1.GatewayReasonPending, "the Gateway has no fleet")
	}
	for _, asked := range addresses {
		if !slices.ContainsFunc(s.addresses, func(text string) bool { given, _ := netip.ParseAddr(text); return given == asked }) {
			return refusal(gatewayv1.GatewayReasonAddressNotUsable, "spec.addresses: the Service of fleet %s has not been assigned the address %s; "+
				"request a single address that its load balancer can assign", name, asked)
		}
	}
	switch {
	case len(s.addresses) == 0:
		return refusal(gatewayv1.GatewayReasonAddressNotAssigned, "fleet %s has no address yet; see the events of its Service", name)
	case !s.hasPods && s.trouble != "":
		return refusal(gatewayv1.GatewayReasonNoResources, "no pod of fleet %s is ready", name)
	case !s.hasPods:
		return refusal(gatewayv1.GatewayReasonPending, "no pod of fleet %s is ready", name)
	case s.lacks(ports) && s.trouble != "":
		return refusal(gatewayv1.GatewayReasonPending, "the Service of fleet %s does not have the port of every listener yet", name)
	}
	return nil
}

func (s serving) lacks(ports []v1alpha1.GatewayPort) bool {
	return slices.ContainsFunc(ports, func(p v1alpha1.GatewayPort) bool {
		return !slices.Contains(s.ports, v1alpha1.GatewayPort{Port: p.Port, Protocol: cmp.Or(p.Protocol, corev1.ProtocolTCP)})
	})
}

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
		if failure = r.keepFleet(ctx, ref, plan, v.ports); apierrors.IsConflict(failure) {
			return failure
		} else if failure != nil {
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
	return errors.Join(failure, r.writeListeners(ctx, obj, status, v, s.obstacle(v.name, asked, v.ports), s.lacks(v.ports)), r.tell(ctx, obj, notes))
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
		var parent *gatewayv1.Gateway
		if found := r.cache.Stored(object.Ref{Kind: object.Gateway, Namespace: string(ptr.Deref(to.Namespace, gatewayv1.Namespace(ref.Namespace))), Name: string(to.Name)}); found != nil {
			parent = found.Typed.(*gatewayv1.Gateway)
		}
		return r.unclaim(ctx, obj, parent)
	case len(views) == 0 || views[0].Generation != obj.GetGeneration():
		r.gatewayQueue.AddAfter(ref, pollEvery)
		return nil
	}
	v, s := views[0], r.servingOf(views[0].pipeline)
	obstacle := s.obstacle(v.name, nil, v.ports)
	if obstacle != nil {
		obstacle.Reason = pending // The others are a Gateway's.
	}
	status := gateways.Status{Conditions: v.Conditions, Listeners: v.Listeners}
	return errors.Join(r.writeListeners(ctx, obj, status, v, obstacle, s.lacks(v.ports)), r.tell(ctx, obj, r.notesOn(v.pipeline, ref)))
}

// writeListeners writes the status of a Gateway or a ListenerSet, which is programmed once its fleet's ready pods have applied it.
func (r *reporter) writeListeners(ctx context.Context, obj *cache.Stored, status gateways.Status, v view, obstacle *gateways.Refusal, lacksPort bool) error {
	ref, written := obj.Ref(), gateways.Written(obj.Status)
	was := ptr.Deref(meta.FindStatusCondition(written.Conditions, programmed), metav1.Condition{})
	agents, _ := r.agentStatusOf(v.name)
	if obstacle != nil {
		status.Unprogram(*obstacle)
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
