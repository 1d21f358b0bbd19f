package scaling

import (
	"time"

	"tidegate.dev/tidegate/internal/scaling/load"
)

// Pod is one pod that takes traffic.
type Pod struct {
	// Measured is false when the pod's report is missing or stale, or the pod
	// has only just started. Rates then mean nothing.
	Measured bool
	load.Rates
	// Age is how long the pod has been ready.
	Age time.Duration
	// Loan is the CPU that it has beyond its own. Rates are shares of its own.
	Loan Loan
	// Alarm is whether its agent has said, since the last decision, that requests wait for CPU.
	Alarm bool
	// Before is its CPU in the report before the latest, which an overload that has just begun is not yet in.
	Before float64
}

// size is the pod's CPU as a multiple of its own.
func (p Pod) size() float64 { return 1 + p.Loan.Extra }

// bound reports whether the pod is short of the CPU that it has now.
func (p Pod) bound() bool {
	return p.CPU >= boundCPU*p.size() || p.Throttled >= boundThrottled || p.Starved
}

// fleetDemand is what the floor is sized by, in pods' capacity, and the number of pods that it comes from.
//
// It is the demand for CPU or for connections, whichever is higher over the whole fleet. Two pods that hold 90% of their
// limit are a demand of 1.8, and still are once two empty pods have joined them: long connections stay where they are,
// so going by the fullest pod would add pods without end.
func fleetDemand(pods []Pod) (demand float64, measured int) {
	sum := sumOf(pods)
	return max(sum.demand, sum.held), sum.measured
}

// sums are of the measured pods, in pods' capacity.
type sums struct {
	demand, held, config float64
	measured             int
}

func sumOf(pods []Pod) (sum sums) {
	for _, pod := range pods {
		if pod.Measured {
			sum.demand += pod.Demand()
			sum.held += pod.Held
			sum.config += pod.Config
			sum.measured++
		}
	}
	return sum
}

const (
	// A pod is short of CPU from this share of its request, or from this share
	// of throttled periods. Throttling starts well below capacity, so it says
	// only that the queue is to be believed, never how many pods to add.
	boundCPU       = 0.9
	boundThrottled = 0.3
	// maxBacklog caps the queue's growth at a multiple of the requests served,
	// so that one pod that has stalled cannot ask for a hundred more.
	maxBacklog = 3
)

// Demand is the work offered to the pod's CPU, in pods' capacity, where capacity is the CPU request.
//
// A saturated pod's CPU hides the demand, and its queue shows it. At 100% CPU,
// with 400 requests served and the queue 200 longer, 1 × (400+200)/400 = 1.5
// pods' worth arrived. A shrinking queue is the same sum: the pod is catching
// up, and less arrives than it serves. A queue that grows while CPU is to
// spare comes from slow backends, which more pods would not help.
func (p Pod) Demand() float64 {
	if !p.Measured {
		return 0
	}
	backlog := min(max(p.Growth, -1), 1) // with nothing served, a request's cost is unknown
	if p.Served > 0 {
		backlog = min(max(p.Growth/p.Served, -1), maxBacklog)
	}
	if !p.bound() {
		backlog = min(backlog, 0)
	}
	return p.CPU * (1 + backlog)
}
