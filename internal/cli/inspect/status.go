package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// Status is the state of some fleets and their Gateways.
type Status struct {
	Fleets []Fleet `json:"fleets"`
	// Gateways are those of these fleets. If no fleet was named, they include those that are still waiting for a fleet.
	Gateways []Gateway `json:"gateways"`
	// Unseen says which kinds of Gateway API could not be read.
	Unseen string `json:"unseen,omitempty"`
}

// State sums up a fleet in one word.
type State string

// The states of a fleet.
const (
	// Healthy fleets are available, have current routes, serve no expired certificate and have no stuck rollout.
	// Problems in Ingresses and routes do not count.
	Healthy State = "healthy"
	// Shadow fleets would be Healthy, but take no production traffic.
	Shadow    State = "shadow"
	Unhealthy State = "unhealthy"
)

// Fleet is the state of one fleet.
type Fleet struct {
	Name  string `json:"name"`
	Class string `json:"class"`
	// Gateway is NAMESPACE/NAME if this is a Gateway's own fleet, which has no class.
	Gateway string `json:"gateway,omitempty"`
	Address string `json:"address,omitempty"`
	State   State  `json:"state"`
	// Healthy is true if State is Healthy.
	Healthy bool `json:"healthy"`
	// Shadow is true while another controller has the production traffic, whether or not the fleet is Unhealthy.
	Shadow bool `json:"shadow,omitempty"`
	// StuckRollout says why new pods do not replace the old ones.
	StuckRollout string            `json:"stuckRollout,omitempty"`
	Workload     v1alpha1.Workload `json:"workload,omitempty"`
	// Threshold and the bounds are empty for a DaemonSet, and where an external scaler is in charge.
	Threshold   v1alpha1.Threshold      `json:"threshold,omitempty"`
	MinReplicas int32                   `json:"minReplicas,omitempty"`
	MaxReplicas int32                   `json:"maxReplicas,omitempty"`
	Scaling     *v1alpha1.ScalingStatus `json:"scaling,omitempty"`
	Routes      *v1alpha1.RoutesStatus  `json:"routes,omitempty"`
	// Certificates have expired or expire soon. The earliest date comes first.
	Certificates []Certificate `json:"certificates,omitempty"`
	// CertificatesNotChecked says why some or all may be missing from Certificates.
	CertificatesNotChecked string `json:"certificatesNotChecked,omitempty"`
	// Warnings are the conditions that need attention.
	Warnings []string `json:"warnings,omitempty"`
	Pods     []Pod    `json:"pods"`
}

// Status reads the named fleets, or all that Tidegate manages.
func (c *Cluster) Status(ctx context.Context, names ...string) (Status, error) {
	resources, err := c.fleets(ctx, names)
	if err != nil {
		return Status{}, err
	}
	objects, unseen := c.gatewayAPI(ctx)
	redact := routeValueRedactor(objects)
	status := Status{Fleets: []Fleet{}, Gateways: c.gateways(objects, resources, len(names) == 0, redact), Unseen: unseen}
	if len(resources) == 0 {
		return status, nil
	}
	certificates := c.readCertificates(ctx, objects, unseen)
	for _, r := range resources {
		f := c.summarize(&r, redact)
		if err := c.describePods(ctx, &r, &f); err != nil {
			return Status{}, err
		}
		f.Certificates, f.CertificatesNotChecked = certificates.expiring(&r, c.now())
		f.State = f.judge(r.Status.Conditions)
		f.Healthy = f.State == Healthy
		status.Fleets = append(status.Fleets, f)
	}
	return status, nil
}

// summarize fills in what the resource itself says.
func (c *Cluster) summarize(r *v1alpha1.NginxIngressController, redact func(string) string) Fleet {
	f := Fleet{
		Name: r.Name, Class: r.Class(), Address: r.Status.Address, Shadow: r.InShadow(), Workload: r.Spec.Workload,
		Scaling: r.Status.Scaling, Routes: r.Status.Routes, Warnings: fleetWarnings(r), Pods: []Pod{},
	}
	if r.Spec.OfOneGateway() {
		f.Class = ""
		f.Gateway = fleet.Namespace(r, c.namespace) + "/" + r.Spec.Gateway.Name
	}
	if r.Autoscaled() {
		f.Threshold = r.Threshold()
		f.MinReplicas, f.MaxReplicas = r.Bounds()
	}
	if f.Routes != nil {
		for i, text := range f.Routes.WorstProblems {
			f.Routes.WorstProblems[i] = redact(text)
		}
	}
	return f
}

// describePods fills in the fleet's pods and the state of their rollout.
func (c *Cluster) describePods(ctx context.Context, r *v1alpha1.NginxIngressController, f *Fleet) error {
	pods, err := c.pods(ctx, r)
	if err != nil {
		return err
	}
	usage := c.usage(ctx, r)
	for _, pod := range pods {
		f.Pods = append(f.Pods, describePod(&pod, usage[pod.Name], r.Status.Routes))
	}
	f.StuckRollout, err = c.stuckRollout(ctx, r, pods)
	if err != nil {
		f.Warnings = append(f.Warnings, "the rollout was not checked: "+err.Error())
	}
	return nil
}

func (f Fleet) judge(conditions []metav1.Condition) State {
	switch {
	case !meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionAvailable),
		!meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionRoutesCurrent),
		f.StuckRollout != "",
		slices.ContainsFunc(f.Certificates, func(c Certificate) bool { return c.Expired }):
		return Unhealthy
	case f.Shadow:
		return Shadow
	default:
		return Healthy
	}
}

func fleetWarnings(r *v1alpha1.NginxIngressController) (warnings []string) {
	if r.Status.ObservedGeneration != r.Generation {
		warnings = append(warnings, notSeen)
	}
	conditions := r.Status.Conditions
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
			warnings = append(warnings, fmt.Sprintf("%s is %s: %s", condition.Type, condition.Status, cmp.Or(condition.Message, condition.Reason)))
		}
	}
	return warnings
}
