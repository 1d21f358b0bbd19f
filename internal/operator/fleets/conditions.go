package fleets

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/apply"
)

// ready is the one condition for tools that wait, such as Flux. It stays true while the fleet scales.
func ready(resource *v1alpha1.NginxIngressController, status *v1alpha1.NginxIngressControllerStatus, w workload) metav1.Condition {
	const conditionType = v1alpha1.ConditionReady
	// A false Progressing names the cause, so it goes before Available, which names only the effect.
	conditions := slices.Clone(status.Conditions)
	if progress := meta.FindStatusCondition(conditions, v1alpha1.ConditionProgressing); progress.Status == metav1.ConditionFalse {
		conditions = slices.Insert(conditions, 0, *progress)
	}
	for _, c := range conditions {
		essential := c.Type == v1alpha1.ConditionAvailable || c.Type == v1alpha1.ConditionProgressing || c.Type == v1alpha1.ConditionKeyVaultReady
		if essential && c.Status != metav1.ConditionTrue || c.Reason == reasonBlocked || c.Reason == reasonOverlap {
			return condition(conditionType, metav1.ConditionFalse, c.Reason, c.Message)
		}
	}
	// Scaling raises the workload's generation too, so only after a change of the spec does its status have to catch up.
	old := meta.FindStatusCondition(resource.Status.Conditions, conditionType)
	wasReady := old != nil && old.Status == metav1.ConditionTrue && old.ObservedGeneration == resource.Generation
	switch {
	case !w.complete || !w.isCurrent() && !wasReady:
		return condition(conditionType, metav1.ConditionFalse, "RollingOut", "not all pods have been updated to the current spec yet")
	case status.Address == "":
		return condition(conditionType, metav1.ConditionFalse, "AddressPending", "the load balancer has no address yet; see the events of the fleet's Service")
	default:
		return condition(conditionType, metav1.ConditionTrue, "FleetIsReady", "the fleet is up to date and serving traffic")
	}
}

func condition(conditionType string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: apply.Note(message)}
}

func available(parts ...metav1.Condition) metav1.Condition {
	for _, part := range parts {
		if part.Status != metav1.ConditionTrue {
			return condition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, "ControllerIsNotAvailable", part.Message)
		}
	}
	return condition(v1alpha1.ConditionAvailable, metav1.ConditionTrue, "ControllerIsAvailable", "the fleet is available to serve traffic")
}

func classReady(resource *v1alpha1.NginxIngressController, seen *observation) metav1.Condition {
	const conditionType = v1alpha1.ConditionIngressClassReady
	name := "IngressClass " + resource.Class()
	switch {
	case find[*networkingv1.IngressClass](seen, resource.Class()) != nil:
		return condition(conditionType, metav1.ConditionTrue, "IngressClassIsReady", name+" belongs to this fleet")
	case seen.move != nil && slices.ContainsFunc(seen.move.classes, func(class *networkingv1.IngressClass) bool { return class.Name == resource.Class() }):
		return condition(conditionType, metav1.ConditionTrue, "IngressClassIsReady", name+" exists, and the fleet serves its Ingresses without owning it")
	case seen.problem != nil && seen.problem.reason == reasonClassCollision:
		return condition(conditionType, metav1.ConditionFalse, reasonClassCollision, seen.problem.message)
	case seen.problem != nil:
		return condition(conditionType, metav1.ConditionUnknown, "IngressClassUnknown", seen.problem.message)
	case !resource.OwnsClass():
		return condition(conditionType, metav1.ConditionFalse, "IngressClassNotFound", name+" does not exist; create it, or unset spec.shadow and spec.useExistingIngressClass")
	default:
		return condition(conditionType, metav1.ConditionUnknown, "IngressClassUnknown", name+" has not been created yet")
	}
}

// controllerAvailable does not follow the Deployment's own Available. That allows no pod to be unavailable, so it is
// false during every scale-up, while the fleet serves. A pod serves from the start of its minReadySeconds.
func controllerAvailable(w, leaving workload) metav1.Condition {
	const conditionType = v1alpha1.ConditionControllerAvailable
	switch {
	case w.ReadyReplicas+leaving.ReadyReplicas > 0:
		return condition(conditionType, metav1.ConditionTrue, "ControllerDeploymentAvailable", "the fleet has ready pods")
	case w.Object == nil:
		return condition(conditionType, metav1.ConditionUnknown, "ControllerDeploymentUnknown", "the Deployment or DaemonSet has not been created yet")
	default:
		return condition(conditionType, metav1.ConditionFalse, "ControllerDeploymentNotAvailable", "no pod of the fleet is ready")
	}
}

func progressing(w workload, seen *observation) metav1.Condition {
	const conditionType = v1alpha1.ConditionProgressing
	if seen.problem != nil {
		return condition(conditionType, metav1.ConditionFalse, seen.problem.reason, seen.problem.message)
	}
	if seen.failure != nil {
		return condition(conditionType, metav1.ConditionFalse, "EnsuringManagedResourcesFailed", seen.failure.Error())
	}
	rejected, progress := deploymentCondition(w.DeploymentStatus, appsv1.DeploymentReplicaFailure), deploymentCondition(w.DeploymentStatus, appsv1.DeploymentProgressing)
	switch {
	case rejected.Status == corev1.ConditionTrue:
		return condition(conditionType, metav1.ConditionFalse, "ControllerDeploymentNotProgressing", rejected.Message)
	case progress.Status == corev1.ConditionFalse:
		return condition(conditionType, metav1.ConditionFalse, "ControllerDeploymentNotProgressing", progress.Message)
	case progress.Status == corev1.ConditionTrue:
		return condition(conditionType, metav1.ConditionTrue, "ControllerDeploymentProgressing", progress.Message)
	default:
		return condition(conditionType, metav1.ConditionUnknown, "ControllerDeploymentProgressingUnknown", "the Deployment or DaemonSet has not reported its status yet")
	}
}

// keyVaultReady follows the pod that mounts the certificate, which starts only once the driver has fetched it.
func keyVaultReady(holder *appsv1.Deployment, seen *observation) metav1.Condition {
	const conditionType = v1alpha1.ConditionKeyVaultReady
	switch {
	case seen.keyVaultProblem != nil:
		return condition(conditionType, metav1.ConditionFalse, seen.keyVaultProblem.reason, seen.keyVaultProblem.message)
	case holder == nil:
		return condition(conditionType, metav1.ConditionUnknown, "CertificatePending", "the pod that fetches the certificate has not been created yet")
	case holder.Status.ObservedGeneration < holder.Generation || holder.Status.AvailableReplicas == 0 || holder.Status.UnavailableReplicas > 0:
		return condition(conditionType, metav1.ConditionUnknown, "CertificatePending",
			fmt.Sprintf("the pod of Deployment %s/%s has not mounted the certificate yet; see that pod's events", holder.Namespace, holder.Name))
	default:
		return condition(conditionType, metav1.ConditionTrue, "CertificateMounted", "the Secrets Store CSI driver has fetched the certificate")
	}
}
