// Package simulation replays demand through the scaling decisions and a model of the HorizontalPodAutoscaler.
package simulation

import (
	"math"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/load"
)

// Fleet is what a replay assumes of the pods.
type Fleet struct {
	// Min and Max are the resource's minReplicas and maxReplicas.
	Min, Max int32
	// Startup is the time from a replica's being added to its taking traffic.
	Startup time.Duration
}

// Outcome is how one threshold fared.
type Outcome struct {
	Threshold string `json:"threshold"`
	// OverloadedSeconds counts those in which demand was above the ready pods' capacity.
	OverloadedSeconds int     `json:"overloadedSeconds"`
	PodHours          float64 `json:"podHours"`
	// ScaleEvents counts the changes of the replica count.
	ScaleEvents  int   `json:"scaleEvents"`
	PeakReplicas int32 `json:"peakReplicas"`
	// Replicas is the count in each second.
	Replicas []int32 `json:"-"`
}

// Replay runs each second's demand, in pods' capacity, through scaling.Decide
// and the model of the autoscaler. The fleet starts settled at the first
// second's demand; its pods share the load evenly, and serve no more than their capacity.
func Replay(policy scaling.Policy, fleet Fleet, demand []float64) Outcome {
	replicas := int32(min(max(math.Ceil(demand[0]*100/float64(policy.Target)), float64(fleet.Min)), float64(fleet.Max)))
	ready := replicas
	var starting []int // the second at which each pod on its way is ready
	hpa := newAutoscaler(policy, replicas, min(1, demand[0]/float64(ready)))
	var decision scaling.Decision
	var pods []scaling.Pod
	outcome := Outcome{Threshold: policy.Name, Replicas: make([]int32, len(demand))}

	for second, offered := range demand {
		next := max(hpa.sync(second, replicas, max(decision.MinReplicas, fleet.Min), fleet.Max), decision.MinReplicas)
		if next != replicas {
			outcome.ScaleEvents++
		}
		for ; replicas < next; replicas++ {
			starting = append(starting, second+int(fleet.Startup.Seconds()))
		}
		replicas, ready = next, min(ready, next)
		starting = starting[:replicas-ready]
		for len(starting) > 0 && starting[0] <= second {
			ready, starting = ready+1, starting[1:]
		}

		each := offered / float64(ready)
		use := min(each, 1)
		hpa.observe(second, ready, use)
		pod := scaling.Pod{Measured: true, Rates: load.Rates{CPU: use, Served: use, Growth: each - use}}
		pods = pods[:0]
		for range ready {
			pods = append(pods, pod)
		}
		decision = scaling.Decide(time.Unix(int64(second), 0), policy, decision.State, scaling.Load{Min: fleet.Min, Max: fleet.Max, Pods: pods})

		if each > 1 {
			outcome.OverloadedSeconds++
		}
		outcome.Replicas[second] = replicas
		outcome.PodHours += float64(replicas) / 3600
	}
	outcome.PeakReplicas = slices.Max(outcome.Replicas)
	return outcome
}
