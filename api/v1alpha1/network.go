package v1alpha1

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/json"
)

// The ports of a proxy pod.
const (
	PortHTTP    = 8080
	PortHTTPS   = 8443
	PortMetrics = 10254
	PortFeed    = 10255
	PortLoad    = 10256
)

// On the host's network, PortFeed is the kubelet's and PortLoad is kube-proxy's. These take their places.
const (
	HostPortFeed = 10275
	HostPortLoad = 10276
)

// PodPort is where a TCP or UDP service on the given port listens in the pod. Ports that need root or are the pod's
// own move up by 21000, which keeps them below the ephemeral range. The rules on tcpServices repeat this. On the host's
// network nothing would map them back, so none moves.
func (s *NginxIngressControllerSpec) PodPort(port int32) int32 {
	if (port < 1024 || slices.Contains([]int32{PortHTTP, PortHTTPS, PortMetrics, PortFeed, PortLoad}, port)) && !s.OnHostNetwork() {
		return port + 21000
	}
	return port
}

// OnHostNetwork reports whether hostNetwork is set, in the spec or in its podTemplate.
func (s *NginxIngressControllerSpec) OnHostNetwork() bool {
	var template struct {
		Spec struct {
			HostNetwork bool `json:"hostNetwork"`
		} `json:"spec"`
	}
	return s.HostNetwork || s.PodTemplate != nil && json.Unmarshal(s.PodTemplate.Raw, &template) == nil && template.Spec.HostNetwork
}

// HostPorts are the ports on which a node forwards traffic to its proxy pod.
//
// +kubebuilder:validation:XValidation:rule="(has(self.http) ? self.http : 80) != (has(self.https) ? self.https : 443)",message="http and https are the same port; change one"
type HostPorts struct {
	// The port for HTTP. Defaults to 80.
	HTTP PortNumber `json:"http,omitempty"`
	// The port for HTTPS. Defaults to 443.
	HTTPS PortNumber `json:"https,omitempty"`
}

// PortNumber is a TCP or UDP port.
//
// +kubebuilder:validation:Minimum=1
// +kubebuilder:validation:Maximum=65535
type PortNumber = int32

// StreamService forwards a port of the fleet's Service to another Service.
type StreamService struct {
	// The port that clients connect to.
	// +required
	Port PortNumber `json:"port"`
	// The Service and port to which connections are forwarded.
	// +required
	Service ServicePortReference `json:"service"`
	// A fixed node port.
	NodePort PortNumber `json:"nodePort,omitempty"`
	// Expects the PROXY protocol from the load balancer.
	AcceptProxyProtocol bool `json:"acceptProxyProtocol,omitempty"`
	// Sends the PROXY protocol to the Service.
	SendProxyProtocol bool `json:"sendProxyProtocol,omitempty"`
}

// ServicePortReference names one port of a Service.
type ServicePortReference struct {
	ObjectReference `json:",inline"`

	// The number or name of the Service's port.
	// ---
	// The API server would price "type(self) == string" by the longest string that a request can hold.
	// +required
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] || (self >= 1 && self <= 65535)",message="write a port from 1 to 65535, or its name"
	Port intstr.IntOrString `json:"port"`
}

// NetworkPolicy restricts who may connect to the proxy pods.
type NetworkPolicy struct {
	// Creates a NetworkPolicy. It opens the traffic ports to everyone, the route feed port to the fleet's own pods, the load report port to the operator,
	// and the metrics port to the operator and metricsFrom.
	// It does not limit egress.
	Enabled bool `json:"enabled,omitempty"`
	// Who may scrape the pods' metrics, such as Prometheus's namespace.
	// +listType=atomic
	MetricsFrom []networkingv1.NetworkPolicyPeer `json:"metricsFrom,omitempty"`
}
