package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/route"
)

// Live is what the pods know of the request's route, and what follows from it.
type Live struct {
	live.Inspection
	// Settings are the limits in force, each with where it is set.
	Settings []Setting `json:"settings,omitempty"`
	Problems []Problem `json:"problems"`

	now time.Time
}

// Problem is one likely cause of errors.
type Problem struct {
	Cause   live.Cause `json:"cause"`
	Problem string     `json:"problem"`
	Fix     string     `json:"fix"`
}

// AddLive asks the pods. With a namespace, nothing is asked about a route of another.
func (e *Explanation) AddLive(ctx context.Context, source live.Source, namespace string, in preview.Input, request Request) error {
	query := live.Query{Fleet: e.Fleet, Namespace: namespace, Host: request.host, TLS: request.scheme == "https", Connect: request.scheme != "udp"}
	if e.Winner != nil {
		query.Source, query.RuleHost = e.Winner.source(), cmp.Or(e.Winner.Host, e.Host)
	}
	if e.taker != nil {
		query.Match = route.Digest(e.taker.Match)
	}
	fleets, err := source.Inspect(ctx, query)
	if err != nil {
		return err
	}
	e.Live = &Live{Problems: []Problem{}, now: time.Now()}
	if at := slices.IndexFunc(fleets, func(i live.Inspection) bool { return i.Assigned }); at >= 0 {
		e.Live.Inspection = fleets[at]
	} else if len(fleets) == 1 {
		e.Live.Inspection = fleets[0]
	}
	if e.Live.Limits != nil {
		e.Live.Settings = settingsOf(*e.Live.Limits, query.Source, in, e.Live.Fleet)
	}
	e.diagnose(in, fleets, request)
	return nil
}

func (l *Live) addTo(out *printable.Lines) {
	out.Gap()
	if l.Serving > 0 || l.Certificate != nil {
		out.Addf("Live, from %s of %s:", count(l.Pods, "pod"), cmp.Or(strings.TrimSuffix("fleet "+l.Fleet, "fleet "), `"tidegate serve"`))
	}
	for _, why := range l.Unreachable {
		out.Addf("  Not asked    %s", why)
	}
	for _, b := range l.Backends {
		addBackend(out, b)
	}
	for _, n := range l.Names {
		out.Addf("  DNS          %s (%s): %s", n.Name, n.Setting, cmp.Or(n.Error, strings.Join(n.Addresses, ", ")))
	}
	if c := l.Certificate; c != nil && !c.NotAfter.IsZero() {
		out.Addf("  Certificate  %s, for %s, from %s; it %s", certificateName(c), strings.Join(c.Names, ", "), cmp.Or(c.Issuer, "an issuer with no name"), expiry(c, l.now))
	} else if c != nil {
		out.Addf("  Certificate  %s", certificateName(c))
	}
	for _, s := range l.Settings {
		out.Addf("  Limit        %s", s)
	}
	for _, e := range l.Errors {
		out.Addf("  Errors       %s", describeError(e, l.now))
	}
	out.Gap()
	for _, p := range l.Problems {
		out.Addf("Problem: %s", p.Problem)
		out.Addf("    Fix: %s", p.Fix)
	}
	if len(l.Problems) == 0 {
		out.Addf("No problem was found.")
	}
}

func addBackend(out *printable.Lines, b live.Backend) {
	namespace, service, port := route.SplitBackend(b.Name)
	state := count(len(b.Endpoints), "ready endpoint")
	switch {
	case b.Missing:
		state = "it does not exist"
	case b.External:
		state = "an ExternalName"
	case b.Hidden:
		state = "it has ready endpoints, in a namespace that you cannot see"
	}
	out.Addf("  Service      %s/%s:%s: %s", namespace, service, port, state)
	for _, e := range b.Endpoints {
		facts := []string{cmp.Or(string(e.Health), "in service"), fmt.Sprintf("%d of %s failed", e.Failures, count(int(e.Attempts), "attempt"))}
		if e.Millis > 0 {
			facts = append(facts, fmt.Sprintf("responds in %.0f ms", e.Millis))
		}
		if e.ConnectError != "" {
			facts = append(facts, "cannot connect: "+e.ConnectError)
		}
		out.Addf("    %s: %s", strings.TrimSpace(e.Pod+" "+e.Address), strings.Join(facts, ", "))
	}
}

func describeError(e live.Error, now time.Time) string {
	text := fmt.Sprintf("%d × %d %s, the last %s ago", e.Count, e.Status, e.Cause, max(now.Sub(e.Last), 0).Round(time.Second))
	if at := cmp.Or(e.Pod, e.Address); at != "" {
		text += " at " + at
	}
	if e.Retried > 0 {
		text += fmt.Sprintf("; %d of them were retried", e.Retried)
	}
	return text
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
