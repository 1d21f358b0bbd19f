package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

func (old *install) takeHostPorts() {
	var ports v1alpha1.HostPorts
	switch {
	case old.pod.Spec.HostNetwork:
		ports = v1alpha1.HostPorts{HTTP: old.portFlag("http-port", 80), HTTPS: old.portFlag("https-port", 443)}
		if ports != (v1alpha1.HostPorts{HTTP: 80, HTTPS: 443}) {
			old.spec.HostPorts = &ports
		}
	case slices.ContainsFunc(old.container.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 }):
		ports = v1alpha1.HostPorts{HTTP: old.hostPortFor("http"), HTTPS: old.hostPortFor("https")}
		old.spec.HostPorts = &ports
		old.leaveOtherHostPorts()
	default:
		return
	}
	if old.spec.Shadow {
		old.note("host ports", "a pod of the fleet cannot share a node with an old one, since both need the same ports; to move node by node, "+
			"label every node ingress=old, give the old controller that nodeSelector and the fleet ingress=new, and then change one node's label at a time; "+
			"if there is a Service, cut it over while some old pods are still running")
	}
}

func (old *install) portFlag(name string, otherwise int32) int32 {
	number, err := strconv.ParseUint(cmp.Or(old.flags[name], fmt.Sprint(otherwise)), 10, 16)
	if err != nil {
		old.notCarried("--"+name, "%q is not a port; set spec.hostPorts", old.flags[name])
		return otherwise
	}
	return int32(number)
}

// hostPortFor returns the node's port that leads to http or to https, or zero.
func (old *install) hostPortFor(name string) int32 {
	for _, port := range old.container.Ports {
		if target, err := old.targetOf(port); port.HostPort != 0 && err == nil && target == intstr.FromString(name) {
			return port.HostPort
		}
	}
	return 0
}

func (old *install) leaveOtherHostPorts() {
	carried := *old.spec.HostPorts
	if carried.HTTP == 0 || carried.HTTPS == 0 {
		old.note("spec.hostPorts", "the old pods lack a host port for HTTP or for HTTPS; the fleet's pods have both, with 80 and 443 as defaults, unless httpDisabled is set")
	}
	for _, port := range old.container.Ports {
		if port.HostPort == 0 || port.HostPort == carried.HTTP || port.HostPort == carried.HTTPS || slices.Contains(old.patch.Containers[0].Ports, port) {
			continue
		}
		// A stream's host port is the stream's own number.
		if target, err := old.targetOf(port); err != nil || target.Type == intstr.String || port.HostPort != port.ContainerPort {
			old.notCarried(fmt.Sprint("hostPort ", port.HostPort), "it maps to container port %d, but a fleet has only one host port each for HTTP, HTTPS and every TCP or UDP service; add it to the proxy's ports in spec.podTemplate", port.ContainerPort)
		}
	}
}
