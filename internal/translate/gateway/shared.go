package gateway

import (
	"fmt"
	"net/http"
	"reflect"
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

// span is the paths that a rule may take, by the text with which they begin.
type span struct {
	text string
	// pattern is a regex rule's, and unconditional says that the rule asks for nothing else.
	pattern       string
	unconditional bool
	// whole says that the rule takes all of them, and loose that they are in any case, and need no slash after the text.
	exact, whole, loose bool
}

func spanOf(r *route.Rule) span {
	s := span{text: r.Path, exact: r.Type == route.Exact, whole: len(r.Within)+len(r.Conditions) == 0}
	if r.Type != route.Regex {
		return s
	}
	s.text, s.loose, s.pattern, s.unconditional = route.Lead(r.Path), true, r.Path, s.whole
	s.whole = s.whole && strings.EqualFold(s.text, strings.ReplaceAll(r.Path, `\`, ""))
	if r.Written != nil { // The rest of what it matches, it takes from no guard.
		return span{text: r.Written.Path, exact: r.Written.Type == route.Exact, whole: s.whole}
	}
	return s
}

// reaches reports whether the other's text is among the span's paths.
func (s span) reaches(other span) bool {
	text, within := s.text, other.text
	if s.loose || other.loose {
		text, within = strings.ToLower(text), strings.ToLower(within)
	}
	rest, ok := strings.CutPrefix(within, text)
	return ok && (rest == "" || !s.exact && (s.loose || rest[0] == '/' || strings.HasSuffix(text, "/")))
}

func (s span) meets(other span) bool { return s.reaches(other) || other.reaches(s) }

func (s span) holds(other span) bool {
	return s.unconditional && s.pattern == other.pattern || s.whole && s.reaches(other) && (!s.exact || other.exact)
}

func (s span) beats(other span) bool {
	return !other.exact && (s.exact || len(s.text) > len(other.text))
}

// HoldsBack reports whether an Ingress's rule would keep its requests from a route's that is like own, and comes before it.
func (t *Translator) HoldsBack(other, own *route.Rule) bool {
	return t.missing(own, other) != "" && spanOf(other).meets(spanOf(own))
}
