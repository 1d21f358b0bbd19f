// Package gateways decides where each Gateway runs, and what the status of Gateway API's objects should become. It reads
// the cache and writes nothing.
package gateways

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

// askedAnnotation keeps on a fleet what its Gateway last asked for and was given.
const askedAnnotation = "tidegate.dev/gateway-asked"

// Refusal is why a Gateway or a class is not accepted, as a condition's reason and message.
type Refusal struct{ Reason, Message string }

// InvalidParameters rejects with that reason, which Gateways and classes share.
func InvalidParameters(message string) *Refusal {
	return &Refusal{string(gatewayv1.GatewayReasonInvalidParameters), message}
}

// Plan is for a Gateway that should have a fleet of its own. Its fleets have no ports, which come from translation.
type Plan struct {
	// Live is the fleet that it has, or nil.
	Live *v1alpha1.NginxIngressController
	// Wanted is the fleet that it asks for, less what it may not have.
	Wanted *v1alpha1.NginxIngressController
	// Refusal keeps Wanted from being written.
	Refusal *Refusal
	// Fallbacks are for Live while Wanted cannot be had, and the first that is valid counts. They follow the class as far as
	// they can, so that a Gateway's writer cannot keep a new guard away with parameters that are broken or disagree with it.
	Fallbacks []*v1alpha1.NginxIngressController
}

// asked is all that a Gateway's writer contributes to its fleet.
type asked struct {
	Addresses      []gatewayv1.GatewaySpecAddress   `json:"addresses,omitempty"`
	Infrastructure *gatewayv1.GatewayInfrastructure `json:"infrastructure,omitempty"`
	Parameters     v1alpha1.FleetParametersSpec     `json:"parameters,omitzero"`
}

func (a asked) fleet(class *v1alpha1.FleetParameters, gateway *gatewayv1.Gateway) (*v1alpha1.NginxIngressController, []fleet.Problem) {
	shaped, own := *gateway, &v1alpha1.FleetParameters{Spec: a.Parameters}
	shaped.Spec.Addresses, shaped.Spec.Infrastructure = a.Addresses, a.Infrastructure
	if a.Infrastructure != nil && a.Infrastructure.ParametersRef != nil {
		own.Name = a.Infrastructure.ParametersRef.Name
	}
	resource, problems := fleet.OfGateway(class, &shaped, own, nil)
	text, _ := json.Marshal(a) // It was read from JSON.
	resource.Annotations = map[string]string{askedAnnotation: string(text)}
	return resource, problems
}

// FleetOf returns the fleet that the operator has made for a Gateway, or nil.
func FleetOf(objects *cache.Cache, gateway object.Ref) *v1alpha1.NginxIngressController {
	if live := objects.Fleet(fleet.GatewayFleetName(gateway.Namespace, gateway.Name)); live != nil && live.Managed() && fleet.MadeForGateway(live) {
		return live
	}
	return nil
}

// PlanOf is nil for a Gateway that should have no fleet of its own. Fleets may live in the given namespaces, or with none in all.
func PlanOf(objects *cache.Cache, obj *gatewayapi.Object, namespaces []string) *Plan {
	gateway := obj.Typed.(*gatewayv1.Gateway)
	className := string(gateway.Spec.GatewayClassName)
	class := objects.GatewayObject(object.Ref{Kind: object.GatewayClass, Name: className})
	p := &Plan{Live: FleetOf(objects, obj.Ref())}
	var classParameters *v1alpha1.FleetParameters
	var classProblem error
	switch {
	case class != nil && IsOurs(class) && !IsShared(class):
		classParameters, classProblem = ParametersOf(objects, class)
	// The fleet outlives a deleted class, so that its address is not lost. A finalizer would do the same, but would outlast an uninstall.
	case class == nil && p.Live != nil && fleet.IsOfGatewayClass(p.Live, className):
		classProblem = fleet.Problem{Field: "metadata.name", Message: "the class does not exist; create it again, or delete the Gateway"}
	default:
		return nil
	}

	now := asked{Addresses: gateway.Spec.Addresses, Infrastructure: gateway.Spec.Infrastructure}
	find := &finder{objects: objects}
	own, ownProblem := fleet.ParametersFinder(find.parameters).OfGateway(gateway)
	if own != nil {
		now.Parameters = own.Spec
	}
	var problems []fleet.Problem
	p.Wanted, problems = now.fleet(classParameters, gateway)
	_, addressProblem := fleet.GatewayAddresses(gateway)
	ownProblem = cmp.Or(ownProblem, find.unread)
	switch {
	case addressProblem != nil:
		p.Refusal = &Refusal{string(gatewayv1.GatewayReasonUnsupportedAddress), addressProblem.Error()}
	case classProblem != nil:
		p.Refusal = InvalidParameters(fmt.Sprintf("GatewayClass %s: %v", className, classProblem))
	case ownProblem != nil:
		p.Refusal = InvalidParameters(ownProblem.Error())
	case problems != nil:
		p.Refusal = InvalidParameters(joined(problems))
	case len(namespaces) > 0 && !slices.Contains(namespaces, gateway.Namespace):
		p.Refusal = &Refusal{"NamespaceNotAllowed", fmt.Sprintf("the operator is not allowed to create a fleet in the namespace %s; "+
			"add the namespace to the Helm value fleetNamespaces, or use the GatewayClass of a shared fleet", gateway.Namespace)}
	case p.Live == nil && objects.Fleet(p.Wanted.Name) != nil && FleetOf(objects, obj.Ref()) == nil:
		p.Refusal = &Refusal{"NameCollision", fmt.Sprintf("NginxIngressController %s already exists and was not created for this Gateway; delete it, or rename the Gateway", p.Wanted.Name)}
	}

	if p.Live != nil {
		var last asked
		if classProblem == nil && json.Unmarshal([]byte(p.Live.Annotations[askedAnnotation]), &last) == nil {
			following, _ := last.fleet(classParameters, gateway) // What the class no longer allows is left out.
			p.Fallbacks = fallbacksFor(following, p.Live)
		}
		p.Fallbacks = append(p.Fallbacks, p.Live.DeepCopy())
	}
	return p
}

// fallbacksFor returns a fleet, then that fleet with the live one's size, and then with its Service too. In these fields
// alone can a Gateway's parameters and its class's be valid apart and invalid together.
func fallbacksFor(following, live *v1alpha1.NginxIngressController) []*v1alpha1.NginxIngressController {
	sized, was := following.DeepCopy(), live.Spec.DeepCopy()
	sized.Spec.Scaling, sized.Spec.Resources = was.Scaling, was.Resources
	sized.Spec.Workload, sized.Spec.PodDisruptionBudget = was.Workload, was.PodDisruptionBudget
	exposed := sized.DeepCopy()
	exposed.Spec.Service, exposed.Spec.LoadBalancerSourceRanges = was.Service, was.LoadBalancerSourceRanges
	return []*v1alpha1.NginxIngressController{following, sized, exposed}
}

func joined(problems []fleet.Problem) string {
	const most = 4
	var texts []string
	for _, p := range problems[:min(len(problems), most)] {
		texts = append(texts, p.Error())
	}
	if len(problems) > most {
		texts = append(texts, fmt.Sprintf("And %d more", len(problems)-most))
	}
	return strings.Join(texts, ". ")
}

// finder notes parameters that it has found but not understood.
type finder struct {
	objects *cache.Cache
	unread  error
}

func (f *finder) parameters(namespace, name string) *v1alpha1.FleetParameters {
	obj := f.objects.GatewayObject(object.Ref{Kind: v1alpha1.ParametersKind, Namespace: namespace, Name: name})
	if obj == nil {
		return nil
	}
	f.unread = unread(obj)
	return obj.Typed.(*v1alpha1.FleetParameters)
}

func unread(obj *gatewayapi.Object) error {
	if obj.Unread == "" {
		return nil
	}
	return fleet.Problem{Field: obj.Kind + " " + obj.GetName() + ": " + obj.Unread, Message: "this version of Tidegate cannot read it; remove it, or upgrade Tidegate"}
}
