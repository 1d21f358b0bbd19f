// Package scaling owns the thresholds and the arithmetic of scaling: the
// autoscaler's settings, the surge floor, and which pods shed connections.
// It is pure: time and load come in as arguments.
package scaling

import (
	"slices"
	"time"
)

// Policy is what a threshold's name stands for.
type Policy struct {
	// Name is the value of spec.scaling.threshold.
	Name string
	// Target is the CPU use to aim for, in percent of the request.
	Target int32

	// Every is the time between two looks at the pods' load.
	Every time.Duration
	// Trigger is the demand per pod, in percent of the request, above which the fleet is overloaded.
	Trigger int32
	// Smooth is the time constant of the average that is compared with Trigger.
	Smooth time.Duration
	// Sustain is how long an overload must last before the floor rises.
	Sustain time.Duration

	// UpWindow and DownWindow are the autoscaler's stabilization windows.
	UpWindow, DownWindow time.Duration
	// UpPercent and DownPercent are the most that the autoscaler adds or removes in one period.
	UpPercent, DownPercent int32
}

const s = time.Second

// The numbers come from `make scale-test`; docs/internals/scaling.md has the results.
var policies = []Policy{
	{Name: "rapid", Target: 55, Every: s / 2, Trigger: 85, Smooth: 0 * s, Sustain: 0 * s, UpWindow: 0 * s, UpPercent: 100, DownWindow: 120 * s, DownPercent: 50},
	{Name: "balanced", Target: 70, Every: 1 * s, Trigger: 90, Smooth: 1 * s, Sustain: 3 * s, UpWindow: 30 * s, UpPercent: 100, DownWindow: 180 * s, DownPercent: 35},
	{Name: "steady", Target: 80, Every: 1 * s, Trigger: 90, Smooth: 3 * s, Sustain: 12 * s, UpWindow: 60 * s, UpPercent: 50, DownWindow: 240 * s, DownPercent: 25},
}

// Policies returns every threshold, from the quickest to the most frugal.
func Policies() []Policy { return slices.Clone(policies) }

// For returns the policy of a threshold, and whether there is one of that name.
func For[Name ~string](threshold Name) (Policy, bool) {
	for _, p := range policies {
		if p.Name == string(threshold) {
			return p, true
		}
	}
	return Policy{}, false
}
