package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// CutOverAnnotation is on a Service that another controller made, once it has been pointed at a fleet. It holds the way back.
const CutOverAnnotation = "tidegate.dev/before-cutover"

// ServiceName is the name of the fleet's main Service.
func ServiceName(resource *v1alpha1.NginxIngressController) string {
	return cmp.Or(resource.Spec.Service.Name, Name(resource))
}

// Owns reports whether the resource, or an earlier one of its name, is an object's controller.
func Owns(resource *v1alpha1.NginxIngressController, object metav1.Object) bool {
	owner := metav1.GetControllerOf(object)
	return owner != nil && owner.APIVersion == v1alpha1.GroupVersion.String() && owner.Kind == v1alpha1.Kind && owner.Name == resource.Name
}

// Service returns one of the spec's Services as the fleet would keep it, given the one that exists, if any.
func Service(resource *v1alpha1.NginxIngressController, installation Installation, spec v1alpha1.AdditionalService, live *corev1.Service) *corev1.Service {
	b := builder{resource, installation}
	service := b.service(spec)
	b.addQuickChecks(service, live)
	probes, _ := MovedProbes(resource, service)
	// The live Service has the class that AWS's webhook gives.
	if kept := KeptConnections(cmp.Or(live, service)); len(kept)+len(probes) > 0 {
		service.Annotations = merge(kept, service.Annotations, probes)
	}
	if live != nil && live.Annotations[CutOverAnnotation] != "" {
		inheritPorts(service, live)
		if service.Spec.Type == corev1.ServiceTypeLoadBalancer { // AWS's webhook adds a class, which cannot be removed.
			service.Spec.LoadBalancerClass = cmp.Or(service.Spec.LoadBalancerClass, live.Spec.LoadBalancerClass)
		}
	}
	return service
}

// services leaves out those that the fleet has yet to take over. Meanwhile a preview stands in for the main one.
func (b builder) services(existing map[string]*corev1.Service) (services []*corev1.Service) {
	r := b.resource
	takingOver := r.InShadow() || r.Status.Takeover != nil && !r.Status.Takeover.Adopted
	for i, spec := range r.Spec.Services() {
		name := cmp.Or(spec.Name, Name(r))
		switch live := existing[name]; {
		case !takingOver || name == Name(r) || live != nil && Owns(r, live):
			services = append(services, Service(r, b.installation, spec, live))
		case i == 0:
			services = append(services, b.preview(spec, existing[Name(r)]))
		}
	}
	return services
}

func (b builder) service(spec v1alpha1.AdditionalService) *corev1.Service {
	service := &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: b.meta(cmp.Or(spec.Name, Name(b.resource))),
		Spec: corev1.ServiceSpec{
			Type:                          cmp.Or(spec.Type, corev1.ServiceTypeLoadBalancer),
			Selector:                      Selector(b.resource),
			Ports:                         b.ports(spec.Service),
			LoadBalancerSourceRanges:      spec.LoadBalancerSourceRanges,
			LoadBalancerClass:             spec.LoadBalancerClass,
			LoadBalancerIP:                spec.LoadBalancerIP,
			AllocateLoadBalancerNodePorts: spec.AllocateLoadBalancerNodePorts,
			ExternalIPs:                   spec.ExternalIPs,
			SessionAffinity:               spec.SessionAffinity,
			IPFamilies:                    spec.IPFamilies,
			IPFamilyPolicy:                spec.IPFamilyPolicy,
		},
	}
	service.Labels, service.Annotations = merge(service.Labels, spec.Labels), b.annotated(spec.Annotations)
	if service.Spec.Type != corev1.ServiceTypeClusterIP || len(spec.ExternalIPs) > 0 {
		service.Spec.ExternalTrafficPolicy = cmp.Or(spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyLocal)
	}
	if spec.InternalTrafficPolicy != "" {
		service.Spec.InternalTrafficPolicy = &spec.InternalTrafficPolicy
	}
	if spec.TrafficDistribution != "" {
		service.Spec.TrafficDistribution = &spec.TrafficDistribution
	}
	return service
}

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
		if spec.StreamPorts != nil && !slices.Contains(spec.StreamPorts, stream.Port) || b.isListeners(stream) && hasPort(ports, stream) {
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
	return !b.resource.Spec.OfOneGateway() || b.isListeners(corev1.ServicePort{Port: port, Protocol: corev1.ProtocolTCP})
}

func (b builder) isListeners(port corev1.ServicePort) bool {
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
			if port.AppProtocol = cmp.Or(port.AppProtocol, old.AppProtocol); old.Name != "" && !nameTaken {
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

// checkServices finds a target that leads nowhere, and a name that is taken twice.
func (b builder) checkServices(pod *corev1.PodSpec) error {
	names := map[string]bool{PodsServiceName(b.resource): true}
	for i, spec := range b.resource.Spec.Services() {
		field, name := "spec.service", cmp.Or(spec.Name, Name(b.resource))
		if i > 0 {
			field = fmt.Sprintf("spec.additionalServices[%d]", i-1)
		}
		if names[name] || i > 0 && name == Name(b.resource) {
			return Problem{field + ".name", name + " is the name of another of the fleet's Services; choose a different one"}
		}
		names[name] = true
		for _, port := range spec.Ports {
			if PortNumber(pod, port.TargetPort) == 0 {
				return Problem{field + ".ports", fmt.Sprintf(
					"the pods have no port named %q; write http, https or a number, or add that port to a container in spec.podTemplate", port.TargetPort.StrVal)}
			}
		}
	}
	return nil
}

func (b builder) podsService() *corev1.Service {
	service := &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: b.meta(PodsServiceName(b.resource)),
		Spec: corev1.ServiceSpec{
			Type:      corev1.ServiceTypeClusterIP,
			ClusterIP: corev1.ClusterIPNone,
			Selector:  Selector(b.resource),
			Ports: []corev1.ServicePort{
				{Name: "metrics", Protocol: corev1.ProtocolTCP, Port: v1alpha1.PortMetrics, TargetPort: intstr.FromString("metrics")},
				{Name: "feed", Protocol: corev1.ProtocolTCP, Port: v1alpha1.PortFeed, TargetPort: intstr.FromString("feed")},
			},
		},
	}
	service.Annotations = b.annotated(scrapeAnnotations())
	// A DNS record for a headless Service would have the pods' addresses.
	maps.DeleteFunc(service.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, "external-dns.") })
	return service
}

// scrapeAnnotations are on the pods and their headless Service, where Prometheus setups made for AKS look for them.
func scrapeAnnotations() map[string]string {
	return map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": strconv.Itoa(v1alpha1.PortMetrics)}
}
