package fleets

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// sparePodsReady is Unknown, not False, while placeholders wait, as they do whenever the fleet has taken their room.
func sparePodsReady(resource *v1alpha1.NginxIngressController, spares *appsv1.Deployment) metav1.Condition {
	const conditionType = v1alpha1.ConditionSparePodsReady
	if spares == nil {
		return condition(conditionType, metav1.ConditionUnknown, "PlaceholdersPending", "the Deployment of placeholder pods has not been created yet")
	}
	wanted, running := resource.Spec.Scaling.SparePods, spares.Status.AvailableReplicas
	switch rejected := deploymentCondition(spares.Status, appsv1.DeploymentReplicaFailure); {
	case rejected.Status == corev1.ConditionTrue:
		return condition(conditionType, metav1.ConditionFalse, "PlaceholdersRejected",
			"the API server rejects the placeholder pods; relax the quota or policy, or lower spec.scaling.sparePods: "+rejected.Message)
	case running < wanted:
		return condition(conditionType, metav1.ConditionUnknown, "PlaceholdersPending", fmt.Sprintf(
			"%d of %d placeholder pods are running; if this persists, add nodes, or see the events of the pods labelled %s", running, wanted, fleet.SpareLabel))
	default:
		return condition(conditionType, metav1.ConditionTrue, "RoomIsKept", "all placeholder pods are running")
	}
}
