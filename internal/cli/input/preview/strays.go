package preview

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Strays are the problems that no fleet reports, since they keep an object from reaching one: an absent parent, or a
// misspelt field. judged says whether some fleet has a status for an object.
func (in Input) Strays(judged func(object.Ref) bool) (problems []problem.Problem) {
	classes := in.Classes()
	for _, obj := range in.AllOfGatewayAPI(slices.Concat([]string{object.Gateway, object.ListenerSet, object.ReferenceGrant, object.BackendTLSPolicy}, gatewayapi.RouteKinds)...) {
		value := obj.GatewayValue()
		report := func(field string, cause problem.Cause, reason, fix string) {
			effect := problem.Dropped
			if judged(obj.Ref()) {
				effect = problem.Unsupported
			}
			problems = append(problems, problem.Problem{Object: obj.Ref(), Field: field, Cause: cause, Effect: effect, Reason: reason, Fix: fix})
		}
		parents, placed := gateway.NamedParents(value), judged(obj.Ref())
		for _, parent := range parents {
			switch {
			case parent.OfMesh, in.GatewayObject(parent.Ref) != nil, in.PartialGateways:
				placed = true
			case in.Live:
				report(parent.Field, problem.MissingObject, parent.String()+" does not exist", "create it, or correct the name and the namespace")
			default:
				report(parent.Field, problem.MissingObject, parent.String()+" is not in the input", "add its file, or correct the name and the namespace")
			}
		}
		switch {
		case placed, obj.GroupKind == manifest.Gateway && classes.Known(ClassOf(obj)):
		case value.Unread != "":
			report(value.Unread, problem.UnknownName, "there is no such field, or its value is of the wrong type, so the object is rejected", "check its spelling and its indentation")
		case obj.GroupKind == manifest.Gateway && len(validation.IsDNS1123Subdomain(ClassOf(obj))) > 0:
			report("spec.gatewayClassName", problem.InvalidValue, fmt.Sprintf("%.80q is not a valid name for a GatewayClass", ClassOf(obj)), "write tidegate, or a fleet's spec.gateway.className")
		case parents == nil && slices.Contains(gatewayapi.RouteKinds, obj.Kind):
			report("spec.parentRefs", problem.InvalidValue, "the route has no parentRefs, so no Gateway serves it", "name a Gateway")
		}
	}
	return problems
}
