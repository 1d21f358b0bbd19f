package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/value"
)

// rule is one match of a route, with all that does not depend on the listener.
type rule struct {
	route.Rule
	order    order
	field    string
	redirect *redirect
	// annotations are nil for a rule that only keeps its place.
	annotations *annotation.Config
}

func (r *rule) place(above snippet.Inherited) annotation.Place {
	return annotation.Place{Path: r.Path, Type: r.Type, Rewrite: r.annotations.RewriteTarget != "", Above: above}
}

// action is what a rule does, for all its matches.
type action struct {
	filters
	backends  []route.BackendRef
	deadlines *route.Deadlines
	// idleTimeout is how long a backend may be silent, in milliseconds. It replaces the read and send timeouts if it is longer.
	idleTimeout int
	retry       *route.Retry
	repeat      *route.Repeat
}

// readRules reserves the paths of a rule that cannot be served wherever a guard may be at stake, since another route could lead
// its requests to the same backend. Any other such rule is left out.
func (p *parser) readRules(rules []webRule, mayGuard bool) {
	r, invalid := p.r, 0
	mayGuard = mayGuard || p.lostGuard || p.closedAs != 0 || p.config.Guards != nil
	for _, given := range rules {
		matches, found := given.matches(p.config.UseRegex || p.config.RewriteTarget != "")
		a, more := p.readAction(given, matches)
		found = append(found, more...)
		if len(found) > 0 {
			r.dropped = append(r.dropped, found...)
			invalid++
		}
		switch {
		case len(found) == 0 && r.rejected == nil && !a.closed && p.closedAs == 0:
			for _, m := range matches {
				p.warnOfDroppedHeaders(m)
				for _, config := range append(slices.Clone(p.config.Nested), p.config) {
					r.rules = append(r.rules, p.newRule(m, a, config))
				}
			}
		case mayGuard || a.closed || a.asksAuth || len(found) == 0 && (p.config.Refused || p.config.Dropped):
			p.keepPlace(matches)
		}
	}
	if invalid > 0 && invalid == len(rules) {
		r.rejected, r.dropped = append(r.rejected, r.dropped...), nil
	}
}

var unusualInName = regexp.MustCompile(`[^\w-]`)

// warnOfDroppedHeaders finds the matches on headers that NGINX does not let in.
func (p *parser) warnOfDroppedHeaders(m match) {
	for _, c := range m.Conditions {
		fix := ""
		switch {
		case c.On != route.OnHeader || !p.Config.Bool("ignore-invalid-headers"):
		case unusualInName.MatchString(c.Name):
			fix = `ignore-invalid-headers to "false"`
		case strings.Contains(c.Name, "_") && !p.Config.Bool("enable-underscores-in-headers"):
			fix = `enable-underscores-in-headers to "true"`
		}
		if fix != "" {
			p.r.others = append(p.r.others, find(string(problem.NoEffect), m.field+".headers", problem.NoEffect,
				"the fleet drops headers with names such as "+value.Quote(c.Name)+", so this never matches", "in the fleet's spec.config, set "+fix))
		}
	}
}

// failure is the status for requests that a route's configuration error leaves without a backend. A gRPC client gets it as
// UNAVAILABLE.
func failure(of object.Ref) int {
	if of.Kind == object.GRPCRoute {
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func closedRule(m route.Match, source object.Ref) route.Rule {
	return closedWith(failure(source), m, source)
}

func closedWith(status int, m route.Match, source object.Ref) route.Rule {
	return route.Rule{Match: m, Source: source, Respond: &route.Response{Status: status}, Guards: route.Guards{GuardIDs: route.GuardIDs{route.Digest("lost", source)}}}
}

func (p *parser) keepPlace(matches []match) {
	for _, m := range matches {
		p.r.rules = append(p.r.rules, rule{Rule: closedWith(p.closedStatus(), m.Match, p.r.Object), order: m.order, field: m.field})
	}
}

func (p *parser) readAction(given webRule, matches []match) (a action, found []finding) {
	a.filters, found = p.readFilters(given.field, given.Filters, matches, false)
	for i, ref := range given.BackendRefs {
		field := fmt.Sprintf("%s.backendRefs[%d]", given.field, i)
		own, more := p.readFilters(field, ref.Filters, matches, true)
		weight, invalid := readWeight(field, ref.Weight)
		found, a.asksAuth = slices.Concat(found, more, invalid), a.asksAuth || own.asksAuth
		to := route.BackendRef{Weight: weight, Status: failure(p.r.Object)}
		if target, via, ok := p.webBackend(field, ref.BackendObjectReference, true); ok && !own.closed {
			to = route.BackendRef{Target: target, Weight: weight, Transport: via, Edits: own.edits}
		}
		if weight > 0 {
			a.backends = append(a.backends, to)
		}
	}
	if a.redirect != nil && len(given.BackendRefs) > 0 {
		found = append(found, unsupported(given.field+".backendRefs", "a rule with a RequestRedirect cannot have backendRefs", "remove them, or the filter").as("IncompatibleFilters"))
	}
	if given.SessionPersistence != nil {
		found = append(found, find(unsupportedValue, given.field+".sessionPersistence", problem.NotSupported, "this experimental field is not supported",
			"set the annotation "+p.annotations.Prefix+`affinity to "cookie"`))
	}
	return a, slices.Concat(found, a.readTimeouts(given), a.readRetry(given))
}

func readWeight(field string, given *int32) (int, []finding) {
	weight := int(ptr.Deref(given, 1))
	if weight < 0 {
		return 0, []finding{unsupported(field+".weight", "it is negative", "write 0 or more")}
	}
	return weight, nil
}

// newRule lays a rule's fields over what the fleet and the annotations give.
func (p *parser) newRule(m match, a action, config *annotation.Config) rule {
	made := rule{Rule: route.Rule{Match: m.Match}, order: m.order, field: m.field, redirect: a.redirect, annotations: config}
	r := config.Rule(made.place(p.Config.Inherited))
	r.Conditions, r.Within, r.Written = m.Conditions, slices.Concat(m.Within, r.Within), m.Written
	r.Source, r.Label, r.GuardIDs = p.r.Object, m.label, config.GuardsAt(m.Path)
	r.CountedAs = p.countedAs
	if r.HTTPS.When == route.HTTPSIfTLS && !p.annotated["ssl-redirect"] {
		r.HTTPS = route.HTTPSRedirect{}
	}
	// The limit is on all the messages of a stream together, so its default would end any long one.
	if p.r.Object.Kind == object.GRPCRoute && !p.annotated["proxy-body-size"] && !p.Config.Has("proxy-body-size") {
		r.MaxBody = 0
	}
	r.Edits, r.CORS, r.Deadlines, r.Repeat, r.Retry = a.edits, cmp.Or(a.cors, r.CORS), a.deadlines, a.repeat, cmp.Or(a.retry, r.Retry)
	r.Authorizer = a.authorizer
	if a.authorizer != nil {
		r.GuardIDs = append(slices.Clone(r.GuardIDs), route.Digest("authorizer", a.authorizer))
	}
	if usual := *cmp.Or(r.Timeouts, &p.Config.Settings.Timeouts); a.idleTimeout > min(usual.Read, usual.Send) {
		r.Timeouts = &route.Timeouts{Connect: usual.Connect, Send: max(usual.Send, a.idleTimeout), Read: max(usual.Read, a.idleTimeout)}
	}
	switch {
	case a.redirect != nil || !config.Passes():
	case slices.ContainsFunc(a.backends, func(to route.BackendRef) bool { return to.Status == 0 }):
		p.setBackends(&r, a.backends, m)
	case p.notFound && a.backends == nil:
		p.setBackends(&r, nil, m)
	case r.Respond == nil:
		r.Respond = &route.Response{Status: failure(p.r.Object)}
	}
	made.Rule = r
	return made
}

func (p *parser) setBackends(r *route.Rule, backends []route.BackendRef, m match) {
	balance := p.config.BalanceAt(m.Path)
	r.Backends = slices.Clone(backends)
	for i := range r.Backends {
		if to := &r.Backends[i]; to.Status == 0 {
			to.Balance = balance
		}
	}
	if len(r.Backends) == 1 {
		r.Backends[0].Weight = 0
	}
	if service := p.config.DefaultBackend; service != "" {
		p.config.UseDefaultBackend(r, backend.Name{Namespace: p.r.Object.Namespace, Service: service}.Target())
	}
}
