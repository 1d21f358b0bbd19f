package gateway

import (
	"cmp"
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// hostBuilder is one name while its routes are merged.
type hostBuilder struct {
	*Translator
	problem.Output[route.Host]
	objects Reader
	name    string
	// namespaces are those of the routes whose rules the record has.
	namespaces []string
	// server is the one that the routes have asked for, or nil.
	server *route.Server
}

// member is a route on a host.
type member struct {
	*Route
	specificity int
}

// placed is a rule on one listener.
type placed struct {
	rule
	member
}

// Host makes the record of an ID that names a port's table.
func (t *Translator) Host(id string, objects Reader) problem.Output[route.Host] {
	table, name := route.SplitID(id)
	b := &hostBuilder{Translator: t, objects: objects, name: name}
	l, members := b.listener(table)
	if l == nil || len(members) == 0 && l.hostname != name || t.isOfIngresses(l.port) && (route.IsOneName(name) || len(members) == 0) {
		return b.Output
	}
	b.Value = &route.Host{Name: name, Table: table, TLS: b.tls(l)}
	if l.isWeb() {
		rules := b.rules(l, members)
		b.Value.Next = b.next(l, 0)
		wide := b.hostWide(members)
		wide.Clients = l.clientAuth
		b.settle(b.Value, wide, rules)
		if t.isOfIngresses(l.port) {
			rules = b.withoutGuarded(rules, b.above())
		}
		for _, r := range rules {
			b.Value.Rules = append(b.Value.Rules, r.Rule)
		}
	} else {
		b.Value.Stream = b.stream(l, members)
	}
	t.Hosts.Guard(b.Value, b.namespaces)
	b.Uses = merge.Uses(b.Value)
	return b.Output
}

func (b *hostBuilder) report(r *Route, field string, cause problem.Cause, what, fix string) *problem.Problem {
	b.Problems = append(b.Problems, problem.Problem{Object: r.Object, Field: field, Cause: cause, Effect: problem.Refused, Reason: what, Fix: fix})
	return &b.Problems[len(b.Problems)-1]
}

// listener finds the one that serves the name on a port, and its routes there, the oldest first. Within a Gateway that is the
// most specific. Another Gateway's takes the name only with a route that may use it.
func (b *hostBuilder) listener(table string) (first *Listener, members []member) {
	routes := slices.SortedFunc(slices.Values(b.objects.Routes(b.name)), func(x, y *Route) int { return older(x.Origin, y.Origin) })
	var passed []object.Ref
	for name := range Outwards(b.name) {
		l := b.objects.Listener(route.InTable(table, name))
		if l == nil || slices.Contains(passed, l.gateway) {
			continue
		}
		members = b.members(l, routes)
		if len(members) > 0 || !b.isShared() {
			return l, members
		}
		passed = append(passed, l.gateway)
		if first == nil && b.Hosts.Bindings.Allow(l.Parent.Namespace, route.AsWritten(b.name)) {
			first = l
		}
	}
	return first, nil
}

// members leaves out the routes of other namespaces than the name's owner. On a Gateway's own fleet, a name that the
// listener itself has is for all whom it admits.
func (b *hostBuilder) members(l *Listener, routes []*Route) (members []member) {
	owner := ""
	if len(routes) > 0 && (b.isShared() || l.hostname != b.name) {
		owner = b.objects.Owner(b.name)
	}
	for _, r := range routes {
		at := slices.IndexFunc(r.attachments, func(a attachment) bool { return a.Section == l.Section && a.name == b.name })
		switch {
		case at < 0:
		case owner != "" && owner != r.Object.Namespace:
			host := route.AsWritten(b.name)
			b.report(r, "spec.hostnames", problem.NotAllowed, fmt.Sprintf("%s belongs to namespace %s, which has used it longest, so this route is ignored on that host", value.Quote(host), owner),
				"use another host, or bind it to both namespaces in the fleet's spec.hostBindings").Need = problem.Need{Host: host, Owner: owner}
		case l.serves():
			members = append(members, member{r, r.attachments[at].specificity})
		}
	}
	return members
}

func (b *hostBuilder) tls(l *Listener) *route.HostTLS {
	if !l.terminates {
		return nil
	}
	tls := &route.HostTLS{}
	if len(l.certificates) > 0 && l.serves() {
		tls.Certificate, tls.Others = l.certificates[0], l.certificates[1:]
	}
	// Clients of Ingresses may name no host in the handshake, and a route has to be able to take their place.
	if l.protocol == gatewayv1.HTTPSProtocolType && !b.isOfIngresses(l.port) {
		tls.Group = l.hostname
	}
	return tls
}

// rules are in the specification's order. Past the host's limit, only guarded ones keep their place.
func (b *hostBuilder) rules(l *Listener, members []member) (all []placed) {
	for _, m := range members {
		full := len(all)+len(m.rules) > merge.MaxPaths
		if full {
			b.report(m.Route, "spec.rules", problem.OverLimit, fmt.Sprintf("with older routes, %s would have more than %d matches, so this one is not served there", hostTitle(b.name), merge.MaxPaths),
				"use prefixes, or more hosts")
		}
		b.namespaces = append(b.namespaces, m.Object.Namespace)
		for _, r := range m.rules {
			switch {
			case full && (r.GuardIDs == nil || len(all) >= merge.MaxPlaces):
				continue
			case full || m.OverLimit:
				r.Rule, r.annotations = closedRule(r.Match, m.Object), nil
			case r.redirect != nil:
				r.Respond = r.redirect.on(l)
			}
			if l.identity != nil {
				withIdentity(&r.Rule, l.identity)
			}
			all = append(all, placed{r, m})
		}
	}
	slices.SortStableFunc(all, func(x, y placed) int {
		return cmp.Or(cmp.Compare(y.specificity, x.specificity), x.order.compare(y.order))
	})
	return all
}

// next lists the wider names that the same listener has routes for.
func (b *hostBuilder) next(l *Listener, port int) (next []route.Next) {
	table, foreign := Table(l.port), false
	for name := range Outwards(b.name) {
		id := route.InTable(table, name)
		holder := b.objects.Listener(id)
		isOwn := holder != nil && holder.Section == l.Section
		// Below another Gateway's listener, a wide name may be that one's.
		foreign = !isOwn && (foreign || holder != nil)
		if holder != nil && !isOwn {
			next = nil
		}
		if name != b.name && !foreign && b.objects.HasRoutes(id) {
			next = append(next, route.Next{ID: id, Port: port})
		}
		if isOwn {
			break
		}
	}
	return next
}

// stream is that of the route with the most specific hostname, and then of the oldest.
func (b *hostBuilder) stream(l *Listener, members []member) *route.StreamRoute {
	if len(members) == 0 {
		return &route.StreamRoute{}
	}
	first := slices.MinFunc(members, func(x, y member) int { return cmp.Compare(y.specificity, x.specificity) })
	for _, m := range members {
		if m.Route != first.Route {
			b.report(m.Route, "spec.parentRefs", problem.Conflict, fmt.Sprintf("%s takes precedence, and gets the connections for %s on port %d", first.Object, hostTitle(b.name), l.port.Port),
				"remove one of the two, or put both backends in one rule").Other = first.Object
		}
	}
	stream := *first.stream
	stream.Terminate, stream.Backends = l.terminates, slices.Clone(stream.Backends)
	b.namespaces = []string{first.Object.Namespace}
	if first.OverLimit {
		stream.Backends = nil
	}
	for i := range stream.Backends {
		if to := &stream.Backends[i]; l.terminates {
			to.TLS = identified(to.TLS, l.identity)
		} else {
			to.TLS = nil // The client speaks TLS with the backend itself.
		}
	}
	return &stream
}
