package routing

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/gateways"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/object"
)

const classPending = "GatewayClassPending"

func classRef(name string) object.Ref { return object.Ref{Kind: object.GatewayClass, Name: name} }

// reportClasses queues the classes that exist and those that should.
func (c *Controller) reportClasses() {
	for _, class := range c.cache.GatewayObjects(object.GatewayClass, "") {
		c.report(class.Ref())
	}
	for _, p := range c.current() {
		if name := p.claim.Load().gatewayClass(); name != "" {
			c.report(classRef(name))
		}
	}
	if c.opts.GatewayClass != "" {
		c.report(classRef(c.opts.GatewayClass))
	}
}

// reconcileClass makes the operator's own class and those of shared fleets, removes those that no fleet has, and writes
// the status of all that name Tidegate.
func (r *reporter) reconcileClass(ctx context.Context, ref object.Ref) error {
	d, class := r.cache.Listing().Definition(ref.Kind), r.cache.Stored(ref)
	if d == nil || d.Version == "" || r.cache.Listing().Unreadable(ref.Kind) || class != nil && !gateways.IsOurs(class.Object) {
		return nil
	}
	fleets := slices.DeleteFunc(r.cache.Fleets(), func(f *v1alpha1.NginxIngressController) bool {
		return f.Spec.Gateway == nil || f.Spec.Gateway.ClassName != ref.Name || class != nil && !gateways.BelongsTo(class.Object, f)
	})
	content := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"controllerName": v1alpha1.GatewayController}}}
	content.SetGroupVersionKind(d.GroupVersionKind)
	content.SetName(ref.Name)
	switch {
	case class != nil && gateways.IsShared(class.Object) && len(fleets) == 0:
		return client.IgnoreNotFound(r.client.Delete(ctx, content, client.Preconditions{UID: new(class.GetUID())}))
	case class != nil:
		return r.writeGatewayStatus(ctx, class, gateways.ClassStatus(r.cache, class.Object, gateway.Features), false)
	case ref.Name == r.opts.GatewayClass:
		// Made again it would have no parametersRef, and the fleets of its Gateways would lose their guards.
		if slices.ContainsFunc(r.cache.Fleets(), func(f *v1alpha1.NginxIngressController) bool {
			return fleet.MadeForGateway(f) && fleet.IsOfGatewayClass(f, ref.Name)
		}) {
			return nil
		}
		content.SetLabels(map[string]string{fleet.ManagedByLabel: fleet.ManagedBy})
	case len(fleets) > 0 && fleets[0].DeletionTimestamp == nil:
		content.SetLabels(fleet.Labels(fleets[0]))
		content.SetOwnerReferences(fleet.Owner(fleets[0]))
	default:
		return nil
	}
	return client.IgnoreAlreadyExists(r.client.Create(ctx, content, client.FieldOwner(cache.FieldManager)))
}

// gatewayClassReady is nil for a fleet that asks for no class.
func (r *reporter) gatewayClassReady(c claim) *metav1.Condition {
	name := c.gatewayClass()
	condition := func(holds bool, reason, format string) *metav1.Condition {
		return new(gateways.Condition(c.resource, v1alpha1.ConditionGatewayClassReady, holds, reason, fmt.Sprintf(format, name)))
	}
	switch {
	case name == "":
		return nil
	case c.paused != "": // The next operator replica needs it to learn that the fleet has served Gateways.
		return meta.FindStatusCondition(c.resource.Status.Conditions, v1alpha1.ConditionGatewayClassReady)
	case c.ingressesOnly != "":
		return new(gateways.Condition(c.resource, v1alpha1.ConditionGatewayClassReady, false, reasonUnreadable,
			"the fleet serves its Ingresses but no Gateway, because "+c.ingressesOnly))
	case c.gatewaysDenied:
		return condition(false, "GatewayClassCollision", "GatewayClass %s belongs to another controller or fleet, so this fleet serves no Gateway; choose another spec.gateway.className")
	case r.cache.Listing().Definition(object.GatewayClass) == nil:
		return condition(false, "GatewayAPINotInstalled", "GatewayClass %s cannot be created; install the Gateway API CRDs")
	case r.cache.Stored(classRef(name)) == nil:
		return condition(false, classPending, "GatewayClass %s has not been created yet; if this persists, see the operator's log")
	default:
		return condition(true, "GatewayClassIsReady", "GatewayClass %s belongs to this fleet")
	}
}
