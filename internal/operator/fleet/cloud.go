package fleet

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// Timing is how long a load balancer may take to notice a change of pods.
type Timing struct {
	// Wait is how long it may go on sending to a stopping pod, and MinReady how long it may take to start sending to a new one.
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
		timing.Wait = time.Duration(*seconds) * time.Second
		if timing.Wait == 0 {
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
			after := func(threshold string) time.Duration {
				return time.Duration(min(number(c.interval, c.usualInterval)*number(threshold, c.usual)+margin, longest)) * time.Second
			}
			timing = timing.atLeast(Timing{after(c.down), after(c.up)})
		}
	}
	return timing
}
