package migrate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
)

var (
	// bookkeeping matches the labels and annotations that tools put on the objects that they look after.
	bookkeeping = regexp.MustCompile(`^((meta\.)?helm\.sh|(app|kubectl)\.kubernetes\.io|argocd\.argoproj\.io|\w+\.toolkit\.fluxcd\.io|tidegate\.dev|checksum)/|` +
		`^prometheus\.io/(scrape|port)$|^pod-template-hash$|/ip-allocated-from-pool$|^cloud\.google\.com/neg-status$`)
	// claimsAddress matches the annotations that name an address, a balancer or a DNS record, which two Services
	// cannot both have.
	claimsAddress = regexp.MustCompile(`(?i)^external-dns\.|(pip-name(-ipv6)?|dns-label-name|pls-name|load-?balancer[-./](ipv[46]|ips?|name|id|hostname|ip-addresses)|` +
		`loadBalancerIPs|eip-allocations|private-ipv4-addresses|ipv6-addresses|lb-ipam-ips|lbipam\.cilium\.io/ips)$`)
)

const staysBehind = "stays with the old Service, which the cut-over points at the fleet"

func (f *Fleet) takeBalancerAnnotations(annotations map[string]string) {
	f.spec.LoadBalancerAnnotations = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch {
		case bookkeeping.MatchString(key):
		case f.spec.Shadow && claimsAddress.MatchString(key):
			f.leave("Service annotation "+key, "%q "+staysBehind, annotations[key])
		default:
			f.spec.LoadBalancerAnnotations[key] = annotations[key]
		}
	}
}

func (old *install) takeService() {
	if old.service == nil {
		old.spec.Service.Type = corev1.ServiceTypeClusterIP // The default would put a private controller on the internet.
		old.leave("Service", "none in the input selects the controller's pods, so the fleet gets no load balancer; add it to the input, or set spec.service.type")
		return
	}
	old.Resource.Annotations = map[string]string{ReplacesAnnotation: old.service.Name}
	from, to := old.service.Spec, &old.spec.Service
	old.takeBalancerAnnotations(old.service.Annotations)
	to.Type, to.IPFamilyPolicy, to.IPFamilies = from.Type, from.IPFamilyPolicy, from.IPFamilies
	if from.Type != corev1.ServiceTypeClusterIP {
		to.ExternalTrafficPolicy = cmp.Or(from.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if from.Type == corev1.ServiceTypeLoadBalancer {
		to.LoadBalancerClass, old.spec.LoadBalancerSourceRanges = from.LoadBalancerClass, from.LoadBalancerSourceRanges
		if !old.spec.Shadow {
			to.LoadBalancerIP = from.LoadBalancerIP
		} else if from.LoadBalancerIP != "" {
			old.leave("Service loadBalancerIP", "%s "+staysBehind, from.LoadBalancerIP)
		}
	}
	if len(from.ExternalIPs) > 0 {
		old.leave("Service externalIPs", "%v "+staysBehind, from.ExternalIPs)
	}
	if from.SessionAffinity == corev1.ServiceAffinityClientIP {
		old.leave("Service sessionAffinity", staysBehind)
	}
	old.spec.HTTPDisabled = !slices.ContainsFunc(from.Ports, func(p corev1.ServicePort) bool { return p.Port == 80 || p.Name == "http" })
	for _, port := range from.Ports {
		old.takePort(port)
	}
}

func (old *install) takePort(port corev1.ServicePort) {
	streams := old.spec.TCPServices
	if port.Protocol == corev1.ProtocolUDP {
		streams = old.spec.UDPServices
	}
	var nodePort *int32
	switch i := slices.IndexFunc(streams, func(s v1alpha1.StreamService) bool { return s.Port == port.Port }); {
	case i >= 0:
		nodePort = &streams[i].NodePort
	case port.Port == 80:
		nodePort = &old.spec.Service.NodePorts.HTTP
	case port.Port == 443:
		nodePort = &old.spec.Service.NodePorts.HTTPS
		if target := port.TargetPort.String(); target == "http" || target == "80" {
			old.leave("Service port 443", "TLS that ends at the load balancer "+staysBehind+"; the fleet's own Service sends 443 to HTTPS")
		}
	default:
		old.leave("Service port "+port.Name, "%d "+staysBehind+"; the fleet's own Service has 80 and 443", port.Port)
		return
	}
	switch {
	case port.NodePort == 0 || old.service.Spec.Type != corev1.ServiceTypeNodePort:
	case old.spec.Shadow:
		old.leave("Service nodePort", "%d "+staysBehind, port.NodePort)
	default:
		*nodePort = port.NodePort
	}
}
