package gateway

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
)

// On a shared fleet, a route must not take over requests that an Ingress guards, unless it has the same guards. This file
// holds such rules back.

// withoutGuarded leaves out the rules that would take requests past a guard of a wider host, which may be nil.
func (b *hostBuilder) withoutGuarded(rules []placed, above *route.Host) []placed {
	if above == nil {
		return rules
	}
	origins := b.objects.IngressOrigins(above.Name)
	return slices.DeleteFunc(rules, func(r placed) bool {
		yields := func(source object.Ref) bool {
			return slices.ContainsFunc(origins, func(ingress merge.Origin) bool { return ingress.Object == source && !b.mayKeep(ingress, r.Route) })
		}
		if s := above.Server; s.GuardsHost() && !yields(s.Source) && !r.mayReplace(s.Source) && (b.server == nil || !sameHostGuards(s, b.server)) {
			b.holdBack(r, s.Source, hostGuards)
			return true
		}
		return b.isHeldBack(r, above.Rules, yields)
	})
}

// mayKeep reports whether the Ingress of a wider host can have a claim to the name's requests. Otherwise a guard would be all
// that it takes to get those of another namespace.
func (b *hostBuilder) mayKeep(ingress merge.Origin, r *Route) bool {
	if ingress.Object.Namespace == r.Object.Namespace {
		return true
	}
	cameLater := !r.Created.Equal(ingress.Created) && merge.Older(r.Origin, ingress) < 0
	return b.Hosts.Bindings.Allow(ingress.Object.Namespace, route.AsWritten(b.name)) && (!cameLater || !b.Hosts.HasOneOwner(b.name))
}

const hostGuards = "client certificates or server snippet"

func (r *Route) mayReplace(ingress object.Ref) bool {
	return ingress.Namespace == r.Object.Namespace && slices.Contains(r.replaces, ingress.Name)
}

// isHeldBack looks at the rules that would otherwise take the rule's requests. yields, if not nil, tells the Ingresses whose
// guards do not count.
func (b *hostBuilder) isHeldBack(r placed, others []route.Rule, yields func(object.Ref) bool) bool {
	own := spanOf(&r.Rule)
	for i := range others {
		other := &others[i]
		if !spanOf(other).meets(own) || other.Source.Name == "" || yields != nil && yields(other.Source) {
			continue
		}
		if missing := b.missing(&r.Rule, other); missing != "" && !r.mayReplace(other.Source) {
			b.holdBack(r, other.Source, missing)
			return true
		}
		if spanOf(other).holds(own) {
			break
		}
	}
	return false
}

func (b *hostBuilder) holdBack(r placed, ingress object.Ref, missing string) {
	b.report(r.Route, r.field, HeldBack, fmt.Sprintf("it would take over requests on %s from %s without its %s, so the Ingress keeps them", hostTitle(b.name), ingress, missing),
		fmt.Sprintf("give the route the same annotations, or set %s to %q on a route in namespace %s", ReplacesAnnotation, ingress.Name, ingress.Namespace)).Other = ingress
}

// missing names the guards of an Ingress's rule that a route's lacks.
func (t *Translator) missing(own, other *route.Rule) string {
	var names []string
	lacks := func(name string, has, same bool) {
		if has && !same {
			names = append(names, name)
		}
	}
	if !own.GuardIDs.Cover(other.GuardIDs) {
		lacks("IP allowlist or denylist", other.Allow != nil || other.Deny != nil, reflect.DeepEqual(own.Allow, other.Allow) && reflect.DeepEqual(own.Deny, other.Deny))
		lacks("password", other.BasicAuth != nil, reflect.DeepEqual(own.BasicAuth, other.BasicAuth))
		lacks("auth-url", other.ExternalAuth != nil, reflect.DeepEqual(own.ExternalAuth, other.ExternalAuth))
		lacks("ModSecurity rules", other.ModSecurity != nil, reflect.DeepEqual(own.ModSecurity, other.ModSecurity))
		lacks("access controls", names == nil, false)
	}
	// These are the statuses of an Ingress whose guard cannot be applied.
	status := other.DirectStatus()
	lacks("access control, which has a configuration error", names == nil && (status == http.StatusForbidden || status == http.StatusServiceUnavailable), false)
	if len(other.Backends) > 0 {
		lacks("rate limit", other.RateLimit != nil, reflect.DeepEqual(own.RateLimit, other.RateLimit))
		lacks("body size limit", other.MaxBody != 0 && other.MaxBody != t.Config.Settings.MaxBody, own.MaxBody != 0 && own.MaxBody <= other.MaxBody)
	}
	return strings.Join(names, " and ")
}

// HoldsBack reports whether an Ingress's rule would keep its requests from a route's that is like own, and comes before it.
func (t *Translator) HoldsBack(other, own *route.Rule) bool {
	return t.missing(own, other) != "" && spanOf(other).meets(spanOf(own))
}
