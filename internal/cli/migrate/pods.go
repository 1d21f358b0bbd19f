package migrate

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/takeover"
)

const (
	nameLabel      = "app.kubernetes.io/name"
	instanceLabel  = "app.kubernetes.io/instance"
	componentLabel = "app.kubernetes.io/component"
)

// takePod carries over where the pods run and how they resolve names. Of their security context it takes only the sysctls.
func (old *install) takePod() {
	pod, spec, patch := old.pod.Spec.DeepCopy(), old.spec, &old.patch
	spec.Resources = v1alpha1.Resources{Requests: old.container.Resources.Requests, Limits: old.container.Resources.Limits}
	spec.NodeSelector = pod.NodeSelector
	spec.Tolerations = pod.Tolerations
	spec.PriorityClassName = pod.PriorityClassName
	spec.HostNetwork, spec.ImagePullSecrets = pod.HostNetwork, pod.ImagePullSecrets
	if len(pod.ImagePullSecrets) > 0 {
		old.note("spec.imagePullSecrets", "these replace the operator's pull Secrets, so they must also allow pulling Tidegate's image")
	}
	spec.PodLabels = takeover.WithoutBookkeeping(old.pod.Labels)
	spec.PodAnnotations = takeover.WithoutBookkeeping(old.pod.Annotations)
	maps.DeleteFunc(spec.PodLabels, func(key, _ string) bool {
		// With an old Service's labels, the fleet would take traffic before the cut-over.
		return key == "app" || slices.ContainsFunc(old.services, func(s *corev1.Service) bool { return s.Spec.Selector[key] != "" })
	})

	reselect(pod, old.pod.Labels, fleet.Selector(old.Resource))
	spec.Affinity = pod.Affinity
	for _, constraint := range pod.TopologySpreadConstraints {
		if slices.ContainsFunc(patch.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == constraint.TopologyKey }) {
			old.notCarried("topologySpreadConstraints", "spec.podTemplate merges them by topologyKey, so only the first for %s is kept", constraint.TopologyKey)
		} else {
			patch.TopologySpreadConstraints = append(patch.TopologySpreadConstraints, constraint)
		}
	}

	patch.HostAliases = pod.HostAliases
	patch.DNSConfig = unlessEmpty(pod.DNSConfig)
	patch.RuntimeClassName = unlessEmpty(pod.RuntimeClassName)
	patch.ShareProcessNamespace = unlessEmpty(pod.ShareProcessNamespace)
	if pod.SchedulerName != corev1.DefaultSchedulerName {
		patch.SchedulerName = pod.SchedulerName
	}
	switch pod.DNSPolicy {
	case corev1.DNSDefault:
		old.notCarried("dnsPolicy", "with Default, the pods could not find the operator by its Service's name; add name servers with dnsConfig in spec.podTemplate")
	case corev1.DNSNone:
		patch.DNSPolicy = pod.DNSPolicy
		old.note("dnsPolicy", "the pods find the operator as %s, which the name servers and search domains of dnsConfig have to resolve", fleet.OperatorHost(v1alpha1.DefaultNamespace))
	}
	if sysctls := ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{}).Sysctls; len(sysctls) > 0 {
		patch.SecurityContext = &corev1.PodSecurityContext{Sysctls: sysctls}
	}
}

func unlessEmpty[T any](value *T) *T {
	if value == nil || reflect.ValueOf(*value).IsZero() {
		return nil
	}
	return value
}

// reselect points the affinity terms and spread constraints that chose the old pods at the new ones.
func reselect(pod *corev1.PodSpec, oldLabels, newLabels map[string]string) {
	selector := &metav1.LabelSelector{MatchLabels: newLabels}
	for i, constraint := range pod.TopologySpreadConstraints {
		if meansPods(constraint.LabelSelector, oldLabels) {
			pod.TopologySpreadConstraints[i].LabelSelector = selector
		}
	}
	if pod.Affinity == nil {
		return
	}
	rewrite := func(term *corev1.PodAffinityTerm) {
		if meansPods(term.LabelSelector, oldLabels) {
			term.LabelSelector, term.Namespaces, term.NamespaceSelector = selector, nil, nil
		}
	}
	affinity := pod.Affinity
	affinity.PodAffinity = unlessEmpty(affinity.PodAffinity)
	affinity.PodAntiAffinity = unlessEmpty(affinity.PodAntiAffinity)
	for _, terms := range []corev1.PodAffinity{ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}), corev1.PodAffinity(ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{}))} {
		for i := range terms.RequiredDuringSchedulingIgnoredDuringExecution {
			rewrite(&terms.RequiredDuringSchedulingIgnoredDuringExecution[i])
		}
		for i := range terms.PreferredDuringSchedulingIgnoredDuringExecution {
			rewrite(&terms.PreferredDuringSchedulingIgnoredDuringExecution[i].PodAffinityTerm)
		}
	}
	pod.Affinity = unlessEmpty(affinity)
}

// meansPods reports whether a selector is meant for the old pods. If it has other labels too, any release name matches,
// since the release of a values file is only a guess.
func meansPods(selector *metav1.LabelSelector, pod map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || selector == nil || parsed.Empty() {
		return false
	}
	requirements, _ := parsed.Requirements()
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		return !r.Matches(labels.Set(pod)) && (r.Key() != instanceLabel || len(requirements) == 1 && !nginxName.MatchString(r.String()))
	})
}

var nginxName = regexp.MustCompile(`ingress-nginx|nginx-ingress`)

// writePatch sets spec.podTemplate, if there is anything to patch.
func (old *install) writePatch() {
	patch := old.patch
	if reflect.DeepEqual(patch.Containers[0], corev1.Container{Name: fleet.Container}) {
		patch.Containers = patch.Containers[1:]
	}
	text, _ := json.Marshal(patch)   // It came from JSON.
	content, _ := decodeValues(text) // It is a mapping.
	if len(patch.Containers) == 0 {
		delete(content, "containers")
	}
	for _, key := range []string{"containers", "initContainers"} {
		containers, _ := content[key].([]any)
		for _, container := range containers {
			if fields := container.(map[string]any); len(below(fields, []string{"resources"})) == 0 {
				delete(fields, "resources")
			}
		}
	}
	if len(content) > 0 {
		text, _ = json.Marshal(map[string]any{"spec": content})
		old.spec.PodTemplate = &runtime.RawExtension{Raw: text}
	}
}
