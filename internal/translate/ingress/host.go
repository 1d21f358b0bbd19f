package ingress

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/hostwide"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// hostBuilder is one host while its Ingresses are merged.
type hostBuilder struct {
	*Translator
	problem.Output[route.Host]
	objects Reader
	name    string
	// mains and canaries have a rule for the host, the oldest first.
	mains, canaries []*Ingress
	// namespaces are those of the Ingresses whose rules the record has.
	namespaces []string
	// leaf is the host's own certificate, or nil.
	leaf *certificate.Leaf
	// owner is the one namespace that may use the name; empty if it is shared, or bound by the fleet.
	owner string
	// wide has the annotations of mains that cover the whole host.
	wide hostwide.Host
}

// Host makes the record for a name: that of a rule, an alias, or the other spelling of a host.
func (t *Translator) Host(name string, objects Reader) problem.Output[route.Host] {
	b := t.gather(name, objects)
	if len(b.mains) > 0 || name == route.AnyHost {
		b.build()
	} else {
		b.attachCanaries(nil)
	}
	b.furtherName()
	if b.Value != nil {
		merge.Order(b.Value.Rules)
		t.Hosts.Guard(b.Value, b.namespaces)
		b.Uses = merge.Uses(b.Value)
	}
	return b.Output
}

func (t *Translator) gather(name string, objects Reader) *hostBuilder {
	all := slices.SortedFunc(slices.Values(objects.Ingresses(name)), older)
	b := &hostBuilder{Translator: t, objects: objects, name: name, owner: t.Owner(name, objects)}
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
	b.ignoreDoubtfulCanaries()
	b.wide = hostwide.Host{Fleet: t.Fleet, Table: t.annotations.Table, Title: b.title(), Problems: &b.Problems}
	for _, in := range b.mains {
		b.wide.Parties = append(b.wide.Parties, in.Party())
	}
	return b
}

func (b *hostBuilder) report(in *Ingress, field string, cause problem.Cause, effect problem.Effect, reason, fix string) {
	b.Problems = append(b.Problems, in.problem(field, cause, effect, reason, fix))
}

// buildServer makes all that does not depend on the paths.
func (b *hostBuilder) buildServer() {
	b.Value = &route.Host{Name: b.name}
	for _, in := range slices.Concat(b.mains, b.canaries) {
		b.namespaces = append(b.namespaces, in.Object.Namespace)
	}
	b.certificate()
	b.wide.Settle()
	b.Value.Server, b.Value.Fences = b.wide.Server, b.wide.Fences
}

func (b *hostBuilder) build() {
	b.buildServer()
	b.aliasHolder()
	locations := b.locations()
	b.attachCanaries(locations)
	b.health()
	b.appRoot(locations)
	b.rules(locations)
	b.passthrough(locations)
}

func (b *hostBuilder) aliasHolder() *Ingress {
	return b.oldest("server-alias", func(p hostwide.Party) any { return p.Config.Host.Aliases })
}

// oldest finds the Ingress whose value holds for the host, and tells those that wanted another. It is nil if none has one.
func (b *hostBuilder) oldest(name string, get func(hostwide.Party) any) *Ingress {
	if at := b.wide.Oldest(name, get); at >= 0 {
		return b.mains[at]
	}
	return nil
}

// furtherName makes the record for an alias or a www redirect, unless the name has rules of its own.
func (b *hostBuilder) furtherName() {
	type claim struct {
		in               *Ingress
		host, annotation string
	}
	var claims []claim
	for _, in := range b.objects.Ingresses(b.name) {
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
		return cmp.Or(cmp.Compare(x.annotation, y.annotation), cmp.Compare(x.host, y.host), older(x.in, y.in))
	})
	holder, heard := "a rule", map[*Ingress]bool{}
	for _, c := range claims {
		alias := c.annotation == "server-alias"
		if b.Value != nil {
			if holder != c.host && !heard[c.in] {
				heard[c.in] = true
				b.report(c.in, b.annotations.Table.Field(c.annotation), problem.Conflict, problem.Same,
					fmt.Sprintf("%s is not used for %s, since %s already has that name", value.Quote(route.AsWritten(b.name)), c.host, holder), "remove one of the two")
			}
			continue
		}
		owner := b.gather(c.host, b.objects)
		if !slices.Contains(owner.mains, c.in) || alias && c.in != owner.aliasHolder() {
			continue
		}
		if b.isForeign(c.in) {
			b.reportForeign(c.in, b.annotations.Table.Field(c.annotation))
			continue
		}
		if c.in.tooLarge { // Its paths times its aliases can be millions.
			owner.buildServer()
		} else {
			owner.build()
		}
		b.Value, b.namespaces, holder = owner.under(b.name, c.in, alias), owner.namespaces, c.host
	}
}

// under copies the host for another name: an alias that serves it, or the www spelling that redirects to it.
func (b *hostBuilder) under(name string, in *Ingress, alias bool) *route.Host {
	host := *b.Value
	if route.IsOneName(b.name) {
		host.AliasOf = b.name
	}
	switch {
	case in.tooLarge:
		host = route.Host{TLS: host.TLS, Rules: route.Closed(name, in.Object, http.StatusNotFound).Rules}
	case !alias:
		url := route.Template{{Variable: "pass_access_scheme"}, {Text: "://" + b.name}, {Variable: "request_uri"}}
		redirect := &route.Response{Status: b.Config.Settings.RedirectCode, Location: url, TrimSlash: true}
		host = route.Host{TLS: host.TLS, Rules: []route.Rule{{Match: route.Everything, Source: in.Object, Respond: redirect}}}
	}
	host.Name = name
	if host.Passthrough != nil && !route.IsOneName(name) {
		host.Passthrough = nil // The stream module looks names up as they are.
	}
	if b.leaf == nil || !b.leaf.Covers(route.AsWritten(name)) {
		host.TLS = nil
	}
	return &host
}
