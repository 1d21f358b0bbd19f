package autoscale

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// resize gives a pod a size in place. The annotation with its own size is written first and removed last, so that a
// leader may die between any two steps. The first write also returns the pod's current spec, which the cache may lack.
func (r *reconciler) resize(ctx context.Context, cached *corev1.Pod, want size) error {
	own := ownSize(cached)
	annotation, err := json.Marshal(own)
	if err != nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: cached.Namespace, Name: cached.Name}}
	err = r.annotate(ctx, pod, new(string(annotation)))
	if err == nil && specSize(pod) != want {
		err = r.patchSize(ctx, pod, want)
	}
	if err == nil && want == own {
		err = r.annotate(ctx, pod, nil)
	}
	if err == nil || apply.IsObjectNotFound(err, cached.Name) {
		return nil
	}
	return fmt.Errorf("resizing pod %s: %w", cached.Name, err)
}

func (r *reconciler) annotate(ctx context.Context, pod *corev1.Pod, own *string) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]*string{ownCPUAnnotation: own}}})
	if err != nil {
		return err
	}
	return r.client.Patch(ctx, pod, client.RawPatch(types.MergePatchType, patch), fieldOwner)
}

func (r *reconciler) patchSize(ctx context.Context, pod *corev1.Pod, want size) error {
	patch, err := json.Marshal(map[string]any{"spec": map[string]any{"containers": []corev1.Container{{Name: fleet.Container, Resources: want.resources()}}}})
	if err != nil {
		return err
	}
	return r.client.SubResource("resize").Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, patch), fieldOwner)
}

// isRejected reports whether the same resize would fail again: for a quota, a policy, or a cluster that has no resizing.
func isRejected(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)
}

// pendingResize returns the size that a pod is left with, and why, if its kubelet has deferred the loan or found it infeasible.
func pendingResize(pod *corev1.Pod) (granted size, why string, pending bool) {
	c := condition(pod, corev1.PodResizePending)
	if !onLoan(pod) || c.Status != corev1.ConditionTrue || c.ObservedGeneration != 0 && c.ObservedGeneration != pod.Generation {
		return size{}, "", false
	}
	granted = ownSize(pod)
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == fleet.Container && container.Resources != nil {
			granted = sizeOf(*container.Resources)
		}
	}
	return granted, c.Message, granted.Request < specSize(pod).Request
}
