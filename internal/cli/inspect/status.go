// Package inspect reads a running installation for people: the state of its fleets, and a report to attach to a bug. It
// writes nothing to the cluster, and reads no Secret or ConfigMap.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// Cluster reads one installation.
type Cluster struct {
	client    client.Client
	clientset kubernetes.Interface
	config    *rest.Config
	// namespace is the operator's.
	namespace string
}

// New returns a reader for the installation whose operator runs in the namespace.
func New(config *rest.Config, namespace string) (*Cluster, error) {
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1 // Requests are made one at a time.
	c, err := client.New(config, client.Options{Scheme: types})
	if err != nil {
		return nil, err
	}
	clientset, err := kubernetes.NewForConfig(config)
	return &Cluster{c, clientset, config, namespace}, err
}

// Status is the state of some fleets.
type Status struct {
	Fleets []Fleet `json:"fleets"`
	// Gateways are those of these fleets. If no fleet was named, they include those that are due one and have none.
	Gateways []Gateway `json:"gateways"`
	// Unseen says what of Gateway API could not be read.
	Unseen string `json:"unseen,omitempty"`
}

// Fleet is the state of one.
type Fleet struct {
	Name  string `json:"name"`
	Class string `json:"class"`
	// Gateway is the NAMESPACE/NAME of the one whose own fleet it is. It then has no class.
	Gateway string `json:"gateway,omitempty"`
	Address string `json:"address,omitempty"`
	// Healthy says that the fleet is available and its routes are current. Mistakes in Ingresses do not count.
	Healthy  bool              `json:"healthy"`
	Workload v1alpha1.Workload `json:"workload,omitempty"`
	// Threshold and the bounds are empty for a DaemonSet, and where an external scaler is in charge.
	Threshold   v1alpha1.Threshold      `json:"threshold,omitempty"`
	MinReplicas int32                   `json:"minReplicas,omitempty"`
	MaxReplicas int32                   `json:"maxReplicas,omitempty"`
	Scaling     *v1alpha1.ScalingStatus `json:"scaling,omitempty"`
	Routes      *v1alpha1.RoutesStatus  `json:"routes,omitempty"`
	// Warnings are the conditions that need attention.
	Warnings []string `json:"warnings,omitempty"`
	Pods     []Pod    `json:"pods"`
}

// Pod is the state of one proxy pod.
type Pod struct {
	Name string `json:"name"`
	// State is Ready, Draining, or what keeps the pod from being ready.
	State    string `json:"state"`
	Restarts int32  `json:"restarts"`
	// CPUPercent is a share of the request. It and MemoryBytes are absent without a reading of the metrics API.
	CPUPercent  *int64 `json:"cpuPercent,omitempty"`
	MemoryBytes *int64 `json:"memoryBytes,omitempty"`
	// Lag says why the pod's routes are out of date, and LagSeconds for how long.
	Lag        string `json:"lag,omitempty"`
	LagSeconds int64  `json:"lagSeconds,omitempty"`
}

const stateReady = "Ready"

// Status reads the named fleets, or all that Tidegate manages.
func (c *Cluster) Status(ctx context.Context, names ...string) (Status, error) {
	resources, err := c.fleets(ctx, names)
	if err != nil {
		return Status{}, err
	}
	objects, unseen := c.gatewayAPI(ctx)
	hide := hider(objects)
	status := Status{Fleets: []Fleet{}, Gateways: c.gateways(objects, resources, len(names) == 0, hide), Unseen: unseen}
	for _, r := range resources {
		f := summarize(&r)
		if r.Spec.OfOneGateway() {
			f.Class, f.Gateway = "", fleet.Namespace(&r, c.namespace)+"/"+r.Spec.Gateway.Name
		}
		for i := 0; f.Routes != nil && i < len(f.Routes.WorstProblems); i++ {
			f.Routes.WorstProblems[i] = hide(f.Routes.WorstProblems[i])
		}
		pods, err := c.pods(ctx, &r)
		if err != nil {
			return Status{}, err
		}
		usage := c.usage(ctx, &r)
		for _, pod := range pods {
			f.Pods = append(f.Pods, describePod(&pod, usage[pod.Name], r.Status.Routes))
		}
		status.Fleets = append(status.Fleets, f)
	}
	return status, nil
}

func (c *Cluster) fleets(ctx context.Context, names []string) ([]v1alpha1.NginxIngressController, error) {
	var list v1alpha1.NginxIngressControllerList
	if err := c.client.List(ctx, &list); meta.IsNoMatchError(err) {
		return nil, errors.New("this cluster has no Tidegate; install the chart, or choose another with --context")
	} else if err != nil {
		return nil, fmt.Errorf("listing fleets: %w", err)
	}
	fleets := slices.DeleteFunc(list.Items, func(r v1alpha1.NginxIngressController) bool {
		return !r.Managed() || (len(names) > 0 && !slices.Contains(names, r.Name))
	})
	for _, name := range names {
		if !slices.ContainsFunc(fleets, func(r v1alpha1.NginxIngressController) bool { return r.Name == name }) {
			return nil, fmt.Errorf("no fleet of Tidegate's is named %q; see kubectl get tide", name)
		}
	}
	return fleets, nil
}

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

func summarize(r *v1alpha1.NginxIngressController) Fleet {
	conditions := r.Status.Conditions
	f := Fleet{
		Name: r.Name, Class: r.Class(), Address: r.Status.Address, Workload: r.Spec.Workload, Scaling: r.Status.Scaling, Routes: r.Status.Routes, Pods: []Pod{},
		Healthy: meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionAvailable) &&
			meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionRoutesCurrent),
	}
	if r.Autoscaled() {
		f.Threshold = r.Threshold()
		f.MinReplicas, f.MaxReplicas = r.Bounds()
	}
	if r.Status.ObservedGeneration != r.Generation {
		f.Warnings = append(f.Warnings, notSeen)
	}
	for _, condition := range conditions {
		good := metav1.ConditionTrue
		if condition.Type == v1alpha1.ConditionScalingLimited {
			good = metav1.ConditionFalse
		}
		// Ready repeats the message of the condition that holds it back.
		repeats := condition.Type == v1alpha1.ConditionReady && slices.ContainsFunc(conditions, func(other metav1.Condition) bool {
			return other.Type != condition.Type && other.Type != v1alpha1.ConditionProgressing && other.Message == condition.Message
		})
		if condition.Status != good && condition.Type != v1alpha1.ConditionProgressing && !repeats {
			f.Warnings = append(f.Warnings, fmt.Sprintf("%s is %s: %s", condition.Type, condition.Status, cmp.Or(condition.Message, condition.Reason)))
		}
	}
	return f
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
