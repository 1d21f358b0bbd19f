package ingress

import (
	"fmt"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Owner is the one namespace that may use a name; empty if the fleet says who may, or no other wants to. A canary serves
// nothing alone, and so claims nothing. Nor does an alias of a host that is another namespace's.
func (t *Translator) Owner(name string, objects Reader) string {
	ingresses, claims := objects.Ingresses(name), objects.Claims(name)
	// A rule for a wildcard would take the names of an alias or a route that is spelt the same.
	if domain, ok := strings.CutPrefix(name, route.OneLabel); ok {
		ingresses, claims = slices.Concat(ingresses, objects.Ingresses(route.AnyDepth+domain)), objects.Claims(route.AnyDepth+domain)
	}
	if claims == nil && !slices.ContainsFunc(ingresses, func(in *Ingress) bool { return in.Object.Namespace != ingresses[0].Object.Namespace }) {
		return ""
	}
	for _, in := range ingresses {
		if in.config.Canary == nil && (in.hasRule(name) || t.ownsARule(in, objects)) {
			claims = append(claims, merge.Claim{Origin: in.Origin, Weak: in.config.MaybeCanary})
		}
	}
	return t.Hosts.Owner(name, claims)
}

func (t *Translator) ownsARule(in *Ingress, objects Reader) bool {
	return slices.ContainsFunc(in.rules, func(r rule) bool {
		return !t.Hosts.HasOneOwner(r.host) || !slices.ContainsFunc(objects.Ingresses(r.host), func(other *Ingress) bool {
			return other.Object.Namespace != in.Object.Namespace && other.config.Canary == nil && older(other, in) < 0 && other.hasRule(r.host)
		})
	})
}

func (b *hostBuilder) isForeign(in *Ingress) bool {
	return b.owner != "" && b.owner != in.Object.Namespace
}

func (b *hostBuilder) reportForeign(in *Ingress, field string) {
	host := route.AsWritten(b.name)
	p := in.problem(field, problem.NotAllowed, problem.Refused,
		fmt.Sprintf("%s belongs to namespace %s, which has its oldest Ingress or route, so this Ingress is ignored on that host", value.Quote(host), b.owner),
		"use another host, or bind it to both namespaces in the fleet's spec.hostBindings")
	if hostName.MatchString(host) {
		p.Need = problem.Need{Host: host, Owner: b.owner}
	}
	b.Problems = append(b.Problems, p)
}

func (in *Ingress) bound(field, host string) problem.Problem {
	p := in.problem(field, problem.NotAllowed, problem.Refused, value.Quote(host)+" is bound to other namespaces, so this Ingress is ignored on that host",
		"use another host, or add this namespace to the fleet's spec.hostBindings")
	if hostName.MatchString(host) {
		p.Need = problem.Need{Host: host}
	}
	return p
}

func (in *Ingress) hostField(host string) string {
	at := slices.IndexFunc(in.rules, func(r rule) bool { return r.host == host })
	return fmt.Sprintf("spec.rules[%d].host", in.rules[at].number)
}
