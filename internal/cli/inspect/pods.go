package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// Pod is the state of one proxy pod.
type Pod struct {
	Name string `json:"name"`
	// State is Ready, Draining, or what keeps the pod from being ready.
	State    string `json:"state"`
	Restarts int32  `json:"restarts"`
	// CPUPercent is a percentage of the CPU request. It and MemoryBytes are absent without a reading of the metrics API.
	CPUPercent  *int64 `json:"cpuPercent,omitempty"`
	MemoryBytes *int64 `json:"memoryBytes,omitempty"`
	// Lag says why the pod's routes are out of date, and LagSeconds for how long.
	Lag        string `json:"lag,omitempty"`
	LagSeconds int64  `json:"lagSeconds,omitempty"`
}

const stateReady = "Ready"

func (c *Cluster) podsOf(r *v1alpha1.NginxIngressController) []client.ListOption {
	namespace := fleet.Namespace(r, c.namespace)
	if workload := cmp.Or(r.Status.Deployment, r.Status.DaemonSet); workload != nil {
		namespace = workload.Namespace
	}
	return []client.ListOption{client.InNamespace(namespace), client.MatchingLabels(fleet.Selector(r))}
}

func (c *Cluster) pods(ctx context.Context, r *v1alpha1.NginxIngressController) ([]corev1.Pod, error) {
	var list corev1.PodList
	if err := c.client.List(ctx, &list, c.podsOf(r)...); err != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", r.Name, err)
	}
	return list.Items, nil
}

// usage has what each proxy container uses. It is empty in a cluster without the metrics API.
func (c *Cluster) usage(ctx context.Context, r *v1alpha1.NginxIngressController) map[string]corev1.ResourceList {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion("metrics.k8s.io/v1beta1")
	list.SetKind("PodMetricsList")
	if c.client.List(ctx, list, c.podsOf(r)...) != nil {
		return nil
	}
	usage := map[string]corev1.ResourceList{}
	for _, item := range list.Items {
		var reading struct {
			Containers []struct {
				Name  string              `json:"name"`
				Usage corev1.ResourceList `json:"usage"`
			} `json:"containers"`
		}
		if runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &reading) != nil {
			continue
		}
		for _, container := range reading.Containers {
			if container.Name == fleet.Container {
				usage[item.GetName()] = container.Usage
			}
		}
	}
	return usage
}

// ownContainer is the proxy among a pod's containers, or the first, which in an operator's pod is the operator.
func ownContainer(pod *corev1.Pod) corev1.Container {
	return pod.Spec.Containers[max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == fleet.Container }))]
}

func stateOf(pod *corev1.Pod, container string) (state string, status corev1.ContainerStatus) {
	for _, s := range pod.Status.ContainerStatuses {
		if s.Name == container {
			status = s
		}
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return "Draining", status
	case status.Ready:
		return stateReady, status
	case status.State.Waiting != nil:
		return status.State.Waiting.Reason, status
	case status.State.Running != nil:
		return "NotReady", status
	default:
		return string(pod.Status.Phase), status
	}
}

func describePod(pod *corev1.Pod, usage corev1.ResourceList, routes *v1alpha1.RoutesStatus) Pod {
	own := ownContainer(pod)
	state, status := stateOf(pod, own.Name)
	p := Pod{Name: pod.Name, State: state, Restarts: status.RestartCount}
	if request := own.Resources.Requests.Cpu(); usage != nil && !request.IsZero() {
		p.CPUPercent = new(100 * usage.Cpu().ScaledValue(resource.Micro) / request.ScaledValue(resource.Micro))
		p.MemoryBytes = new(usage.Memory().Value())
	}
	if routes != nil {
		for _, lagging := range routes.LaggingPods {
			if lagging.Name == pod.Name {
				p.Lag, p.LagSeconds = lagging.Reason, int64(time.Since(lagging.Since.Time).Seconds())
			}
		}
	}
	return p
}
