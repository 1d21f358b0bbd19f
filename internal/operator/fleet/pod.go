package fleet

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
)

const (
	// exitTime is what the agent gets, after the drain, to stop NGINX and flush its logs.
	exitTime = 10 * time.Second

	// safeToEvict lists the disk volumes that do not keep the cluster autoscaler from removing a node.
	safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

	feedDir = "/etc/tidegate/feed"
	workDir = "/run/tidegate"
	tempDir = "/var/tmp/tidegate"
)

// ownTemplate holds nothing that the feed can carry, so that a change of settings, routes or scaling restarts no pod.
func (b builder) ownTemplate() corev1.PodTemplateSpec {
	spec := b.resource.Spec
	pod := b.placedPod()
	pod.ServiceAccountName = Name(b.resource)
	pod.Affinity = spec.Affinity.DeepCopy()
	pod.TerminationGracePeriodSeconds = new(int64((b.timing().Wait + b.resource.DrainTimeout() + exitTime).Seconds()))
	pod.Containers = []corev1.Container{b.container()}
	pod.Volumes = []corev1.Volume{
		{Name: "feed", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: FeedSecretName(b.resource)}}},
		// In memory, because it holds the keys of certificates.
		{Name: "work", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}},
		{Name: "temp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
	}
	addGeoIP(&pod, spec.GeoIP)
	b.addHostPorts(&pod)
	if spec.Workload != v1alpha1.WorkloadDaemonSet {
		b.spread(&pod)
	}
	annotations := merge(scrapeAnnotations(), map[string]string{safeToEvict: "temp"}, b.annotated(spec.PodAnnotations))
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: b.podLabels(), Annotations: annotations}, Spec: pod}
}

func (b builder) podLabels() map[string]string {
	return merge(b.gateway().Labels, describe("proxy"), b.resource.Spec.PodLabels, Labels(b.resource))
}

// spread adds an anti-affinity too, unless the resource has its own. The constraints do nothing on nodes without a zone
// label, since the scheduler skips a node that lacks any of their keys.
func (b builder) spread(pod *corev1.PodSpec) {
	pods := &metav1.LabelSelector{MatchLabels: Selector(b.resource)}
	for _, key := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
		pod.TopologySpreadConstraints = append(pod.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew:           1,
			TopologyKey:       key,
			WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector:     pods,
			MatchLabelKeys:    []string{appsv1.DefaultDeploymentUniqueLabelKey},
		})
	}
	pod.Affinity = cmp.Or(pod.Affinity, &corev1.Affinity{})
	if pod.Affinity.PodAntiAffinity == nil {
		term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: pods}
		pod.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term}},
		}
	}
}

// placedPod is a restricted pod that may run on the fleet's nodes.
func (b builder) placedPod() corev1.PodSpec {
	spec := b.resource.Spec
	pod := restrictedPod()
	pod.NodeSelector = merge(pod.NodeSelector, spec.NodeSelector)
	pod.Tolerations = spec.Tolerations
	pod.PriorityClassName = spec.PriorityClassName
	pod.ImagePullSecrets = spec.ImagePullSecrets
	if len(spec.ImagePullSecrets) == 0 {
		for _, name := range b.installation.ImagePullSecrets {
			pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
		}
	}
	return pod
}

// restrictedPod and restrictedContainer meet the Pod Security level "restricted". They name no uid, since OpenShift assigns one.
func restrictedPod() corev1.PodSpec {
	return corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		NodeSelector:                 map[string]string{corev1.LabelOSStable: "linux"},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

func restrictedContainer() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

func (b builder) container() corev1.Container {
	return corev1.Container{
		Name:            Container,
		Image:           cmp.Or(b.resource.Spec.Image, b.installation.Image),
		ImagePullPolicy: corev1.PullPolicy(b.installation.ImagePullPolicy),
		Command:         []string{"/usr/bin/tidegate-agent"},
		Args: []string{
			"--fleet=" + b.resource.Name,
			"--class=" + b.resource.Class(),
			fmt.Sprintf("--operator=%s:%d", OperatorHost(b.installation.Namespace), OperatorFeedPort),
			fmt.Sprintf("--siblings=%s.%s.svc", PodsServiceName(b.resource), b.namespace()),
			"--feed-dir=" + feedDir,
			"--work-dir=" + workDir,
			"--temp-dir=" + tempDir,
			"--drain-wait=" + b.timing().Wait.String(),
			"--drain-limit=" + b.resource.DrainTimeout().String(),
		},
		Env: []corev1.EnvVar{
			fieldVariable("POD_NAME", "metadata.name"),
			fieldVariable("POD_NAMESPACE", "metadata.namespace"),
			fieldVariable("NODE_NAME", "spec.nodeName"),
		},
		Ports: []corev1.ContainerPort{
			{Name: "http", ContainerPort: v1alpha1.PortHTTP, Protocol: corev1.ProtocolTCP},
			{Name: "https", ContainerPort: v1alpha1.PortHTTPS, Protocol: corev1.ProtocolTCP},
			{Name: "metrics", ContainerPort: v1alpha1.PortMetrics, Protocol: corev1.ProtocolTCP},
			{Name: "feed", ContainerPort: v1alpha1.PortFeed, Protocol: corev1.ProtocolTCP},
			{Name: "load", ContainerPort: v1alpha1.PortLoad, Protocol: corev1.ProtocolTCP},
		},
		Resources: b.resource.ProxyResources(),
		// One success makes a new pod Ready within a second. A throttled pod responds late, and taking it out would
		// overload the others, so a probe may take 5 s and five in a row must fail. A stopping pod stays Ready while
		// it takes connections: kube-proxy drops what the load balancer still sends to a node whose pod is not.
		ReadinessProbe:  &corev1.Probe{ProbeHandler: get("/readyz?exclude=shutdown"), PeriodSeconds: 1, TimeoutSeconds: 5, FailureThreshold: 5},
		LivenessProbe:   &corev1.Probe{ProbeHandler: get("/livez"), PeriodSeconds: 10, TimeoutSeconds: 10, FailureThreshold: 6},
		SecurityContext: restrictedContainer(),
		VolumeMounts: []corev1.VolumeMount{
			{Name: "feed", MountPath: feedDir, ReadOnly: true},
			{Name: "work", MountPath: workDir},
			{Name: "temp", MountPath: tempDir},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

// cpuVariables do not use the downward API. It would give a container that restarts during a burst its loan too, and one
// with no limit the node's CPUs.
func cpuVariables(resources corev1.ResourceRequirements) []corev1.EnvVar {
	variables := []corev1.EnvVar{{Name: "CPU_REQUEST_MILLI", Value: strconv.FormatInt(resources.Requests.Cpu().MilliValue(), 10)}}
	if limit, ok := resources.Limits[corev1.ResourceCPU]; ok {
		variables = append(variables, corev1.EnvVar{Name: "CPU_LIMIT_MILLI", Value: strconv.FormatInt(limit.MilliValue(), 10)})
	}
	return variables
}

func fieldVariable(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: path}}}
}

func get(path string) corev1.ProbeHandler {
	return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("metrics")}}
}
