package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Service configures a Service through which traffic reaches the fleet.
//
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type == 'LoadBalancer' || (!has(self.loadBalancerClass) && !has(self.loadBalancerIP))",message="loadBalancerClass and loadBalancerIP need type LoadBalancer; remove them or change the type"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type == 'LoadBalancer' || !has(self.allocateLoadBalancerNodePorts)",message="allocateLoadBalancerNodePorts needs type LoadBalancer; remove it or change the type"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type != 'ClusterIP' || (!has(self.nodePorts) && (!has(self.externalTrafficPolicy) || has(self.externalIPs)))",message="a ClusterIP Service takes no traffic from outside; remove nodePorts and externalTrafficPolicy or change the type"
// +kubebuilder:validation:XValidation:rule="!has(self.ipFamilies) || size(self.ipFamilies) < 2 || (has(self.ipFamilyPolicy) && self.ipFamilyPolicy != 'SingleStack')",message="two ipFamilies need ipFamilyPolicy PreferDualStack or RequireDualStack"
// +kubebuilder:validation:XValidation:rule="!has(self.ports) || !has(self.nodePorts)",message="ports and nodePorts are both set; remove nodePorts, and give each of ports its nodePort"
type Service struct {
	// The Service's name. For spec.service it defaults to PREFIX-NAME.
	// A Service that another controller created is not changed until spec.takeover is Adopt.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`
	// Additional labels for the Service.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="!('tidegate.dev/fleet' in self) && !('app.kubernetes.io/managed-by' in self)",message="Tidegate finds its Services by tidegate.dev/fleet and app.kubernetes.io/managed-by; choose another key"
	Labels map[string]string `json:"labels,omitempty"`
	// The Service's type: LoadBalancer (the default), NodePort or ClusterIP.
	// +kubebuilder:validation:Enum=LoadBalancer;NodePort;ClusterIP
	Type corev1.ServiceType `json:"type,omitempty"`
	// Local, the default, keeps the client's address. Cluster lets every node take traffic.
	// +kubebuilder:validation:Enum=Local;Cluster
	ExternalTrafficPolicy corev1.ServiceExternalTrafficPolicy `json:"externalTrafficPolicy,omitempty"`
	// With Local, a client in the cluster reaches only the pod on its own node. Defaults to Cluster.
	// +kubebuilder:validation:Enum=Local;Cluster
	InternalTrafficPolicy corev1.ServiceInternalTrafficPolicy `json:"internalTrafficPolicy,omitempty"`
	// Keeps traffic near its client, as on a Service: PreferClose, PreferSameZone or PreferSameNode.
	// +kubebuilder:validation:Enum=PreferClose;PreferSameZone;PreferSameNode
	TrafficDistribution string `json:"trafficDistribution,omitempty"`
	// With ClientIP, a client's connections go to one pod. Defaults to None.
	// +kubebuilder:validation:Enum=None;ClientIP
	SessionAffinity corev1.ServiceAffinity `json:"sessionAffinity,omitempty"`
	// The load balancer implementation. Kubernetes does not let a Service change it; delete the Service after a change.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	LoadBalancerClass *string `json:"loadBalancerClass,omitempty"`
	// The IP address to request from the load balancer, for providers that have no annotation for that.
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self)",message="write an IP address, such as 203.0.113.7"
	LoadBalancerIP string `json:"loadBalancerIP,omitempty"`
	// Set to false for a load balancer that needs no node ports.
	AllocateLoadBalancerNodePorts *bool `json:"allocateLoadBalancerNodePorts,omitempty"`
	// IP addresses that are routed to the nodes, and on which the nodes accept the Service's traffic.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=45
	// +kubebuilder:validation:items:XValidation:rule="isIP(self)",message="write an IP address, such as 203.0.113.7"
	// +listType=atomic
	ExternalIPs []string `json:"externalIPs,omitempty"`
	// IPv4, IPv6 or both, the primary one first. Defaults to the cluster's primary family.
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=IPv4;IPv6
	// +listType=set
	IPFamilies []corev1.IPFamily `json:"ipFamilies,omitempty"`
	// The Service's IP family policy: SingleStack (the default), PreferDualStack or RequireDualStack.
	// +kubebuilder:validation:Enum=SingleStack;PreferDualStack;RequireDualStack
	IPFamilyPolicy *corev1.IPFamilyPolicy `json:"ipFamilyPolicy,omitempty"`
	// Fixed node ports for 80 and 443. Kubernetes picks those that are left out.
	NodePorts NodePorts `json:"nodePorts,omitzero"`
	// The Service's ports, in addition to those of tcpServices, udpServices and gateway.ports.
	// Defaults to 80 with the targetPort http and 443 with the targetPort https. Write [] for none.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=port
	Ports []ServicePort `json:"ports,omitzero"`
	// Which ports of tcpServices, udpServices and gateway.ports this Service exposes. Defaults to all. Write [] for none.
	// +optional
	// +kubebuilder:validation:MaxItems=400
	// +listType=set
	StreamPorts []PortNumber `json:"streamPorts,omitzero"`
}

// AdditionalService is another Service in front of the pods. Its annotations and loadBalancerSourceRanges are set here, whereas those of the main
// Service are at the top of the spec.
//
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type == 'LoadBalancer' || !has(self.loadBalancerSourceRanges)",message="only a load balancer filters by source; set type to LoadBalancer, or remove loadBalancerSourceRanges"
type AdditionalService struct {
	Service `json:",inline"`

	// The Service's annotations, which configure the cloud's load balancer.
	Annotations map[string]string `json:"annotations,omitempty"`
	// The client addresses that the load balancer allows, as CIDRs. Defaults to all.
	// +kubebuilder:validation:MaxItems=500
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self.trim())",message="write a CIDR, such as 203.0.113.0/24, or 203.0.113.7/32 for one address"
	// +listType=atomic
	LoadBalancerSourceRanges []string `json:"loadBalancerSourceRanges,omitempty"`
}

// ServicePort is a TCP port of a Service, and its target in the pods.
type ServicePort struct {
	// The port's name, by which a load balancer's annotations may refer to it.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// The port that clients connect to.
	// +required
	Port PortNumber `json:"port"`
	// The target in the pods: http, https, or the number or name of a port on which a snippet or a sidecar listens.
	// If the load balancer terminates TLS, give port 443 the target http.
	// +required
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] || (self >= 1 && self <= 65535)",message="write a port from 1 to 65535, or its name"
	TargetPort intstr.IntOrString `json:"targetPort"`
	// A fixed node port.
	NodePort PortNumber `json:"nodePort,omitempty"`
	// The application protocol, by which Azure's load balancer chooses its probe.
	// +kubebuilder:validation:MaxLength=317
	AppProtocol *string `json:"appProtocol,omitempty"`
}

// NodePorts are the ports that every node opens for the fleet.
type NodePorts struct {
	// The node port of HTTP.
	HTTP PortNumber `json:"http,omitempty"`
	// The node port of HTTPS.
	HTTPS PortNumber `json:"https,omitempty"`
}

// Services lists the fleet's main Service, whose name may be empty, and then the additional ones.
func (s *NginxIngressControllerSpec) Services() []AdditionalService {
	return append([]AdditionalService{{s.Service, s.LoadBalancerAnnotations, s.LoadBalancerSourceRanges}}, s.AdditionalServices...)
}

// Cloud names the provider of a load balancer.
//
// +kubebuilder:validation:Enum=Azure;AWS;GCP;Other
type Cloud string

// The clouds.
const (
	CloudAzure Cloud = "Azure"
	CloudAWS   Cloud = "AWS"
	CloudGCP   Cloud = "GCP"
	CloudOther Cloud = "Other"
)

// NodeAddresses says which of a node's addresses is published.
//
// +kubebuilder:validation:Enum=External;Internal
type NodeAddresses string

// The kinds of a node's addresses.
const (
	NodeAddressesExternal NodeAddresses = "External"
	NodeAddressesInternal NodeAddresses = "Internal"
)
