package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

func (b builder) ports(spec v1alpha1.Service) (ports []corev1.ServicePort) {
	web := spec.Ports
	if web == nil {
		web = []v1alpha1.ServicePort{
			{Name: "http", Port: 80, TargetPort: intstr.FromString("http"), NodePort: spec.NodePorts.HTTP},
			{Name: "https", Port: 443, TargetPort: intstr.FromString("https"), NodePort: spec.NodePorts.HTTPS},
		}
	}
	for _, p := range web {
		if b.listens(p.Port) && (!b.resource.Spec.HTTPDisabled || !IsHTTP(p.Name, p.Port)) {
			ports = append(ports, corev1.ServicePort{
				Name: p.Name, Protocol: corev1.ProtocolTCP, Port: p.Port, TargetPort: p.TargetPort, NodePort: p.NodePort, AppProtocol: p.AppProtocol,
			})
		}
	}
	pod, _ := Pod(b.resource) // Objects reports a broken template.
	for _, stream := range b.streamPorts() {
		if spec.StreamPorts != nil && !slices.Contains(spec.StreamPorts, stream.Port) || b.isListenerPort(stream) && hasPort(ports, stream) {
			continue
		}
		stream.TargetPort = StreamTarget(&pod, stream.Protocol, stream.TargetPort.IntVal)
		if spec.Name != b.resource.Spec.Service.Name {
			stream.NodePort = 0 // It is the main Service's.
		}
		ports = append(ports, stream)
	}
	return ports
}

// listens is false of a TCP port on which a Gateway's own fleet has no listener.
func (b builder) listens(port int32) bool {
	return !b.resource.Spec.OfOneGateway() || b.isListenerPort(corev1.ServicePort{Port: port, Protocol: corev1.ProtocolTCP})
}

func (b builder) isListenerPort(port corev1.ServicePort) bool {
	return slices.ContainsFunc(b.gateway().Ports, func(p v1alpha1.GatewayPort) bool {
		return p.Port == port.Port && cmp.Or(p.Protocol, corev1.ProtocolTCP) == port.Protocol
	})
}

func hasPort(ports []corev1.ServicePort, port corev1.ServicePort) bool {
	return slices.ContainsFunc(ports, func(p corev1.ServicePort) bool { return p.Port == port.Port && p.Protocol == port.Protocol })
}

// StreamTarget is a stream's port in the pod, by its name if spec.podTemplate has given it one. AWS replaces the target group
// of an adopted port whose target changes from a name to a number.
func StreamTarget(pod *corev1.PodSpec, protocol corev1.Protocol, number int32) intstr.IntOrString {
	for _, port := range pod.Containers[0].Ports {
		if port.ContainerPort == number && cmp.Or(port.Protocol, corev1.ProtocolTCP) == protocol && port.Name != "" && !IsOwnPort(port.Name) {
			return intstr.FromString(port.Name)
		}
	}
	return intstr.FromInt32(number)
}

// IsHTTP reports whether httpDisabled removes a Service's port.
func IsHTTP(name string, port int32) bool { return port == 80 || name == "http" }

// streamPorts are those of TCP and UDP services, and of listeners beyond 80 and 443. They have numbers for targets.
// A name would have to be in the pods' port list, so adding a service would restart them.
func (b builder) streamPorts() (ports []corev1.ServicePort) {
	spec := &b.resource.Spec
	add := func(prefix string, protocol corev1.Protocol, streams []v1alpha1.StreamService) {
		for _, s := range streams {
			ports = append(ports, corev1.ServicePort{
				Name: fmt.Sprint(prefix, s.Port), Protocol: protocol, Port: s.Port, TargetPort: intstr.FromInt32(spec.PodPort(s.Port)), NodePort: s.NodePort,
			})
		}
	}
	add("tcp-", corev1.ProtocolTCP, spec.TCPServices)
	add("udp-", corev1.ProtocolUDP, spec.UDPServices)
	for _, p := range b.gateway().Ports {
		protocol, target := cmp.Or(p.Protocol, corev1.ProtocolTCP), spec.GatewayPodPort(p)
		port := corev1.ServicePort{Name: fmt.Sprintf("%s-%d", strings.ToLower(string(protocol)), p.Port), Protocol: protocol, Port: p.Port, TargetPort: intstr.FromInt32(target)}
		if target != 0 && !hasPort(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// inheritPorts keeps what a load balancer knows of an adopted Service's ports. Kubernetes would give a renamed port a new
// node port, and Azure chooses its probe by appProtocol.
func inheritPorts(service, live *corev1.Service) {
	for i := range service.Spec.Ports {
		port := &service.Spec.Ports[i]
		for _, old := range live.Spec.Ports {
			nameTaken := slices.ContainsFunc(service.Spec.Ports, func(other corev1.ServicePort) bool { return other.Name == old.Name })
			if old.Port != port.Port || old.Protocol != port.Protocol {
				continue
			}
			port.AppProtocol = cmp.Or(port.AppProtocol, old.AppProtocol)
			if old.Name != "" && !nameTaken {
				port.Name = old.Name
			}
			if service.Spec.Type != corev1.ServiceTypeClusterIP {
				port.NodePort = cmp.Or(port.NodePort, old.NodePort)
			}
		}
	}
}

// PortNumber is the number in a pod of a Service's target, or zero for a name that the pod lacks.
func PortNumber(pod *corev1.PodSpec, target intstr.IntOrString) int32 {
	for _, container := range slices.Concat(pod.Containers, pod.InitContainers) {
		for _, port := range container.Ports {
			if target.Type == intstr.String && port.Name == target.StrVal {
				return port.ContainerPort
			}
		}
	}
	return target.IntVal
}
