package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types of a fleet's conditions. The first four are AKS's.
const (
	ConditionAvailable           = "Available"
	ConditionProgressing         = "Progressing"
	ConditionIngressClassReady   = "IngressClassReady"
	ConditionControllerAvailable = "ControllerAvailable"
	ConditionReady               = "Ready"
	ConditionAddressOwned        = "AddressOwned"
	ConditionKeyVaultReady       = "KeyVaultReady"
	ConditionScalingLimited      = "ScalingLimited"
	ConditionSparePodsReady      = "SparePodsReady"
	ConditionSchedulesValid      = "SchedulesValid"
	ConditionForecastStored      = "ForecastStored"
	ConditionRoutesCurrent       = "RoutesCurrent"
	ConditionGatewayClassReady   = "GatewayClassReady"
)

// NginxIngressControllerStatus has three writers, each with its own fields and conditions: that of the fleet's
// objects, that of scaling and that of routes.
type NginxIngressControllerStatus struct {
	// The generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The condition Available says whether the fleet serves traffic. The other conditions say why it does not, or what limits it.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The class that the fleet serves.
	IngressClassName string `json:"ingressClassName,omitempty"`
	// The address of the fleet's main Service: its load balancer's, an external IP, or else its cluster IP.
	// For a fleet that has only host ports, it is a node's address.
	Address string `json:"address,omitempty"`
	// The addresses of the nodes that have a ready pod, if those are published in the status of Ingresses.
	// +listType=atomic
	NodeAddresses []string `json:"nodeAddresses,omitempty"`
	// The cloud whose load balancer determines the defaults of spec.drain.
	Cloud Cloud `json:"cloud,omitempty"`
	// Present once a Service of another controller has been cut over to the fleet.
	Takeover *TakeoverStatus `json:"takeover,omitempty"`
	// The Deployment of the proxy pods, which an external scaler targets.
	Deployment *ObjectReference `json:"deployment,omitempty"`
	// The DaemonSet of the proxy pods, if that is the workload.
	DaemonSet *ObjectReference `json:"daemonSet,omitempty"`
	// The number of proxy pods.
	ControllerReplicas int32 `json:"controllerReplicas"`
	// The number of pods that serve the current routes.
	ControllerReadyReplicas int32 `json:"controllerReadyReplicas"`
	// The number of pods that the Deployment counts as available.
	ControllerAvailableReplicas int32 `json:"controllerAvailableReplicas"`
	// The number of pods that the Deployment counts as unavailable.
	ControllerUnavailableReplicas int32 `json:"controllerUnavailableReplicas"`
	// The objects that the operator manages for this fleet.
	// +listType=atomic
	ManagedResourceRefs []ManagedObjectReference `json:"managedResourceRefs,omitempty"`
	// The temporary minimum number of pods (the floor), what has raised it, and its next planned increase.
	Scaling *ScalingStatus `json:"scaling,omitempty"`
	// A summary of the fleet's Ingresses, their problems, and the pods whose routes are out of date.
	Routes *RoutesStatus `json:"routes,omitempty"`
	// The settings that the fleet falls back on while spec.config is invalid.
	Settings *SettingsStatus `json:"settings,omitempty"`
}

// ManagedObjectReference names an object that belongs to a fleet.
type ManagedObjectReference struct {
	// The object's name.
	Name string `json:"name"`
	// The object's namespace, unless it is cluster-scoped.
	Namespace string `json:"namespace,omitempty"`
	// The object's kind.
	Kind string `json:"kind"`
	// The kind's API group, unless it is the core group.
	APIGroup string `json:"apiGroup,omitempty"`
}
