package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// trafficPort is a port of the fleet's Service, and where it leads in the pod.
type trafficPort struct {
	name                    string
	protocol                corev1.Protocol
	port, podPort, nodePort int32
	target                  intstr.IntOrString
}

// trafficPorts gives TCP and UDP services their targets as numbers. A name would have to be in the pods' port list, so
// adding a service would restart them.
func (b builder) trafficPorts() []trafficPort {
	spec := b.resource.Spec
	var ports []trafficPort
	if !spec.HTTPDisabled {
		ports = append(ports, trafficPort{"http", corev1.ProtocolTCP, 80, v1alpha1.PortHTTP, spec.Service.NodePorts.HTTP, intstr.FromString("http")})
	}
	ports = append(ports, trafficPort{"https", corev1.ProtocolTCP, 443, v1alpha1.PortHTTPS, spec.Service.NodePorts.HTTPS, intstr.FromString("https")})
	add := func(prefix string, protocol corev1.Protocol, streams []v1alpha1.StreamService) {
		for _, stream := range streams {
			podPort := v1alpha1.PodPort(stream.Port)
			ports = append(ports, trafficPort{fmt.Sprint(prefix, stream.Port), protocol, stream.Port, podPort, stream.NodePort, intstr.FromInt32(podPort)})
		}
	}
	add("tcp-", corev1.ProtocolTCP, spec.TCPServices)
	add("udp-", corev1.ProtocolUDP, spec.UDPServices)
	return ports
}

func (b builder) service() *corev1.Service {
	spec := b.resource.Spec
	service := &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: b.meta(Name(b.resource)),
		Spec: corev1.ServiceSpec{
			Type:                     cmp.Or(spec.Service.Type, corev1.ServiceTypeLoadBalancer),
			Selector:                 Selector(b.resource),
			LoadBalancerSourceRanges: spec.LoadBalancerSourceRanges,
			LoadBalancerClass:        spec.Service.LoadBalancerClass,
			LoadBalancerIP:           spec.Service.LoadBalancerIP,
			IPFamilies:               spec.Service.IPFamilies,
			IPFamilyPolicy:           spec.Service.IPFamilyPolicy,
		},
	}
	service.Annotations = maps.Clone(spec.LoadBalancerAnnotations)
	if service.Spec.Type != corev1.ServiceTypeClusterIP {
		service.Spec.ExternalTrafficPolicy = cmp.Or(spec.Service.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyLocal)
	}
	for _, p := range b.trafficPorts() {
		service.Spec.Ports = append(service.Spec.Ports,
			corev1.ServicePort{Name: p.name, Protocol: p.protocol, Port: p.port, TargetPort: p.target, NodePort: p.nodePort})
	}
	return service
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
	service.Annotations = scrapeAnnotations()
	return service
}

// scrapeAnnotations are on the pods and their headless Service, where Prometheus setups made for AKS look for them.
func scrapeAnnotations() map[string]string {
	return map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": strconv.Itoa(v1alpha1.PortMetrics)}
}

func (b builder) networkPolicy() *networkingv1.NetworkPolicy {
	var traffic networkingv1.NetworkPolicyIngressRule
	for _, p := range b.trafficPorts() {
		traffic.Ports = append(traffic.Ports, policyPort(p.protocol, p.podPort))
	}
	pods := metav1.LabelSelector{MatchLabels: Selector(b.resource)}
	operator := networkingv1.NetworkPolicyPeer{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: b.installation.Namespace}},
		PodSelector:       &metav1.LabelSelector{MatchLabels: describe("operator")},
	}
	only := func(port int32, peers ...networkingv1.NetworkPolicyPeer) networkingv1.NetworkPolicyIngressRule {
		return networkingv1.NetworkPolicyIngressRule{From: peers, Ports: []networkingv1.NetworkPolicyPort{policyPort(corev1.ProtocolTCP, port)}}
	}
	return &networkingv1.NetworkPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy"},
		ObjectMeta: b.meta(Name(b.resource)),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: pods,
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{
				traffic,
				only(v1alpha1.PortMetrics, append([]networkingv1.NetworkPolicyPeer{operator}, b.resource.Spec.NetworkPolicy.MetricsFrom...)...),
				only(v1alpha1.PortFeed, networkingv1.NetworkPolicyPeer{PodSelector: &pods}),
				only(v1alpha1.PortLoad, operator),
			},
		},
	}
}

func policyPort(protocol corev1.Protocol, port int32) networkingv1.NetworkPolicyPort {
	return networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(port))}
}
