package compare

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/cli/printable"
)

// Report is the result of a comparison. Its JSON is a public format.
type Report struct {
	Summary     Summary      `json:"summary"`
	Differences []Difference `json:"differences"`
	// Noise counts, by field, the requests in which it changed between responses of the same side.
	Noise map[string]int `json:"noise"`
	// Skipped counts, by reason, what was not sent.
	Skipped map[string]int `json:"skipped"`
}

// Summary counts requests. Those to which neither side responded are neither the same nor different.
type Summary struct {
	Same       int `json:"same"`
	Different  int `json:"different"`
	Unanswered int `json:"unanswered"`
}

// Difference is one part of the response to one request. An absent part is empty.
type Difference struct {
	Request Request `json:"request"`
	Field   string  `json:"field"`
	Old     string  `json:"old"`
	New     string  `json:"new"`
}

// examples is how many requests are shown for one difference.
const examples = 5

// WriteText prints each difference once, with the requests that showed it.
func (r *Report) WriteText(w io.Writer) error {
	var order []Difference
	requests := map[Difference][]Request{}
	for _, d := range r.Differences {
		request := d.Request
		d.Request = (Request{})
		if requests[d] == nil {
			order = append(order, d)
		}
		requests[d] = append(requests[d], request)
	}
	var out printable.Lines
	shown := func(value string) string {
		if value == "" {
			return "(none)"
		}
		return value
	}
	for _, d := range order {
		out.Addf("%s", d.Field)
		out.Addf("    old: %s", shown(d.Old))
		out.Addf("    new: %s", shown(d.New))
		for _, request := range requests[d][:min(examples, len(requests[d]))] {
			out.Addf("    %s%s  %s", request, strings.TrimSuffix(" with "+request.Headers, " with "), cmp.Or(request.Ingress, request.Route))
		}
		if more := len(requests[d]) - examples; more > 0 {
			out.Addf("    and %d more; -o json lists them all", more)
		}
		out.Gap()
	}
	if len(r.Noise) > 0 {
		out.Addf("Not counted, since they change from one response to the next: %s.", strings.Join(slices.Sorted(maps.Keys(r.Noise)), ", "))
	}
	for _, reason := range slices.Sorted(maps.Keys(r.Skipped)) {
		out.Addf("Skipped %d: %s.", r.Skipped[reason], reason)
	}
	s := r.Summary
	out.Addf("%d requests: %d same, %d different, %d with no response from either side", s.Same+s.Different+s.Unanswered, s.Same, s.Different, s.Unanswered)
	return out.Print(w)
}
