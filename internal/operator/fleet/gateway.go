package fleet

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// GatewayFleetName is the name of a Gateway's own fleet: NAMESPACE.NAME, which is unique since a namespace has no dot.
// One that a label cannot hold ends in a hash instead, and has no dot.
func GatewayFleetName(namespace, name string) string {
	return labelValue(namespace + "." + name)
}

func labelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", strings.ReplaceAll(name[:46], ".", "-"), sum[:8])
}

// MadeForGateway reports whether a fleet is one that OfGateway returns, and not a hand-made one with spec.gateway.name.
func MadeForGateway(resource *v1alpha1.NginxIngressController) bool {
	return resource.Spec.OfOneGateway() && resource.Labels[ManagedByLabel] == ManagedBy &&
		resource.Name == GatewayFleetName(resource.Spec.Namespace, resource.Spec.Gateway.Name)
}

// IsOfGatewayClass reports whether a Gateway's own fleet was made for that class.
func IsOfGatewayClass(resource *v1alpha1.NginxIngressController, class string) bool {
	return resource.Spec.Gateway.Labels[gatewayv1.GatewayClassNameLabelKey] == labelValue(class)
}

// OfGateway returns a Gateway's own fleet. class and own are the parameters of its class and its own, and either may be nil.
//
// The problems name what the Gateway may not set. The fleet is then what it would be without those fields.
func OfGateway(class *v1alpha1.FleetParameters, gateway *gatewayv1.Gateway, own *v1alpha1.FleetParameters, ports []v1alpha1.GatewayPort) (*v1alpha1.NginxIngressController, []Problem) {
	g := &grant{namespace: gateway.Namespace}
	if class != nil {
		g.class = class.Spec
	}
	fields := fieldsOf(g.class)
	if own != nil {
		g.own = own.Spec
		g.overlay(fields, fieldsOf(own.Spec), "", v1alpha1.ParametersKind+" "+own.Name+": spec.")
	}
	resource := &v1alpha1.NginxIngressController{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: GatewayFleetName(gateway.Namespace, gateway.Name), Labels: map[string]string{ManagedByLabel: ManagedBy}},
	}
	spec := &resource.Spec
	convert(fields, spec)
	spec.Namespace, spec.ControllerNamePrefix = gateway.Namespace, "gateway"
	spec.Scaling.Threshold, spec.Scaling.Mode = resource.Threshold(), cmp.Or(spec.Scaling.Mode, v1alpha1.ScalingManaged)
	spec.Gateway = &v1alpha1.Gateway{Name: gateway.Name, Ports: ports}

	infrastructure := ptr.Deref(gateway.Spec.Infrastructure, gatewayv1.GatewayInfrastructure{})
	spec.Gateway.Labels = merge(allowedOf(g, "labels", infrastructure.Labels), map[string]string{
		gatewayv1.GatewayNameLabelKey:      labelValue(gateway.Name),
		gatewayv1.GatewayClassNameLabelKey: labelValue(string(gateway.Spec.GatewayClassName)),
	})
	spec.Gateway.Annotations = allowedOf(g, "annotations", infrastructure.Annotations)

	// A Service asks for one address. The Gateway's status reports any other that it does not get.
	if asked, _ := GatewayAddresses(gateway); len(asked) > 0 && cmp.Or(spec.Service.Type, corev1.ServiceTypeLoadBalancer) == corev1.ServiceTypeLoadBalancer {
		spec.Service.LoadBalancerIP = cmp.Or(spec.Service.LoadBalancerIP, asked[0].String())
	}
	return resource, g.problems
}

// GatewayAddresses returns the IP addresses that a Gateway asks for. An error is a Problem: an address that no Service can ask for.
func GatewayAddresses(gateway *gatewayv1.Gateway) (asked []netip.Addr, err error) {
	for i, address := range gateway.Spec.Addresses {
		field := fmt.Sprintf("spec.addresses[%d]", i)
		ip, invalid := netip.ParseAddr(address.Value)
		switch kind := ptr.Deref(address.Type, gatewayv1.IPAddressType); {
		case kind != gatewayv1.IPAddressType:
			err = cmp.Or[error](err, Problem{field + ".type", fmt.Sprintf("%q is not supported; write IPAddress, or remove the address", kind)})
		case address.Value == "":
		case invalid != nil || ip.Zone() != "":
			err = cmp.Or[error](err, Problem{field + ".value", fmt.Sprintf("%q is not an IP address; write one such as 203.0.113.7", address.Value)})
		default:
			asked = append(asked, ip.Unmap())
		}
	}
	return asked, err
}

// ParametersFinder returns nil for parameters that are absent.
type ParametersFinder func(namespace, name string) *v1alpha1.FleetParameters

func (find ParametersFinder) follow(field string, group gatewayv1.Group, kind gatewayv1.Kind, namespace, name string) (*v1alpha1.FleetParameters, error) {
	if string(group) != v1alpha1.GroupVersion.Group || kind != v1alpha1.ParametersKind {
		return nil, Problem{field, fmt.Sprintf("%q of the group %q is not supported; write group: %s and kind: %s", kind, group, v1alpha1.GroupVersion.Group, v1alpha1.ParametersKind)}
	}
	if namespace == "" {
		return nil, Problem{field + ".namespace", "it is missing; write the namespace of the FleetParameters"}
	}
	parameters := find(namespace, name)
	if parameters == nil {
		return nil, Problem{field, fmt.Sprintf("the FleetParameters %s/%s do not exist; create them, or remove the reference", namespace, name)}
	}
	return parameters, nil
}

// OfClass follows a class's parametersRef, if it has one. An error is a Problem.
func (find ParametersFinder) OfClass(class *gatewayv1.GatewayClass) (*v1alpha1.FleetParameters, error) {
	ref := class.Spec.ParametersRef
	if ref == nil {
		return nil, nil
	}
	return find.follow("spec.parametersRef", ref.Group, ref.Kind, string(ptr.Deref(ref.Namespace, "")), ref.Name)
}

// OfGateway follows a Gateway's parametersRef, if it has one. An error is a Problem.
func (find ParametersFinder) OfGateway(gateway *gatewayv1.Gateway) (*v1alpha1.FleetParameters, error) {
	if gateway.Spec.Infrastructure == nil || gateway.Spec.Infrastructure.ParametersRef == nil {
		return nil, nil
	}
	ref := gateway.Spec.Infrastructure.ParametersRef
	return find.follow("spec.infrastructure.parametersRef", ref.Group, ref.Kind, gateway.Namespace, ref.Name)
}

func fieldsOf(spec v1alpha1.FleetParametersSpec) map[string]any {
	fields := map[string]any{}
	convert(spec, &fields)
	return fields
}

// convert cannot fail, since the parameters were read from JSON and have the fleet's own types.
func convert(from, to any) {
	text, _ := json.Marshal(from)
	_ = json.Unmarshal(text, to)
}
