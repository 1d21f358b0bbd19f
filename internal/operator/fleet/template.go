package fleet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"
	strictjson "sigs.k8s.io/json"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// Problem is an error in a spec that the API server's rules cannot find.
type Problem struct{ Field, Message string }

func (p Problem) Error() string { return p.Field + ": " + p.Message }

// Pod is the spec of the fleet's proxy pods, whose first container is the proxy. With an error, it lacks spec.podTemplate.
func Pod(resource *v1alpha1.NginxIngressController) (corev1.PodSpec, error) {
	template, err := builder{resource: resource}.template()
	return template.Spec, err
}

func (b builder) template() (corev1.PodTemplateSpec, error) {
	template, err := b.patched(b.ownTemplate())
	if err != nil {
		template, err = b.ownTemplate(), Problem{"spec.podTemplate", err.Error()}
	}
	proxy := &template.Spec.Containers[0]
	proxy.Env = append(proxy.Env, cpuVariables(proxy.Resources)...)
	// These come last, since a strategic merge would treat a TCP and a UDP port of one number as the same port.
	return template, cmp.Or(err, b.addStreamHostPorts(&template.Spec))
}

// patched applies spec.podTemplate.
func (b builder) patched(own corev1.PodTemplateSpec) (template corev1.PodTemplateSpec, err error) {
	patch := b.resource.Spec.PodTemplate
	if patch == nil {
		return own, nil
	}
	text, err := json.Marshal(own)
	if err == nil {
		text, err = strategicMerge(text, patch.Raw)
	}
	if err != nil {
		return template, fmt.Errorf("it cannot be merged (%w); write it as a pod template, with a name for each container, volume and variable", err)
	}
	unknown, err := strictjson.UnmarshalStrict(text, &template)
	if err = errors.Join(append(unknown, err)...); err != nil {
		return template, fmt.Errorf("%w; kubectl explain deployment.spec.template lists the fields", err)
	}

	pod := &template.Spec
	i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == Container })
	switch {
	case i < 0:
		return template, fmt.Errorf("it removes the container %s, which runs NGINX; keep that container", Container)
	case pod.Containers[i].Resources.Requests.Cpu().Sign() <= 0:
		return template, errors.New("it removes the proxy's CPU request, which autoscaling needs; keep the request")
	}
	// kubectl logs and exec go to the first container, and a merge puts those of the patch there.
	pod.Containers = slices.Concat(pod.Containers[i:i+1], pod.Containers[:i], pod.Containers[i+1:])
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers[1:]} {
		for i := range containers {
			if containers[i].Image == "" {
				return template, fmt.Errorf("the container %q has no image; give it one, or name it %s to change the proxy's", containers[i].Name, Container)
			}
			restrict(&containers[i])
		}
	}
	for i, constraint := range pod.TopologySpreadConstraints {
		pod.TopologySpreadConstraints[i].LabelSelector = cmp.Or(constraint.LabelSelector, &metav1.LabelSelector{MatchLabels: Selector(b.resource)})
	}
	template.Labels = merge(template.Labels, Labels(b.resource))
	return template, nil
}

// strategicMerge turns the library's panics, as for a list where a merge key should be, into errors.
func strategicMerge(template, patch []byte) (merged []byte, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("%v", reason)
		}
	}()
	return strategicpatch.StrategicMergePatch(template, patch, corev1.PodTemplateSpec{})
}

// restrict keeps an added container at the Pod Security level "restricted", in all that it does not ask for itself.
func restrict(container *corev1.Container) {
	container.SecurityContext = cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
	own, restricted := container.SecurityContext, restrictedContainer()
	if own.RunAsUser != nil && *own.RunAsUser == 0 {
		own.RunAsNonRoot = cmp.Or(own.RunAsNonRoot, new(false))
	}
	if ptr.Deref(own.Privileged, false) {
		return
	}
	own.Capabilities = cmp.Or(own.Capabilities, &corev1.Capabilities{})
	if own.Capabilities.Drop == nil {
		own.Capabilities.Drop = restricted.Capabilities.Drop
	}
	if !slices.Contains(own.Capabilities.Add, "CAP_SYS_ADMIN") { // The API server rejects it together with allowPrivilegeEscalation: false.
		own.AllowPrivilegeEscalation = cmp.Or(own.AllowPrivilegeEscalation, restricted.AllowPrivilegeEscalation)
	}
}
