// Package tune works out how a fleet should scale. It replays a traffic history under each
// threshold, says when the fleet is overloaded, and finds the scaling block that ends that.
package tune

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/tune/history"
	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/simulation"
)

const (
	// coarse is the longest interval that still shows a surge: the thresholds' reactions differ by about this much.
	coarse = 15 * time.Second
	// nearly is how many times as long as the best threshold a cheaper one may be overloaded.
	nearly = 1.1
)

// Report compares the thresholds on one history.
type Report struct {
	Samples         int     `json:"samples"`
	Seconds         float64 `json:"seconds"`
	IntervalSeconds float64 `json:"intervalSeconds"`
	// Start is zero if the history has no dates.
	Start time.Time `json:"start,omitzero"`
	// Peak is in the history's unit, and PeakPods in pods' capacity.
	Peak       float64              `json:"peak"`
	PeakPods   float64              `json:"peakPods"`
	Thresholds []simulation.Outcome `json:"thresholds"`
	// Recommended is the threshold to choose if nothing else changes.
	Recommended string `json:"recommended"`
	Reason      string `json:"reason"`
	// Baseline is the threshold that Overloads and the advice's cost refer to: the fleet's own, or else Recommended.
	Baseline  string     `json:"baseline"`
	Overloads []Overload `json:"overloads"`
	// Advice is nil if no fleet that can be replayed serves the peak.
	Advice *Advice  `json:"advice"`
	Notes  []string `json:"notes"`

	demand []float64
}

// Overload is a stretch of time in which the fleet had too little CPU.
type Overload struct {
	// Second counts from the history's first sample. Start is zero if that has no date.
	Second  int       `json:"second"`
	Start   time.Time `json:"start,omitzero"`
	Seconds int       `json:"seconds"`
	// PeakPods is the highest demand, in pods' capacity.
	PeakPods float64 `json:"peakPods"`
}

// Compare replays a history under every threshold. Capacity is what one pod serves at its CPU request, in the history's unit.
func Compare(h history.History, capacity float64, fleet Fleet) (Report, error) {
	switch {
	case !(capacity > 0) || math.IsInf(capacity, 0):
		return Report{}, errors.New("--capacity must be above 0: it is the load that one pod serves at its CPU request, in the history's unit")
	case h.Peak()/capacity > 1000*maxPods:
		return Report{}, fmt.Errorf("the peak of %g is over a million pods' capacity; give --capacity in the history's unit", h.Peak())
	}
	if err := fleet.check(); err != nil {
		return Report{}, err
	}
	m := newModel(h, capacity, fleet)
	r := Report{
		Samples: len(h.Samples), Seconds: h.Length().Seconds(), IntervalSeconds: h.Interval().Seconds(), Start: m.start,
		Peak: h.Peak(), PeakPods: h.Peak() / capacity, Overloads: []Overload{}, demand: m.demand,
	}
	drafts := inParallel(scaling.Policies(), m.firstDraft)
	for _, d := range drafts {
		r.Thresholds = append(r.Thresholds, d.outcome)
	}
	r.recommend()
	r.Baseline = cmp.Or(string(fleet.Scaling.Threshold), r.Recommended)
	for _, o := range r.baseline().Overloads {
		r.Overloads = append(r.Overloads, Overload{Second: o.From, Start: m.at(o.From), Seconds: o.Seconds, PeakPods: m.peak(o.From, o.To)})
	}
	r.Advice = m.advise(drafts, r.baseline())
	r.Notes = append(append([]string{}, h.Notes...), r.notes(h, fleet)...)
	return r, nil
}

func inParallel[In, Out any](inputs []In, work func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	var running sync.WaitGroup
	for i, input := range inputs {
		running.Go(func() { outputs[i] = work(input) })
	}
	running.Wait()
	return outputs
}

func (r Report) baseline() simulation.Outcome {
	return r.Thresholds[slices.IndexFunc(r.Thresholds, func(o simulation.Outcome) bool { return o.Threshold == r.Baseline })]
}

// recommend picks the cheapest threshold of those that are overloaded hardly longer than the best.
// The margin is not a fraction of the history, since a quiet week does not make up for ten bad minutes.
func (r *Report) recommend() {
	best := slices.MinFunc(r.Thresholds, func(a, b simulation.Outcome) int { return cmp.Compare(a.OverloadedSeconds, b.OverloadedSeconds) })
	choice := best
	for _, o := range r.Thresholds {
		if float64(o.OverloadedSeconds) <= nearly*float64(best.OverloadedSeconds) && o.PodHours < choice.PodHours {
			choice = o
		}
	}
	cheapest := slices.MinFunc(r.Thresholds, func(a, b simulation.Outcome) int { return cmp.Compare(a.PodHours, b.PodHours) })
	r.Recommended = choice.Threshold
	if choice.PodHours == cheapest.PodHours {
		r.Reason = fmt.Sprintf("no other threshold costs less, and it is overloaded for %d s", choice.OverloadedSeconds)
	} else {
		r.Reason = fmt.Sprintf("it is overloaded for %d s; %s would save %.0f%% of the pod-hours, but be overloaded for %d s",
			choice.OverloadedSeconds, cheapest.Threshold, 100*(1-cheapest.PodHours/choice.PodHours), cheapest.OverloadedSeconds)
	}
}

// notes say where the figures may mislead.
func (r Report) notes(h history.History, fleet Fleet) (notes []string) {
	least, most := bounds(fleet.Scaling)
	if h.Interval() > coarse {
		notes = append(notes, fmt.Sprintf("Samples %s apart are too coarse to show a surge, so the slower thresholds look better than they are. Use samples at most %s apart.", h.Interval(), coarse))
	}
	if r.PeakPods > float64(most) {
		notes = append(notes, fmt.Sprintf("The peak needs more pods than the maximum of %d. Raise --max-replicas, or check that --capacity is in the history's unit.", most))
	}
	if r.Thresholds[0].PeakReplicas == least && least < most {
		notes = append(notes, fmt.Sprintf("The traffic never needs more than the %d pods of --min-replicas, so the threshold makes no difference.", least))
	}
	if len(h.Samples) > 10 && slices.IsSortedFunc(h.Samples, func(a, b history.Sample) int { return cmp.Compare(a.Value, b.Value) }) && h.Samples[len(h.Samples)-2].Value < r.Peak {
		notes = append(notes, "The values never fall. If they are a counter, export its rate() instead.")
	}
	if !h.Dated() && len(fleet.Scaling.Schedules) > 0 {
		notes = append(notes, "The history has no dates, so the fleet's schedules were left out of the replay.")
	}
	if fleet.Scaling.Forecast && len(r.demand) <= learningSeconds {
		notes = append(notes, "The forecast learns for two days before it adds pods, so it makes no difference to this history.")
	}
	if fleet.Scaling.SparePods > 0 && fleet.NodeStart == 0 {
		notes = append(notes, "Spare pods only add cost here, since the replay assumes that nodes always have room. Give --node-start, such as 2m.")
	}
	if fleet.Scaling.Mode == v1alpha1.ScalingExternal {
		notes = append(notes, "The fleet has mode External. The figures are for mode Managed, in which Tidegate scales it.")
	}
	return notes
}
