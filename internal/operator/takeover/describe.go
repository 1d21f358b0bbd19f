package takeover

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// bookkeeping matches the labels and annotations that tools and clouds put on the objects that they look after.
var bookkeeping = regexp.MustCompile(`^((meta\.)?helm\.sh|(app|kubectl)\.kubernetes\.io|argocd\.argoproj\.io|\w+\.toolkit\.fluxcd\.io|tidegate\.dev|checksum)/|` +
	`^prometheus\.io/(scrape|port)$|^pod-template-hash$|/ip-allocated-from-pool$|^cloud\.google\.com/neg-status$|^service\.kubernetes\.io/(backend-service|firewall-rule.*|healthcheck|.*forwarding-rule.*)$`)

// WithoutBookkeeping returns the labels or annotations that a person has chosen, or nil.
func WithoutBookkeeping(all map[string]string) map[string]string {
	chosen := maps.Clone(all)
	maps.DeleteFunc(chosen, func(key, _ string) bool { return bookkeeping.MatchString(key) })
	if len(chosen) == 0 {
		return nil
	}
	return chosen
}

// Describe writes a Service as an entry of the fleet's spec. Its target ports must be the fleet's already; see Target.
func Describe(resource *v1alpha1.NginxIngressController, service *corev1.Service) v1alpha1.AdditionalService {
	from := service.Spec
	spec := v1alpha1.AdditionalService{Annotations: WithoutBookkeeping(service.Annotations), Service: v1alpha1.Service{
		Name: service.Name, Labels: WithoutBookkeeping(service.Labels), Type: cmp.Or(from.Type, corev1.ServiceTypeClusterIP), ExternalIPs: from.ExternalIPs,
		IPFamilies: from.IPFamilies, IPFamilyPolicy: from.IPFamilyPolicy, TrafficDistribution: ptr.Deref(from.TrafficDistribution, ""),
	}}
	if spec.Type != corev1.ServiceTypeClusterIP || len(from.ExternalIPs) > 0 {
		spec.ExternalTrafficPolicy = cmp.Or(from.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		spec.LoadBalancerClass, spec.LoadBalancerIP, spec.LoadBalancerSourceRanges = from.LoadBalancerClass, from.LoadBalancerIP, from.LoadBalancerSourceRanges
		if !ptr.Deref(from.AllocateLoadBalancerNodePorts, true) {
			spec.AllocateLoadBalancerNodePorts = new(false)
		}
	}
	if from.SessionAffinity == corev1.ServiceAffinityClientIP {
		spec.SessionAffinity = from.SessionAffinity
	}
	if policy := ptr.Deref(from.InternalTrafficPolicy, ""); policy == corev1.ServiceInternalTrafficPolicyLocal {
		spec.InternalTrafficPolicy = policy
	}
	describePorts(&resource.Spec, &spec.Service, from.Ports)
	return spec
}

func describePorts(fleetSpec *v1alpha1.NginxIngressControllerSpec, spec *v1alpha1.Service, ports []corev1.ServicePort) {
	spec.Ports, spec.StreamPorts = []v1alpha1.ServicePort{}, []int32{}
	for _, port := range ports {
		if port.Protocol == corev1.ProtocolUDP || slices.ContainsFunc(fleetSpec.TCPServices, func(s v1alpha1.StreamService) bool { return s.Port == port.Port }) {
			spec.StreamPorts = append(spec.StreamPorts, port.Port)
			continue
		}
		if spec.Type != corev1.ServiceTypeNodePort {
			port.NodePort = 0 // Only a load balancer uses it, and an adopted Service keeps it anyway.
		}
		spec.Ports = append(spec.Ports, v1alpha1.ServicePort{
			Name: cmp.Or(port.Name, fmt.Sprint("port-", port.Port)), Port: port.Port, TargetPort: port.TargetPort, NodePort: port.NodePort, AppProtocol: port.AppProtocol,
		})
	}
	slices.Sort(spec.StreamPorts)
	spec.StreamPorts = slices.Compact(spec.StreamPorts)
	lacks := func(s v1alpha1.StreamService) bool { return !slices.Contains(spec.StreamPorts, s.Port) }
	if !slices.ContainsFunc(slices.Concat(fleetSpec.TCPServices, fleetSpec.UDPServices), lacks) {
		spec.StreamPorts = nil
	}
	var nodePorts v1alpha1.NodePorts
	usual := map[int32]*int32{443: &nodePorts.HTTPS, 80: &nodePorts.HTTP}
	for _, port := range spec.Ports {
		name := map[int32]string{80: "http", 443: "https"}[port.Port]
		if port.Name != name || port.TargetPort != intstr.FromString(name) || port.AppProtocol != nil {
			return
		}
		*usual[port.Port] = port.NodePort
		delete(usual, port.Port)
	}
	if usual[443] == nil && (usual[80] == nil || fleetSpec.HTTPDisabled) {
		spec.Ports, spec.NodePorts = nil, nodePorts
	}
}

// shapesLoadBalancer matches the annotations without which a Service that is made again would get another kind of load balancer.
var shapesLoadBalancer = regexp.MustCompile(`^service\.beta\.kubernetes\.io/|^(networking\.gke\.io|cloud\.google\.com)/load-balancer-type$`)

// Differences lists how clients could notice a Service, which selects the fleet's pods, being made into what the spec wants.
// An added port counts only if the fleet has several Services, since it may have been meant for a private one.
func Differences(resource *v1alpha1.NginxIngressController, live, want *corev1.Service) (differences []string) {
	compare := func(field string, has, wanted any) {
		if !reflect.DeepEqual(has, wanted) {
			differences = append(differences, fmt.Sprintf("%s is %q, and would become %q", field, has, wanted))
		}
	}
	set := func(list []string) string {
		return strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(list)), ","), " ", "")
	}
	has, wanted := Describe(resource, live), Describe(resource, want)
	compare("type", has.Type, wanted.Type)
	compare("externalTrafficPolicy", has.ExternalTrafficPolicy, wanted.ExternalTrafficPolicy)
	compare("internalTrafficPolicy", has.InternalTrafficPolicy, wanted.InternalTrafficPolicy)
	compare("sessionAffinity", has.SessionAffinity, wanted.SessionAffinity)
	compare("loadBalancerClass", ptr.Deref(has.LoadBalancerClass, ""), ptr.Deref(wanted.LoadBalancerClass, ""))
	compare("loadBalancerIP", has.LoadBalancerIP, cmp.Or(wanted.LoadBalancerIP, has.LoadBalancerIP))
	compare("loadBalancerSourceRanges", set(has.LoadBalancerSourceRanges), set(wanted.LoadBalancerSourceRanges))
	compare("externalIPs", set(has.ExternalIPs), set(wanted.ExternalIPs))
	if policy := ptr.Deref(has.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack); len(has.IPFamilies) > 1 {
		compare("ipFamilyPolicy", policy, ptr.Deref(wanted.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack))
	}
	all := maps.Clone(has.Annotations)
	maps.DeleteFunc(all, func(key, _ string) bool { return !shapesLoadBalancer.MatchString(key) })
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(all)), maps.Keys(wanted.Annotations))))) {
		compare("the annotation "+key, has.Annotations[key], wanted.Annotations[key])
	}
	for _, port := range want.Spec.Ports {
		if len(resource.Spec.AdditionalServices) > 0 && !slices.ContainsFunc(live.Spec.Ports, func(other corev1.ServicePort) bool { return PortKey(other) == PortKey(port) }) {
			differences = append(differences, "the port "+PortKey(port)+" would be opened, unless ports or streamPorts leave it out")
		}
	}
	pod, _ := fleet.Pod(resource) // A broken template has its own condition.
	for _, port := range live.Spec.Ports {
		i := slices.IndexFunc(want.Spec.Ports, func(other corev1.ServicePort) bool { return PortKey(other) == PortKey(port) })
		switch {
		case i < 0 && resource.Spec.HTTPDisabled && fleet.IsHTTP(port.Name, port.Port):
		case i < 0:
			differences = append(differences, "the port "+PortKey(port)+" would be removed")
		default:
			other := want.Spec.Ports[i]
			if fleet.PortNumber(&pod, port.TargetPort) != fleet.PortNumber(&pod, other.TargetPort) || fleet.HasIPTargets(live) {
				compare("the target of port "+PortKey(port), port.TargetPort.String(), other.TargetPort.String())
			}
			compare("the node port of "+PortKey(port), fmt.Sprint(port.NodePort), fmt.Sprint(cmp.Or(other.NodePort, port.NodePort)))
		}
	}
	return differences
}
