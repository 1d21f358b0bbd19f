package preview

import (
	"cmp"
	"errors"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/admit"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// chartClass is the GatewayClass that the chart installs, so that files need not have it.
const chartClass = "tidegate"

// Own is what a Gateway's own fleet is made from.
type Own struct {
	Gateway *manifest.Object
	// Parameters are the Gateway's and then its class's, as far as they have any.
	Parameters []*manifest.Object
	// Refusals are the Gateway's problems for which the operator would make no fleet.
	Refusals []problem.Problem
}

// Err joins the refusals, each with its place in the input.
func (o *Own) Err() (err error) {
	for _, p := range o.Refusals {
		err = errors.Join(err, o.Gateway.Faultf(p.Field, "%s; %s", p.Reason, p.Fix))
	}
	return err
}

// ClassOf gives a Gateway's class.
func ClassOf(gateway *manifest.Object) string {
	return string(gateway.GatewayValue().Typed.(*gatewayv1.Gateway).Spec.GatewayClassName)
}

// Classes says whose the input's GatewayClasses are.
type Classes struct {
	in Input
	// shared names the fleet of each class that has one. made has the fleets that the input has for single Gateways.
	shared map[string]string
	made   map[object.Ref]bool
}

// Classes looks at all fleets, whichever the user has chosen.
func (in Input) Classes() Classes {
	c := Classes{in: in, shared: map[string]string{}, made: map[object.Ref]bool{}}
	for _, obj := range in.All(manifest.Fleet) {
		var resource v1alpha1.NginxIngressController
		switch _ = obj.Decode(&resource); { // Declared reports what is wrong with it.
		case resource.Spec.OfOneGateway():
			c.made[gatewayOf(&resource)] = true
		case resource.Spec.Gateway != nil:
			c.shared[resource.Spec.Gateway.ClassName] = obj.Name
		}
	}
	return c
}

func gatewayOf(resource *v1alpha1.NginxIngressController) object.Ref {
	return object.Ref{Kind: object.Gateway, Namespace: cmp.Or(resource.Spec.Namespace, v1alpha1.DefaultNamespace), Name: resource.Spec.Gateway.Name}
}

func (c Classes) object(name string) *gatewayv1.GatewayClass {
	if class := c.in.GatewayObject(object.Ref{Kind: object.GatewayClass, Name: name}); class != nil {
		return class.Typed.(*gatewayv1.GatewayClass)
	}
	return nil
}

// Ours reports whether Tidegate serves the Gateways of a class.
func (c Classes) Ours(name string) bool {
	if class := c.object(name); class != nil {
		return class.Spec.ControllerName == v1alpha1.GatewayController
	}
	return name == chartClass || c.shared[name] != ""
}

// Known reports whether the input says whose a class is.
func (c Classes) Known(name string) bool { return c.object(name) != nil || c.Ours(name) }

// OwnFleets makes a fleet, as the operator would, for each Gateway that is due one and has none in the input.
func (in Input) OwnFleets() (fleets []Fleet) {
	classes := in.Classes()
	for _, gateway := range in.AllOfGatewayAPI(object.Gateway) {
		class := ClassOf(gateway)
		if !classes.Ours(class) || classes.shared[class] != "" || classes.made[gateway.Ref()] ||
			!in.chooses(fleet.GatewayFleetName(gateway.Namespace, gateway.Name)) || in.Class != "" && in.Class != class {
			continue
		}
		fleets = append(fleets, in.ownFleet(gateway))
	}
	return fleets
}

// chooses also takes a Gateway's NAMESPACE/NAME for its fleet.
func (in Input) chooses(name string) bool {
	if namespace, gateway, ok := strings.Cut(in.FleetName, "/"); ok {
		return name == fleet.GatewayFleetName(namespace, gateway)
	}
	return in.FleetName == "" || in.FleetName == name
}

func (in Input) ownFleet(obj *manifest.Object) Fleet {
	own, gateway := &Own{Gateway: obj}, obj.GatewayValue().Typed.(*gatewayv1.Gateway)
	var invalid error
	find := fleet.ParametersFinder(func(namespace, name string) *v1alpha1.FleetParameters {
		found := in.Get(manifest.Key{GroupKind: manifest.Parameters, Namespace: namespace, Name: name})
		if found == nil && !in.PartialGateways {
			return nil
		}
		var parameters *v1alpha1.FleetParameters
		if found != nil {
			own.Parameters = append(own.Parameters, found)
			parameters, invalid = admit.Parameters(found)
		}
		return cmp.Or(parameters, &v1alpha1.FleetParameters{})
	})
	ofGateway, err := find.OfGateway(gateway)
	own.reject(parametersField, cmp.Or(err, invalid))

	var ofClass *v1alpha1.FleetParameters
	if class := in.GatewayObject(object.Ref{Kind: object.GatewayClass, Name: ClassOf(obj)}); class != nil {
		invalid = nil
		if ofClass, err = find.OfClass(class.Typed.(*gatewayv1.GatewayClass)); class.Unread != "" {
			err = fleet.Problem{Field: class.Unread, Message: "there is no such field, or its value is of the wrong type; correct the class"}
		}
		if err = cmp.Or(err, invalid); err != nil {
			own.reject("spec.gatewayClassName", errors.New(class.Ref().String()+": "+err.Error()))
		}
	}
	resource, excess := fleet.OfGateway(ofClass, gateway, ofGateway, nil)
	for _, p := range excess {
		own.reject(parametersField, p)
	}
	_, err = fleet.GatewayAddresses(gateway)
	own.reject("spec.addresses", err)
	rule, _ := selection.For(resource, false) // It has no selector to be wrong.
	return Fleet{Resource: resource, Rule: rule, Own: own}
}

const parametersField = "spec.infrastructure.parametersRef"

// reject puts an error, which may be nil, on a field of the Gateway, unless it names one itself.
func (o *Own) reject(field string, err error) {
	if err == nil {
		return
	}
	text := err.Error()
	if p, ok := errors.AsType[fleet.Problem](err); ok && strings.HasPrefix(p.Field, "spec.") {
		field, text = p.Field, p.Message
	}
	for line := range strings.SplitSeq(text, "\n") {
		reason, fix, _ := strings.Cut(line, "; ")
		o.Refusals = append(o.Refusals, problem.Problem{
			Object: o.Gateway.Ref(), Field: field, Cause: problem.UnusableObject, Effect: problem.Dropped, Reason: reason, Fix: cmp.Or(fix, "correct it"),
		})
	}
}

// Refusals are why the operator would not make a Gateway's own fleet as the Gateway now asks. They are nil for any other fleet.
func (in Input) Refusals(f Fleet) []problem.Problem {
	if f.Own != nil {
		return f.Own.Refusals
	}
	if f.Resource == nil || !fleet.MadeForGateway(f.Resource) || in.GatewayObject(f.Gateway()) == nil {
		return nil
	}
	return in.ownFleet(in.Get(manifest.GatewayKey(f.Gateway()))).Own.Refusals
}

// Source is the object in which a field of the fleet's spec is written. It is nil for the default settings.
func (f Fleet) Source(field string) *manifest.Object {
	if f.Own == nil {
		return f.Object
	}
	for _, parameters := range f.Own.Parameters {
		if parameters.Has(field) {
			return parameters
		}
	}
	return f.Own.Gateway
}

// OfOneGateway reports whether the fleet is a Gateway's own, whether or not the input has its resource.
func (f Fleet) OfOneGateway() bool { return f.Resource != nil && f.Resource.Spec.OfOneGateway() }

// ServesGateways reports whether the fleet reads Gateway API at all.
func (f Fleet) ServesGateways() bool { return f.Resource != nil && f.Resource.Spec.Gateway != nil }

// Gateway names the Gateway for which the fleet was made.
func (f Fleet) Gateway() object.Ref { return gatewayOf(f.Resource) }

// WhyNotOurs names the first Gateway whose class is not Tidegate's, for a command that has found no fleet. It may be nil.
func (c Classes) WhyNotOurs() error {
	for _, obj := range c.in.AllOfGatewayAPI(object.Gateway) {
		if !c.Ours(ClassOf(obj)) {
			return obj.Faultf("spec.gatewayClassName", "the class %q does not belong to Tidegate; write tidegate, or a fleet's spec.gateway.className", ClassOf(obj))
		}
	}
	return nil
}

// FleetOf names the fleet of a Gateway whose class is ours, as --fleet takes it.
func (c Classes) FleetOf(gateway *manifest.Object) string {
	return cmp.Or(c.shared[ClassOf(gateway)], gateway.Namespace+"/"+gateway.Name)
}

// IsForeign reports whether a Gateway or a ListenerSet is in the input, and is not Tidegate's.
func (c Classes) IsForeign(parent object.Ref) bool {
	if set := c.in.GatewayObject(parent); set != nil && parent.Kind == object.ListenerSet {
		parent = gateway.NamedParents(set)[0].Ref
	}
	obj := c.in.Get(manifest.GatewayKey(parent))
	return obj != nil && obj.Value != nil && obj.GroupKind == manifest.Gateway && !c.made[parent] && !c.Ours(ClassOf(obj))
}
