package migrate

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// backendFromValues makes the default backend as the chart does.
func (old *install) backendFromValues(t *tree, in Input, fullName string) {
	const at, nobody = "defaultBackend.", int64(65534)
	defer take[any](t, "defaultBackend", nil)
	if !take(t, at+"enabled", false) {
		return
	}
	// The chart writes extraArgs last, and the last flag counts.
	own := old.spec.Namespace + "/" + dnsName(fullName+"-"+take(t, at+"name", "defaultbackend"))
	old.flags["default-backend-service"] = cmp.Or(old.flags["default-backend-service"], own)
	if old.flags["default-backend-service"] != own {
		return
	}
	pod, port := placedFromValues(t, at), take[int32](t, at+"port", 8080)
	maps.Copy(pod.Labels, map[string]string{nameLabel: old.pod.Labels[nameLabel], instanceLabel: old.pod.Labels[instanceLabel], componentLabel: "default-backend"})
	pod.Spec.NodeSelector = merged(map[string]string{corev1.LabelOSStable: "linux"}, pod.Spec.NodeSelector)
	pod.Spec.ImagePullSecrets = old.pod.Spec.ImagePullSecrets
	pod.Spec.SecurityContext = unlessEmpty(take[*corev1.PodSecurityContext](t, at+"podSecurityContext", nil))

	container := &pod.Spec.Containers[0]
	registry := take(t, at+"image.registry", take(t, "global.image.registry", "registry.k8s.io"))
	container.Name = "default-backend"
	container.Image = take(t, at+"image.repository", registry+"/"+take(t, at+"image.image", "defaultbackend-amd64")) + ":" + cmp.Or(textOf(take[json.RawMessage](t, at+"image.tag", nil)), "1.5")
	if digest := take(t, at+"image.digest", ""); digest != "" {
		container.Image += "@" + digest
	}
	container.ImagePullPolicy = take[corev1.PullPolicy](t, at+"image.pullPolicy", "")
	container.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: port}}
	probe := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromString("http")}}
	container.ReadinessProbe = &corev1.Probe{ProbeHandler: probe, PeriodSeconds: 5, TimeoutSeconds: 5, FailureThreshold: 6}
	container.LivenessProbe = &corev1.Probe{ProbeHandler: probe, InitialDelaySeconds: 30, TimeoutSeconds: 5}
	container.SecurityContext = cmp.Or(unlessEmpty(take[*corev1.SecurityContext](t, at+"containerSecurityContext", nil)), &corev1.SecurityContext{
		RunAsNonRoot: new(take(t, at+"image.runAsNonRoot", true)), RunAsUser: new(take(t, at+"image.runAsUser", nobody)), RunAsGroup: new(take(t, at+"image.runAsGroup", nobody)),
		AllowPrivilegeEscalation: new(take(t, at+"image.allowPrivilegeEscalation", false)), ReadOnlyRootFilesystem: new(take(t, at+"image.readOnlyRootFilesystem", true)),
		Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}, SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	})
	args := takeText(t, at+"extraArgs")
	for _, name := range slices.Sorted(maps.Keys(args)) {
		container.Args = append(container.Args, strings.TrimSuffix("--"+name+"="+args[name], "="))
	}

	replicas := take[int32](t, at+"replicaCount", 1)
	if take(t, at+"autoscaling.enabled", false) {
		replicas = take[int32](t, at+"autoscaling.minReplicas", 1)
		old.notCarried(at+"autoscaling", "the copy has a fixed number of pods; point a HorizontalPodAutoscaler at it")
	}
	extra := take[[]struct {
		Name string
		Data map[string]string
	}](t, at+"extraConfigMaps", nil)
	old.backend = &backend{pod: pod, replicas: &replicas}
	old.backend.port = corev1.ServicePort{Name: "http", Port: take[int32](t, at+"service.servicePort", 80), TargetPort: intstr.FromString("http")}
	old.backend.configMap = func(name string) *corev1.ConfigMap {
		for _, configMap := range extra {
			if configMap.Name == name {
				return &corev1.ConfigMap{Data: configMap.Data}
			}
		}
		return in.ConfigMap(old.spec.Namespace, name)
	}
}
