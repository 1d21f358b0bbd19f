package gateway

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// LostGuard is the cause of a problem that removing an Ingress, or one of its paths, would bring about.
const LostGuard problem.Cause = "LostGuard"

// Handover compares what serves a name on a port before and after a change to an Ingress. It has a problem for each route that would
// get requests of the Ingress with fewer guards than they have now. after has its Next folded in, and may be nil.
func (t *Translator) Handover(ingress object.Ref, before, after *route.Host, port int, objects Reader) (problems []problem.Problem) {
	if before == nil || after == nil {
		return nil
	}
	before, after = onPort(before, port), onPort(after, port)
	for i := range before.Rules {
		old := &before.Rules[i]
		if old.Source != ingress || old.Filler && len(old.Backends) == 0 || old.IsImplied() {
			continue
		}
		for _, heir := range heirs(before, i, after) {
			missing := t.missing(heir, old)
			if missing == "" && before.Server.GuardsHost() && (after.Server == nil || !sameHostGuards(before.Server, after.Server)) {
				missing = hostGuards
			}
			if missing == "" || replaces(heir.Source, ingress, before.Name, objects) {
				continue
			}
			problems = append(problems, problem.Problem{
				Object: ingress, Other: heir.Source, Field: "spec.rules", Cause: LostGuard, Effect: problem.Differs,
				Reason: fmt.Sprintf("without its path %s on %s, those requests would go to %s, which lacks its %s", value.Quote(old.Path), hostTitle(before.Name), heir.Source, missing),
				Fix:    fmt.Sprintf("first give the route the same annotations, or set %s on it to %q", ReplacesAnnotation, ingress.Name),
			})
		}
	}
	return problem.Sorted(problems)
}

// onPort has only the rules of one port, and not their conditions on it.
func onPort(host *route.Host, port int) *route.Host {
	narrow := *host
	narrow.Rules = nil
	for _, r := range host.Rules {
		if len(r.Conditions) > 0 && r.Conditions[0].On == route.OnPort {
			if r.Conditions[0].Value != strconv.Itoa(port) {
				continue
			}
			r.Conditions = r.Conditions[1:]
		}
		narrow.Rules = append(narrow.Rules, r)
	}
	return &narrow
}

// heirs are the rules of routes that would newly pass some requests of a host's rule to a backend.
func heirs(before *route.Host, at int, after *route.Host) (found []*route.Rule) {
	own := spanOf(&before.Rules[at])
	for i := range after.Rules {
		r := &after.Rules[i]
		if !spanOf(r).meets(own) {
			continue
		}
		both := own
		if spanOf(r).beats(own) {
			both = spanOf(r)
		}
		taken := slices.ContainsFunc(before.Rules[:at], func(earlier route.Rule) bool {
			return spanOf(&earlier).holds(both) || earlier.Source == r.Source && reflect.DeepEqual(earlier.Match, r.Match)
		})
		if !taken && r.Source.Kind != object.Ingress && r.Source.Name != "" && len(r.Backends) > 0 {
			found = append(found, r)
		}
		if spanOf(r).holds(own) {
			break
		}
	}
	return found
}

func sameHostGuards(a, b *route.Server) bool {
	return reflect.DeepEqual(a.ClientAuth, b.ClientAuth) && reflect.DeepEqual(route.Denials(a.Snippet), route.Denials(b.Snippet))
}

func replaces(heir, ingress object.Ref, name string, objects Reader) bool {
	for name := range Outwards(name) {
		if slices.ContainsFunc(objects.Routes(name), func(r *Route) bool { return r.Object == heir && r.mayReplace(ingress) }) {
			return true
		}
	}
	return false
}
