//go:build scale

package scale

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"tidegate.dev/tidegate/internal/cli/tune/history"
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
	podServing  = figure{"its first answer", "%.1f s", newPods((*trial).firstAnswer)}
	recovered   = figure{"recovered", "%.0f s", (*trial).recovery}
	badShare    = figure{"bad requests", "%.1f%%", share(request.bad)}
	failedShare = figure{"failed", "%.1f%%", share(func(r request) bool { return r.failed })}
	leastShare  = figure{"least share at 30 s", "%.2f", (*trial).leastShare}
	mostPods    = figure{"most pods", "%.0f", func(tr *trial) float64 { return float64(slices.Max(tr.replicas())) }}
	podMinutes  = figure{"pod-minutes", "%.1f", func(tr *trial) (minutes float64) {
		for _, n := range tr.replicas() {
			minutes += float64(n) / 60
		}
		return minutes
	}}
	changes   = figure{"changes", "%.0f", func(tr *trial) float64 { return float64(len(tr.counts) - 1) }}
	reversals = figure{"reversals", "%.0f", func(tr *trial) (n float64) {
		for i := 2; i < len(tr.counts); i++ {
			if (tr.counts[i].replicas > tr.counts[i-1].replicas) != (tr.counts[i-1].replicas > tr.counts[i-2].replicas) {
				n++
			}
		}
		return n
	}}
	backAtMin = figure{"back at minReplicas", "%.0f s", func(tr *trial) float64 {
		fall := history.Lead + slices.Index(tr.demand[history.Lead:], tr.demand[0])
		if last := tr.counts[len(tr.counts)-1]; last.replicas == minReplicas && len(tr.counts) > 1 {
			return last.at - float64(fall)
		}
		return none
	}}
	agreement = figure{"`tune` within one pod", "%.0f%%", func(tr *trial) (percent float64) {
		if tr.contender == alone {
			return none
		}
		for second, n := range tr.replicas() {
			if gap := n - tr.predicted[second]; -1 <= gap && gap <= 1 {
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
	for _, f := range []figure{firstChange, podRunning, podReady, podServing, recovered, badShare, failedShare, leastShare, podMinutes, agreement} {
		parts = append(parts, f.heading+" "+f.text(f.of(tr)))
	}
	return strings.Join(parts, ", ")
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
