package fleet

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// HasHostPorts reports whether the proxy is reached on its node's address, so that a node has room for only one.
func HasHostPorts(pod *corev1.PodSpec) bool {
	return pod.HostNetwork || slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
		return c.Name == Container && slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
	})
}

// addHostPorts maps the node's ports to the proxy's, or on the host's network, has the proxy listen on them.
func (b builder) addHostPorts(pod *corev1.PodSpec) {
	spec, proxy := &b.resource.Spec, &pod.Containers[0]
	host := ptr.Deref(spec.HostPorts, v1alpha1.HostPorts{})
	numbers := map[string]int32{"http": cmp.Or(host.HTTP, 80), "https": cmp.Or(host.HTTPS, 443)}
	switch {
	case spec.OnHostNetwork():
		pod.HostNetwork, pod.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
		proxy.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_BIND_SERVICE"}
		numbers["feed"], numbers["load"] = v1alpha1.HostPortFeed, v1alpha1.HostPortLoad
		for i, port := range proxy.Ports {
			if number := numbers[port.Name]; number != 0 {
				proxy.Ports[i].ContainerPort = number
				proxy.Args = append(proxy.Args, fmt.Sprintf("--%s-port=%d", port.Name, number))
			}
		}
	case spec.HostPorts != nil:
		if spec.HTTPDisabled || !b.listens(80) {
			delete(numbers, "http")
		}
		if !b.listens(443) {
			delete(numbers, "https")
		}
		for i, port := range proxy.Ports {
			proxy.Ports[i].HostPort = numbers[port.Name]
		}
	}
}

// addStreamHostPorts does the same for TCP and UDP services. On the host's network they need no entry, and so no restart.
func (b builder) addStreamHostPorts(pod *corev1.PodSpec) error {
	spec, proxy := &b.resource.Spec, &pod.Containers[0]
	if pod.HostNetwork && spec.HTTPDisabled {
		return Problem{"spec.httpDisabled", "the HTTP port cannot be closed on the host network; use hostPorts instead of hostNetwork, or remove httpDisabled"}
	}
	if spec.HostPorts == nil && !pod.HostNetwork {
		return nil
	}
	for _, stream := range b.streamPorts() {
		taken := slices.IndexFunc(proxy.Ports, func(port corev1.ContainerPort) bool {
			return cmp.Or(port.Protocol, corev1.ProtocolTCP) == stream.Protocol && (port.HostPort == stream.Port || pod.HostNetwork && port.ContainerPort == stream.Port)
		})
		switch {
		case taken >= 0 && proxy.Ports[taken].ContainerPort == stream.TargetPort.IntVal && !IsOwnPort(proxy.Ports[taken].Name):
		case taken >= 0:
			field := "spec.tcpServices"
			if b.isListenerPort(stream) {
				field = "spec.gateway.ports"
			}
			return Problem{field, fmt.Sprintf("port %d on the node is already used by the proxy's %s port; choose another", stream.Port, proxy.Ports[taken].Name)}
		case !pod.HostNetwork:
			proxy.Ports = append(proxy.Ports, corev1.ContainerPort{Protocol: stream.Protocol, ContainerPort: stream.TargetPort.IntVal, HostPort: stream.Port})
		}
	}
	return nil
}

// IsOwnPort reports whether every proxy has a port of that name.
func IsOwnPort(name string) bool {
	return slices.Contains([]string{"http", "https", "metrics", "feed", "load"}, name)
}
