package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// CutOverAnnotation is on a Service that another controller made, once it has been pointed at a fleet. It holds what is needed to undo that.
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

// services leaves out those that the fleet has yet to take over. Meanwhile a preview Service takes the main one's place.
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
