package migrate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/takeover"
)

// takeServices describes the old Services as the fleet will keep them. In shadow, the operator leaves them alone.
func (old *install) takeServices() {
	spec := old.spec
	if len(old.services) == 0 {
		spec.Service.Type = corev1.ServiceTypeClusterIP // The default would put a private controller on the internet.
		if !spec.HostNetwork && spec.HostPorts == nil {
			old.notCarried("Service", "no Service in the input selects the controller's pods, so the fleet gets no load balancer; add it to the input, or set spec.service.type")
		}
		return
	}
	spec.HTTPDisabled = !old.servesHTTP()
	for i, service := range old.services {
		described := takeover.Describe(old.Resource, old.retarget(service))
		if i > 0 {
			spec.AdditionalServices = append(spec.AdditionalServices, described)
			continue
		}
		spec.Service = described.Service
		spec.LoadBalancerAnnotations = described.Annotations
		spec.LoadBalancerSourceRanges = described.LoadBalancerSourceRanges
		old.takeStreamNodePorts(service)
	}
}

func (old *install) servesHTTP() bool {
	if old.spec.HostNetwork || old.spec.HostPorts != nil && old.hostPortFor("http") != 0 {
		return true
	}
	return slices.ContainsFunc(old.services, func(service *corev1.Service) bool {
		return slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return fleet.IsHTTP(port.Name, port.Port) })
	})
}

// retarget returns a copy of a Service whose ports lead to the fleet's pods.
func (old *install) retarget(service *corev1.Service) *corev1.Service {
	copied := service.DeepCopy()
	copied.Spec.Ports = nil
	for _, port := range service.Spec.Ports {
		target, err := takeover.Target(old.Resource, &old.pod.Spec, port)
		if err != nil {
			old.notCarried("Service "+service.Name, "%v", err)
			continue
		}
		port.TargetPort = target
		copied.Spec.Ports = append(copied.Spec.Ports, port)
	}
	return copied
}

// takeStreamNodePorts keeps the main Service's node ports for streams. Like Describe, it does so only for the type NodePort,
// where clients connect to them.
func (old *install) takeStreamNodePorts(service *corev1.Service) {
	for _, port := range service.Spec.Ports {
		streams := old.spec.TCPServices
		if port.Protocol == corev1.ProtocolUDP {
			streams = old.spec.UDPServices
		}
		i := slices.IndexFunc(streams, func(s v1alpha1.StreamService) bool { return s.Port == port.Port })
		if i >= 0 && service.Spec.Type == corev1.ServiceTypeNodePort {
			streams[i].NodePort = port.NodePort
		}
	}
}

// nameSnippetPorts gives the proxy the old container's ports on which a snippet listens. AWS's controller would replace
// the target group of a Service's port whose target changed from a name to a number.
func (old *install) nameSnippetPorts() {
	listening, proxy := takeover.SnippetPorts(old.Resource), &old.patch.Containers[0]
	own, _ := fleet.Pod(old.Resource) // It has no template yet.
	for _, port := range old.container.Ports {
		taken := slices.ContainsFunc(slices.Concat(own.Containers[0].Ports, proxy.Ports), func(p corev1.ContainerPort) bool { return p.ContainerPort == port.ContainerPort })
		if taken || port.Protocol == corev1.ProtocolUDP || !slices.Contains(listening, port.ContainerPort) {
			continue
		}
		if fleet.IsOwnPort(port.Name) {
			port.Name = ""
		}
		if old.pod.Spec.HostNetwork {
			port.HostPort = 0
		}
		proxy.Ports = append(proxy.Ports, port)
	}
}

// nameStreamPorts keeps the old names of the TCP and UDP services' ports. It does so only for Services with IP targets,
// where AWS's controller needs them, since a change of the ports restarts the pods.
func (old *install) nameStreamPorts() {
	proxy := &old.patch.Containers[0]
	for _, service := range old.services {
		for _, port := range service.Spec.Ports {
			target, err := takeover.Target(old.Resource, &old.pod.Spec, port)
			named := slices.ContainsFunc(proxy.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == target.IntVal })
			if err == nil && fleet.HasIPTargets(service) && port.TargetPort.Type == intstr.String && target.Type == intstr.Int && !named {
				proxy.Ports = append(proxy.Ports, corev1.ContainerPort{Name: port.TargetPort.StrVal, ContainerPort: target.IntVal, Protocol: port.Protocol})
			}
		}
	}
}

// takeNodeAddresses leaves a load balancer's address to the fleet, unless the nodes' own ports lead to the pods too.
func (old *install) takeNodeAddresses() {
	spec := old.spec
	onHost, balanced := spec.HostNetwork || spec.HostPorts != nil, spec.Service.Type == corev1.ServiceTypeLoadBalancer
	switch asks := old.publishesNodes && (onHost || !balanced); {
	case spec.StatusAddresses != nil, !asks && (!onHost || balanced):
	case isTrue(old.flags["report-node-internal-ip-address"]):
		spec.PublishNodeAddresses = v1alpha1.NodeAddressesInternal
	case asks:
		spec.PublishNodeAddresses = v1alpha1.NodeAddressesExternal
	}
}

// targetOf is the fleet's port for one of the old pods'.
func (old *install) targetOf(port corev1.ContainerPort) (intstr.IntOrString, error) {
	return takeover.Target(old.Resource, &old.pod.Spec, corev1.ServicePort{Protocol: port.Protocol, Port: port.HostPort, TargetPort: intstr.FromInt32(port.ContainerPort)})
}
