package fleets

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/fleet"
)

// workload is a Deployment or a DaemonSet, in the words of the first. Its zero value is one that does not exist.
type workload struct {
	client.Object
	appsv1.DeploymentStatus
	hostPorts bool
	// complete says that every pod is of the current template, and that the last rollout has ended.
	complete bool
}

func workloadOf(object client.Object) workload {
	switch o := object.(type) {
	case *appsv1.Deployment:
		complete := deploymentCondition(o.Status, appsv1.DeploymentProgressing).Reason == "NewReplicaSetAvailable"
		return workload{o, o.Status, fleet.HasHostPorts(&o.Spec.Template.Spec), complete && o.Status.UpdatedReplicas == o.Status.Replicas}
	case *appsv1.DaemonSet:
		s := o.Status
		w := workload{o, appsv1.DeploymentStatus{
			ObservedGeneration: s.ObservedGeneration, Replicas: s.CurrentNumberScheduled,
			ReadyReplicas: s.NumberReady, AvailableReplicas: s.NumberAvailable, UnavailableReplicas: s.NumberUnavailable,
		}, fleet.HasHostPorts(&o.Spec.Template.Spec), s.UpdatedNumberScheduled == s.DesiredNumberScheduled && s.NumberAvailable > 0}
		if s.ObservedGeneration > 0 {
			w.Conditions = []appsv1.DeploymentCondition{daemonSetProgress(s)}
		}
		return w
	}
	return workload{}
}

// daemonSetProgress makes up for a DaemonSet's lack of conditions.
func daemonSetProgress(s appsv1.DaemonSetStatus) appsv1.DeploymentCondition {
	if s.DesiredNumberScheduled == 0 {
		return appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse,
			Message: "no node is eligible to run the DaemonSet's pods; check spec.nodeSelector, affinity and tolerations"}
	}
	return appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Message: fmt.Sprintf(
		"of %d nodes, %d have an up-to-date pod and %d have a ready pod; for any others, see the DaemonSet's events", s.DesiredNumberScheduled, s.UpdatedNumberScheduled, s.NumberReady)}
}

func (w workload) isCurrent() bool {
	return w.Object != nil && w.ObservedGeneration >= w.GetGeneration()
}

// replaces reports whether the workload of the other kind may go. Where both have host ports, it has to go first.
func (w workload) replaces(old workload) bool {
	return w.hostPorts && old.hostPorts || w.isCurrent() && w.complete && w.UnavailableReplicas == 0
}

func deploymentCondition(status appsv1.DeploymentStatus, conditionType appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	if i := slices.IndexFunc(status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == conditionType }); i >= 0 {
		return status.Conditions[i]
	}
	return appsv1.DeploymentCondition{}
}
