package autoscale

import (
	"context"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/scaling"
)

// metricsWait is well above the minute for which new pods have no metrics.
const metricsWait = 3 * time.Minute

// limit returns the condition ScalingLimited. Its message has no figure that changes by the second.
func (t *tracked) limit(now time.Time, resource *v1alpha1.NginxIngressController, pods []corev1.Pod, target target) metav1.Condition {
	c := metav1.Condition{Type: v1alpha1.ConditionScalingLimited, Status: metav1.ConditionTrue}
	var waiting []string
	for i := range pods {
		if scheduled := condition(&pods[i], corev1.PodScheduled); scheduled.Reason == corev1.PodReasonUnschedulable && pods[i].DeletionTimestamp == nil {
			waiting = append(waiting, scheduled.Message)
		}
	}
	_, maxReplicas := resource.Bounds()
	surging := t.cappedAt == maxReplicas && now.Sub(t.capped) < scaling.Hold
	rejection, rejected := target.podsRejected()
	capped := target.autoscalerCondition(autoscalingv2.ScalingLimited)
	active := target.autoscalerCondition(autoscalingv2.ScalingActive)
	switch {
	case rejected:
		c.Reason = "PodsRefused"
		c.Message = fmt.Sprintf("The API server rejects new pods: %.500s", rejection)
	case len(waiting) > 0:
		c.Reason = "Unschedulable"
		c.Message = fmt.Sprintf("%d of the fleet's pods cannot be scheduled; add nodes or lower spec.resources. The scheduler says: %.500s", len(waiting), slices.Min(waiting))
	case resource.Autoscaled() && (surging || capped.Reason == "TooManyReplicas" && target.autoscaler.Status.DesiredReplicas >= maxReplicas):
		c.Reason = "MaxReplicas"
		c.Message = fmt.Sprintf("The load needs more pods than the maximum of %d; raise spec.scaling.maxReplicas.", maxReplicas)
	case resource.Autoscaled() && active.Status == corev1.ConditionFalse && now.Sub(active.LastTransitionTime.Time) > metricsWait:
		c.Reason = "AutoscalerInactive"
		c.Message = fmt.Sprintf("The HorizontalPodAutoscaler gets no CPU metrics, so the fleet scales up only for surges and never scales down; "+
			"install metrics-server. The autoscaler says: %.500s", active.Message)
	case resource.Spec.Workload == v1alpha1.WorkloadDaemonSet:
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, "DaemonSet", "A DaemonSet has one pod on each node, so spec.scaling has no effect."
	default:
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, "NotLimited", "Nothing is limiting the fleet's scaling."
	}
	return c
}

// problemWhen has this package's conditions, and for each the status that is worth a warning.
var problemWhen = map[string]metav1.ConditionStatus{
	v1alpha1.ConditionScalingLimited: metav1.ConditionTrue,
	v1alpha1.ConditionSchedulesValid: metav1.ConditionFalse,
	v1alpha1.ConditionForecastStored: metav1.ConditionFalse,
}

// writeStatus applies this package's part of the status, unless it is there already.
func (r *reconciler) writeStatus(ctx context.Context, resource *v1alpha1.NginxIngressController, floor v1alpha1.ScalingStatus, conditions []metav1.Condition) error {
	own := slices.DeleteFunc(slices.Clone(resource.Status.Conditions), func(c metav1.Condition) bool { return problemWhen[c.Type] == "" })
	changed := len(own) != len(conditions) || !equality.Semantic.DeepEqual(floor, ptr.Deref(resource.Status.Scaling, v1alpha1.ScalingStatus{}))
	var warnings []metav1.Condition
	for i, c := range conditions {
		if c.Status == problemWhen[c.Type] && !meta.IsStatusConditionPresentAndEqual(own, c.Type, c.Status) {
			warnings = append(warnings, c)
		}
		c.ObservedGeneration = resource.Generation
		changed = meta.SetStatusCondition(&own, c) || changed
		conditions[i] = *meta.FindStatusCondition(own, c.Type)
	}
	if !changed {
		return nil
	}
	status := map[string]any{"conditions": conditions}
	if floor != (v1alpha1.ScalingStatus{}) {
		status["scaling"] = floor
	}
	err := apply.FleetStatus(ctx, r.client, resource, fieldOwner, status)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	for _, c := range warnings {
		reason := c.Reason
		if c.Type == v1alpha1.ConditionScalingLimited {
			reason = c.Type
		}
		r.events.Eventf(resource, nil, corev1.EventTypeWarning, reason, "Scale", "%s", c.Message)
	}
	return nil
}
