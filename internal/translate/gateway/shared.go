package gateway

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// The causes of the problems of a rule that stands back for an Ingress.
const (
	// Shadowed means that an Ingress has the same path, or the whole host.
	Shadowed problem.Cause = "Shadowed"
	// HeldBack means that the rule would take requests past an Ingress's guard.
	HeldBack problem.Cause = "HeldBack"
)

// Join adds the routes of the ports 80 and 443 to what a shared fleet's Ingresses have made of a name, which may be nothing.
func (t *Translator) Join(name string, ingresses problem.Output[route.Host], objects Reader) problem.Output[route.Host] {
	host := ingresses.Value
	named := host != nil && slices.ContainsFunc(host.Rules, func(r route.Rule) bool { return r.Source.Name != "" })
	if named && len(objects.Routes(name)) == 0 {
		return ingresses
	}
	b := &hostBuilder{Translator: t, Output: ingresses, objects: objects, name: name}
	own, exists := route.Host{Name: name}, false
	var rules []placed
	var all []member
	var unused []*Listener
	for _, port := range []int{80, 443} {
		l, members := b.listener(strconv.Itoa(port))
		if l == nil {
			continue
		}
		if len(members) == 0 && l.hostname != name {
			unused = append(unused, l)
			continue
		}
		exists, all, own.Next = true, append(all, members...), append(own.Next, b.next(l, port)...)
		if tls := b.tls(l); tls != nil && l.serves() {
			own.TLS = tls
		}
		for _, r := range b.rules(l, members) {
			r.Conditions = append([]route.Condition{{On: route.OnPort, Value: strconv.Itoa(port)}}, r.Conditions...)
			rules = append(rules, r)
		}
	}
	switch wide := b.hostWide(all); {
	case !exists:
		return b.Output
	case named:
		wide.Under(host.Server)
		b.holdTo(wide, rules)
		host.Rules = b.among(host, rules)
	case host != nil: // Unknown hosts, with the fleet's own probe and default backend.
		b.settle(host, wide, rules)
		host.Rules, host.TLS = b.among(host, rules), own.TLS
		host.Namespaces = t.Hosts.Sharers(name, b.namespaces)
	default:
		above := b.above()
		for _, l := range unused {
			b.leaveToWider(&own, l, above)
		}
		b.settle(&own, wide, rules)
		b.Value = b.alone(own, rules, above)
	}
	if b.Value != nil {
		b.Uses = merge.Uses(b.Value)
	}
	return b.Output
}

// above is the host of Ingresses that would take the name's requests if no route did, or nil.
func (b *hostBuilder) above() *route.Host {
	if _, domain, ok := strings.Cut(b.name, "."); ok && route.IsOneName(b.name) {
		if host := b.objects.IngressHost(route.OneLabel + domain); host != nil {
			return host
		}
	}
	for name := range Outwards(b.name) {
		if host := b.objects.IngressHost(name); host != nil {
			return host
		}
	}
	return nil
}

// leaveToWider is for a listener that has nothing for the name. The ports share one record, which would hide the wider names there.
func (b *hostBuilder) leaveToWider(host *route.Host, l *Listener, above *route.Host) {
	if above != nil && above.Name != route.AnyHost {
		return
	}
	if host.TLS == nil && l.serves() && (above == nil || l.hostname != route.AnyHost) {
		host.TLS = b.tls(l)
	}
	for _, next := range b.next(l, int(l.port.Port)) {
		if _, name := route.SplitID(next.ID); above == nil || name != route.AnyHost {
			host.Next = append(host.Next, next)
		}
	}
}

// alone makes the host for a name that no Ingress has. What its rules do not take stays with the Ingresses that had it.
func (b *hostBuilder) alone(host route.Host, rules []placed, above *route.Host) *route.Host {
	for _, r := range b.withoutGuarded(rules, above) {
		host.Rules = append(host.Rules, r.Rule)
	}
	switch {
	case above == nil:
	case host.Rules == nil && (above.Name != route.AnyHost || host.Next == nil || above.Server != nil):
		return nil
	case above.Server != nil || host.Server != nil: // Rules work only in their own server.
	case above.Name == route.AnyHost:
		host.Next = append(host.Next, route.Next{ID: above.ID()})
	default:
		host.Next = []route.Next{{ID: above.ID()}}
	}
	b.Hosts.Guard(&host, b.namespaces)
	return &host
}

// among puts each rule after the last of the Ingresses' that is as specific. Their own order stays.
func (b *hostBuilder) among(host *route.Host, rules []placed) (all []route.Rule) {
	named := slices.IndexFunc(host.Rules, func(r route.Rule) bool { return r.Source.Name != "" })
	before := make([][]route.Rule, len(host.Rules)+1)
	for _, r := range rules {
		if named >= 0 && r.specificity != exactly {
			b.shadow(r, "spec.hostnames", host.Rules[named].Source, "has "+hostTitle(b.name)+", and a route can share it only by naming that exact hostname",
				"name the host in spec.hostnames, or remove it from the Ingress")
			continue
		}
		own, at := spanOf(&r.Rule), 0
		var shadow *route.Rule
		for i := range host.Rules {
			if other := &host.Rules[i]; !other.Filler && spanOf(other).meets(own) && !own.beats(spanOf(other)) {
				at = i + 1
				if shadow == nil && other.Source.Name != "" && spanOf(other).holds(own) {
					shadow = other
				}
			}
		}
		switch {
		case shadow == nil && !b.isHeldBack(r, host.Rules[at:], nil):
			before[at] = append(before[at], r.Rule)
		case shadow != nil && !b.isHeldBack(r, []route.Rule{*shadow}, nil):
			b.shadow(r, r.field, shadow.Source, fmt.Sprintf("has %s on %s too, and the Ingress wins a tie", value.Quote(own.text), b.name),
				"remove the path from the Ingress, to move its requests here")
		}
	}
	for i := range host.Rules {
		all = append(append(all, before[i]...), host.Rules[i])
	}
	return append(all, before[len(host.Rules)]...)
}

// shadow reports what is usual during a move, and changes no response.
func (b *hostBuilder) shadow(r placed, field string, ingress object.Ref, what, fix string) {
	p := b.report(r.Route, field, Shadowed, ingress.String()+" "+what, fix)
	p.Other, p.Effect = ingress, problem.Same
}
