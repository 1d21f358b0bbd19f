package scaling

import (
	"math"
	"time"
)

const (
	// Hold is how long the floor stays after the last overload. The autoscaler's
	// metrics lag by up to 45 s; after that it holds the count by itself.
	Hold = 60 * time.Second
	// stepEvery spaces the floor's steps down by the autoscaler's own period.
	stepEvery = 15 * time.Second
	// overloadSmooth is the least averaging once an overload has begun. The floor keeps
	// the highest count, so single reports would size the fleet by the noisiest of them.
	overloadSmooth = time.Second
	// heldSmooth is the least averaging while the floor is held. Pods that start and take over connections report in jolts,
	// and one report above the trigger would take 5 pods of `rapid` to ⌈5 × 0.85/0.55⌉ = 8.
	heldSmooth = 2 * time.Second
)

// Load is a fleet at one moment.
type Load struct {
	// Min and Max are the resource's minReplicas and maxReplicas.
	Min, Max int32
	// Pods are those that take traffic.
	Pods []Pod
}

// State is what one decision hands to the next. Its zero value is a fleet at rest.
type State struct {
	// Floor is the surge floor, or 0 when it is not above minReplicas.
	Floor int32
	// Demand is the fleet's smoothed demand, in pods' capacity.
	Demand float64

	at, overloadedSince, holdUntil time.Time
}

// Resume returns the state of a fleet whose floor was set at the given time, by another leader.
func Resume(floor int32, set time.Time) State {
	return State{Floor: floor, holdUntil: set.Add(Hold)}
}

// Decision is what Decide makes of one Load.
type Decision struct {
	State
	// MinReplicas is the fewest pods that the fleet may have now, from Min to Max.
	MinReplicas int32
	// Wanted is the count that a lasting overload calls for, even above Max; else 0.
	Wanted int32
}

// Decide moves the surge floor. The operator calls it as often as the policy's Every says.
//
// The floor rises when the demand on each measured pod has stayed above the
// policy's Trigger for its Sustain, to the count that brings it back to Target:
// a demand of 2.6 pods at a target of 55% is ⌈2.6/0.55⌉ = 5 pods. It comes
// down, half the way to Min at a time, only while every pod is measured.
func Decide(now time.Time, policy Policy, state State, load Load) Decision {
	demand, measured := fleetDemand(load.Pods)
	var wanted int32
	state.Floor = min(state.Floor, load.Max)
	if measured > 0 {
		smooth := policy.Smooth
		if !state.overloadedSince.IsZero() {
			smooth = max(smooth, overloadSmooth)
		} else if state.Floor > 0 {
			smooth = max(smooth, heldSmooth)
		}
		state.Demand += (demand - state.Demand) * weight(now.Sub(state.at), smooth)
		state.at = now
	}
	if measured > 0 && 100*state.Demand > float64(policy.Trigger)*float64(measured) {
		if state.overloadedSince.IsZero() {
			state.overloadedSince = now
		}
		// Polls are not exactly a second apart, and 2.99 s must not cost a fourth.
		if now.Sub(state.overloadedSince).Round(time.Second) >= policy.Sustain {
			wanted = int32(min(math.Ceil(100*state.Demand/float64(policy.Target)), math.MaxInt32))
			state.Floor = max(state.Floor, min(wanted, load.Max))
			state.holdUntil = now.Add(Hold)
		}
	} else {
		state.overloadedSince = time.Time{}
		if measured > 0 && measured == len(load.Pods) && state.Floor > 0 && !now.Before(state.holdUntil) {
			state.Floor = load.Min + (state.Floor-load.Min)/2
			state.holdUntil = now.Add(stepEvery)
		}
	}
	if state.Floor <= load.Min {
		state.Floor = 0
	}
	return Decision{State: state, MinReplicas: max(state.Floor, load.Min), Wanted: wanted}
}

// weight is the share that a new sample takes in an exponential average.
func weight(elapsed, constant time.Duration) float64 {
	if constant == 0 {
		return 1
	}
	return 1 - math.Exp(-max(elapsed, 0).Seconds()/constant.Seconds())
}
