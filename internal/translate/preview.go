package translate

import (
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Preview gives the problems that an Ingress would have if it were the fleet's. It changes nothing. An old Ingress wins
// every conflict, so what an edit of it would take from others is listed too, under the field "spec.rules".
func (d *Driver) Preview(obj *networkingv1.Ingress) []problem.Problem {
	r := d.newReader()
	r.previewing = true
	in := d.parse(obj, r)
	in.OverLimit = d.quotas.WouldExceed(&in.Usage)
	r.instead = in
	problems := in.Problems()
	for _, name := range in.Names {
		var found []problem.Problem
		if failure := d.protect(func() { found = d.fleet.Host(name, r).Problems }); failure != nil {
			return d.placeholder(obj, failure).Problems()
		}
		for _, p := range found {
			if p.Object == in.Object {
				problems = append(problems, p)
			} else if taken := d.newlyTaken(p, in.Object); taken != "" {
				problems = append(problems, problem.Problem{
					Object: in.Object, Other: p.Object, Duplicate: true, Field: "spec.rules", Cause: p.Cause, Effect: problem.Same,
					Reason: fmt.Sprintf("it would take %s %s from %s (%s)", taken, name, p.Object, p.Field), Fix: p.Fix,
				})
			}
		}
	}
	return problem.Sorted(problems)
}

// newlyTaken says what another Ingress loses to the taker according to its problem p. It is empty if the two are in that
// conflict already.
func (d *Driver) newlyTaken(p problem.Problem, taker object.Ref) string {
	has := func(obj object.Ref, test func(known problem.Problem) bool) bool {
		return slices.ContainsFunc(d.reported[obj], test)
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
