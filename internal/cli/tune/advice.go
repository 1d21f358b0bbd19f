package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/simulation"
)

const (
	// learningSeconds is how long a new forecast has nothing to say.
	learningSeconds = 2 * 24 * 3600
	// rounds is how often a remedy is widened. Ending one overload can uncover the next, which had found its pods still there.
	rounds = 3
	// maxCostFactor is the multiple of the baseline's cost beyond which a higher minReplicas is only mentioned.
	maxCostFactor = 2
)

// Advice is the scaling block that ends the overloads, or comes nearest to it.
type Advice struct {
	Scaling v1alpha1.Scaling `json:"scaling"`
	// OverloadedSeconds and PodHours come from a replay of Scaling.
	OverloadedSeconds int     `json:"overloadedSeconds"`
	PodHours          float64 `json:"podHours"`
	// LearningSeconds is the part of OverloadedSeconds in the forecast's first two days.
	LearningSeconds int `json:"learningSeconds"`
	// Steps lead to Scaling, each on top of those before it.
	Steps []Step `json:"steps"`
	// Further would end the overloads that remain, at a cost that few would accept.
	Further *Step `json:"further,omitempty"`
	// WithoutBurstSeconds is how long Scaling is overloaded if no pod can be resized.
	WithoutBurstSeconds int `json:"withoutBurstSeconds"`

	outcome simulation.Outcome
}

// Step is one change to a scaling block, and what a replay then gives.
type Step struct {
	Change            string  `json:"change"`
	OverloadedSeconds int     `json:"overloadedSeconds"`
	PodHours          float64 `json:"podHours"`
}

// draft is a scaling block that has been replayed. A remedy takes a draft and returns a better one, or the same.
type draft struct {
	policy  scaling.Policy
	block   v1alpha1.Scaling
	outcome simulation.Outcome
	steps   []Step
	further *Step
}

// firstDraft is the fleet as it is, under a threshold.
func (m model) firstDraft(policy scaling.Policy) draft {
	block := m.fleet.Scaling
	least, most := bounds(block)
	block.Threshold = v1alpha1.Threshold(policy.Name)
	block.Mode = ""
	block.MinReplicas = &least
	block.MaxReplicas = &most
	return m.withChange(draft{policy: policy}, block, "threshold: "+policy.Name)
}

// withChange replays a changed block.
func (m model) withChange(d draft, block v1alpha1.Scaling, change string) draft {
	d.block, d.outcome = block, m.replay(block)
	d.steps = append(slices.Clip(d.steps), Step{change, d.outcome.OverloadedSeconds, d.outcome.PodHours})
	return d
}

// advise improves each threshold's draft, and takes the best.
func (m model) advise(drafts []draft, baseline simulation.Outcome) *Advice {
	if m.peak(0, len(m.demand)) > maxPods {
		return nil
	}
	if baseline.OverloadedSeconds == 0 {
		drafts = slices.DeleteFunc(slices.Clone(drafts), func(d draft) bool { return d.outcome.OverloadedSeconds > 0 })
	}
	drafts = inParallel(drafts, func(d draft) draft { return m.improve(d, maxCostFactor*baseline.PodHours) })
	// Of equal drafts the first is taken, and that should need no change of threshold.
	own := slices.IndexFunc(drafts, func(d draft) bool { return d.policy.Name == baseline.Threshold })
	drafts[0], drafts[own] = drafts[own], drafts[0]
	best := slices.MinFunc(drafts, func(a, b draft) int {
		// A schedule for one date ends only the overload that has been, so a block that needs fewer is worth more.
		return cmp.Or(cmp.Compare(m.remainingSeconds(a), m.remainingSeconds(b)), cmp.Compare(oneOffSchedules(a.block), oneOffSchedules(b.block)), cmp.Compare(a.outcome.PodHours, b.outcome.PodHours))
	})
	advice := &Advice{
		Scaling: best.block, OverloadedSeconds: best.outcome.OverloadedSeconds, PodHours: best.outcome.PodHours,
		LearningSeconds: best.outcome.OverloadedSeconds - m.remainingSeconds(best), Steps: best.steps, Further: best.further,
		WithoutBurstSeconds: best.outcome.OverloadedSeconds, outcome: best.outcome,
	}
	if best.outcome.LentPodHours > 0 {
		best.block.Burst = new(false)
		advice.WithoutBurstSeconds = m.replay(best.block).OverloadedSeconds
	}
	return advice
}

// improve applies the remedies that hold pods only when they are needed before those that hold them all the time.
func (m model) improve(d draft, budget float64) draft {
	addHeadroom := func(d draft) draft { return m.addHeadroom(d, budget) }
	for _, remedy := range []func(draft) draft{m.raiseMax, m.addForecast, m.addSchedules, addHeadroom} {
		if m.remainingSeconds(d) > 0 {
			d = remedy(d)
		}
	}
	return d
}

// remaining returns the overloads that are still to be ended. A running forecast has its first days behind it.
func (m model) remaining(d draft) []simulation.Overload {
	if !d.block.Forecast || len(m.demand) < 2*learningSeconds {
		return d.outcome.Overloads
	}
	return slices.DeleteFunc(slices.Clone(d.outcome.Overloads), func(o simulation.Overload) bool { return o.To <= learningSeconds })
}

// remainingSeconds is the length of the remaining overloads.
func (m model) remainingSeconds(d draft) (seconds int) {
	for _, o := range m.remaining(d) {
		seconds += o.Seconds
	}
	return seconds
}

func (m model) raiseMax(d draft) draft {
	peak, block := m.peak(0, len(m.demand)), d.block
	if podsFor(peak, d.policy.Trigger) <= *block.MaxReplicas {
		return d
	}
	block.MaxReplicas = new(podsFor(peak, d.policy.Target))
	return m.withChange(d, block, fmt.Sprintf("maxReplicas: %d", *block.MaxReplicas))
}

// addForecast is for patterns that a few schedules cannot describe.
func (m model) addForecast(d draft) draft {
	if d.block.Forecast || len(m.demand) < 2*learningSeconds {
		return d
	}
	if _, all := m.propose(d, m.remaining(d)); all {
		return d
	}
	block := d.block
	block.Forecast = true
	if next := m.withChange(d, block, "forecast: true"); 2*m.remainingSeconds(next) < d.outcome.OverloadedFrom(learningSeconds) {
		return next
	}
	return d
}

func (m model) addSchedules(d draft) draft {
	best, overloads := d, slices.Clone(m.remaining(d))
	for range rounds {
		schedules, all := m.propose(d, overloads)
		if len(schedules) == 0 {
			break
		}
		var names []string
		for _, s := range schedules {
			names = append(names, s.Name)
		}
		block := d.block
		block.Schedules = slices.Concat(block.Schedules, schedules)
		next := m.withChange(d, block, "schedules: "+strings.Join(names, ", "))
		// Among many overloads a few fall at the same hour by chance, and a schedule for those ends little.
		if m.remainingSeconds(next) < m.remainingSeconds(best) && 4*m.remainingSeconds(next) <= 3*m.remainingSeconds(d) {
			best = next
		}
		if !all || m.remainingSeconds(next) == 0 {
			break
		}
		overloads = append(overloads, m.remaining(next)...)
	}
	return best
}

// addHeadroom is for overloads at no regular time. A higher minReplicas is taken if it keeps
// within the budget of pod-hours, or costs no more than the spare pods do.
func (m model) addHeadroom(d draft, budget float64) draft {
	spare, raised := m.addSparePods(d), m.raiseMin(d)
	switch {
	case m.remainingSeconds(spare) <= m.remainingSeconds(raised) && spare.outcome.PodHours <= raised.outcome.PodHours, m.remainingSeconds(raised) > m.remainingSeconds(spare):
		return spare
	case raised.outcome.PodHours <= max(budget, spare.outcome.PodHours):
		return raised
	}
	further := raised.steps[len(raised.steps)-1]
	if spare.block.SparePods != d.block.SparePods {
		further.Change += " in place of the added spare pods"
	}
	spare.further = &further
	return spare
}

// addSparePods keeps room for the most pods that an overload waited for.
func (m model) addSparePods(d draft) draft {
	if m.fleet.NodeStart == 0 {
		return d
	}
	block, wait := d.block, int((m.fleet.NodeStart + m.fleet.Startup).Seconds())
	for _, o := range m.remaining(d) {
		had := slices.Min(d.outcome.Replicas[max(o.From-wait, 0) : o.From+1])
		block.SparePods = max(block.SparePods, podsFor(m.peak(o.From, o.To), 100)-had)
	}
	if block.SparePods == d.block.SparePods {
		return d
	}
	if next := m.withChange(d, block, fmt.Sprintf("sparePods: %d", block.SparePods)); 2*m.remainingSeconds(next) <= m.remainingSeconds(d) {
		return next
	}
	return d
}

func (m model) raiseMin(d draft) draft {
	next := d
	for round := 0; round < rounds && m.remainingSeconds(next) > 0; round++ {
		block := next.block
		for _, o := range m.remaining(next) {
			block.MinReplicas = new(min(max(*block.MinReplicas, podsFor(m.peak(o.From, o.To), d.policy.Trigger)), *block.MaxReplicas))
		}
		next = m.withChange(d, block, fmt.Sprintf("minReplicas: %d", *block.MinReplicas))
	}
	return next
}

// podsFor is the number of pods that a demand fills to that percentage.
func podsFor(demand float64, percent int32) int32 {
	return int32(min(math.Ceil(100*demand/float64(percent)), maxPods))
}

func oneOffSchedules(block v1alpha1.Scaling) (count int) {
	for _, s := range block.Schedules {
		if s.At != "" {
			count++
		}
	}
	return count
}
