package convert

import (
	"fmt"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// checkOrder finds the regexes that come before a path only by their length. Between an Ingress and a route the literal
// beginning counts, so such a pair keeps its order only while both are in one API.
func (h *host) checkOrder() {
	leads := make([]string, len(h.Rules))
	for i, r := range h.Rules {
		leads[i] = route.Lead(r.Path)
	}
	reported := map[[2]*source]bool{}
	for i := range h.Rules {
		regex := &h.Rules[i]
		owner := h.c.sourceOf(regex)
		if owner == nil || regex.Type != route.Regex || regex.Written != nil || regex.Within != nil || !value.LooksLikeRegex(regex.Path) {
			continue
		}
		for j := i + 1; j < len(h.Rules); j++ {
			later := &h.Rules[j]
			other := h.c.sourceOf(later)
			pair := [2]*source{owner, other}
			if other == nil || reported[pair] || !owner.chosen && !other.chosen || !strings.HasPrefix(leads[j], leads[i]) || later.Path == "/" && !other.hasRoot() {
				continue
			}
			reported[pair] = true
			reason := fmt.Sprintf("on %s, %s comes before %s of %s only while both are Ingresses or both are routes", h.title(), value.Quote(regex.Path), value.Quote(later.Path), other.Object)
			fix := "migrate that path first"
			if leads[j] != leads[i] {
				fix = "migrate both in one step"
			}
			if later.GuardIDs.Cover(regex.GuardIDs) && regex.DirectStatus() == 0 {
				h.note(owner, "spec.rules", reason, fix)
				continue
			}
			h.report(owner, "spec.rules", reason+", and the second path lacks the first one's access controls", fix)
			if leads[j] != leads[i] {
				h.neverReplaces = append(h.neverReplaces, pair)
			}
		}
	}
}

// hasRoot reports whether the Ingress has a "/" path of its own, rather than a synthetic one.
func (s *source) hasRoot() bool {
	return slices.ContainsFunc(s.Spec.Rules, func(r networkingv1.IngressRule) bool {
		return r.HTTP != nil && slices.ContainsFunc(r.HTTP.Paths, func(p networkingv1.HTTPIngressPath) bool { return p.Path == "/" || p.Path == "" })
	})
}
