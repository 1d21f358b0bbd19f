package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

func isRoute(source route.Ref) bool { return slices.Contains(gatewayapi.RouteKinds, source.Kind) }

func routePath(obj *manifest.Object, field, reason string) Path {
	return Path{Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name, Position: obj.Locate(field), Field: field, Reason: reason}
}

// rivals are the fleet's routes of some kinds that ask for a name and are attached to the request's listener. Those that
// ask and are not attached become losers.
func (w *walk) rivals(name string, kinds ...string) (attached []*manifest.Object) {
	for _, obj := range w.input.AllOfGatewayAPI(kinds...) {
		status := w.routes.Status(obj.Ref())
		if status == nil || !gateway.AsksFor(obj.GatewayValue(), name) {
			continue
		}
		problems := w.routes.Problems(obj)
		refusal := slices.IndexFunc(problems, func(p problem.Problem) bool { return p.Effect == problem.Refused || p.Effect == problem.Dropped })
		// A route that is not accepted may still keep its paths, and refuse their requests.
		holdsPlace := w.host != nil && slices.ContainsFunc(w.host.Rules, func(r route.Rule) bool { return r.Source == obj.Ref() && w.isOnPort(&r) })
		switch {
		case holdsPlace, slices.Contains(status.Attached, w.section):
			attached = append(attached, obj)
		case len(status.Attached) == 0 && refusal >= 0:
			w.Losers = append(w.Losers, routePath(obj, problems[refusal].Field, "the route is not accepted: "+advice(problems[refusal])))
		case w.Listener == nil:
			w.Losers = append(w.Losers, routePath(obj, "spec.parentRefs", "none of its parent Gateways has a listener for this hostname and port"))
		default:
			w.Losers = append(w.Losers, routePath(obj, "spec.parentRefs", fmt.Sprintf("it is not attached to the listener %s, which handles all requests for this hostname and port", w.section.Name)))
		}
	}
	return attached
}

func advice(p problem.Problem) string { return p.Reason + "; " + p.Fix }

func (w *walk) isOnPort(r *route.Rule) bool {
	return !slices.ContainsFunc(r.Conditions, func(c route.Condition) bool { return c.On == route.OnPort && !w.request.toMatch().Meets(c) })
}

// contestOfRoutes says of each match of each route for the host why it takes the request, or does not. winner may be nil.
func (w *walk) contestOfRoutes(winner *route.Rule) {
	for _, obj := range w.rivals(w.request.host, object.HTTPRoute, object.GRPCRoute) {
		matches, problems := w.routes.Route(obj.Ref()).Matches(), w.routes.Problems(obj)
		for _, m := range matches {
			p := routePath(obj, m.Field, "")
			p.Host, p.Path, p.Match = ruleHost(w.Host), cmp.Or(m.Label, m.Path), m.Type
			if len(m.Within) > 0 && m.Label != "" {
				p.Match = route.Regex
			}
			if winner != nil && w.Winner == nil && winner.Source == obj.Ref() && m.Is(winner.Match) {
				p.Reason, w.Winner = w.whyRouteWins(winner), &p
				continue
			}
			p.Reason = cmp.Or(w.mismatch(m.Match), w.whyMatchLoses(obj.Ref(), m, problems, winner))
			w.Losers = append(w.Losers, p)
		}
		for _, p := range problems {
			rule, _, _ := strings.Cut(p.Field, "]")
			if p.Effect == problem.Refused && strings.HasPrefix(rule, "spec.rules[") && !slices.ContainsFunc(matches, func(m gateway.WrittenMatch) bool { return strings.HasPrefix(m.Field, rule+"]") }) {
				w.Losers = append(w.Losers, routePath(obj, p.Field, "the rule is dropped: "+advice(p)))
			}
		}
	}
}

// homeOf is the place of the host that a rule is from: -1 for the request's own, or an index of further.
func (w *walk) homeOf(r *route.Rule) int {
	end := len(w.host.Rules)
	for home, host := range slices.Backward(w.further) {
		start := end - len(host.Rules)
		for i := start; i < end; i++ {
			if &w.host.Rules[i] == r {
				return home
			}
		}
		end = start
	}
	return -1
}

func (w *walk) whyRouteWins(winner *route.Rule) string {
	if home := w.homeOf(winner); home >= 0 {
		return fmt.Sprintf("no rule for %s matches, so the request falls through to the routes for %s, of which this is the most specific match",
			w.Host, cmp.Or(ruleHost(route.AsWritten(w.further[home].Name)), "any host"))
	}
	if slices.ContainsFunc(w.host.Rules, func(r route.Rule) bool { return r.Source.Kind == object.Ingress }) {
		return "the most specific match among both Ingresses and routes"
	}
	return "the most specific match: by hostname, Exact path, length of the path, method, headers and query, and then the oldest route"
}

// mismatch names what the request lacks for a match, or is empty. It shows no header's value, which may be a token.
func (w *walk) mismatch(m route.Match) string {
	request := w.request.toMatch()
	if (&route.Host{Rules: []route.Rule{{Match: route.Match{Path: m.Path, Type: m.Type, Within: m.Within}}}}).Find(request) == nil {
		return "it does not match " + w.request.path
	}
	at := slices.IndexFunc(m.Conditions, func(c route.Condition) bool { return !request.Meets(c) })
	if at < 0 {
		return ""
	}
	c := m.Conditions[at]
	if c.On == route.OnMethod {
		return "it matches only " + c.Value
	}
	part := map[route.Subject]string{route.OnHeader: "header", route.OnQuery: "query parameter"}[c.On]
	if _, present := request.Part(c.On, c.Name); present {
		return fmt.Sprintf("it requires a different value for the %s %s", part, c.Name)
	}
	return fmt.Sprintf("the request lacks the %s %s", part, c.Name)
}

// whyMatchLoses is for one that the request meets.
func (w *walk) whyMatchLoses(source route.Ref, m gateway.WrittenMatch, problems []problem.Problem, winner *route.Rule) string {
	at := slices.IndexFunc(w.host.Rules, func(r route.Rule) bool { return r.Source == source && w.isOnPort(&r) && m.Is(r.Match) })
	if at < 0 || winner == nil {
		return w.whyLeftOut(m, problems, winner)
	}
	own := &w.host.Rules[at]
	switch {
	case winner.Source.Kind == object.Ingress && own.Path == winner.Path:
		return fmt.Sprintf("it matches, but %s has the same path, and a tie goes to the Ingress", winner.Source)
	case !isRoute(winner.Source) && w.homeOf(own) == w.homeOf(winner):
		return fmt.Sprintf("it matches, but %s has the more specific path %s, which takes precedence whether it is in an Ingress or a route", winner.Source, winner.Path)
	case w.homeOf(own) != w.homeOf(winner):
		return "it matches, but a more specific hostname takes precedence"
	}
	count := func(r *route.Rule, on route.Subject) int {
		return len(slices.DeleteFunc(slices.Clone(r.Conditions), func(c route.Condition) bool { return c.On != on }))
	}
	ahead := func(on route.Subject) bool { return count(winner, on) > count(own, on) }
	samePath := own.Type == winner.Type && own.Path == winner.Path && slices.Equal(own.Within, winner.Within)
	reason := "its hostname is more specific, or it is older, or first by name"
	switch {
	case winner.Type == route.Exact && own.Type != route.Exact:
		reason = "an Exact path takes precedence"
	case !samePath && len(winner.Path) >= len(own.Path):
		reason = "its path is more specific"
	case !samePath:
		reason = "its hostname is more specific"
	case ahead(route.OnMethod):
		reason = "it also matches on the method"
	case ahead(route.OnHeader):
		reason = "it matches more headers"
	case ahead(route.OnQuery):
		reason = "it matches more query parameters"
	case winner.Source == source:
		return "it matches, but an earlier rule of this route is as specific"
	}
	if winner.Source == source {
		return "it matches, but another match of this route takes precedence: " + reason
	}
	return fmt.Sprintf("it matches, but %s takes precedence: %s", winner.Source, reason)
}

// whyLeftOut looks for the problem that has kept a match off the host. A route has one for each of its hosts.
func (w *walk) whyLeftOut(m gateway.WrittenMatch, problems []problem.Problem, winner *route.Rule) string {
	problems = slices.DeleteFunc(slices.Clone(problems), func(p problem.Problem) bool { return p.Field != m.Field && p.Field != "spec.hostnames" })
	here := func(p problem.Problem) bool { return strings.Contains(p.Reason, w.request.host) }
	byWinner := func(p problem.Problem) bool { return winner != nil && p.Other == winner.Source }
	at := slices.IndexFunc(problems, here)
	if at < 0 {
		at = slices.IndexFunc(problems, byWinner)
	}
	switch {
	case at >= 0 && problems[at].Cause == gateway.HeldBack:
		return "it is not served: " + advice(problems[at])
	case at >= 0:
		return advice(problems[at])
	case slices.ContainsFunc(w.host.Rules, func(r route.Rule) bool { return r.Source.Kind == object.Ingress }):
		return fmt.Sprintf("Ingresses serve %s, and a route is merged with them only if it has exactly that hostname", cmp.Or(ruleHost(w.Host), "the other hosts"))
	}
	return `it is not served on this host; "tidegate check" says why`
}

// contestOfStreams takes the zero Ref if no route wins.
func (w *walk) contestOfStreams(winner route.Ref) {
	kind := map[route.ListenerProtocol]string{route.ListenTCP: object.TCPRoute, route.ListenUDP: object.UDPRoute, route.ListenTLS: object.TLSRoute}[w.listener.Protocol]
	for _, obj := range w.rivals(w.request.serverName, kind) {
		switch winner {
		case obj.Ref():
			w.Winner = new(routePath(obj, "spec.rules", "the listener's route with the most specific hostname, and then the oldest"))
		case route.Ref{}:
			w.Losers = append(w.Losers, routePath(obj, "spec.parentRefs", `it is not served for this hostname; "tidegate check" says why`))
		default:
			w.Losers = append(w.Losers, routePath(obj, "spec.parentRefs", winner.String()+" has a more specific hostname, or is older"))
		}
	}
}
