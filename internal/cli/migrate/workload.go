package migrate

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// program finds ingress-nginx in a container's command line or image.
var program = regexp.MustCompile(`(^|/)nginx-ingress-controller($|:)|ingress-nginx/controller(-chroot)?[:@]`)

// fromWorkload reads a Deployment or DaemonSet. It returns nil for one that is not ingress-nginx, or that belongs to
// an AKS resource in the input.
func fromWorkload(in Input, object *manifest.Object) (*install, error) {
	if !strings.Contains(string(object.JSON), "nginx") {
		return nil, nil
	}
	var workload appsv1.Deployment // The fields read here are a DaemonSet's too.
	if err := object.Decode(&workload); err != nil {
		return nil, err
	}
	pod := workload.Spec.Template
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(slices.Concat(c.Command, c.Args, []string{c.Image}), program.MatchString)
	})
	owner := metav1.GetControllerOf(&workload)
	if i < 0 || owner != nil && in.Get(manifest.Key{GroupKind: manifest.AKSFleet, Name: owner.Name}) != nil {
		return nil, nil
	}
	old := &install{
		Fleet: newFleet(object.String(), "", object.Namespace, in.Shadow), name: object.Name, pod: pod, container: pod.Spec.Containers[i],
		daemonSet: object.GroupKind == manifest.DaemonSet, replicas: cmp.Or(workload.Spec.Replicas, new(int32(1))), minReady: workload.Spec.MinReadySeconds,
		configMap: configMapsOf(in),
	}
	old.flags = parseFlags(old.container, object.Namespace)
	old.publishesNodes = old.flags["publish-service"] == ""
	old.findClass(in)
	old.findServices(in)
	return old, errors.Join(old.findAutoscaler(in, object), old.findScaledObject(in), old.findPolicies(in), old.findBackend(in, &workload))
}

func configMapsOf(in Input) func(reference string) (map[string]string, bool) {
	return func(reference string) (map[string]string, bool) {
		namespace, name, _ := strings.Cut(reference, "/")
		if configMap := in.ConfigMap(namespace, name); configMap != nil {
			return configMap.Data, true
		}
		return nil, false
	}
}

// parseFlags reads "--name=value", "--name value" and "--name", after Kubernetes has put in the variables.
func parseFlags(container corev1.Container, namespace string) map[string]string {
	variables := []string{}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from == nil {
			variables = append(variables, "$("+variable.Name+")", variable.Value)
		} else if from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
			variables = append(variables, "$("+variable.Name+")", namespace)
		}
	}
	expand := strings.NewReplacer(append(variables, "$(POD_NAMESPACE)", namespace)...)
	flags := map[string]string{}
	words := slices.Concat(container.Command, container.Args)
	for i, word := range words {
		name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if !strings.HasPrefix(word, "-") || name == "" {
			continue
		}
		if !hasValue {
			value = "true"
			if i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				value = words[i+1]
			}
		}
		flags[name] = expand.Replace(value)
	}
	return flags
}

func (old *install) findClass(in Input) {
	old.class = cmp.Or(old.flags["ingress-class"], selection.DefaultClass)
	old.flags["ingress-class"] = old.class
	var own []*networkingv1.IngressClass
	for _, object := range in.All(manifest.IngressClass) {
		class := object.Value.(*networkingv1.IngressClass)
		if class.Spec.Controller == cmp.Or(old.flags["controller-class"], "k8s.io/ingress-nginx") {
			own = append(own, class)
		}
	}
	if len(own) > 0 && !slices.ContainsFunc(own, func(class *networkingv1.IngressClass) bool { return class.Name == old.class }) {
		old.class = own[0].Name
	}
	old.serve(old.class)
	for _, class := range own {
		if class.Name == old.class {
			old.defaultClass = selection.IsDefault(class)
		} else {
			old.alsoServe(class.Name)
		}
	}
}

// findServices puts first the Service that the controller publishes, or else the first with HTTP or HTTPS.
func (old *install) findServices(in Input) {
	for _, object := range in.All(manifest.Service) {
		service := object.Value.(*corev1.Service)
		if service.Namespace == old.spec.Namespace && selects(service, old.pod.Labels) && slices.ContainsFunc(service.Spec.Ports, old.carriesTraffic) {
			old.services = append(old.services, service)
		}
	}
	rank := func(service *corev1.Service) int {
		return slices.Index([]bool{old.flags["publish-service"] == service.Namespace+"/"+service.Name, slices.ContainsFunc(service.Spec.Ports, isWeb), true}, true)
	}
	slices.SortStableFunc(old.services, func(a, b *corev1.Service) int { return rank(a) - rank(b) })
}

func selects(service *corev1.Service, pod map[string]string) bool {
	return len(service.Spec.Selector) > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod))
}

func isWeb(port corev1.ServicePort) bool {
	return port.Port == 80 || port.Port == 443 || port.Name == "http" || port.Name == "https"
}

var ownPortName = regexp.MustCompile(`webhook|metrics|prometheus|health`)

// carriesTraffic tells the ports for clients from those of the webhook and of metrics.
func (old *install) carriesTraffic(port corev1.ServicePort) bool {
	number := fleet.PortNumber(&old.pod.Spec, port.TargetPort)
	_, webhook, _ := strings.Cut(old.flags["validating-webhook"], ":")
	return !ownPortName.MatchString(port.Name+port.TargetPort.StrVal) && number != v1alpha1.PortMetrics && strconv.Itoa(int(number)) != webhook
}

func (old *install) findAutoscaler(in Input, workload *manifest.Object) error {
	for _, object := range in.All(manifest.Autoscaler) {
		var autoscaler struct {
			Spec struct {
				autoscalingv2.HorizontalPodAutoscalerSpec
				TargetCPUUtilizationPercentage *int32 // autoscaling/v1
			}
		}
		if err := object.Decode(&autoscaler); err != nil {
			return err
		}
		spec := autoscaler.Spec
		if object.Namespace != workload.Namespace || spec.ScaleTargetRef.Kind != workload.Kind || spec.ScaleTargetRef.Name != workload.Name {
			continue
		}
		if len(spec.Metrics) == 0 {
			spec.Metrics = append(spec.Metrics, utilization(corev1.ResourceCPU, *cmp.Or(spec.TargetCPUUtilizationPercentage, new(int32(80)))))
		}
		old.autoscaler = &spec.HorizontalPodAutoscalerSpec
	}
	return nil
}

func utilization(name corev1.ResourceName, percent int32) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{Resource: &autoscalingv2.ResourceMetricSource{Name: name, Target: autoscalingv2.MetricTarget{AverageUtilization: &percent}}}
}
