package fleet

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

const (
	// SpareLabel is on a fleet's placeholders instead of the fleet's label, so that nothing takes them for proxies.
	SpareLabel = "tidegate.dev/spare-for"
	// SparePriorityClass is the chart's class for placeholders.
	SparePriorityClass = "tidegate-spare"
)

// SpareName is the name of the Deployment of the fleet's placeholders.
func SpareName(resource *v1alpha1.NginxIngressController) string {
	return shorten(Name(resource) + "-spare")
}

// SpareSelector picks the fleet's placeholders.
func SpareSelector(resource *v1alpha1.NginxIngressController) map[string]string {
	return map[string]string{SpareLabel: Selector(resource)[v1alpha1.FleetLabel]}
}

// spares are idle pods of a proxy's size and placement. They run its image, so that their node has pulled it, and have
// no grace period, which a preempting pod would wait for.
func (b builder) spares(proxy *corev1.PodSpec) *appsv1.Deployment {
	pod := b.placedPod()
	pod.NodeSelector, pod.Tolerations, pod.ImagePullSecrets = proxy.NodeSelector, proxy.Tolerations, proxy.ImagePullSecrets
	pod.ServiceAccountName = Name(b.resource) // It may hold the pull Secrets.
	pod.PriorityClassName = SparePriorityClass
	pod.TerminationGracePeriodSeconds = new(int64(0))
	pod.Affinity = b.spareAffinity()
	if proxy.Affinity != nil && proxy.Affinity.NodeAffinity != nil {
		pod.Affinity = cmp.Or(pod.Affinity, &corev1.Affinity{})
		pod.Affinity.NodeAffinity = proxy.Affinity.NodeAffinity
	}
	pod.Containers = []corev1.Container{{
		Name:            "placeholder",
		Image:           proxy.Containers[0].Image,
		ImagePullPolicy: corev1.PullPolicy(b.installation.ImagePullPolicy),
		Command:         []string{"/usr/bin/tidegate-agent", "--placeholder"},
		Resources:       withSidecars(proxy),
		SecurityContext: restrictedContainer(),
	}}
	meta := b.meta(SpareName(b.resource))
	meta.Labels = merge(meta.Labels, describe("spare"))
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: meta,
		Spec: appsv1.DeploymentSpec{
			Replicas:             new(b.resource.Spec.Scaling.SparePods),
			Selector:             &metav1.LabelSelector{MatchLabels: SpareSelector(b.resource)},
			RevisionHistoryLimit: new(int32(0)),
			// A placeholder beyond the count could make the cluster start a node for nothing.
			Strategy: appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromString("100%")), MaxSurge: new(intstr.FromInt32(0))},
			},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: merge(describe("spare"), SpareSelector(b.resource))},
				Spec:       pod,
			},
		},
	}
}

// spareAffinity has the resource's rules. Where one forbids two proxies to share a node or a zone, it holds among the
// placeholders too, or two of them could keep room that only one proxy may use.
func (b builder) spareAffinity() *corev1.Affinity {
	affinity := b.resource.Spec.Affinity.DeepCopy()
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return affinity
	}
	required := &affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	for _, term := range *required {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		if err == nil && selector.Matches(labels.Set(b.podLabels())) {
			*required = append(*required, corev1.PodAffinityTerm{
				TopologyKey:   term.TopologyKey,
				LabelSelector: &metav1.LabelSelector{MatchLabels: SpareSelector(b.resource)},
			})
		}
	}
	return affinity
}

// withSidecars gives the proxy's resources, and the requests of every other container that runs beside it.
func withSidecars(pod *corev1.PodSpec) corev1.ResourceRequirements {
	total := *pod.Containers[0].Resources.DeepCopy()
	sidecars := slices.DeleteFunc(slices.Clone(pod.InitContainers), func(c corev1.Container) bool { return c.RestartPolicy == nil })
	for _, sidecar := range append(sidecars, pod.Containers[1:]...) {
		for _, list := range []corev1.ResourceList{total.Requests, total.Limits} {
			for name, amount := range list {
				amount.Add(sidecar.Resources.Requests[name])
				list[name] = amount
			}
		}
	}
	return total
}
