package gateways

import (
	"encoding/json"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

const (
	accepted   = string(gatewayv1.GatewayConditionAccepted)
	programmed = string(gatewayv1.GatewayConditionProgrammed)
	pending    = string(gatewayv1.GatewayReasonPending)
)

// Written reads the status that a Gateway or a ListenerSet has.
func Written(stored []byte) (status gatewayv1.GatewayStatus) {
	_ = json.Unmarshal(stored, &status) // With none, nothing was programmed.
	return status
}

// Lower replaces the conditions of a type that are true, in a copy. Translation does not know of fleets.
func Lower(conditions []metav1.Condition, conditionType string, why Refusal) []metav1.Condition {
	conditions = slices.Clone(conditions)
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil && c.Status == metav1.ConditionTrue {
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, why.Reason, why.Message
	}
	return conditions
}

// Refuse makes a Gateway not accepted.
func (s *Status) Refuse(why Refusal, hasFleet bool) {
	message := "the Gateway is not accepted, and has no fleet"
	if hasFleet {
		message = "the Gateway is not accepted; its fleet keeps serving the listeners with the last accepted parameters"
	}
	s.Conditions = Lower(Lower(s.Conditions, accepted, why), programmed, Refusal{string(gatewayv1.GatewayReasonInvalid), message})
}

// Unprogram says that neither the object nor its listeners are served.
func (s *Status) Unprogram(why Refusal) {
	s.Conditions, s.Listeners = Lower(s.Conditions, programmed, why), slices.Clone(s.Listeners)
	for i, l := range s.Listeners {
		s.Listeners[i].Conditions = Lower(l.Conditions, programmed, Refusal{pending, why.Message})
	}
}

// AwaitPods lowers Programmed where it is not yet written for this generation, and reports whether it has lowered any.
// What a leader has once confirmed needs no second confirmation, which a new leader could not give at once.
func (s *Status) AwaitPods(written gatewayv1.GatewayStatus) (lowered bool) {
	await := func(is, was []metav1.Condition) []metav1.Condition {
		c, old := meta.FindStatusCondition(is, programmed), meta.FindStatusCondition(was, programmed)
		if c == nil || c.Status != metav1.ConditionTrue || old != nil && old.Status == c.Status && old.ObservedGeneration == c.ObservedGeneration {
			return is
		}
		lowered = true
		return Lower(is, programmed, Refusal{pending, "waiting for all of the fleet's ready pods to apply this configuration"})
	}
	s.Conditions, s.Listeners = await(s.Conditions, written.Conditions), slices.Clone(s.Listeners)
	for i, l := range s.Listeners {
		var was []metav1.Condition
		if at := slices.IndexFunc(written.Listeners, func(old gatewayv1.ListenerStatus) bool { return old.Name == l.Name }); at >= 0 {
			was = written.Listeners[at].Conditions
		}
		s.Listeners[i].Conditions = await(l.Conditions, was)
	}
	return lowered
}

// Addresses gives IP addresses and host names the form that a Gateway's status has.
func Addresses(texts []string) (addresses []gatewayv1.GatewayStatusAddress) {
	for _, text := range texts[:min(len(texts), maxAddresses)] {
		kind := gatewayv1.IPAddressType
		if _, err := netip.ParseAddr(text); err != nil {
			kind = gatewayv1.HostnameAddressType
		}
		addresses = append(addresses, gatewayv1.GatewayStatusAddress{Type: &kind, Value: text})
	}
	return addresses
}

// Unclaimed is the status of a Gateway or a ListenerSet that Tidegate has served, and that no controller serves now.
func Unclaimed(obj metav1.Object, message string) Status {
	s := Status{Fields: map[string]any{"addresses": nil, "attachedListenerSets": nil}}
	for _, conditionType := range []string{accepted, programmed} {
		s.Conditions = append(s.Conditions, metav1.Condition{
			Type: conditionType, Status: metav1.ConditionUnknown, Reason: pending, Message: message, ObservedGeneration: obj.GetGeneration(),
		})
	}
	return s
}
