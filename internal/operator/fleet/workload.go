package fleet

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// progressDeadline is Kubernetes' default, in seconds. It has to be longer than minReadySeconds.
const progressDeadline = 600

// deployment leaves replicas to the autoscaler.
func (b builder) deployment(template corev1.PodTemplateSpec) *appsv1.Deployment {
	minReady, unavailable := int32(b.timing().MinReady.Seconds()), intstr.FromInt32(0)
	if HasHostPorts(&template.Spec) {
		unavailable = intstr.FromInt32(1) // With a pod on every node, a new one has nowhere to go until an old one has left.
	}
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: b.meta(Name(b.resource)),
		Spec: appsv1.DeploymentSpec{
			Selector:                &metav1.LabelSelector{MatchLabels: Selector(b.resource)},
			RevisionHistoryLimit:    new(int32(2)),
			MinReadySeconds:         minReady,
			ProgressDeadlineSeconds: new(progressDeadline + minReady),
			Strategy: appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: &unavailable, MaxSurge: new(intstr.FromString("25%"))},
			},
			Template: template,
		},
	}
}

// daemonSet starts a node's new pod before it stops the old one, unless the two would need the same host ports.
func (b builder) daemonSet(template corev1.PodTemplateSpec) *appsv1.DaemonSet {
	unavailable, surge := intstr.FromInt32(0), intstr.FromString("25%")
	if HasHostPorts(&template.Spec) {
		unavailable, surge = intstr.FromInt32(1), intstr.FromInt32(0)
	}
	return &appsv1.DaemonSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"},
		ObjectMeta: b.meta(Name(b.resource)),
		Spec: appsv1.DaemonSetSpec{
			Selector:             &metav1.LabelSelector{MatchLabels: Selector(b.resource)},
			RevisionHistoryLimit: new(int32(2)),
			MinReadySeconds:      int32(b.timing().MinReady.Seconds()),
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{
				Type:          appsv1.RollingUpdateDaemonSetStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: &unavailable, MaxSurge: &surge},
			},
			Template: template,
		},
	}
}

// disruptionBudget cannot make a drain wait for minReadySeconds: Kubernetes counts a pod as healthy as soon as it is Ready.
func (b builder) disruptionBudget() *policyv1.PodDisruptionBudget {
	budget := ptr.Deref(b.resource.Spec.PodDisruptionBudget, v1alpha1.PodDisruptionBudget{})
	if !ptr.Deref(budget.Enabled, true) {
		return nil
	}
	if budget.MinAvailable == nil && budget.MaxUnavailable == nil {
		budget.MaxUnavailable = new(intstr.FromInt32(1))
	}
	return &policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
		ObjectMeta: b.meta(Name(b.resource)),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   &metav1.LabelSelector{MatchLabels: Selector(b.resource)},
			MinAvailable:               budget.MinAvailable,
			MaxUnavailable:             budget.MaxUnavailable,
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}
