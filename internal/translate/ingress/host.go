package ingress

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/ingress/annotation"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// hostBuilder is one host while its Ingresses are merged.
type hostBuilder struct {
	*Fleet
	Output[route.Host]
	world World
	name  string
	// mains and canaries have a rule for the host, the oldest first.
	mains, canaries []*Ingress
	// leaf is the host's own certificate, or nil.
	leaf *Leaf
	// owner is the one namespace that may use the name; empty if it is shared, or bound by the fleet.
	owner string
	// closed, if not zero, is the status of all paths, since a guard of the whole host cannot be applied.
	closed int
	// denials are those of the server snippet that holds, and clients the Ingress whose client certificates do.
	denials []route.Directive
	clients *Ingress
	// unguarded are the Ingresses that ask for a host-wide guard where another's holds.
	unguarded map[*Ingress]bool
}

// Host makes the record for a name: that of a rule, an alias, or the other spelling of a host.
func (f *Fleet) Host(name string, world World) Output[route.Host] {
	b := f.gather(name, world)
	if len(b.mains) > 0 || name == route.AnyHost {
		b.build()
	} else {
		b.attachCanaries(nil)
	}
	b.furtherName()
	if b.Value != nil {
		b.collectUses()
		if route.IsOneName(name) {
			b.Value.Namespaces = nil
		}
	}
	return b.Output
}

func (f *Fleet) gather(name string, world World) *hostBuilder {
	all := slices.SortedFunc(slices.Values(world.Ingresses(name)), Older)
	claimants := all
	if alias := annotation.AsAlias(name); alias != "" {
		claimants = slices.SortedFunc(slices.Values(slices.Concat(all, world.Ingresses(alias))), Older)
	}
	b := &hostBuilder{Fleet: f, world: world, name: name, owner: f.owner(name, claimants, world)}
	for _, in := range all {
		switch {
		case !in.hasRule(name):
		case b.isForeign(in):
			b.reportForeign(in, in.hostField(name))
		case in.config.Canary != nil:
			b.canaries = append(b.canaries, in)
		default:
			b.mains = append(b.mains, in)
		}
	}
	b.setDoubtfulCanariesAside()
	return b
}

func (b *hostBuilder) report(in *Ingress, field string, cause problem.Cause, effect problem.Effect, reason, fix string) {
	b.Problems = append(b.Problems, in.problem(field, cause, effect, reason, fix))
}

func (b *hostBuilder) build() {
	b.Value = &route.Host{Name: b.name}
	if len(b.bindings) > 0 {
		for _, in := range slices.Concat(b.mains, b.canaries) {
			b.Value.Namespaces = append(b.Value.Namespaces, in.Object.Namespace)
		}
		b.Value.Namespaces = slices.Compact(slices.Sorted(slices.Values(b.Value.Namespaces)))
	}
	b.certificate()
	b.server()
	b.aliasHolder()
	locations := b.locations()
	b.attachCanaries(locations)
	b.appRoot(locations)
	b.routes(locations)
	b.passthrough(locations)
}

func (b *hostBuilder) aliasHolder() *Ingress {
	return b.oldest("server-alias", func(in *Ingress) any { return in.config.Host.Aliases })
}

// oldest finds the Ingress whose value holds for the host, and tells those that wanted another. It is nil if none has one.
func (b *hostBuilder) oldest(name string, get func(*Ingress) any) (winner *Ingress) {
	for _, in := range b.mains {
		switch wanted := get(in); {
		case wanted == nil || reflect.ValueOf(wanted).IsZero() || in.OverLimit:
		case winner == nil:
			winner = in
		case !reflect.DeepEqual(wanted, get(winner)):
			b.report(in, annotation.Table.Field(name), problem.Conflict, problem.Same,
				fmt.Sprintf("it is ignored on %s, where that of the older %s holds", b.name, winner.Object), "give both the same value, or keep it on one")
		}
	}
	return winner
}

// appRoot is that of the longest path that has one.
func (b *hostBuilder) appRoot(locations []*location) {
	for _, l := range locations {
		if l.in == nil || l.in.config.Host.AppRoot == "" || l.in.catchAll || l.in.dropped() {
			continue
		}
		if b.Value.AppRoot = cmp.Or(b.Value.AppRoot, l.in.config.Host.AppRoot); b.Value.AppRoot != l.in.config.Host.AppRoot {
			b.report(l.in, annotation.Table.Field("app-root"), problem.Conflict, problem.Same,
				fmt.Sprintf("it is ignored on %s, where that of an Ingress with a longer path holds", b.name), "keep it on one Ingress")
		}
	}
}

// furtherName makes the record for a name that Ingresses ask for beside their rules, unless it has rules itself.
func (b *hostBuilder) furtherName() {
	type claim struct {
		in               *Ingress
		host, annotation string
	}
	var claims []claim
	for _, in := range b.world.Ingresses(b.name) {
		_, alias := slices.BinarySearch(in.config.Host.Aliases, b.name)
		for _, r := range in.rules {
			switch {
			case r.host == b.name || in.config.Canary != nil:
			case in.config.Host.WWW && wwwTwin(r.host) == b.name:
				claims = append(claims, claim{in, r.host, "from-to-www-redirect"})
			case alias:
				claims = append(claims, claim{in, r.host, "server-alias"})
			}
		}
	}
	// NGINX gives a name to its first server, and ingress-nginx writes the redirects and then the hosts by name.
	slices.SortFunc(claims, func(x, y claim) int {
		return cmp.Or(cmp.Compare(x.annotation, y.annotation), cmp.Compare(x.host, y.host), Older(x.in, y.in))
	})
	holder, heard := "a rule", map[*Ingress]bool{}
	for _, c := range claims {
		alias := c.annotation == "server-alias"
		if b.Value != nil {
			if holder != c.host && !heard[c.in] {
				heard[c.in] = true
				b.report(c.in, annotation.Table.Field(c.annotation), problem.Conflict, problem.Same,
					fmt.Sprintf("%s does not lead to %s, since %s has that name", value.Quote(annotation.AsWritten(b.name)), c.host, holder), "remove one of the two")
			}
			continue
		}
		owner := b.gather(c.host, b.world)
		if !slices.Contains(owner.mains, c.in) || alias && c.in != owner.aliasHolder() {
			continue
		}
		if b.isForeign(c.in) {
			b.reportForeign(c.in, annotation.Table.Field(c.annotation))
			continue
		}
		owner.build()
		b.Value, holder = owner.under(b.name, c.in, alias), c.host
	}
}

// under gives the host another name, which serves it or redirects to it.
func (b *hostBuilder) under(name string, in *Ingress, alias bool) *route.Host {
	host := *b.Value
	if route.IsOneName(b.name) {
		host.AliasOf = b.name
	}
	switch {
	case in.tooLarge:
		host = route.Host{TLS: host.TLS, Routes: []route.Route{{Path: "/", Match: route.Prefix, Source: in.source(), Refuse: http.StatusNotFound}}}
	case !alias:
		url := route.Template{{Variable: "pass_access_scheme"}, {Text: "://" + b.name}, {Variable: "request_uri"}}
		redirect := &route.Redirect{Code: b.config.Settings.RedirectCode, URL: url, TrimSlash: true}
		host = route.Host{TLS: host.TLS, Routes: []route.Route{{Path: "/", Match: route.Prefix, Source: in.source(), Redirect: redirect}}}
	}
	host.Name, host.Passthrough = name, nil
	if b.leaf == nil || !b.leaf.covers(annotation.AsWritten(name)) {
		host.TLS = nil
	}
	return &host
}

func (b *hostBuilder) collectUses() {
	if tls := b.Value.TLS; tls != nil && tls.Certificate != "" {
		b.Uses = append(b.Uses, route.Key(route.KindCertificate, tls.Certificate))
	}
	for _, r := range b.Value.Routes {
		targets := []*route.Target{r.Target, r.Fallback, r.Errors, nil}
		if r.Canary != nil && r.Canary.Target.Backend != "" {
			targets[3] = &r.Canary.Target
		}
		for _, target := range targets {
			if target != nil {
				b.Uses = append(b.Uses, route.Key(route.KindBackend, target.Backend))
			}
		}
	}
	slices.Sort(b.Uses)
	b.Uses = slices.Compact(b.Uses)
}
