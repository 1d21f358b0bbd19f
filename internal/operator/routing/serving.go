package routing

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/gateways"
	"tidegate.dev/tidegate/internal/translate/object"
)

// serving is all that a fleet contributes to the status of its Gateways.
type serving struct {
	uid        types.UID
	generation int64
	addresses  []string
	// ports are those of its Service.
	ports   []v1alpha1.GatewayPort
	hasPods bool
	// problem is why the fleet's objects are not as they should be.
	problem string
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
		s.problem = c.Message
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
				now[p] = r.servingOf(p)
				if !reflect.DeepEqual(now[p], last[p]) {
					r.reportAll(append(p.store.gatewayObjects(object.Gateway, object.ListenerSet), c.ownGateway()...))
				}
			}
		}
		last = now
	}
}

// whyNotProgrammed is nil once the fleet could serve a Gateway that asks for these addresses and ports.
func (s serving) whyNotProgrammed(name string, addresses []netip.Addr, ports []v1alpha1.GatewayPort) *gateways.Refusal {
	because := func(reason gatewayv1.GatewayConditionReason, format string, values ...any) *gateways.Refusal {
		message := fmt.Sprintf(format, values...)
		if s.problem != "" {
			message += ". The fleet reports: " + s.problem
		}
		return &gateways.Refusal{Reason: string(reason), Message: message}
	}
	if s.uid == "" {
		return because(gatewayv1.GatewayReasonPending, "the Gateway has no fleet")
	}
	for _, asked := range addresses {
		if !slices.ContainsFunc(s.addresses, func(text string) bool { return isAddress(text, asked) }) {
			return because(gatewayv1.GatewayReasonAddressNotUsable, "spec.addresses: the Service of fleet %s has not been assigned the address %s; "+
				"request a single address that its load balancer can assign", name, asked)
		}
	}
	switch {
	case len(s.addresses) == 0:
		return because(gatewayv1.GatewayReasonAddressNotAssigned, "fleet %s has no address yet; see the events of its Service", name)
	case !s.hasPods && s.problem != "":
		return because(gatewayv1.GatewayReasonNoResources, "no pod of fleet %s is ready", name)
	case !s.hasPods:
		return because(gatewayv1.GatewayReasonPending, "no pod of fleet %s is ready", name)
	case s.lacks(ports) && s.problem != "":
		return because(gatewayv1.GatewayReasonPending, "the Service of fleet %s does not have the port of every listener yet", name)
	}
	return nil
}

func isAddress(text string, ip netip.Addr) bool {
	parsed, err := netip.ParseAddr(text)
	return err == nil && parsed == ip
}

func (s serving) lacks(ports []v1alpha1.GatewayPort) bool {
	return slices.ContainsFunc(ports, func(p v1alpha1.GatewayPort) bool {
		return !slices.Contains(s.ports, v1alpha1.GatewayPort{Port: p.Port, Protocol: cmp.Or(p.Protocol, corev1.ProtocolTCP)})
	})
}
