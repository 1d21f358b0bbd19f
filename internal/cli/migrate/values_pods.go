package migrate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

// placedFromValues reads what the controller and the default backend have alike. The pod has one container.
func placedFromValues(t *tree, at string) (pod corev1.PodTemplateSpec) {
	pod.Labels = merged(takeText(t, at+"labels"), takeText(t, at+"podLabels"))
	pod.Annotations = takeText(t, at+"podAnnotations")
	pod.Spec = corev1.PodSpec{
		NodeSelector:              takeText(t, at+"nodeSelector"),
		Tolerations:               take[[]corev1.Toleration](t, at+"tolerations", nil),
		Affinity:                  take[*corev1.Affinity](t, at+"affinity", nil),
		TopologySpreadConstraints: take[[]corev1.TopologySpreadConstraint](t, at+"topologySpreadConstraints", nil),
		PriorityClassName:         take(t, at+"priorityClassName", ""),
		Volumes:                   take[[]corev1.Volume](t, at+"extraVolumes", nil),
		Containers: []corev1.Container{{
			Resources:    take(t, at+"resources", corev1.ResourceRequirements{}),
			Env:          take[[]corev1.EnvVar](t, at+"extraEnvs", nil),
			VolumeMounts: take[[]corev1.VolumeMount](t, at+"extraVolumeMounts", nil),
		}},
	}
	return pod
}

func (old *install) podsFromValues(t *tree, labels map[string]string) {
	const at = "controller."
	old.pod, old.minReady = placedFromValues(t, at), take[int32](t, at+"minReadySeconds", 0)
	maps.Copy(old.pod.Labels, labels)
	pod := &old.pod.Spec
	pod.HostNetwork = take(t, at+"hostNetwork", false)
	pod.HostAliases = take[[]corev1.HostAlias](t, at+"hostAliases", nil)
	pod.DNSPolicy = take[corev1.DNSPolicy](t, at+"dnsPolicy", "")
	pod.DNSConfig = take[*corev1.PodDNSConfig](t, at+"dnsConfig", nil)
	pod.ImagePullSecrets = take[[]corev1.LocalObjectReference](t, "imagePullSecrets", nil)
	pod.RuntimeClassName = take[*string](t, at+"runtimeClassName", nil)
	pod.ShareProcessNamespace = take[*bool](t, at+"shareProcessNamespace", nil)
	pod.TerminationGracePeriodSeconds = take[*int64](t, at+"terminationGracePeriodSeconds", nil)
	pod.SecurityContext = &corev1.PodSecurityContext{Sysctls: take[[]corev1.Sysctl](t, at+"podSecurityContext.sysctls", nil)}
	sysctls := takeText(t, at+"sysctls")
	for _, name := range slices.Sorted(maps.Keys(sysctls)) {
		pod.SecurityContext.Sysctls = append(pod.SecurityContext.Sysctls, corev1.Sysctl{Name: name, Value: sysctls[name]})
	}

	container := &pod.Containers[0]
	container.Name = take(t, at+"containerName", "controller")
	container.Lifecycle = take[*corev1.Lifecycle](t, at+"lifecycle", nil)
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("90Mi")}
	maps.Copy(requests, container.Resources.Requests)
	container.Resources.Requests, container.Ports = requests, old.portsFromValues(t)
	for _, flag := range []string{"http-port", "https-port", "healthz-port"} {
		if port := old.flags[flag]; port != "" {
			container.Args = append(container.Args, "--"+flag+"="+port)
		}
	}
	old.container = *container
	pod.Containers = append(pod.Containers, take[[]corev1.Container](t, at+"extraContainers", nil)...)
	pod.InitContainers = take[[]corev1.Container](t, at+"extraInitContainers", nil)
}

// portsFromValues returns the controller's ports. Those of streams are the ones whose names end in their protocol.
func (old *install) portsFromValues(t *tree) (ports []corev1.ContainerPort) {
	numbers := map[string]int32{"http": 80, "https": 443}
	names := slices.Concat([]string{"http", "https"}, slices.Collect(maps.Keys(below(t.values, []string{"controller", "containerPort"}))))
	onHost, prefix := take(t, "controller.hostPort.enabled", false), take(t, "portNamePrefix", "")
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		port := corev1.ContainerPort{Name: name, Protocol: corev1.ProtocolTCP, ContainerPort: take(t, "controller.containerPort."+name, numbers[name])}
		if hostPort := take(t, "controller.hostPort.ports."+name, numbers[name]); onHost {
			port.HostPort = cmp.Or(hostPort, port.ContainerPort)
		}
		if port.ContainerPort != 0 {
			ports = append(ports, port)
		}
	}
	for _, protocol := range []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP} {
		key := strings.ToLower(string(protocol))
		streams, _ := old.configMap(key)
		for _, text := range slices.Sorted(maps.Keys(streams)) {
			port := corev1.ContainerPort{Name: strings.TrimPrefix(prefix+"-"+text+"-"+key, "-"), Protocol: protocol, ContainerPort: intstr.Parse(text).IntVal}
			if onHost {
				port.HostPort = port.ContainerPort
			}
			if port.ContainerPort > 0 {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

func (old *install) scalingFromValues(t *tree) {
	const hpa, keda = "controller.autoscaling.", "controller.keda."
	old.replicas = new(take[int32](t, "controller.replicaCount", 1))
	old.daemonSet = take(t, "controller.kind", "") == manifest.DaemonSet.Kind
	if take(t, keda+"enabled", false) {
		old.scaledObject = &scaledObject{
			MinReplicaCount: take[int32](t, keda+"minReplicas", 1), MaxReplicaCount: take[int32](t, keda+"maxReplicas", 11), Triggers: take[[]trigger](t, keda+"triggers", nil),
		}
	}
	take[any](t, "controller.keda", nil)
	if !take(t, hpa+"enabled", false) {
		take[any](t, "controller.autoscaling", nil)
		return
	}
	old.autoscaler = &autoscalingv2.HorizontalPodAutoscalerSpec{MinReplicas: new(take[int32](t, hpa+"minReplicas", 1)), MaxReplicas: take[int32](t, hpa+"maxReplicas", 11)}
	old.autoscaler.Behavior = take[*autoscalingv2.HorizontalPodAutoscalerBehavior](t, hpa+"behavior", nil)
	if old.autoscaler.Behavior != nil && *old.autoscaler.Behavior == (autoscalingv2.HorizontalPodAutoscalerBehavior{}) {
		old.autoscaler.Behavior = nil // The chart's default is {}.
	}
	if percent := take[int32](t, hpa+"targetCPUUtilizationPercentage", 50); percent > 0 {
		old.autoscaler.Metrics = append(old.autoscaler.Metrics, utilization(corev1.ResourceCPU, percent))
	}
	if percent := take[int32](t, hpa+"targetMemoryUtilizationPercentage", 50); percent > 0 {
		old.autoscaler.Metrics = append(old.autoscaler.Metrics, utilization(corev1.ResourceMemory, percent))
	}
	old.autoscaler.Metrics = append(old.autoscaler.Metrics, take[[]autoscalingv2.MetricSpec](t, "controller.autoscalingTemplate", nil)...)
}

func (old *install) policiesFromValues(t *tree) {
	old.accountAnnotations = takeText(t, "serviceAccount.annotations")
	budget := &policyv1.PodDisruptionBudgetSpec{
		MinAvailable: take[*intstr.IntOrString](t, "controller.minAvailable", nil), MaxUnavailable: take[*intstr.IntOrString](t, "controller.maxUnavailable", nil),
	}
	fewest := *old.replicas
	if old.scaledObject != nil {
		fewest = old.scaledObject.MinReplicaCount
	} else if old.autoscaler != nil {
		fewest = *old.autoscaler.MinReplicas
	}
	if fewest > 1 { // The chart makes no budget for a single pod, which it would keep from ever being evicted.
		old.budget = budget
	}
	if take(t, "controller.networkPolicy.enabled", false) {
		old.policies = []networkingv1.NetworkPolicySpec{{}}
		if below(t.values, []string{"controller", "metrics"})["enabled"] == true {
			metrics := networkingv1.NetworkPolicyPort{Port: new(intstr.FromInt32(v1alpha1.PortMetrics))}
			old.policies[0].Ingress = []networkingv1.NetworkPolicyIngressRule{{Ports: []networkingv1.NetworkPolicyPort{metrics}}}
		}
	}
}
