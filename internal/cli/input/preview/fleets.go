// Package preview works out what fleets would serve from a set of objects, with the translator that serves traffic
// and without NGINX.
package preview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/admit"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// Input is the objects, and how far they can be relied on.
type Input struct {
	*manifest.Set
	// Live means that they came from a cluster, where only the default class takes the Ingresses that name none.
	Live bool
	// Complete means that a Service, Secret or ConfigMap that is not among them does not exist.
	Complete bool
	// Partial means that the cluster has Ingresses that could not be listed.
	Partial bool
	// PartialGateways means the same of objects of Gateway API.
	PartialGateways bool
	// Namespace, if set, is the one that the user asks about. The Ingresses of others still own hosts.
	Namespace string
	// FleetName and Class, if set, leave out the other fleets.
	FleetName, Class string
	// OperatorNamespace, if known, is where the operator keeps the last good content of lost TLS Secrets, and where fleets run by default.
	OperatorNamespace string
}

// Fleet is a fleet of the input, or the default settings for a class.
type Fleet struct {
	// Resource and Object are nil for the default settings.
	Resource *v1alpha1.NginxIngressController
	Object   *manifest.Object
	Rule     selection.Rule
	// Own takes the place of Object for a fleet that was made here, for a Gateway.
	Own *Own
}

// String names the fleet, or its class.
func (f Fleet) String() string {
	if f.Resource == nil {
		return "class " + f.Rule.Class
	}
	return "fleet " + f.Resource.Name
}

// Options are those with which the fleet's translation is set up.
func (f Fleet) Options() translate.Options {
	if f.Resource == nil {
		return translate.Options{}
	}
	return translate.Options{DefaultCertificate: fleet.DefaultCertificate(f.Resource, v1alpha1.DefaultNamespace)}
}

// AnnotationPrefix starts the keys that the fleet reads.
func (f Fleet) AnnotationPrefix() string {
	return cmp.Or(cmp.Or(f.Resource, &v1alpha1.NginxIngressController{}).Spec.AnnotationsPrefix, v1alpha1.DefaultAnnotationsPrefix) + "/"
}

// Takes reports whether an Ingress of set belongs to the fleet.
func (f Fleet) Takes(set *manifest.Set, ingress *networkingv1.Ingress) bool {
	if f.Rule.Namespaces == nil {
		return f.Rule.Takes(ingress, nil)
	}
	labels, _ := set.NamespaceLabels(ingress.Namespace)
	return f.Rule.Takes(ingress, labels)
}

// Fleets returns the input's fleets, and those of its Gateways. If it has none for Ingresses, each class gets the default settings.
func (in Input) Fleets() ([]Fleet, error) {
	fleets, err := in.Declared()
	if err != nil || in.FleetName != "" || slices.ContainsFunc(fleets, func(f Fleet) bool { return !f.OfOneGateway() }) {
		return fleets, err
	}
	ofGateways := fleets
	fleets = nil
	defaultClass := selection.DefaultClass
	for _, class := range in.All(manifest.IngressClass) {
		if in.isDefault(class.Name) {
			defaultClass = class.Name
		}
	}
	classes := map[string]bool{}
	for _, object := range in.All(manifest.Ingress) {
		class := selection.Class(object.Value.(*networkingv1.Ingress))
		if class == "" {
			class = defaultClass
		}
		classes[class] = true
	}
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		if in.Class == "" || in.Class == class {
			fleets = append(fleets, Fleet{Rule: selection.Rule{Class: class, Classless: class == defaultClass}})
		}
	}
	return append(fleets, ofGateways...), nil
}

// Declared returns only the fleets that the input has a resource or a Gateway for.
func (in Input) Declared() ([]Fleet, error) {
	var fleets []Fleet
	for _, object := range in.All(manifest.Fleet) {
		if !in.chooses(object.Name) {
			continue
		}
		resource, err := admit.Fleet(object)
		if err != nil {
			return nil, err
		}
		if !resource.Managed() || !in.choosesClassOf(resource) {
			continue
		}
		rule, err := selection.For(resource, in.TakesClassless(resource.Class()) || slices.ContainsFunc(resource.AdditionalClasses(), in.TakesClassless))
		if err != nil {
			return nil, manifest.Problem{Position: object.Locate("spec.namespaceSelector"), Message: fmt.Sprintf("%s: %v", object, err)}
		}
		fleets = append(fleets, Fleet{Resource: resource, Object: object, Rule: rule})
	}
	fleets = append(fleets, in.OwnFleets()...)
	if len(fleets) == 0 && in.FleetName != "" {
		return nil, fmt.Errorf("the input has no fleet named %q", in.FleetName)
	}
	return fleets, nil
}

func (in Input) choosesClassOf(resource *v1alpha1.NginxIngressController) bool {
	switch spec := &resource.Spec; {
	case in.Class == "", spec.Gateway != nil && spec.Gateway.ClassName == in.Class:
		return true
	case spec.OfOneGateway():
		return spec.Gateway.Labels[gatewayv1.GatewayClassNameLabelKey] == in.Class
	}
	return resource.Class() == in.Class || slices.Contains(resource.AdditionalClasses(), in.Class)
}

// TakesClassless reports whether a fleet of a class gets the Ingresses that name none, without asking for them.
func (in Input) TakesClassless(class string) bool { return !in.Live || in.isDefault(class) }

func (in Input) isDefault(class string) bool {
	object := in.Get(manifest.Key{GroupKind: manifest.IngressClass, Name: class})
	return object != nil && selection.IsDefault(object.Value.(*networkingv1.IngressClass))
}

// Ambiguous is the error of a command that needs one fleet and has several.
func Ambiguous(fleets []Fleet) error {
	names := make([]string, len(fleets))
	for i, f := range fleets {
		names[i] = "--" + f.String()
	}
	return fmt.Errorf("the input has more than one fleet; choose one with %s", strings.Join(names, " or "))
}
