package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// FleetParameters shape the fleet of a Gateway. They are the parametersRef of a GatewayClass, or of a Gateway's infrastructure.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=fleetparameters,singular=fleetparameters
// +kubebuilder:printcolumn:name=Threshold,type=string,JSONPath=`.spec.scaling.threshold`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type FleetParameters struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What the fleet should be. Every field is optional.
	Spec FleetParametersSpec `json:"spec,omitzero"`
}

// FleetParametersList is a list of parameters.
//
// +kubebuilder:object:root=true
type FleetParametersList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []FleetParameters `json:"items"`
}

// FleetParametersSpec has the fields of a NginxIngressController, by the same names. A Gateway's are laid over its class's.
type FleetParametersSpec struct {
	// How the number of pods follows the load.
	Scaling ScalingParameters `json:"scaling,omitzero"`
	// The proxy container's resources, merged over the default requests.
	Resources Resources `json:"resources,omitzero"`
	// How a pod stops without losing a request. A change restarts the pods.
	Drain Drain `json:"drain,omitzero"`
	// How many pods a node's drain may evict at once. A Gateway may set it if its class does not.
	PodDisruptionBudget *PodDisruptionBudget `json:"podDisruptionBudget,omitempty"`
	// ingress-nginx's ConfigMap keys. A Gateway may set those for timeouts, buffers, compression and logs, and add guards that its class lacks.
	Config map[string]string `json:"config,omitempty"`
	// The format of the access log. A Gateway may set it if its class has none.
	LogFormat string `json:"logFormat,omitempty"`
	// Traces requests with OpenTelemetry. A Gateway's endpoint must be its class's, or a Service in its own namespace.
	Tracing *Tracing `json:"tracing,omitempty"`
	// Pod, the default, applies a rate limit in each pod. Fleet divides it among the ready pods. A Gateway may set it if its class does not.
	RateLimitScope RateLimitScope `json:"rateLimitScope,omitempty"`
	// Who may use a host that no binding names. A Gateway may set it if its class does not.
	HostSharing HostSharing `json:"hostSharing,omitempty"`
	// Gives hosts to namespaces. A Gateway may set it if its class sets neither this nor hostSharing.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	HostBindings []HostBinding `json:"hostBindings,omitempty"`
	// Sends no request to an ExternalName Service.
	DisableExternalName bool `json:"disableExternalName,omitempty"`

	// The fleet's Service. Its name is the operator's to choose, and its ports are the listeners'.
	// +kubebuilder:validation:XValidation:rule="!has(self.name) && !has(self.ports) && !has(self.streamPorts)",message="a Gateway's Service is named after it and has its listeners' ports; remove name, ports and streamPorts"
	Service Service `json:"service,omitzero"`
	// Annotations of the Service, which set up the cloud's load balancer. A Gateway's are held to allowedInfrastructureKeys.
	LoadBalancerAnnotations map[string]string `json:"loadBalancerAnnotations,omitempty"`
	// The client addresses that the load balancer admits, as CIDRs. A Gateway may set it if its class does not.
	// +kubebuilder:validation:MaxItems=2000
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self.trim())",message="write a CIDR, such as 203.0.113.0/24, or 203.0.113.7/32 for one address"
	// +listType=atomic
	LoadBalancerSourceRanges []string `json:"loadBalancerSourceRanges,omitempty"`
	// A NetworkPolicy for the pods. A Gateway may set it if its class does not.
	NetworkPolicy NetworkPolicy `json:"networkPolicy,omitzero"`
	// More labels for the pods. A Gateway's are held to allowedInfrastructureKeys.
	// +kubebuilder:validation:MaxProperties=64
	PodLabels map[string]string `json:"podLabels,omitempty"`
	// More annotations for the pods. A Gateway's are held to allowedInfrastructureKeys.
	PodAnnotations map[string]string `json:"podAnnotations,omitempty"`

	// Keys of labels and annotations that Gateways may set, besides those with no prefix. A final * stands for any ending, as in example.com/*.
	// Other controllers act on such keys, and may hand out an identity, a sidecar or a DNS name. Only for a class.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^([-A-Za-z0-9_./]+[*]?|[*])$`
	// +listType=set
	AllowedInfrastructureKeys []string `json:"allowedInfrastructureKeys,omitempty"`
	// The cloud whose load balancer sets the defaults of drain. Only for a class.
	Cloud Cloud `json:"cloud,omitempty"`
	// Publishes the addresses of the nodes that have a ready pod, in place of the Service's. Only for a class.
	PublishNodeAddresses NodeAddresses `json:"publishNodeAddresses,omitempty"`
	// What stands before the slash in the annotations that the fleet reads. Only for a class.
	// +kubebuilder:validation:MaxLength=253
	AnnotationsPrefix string `json:"annotationsPrefix,omitempty"`
	// The certificate of hosts that have none of their own. Every Gateway's pods get its key. Only for a class.
	DefaultSSLCertificate *DefaultSSLCertificate `json:"defaultSSLCertificate,omitempty"`
	// The Service that has the error pages for customHTTPErrors. Only for a class.
	DefaultBackendService *ObjectReference `json:"defaultBackendService,omitempty"`
	// Status codes of backends that the default backend answers instead. Only for a class.
	// +kubebuilder:validation:MaxItems=300
	// +kubebuilder:validation:items:Minimum=300
	// +kubebuilder:validation:items:Maximum=599
	// +listType=atomic
	CustomHTTPErrors []int32 `json:"customHTTPErrors,omitempty"`
	// Where the databases for the config key use-geoip2 come from, in each Gateway's namespace. Only for a class.
	GeoIP *GeoIP `json:"geoIP,omitempty"`
	// Deployment, the default, or DaemonSet. Only for a class.
	Workload Workload `json:"workload,omitempty"`
	// Runs the pods in their nodes' network, where they listen on the listeners' ports. Only for a class.
	HostNetwork bool `json:"hostNetwork,omitempty"`
	// Opens the listeners' ports on each node that has a pod. Write {} to leave 80 and 443 as they are. Only for a class.
	HostPorts *HostPorts `json:"hostPorts,omitempty"`
	// A strategic merge patch of the pod template. The proxy's container is named proxy. Only for a class.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:Type=object
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`
	// Annotations of the pods' ServiceAccount, such as a cloud identity's. Only for a class.
	ServiceAccountAnnotations map[string]string `json:"serviceAccountAnnotations,omitempty"`
	// The proxy's image. Only for a class.
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image,omitempty"`
	// Secrets in each Gateway's namespace to pull the image with. Only for a class.
	// +listType=atomic
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	// Labels that a node must have to run the pods. Only for a class.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Taints that the pods tolerate. Only for a class.
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// The pods' affinity. Only for a class.
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// The pods' PriorityClass. Only for a class.
	// +kubebuilder:validation:MaxLength=253
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

// ScalingParameters are Scaling with no defaults, which would hide a class's values behind a Gateway's.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",message="minReplicas is above maxReplicas; lower minReplicas or raise maxReplicas",fieldPath=".minReplicas"
type ScalingParameters struct {
	// The fewest pods. Defaults to 2, or to maxReplicas if that is lower.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MinReplicas *int32 `json:"minReplicas,omitempty"`
	// The most pods. Defaults to 100, or to minReplicas if that is higher.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
	// How early the fleet grows: rapid, balanced, which is the default, or steady.
	Threshold Threshold `json:"threshold,omitempty"`
	// Managed, the default, scales by the threshold. External leaves the number of pods to you.
	Mode ScalingMode `json:"mode,omitempty"`
	// Gives overloaded pods more CPU in place, until new pods have taken the load. Defaults to true.
	Burst *bool `json:"burst,omitempty"`
	// Learns the daily and weekly pattern of the load, and raises the floor ahead of it.
	Forecast *bool `json:"forecast,omitempty"`
	// Keeps room for this many more pods on the nodes.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	SparePods *int32 `json:"sparePods,omitempty"`
	// Times at which the fleet has more pods, whatever the load. A Gateway's list replaces its class's.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	Schedules []Schedule `json:"schedules,omitempty"`
}
