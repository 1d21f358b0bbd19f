package fleet

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

const (
	awsPrefix = "service.beta.kubernetes.io/aws-load-balancer-"
	awsCheck  = awsPrefix + "healthcheck-"
)

// Timing is how long a load balancer may take to notice a change of pods.
type Timing struct {
	// Wait is for giving up a pod that stops, and MinReady for finding a new one.
	Wait, MinReady time.Duration
}

// timings cover the slowest load balancer of each cloud, with its default health checks, and some seconds for kube-proxy.
// docs/get-started/clouds.md has the figures behind them.
var timings = map[v1alpha1.Cloud]Timing{
	v1alpha1.CloudAzure: {15 * time.Second, 7 * time.Second},
	v1alpha1.CloudGCP:   {30 * time.Second, 12 * time.Second},
	v1alpha1.CloudAWS:   {70 * time.Second, 25 * time.Second},
	v1alpha1.CloudOther: {30 * time.Second, 12 * time.Second},
}

// ipTargets take up to 180 s to be registered. An evicted pod has to serve for that long too, as its successor starts only then.
var ipTargets = Timing{190 * time.Second, 190 * time.Second}

// CloudOfNode reads a node's provider ID. It is empty for any other than the three clouds.
func CloudOfNode(providerID string) v1alpha1.Cloud {
	scheme, _, _ := strings.Cut(providerID, "://")
	return map[string]v1alpha1.Cloud{"azure": v1alpha1.CloudAzure, "aws": v1alpha1.CloudAWS, "gce": v1alpha1.CloudGCP}[scheme]
}

// CloudOf gives the fleet's cloud, given that of the nodes.
func CloudOf(resource *v1alpha1.NginxIngressController, nodes v1alpha1.Cloud) v1alpha1.Cloud {
	b := builder{resource: resource}
	if nodes == "" && slices.ContainsFunc(resource.Spec.Services(), func(s v1alpha1.AdditionalService) bool { return b.annotated(s.Annotations)[awsPrefix+"type"] != "" }) {
		nodes = v1alpha1.CloudAWS
	}
	return cmp.Or(resource.Spec.Cloud, nodes, v1alpha1.CloudOther)
}

// HasIPTargets reports whether a Service's load balancer sends to the pods' own addresses, as AWS's can.
func HasIPTargets(service *corev1.Service) bool {
	target := service.Annotations[awsPrefix+"nlb-target-type"]
	autoMode := ptr.Deref(service.Spec.LoadBalancerClass, "") == "eks.amazonaws.com/nlb"
	return target == "ip" || service.Annotations[awsPrefix+"type"] == "nlb-ip" || autoMode && target == ""
}

// TimingOf is spec.drain over the defaults for the fleet's own Services and any others that select its pods.
func TimingOf(resource *v1alpha1.NginxIngressController, nodes v1alpha1.Cloud, others ...*corev1.Service) Timing {
	timing, services := timings[CloudOf(resource, nodes)], slices.Clone(others)
	for _, spec := range resource.Spec.Services() {
		services = append(services, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Annotations: builder{resource: resource}.annotated(spec.Annotations)},
			Spec:       corev1.ServiceSpec{LoadBalancerClass: spec.LoadBalancerClass},
		})
	}
	for _, service := range services {
		if HasIPTargets(service) {
			timing = timing.atLeast(ipTargets)
		}
		timing = timing.atLeast(annotatedTiming(service.Annotations))
	}
	if seconds := resource.Spec.Drain.BalancerWaitSeconds; seconds != nil {
		if timing.Wait = time.Duration(*seconds) * time.Second; timing.Wait == 0 {
			timing.MinReady = 0
		}
	}
	if seconds := resource.Spec.Drain.MinReadySeconds; seconds != nil {
		timing.MinReady = time.Duration(*seconds) * time.Second
	}
	return timing
}

func (b builder) timing() Timing { return TimingOf(b.resource, b.installation.Cloud) }

func (t Timing) atLeast(other Timing) Timing {
	return Timing{max(t.Wait, other.Wait), max(t.MinReady, other.MinReady)}
}

// annotatedTiming is that of health checks which a Service's annotations have changed, or else zero.
func annotatedTiming(annotations map[string]string) (timing Timing) {
	const azure, margin, longest = "service.beta.kubernetes.io/azure-load-balancer-health-probe-", 5, 3600
	number := func(key string, otherwise int) int {
		n, _ := strconv.Atoi(annotations[key]) // The cloud rejects what is no number.
		return cmp.Or(min(max(n, 0), longest), otherwise)
	}
	for _, c := range []struct {
		interval, down, up   string
		usualInterval, usual int
	}{
		{azure + "interval", azure + "num-of-probe", azure + "num-of-probe", 5, 2},
		{awsCheck + "interval", awsCheck + "unhealthy-threshold", awsCheck + "healthy-threshold", 10, 3},
	} {
		if annotations[c.interval]+annotations[c.down]+annotations[c.up] != "" {
			after := func(tries string) time.Duration {
				return time.Duration(min(number(c.interval, c.usualInterval)*number(tries, c.usual)+margin, longest)) * time.Second
			}
			timing = timing.atLeast(Timing{after(c.down), after(c.up)})
		}
	}
	return timing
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
