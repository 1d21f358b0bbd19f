package migrate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/operator/takeover"
)

// DefaultBackend is a copy of the old install's, which goes when that does.
type DefaultBackend struct {
	Deployment *appsv1.Deployment `json:"deployment"`
	Service    *corev1.Service    `json:"service"`
}

// backend is the default backend that an install brings.
type backend struct {
	pod      corev1.PodTemplateSpec
	replicas *int32
	port     corev1.ServicePort
	// selector is its Service's, which must not choose the copy's pods.
	selector map[string]string
	// configMap returns nil for one that is not known.
	configMap func(name string) *corev1.ConfigMap
}

// findBackend finds the Service and Deployment behind --default-backend-service, if they are of the controller's release.
func (old *install) findBackend(in Input, controller *appsv1.Deployment) error {
	namespace, name, _ := strings.Cut(old.flags["default-backend-service"], "/")
	service := in.Service(namespace, name)
	if service == nil || namespace != old.spec.Namespace || len(service.Spec.Ports) == 0 || releaseOf(service) == "" || releaseOf(service) != releaseOf(controller) {
		return nil
	}
	for _, object := range in.All(manifest.Deployment) {
		var deployment appsv1.Deployment
		if object.Namespace != namespace {
			continue
		} else if err := object.Decode(&deployment); err != nil {
			return err
		}
		if selects(service, deployment.Spec.Template.Labels) {
			old.backend = &backend{
				pod: deployment.Spec.Template, replicas: deployment.Spec.Replicas, port: service.Spec.Ports[0],
				configMap: func(name string) *corev1.ConfigMap { return in.ConfigMap(namespace, name) },
				selector:  service.Spec.Selector,
			}
		}
	}
	return nil
}

// releaseOf names an object's Helm release. It falls back on labels, since "helm template" writes no release annotation.
func releaseOf(object metav1.Object) string {
	labels := object.GetLabels()
	return cmp.Or(object.GetAnnotations()["meta.helm.sh/release-name"], labels[instanceLabel], labels["release"], labels["app.kubernetes.io/part-of"])
}

// copyBackend gives the copy none of the fleet's labels, which would make the fleet's Services select its pods.
func (old *install) copyBackend() {
	if old.backend == nil {
		return
	}
	name := dnsName(strings.ReplaceAll("tidegate-"+old.Resource.Name+"-default-backend", ".", "-"))
	selector := map[string]string{nameLabel: "tidegate-default-backend", instanceLabel: name}
	meta := metav1.ObjectMeta{Namespace: old.spec.Namespace, Name: name, Labels: selector}
	pod := *old.backend.pod.DeepCopy()
	reselect(&pod.Spec, pod.Labels, selector)
	maps.DeleteFunc(pod.Labels, func(key, _ string) bool { return old.backend.selector[key] != "" })
	pod.ObjectMeta = metav1.ObjectMeta{Labels: merged(takeover.WithoutBookkeeping(pod.Labels), selector), Annotations: takeover.WithoutBookkeeping(pod.Annotations)}
	// The ServiceAccount is the release's too.
	pod.Spec.ServiceAccountName = ""
	pod.Spec.DeprecatedServiceAccount = ""
	pod.Spec.AutomountServiceAccountToken = new(false)
	for _, reference := range configMapNames(&pod.Spec) {
		if original := old.backend.configMap(*reference); original != nil {
			*reference = old.copyConfigMap(*reference, original)
		} else {
			old.note("default backend", "its ConfigMap %s is not in the input, and must be kept when you uninstall the old controller", *reference)
		}
	}
	port := old.backend.port
	port.NodePort = 0
	old.DefaultBackend = &DefaultBackend{
		Deployment: &appsv1.Deployment{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: manifest.Deployment.Kind}, ObjectMeta: meta,
			Spec: appsv1.DeploymentSpec{Replicas: old.backend.replicas, Selector: &metav1.LabelSelector{MatchLabels: selector}, Template: pod},
		},
		Service: &corev1.Service{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: manifest.Service.Kind}, ObjectMeta: meta,
			Spec: corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{port}},
		},
	}
	old.spec.DefaultBackendService = &v1alpha1.ObjectReference{Namespace: meta.Namespace, Name: name}
	old.note("spec.defaultBackendService", "%s is deleted with the old controller, so it and its ConfigMaps are copied as %s; make future changes to the copy", old.flags["default-backend-service"], name)
}

// configMapNames points at each place where a pod names a ConfigMap.
func configMapNames(pod *corev1.PodSpec) (names []*string) {
	for _, volume := range pod.Volumes {
		if volume.ConfigMap != nil {
			names = append(names, &volume.ConfigMap.Name)
		}
		for _, source := range cmp.Or(volume.Projected, &corev1.ProjectedVolumeSource{}).Sources {
			if source.ConfigMap != nil {
				names = append(names, &source.ConfigMap.Name)
			}
		}
	}
	for _, container := range slices.Concat(pod.Containers, pod.InitContainers) {
		for _, from := range container.EnvFrom {
			if from.ConfigMapRef != nil {
				names = append(names, &from.ConfigMapRef.Name)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				names = append(names, &from.ConfigMapKeyRef.Name)
			}
		}
	}
	return names
}
