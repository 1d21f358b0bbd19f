package fleet

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

const (
	awsPrefix = "service.beta.kubernetes.io/aws-load-balancer-"
	awsCheck  = awsPrefix + "healthcheck-"
)

// HasIPTargets reports whether a Service's load balancer sends to the pods' own addresses, as AWS's can.
func HasIPTargets(service *corev1.Service) bool {
	target := service.Annotations[awsPrefix+"nlb-target-type"]
	autoMode := ptr.Deref(service.Spec.LoadBalancerClass, "") == "eks.amazonaws.com/nlb"
	return target == "ip" || service.Annotations[awsPrefix+"type"] == "nlb-ip" || autoMode && target == ""
}

// quickChecks have AWS give up a dead node after 10 s instead of up to 60.
var quickChecks = map[string]string{
	awsCheck + "interval": "5", awsCheck + "timeout": "3", awsCheck + "healthy-threshold": "2", awsCheck + "unhealthy-threshold": "2",
}

// addQuickChecks gives them only to a Service that is new or has them already. AWS replaces a target group whose interval
// changes, and the new one starts with no healthy target.
func (b builder) addQuickChecks(service, live *corev1.Service) {
	if CloudOf(b.resource, b.installation.Cloud) != v1alpha1.CloudAWS || service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return
	}
	ownPace := service.Annotations[awsCheck+"interval"]+service.Annotations[awsCheck+"timeout"] != ""
	for key, value := range quickChecks {
		if service.Annotations[key] == "" && (live == nil && !ownPace || live != nil && live.Annotations[key] == value) {
			service.Annotations = merge(service.Annotations, map[string]string{key: value})
		}
	}
}

const (
	awsAttributes   = awsPrefix + "target-group-attributes"
	keepConnections = "target_health_state.unhealthy.connection_termination.enabled=false,target_health_state.unhealthy.draining_interval_seconds=300"
)

// KeptConnections returns the annotation to add so that a network load balancer does not reset the connections of a node that
// it gives up, requests and all. Only AWS's Load Balancer Controller takes it, and a Service's own attributes stay.
func KeptConnections(service *corev1.Service) map[string]string {
	kind, class := service.Annotations[awsPrefix+"type"], ptr.Deref(service.Spec.LoadBalancerClass, "")
	controller := kind == "external" || kind == "nlb-ip" || class == "service.k8s.aws/nlb" || class == "eks.amazonaws.com/nlb"
	if own := service.Annotations[awsAttributes]; !controller || own != "" && own != keepConnections {
		return nil
	}
	return map[string]string{awsAttributes: keepConnections}
}

// MovedProbes returns the annotations to change for IP targets that are probed on port 80 or 443, where a proxy pod does not
// listen. It reports whether ingress-nginx's pods pass the new probe too.
func MovedProbes(resource *v1alpha1.NginxIngressController, service *corev1.Service) (changes map[string]string, ok bool) {
	if resource.Spec.OfOneGateway() {
		return gatewayProbes(service), true
	}
	if port := service.Annotations[awsCheck+"port"]; !HasIPTargets(service) || port != "80" && port != "443" || resource.Spec.OnHostNetwork() {
		return nil, true
	}
	switch protocol := strings.ToUpper(service.Annotations[awsCheck+"protocol"]); {
	case protocol == "HTTPS":
		return map[string]string{awsCheck + "port": strconv.Itoa(v1alpha1.PortHTTPS)}, false
	// The probe then begins with a PROXY header, which only the ports for traffic read.
	case protocol == "HTTP" && sendsProxyProtocol(service):
		return map[string]string{awsCheck + "port": strconv.Itoa(v1alpha1.PortHTTP)}, false
	case protocol == "HTTP":
		return map[string]string{awsCheck + "port": strconv.Itoa(v1alpha1.PortMetrics), awsCheck + "path": "/healthz"}, true
	default:
		return map[string]string{awsCheck + "port": "traffic-port"}, true
	}
}

func sendsProxyProtocol(service *corev1.Service) bool {
	return service.Annotations[awsPrefix+"proxy-protocol"] == "*" || strings.Contains(service.Annotations[awsAttributes], "proxy_protocol_v2.enabled=true")
}

// gatewayProbes is MovedProbes for a Gateway's own fleet, whose listeners have no /healthz and may all be UDP, which no probe speaks.
func gatewayProbes(service *corev1.Service) map[string]string {
	port, protocol := service.Annotations[awsCheck+"port"], strings.ToUpper(service.Annotations[awsCheck+"protocol"])
	web := port == "80" || port == "443"
	udp := slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Protocol == corev1.ProtocolUDP })
	switch {
	case !HasIPTargets(service), !web && port != "" && port != "traffic-port", !web && !udp && !strings.HasPrefix(protocol, "HTTP"):
		return nil
	case sendsProxyProtocol(service) && !udp:
		return map[string]string{awsCheck + "protocol": "TCP", awsCheck + "port": "traffic-port"}
	case sendsProxyProtocol(service):
		return map[string]string{awsCheck + "protocol": "TCP", awsCheck + "port": strconv.Itoa(v1alpha1.PortMetrics)}
	default:
		return map[string]string{awsCheck + "protocol": "HTTP", awsCheck + "port": strconv.Itoa(v1alpha1.PortMetrics), awsCheck + "path": "/healthz"}
	}
}
