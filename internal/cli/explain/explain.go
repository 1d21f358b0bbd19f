// Package explain follows one request through a fleet's routes, in the order of the proxy's own router, and says what
// happens to it and why.
package explain

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/route"
)

// Explanation is what happens to a request. Its JSON is a public format.
type Explanation struct {
	Fleet string `json:"fleet,omitempty"`
	Class string `json:"class"`
	// Host is the rule's host that took the request, or "_" for the rules that have none.
	Host string `json:"host"`
	// Winner is nil if no Ingress takes the request.
	Winner *Path  `json:"winner"`
	Losers []Path `json:"losers"`
	Steps  []Step `json:"steps"`
	// Status and Location are those of the proxy's own answer, if it gives one.
	Status   int    `json:"status,omitempty"`
	Location string `json:"location,omitempty"`
	// Backends are those that may answer: one, unless chance or a backend's state decides.
	Backends []Backend `json:"backends"`
}

// Path is one path of an Ingress.
type Path struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	manifest.Position
	Host   string         `json:"host"`
	Path   string         `json:"path"`
	Match  route.PathType `json:"match"`
	Reason string         `json:"reason"`
}

// Step is one thing that the proxy does.
type Step struct {
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

// Backend is a Service that may answer.
type Backend struct {
	Namespace string `json:"namespace"`
	Service   string `json:"service"`
	Port      string `json:"port"`
	// Path is the path and query that it receives.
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
		return nil, fmt.Errorf("the input has no Ingress to route %s by", request.host)
	}
	var serving []preview.Fleet
	routes := all[0]
	for _, candidate := range all {
		if host := findHost(candidate, request.host); host.Name != route.AnyHost || hasIngress(host) {
			serving, routes = append(serving, candidate.Fleet), candidate
		}
	}
	if len(serving) > 1 {
		return nil, preview.Ambiguous(serving)
	}
	return Follow(in, routes, request), nil
}

func hasIngress(host *route.Host) bool {
	for _, r := range host.Rules {
		if r.Source != (route.Ref{}) {
			return true
		}
	}
	return false
}

// WriteText prints the explanation for a terminal.
func (e *Explanation) WriteText(w io.Writer) error {
	var out printable.Lines
	out.Addf("Class %s, host %s", e.Class, cmp.Or(ruleHost(e.Host), "(any)"))
	out.Gap()
	addPath := func(outcome string, p Path) {
		out.Addf("%-6s %s/%s  %s%s (%s)  %s", outcome, p.Namespace, p.Name, p.Host, p.Path, p.Match, p.Position)
		out.Addf("         %s", p.Reason)
	}
	if e.Winner != nil {
		addPath("wins", *e.Winner)
	}
	for _, loser := range e.Losers {
		addPath("loses", loser)
	}
	out.Gap()
	for i, step := range e.Steps {
		out.Addf("%d. %s: %s", i+1, step.Kind, step.Detail)
	}
	out.Gap()
	if e.Status != 0 {
		out.Addf("Answer:  %d %s", e.Status, e.Location)
	}
	for _, b := range e.Backends {
		out.Addf("Backend: %s/%s:%s, with the path %s%s", b.Namespace, b.Service, b.Port, b.Path, strings.TrimSuffix(", "+b.When, ", "))
	}
	return out.Print(w)
}
