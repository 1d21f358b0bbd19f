package migrate

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

func (old *install) takeScaling() {
	if old.daemonSet {
		old.spec.Workload = v1alpha1.WorkloadDaemonSet
		return
	}
	scaling := &old.spec.Scaling
	scaling.Threshold = v1alpha1.ThresholdBalanced
	switch {
	case old.scaledObject != nil: // The autoscaler is then KEDA's.
		old.takeScaledObject()
	case old.autoscaler != nil:
		scaling.MinReplicas = new(max(1, ptr.Deref(old.autoscaler.MinReplicas, 1)))
		scaling.MaxReplicas = &old.autoscaler.MaxReplicas
		for _, metric := range old.autoscaler.Metrics {
			old.takeMetric(metric)
		}
		if old.autoscaler.Behavior != nil {
			old.notCarried("autoscaler behavior", "scaling.threshold determines how fast the fleet scales up and down")
		}
	case old.replicas != nil:
		scaling.MinReplicas = new(max(1, *old.replicas))
		old.note("spec.scaling", "there was no autoscaler; the fleet scales up with load from minReplicas: %d; for a fixed size, set maxReplicas to the same number", *scaling.MinReplicas)
	}
}

func (old *install) takeMetric(metric autoscalingv2.MetricSpec) {
	resource := metric.Resource
	if own := metric.ContainerResource; own != nil && own.Container == old.container.Name {
		resource = &autoscalingv2.ResourceMetricSource{Name: own.Name, Target: own.Target}
	}
	if resource == nil || resource.Name != corev1.ResourceCPU || resource.Target.AverageUtilization == nil {
		name := string(metric.Type)
		if resource != nil {
			name = string(resource.Name)
		}
		old.notCarried("autoscaler metric "+name, "a fleet scales on CPU utilization only; to keep your own scaler, set scaling.mode to External")
		return
	}
	// The thresholds aim at 55, 70 and 80 percent.
	target := *resource.Target.AverageUtilization
	switch {
	case target <= 62:
		old.spec.Scaling.Threshold = v1alpha1.ThresholdRapid
	case target > 75:
		old.spec.Scaling.Threshold = v1alpha1.ThresholdSteady
	}
	old.note("spec.scaling.threshold", "%s is the nearest to a CPU target of %d%%", old.spec.Scaling.Threshold, target)
}
