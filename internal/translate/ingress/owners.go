package ingress

import (
	"fmt"
	"slices"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/ingress/annotation"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

func (f *Fleet) hasOneOwner(name string) bool {
	return name != route.AnyHost && f.spec.HostSharing != v1alpha1.HostSharingOpen && f.bindings.Of(annotation.AsWritten(name)) == nil
}

// owner is the namespace of the oldest of a name's Ingresses, which come sorted. A canary serves nothing alone, and so
// owns nothing. Nor does an alias of a host that is another namespace's.
func (f *Fleet) owner(name string, ingresses []*Ingress, world World) string {
	if !f.hasOneOwner(name) || !slices.ContainsFunc(ingresses, func(in *Ingress) bool { return in.Object.Namespace != ingresses[0].Object.Namespace }) {
		return ""
	}
	for _, doubtful := range []bool{false, true} {
		for _, in := range ingresses {
			if in.config.Canary == nil && in.config.MaybeCanary == doubtful && (in.hasRule(name) || f.ownsARule(in, world)) {
				return in.Object.Namespace
			}
		}
	}
	return ""
}

func (f *Fleet) ownsARule(in *Ingress, world World) bool {
	return slices.ContainsFunc(in.rules, func(r rule) bool {
		return !f.hasOneOwner(r.host) || !slices.ContainsFunc(world.Ingresses(r.host), func(other *Ingress) bool {
			return other.Object.Namespace != in.Object.Namespace && other.config.Canary == nil && Older(other, in) < 0 && other.hasRule(r.host)
		})
	})
}

func (b *hostBuilder) isForeign(in *Ingress) bool {
	return b.owner != "" && b.owner != in.Object.Namespace
}

func (b *hostBuilder) reportForeign(in *Ingress, field string) {
	host := annotation.AsWritten(b.name)
	p := in.problem(field, problem.NotAllowed, problem.Refused,
		fmt.Sprintf("%s belongs to namespace %s, which has its oldest Ingress, so this Ingress does nothing there", value.Quote(host), b.owner),
		"use another host, or have the fleet's hostBindings give it to both namespaces")
	if hostName.MatchString(host) {
		p.Need = problem.Need{Host: host, Owner: b.owner}
	}
	b.Problems = append(b.Problems, p)
}

func (in *Ingress) bound(field, host string) problem.Problem {
	p := in.problem(field, problem.NotAllowed, problem.Refused, value.Quote(host)+" is bound to other namespaces, so it is set aside",
		"use another host, or have this namespace added to the fleet's hostBindings")
	if hostName.MatchString(host) {
		p.Need = problem.Need{Host: host}
	}
	return p
}

func (in *Ingress) hostField(host string) string {
	at := slices.IndexFunc(in.rules, func(r rule) bool { return r.host == host })
	return fmt.Sprintf("spec.rules[%d].host", in.rules[at].number)
}
