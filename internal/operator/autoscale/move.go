package autoscale

import (
	"fmt"
	"time"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/scaling"
)

// The reasons of events, which are also the values of a metric's label.
const (
	reasonScaledUp     = "ScaledUp"
	reasonFloorRaised  = "FloorRaised"
	reasonFloorLowered = "FloorLowered"
)

// change is a move of the floor, as people read it.
type change struct{ reason, text string }

// describe says how and why the floor went from what the status had to floor. It is nil if the height is the same.
func describe(v view, before v1alpha1.ScalingStatus, floor scaling.Floor, decision scaling.Decision) *change {
	if floor.Replicas == before.Floor {
		return nil
	}
	minReplicas, maxReplicas := v.resource.Bounds()
	demand := fmt.Sprintf("demand is %.1f times one pod's capacity", decision.Demand)
	if decision.Wanted > maxReplicas {
		demand += fmt.Sprintf(", which needs %d pods, but maxReplicas is %d", decision.Wanted, maxReplicas)
	}
	why := floor.Reason
	if floor.Source == scaling.Surge {
		why = demand
	} else if !floor.Until.IsZero() {
		why += ", until " + floor.Until.UTC().Format(time.RFC3339)
	}

	after, replicas := decision.MinReplicas, v.target.replicas()
	switch {
	case floor.Replicas > before.Floor && after > replicas:
		return &change{reasonScaledUp, fmt.Sprintf("scaled up from %d to %d pods: %s", replicas, after, why)}
	case floor.Replicas > before.Floor:
		return &change{reasonFloorRaised, fmt.Sprintf("raised the minimum from %d to %d pods: %s", max(before.Floor, minReplicas), after, why)}
	case before.Floor > maxReplicas || before.Floor <= minReplicas:
		why = fmt.Sprintf("minReplicas is now %d and maxReplicas %d", minReplicas, maxReplicas)
	case sourceOf(before) == scaling.Surge:
		why = "the overload has passed; " + demand
	case sourceOf(before) != floor.Source:
		why = before.Reason + " has ended"
	}
	return &change{reasonFloorLowered, fmt.Sprintf("lowered the minimum from %d to %d pods: %s", before.Floor, after, why)}
}
