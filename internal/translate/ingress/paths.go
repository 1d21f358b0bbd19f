package ingress

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// location is a path that an Ingress holds on a host. A host's own "/" may have no service, and AnyHost's no Ingress.
type location struct {
	path
	in     *Ingress
	canary *location
}

type pathKey struct {
	text  string
	exact bool
}

func (p *path) key() pathKey { return pathKey{p.text, p.exact} }

func (l *location) backend() backend.Name {
	return backend.Name{Namespace: l.in.Object.Namespace, Service: l.service, Port: l.port, ClusterIP: l.in.config.ClusterIP}
}

// pathsOn lists an Ingress's paths on the host.
func (b *hostBuilder) pathsOn(in *Ingress) []*location {
	if in.catchAll {
		return []*location{{path: *in.fallback, in: in}}
	}
	var locations []*location
	for _, r := range in.rules {
		for _, p := range r.paths {
			if r.host == b.name {
				locations = append(locations, &location{path: p, in: in})
			}
		}
	}
	return locations
}

// locations gives each path to its oldest claimant, and the host a "/". They come in the order in which regular
// expressions are tried: the longest text first, and then the greatest.
func (b *hostBuilder) locations() []*location {
	var claims, locations []*location
	for _, catchAll := range []bool{true, false} {
		for _, in := range b.mains {
			if in.catchAll == catchAll {
				claims = append(claims, b.pathsOn(in)...)
			}
		}
	}
	rivals := map[pathKey][]*location{}
	for _, l := range claims {
		rivals[l.key()] = append(rivals[l.key()], l)
	}
	for _, first := range claims {
		if rivals[first.key()][0] != first {
			continue
		}
		l := b.holder(rivals[first.key()])
		if len(locations) >= merge.MaxPaths {
			l.closed = true
			b.report(l.in, "spec.rules", problem.OverLimit, problem.Refused,
				fmt.Sprintf("%s has %d paths already, so further ones get 404", b.title(), merge.MaxPaths), "use prefixes, or more hosts")
		}
		if len(locations) < merge.MaxPlaces || l.text == "/" {
			locations = append(locations, l)
		} else if l.in.config.Guards != nil && b.wide.Closed == 0 {
			b.wide.Close(l.in.Party(), http.StatusNotFound, "spec.rules", "its access-controlled paths exceed the host's limit on paths")
		}
	}
	if rivals[pathKey{text: "/"}] == nil {
		locations = append(locations, b.root())
	}
	slices.SortStableFunc(locations, func(x, y *location) int {
		return cmp.Or(cmp.Compare(len(y.text), len(x.text)), cmp.Compare(y.text, x.text))
	})
	return locations
}

// root is the "/" of a host that has none. It has the annotations and the default backend of the oldest Ingress.
func (b *hostBuilder) root() *location {
	var claims []*location
	for _, in := range b.mains {
		l := &location{path: path{text: "/", rule: -1}, in: in}
		if in.fallback != nil {
			l.path = *in.fallback
		}
		claims = append(claims, l)
	}
	if b.name == route.AnyHost {
		return &location{path: path{text: "/", rule: -1}}
	}
	return heir(claims)
}

func (l *location) isClosed() bool { return l.closed || l.in != nil && l.in.dropped() }

// guards are none where there is no backend to keep a request from.
func (b *hostBuilder) guards(l *location) route.GuardIDs {
	if l.in == nil || l.service == "" && !l.closed && b.Spec.DefaultBackendService == nil {
		return nil
	}
	return b.wide.Guards(l.in.config, l.in.config.GuardsAt(l.text))
}

// heir is the first claim to a path. If that one cannot be served and has no guard, it is the next claim of the same namespace.
func heir(claims []*location) *location {
	first := claims[0]
	if !first.isClosed() || first.in.config.Guards != nil {
		return first
	}
	for _, l := range claims[1:] {
		if !l.isClosed() && l.in.Object.Namespace == first.in.Object.Namespace && l.in.config.GuardsAt(l.text).Cover(first.in.config.GuardsAt(l.text)) {
			return l
		}
	}
	return first
}

// holder chooses among the claims to one path, and tells the others. An open claim does not outrank a younger one that
// guards the same backend.
func (b *hostBuilder) holder(claims []*location) *location {
	holder, why, effect := heir(claims), "which came first", problem.Same
	if holder != claims[0] {
		why = "since this one cannot serve it"
	}
	for _, l := range claims {
		if holder.in.config.Guards == nil && l.in.config.Guards != nil && (b.shareBackend(l, holder) || b.shareBackend(l, claims[0])) {
			holder, why, effect = l, "which restricts access to the same backend", problem.Differs
		}
	}
	for _, l := range claims {
		if l != holder {
			p := l.in.problem(l.field("path"), problem.Conflict, effect,
				fmt.Sprintf("%s on %s is served by %s, %s", value.Quote(l.text), b.title(), holder.in.Object, why), "remove one of the two")
			p.Other, p.Duplicate = holder.in.Object, holder.in != l.in && l.rule >= 0 && holder.rule >= 0
			b.Problems = append(b.Problems, p)
		}
	}
	return holder
}

// shareBackend knows that one of the two may give the port's name, and the other its number.
func (b *hostBuilder) shareBackend(x, y *location) bool {
	if x.in.Object.Namespace != y.in.Object.Namespace || x.service != y.service {
		return false
	}
	if x.port == y.port {
		return true
	}
	one, _ := b.Backends.Port(b.objects, x.backend(), corev1.ProtocolTCP)
	other, _ := b.Backends.Port(b.objects, y.backend(), corev1.ProtocolTCP)
	return one != nil && other != nil && one.Port.Port == other.Port.Port
}

// ignoreDoubtfulCanaries keeps an Ingress with an invalid canary annotation from serving as a main Ingress, where it would take
// requests from a guard.
func (b *hostBuilder) ignoreDoubtfulCanaries() {
	if !slices.ContainsFunc(b.mains, func(in *Ingress) bool {
		return !in.config.MaybeCanary && (in.config.GuardsAt("/") != nil || in.config.Guards != nil)
	}) {
		return
	}
	b.mains = slices.DeleteFunc(b.mains, func(in *Ingress) bool {
		if in.config.MaybeCanary {
			b.report(in, b.annotations.Table.Field("canary"), problem.InvalidValue, problem.Refused,
				fmt.Sprintf("it may be meant as a canary, and %s has access controls, so the Ingress is ignored on that host", b.title()), `write canary: "true", or remove it`)
		}
		return in.config.MaybeCanary
	})
}

func (b *hostBuilder) title() string {
	if b.name == route.AnyHost {
		return "unknown hosts"
	}
	return b.name
}

func (b *hostBuilder) attachCanaries(locations []*location) {
	if len(b.canaries) == 0 {
		return
	}
	held := map[pathKey]*location{}
	for _, l := range locations {
		if l.service != "" && !l.closed {
			held[l.key()] = l
		}
	}
	for _, in := range b.canaries {
		for _, l := range b.pathsOn(in) {
			switch main := held[l.key()]; {
			case l.isClosed() && in.config.Guards == nil:
			case main == nil:
				b.report(in, l.field("path"), problem.NoEffect, problem.Same,
					fmt.Sprintf("no other Ingress has %s with this pathType on %s, and a canary serves nothing without a main Ingress", value.Quote(l.text), b.title()),
					"give it the host, path and pathType of the main Ingress")
			case main.canary != nil:
				b.report(in, l.field("path"), problem.Conflict, problem.Same,
					fmt.Sprintf("this path already has the older canary %s", main.canary.in.Object), "keep one canary for a path")
			default:
				main.canary = l
			}
		}
	}
}
