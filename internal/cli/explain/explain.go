// Package explain follows one request through a fleet's routes, in the order of the proxy's own router, and says what
// happens to it and why.
package explain

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Explanation is what happens to a request. Its JSON is a public format.
type Explanation struct {
	Fleet string `json:"fleet,omitempty"`
	// Class is empty for a Gateway's own fleet.
	Class string `json:"class"`
	// Listener is nil for a request that meets no Gateway.
	Listener *Listener `json:"listener,omitempty"`
	// Host is the rule's host that took the request, or "_" for the rules that have none.
	Host string `json:"host"`
	// Winner is nil if no Ingress or route takes the request.
	Winner *Path  `json:"winner"`
	Losers []Path `json:"losers"`
	Steps  []Step `json:"steps"`
	// Status and Location are those of the proxy's own response, if it gives one.
	Status   int    `json:"status,omitempty"`
	Location string `json:"location,omitempty"`
	// Backends are those that may respond: one, unless chance or a backend's state decides.
	Backends []Backend `json:"backends"`
	// OtherClass are the paths of Ingresses that would take the request if they had the fleet's class.
	OtherClass []Path `json:"otherClass,omitempty"`
	// Live is nil unless the pods were asked.
	Live *Live `json:"live,omitempty"`

	// taker is the rule that has won, as the pods have it, and problems are those of its source.
	taker    *route.Rule
	problems []problem.Problem
}

// Listener is one of a Gateway.
type Listener struct {
	// Gateway, and ListenerSet if it is one's, are NAMESPACE/NAME.
	Gateway     string `json:"gateway"`
	ListenerSet string `json:"listenerSet,omitempty"`
	Name        string `json:"name"`
	Port        int    `json:"port"`
}

// Path is one path of an Ingress, or one match of a route. A route that loses as a whole has no Path.
type Path struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	manifest.Position
	Host   string         `json:"host"`
	Path   string         `json:"path"`
	Match  route.PathType `json:"match"`
	Reason string         `json:"reason"`
	// Field is a route's, such as "spec.rules[0].matches[1]".
	Field string `json:"field,omitempty"`
}

// Step is one thing that the proxy does.
type Step struct {
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

// Backend is a Service that may respond.
type Backend struct {
	Namespace string `json:"namespace"`
	Service   string `json:"service"`
	Port      string `json:"port"`
	// Path is the path and query that it receives, and empty for a connection.
	Path string `json:"path"`
	// When is empty for the backend that takes the request if all goes well.
	When string `json:"when,omitempty"`
}

// Run explains a request. Among several fleets it takes the one that serves the request's host.
func Run(in preview.Input, request Request) (*Explanation, error) {
	all, err := in.Translate()
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, errors.Join(in.Classes().WhyNotOurs(), fmt.Errorf("the input has no Ingress or Gateway to route %s by", request.host))
	}
	var serving []preview.Fleet
	routes := all[0]
	for _, candidate := range all {
		listener := listenerFor(candidate, request)
		if listener == nil {
			continue
		}
		if serves(candidate.HostFor(listener.Table, request.host)) || listener.Stream != nil {
			serving, routes = append(serving, candidate.Fleet), candidate
		} else if listenerFor(routes, request) == nil {
			routes = candidate
		}
	}
	if len(serving) > 1 {
		return nil, preview.Ambiguous(serving)
	}
	if routes.Own != nil && routes.Own.Refusals != nil {
		return nil, routes.Own.Err()
	}
	explanation := Follow(in, routes, request)
	winner := explanation.Winner
	if explanation.hasNoRule() {
		winner = nil
	}
	explanation.OtherClass = otherClass(in, routes, request, winner)
	if winner != nil {
		explanation.problems = routes.ProblemsOf(winner.source())
	}
	return explanation, nil
}

// hasNoRule is also true where the host's catch-all takes the request, and has no backend to give it to.
func (e *Explanation) hasNoRule() bool {
	return e.Status == http.StatusNotFound && (e.Winner == nil || e.taker != nil && e.taker.Backends == nil && e.taker.Respond == nil)
}

// serves reports whether somebody has asked for a host, which may be nil.
func serves(host *route.Host) bool {
	return host != nil && (host.Name != route.AnyHost || host.Stream != nil && host.Stream.Source != (route.Ref{}) ||
		slices.ContainsFunc(host.Rules, func(r route.Rule) bool { return r.Source != (route.Ref{}) }))
}

// WriteText prints the explanation for a terminal.
func (e *Explanation) WriteText(w io.Writer) error {
	var out printable.Lines
	if e.Class != "" {
		out.Addf("Class %s, host %s", e.Class, cmp.Or(ruleHost(e.Host), "(any)"))
	} else {
		out.Addf("Fleet %s, host %s", e.Fleet, cmp.Or(ruleHost(e.Host), "(any)"))
	}
	if l := e.Listener; l != nil && l.ListenerSet != "" {
		out.Addf("Gateway %s, listener %s of ListenerSet %s, port %d", l.Gateway, l.Name, l.ListenerSet, l.Port)
	} else if l != nil {
		out.Addf("Gateway %s, listener %s, port %d", l.Gateway, l.Name, l.Port)
	}
	out.Gap()
	addPath := func(outcome string, p Path) {
		switch {
		case !isRoute(p.source()):
			out.Addf("%-6s %s/%s  %s%s (%s)  %s", outcome, p.Namespace, p.Name, p.Host, p.Path, p.Match, p.Position)
		case p.Path == "":
			out.Addf("%-6s %s  %s  %s", outcome, p.source(), p.Field, p.Position)
		default:
			out.Addf("%-6s %s  %s  %s (%s)  %s", outcome, p.source(), p.Field, p.Path, p.Match, p.Position)
		}
		out.Addf("         %s", p.Reason)
	}
	if e.Winner != nil {
		addPath("wins", *e.Winner)
	}
	for _, loser := range slices.Concat(e.Losers, e.OtherClass) {
		addPath("loses", loser)
	}
	out.Gap()
	for i, step := range e.Steps {
		out.Addf("%d. %s: %s", i+1, step.Kind, step.Detail)
	}
	out.Gap()
	if e.Status != 0 {
		out.Addf("Status:  %d %s", e.Status, e.Location)
	}
	for _, b := range e.Backends {
		path := strings.TrimSuffix(", with the path "+b.Path, ", with the path ")
		out.Addf("Backend: %s/%s:%s%s%s", b.Namespace, b.Service, b.Port, path, strings.TrimSuffix(", "+b.When, ", "))
	}
	if e.Live != nil {
		e.Live.addTo(&out)
	}
	return out.Print(w)
}
