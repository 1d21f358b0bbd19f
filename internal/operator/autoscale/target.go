package autoscale

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// target is what the floor acts on. An object that is absent, or someone else's, is nil.
type target struct {
	deployment *appsv1.Deployment
	autoscaler *autoscalingv2.HorizontalPodAutoscaler
}

func (t target) replicas() int32 {
	if t.deployment == nil {
		return 0
	}
	return ptr.Deref(t.deployment.Spec.Replicas, 1)
}

// podsRejected returns why the API server rejects the Deployment's pods, for example because of a ResourceQuota.
func (t target) podsRejected() (message string, rejected bool) {
	if t.deployment != nil {
		for _, c := range t.deployment.Status.Conditions {
			if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
				return c.Message, true
			}
		}
	}
	return "", false
}

// autoscalerCondition returns the autoscaler's condition of a type, or the zero one.
func (t target) autoscalerCondition(kind autoscalingv2.HorizontalPodAutoscalerConditionType) autoscalingv2.HorizontalPodAutoscalerCondition {
	if t.autoscaler != nil {
		for _, c := range t.autoscaler.Status.Conditions {
			if c.Type == kind {
				return c
			}
		}
	}
	return autoscalingv2.HorizontalPodAutoscalerCondition{}
}

func (r *reconciler) readTarget(ctx context.Context, resource *v1alpha1.NginxIngressController, key client.ObjectKey) (target, error) {
	t := target{&appsv1.Deployment{}, &autoscalingv2.HorizontalPodAutoscaler{}}
	for _, object := range []client.Object{t.deployment, t.autoscaler} {
		if err := client.IgnoreNotFound(r.client.Get(ctx, key, object)); err != nil {
			return target{}, fmt.Errorf("reading %s: %w", key, err)
		}
	}
	if !metav1.IsControlledBy(t.deployment, resource) {
		t.deployment = nil
	}
	if !metav1.IsControlledBy(t.autoscaler, resource) {
		t.autoscaler = nil
	}
	return t, nil
}

// enforce gives the fleet at least that many pods. The autoscaler learns first,
// or it would undo the scale. One of its syncs that is already under way still
// can, which is why every round comes here and not only one that moves the floor.
func (r *reconciler) enforce(ctx context.Context, t *tracked, v view, minReplicas int32) error {
	if v.target.autoscaler == nil {
		return r.scaleUp(ctx, v.target, minReplicas)
	}
	adjustment := t.adjuster.next(v)
	return errors.Join(
		r.setMinReplicas(ctx, v.target.autoscaler, max(minReplicas, t.adjuster.wanted)),
		r.scaleUp(ctx, v.target, minReplicas),
		r.adjust(ctx, v, adjustment),
		r.scaleWhilePaused(ctx, v, t.adjuster.pause, minReplicas),
	)
}

func (r *reconciler) setMinReplicas(ctx context.Context, autoscaler *autoscalingv2.HorizontalPodAutoscaler, minReplicas int32) error {
	// A raised maxReplicas may not have reached the autoscaler yet.
	minReplicas = min(minReplicas, autoscaler.Spec.MaxReplicas)
	if ptr.Deref(autoscaler.Spec.MinReplicas, 1) == minReplicas {
		return nil
	}
	// Unlike an apply, a patch cannot bring back an autoscaler that was just deleted.
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"minReplicas":%d}}`, minReplicas))
	if err := client.IgnoreNotFound(r.client.Patch(ctx, autoscaler, patch, fieldOwner)); err != nil {
		return fmt.Errorf("setting the HorizontalPodAutoscaler's minReplicas: %w", err)
	}
	return nil
}

// scaleUp never lowers the count: it writes only over the very version that it
// read as too small. A count of 0 is the fleet controller's to lift.
func (r *reconciler) scaleUp(ctx context.Context, t target, replicas int32) error {
	short := func(have int32) bool { return 0 < have && have < replicas }
	if !short(t.replicas()) {
		return nil
	}
	scales := r.client.SubResource("scale")
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		scale := &autoscalingv1.Scale{}
		if err := scales.Get(ctx, t.deployment, scale); err != nil || !short(scale.Spec.Replicas) {
			return err
		}
		scale.Spec.Replicas = replicas
		return scales.Update(ctx, t.deployment, client.WithSubResourceBody(scale), fieldOwner)
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("scaling the Deployment to %d replicas: %w", replicas, err)
	}
	return nil
}
