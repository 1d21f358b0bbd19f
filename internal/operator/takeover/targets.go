package takeover

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
)

// Target returns the port of the fleet's pods that responds as a Service's port does on ingress-nginx's pod. It goes by
// what listens there and not by names: behind a load balancer that ends TLS, the container port "https" is often 80.
func Target(resource *v1alpha1.NginxIngressController, old *corev1.PodSpec, port corev1.ServicePort) (intstr.IntOrString, error) {
	protocol, target := cmp.Or(port.Protocol, corev1.ProtocolTCP), port.TargetPort
	if target == (intstr.IntOrString{}) {
		target = intstr.FromInt32(port.Port)
	}
	number := fleet.PortNumber(old, target)
	own, _ := fleet.Pod(resource) // A broken template has its own condition.
	streams := resource.Spec.TCPServices
	if protocol == corev1.ProtocolUDP {
		streams = resource.Spec.UDPServices
	}
	if stream := cmp.Or(number, port.Port); slices.ContainsFunc(streams, func(s v1alpha1.StreamService) bool { return s.Port == stream }) {
		return fleet.StreamTarget(&own, protocol, resource.Spec.PodPort(stream)), nil
	}
	if name := builtIn(old)[number]; name != "" && protocol == corev1.ProtocolTCP {
		return intstr.FromString(name), nil
	}
	if number == 0 && (target.StrVal == "http" || target.StrVal == "https") {
		return target, nil
	}

	listens := slices.Contains(SnippetPorts(resource), number)
	for i, container := range slices.Concat(own.Containers, own.InitContainers) {
		for _, p := range container.Ports {
			if i == 0 && p.ContainerPort == number && listens && fleet.IsOwnPort(p.Name) {
				return target, fmt.Errorf("the Service's port %d targets port %d, on which a snippet listens, but the fleet's pods use that as their %s port; "+
					"move the snippet to another port, in the old controller too", port.Port, number, p.Name)
			}
			listens = listens || i > 0 && p.ContainerPort == number // A sidecar's.
		}
	}
	switch {
	case !listens:
		return target, fmt.Errorf("the fleet serves nothing for the Service's port %d/%s, which targets %s; add it to tcpServices or udpServices, "+
			"give spec.config the snippet that listens there, in a form that tidegate check accepts, or remove the port from the Service", port.Port, protocol, &target)
	case fleet.PortNumber(&own, target) == number:
		return target, nil
	default:
		return intstr.FromInt32(number), nil
	}
}

var portFlag = regexp.MustCompile(`(?:^| )--?(http|https|healthz)-port[= ](\d{1,5})\b`)

// builtIn gives, for the ports that ingress-nginx itself opens, the fleet's ports for the same.
func builtIn(old *corev1.PodSpec) map[int32]string {
	numbers := map[string]int32{"http": 80, "https": 443, "healthz": v1alpha1.PortMetrics}
	declares80 := false
	for _, container := range old.Containers {
		declares80 = declares80 || slices.ContainsFunc(container.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == 80 })
		for _, flag := range portFlag.FindAllStringSubmatch(strings.Join(slices.Concat(container.Command, container.Args), " "), -1) {
			number, _ := strconv.ParseInt(flag[2], 10, 32) // The pattern admits only what fits.
			numbers[flag[1]] = int32(number)
		}
	}
	names := map[int32]string{}
	// A pod that has neither port 80 nor a flag to move it was set up in some other way, and only its ports' names tell how.
	if numbers["http"] == 80 && !declares80 {
		for _, name := range []string{"https", "http"} {
			names[fleet.PortNumber(old, intstr.FromString(name))] = name
		}
		delete(names, 0)
	}
	names[numbers["healthz"]], names[numbers["https"]], names[numbers["http"]] = "metrics", "https", "http"
	return names
}

// SnippetPorts are those on which the fleet's snippets listen. One of which Tidegate leaves a directive out has none, since
// its port would respond differently.
func SnippetPorts(resource *v1alpha1.NginxIngressController) (ports []int32) {
	config := settings.Read(object.Ref{Kind: object.Fleet, Name: resource.Name}, resource.Spec.Config, false)
	var visit func([]route.Directive)
	visit = func(directives []route.Directive) {
		for _, d := range directives {
			visit(d.Block)
			if d.Name == "listen" {
				number, _ := strconv.ParseInt(d.Args[0][strings.LastIndex(d.Args[0], ":")+1:], 10, 32) // The snippet's check has read it.
				ports = append(ports, int32(number))
			}
		}
	}
	for key, directives := range map[string][]route.Directive{
		"http-snippet": config.Settings.HTTP, "server-snippet": config.Settings.Server, "stream-snippet": config.Settings.Stream,
	} {
		if !slices.ContainsFunc(config.Problems, func(p problem.Problem) bool {
			return p.Field == settings.Table.Field(key) && p.Cause == problem.SnippetRefused
		}) {
			visit(directives)
		}
	}
	return ports
}
