package convert

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// host is a host record that is being converted.
type host struct {
	*route.Host
	c *conversion
	// members are its Ingresses, the oldest first, and first is the oldest that is converted.
	members []*source
	first   *source
	// hostname is as Gateway API spells it, and empty for any host. unnamed says that the API has no spelling.
	hostname string
	unnamed  bool
	// wider are the rules of the Ingresses that get the name's requests once its own are gone.
	wider []route.Rule
	// wide are the annotations that give the host its server, by the namespace that has them.
	wide map[string]map[string]string
	// fenced are the fences that the server-snippet in wide brings with it.
	fenced []route.Fence
	paths  []path
	// neverReplaces pairs a guarded Ingress with one whose route would take requests from it that it has today.
	neverReplaces [][2]*source
	// skipped says that no route is written, so the host stays with its Ingresses.
	skipped         bool
	problems, notes []problem.Problem
}

// path is the rules that stand for one of a record's, in the order in which they have to stay.
type path struct {
	source *source
	// role ends the name of a route that does not have the Ingress's backends, and listener is empty for both.
	role, listener string
	annotations    map[string]string
	replaces       []string
	rules          []gatewayv1.HTTPRouteRule
	// notFound says that a rule without backends stands for 404.
	notFound bool
}

// The roles of routes.
const (
	redirects = "redirect"
	closed    = "closed"
)

// readHost converts a host record. It returns nil if none of the chosen Ingresses uses the host.
func (c *conversion) readHost(id string) *host {
	h := &host{Host: c.before.Host(id), c: c}
	h.members = slices.Concat(c.byName[id], c.byName[h.AliasOf])
	for i := range h.Rules {
		if s := c.sourceOf(&h.Rules[i]); s != nil && !slices.Contains(h.members, s) {
			h.members = append(h.members, s)
		}
	}
	h.members = slices.DeleteFunc(h.members, func(s *source) bool {
		return slices.ContainsFunc(s.problems, func(p problem.Problem) bool { return p.Need.Host == route.AsWritten(id) })
	})
	slices.SortFunc(h.members, func(a, b *source) int { return merge.Older(a.origin, b.origin) })
	h.members = slices.Compact(h.members)
	at := slices.IndexFunc(h.members, func(s *source) bool { return s.chosen })
	if at < 0 {
		return nil
	}
	h.first = h.members[at]
	h.readName()
	if h.Passthrough != nil {
		h.skip(c.field("ssl-passthrough"), "a TLSRoute cannot share port 443 with the fleet's Ingresses",
			"keep the Ingress, or write a TLSRoute, either for a port in spec.gateway.ports or for a Gateway of the class tidegate")
	}
	if !h.skipped {
		h.checkVariables()
	}
	if !h.skipped {
		h.readWider()
		h.readServer()
		h.checkOrder()
		h.readRules()
		h.readFences()
	}
	return h
}

func (h *host) title() string {
	if h.Name == route.AnyHost {
		return "unknown hosts"
	}
	return value.Quote(route.AsWritten(h.Name))
}

func (h *host) report(s *source, field, reason, fix string) {
	h.problems = append(h.problems, finding(s.Object, field, problem.Differs, reason, fix))
}

func (h *host) note(s *source, field, reason, fix string) {
	h.notes = append(h.notes, finding(s.Object, field, problem.Same, reason, fix))
}

// skip writes no route for the host. Its Gateway still holds the name, so that no wider route gets its requests.
func (h *host) skip(field, reason, fix string) {
	h.skipped, h.paths = true, nil
	h.problems = []problem.Problem{finding(h.first.Object, field, problem.Unsupported, fmt.Sprintf("no route is written for %s: %s", h.title(), reason), fix)}
}

func (h *host) readName() {
	if h.Name == route.AnyHost {
		return
	}
	h.hostname = route.AsWritten(h.Name)
	domain, wild := strings.CutPrefix(h.hostname, route.OneLabel)
	switch {
	case len(validation.IsDNS1123Subdomain(domain)) > 0 || len(h.hostname) > validation.DNS1123SubdomainMaxLength:
		h.unnamed = true
		h.skip(h.c.field("server-alias"), "Gateway API cannot express this form of host name", "keep the Ingress, or list the host names one by one")
	case h.Name == route.AnyDepth+domain && len(h.c.byName[h.hostname]) > 0:
		h.unnamed = true
		h.skip(h.c.field("server-alias"), "an Ingress rule has the same wildcard as this alias, and Gateway API cannot tell the two apart", "keep the Ingress, or remove the alias")
	case wild:
		h.noteWholeMove()
		if h.TLS != nil && h.Name == h.hostname {
			h.note(h.first, "spec.tls", fmt.Sprintf("a listener for %s also presents its certificate for deeper subdomains", h.title()), "no action is needed, since those names are not served")
		}
	}
}

func (h *host) noteWholeMove() {
	h.note(h.first, "spec.rules", fmt.Sprintf("a route for %s serves nothing while an Ingress has that host", h.title()),
		"move all of its paths in one step, by removing the host from its Ingresses")
}

// isGuarded reports whether the host rejects any request that has a path on it.
func (h *host) isGuarded() bool {
	return h.GuardDigest() != "" || slices.ContainsFunc(h.Rules, func(r route.Rule) bool { return r.DirectStatus() >= http.StatusBadRequest })
}

// keepWideHostsFromGuards skips all wildcard and catch-all hosts if a guarded name has no listener, since their routes
// could then get that name's requests.
func keepWideHostsFromGuards(hosts []*host) {
	at := slices.IndexFunc(hosts, func(h *host) bool { return h.unnamed && h.isGuarded() })
	for _, h := range hosts {
		if at >= 0 && !h.skipped && !route.IsOneName(h.Name) {
			h.skip("spec.rules", fmt.Sprintf("it could receive requests for %s, which has access controls and gets no route", hosts[at].title()), "replace that alias with a list of names")
		}
	}
}

func (h *host) readWider() {
	if h.Name == route.AnyHost {
		h.noteWholeMove()
		return
	}
	names := slices.Collect(gateway.Outwards(h.Name))[1:]
	if _, domain, ok := strings.Cut(h.Name, "."); ok && route.IsOneName(h.Name) {
		names = append(names, route.OneLabel+domain)
	}
	for _, name := range names {
		if len(h.c.byName[name]) > 0 {
			if other := h.c.before.Host(name); other != nil {
				h.wider = append(h.wider, other.Rules...)
			}
		}
	}
}

func (h *host) readRules() {
	for i := range h.Rules {
		r := &h.Rules[i]
		s := h.c.sourceOf(r)
		switch {
		case r.IsImplied():
			h.readImplied(i)
		case s == nil || !s.chosen:
		case r.Within != nil: // It is a location of the next rule's snippet.
		case r.DirectStatus() != 0:
			h.close(i, s)
		case r.Respond != nil && r.Respond.TrimSlash:
			h.readWWW(i, s)
		default:
			h.readRule(i, s)
		}
	}
}

// add gives each of the path's rules the matches of a record's rule, unless they are too long.
func (h *host) add(at int, p path) {
	matches, regex := h.matches(at, p.source)
	if slices.ContainsFunc(matches, func(m gatewayv1.HTTPRouteMatch) bool { return len(*m.Path.Value) > maxPath }) {
		h.skip("spec.rules", fmt.Sprintf("the path %s is longer than the %d bytes that Gateway API allows", value.Quote(h.Rules[at].Path), maxPath), "shorten it")
	}
	if h.skipped || matches == nil {
		return
	}
	p.annotations = maps.Clone(p.annotations)
	if regex && p.annotations[h.c.prefix+"rewrite-target"] == "" {
		p.annotations[h.c.prefix+"use-regex"] = "true"
	}
	p.rules = slices.Clone(p.rules)
	for i, given := range p.rules {
		p.rules[i].Matches = nil
		for _, m := range matches {
			if given.Matches != nil {
				m.Headers = slices.Concat(m.Headers, given.Matches[0].Headers)
			}
			p.rules[i].Matches = append(p.rules[i].Matches, m)
		}
	}
	p.replaces = h.replaced(at, p)
	h.paths = append(h.paths, p)
}

// replaced names the guarded Ingresses from which a path takes requests today. Without that they would get them when it moves.
func (h *host) replaced(at int, p path) (names []string) {
	own, others := &h.Rules[at], slices.Concat(h.Rules[at+1:], h.wider)
	if p.role != "" {
		own, others = &route.Rule{Match: own.Match}, append(others, *own)
	}
	for i := range others {
		other := h.c.sourceOf(&others[i])
		switch {
		case other == nil || other == p.source && p.role == "" || slices.Contains(names, other.Name) || !h.c.routes.HoldsBack(&others[i], own):
		case p.role == "" && slices.Contains(h.neverReplaces, [2]*source{other, p.source}):
		case other.Namespace == p.source.Namespace:
			names = append(names, other.Name)
		default:
			h.note(p.source, "spec.rules", fmt.Sprintf("on %s, the route cannot take requests from %s, which has access controls and is in another namespace", h.title(), other.Object), "migrate that Ingress first")
		}
	}
	return names
}

// close writes a direct response for a path that is not served today, so that no shorter path gets its requests.
func (h *host) close(at int, s *source) {
	status := h.Rules[at].DirectStatus()
	h.add(at, h.closedPath(s, status))
	cause := problem.Problem{Field: "spec.rules", Reason: "it has no backend", Fix: "name a Service"}
	if i := slices.IndexFunc(s.problems, func(p problem.Problem) bool { return p.Effect == problem.Refused || p.Effect == problem.Dropped }); i >= 0 {
		cause = s.problems[i]
	}
	h.report(s, cause.Field, fmt.Sprintf("a path that responds with %d on %s today is blocked in the route too: %s", status, h.title(), cause.Reason), cause.Fix+", and convert it again")
}

func (h *host) closedPath(s *source, status int) path {
	p := path{source: s, role: closed, annotations: map[string]string{gateway.ClosedAnnotation: strconv.Itoa(status)}, rules: make([]gatewayv1.HTTPRouteRule, 1)}
	maps.Copy(p.annotations, h.wide[s.Namespace])
	return p
}

// readFences closes what a guard was meant for and does not hold: a path that is not matched as the regex that it seems
// to be, or a location of a server snippet that is not applied.
func (h *host) readFences() {
	for _, fence := range h.Fences {
		if slices.ContainsFunc(slices.Concat(h.fenced, h.c.routes.Hosts.Fences), func(other route.Fence) bool { return reflect.DeepEqual(other, fence) }) {
			continue
		}
		s := h.first
		if at := slices.IndexFunc(h.members, func(s *source) bool { return s.Config.Guards != nil && fence.GuardIDs.Cover(s.Config.Guards) }); at >= 0 {
			s = h.members[at]
		}
		text, anchored := strings.CutPrefix(fence.Pattern, "^")
		// A snippet's fence holds over longer paths too, and a rule does not.
		if fence.GuardIDs == nil && (!anchored || fence.WithQuery || value.LooksLikeRegex(text)) {
			h.skip(h.c.field("server-snippet"), "a server-snippet denies some paths, but it is not the one in effect for this host", "correct it, or merge the host's server snippets into one")
		}
		if !value.LooksLikeRegex(text) {
			text += ".*" // A plain one would claim only whole segments.
		}
		p := h.closedPath(s, http.StatusNotFound)
		p.annotations[h.c.prefix+"use-regex"] = "true"
		p.rules[0].Matches = []gatewayv1.HTTPRouteMatch{h.match(gatewayv1.PathMatchRegularExpression, text)}
		if len(text) > maxPath {
			h.skip("spec.rules", "a path with access controls cannot be matched as intended, and is too long to be blocked", `correct the path that "tidegate check" reports`)
		}
		if !h.skipped {
			h.paths = append(h.paths, p)
			h.report(s, "spec.rules", fmt.Sprintf("an access control on %s does not cover the paths that it seems meant for, so every path that matches %s is blocked", h.title(), value.Quote(text)),
				`fix the problem that "tidegate check" reports, and convert it again`)
		}
	}
}
