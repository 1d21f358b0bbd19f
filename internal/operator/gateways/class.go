package gateways

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
)

// The releases of Gateway API whose CRDs Tidegate is known to work with. Others are served as well as they can be.
var oldestBundle, newestBundle = version.MajorMinor(1, 2), version.MajorMinor(1, 7)

// IsOurs reports whether a GatewayClass names Tidegate.
func IsOurs(class *gatewayapi.Object) bool {
	return class.Typed.(*gatewayv1.GatewayClass).Spec.ControllerName == v1alpha1.GatewayController
}

// IsShared reports whether a class of Tidegate's was made for a fleet. Either of the two marks will do, so that one careless
// edit does not give each of its Gateways a load balancer.
func IsShared(class *gatewayapi.Object) bool {
	owner := metav1.GetControllerOfNoCopy(class)
	return class.GetLabels()[v1alpha1.FleetLabel] != "" || owner != nil && owner.Kind == v1alpha1.Kind
}

// BelongsTo reports whether a class was made for this fleet.
func BelongsTo(class *gatewayapi.Object, resource *v1alpha1.NginxIngressController) bool {
	return IsOurs(class) && (fleet.Owns(resource, class) || class.GetLabels()[v1alpha1.FleetLabel] == fleet.Selector(resource)[v1alpha1.FleetLabel])
}

// ParametersOf returns a class's parameters, if it has any. An error is a fleet.Problem.
func ParametersOf(objects *cache.Cache, class *gatewayapi.Object) (*v1alpha1.FleetParameters, error) {
	typed, find := class.Typed.(*gatewayv1.GatewayClass), &finder{objects: objects}
	if IsShared(class) && typed.Spec.ParametersRef != nil {
		return nil, fleet.Problem{Field: "spec.parametersRef", Message: "the class of a shared fleet cannot have parameters; remove this field, and edit the NginxIngressController instead"}
	}
	parameters, err := fleet.ParametersFinder(find.parameters).OfClass(typed)
	return parameters, cmp.Or(unread(class), err, find.unread)
}

// ClassStatus is that of one of Tidegate's classes.
func ClassStatus(objects *cache.Cache, class *gatewayapi.Object, features []string) Status {
	accepted := Condition(class, gatewayv1.GatewayClassConditionStatusAccepted, true, gatewayv1.GatewayClassReasonAccepted, "each Gateway of the class gets a fleet of its own")
	if IsShared(class) {
		accepted.Message = "the class's Gateways share one fleet"
	}
	if _, err := ParametersOf(objects, class); err != nil {
		accepted = Condition(class, accepted.Type, false, gatewayv1.GatewayClassReasonInvalidParameters, err.Error())
	}
	status := Status{Conditions: []metav1.Condition{accepted, supportedVersion(objects.Listing(), class)}}
	var supported []gatewayv1.SupportedFeature
	for _, name := range slices.Sorted(slices.Values(features)) {
		supported = append(supported, gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(name)})
	}
	status.Fields = map[string]any{"supportedFeatures": supported[:min(len(supported), maxFeatures)]}
	return status
}

func supportedVersion(listing *cache.Listing, class *gatewayapi.Object) metav1.Condition {
	const conditionType = gatewayv1.GatewayClassConditionStatusSupportedVersion
	for _, kind := range gatewayapi.Kinds {
		d := listing.Definition(kind.Name)
		if d == nil {
			continue
		}
		bundle, err := version.ParseGeneric(d.Bundle)
		if d.Version == "" || err != nil || bundle.LessThan(oldestBundle) || bundle.AtLeast(newestBundle.AddMinor(1)) {
			return Condition(class, conditionType, false, gatewayv1.GatewayClassReasonUnsupportedVersion, fmt.Sprintf(
				"the CRD of %s is from the unsupported Gateway API release %q, so some features may not work; install the CRDs of a release from v%s to v%s", kind.Name, d.Bundle, oldestBundle, newestBundle))
		}
	}
	return Condition(class, conditionType, true, gatewayv1.GatewayClassReasonSupportedVersion, "the Gateway API CRDs are from a supported release")
}
