package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Workload is the kind of object that runs the proxy pods.
//
// +kubebuilder:validation:Enum=Deployment;DaemonSet
type Workload string

// The workloads.
const (
	WorkloadDeployment Workload = "Deployment"
	WorkloadDaemonSet  Workload = "DaemonSet"
)

// PodDisruptionBudget limits voluntary evictions of the proxy pods. Unhealthy pods may always be evicted.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minAvailable) || !has(self.maxUnavailable)",message="minAvailable and maxUnavailable are both set; remove one"
type PodDisruptionBudget struct {
	// Set to false to create no PodDisruptionBudget.
	Enabled *bool `json:"enabled,omitempty"`
	// The number or percentage of pods that must stay available.
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] ? self.matches('^(100|[1-9]?[0-9])%$') : self >= 0",message="write a number of pods, or a percentage such as 50%"
	MinAvailable *intstr.IntOrString `json:"minAvailable,omitempty"`
	// The number or percentage of pods that may be unavailable. Defaults to 1.
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] ? self.matches('^(100|[1-9]?[0-9])%$') : self >= 0",message="write a number of pods, or a percentage such as 50%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// Threshold names a scaling policy.
//
// +kubebuilder:validation:Enum=rapid;balanced;steady
type Threshold string

// The thresholds, from the quickest to the most frugal.
const (
	ThresholdRapid    Threshold = "rapid"
	ThresholdBalanced Threshold = "balanced"
	ThresholdSteady   Threshold = "steady"
)

// ScalingMode says who sets the number of pods.
//
// +kubebuilder:validation:Enum=Managed;External
type ScalingMode string

// The scaling modes.
const (
	ScalingManaged  ScalingMode = "Managed"
	ScalingExternal ScalingMode = "External"
)

// Scaling says how the number of pods follows the load.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",message="minReplicas is above maxReplicas; lower minReplicas or raise maxReplicas",fieldPath=".minReplicas"
// +kubebuilder:validation:XValidation:rule="!has(self.schedules) || self.schedules.all(s, s.minReplicas <= (has(self.maxReplicas) ? self.maxReplicas : has(self.minReplicas) && self.minReplicas > 100 ? self.minReplicas : 100))",message="a schedule's minReplicas is above maxReplicas, which is 100 by default; lower it or raise maxReplicas",fieldPath=".schedules"
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode != 'External' || !has(self.schedules) || size(self.schedules) == 0",message="with mode External Tidegate does not set the number of pods; remove schedules, or set mode to Managed",fieldPath=".schedules"
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode != 'External' || !has(self.forecast) || !self.forecast",message="with mode External Tidegate does not set the number of pods; remove forecast, or set mode to Managed",fieldPath=".forecast"
type Scaling struct {
	// The minimum number of pods. Defaults to 2, or to maxReplicas if that is lower.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MinReplicas *int32 `json:"minReplicas,omitempty"`
	// The maximum number of pods. Defaults to 100, or to minReplicas if that is higher.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
	// How early the fleet scales out. rapid keeps pods at 55% of their CPU request, which suits sudden surges. balanced, the default, keeps them at 70%, and
	// steady at 80%, which costs the least.
	// A change restarts no pod.
	// +kubebuilder:default=balanced
	Threshold Threshold `json:"threshold,omitempty"`
	// Managed, the default, scales by the threshold.
	// With External, Tidegate creates no HorizontalPodAutoscaler and ignores minReplicas, maxReplicas and threshold. You scale the Deployment that
	// status.deployment names.
	// +kubebuilder:default=Managed
	Mode ScalingMode `json:"mode,omitempty"`
	// Resizes overloaded pods in place to give them more CPU, until new pods have taken over the load. Defaults to true.
	Burst *bool `json:"burst,omitempty"`
	// Learns the daily and weekly pattern of the load, and raises the minimum number of pods ahead of it. It never lowers the number of pods.
	Forecast bool `json:"forecast,omitempty"`
	// Reserves node capacity for this many additional pods, with placeholder pods that a proxy pod preempts.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	SparePods int32 `json:"sparePods,omitempty"`
	// Periods with a higher minimum number of pods, whatever the load. Where they overlap, the highest minimum applies.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	Schedules []Schedule `json:"schedules,omitempty"`
}

// Drain says how a stopping pod finishes its connections.
type Drain struct {
	// The seconds for which a stopping pod still accepts new connections, so that the load balancer has time to remove it.
	// The default depends on the cloud: 15 on Azure, 70 on AWS, 190 on AWS with IP targets, and 30 elsewhere.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=3600
	BalancerWaitSeconds *int32 `json:"balancerWaitSeconds,omitempty"`
	// The seconds for which a new pod must be ready before a rollout stops an old one, so that the load balancer has time to add it.
	// The default depends on the cloud: 7 on Azure, 25 on AWS, 190 on AWS with IP targets, and 12 elsewhere. It is 0 if balancerWaitSeconds is 0.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=3600
	MinReadySeconds *int32 `json:"minReadySeconds,omitempty"`
	// The seconds after balancerWaitSeconds for which open requests and WebSockets may continue. Defaults to 240.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=86400
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`
}

// Resources are those of the proxy container.
//
// +kubebuilder:validation:XValidation:rule="!has(self.requests) || !has(self.limits) || !('cpu' in self.requests) || !('cpu' in self.limits) || quantity(string(self.requests['cpu'])).compareTo(quantity(string(self.limits['cpu']))) <= 0",message="requests.cpu is above limits.cpu; lower the request or raise the limit"
// +kubebuilder:validation:XValidation:rule="!has(self.requests) || !has(self.limits) || !('memory' in self.requests) || !('memory' in self.limits) || quantity(string(self.requests['memory'])).compareTo(quantity(string(self.limits['memory']))) <= 0",message="requests.memory is above limits.memory; lower the request or raise the limit"
type Resources struct {
	// What the scheduler reserves for each pod.
	// +kubebuilder:validation:XValidation:rule="!('cpu' in self) || quantity(string(self['cpu'])).isGreaterThan(quantity('0'))",message="thresholds are percentages of the CPU request; set cpu above zero, such as 500m"
	// +kubebuilder:validation:MaxProperties=8
	// +kubebuilder:validation:XValidation:rule="self.all(name, isQuantity(string(self[name])) && !string(self[name]).startsWith('-'))",message="write amounts such as 500m or 128Mi"
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// The most that each pod may use. There is no limit by default.
	// +kubebuilder:validation:XValidation:rule="!('cpu' in self) || quantity(string(self['cpu'])).isGreaterThan(quantity('0'))",message="set cpu above zero, or leave it out for no limit"
	// +kubebuilder:validation:MaxProperties=8
	// +kubebuilder:validation:XValidation:rule="self.all(name, isQuantity(string(self[name])) && !string(self[name]).startsWith('-'))",message="write amounts such as 500m or 128Mi"
	Limits corev1.ResourceList `json:"limits,omitempty"`
}
