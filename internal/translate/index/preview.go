package index

import (
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Preview gives the problems that an Ingress would have if it were set. It changes nothing. An old Ingress wins every
// conflict, so what an edit of it would take from others is listed too, under the field "spec.rules".
func (x *Index) Preview(obj *networkingv1.Ingress) []problem.Problem {
	w := &world{index: x}
	w.preview = x.fleet.Parse(obj, w)
	w.preview.OverLimit = x.quotas[obj.Namespace].wouldRefuse(w.preview)
	own, problems := w.preview.Object, w.preview.Problems()
	for _, name := range w.preview.Names {
		for _, p := range x.fleet.Host(name, w).Problems {
			if p.Object == own {
				problems = append(problems, p)
			} else if loot := x.newlyTaken(p, own); loot != "" {
				problems = append(problems, problem.Problem{
					Object: own, Other: p.Object, Duplicate: true, Field: "spec.rules", Cause: p.Cause, Effect: problem.Same,
					Reason: fmt.Sprintf("it would take %s %s from %s (%s)", loot, name, p.Object, p.Field), Fix: p.Fix,
				})
			}
		}
	}
	return problem.Sorted(problems)
}

// newlyTaken says what another Ingress's problem has it lose to the taker, unless the two are in that conflict already.
func (x *Index) newlyTaken(p problem.Problem, taker object.Ref) string {
	has := func(obj object.Ref, test func(known problem.Problem) bool) bool {
		return slices.ContainsFunc(x.reported[obj], test)
	}
	switch {
	case p.Need.Owner == taker.Namespace && !has(p.Object, func(known problem.Problem) bool { return known.Need.Host == p.Need.Host }):
		return "the host"
	case p.Duplicate && p.Other == taker &&
		!has(p.Object, func(known problem.Problem) bool { return known.Duplicate && known.Field == p.Field }) &&
		!has(taker, func(known problem.Problem) bool { return known.Duplicate && known.Other == p.Object }):
		return "a path on"
	}
	return ""
}
