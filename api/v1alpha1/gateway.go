package v1alpha1

import corev1 "k8s.io/api/core/v1"

// GatewayController is the controller that Tidegate's GatewayClasses name.
const GatewayController = "tidegate.dev/gateway"

// Gateway says which Gateway API Gateways a fleet serves.
//
// +kubebuilder:validation:XValidation:rule="has(self.className) != has(self.name)",message="set className, or name if the fleet is one Gateway's own"
type Gateway struct {
	// The name of a GatewayClass, which the operator creates. Its Gateways share the fleet's pods and address with each other and with its Ingresses.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ClassName string `json:"className,omitempty"`

	// The name of the one Gateway, in the fleet's namespace, for which the operator created the fleet. Such a fleet serves no Ingress.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// The ports that listeners may use. With className, TCP ports 80 and 443 need no entry.
	// +kubebuilder:validation:MaxItems=200
	// +listType=map
	// +listMapKey=port
	// +listMapKey=protocol
	Ports []GatewayPort `json:"ports,omitempty"`

	// Labels of the fleet's pods, Services and other objects. The operator copies them from the Gateway's infrastructure.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations of the fleet's pods, Services and ServiceAccount. The operator copies them from the Gateway's infrastructure.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// GatewayPort is a port of the fleet's Service.
type GatewayPort struct {
	// The port that clients connect to.
	// +required
	Port PortNumber `json:"port"`

	// The protocol: TCP (the default), which also carries HTTP, HTTPS and TLS, or UDP.
	// +kubebuilder:default=TCP
	// +kubebuilder:validation:Enum=TCP;UDP
	Protocol corev1.Protocol `json:"protocol,omitempty"`
}

// OfOneGateway reports whether the fleet is a Gateway's own.
func (s *NginxIngressControllerSpec) OfOneGateway() bool {
	return s.Gateway != nil && s.Gateway.Name != ""
}

// GatewayPodPort is where a listener's port is in the pod. It is zero for the TCP ports 80 and 443, which are the pod's
// ports http and https, whatever is spoken on them.
func (s *NginxIngressControllerSpec) GatewayPodPort(p GatewayPort) int32 {
	if p.Protocol != corev1.ProtocolUDP && (p.Port == 80 || p.Port == 443) {
		return 0
	}
	return s.PodPort(p.Port)
}
