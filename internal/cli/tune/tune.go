// Package tune answers "which threshold is for me?": it replays a traffic
// history under each threshold, and recommends one.
package tune

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"tidegate.dev/tidegate/internal/cli/tune/history"
	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/simulation"
)

const (
	// coarse is the longest interval that still shows a surge: the thresholds' reactions differ by about this much.
	coarse = 15 * time.Second
	// tolerated is the share of the history for which a cheaper threshold may be overloaded beyond the best one.
	tolerated = 0.001
	// maxPods bounds the work of a replay.
	maxPods = 1000
)

// Report compares the thresholds on one history.
type Report struct {
	Samples         int     `json:"samples"`
	Seconds         float64 `json:"seconds"`
	IntervalSeconds float64 `json:"intervalSeconds"`
	// Peak is in the history's unit, and PeakPods in pods' capacity.
	Peak        float64              `json:"peak"`
	PeakPods    float64              `json:"peakPods"`
	Thresholds  []simulation.Outcome `json:"thresholds"`
	Recommended string               `json:"recommended"`
	Reason      string               `json:"reason"`
	Notes       []string             `json:"notes"`

	demand []float64
}

// Compare replays a history under every threshold. Capacity is what one pod serves at its CPU request, in the history's unit.
func Compare(h history.History, capacity float64, fleet simulation.Fleet) (Report, error) {
	switch {
	case !(capacity > 0) || math.IsInf(capacity, 0):
		return Report{}, errors.New("--capacity must be above 0: it is what one pod serves at its CPU request, in the history's unit")
	case fleet.Min < 1 || fleet.Max < fleet.Min || fleet.Max > maxPods:
		return Report{}, fmt.Errorf("--min-replicas must be at least 1, and --max-replicas from that to %d", maxPods)
	case h.Peak()/capacity > 1000*maxPods:
		return Report{}, fmt.Errorf("the peak of %g is over a million pods' capacity; give --capacity in the history's unit", h.Peak())
	case fleet.Startup < 0:
		return Report{}, errors.New("--startup cannot be negative")
	}
	r := Report{
		Samples: len(h.Samples), Seconds: h.Length().Seconds(), IntervalSeconds: h.Interval().Seconds(),
		Peak: h.Peak(), PeakPods: h.Peak() / capacity, Notes: append([]string{}, h.Notes...), demand: h.Demand(capacity),
	}
	policies := scaling.Policies()
	r.Thresholds = make([]simulation.Outcome, len(policies))
	var replays sync.WaitGroup
	for i, policy := range policies {
		replays.Go(func() { r.Thresholds[i] = simulation.Replay(policy, fleet, r.demand) })
	}
	replays.Wait()
	r.recommend()

	if h.Interval() > coarse {
		r.Notes = append(r.Notes, fmt.Sprintf("Samples %s apart are too coarse to show a surge, which flatters the slower thresholds. Use samples at most %s apart.", h.Interval(), coarse))
	}
	if r.PeakPods > float64(fleet.Max) {
		r.Notes = append(r.Notes, fmt.Sprintf("The peak is more than the maximum of %d can serve. Raise --max-replicas, or check that --capacity is in the history's unit.", fleet.Max))
	}
	if r.Thresholds[0].PeakReplicas == fleet.Min && fleet.Min < fleet.Max {
		r.Notes = append(r.Notes, fmt.Sprintf("The traffic never needs more than the %d pods of --min-replicas, so the threshold makes no difference.", fleet.Min))
	}
	if len(h.Samples) > 10 && slices.IsSortedFunc(h.Samples, func(a, b history.Sample) int { return cmp.Compare(a.Value, b.Value) }) && h.Samples[len(h.Samples)-2].Value < r.Peak {
		r.Notes = append(r.Notes, "The values never fall. If they are a counter, export its rate() instead.")
	}
	return r, nil
}

// recommend picks the cheapest threshold of those that are overloaded hardly longer than the best.
func (r *Report) recommend() {
	best := slices.MinFunc(r.Thresholds, func(a, b simulation.Outcome) int { return cmp.Compare(a.OverloadedSeconds, b.OverloadedSeconds) })
	choice := best
	for _, o := range r.Thresholds {
		if float64(o.OverloadedSeconds-best.OverloadedSeconds) <= tolerated*r.Seconds && o.PodHours < choice.PodHours {
			choice = o
		}
	}
	cheapest := slices.MinFunc(r.Thresholds, func(a, b simulation.Outcome) int { return cmp.Compare(a.PodHours, b.PodHours) })
	r.Recommended = choice.Threshold
	if choice.PodHours == cheapest.PodHours {
		r.Reason = fmt.Sprintf("none costs less, and it is overloaded for %d s", choice.OverloadedSeconds)
	} else {
		r.Reason = fmt.Sprintf("it is overloaded for %d s; %s would save %.0f%% of the pod-hours, but be overloaded for %d s",
			choice.OverloadedSeconds, cheapest.Threshold, 100*(1-cheapest.PodHours/choice.PodHours), cheapest.OverloadedSeconds)
	}
}

// Write prints the report for people, without its notes.
func (r Report) Write(w io.Writer) error {
	seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)).Round(time.Millisecond) }
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%d samples, %s apart, over %s. The peak is %.6g, or %.1f pods' capacity.\n\n", r.Samples, seconds(r.IntervalSeconds), seconds(r.Seconds), r.Peak, r.PeakPods)
	fmt.Fprintln(table, "THRESHOLD\tOVERLOADED\tPOD-HOURS\tSCALE EVENTS\tMOST PODS")
	for _, o := range r.Thresholds {
		fmt.Fprintf(table, "%s\t%d s\t%.2f\t%d\t%d\n", o.Threshold, o.OverloadedSeconds, o.PodHours, o.ScaleEvents, o.PeakReplicas)
	}
	fmt.Fprintf(table, "\n%s\nChoose %s: %s.\n", r.sketch(), r.Recommended, r.Reason)
	return table.Flush()
}
