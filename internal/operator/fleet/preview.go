package fleet

import (
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
)

var (
	// claimsAddress matches the annotations that name an address, a load balancer or a DNS record, which two Services cannot both have.
	claimsAddress = regexp.MustCompile(`(?i)^external-dns\.|(pip-name(-ipv6)?|dns-label-name|pls-name|load-?balancer[-./](ipv[46]|ips?|name|id|hostname|ip-addresses)|` +
		`loadBalancerIPs|eip-allocations|private-ipv4-addresses|ipv6-addresses|lb-ipam-ips|lbipam\.cilium\.io/ips|loadbalancerHostname)$`)
	// forALoadBalancer matches what any provider's annotations are likely to be called, and knownProvider those whose claims are all above.
	forALoadBalancer = regexp.MustCompile(`(?i)balancer|lb|tailscale|hostname`)
	knownProvider    = regexp.MustCompile(`^service\.beta\.kubernetes\.io/(aws|azure)-|^(networking\.gke\.io|cloud\.google\.com|metallb\.io|metallb\.universe\.tf|` +
		`lbipam\.cilium\.io|io\.cilium|kube-vip\.io|local\.tidegate\.dev)/|^external-dns\.`)
)

// preview responds as the main Service will, on an address of its own. For another provider it gets no load balancer: an annotation
// that was kept could hand it the one in use, and one that was dropped could make it public.
func (b builder) preview(spec v1alpha1.AdditionalService, live *corev1.Service) *corev1.Service {
	spec.Name, spec.Labels, spec.LoadBalancerIP, spec.ExternalIPs = "", nil, "", nil
	unknown := func(key string) bool { return forALoadBalancer.MatchString(key) && !knownProvider.MatchString(key) }
	if slices.ContainsFunc(slices.Collect(maps.Keys(spec.Annotations)), unknown) {
		spec = v1alpha1.AdditionalService{Service: v1alpha1.Service{Type: corev1.ServiceTypeClusterIP, Ports: spec.Ports, StreamPorts: spec.StreamPorts}}
	}
	service := Service(b.resource, b.installation, spec, live)
	maps.DeleteFunc(service.Annotations, func(key, _ string) bool { return claimsAddress.MatchString(key) })
	for i := range service.Spec.Ports {
		service.Spec.Ports[i].NodePort = 0
	}
	return service
}
