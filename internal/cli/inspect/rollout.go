package inspect

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// startTimeout is how long a new pod may take to appear, or to become ready, if nothing says why it does not. It leaves
// time to pull the image. A Deployment's own deadline is over ten minutes, and a DaemonSet has none.
const startTimeout = 3 * time.Minute

// startFailures are the kubelet's reasons for a waiting container that mean more than a slow start.
var startFailures = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
	"CreateContainerConfigError", "CreateContainerError", "RunContainerError", "CrashLoopBackOff",
}

// revision is a version of the pod template. Its pods have the label with the value hash.
type revision struct {
	number      int64
	label, hash string
	created     time.Time
}

// stuckRollout says why new pods do not replace the old ones. It is empty if they do, or if there is no rollout.
func (c *Cluster) stuckRollout(ctx context.Context, r *v1alpha1.NginxIngressController, pods []corev1.Pod) (string, error) {
	latest, err := c.latestRevision(ctx, r)
	if latest.hash != "" {
		if reason := latest.whyStuck(pods, c.now()); reason != "" {
			return reason, nil
		}
	}
	// The operator passes on a Deployment's missed deadline, and pods that a quota or an admission policy rejects.
	progress := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionProgressing)
	if progress != nil && progress.Status == metav1.ConditionFalse && progress.Reason == "ControllerDeploymentNotProgressing" {
		return progress.Message, nil
	}
	return "", err
}

// latestRevision goes by the revision's number and not by its age, since a rollback gives an old revision a new number.
func (c *Cluster) latestRevision(ctx context.Context, r *v1alpha1.NginxIngressController) (latest revision, err error) {
	consider := func(m metav1.ObjectMeta, label string, number int64) {
		if number > latest.number {
			latest = revision{number: number, label: label, hash: m.Labels[label], created: m.CreationTimestamp.Time}
		}
	}
	if r.Spec.Workload == v1alpha1.WorkloadDaemonSet {
		var list appsv1.ControllerRevisionList
		err = c.client.List(ctx, &list, c.podsOf(r)...)
		for _, item := range list.Items {
			consider(item.ObjectMeta, appsv1.DefaultDaemonSetUniqueLabelKey, item.Revision)
		}
		return latest, err
	}
	var list appsv1.ReplicaSetList
	err = c.client.List(ctx, &list, c.podsOf(r)...)
	for _, item := range list.Items {
		number, _ := strconv.ParseInt(item.Annotations["deployment.kubernetes.io/revision"], 10, 64) // Zero if no Deployment owns it.
		consider(item.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, number)
	}
	return latest, err
}

// whyStuck says why the rollout to this revision is stuck, or is empty.
func (rev revision) whyStuck(pods []corev1.Pod, now time.Time) string {
	var updated []corev1.Pod
	hasOld, draining := false, false
	for _, pod := range pods {
		switch {
		case pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded: // An evicted pod stays in the list.
		case pod.DeletionTimestamp != nil:
			draining = true
		case pod.Labels[rev.label] == rev.hash:
			updated = append(updated, pod)
		default:
			hasOld = true
		}
	}
	if !hasOld {
		return "" // A pod that is pending now belongs to a scale-up.
	}
	if len(updated) == 0 && !draining && now.Sub(rev.created) > startTimeout {
		return "no new pod has been created; the events of the Deployment or DaemonSet say why"
	}
	for _, pod := range updated {
		if reason := whyNotStarting(&pod, draining, now); reason != "" {
			return "the new pod " + pod.Name + " " + reason
		}
	}
	return ""
}

// whyNotStarting is empty for a pod that is ready or may soon be.
func whyNotStarting(pod *corev1.Pod, othersDraining bool, now time.Time) string {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && slices.Contains(startFailures, waiting.Reason) {
			return strings.TrimSuffix(fmt.Sprintf("cannot start (%s): %s", waiting.Reason, waiting.Message), ": ")
		}
	}
	notReadySince := pod.CreationTimestamp.Time
	for _, condition := range pod.Status.Conditions {
		switch {
		case condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable:
			if othersDraining {
				return "" // It may be waiting for a draining pod's host ports or CPU.
			}
			return "cannot be scheduled: " + condition.Message
		case condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue:
			return ""
		case condition.Type == corev1.PodReady:
			notReadySince = condition.LastTransitionTime.Time
		}
	}
	if waited := now.Sub(notReadySince); waited > startTimeout {
		return fmt.Sprintf("has not been ready for %d minutes; see its events and its log", int(waited.Minutes()))
	}
	return ""
}
