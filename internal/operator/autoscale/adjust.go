package autoscale

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/scaling"
)

// adjuster makes up for what the autoscaler cannot see in a container's CPU: configuration and loans.
type adjuster struct {
	// uid is that of the autoscaler, from whose annotations the state was first taken.
	uid   types.UID
	pause scaling.Pause
	// wanted is the last count that the pause asked for, at wantedAt.
	wanted   int32
	wantedAt time.Time
}

// next returns the adjustment for one round, in which the autoscaler must exist.
func (a *adjuster) next(v view) fleet.Adjustment {
	if autoscaler := v.target.autoscaler; a.uid != autoscaler.UID {
		*a = adjuster{uid: autoscaler.UID, pause: scaling.ResumePause(v.now, fleet.AdjustmentOf(autoscaler).UpWindow)}
	}
	// The other reasons mean that the window has held it back, or that it had no reading.
	reason := v.target.autoscalerCondition(autoscalingv2.AbleToScale).Reason
	satisfied := reason == "ReadyForNewScale" || reason == "ScaleDownStabilized"

	a.pause = a.pause.Next(v.now, v.policy, v.load(), v.target.replicas(), satisfied)
	// The autoscaler's reading is older than the pause's, so it would remove the new pods.
	if a.pause.Wanted > 0 {
		a.wanted, a.wantedAt = a.pause.Wanted, v.now
	} else if v.now.Sub(a.wantedAt) > scaling.Hold {
		a.wanted = 0
	}
	return fleet.Adjustment{OwnRequestMilli: ownRequest(v.pods), UpWindow: a.pause.Window}
}

// ownRequest is the mean of the pods' own CPU requests, which differ during a rollout; or 0 while none has a loan.
func ownRequest(pods []corev1.Pod) int64 {
	var total, count int64
	lent := false
	for i := range pods {
		if pod := &pods[i]; pod.DeletionTimestamp == nil {
			total += ownSize(pod).Request
			count++
			lent = lent || onLoan(pod)
		}
	}
	if !lent {
		return 0
	}
	return total / count
}

// adjust writes an adjustment into the autoscaler's annotations, unless it is there already.
func (r *reconciler) adjust(ctx context.Context, v view, adjustment fleet.Adjustment) error {
	if adjustment == fleet.AdjustmentOf(v.target.autoscaler) {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": adjustment.Annotations()}})
	if err != nil {
		return err
	}
	if err := r.client.Patch(ctx, v.target.autoscaler, client.RawPatch(types.MergePatchType, patch), fieldOwner); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("updating the HorizontalPodAutoscaler's annotations: %w", err))
	}
	return nil
}

// scaleWhilePaused adds the pods that the autoscaler would have added for traffic alone.
func (r *reconciler) scaleWhilePaused(ctx context.Context, v view, pause scaling.Pause, minReplicas int32) error {
	replicas := v.target.replicas()
	if replicas == 0 || pause.Wanted <= max(replicas, minReplicas) {
		return nil
	}
	if err := r.scaleUp(ctx, v.target, pause.Wanted); err != nil {
		return err
	}
	r.events.Eventf(v.resource, nil, corev1.EventTypeNormal, reasonScaledUp, "Scale",
		"scaled up from %d to %d pods: demand is %.1f times one pod's capacity, not counting the CPU spent on loading configuration", replicas, pause.Wanted, pause.Demand)
	return nil
}
