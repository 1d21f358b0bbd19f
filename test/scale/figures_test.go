//go:build scale

package scale

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"tidegate.dev/tidegate/internal/cli/tune/history"
	"tidegate.dev/tidegate/internal/scaling"
)

// A figure is one column of the results. It is NaN where it does not apply or never happened.
type figure struct {
	heading, format string
	of              func(*trial) float64
}

var (
	none = math.NaN()

	firstChange = figure{"first change", "%.1f s", func(tr *trial) float64 {
		if len(tr.counts) < 2 {
			return none
		}
		return tr.counts[1].at - history.Lead
	}}
	podRunning  = figure{"new pod running", "%.1f s", newPods(func(_ *trial, p *podLife) float64 { return p.running })}
	podReady    = figure{"new pod Ready", "%.1f s", newPods(func(_ *trial, p *podLife) float64 { return p.ready })}
	podServing  = figure{"its first response", "%.1f s", newPods((*trial).firstAnswer)}
	recovered   = figure{"recovered", "%.0f s", (*trial).recovery}
	badShare    = figure{"bad requests", "%.2f%%", share(request.bad)}
	failedShare = figure{"failed", "%.2f%%", share(func(r request) bool { return r.failed })}
	leastShare  = figure{"least share at 30 s", "%.2f", (*trial).leastShare}
	mostPods    = figure{"most pods", "%.0f", func(tr *trial) float64 { return float64(slices.Max(tr.replicas())) }}
	slowest     = figure{"slowest", "%.2f s", func(tr *trial) float64 {
		return slices.MaxFunc(tr.requests, func(a, b request) int { return cmp.Compare(a.latency, b.latency) }).latency.Seconds()
	}}
	badCount = figure{"bad requests, counted", "%.0f", func(tr *trial) float64 {
		return float64(len(slices.DeleteFunc(slices.Clone(tr.requests), func(r request) bool { return !r.bad() })))
	}}
	podMinutes = figure{"pod-minutes, with lent CPU", "%.1f", func(tr *trial) (minutes float64) {
		for i, held := range tr.holdings {
			until := float64(tr.length)
			if i+1 < len(tr.holdings) {
				until = min(until, tr.holdings[i+1].at)
			}
			minutes += held.reserved * max(until-held.at, 0) / 60
		}
		return minutes
	}}
	firstLoan = figure{"first resize", "%.1f s", func(tr *trial) float64 {
		if i := slices.IndexFunc(tr.holdings, func(h holding) bool { return h.lent > 0 && h.at > history.Lead }); i >= 0 {
			return tr.holdings[i].at - history.Lead
		}
		return none
	}}
	loansEnded = figure{"loans ended after the fall", "%.0f s", func(tr *trial) float64 {
		ended := tr.fall()
		for i, held := range tr.holdings {
			if held.lent > 0 && i+1 == len(tr.holdings) {
				return none
			} else if held.lent > 0 {
				ended = max(ended, tr.holdings[i+1].at)
			}
		}
		return ended - tr.fall()
	}}
	requestCost = figure{"cost of a request", "%.2f", func(tr *trial) float64 { return tr.cost }}
	changes     = figure{"changes", "%.0f", func(tr *trial) float64 { return float64(len(tr.counts) - 1) }}
	reversals   = figure{"reversals", "%.0f", func(tr *trial) (n float64) {
		for i := 2; i < len(tr.counts); i++ {
			if (tr.counts[i].replicas > tr.counts[i-1].replicas) != (tr.counts[i-1].replicas > tr.counts[i-2].replicas) {
				n++
			}
		}
		return n
	}}
	backAtMin = figure{"back at minReplicas", "%.0f s", func(tr *trial) float64 {
		if last := tr.counts[len(tr.counts)-1]; last.replicas == minReplicas && len(tr.counts) > 1 {
			return last.at - tr.fall()
		}
		return none
	}}
	agreement = figure{"`tune` within one pod", "%.0f%%", func(tr *trial) (percent float64) {
		policy, ok := scaling.For(tr.contender)
		if !ok {
			return none
		}
		demand := slices.Clone(tr.demand)
		for i := range demand {
			demand[i] *= tr.cost
		}
		predicted := predict(policy, demand)
		for second, n := range tr.replicas() {
			if gap := n - predicted[second]; -1 <= gap && gap <= 1 {
				percent += 100 / float64(tr.length)
			}
		}
		return percent
	}}
)

func (f figure) text(value float64) string {
	if math.IsNaN(value) {
		return "–"
	}
	return fmt.Sprintf(f.format, value)
}

// median counts NaN as the greatest value.
func median(values []float64) float64 {
	known := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	slices.Sort(known)
	if middle := len(values) / 2; middle < len(known) {
		return known[middle]
	}
	return none
}

func (tr *trial) summary() string {
	var parts []string
	for _, f := range []figure{firstLoan, firstChange, podServing, badShare, failedShare, slowest, leastShare, podMinutes, requestCost, agreement} {
		parts = append(parts, f.heading+" "+f.text(f.of(tr)))
	}
	return strings.Join(parts, ", ")
}

// fall is when the demand is back at its first level.
func (tr *trial) fall() float64 {
	return float64(history.Lead + slices.Index(tr.demand[history.Lead:], tr.demand[0]))
}

// reservedBySecond is the CPU that the pods request in the middle of each second, in pods' capacity.
func (tr *trial) reservedBySecond() []float64 {
	reserved := make([]float64, tr.length)
	for _, held := range tr.holdings {
		for second := int(math.Round(held.at)); second < tr.length; second++ {
			reserved[second] = held.reserved
		}
	}
	return reserved
}

// replicas is the count in the middle of each second.
func (tr *trial) replicas() []int32 {
	replicas := slices.Repeat([]int32{tr.counts[0].replicas}, tr.length)
	for _, c := range tr.counts[1:] {
		for second := int(math.Round(c.at)); second < tr.length; second++ {
			replicas[second] = c.replicas
		}
	}
	return replicas
}

// newPods is the median time from the replica change that added a pod to a moment of its life.
func newPods(moment func(*trial, *podLife) float64) func(*trial) float64 {
	return func(tr *trial) float64 {
		var times []float64
		for _, pod := range tr.pods {
			added := none
			for _, c := range tr.counts[1:] {
				if c.at <= pod.created+0.05 { // the two come by different watches
					added = c.at
				}
			}
			if at := moment(tr, pod); !math.IsNaN(added) && at > 0 {
				times = append(times, at-added)
			}
		}
		return median(times)
	}
}

func (tr *trial) firstAnswer(pod *podLife) float64 {
	if i := slices.IndexFunc(tr.requests, func(r request) bool { return r.pod != "" && r.pod == pod.address }); i >= 0 {
		return tr.requests[i].sent + tr.requests[i].latency.Seconds()
	}
	return 0
}

// share is the percentage of the requests after the lead that match.
func share(matches func(request) bool) func(*trial) float64 {
	return func(tr *trial) float64 {
		var some, all float64
		for _, r := range tr.requests {
			if r.sent >= history.Lead {
				if all++; matches(r) {
					some++
				}
			}
		}
		return 100 * some / all
	}
}

func (tr *trial) bySecond() [][]request {
	seconds := make([][]request, tr.length)
	for _, r := range tr.requests {
		second := min(int(r.sent), tr.length-1)
		seconds[second] = append(seconds[second], r)
	}
	return seconds
}

// badBySecond is the percentage of the requests sent in each second that were bad.
func (tr *trial) badBySecond() []int {
	var percents []int
	for _, requests := range tr.bySecond() {
		all := max(len(requests), 1)
		percents = append(percents, 100*len(slices.DeleteFunc(requests, func(r request) bool { return !r.bad() }))/all)
	}
	return percents
}

// latencyBySecond is the 95th percentile, in milliseconds, of the requests sent in each second.
func (tr *trial) latencyBySecond() []float64 {
	var percentiles []float64
	for _, requests := range tr.bySecond() {
		latencies := []time.Duration{time.Millisecond}
		for _, r := range requests {
			latencies = append(latencies, r.latency)
		}
		slices.Sort(latencies)
		percentiles = append(percentiles, 1000*latencies[len(latencies)*95/100].Seconds())
	}
	return percentiles
}

// recovery is the time from the step to the first of ten seconds in a row with under 5% bad requests each.
func (tr *trial) recovery() float64 {
	bad := tr.badBySecond()[history.Lead:]
	for second := 0; second+10 <= len(bad); second++ {
		if slices.Max(bad[second:second+10]) < 5 {
			return float64(second)
		}
	}
	return none
}

// leastShare is what the least used pod served from 28 to 32 s after the step, as a part of an equal share.
func (tr *trial) leastShare() float64 {
	const from, to = history.Lead + 28, history.Lead + 32
	served, all := map[string]float64{}, 0.0
	for _, r := range tr.requests {
		if from <= r.sent && r.sent < to {
			served[r.pod]++
			all++
		}
	}
	var shares []float64
	for _, pod := range tr.pods {
		if pod.created < from {
			shares = append(shares, served[pod.address]/all)
		}
	}
	return slices.Min(shares) * float64(len(shares))
}
