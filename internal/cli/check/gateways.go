package check

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Service is the verdict on an object of Gateway API. It is compared with the object's own spec, since ingress-nginx serves none.
type Service string

// The verdicts, from the best to the worst.
const (
	Served Service = "served"
	// Shadowed waits for an Ingress to give up a path, as is meant during a move.
	Shadowed Service = "shadowed"
	// Unguarded is served, and requests may reach its backends past a guard, now or once an Ingress goes.
	Unguarded Service = "unguarded"
	Partial   Service = "partial"
	Unserved  Service = "unserved"
)

// GatewaySummary counts objects of Gateway API by verdict.
type GatewaySummary struct {
	Served    int `json:"served"`
	Shadowed  int `json:"shadowed"`
	Unguarded int `json:"unguarded"`
	Partial   int `json:"partial"`
	Unserved  int `json:"unserved"`
}

func (s *GatewaySummary) count(verdict Service) {
	*map[Service]*int{Served: &s.Served, Shadowed: &s.Shadowed, Unguarded: &s.Unguarded, Partial: &s.Partial, Unserved: &s.Unserved}[verdict]++
}

// String gives all the counts.
func (s GatewaySummary) String() string {
	return fmt.Sprintf("%d served, %d shadowed, %d unguarded, %d partial, %d unserved", s.Served, s.Shadowed, s.Unguarded, s.Partial, s.Unserved)
}

// GatewayObject is the verdict on a Gateway, a ListenerSet, a route or a policy.
type GatewayObject struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	manifest.Position
	// Fleets are those that it belongs to.
	Fleets   []string  `json:"fleets"`
	Verdict  Service   `json:"verdict"`
	Findings []Finding `json:"findings"`
}

var examinedKinds = slices.Concat([]string{object.Gateway, object.ListenerSet}, gatewayapi.RouteKinds, []string{object.BackendTLSPolicy, object.ReferenceGrant})

// gatewayResult is what all fleets together have to say of an object.
type gatewayResult struct {
	fleets   []string
	served   bool
	problems []problem.Problem
}

// gatewayResults has the objects that belong to some fleet.
type gatewayResults map[object.Ref]*gatewayResult

func (all gatewayResults) add(in preview.Input, routes *preview.Routes, changed []changedGuard, ofHosts hostProblems) {
	if !routes.ServesGateways() {
		return
	}
	classes, rejections := in.Classes(), in.Refusals(routes.Fleet)
	for _, obj := range in.AllOfGatewayAPI(examinedKinds...) {
		ref, status := obj.Ref(), routes.Status(obj.Ref())
		if status == nil {
			continue
		}
		if all[ref] == nil {
			all[ref] = &gatewayResult{}
		}
		s, own := all[ref], routes.Problems(obj)
		s.fleets = append(s.fleets, routes.Resource.Name)
		s.problems = slices.Concat(s.problems, own, ofHosts[ref])
		s.served = s.served || serves(status) && rejections == nil
		switch {
		case obj.GroupKind == manifest.Gateway:
			s.problems = append(s.problems, rejections...)
		case rejections != nil:
			s.problems = append(s.problems, problem.Problem{
				Field: "spec", Cause: problem.UnusableObject, Effect: problem.Dropped, Reason: routes.Gateway().String() + " gets no fleet", Fix: "see its findings",
			})
		case status.Parents != nil:
			s.problems = slices.Concat(s.problems, gateway.ServedOpen(obj.GatewayValue(), routes.AnnotationPrefix(), classes.IsForeign),
				inheritedByRoute(changed, routes.AnnotationPrefix(), obj.GatewayValue(), own))
		}
	}
}

func serves(status *gateway.Status) bool {
	return len(status.Attached) > 0 || meta.IsStatusConditionTrue(status.Conditions, string(gatewayv1.GatewayConditionProgrammed)) ||
		slices.ContainsFunc(status.Ancestors, func(a gatewayv1.PolicyAncestorStatus) bool {
			return meta.IsStatusConditionTrue(a.Conditions, string(gatewayv1.PolicyConditionAccepted))
		})
}

func (s *gatewayResult) verdict() Service {
	has := func(test func(problem.Problem) bool) bool { return slices.ContainsFunc(s.problems, test) }
	switch {
	case !s.served:
		return Unserved
	case problem.Verdict(s.problems) == problem.Unsupported:
		return Partial
	case has(func(p problem.Problem) bool { return p.Cause == gateway.Unguarded || p.Cause == gateway.LostGuard }):
		return Unguarded
	case has(func(p problem.Problem) bool { return p.Cause == gateway.Shadowed }):
		return Shadowed
	}
	return Served
}

func (r *Report) addGatewayObjects(in preview.Input, all gatewayResults) {
	for _, p := range in.Strays(func(ref object.Ref) bool { return all[ref] != nil && all[ref].fleets != nil }) {
		// What belongs to no fleet does not belong to the chosen one.
		if all[p.Object] == nil && in.FleetName == "" && in.Class == "" {
			all[p.Object] = &gatewayResult{}
		}
		if s := all[p.Object]; s != nil {
			s.problems = append(s.problems, p)
		}
	}
	classes := in.Classes()
	for _, obj := range in.AllOfGatewayAPI(examinedKinds...) {
		switch s := all[obj.Ref()]; {
		case in.Namespace != "" && obj.Namespace != in.Namespace:
		case s != nil:
			r.Summary.GatewayAPI.count(s.verdict())
			r.GatewayAPI = append(r.GatewayAPI, GatewayObject{obj.Kind, obj.Namespace, obj.Name, obj.Position, append([]string{}, s.fleets...), s.verdict(), findings(obj, s.problems)})
		case obj.Kind != object.ReferenceGrant:
			r.Skipped = append(r.Skipped, Skipped{obj.Kind, obj.Namespace, obj.Name, whyNoFleet(obj, classes)})
		}
	}
}

func whyNoFleet(obj *manifest.Object, classes preview.Classes) string {
	switch {
	case obj.Kind == object.BackendTLSPolicy:
		return "no route that was examined uses its target"
	case obj.GroupKind != manifest.Gateway:
		return "none of its parents was examined"
	case classes.Ours(preview.ClassOf(obj)):
		return "it belongs to another fleet"
	}
	return fmt.Sprintf("its class is %q, which is neither tidegate nor any fleet's spec.gateway.className", preview.ClassOf(obj))
}
