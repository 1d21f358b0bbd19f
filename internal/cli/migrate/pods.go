package migrate

import (
	"maps"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

func (old *install) takeScaling() {
	scaling := &old.spec.Scaling
	scaling.Threshold = v1alpha1.ThresholdBalanced
	switch {
	case old.autoscaler != nil:
		scaling.MinReplicas, scaling.MaxReplicas = new(max(1, ptr.Deref(old.autoscaler.MinReplicas, 1))), &old.autoscaler.MaxReplicas
		for _, metric := range old.autoscaler.Metrics {
			old.takeMetric(metric)
		}
		if old.autoscaler.Behavior != nil {
			old.leave("autoscaler behavior", "each threshold brings its own")
		}
	case old.replicas != nil:
		scaling.MinReplicas = new(max(1, *old.replicas))
		old.note("spec.scaling", "there was no autoscaler; the fleet grows with the load from minReplicas: %d, unless you set maxReplicas to that too", *scaling.MinReplicas)
	default:
		old.leave("DaemonSet", "a fleet is an autoscaled Deployment; set scaling.minReplicas to what your traffic needs")
	}
}

func (old *install) takeMetric(metric autoscalingv2.MetricSpec) {
	resource := metric.Resource
	if resource == nil || resource.Name != corev1.ResourceCPU || resource.Target.AverageUtilization == nil {
		name := string(metric.Type)
		if resource != nil {
			name = string(resource.Name)
		}
		old.leave("autoscaler metric "+name, "thresholds follow the use of the CPU request; to keep your own scaler, set scaling.mode to External")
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

func (old *install) takePod() {
	pod, spec := old.pod.Spec, old.spec
	spec.Resources = v1alpha1.Resources{Requests: old.container.Resources.Requests, Limits: old.container.Resources.Limits}
	spec.NodeSelector, spec.Tolerations, spec.PriorityClassName = pod.NodeSelector, pod.Tolerations, pod.PriorityClassName
	if pod.Affinity != nil && pod.Affinity.NodeAffinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: pod.Affinity.NodeAffinity}
	}
	spec.PodLabels, spec.PodAnnotations = maps.Clone(old.pod.Labels), maps.Clone(old.pod.Annotations)
	maps.DeleteFunc(spec.PodAnnotations, func(key, _ string) bool { return bookkeeping.MatchString(key) })
	maps.DeleteFunc(spec.PodLabels, func(key, _ string) bool {
		// With the old Service's labels, the fleet would take traffic before the cut-over.
		return bookkeeping.MatchString(key) || key == "app" || old.service != nil && old.service.Spec.Selector[key] != ""
	})

	const spread = "the fleet's pods are spread over nodes and zones, and have other labels"
	for _, lost := range []struct {
		present         bool
		setting, reason string
	}{
		{pod.Affinity != nil && (pod.Affinity.PodAffinity != nil || pod.Affinity.PodAntiAffinity != nil), "pod affinity", spread},
		{len(pod.TopologySpreadConstraints) > 0, "topologySpreadConstraints", spread},
		{pod.HostNetwork, "hostNetwork", "a fleet is reached through a Service, so the nodes' addresses cannot be kept"},
		{slices.ContainsFunc(old.container.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 }), "hostPort", "a fleet is reached through a Service"},
		{pod.DNSConfig != nil || len(pod.HostAliases) > 0, "dnsConfig and hostAliases", "the fleet's pods use the cluster's DNS"},
		{pod.SecurityContext != nil && len(pod.SecurityContext.Sysctls) > 0, "sysctls", "the fleet's pods set none"},
		{len(pod.ImagePullSecrets) > 0, "imagePullSecrets", "the fleet runs the operator's image, with the operator's pull secrets"},
	} {
		if lost.present {
			old.leave(lost.setting, "%s", lost.reason)
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		if container.Name != old.container.Name {
			old.leave("container "+container.Name, "the fleet's pods have one container")
		}
	}
	for _, mount := range old.container.VolumeMounts {
		if mount.Name != "webhook-cert" {
			old.leave("volume at "+mount.MountPath, "the fleet's pods mount no files, templates or plugins")
		}
	}
	for _, variable := range old.container.Env {
		if !slices.Contains([]string{"POD_NAME", "POD_NAMESPACE", "LD_PRELOAD"}, variable.Name) {
			old.leave("environment variable "+variable.Name, "the fleet's pods take none")
		}
	}
}
