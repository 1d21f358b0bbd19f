package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// FleetParameters configure the fleet of NGINX pods that serves a Gateway. A GatewayClass, or a Gateway's infrastructure, names them in its
// parametersRef.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=fleetparameters,singular=fleetparameters
// +kubebuilder:printcolumn:name=Threshold,type=string,JSONPath=`.spec.scaling.threshold`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type FleetParameters struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the fleet. Every field is optional.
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

// FleetParametersSpec has the fields of a NginxIngressController, by the same names. A Gateway's values override its class's.
type FleetParametersSpec struct {
	// How the number of pods follows the load.
	Scaling ScalingParameters `json:"scaling,omitzero"`
	// The proxy container's resources, merged over the default requests.
	Resources Resources `json:"resources,omitzero"`
	// How a stopping pod drains its connections, so that no request is lost. A change restarts the pods.
	Drain Drain `json:"drain,omitzero"`
	// How many pods a node drain may evict at once. A Gateway may set it if its class does not.
	PodDisruptionBudget *PodDisruptionBudget `json:"podDisruptionBudget,omitempty"`
	// ingress-nginx's ConfigMap keys. A Gateway may set those for timeouts, buffers, compression and logs, and may add access controls that its class does
	// not set.
	Config map[string]string `json:"config,omitempty"`
	// The format of the access log. A Gateway may set it if its class has none.
	LogFormat string `json:"logFormat,omitempty"`
	// Traces requests with OpenTelemetry. A Gateway's endpoint must be its class's, or a Service in its own namespace.
	Tracing *Tracing `json:"tracing,omitempty"`
	// With Pod, the default, each pod applies a rate limit in full. With Fleet, the limit is divided among the ready pods.
	// A Gateway may set it if its class does not.
	RateLimitScope RateLimitScope `json:"rateLimitScope,omitempty"`
	// Which namespaces may use a host that is not in hostBindings: Bound or Open. A Gateway may set it if its class does not.
	HostSharing HostSharing `json:"hostSharing,omitempty"`
	// Reserves hosts for namespaces. A Gateway may set it if its class sets neither this nor hostSharing.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	HostBindings []HostBinding `json:"hostBindings,omitempty"`
	// Disables ExternalName Services as backends.
	DisableExternalName bool `json:"disableExternalName,omitempty"`

	// The fleet's Service. The operator chooses its name, and takes its ports from the Gateway's listeners.
	// +kubebuilder:validation:XValidation:rule="!has(self.name) && !has(self.ports) && !has(self.streamPorts)",message="a Gateway's Service is named after it and has its listeners' ports; remove name, ports and streamPorts"
	Service Service `json:"service,omitzero"`
	// Annotations of the Service, which configure the cloud's load balancer. A Gateway may set only the keys that allowedInfrastructureKeys permits.
	LoadBalancerAnnotations map[string]string `json:"loadBalancerAnnotations,omitempty"`
	// The client addresses that the load balancer allows, as CIDRs. A Gateway may set it if its class does not.
	// +kubebuilder:validation:MaxItems=2000
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self.trim())",message="write a CIDR, such as 203.0.113.0/24, or 203.0.113.7/32 for one address"
	// +listType=atomic
	LoadBalancerSourceRanges []string `json:"loadBalancerSourceRanges,omitempty"`
	// A NetworkPolicy for the pods. A Gateway may set it if its class does not.
	NetworkPolicy NetworkPolicy `json:"networkPolicy,omitzero"`
	// Additional labels for the pods. A Gateway may set only the keys that allowedInfrastructureKeys permits.
	// +kubebuilder:validation:MaxProperties=64
	PodLabels map[string]string `json:"podLabels,omitempty"`
	// Additional annotations for the pods. A Gateway may set only the keys that allowedInfrastructureKeys permits.
	PodAnnotations map[string]string `json:"podAnnotations,omitempty"`

	// The label and annotation keys that Gateways may set, in addition to keys with no prefix. A final * matches any ending, as in example.com/*.
	// Other controllers act on such keys, and may grant an identity, a sidecar or a DNS name. Only a GatewayClass may set it.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^([-A-Za-z0-9_./]+[*]?|[*])$`
	// +listType=set
	AllowedInfrastructureKeys []string `json:"allowedInfrastructureKeys,omitempty"`
	// The cloud whose load balancer determines the defaults of drain. Only a GatewayClass may set it.
	Cloud Cloud `json:"cloud,omitempty"`
	// Publishes the addresses of the nodes that have a ready pod, in place of the Service's. Only a GatewayClass may set it.
	PublishNodeAddresses NodeAddresses `json:"publishNodeAddresses,omitempty"`
	// The prefix, before the slash, of the annotations that the fleet reads. Only a GatewayClass may set it.
	// +kubebuilder:validation:MaxLength=253
	AnnotationsPrefix string `json:"annotationsPrefix,omitempty"`
	// The default certificate, for hosts that have none of their own. The pods of every Gateway get its private key. Only a GatewayClass may set it.
	DefaultSSLCertificate *DefaultSSLCertificate `json:"defaultSSLCertificate,omitempty"`
	// The Service that has the error pages for customHTTPErrors. Only a GatewayClass may set it.
	DefaultBackendService *ObjectReference `json:"defaultBackendService,omitempty"`
	// Responses with these status codes are replaced by a page from the default backend. Only a GatewayClass may set it.
	// +kubebuilder:validation:MaxItems=300
	// +kubebuilder:validation:items:Minimum=300
	// +kubebuilder:validation:items:Maximum=599
	// +listType=atomic
	CustomHTTPErrors []int32 `json:"customHTTPErrors,omitempty"`
	// Where the databases for the config key use-geoip2 come from, in each Gateway's namespace. Only a GatewayClass may set it.
	GeoIP *GeoIP `json:"geoIP,omitempty"`
	// The kind of workload that runs the pods: Deployment (the default) or DaemonSet. Only a GatewayClass may set it.
	Workload Workload `json:"workload,omitempty"`
	// Runs the pods in their nodes' network, where they listen on the listeners' ports. Only a GatewayClass may set it.
	HostNetwork bool `json:"hostNetwork,omitempty"`
	// Opens the listeners' ports on each node that has a pod. Write {} to leave 80 and 443 as they are. Only a GatewayClass may set it.
	HostPorts *HostPorts `json:"hostPorts,omitempty"`
	// A strategic merge patch of the pod template. The proxy's container is named proxy. Only a GatewayClass may set it.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:Type=object
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`
	// Annotations of the pods' ServiceAccount, such as a cloud identity's. Only a GatewayClass may set it.
	ServiceAccountAnnotations map[string]string `json:"serviceAccountAnnotations,omitempty"`
	// The proxy's image. Only a GatewayClass may set it.
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image,omitempty"`
	// Secrets in each Gateway's namespace to pull the image with. Only a GatewayClass may set it.
	// +listType=atomic
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	// Labels that a node must have to run the pods. Only a GatewayClass may set it.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Taints that the pods tolerate. Only a GatewayClass may set it.
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// The pods' affinity. Only a GatewayClass may set it.
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// The pods' PriorityClass. Only a GatewayClass may set it.
	// +kubebuilder:validation:MaxLength=253
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

// ScalingParameters are Scaling with no defaults, which would hide a class's values behind a Gateway's.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",message="minReplicas is above maxReplicas; lower minReplicas or raise maxReplicas",fieldPath=".minReplicas"
type ScalingParameters struct {
	// The minimum number of pods. Defaults to 2, or to maxReplicas if that is lower.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MinReplicas *int32 `json:"minReplicas,omitempty"`
	// The maximum number of pods. Defaults to 100, or to minReplicas if that is higher.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
	// How early the fleet scales out: rapid, balanced (the default) or steady.
	Threshold Threshold `json:"threshold,omitempty"`
	// Managed, the default, scales by the threshold. External leaves the number of pods to you.
	Mode ScalingMode `json:"mode,omitempty"`
	// Resizes overloaded pods in place to give them more CPU, until new pods have taken over the load. Defaults to true.
	Burst *bool `json:"burst,omitempty"`
	// Learns the daily and weekly pattern of the load, and raises the minimum number of pods ahead of it.
	Forecast *bool `json:"forecast,omitempty"`
	// Reserves node capacity for this many additional pods.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	SparePods *int32 `json:"sparePods,omitempty"`
	// Periods with a higher minimum number of pods, whatever the load. A Gateway's list replaces its class's.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	Schedules []Schedule `json:"schedules,omitempty"`
}
