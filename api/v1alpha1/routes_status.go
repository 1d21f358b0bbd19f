package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RoutesStatus sums up what a fleet serves.
type RoutesStatus struct {
	// The number of Ingresses of the fleet's class.
	Ingresses int32 `json:"ingresses"`
	// The number of problems found in them and in the fleet's settings.
	Problems int32 `json:"problems"`
	// Up to ten of the problems, the most severe first. Each object's events have the rest.
	// +listType=atomic
	WorstProblems []string `json:"worstProblems,omitempty"`
	// Up to twenty of the ready pods whose routes have been out of date for more than a few seconds.
	// +listType=atomic
	LaggingPods []LaggingPod `json:"laggingPods,omitempty"`
}

// LaggingPod is a proxy pod that serves older routes than the operator has.
type LaggingPod struct {
	// The pod's name.
	Name string `json:"name"`
	// Why the pod lags: Disconnected, ApplyFailed, Behind or OtherVersion.
	Reason string `json:"reason"`
	// The pod's own error, if it has one.
	Message string `json:"message,omitempty"`
	// When the operator first saw it lag.
	Since metav1.Time `json:"since"`
}

// SettingsStatus lets every operator replica, and so every pod, agree on the settings that are in force.
type SettingsStatus struct {
	// The last valid spec.config: the latest that had no bad setting and that the pods loaded.
	LastWhole *WholeSettings `json:"lastWhole,omitempty"`
	// The last few versions of spec.config that NGINX has rejected since then.
	// +listType=atomic
	Refused []RefusedSettings `json:"refused,omitempty"`
}

// WholeSettings are an earlier, valid spec.config.
type WholeSettings struct {
	// The generation of the resource that had it.
	Generation int64 `json:"generation"`
	// Its keys and values.
	Config map[string]string `json:"config,omitempty"`
}

// RefusedSettings identify a spec.config that NGINX has rejected.
type RefusedSettings struct {
	// A digest of its keys and values.
	Digest string `json:"digest"`
	// NGINX's error message.
	Reason string `json:"reason"`
}
