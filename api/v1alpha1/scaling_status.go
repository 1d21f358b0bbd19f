package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ScalingStatus has the floor, which is a temporary minimum number of pods, and what a new leader needs to continue handling a surge.
type ScalingStatus struct {
	// The current minimum number of pods, if that is above minReplicas.
	Floor int32 `json:"floor,omitempty"`
	// What has raised the floor: Surge, Schedule, Forecast or Connections.
	Source string `json:"source,omitempty"`
	// The source in words, with the schedule's name or the expected demand.
	Reason string `json:"reason,omitempty"`
	// When the source stops raising the floor. It is absent for a surge, and if no end is known.
	Until *metav1.Time `json:"until,omitempty"`
	// The next time at which a schedule or the forecast raises the floor.
	NextRise *PlannedRise `json:"nextRise,omitempty"`
	// The floor that a surge alone would need, while another source sets a higher one.
	SurgeFloor int32 `json:"surgeFloor,omitempty"`
	// When the floor, or surgeFloor, was last set.
	FloorTime *metav1.Time `json:"floorTime,omitempty"`
	// The last scaling decision and its reason.
	LastDecision string `json:"lastDecision,omitempty"`
}

// PlannedRise is a future increase of the floor.
type PlannedRise struct {
	// When the floor rises, which is some minutes before the pods are needed.
	Time metav1.Time `json:"time"`
	// The floor from then on.
	Floor int32 `json:"floor"`
	// What raises the floor: Schedule or Forecast.
	Source string `json:"source"`
	// The schedule's name, or the demand that is expected, in words.
	Reason string `json:"reason"`
}
