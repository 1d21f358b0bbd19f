package migrate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/version"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// install is an installation of ingress-nginx, whether it was read from its objects or from Helm values.
type install struct {
	*Fleet // It starts with the notes that reading it gave.

	// name is the workload's.
	name         string
	class        string
	defaultClass bool
	// managed says that AKS runs it, whose resource has all the settings but those of the Service.
	managed bool
	flags   map[string]string
	// configMap returns the data of "namespace/name", and whether it is known.
	configMap func(reference string) (map[string]string, bool)

	pod       corev1.PodTemplateSpec
	container corev1.Container
	daemonSet bool
	minReady  int32
	// publishesNodes says that it writes its nodes' addresses into the status of Ingresses.
	publishesNodes bool
	// services bring it traffic. The first is the one whose address it publishes.
	services []*corev1.Service
	// Each of these is nil if there is none, or if it is not known.
	replicas           *int32
	autoscaler         *autoscalingv2.HorizontalPodAutoscalerSpec
	scaledObject       *scaledObject
	budget             *policyv1.PodDisruptionBudgetSpec
	policies           []networkingv1.NetworkPolicySpec
	accountAnnotations map[string]string
	backend            *backend

	// patch becomes spec.podTemplate. Its first container is the proxy.
	patch corev1.PodSpec
}

func (old *install) serve(class string) {
	old.class, old.Resource.Name, old.spec.IngressClassName = class, class, class
}

// convert goes in the order in which the steps need each other: a Service's targets depend on the snippets, the
// streams and the sidecars, and the waits depend on the Services.
func (old *install) convert() {
	old.patch.Containers = []corev1.Container{{Name: fleet.Container}}
	old.avoidOldNames()
	if old.managed {
		old.takeServices()
		return
	}
	old.classless = old.defaultClass || isTrue(old.flags["watch-ingress-without-class"])
	old.spec.DefaultIngressClass = old.classless && (!old.spec.Shadow || len(old.services) > 0)
	if old.defaultClass && !old.spec.DefaultIngressClass {
		old.note("spec.defaultIngressClass", "the class is the cluster's default; set this field together with takeover: Adopt, so that it stays the default if it is recreated")
	}
	old.takeFlags()
	old.keepOldDefaults()
	old.copyHeaders()
	old.copyBackend()
	old.takeScaling()
	old.takePod()
	old.takeContainers()
	old.takeGeoIP()
	old.nameSnippetPorts()
	old.nameStreamPorts()
	old.writePatch()
	old.takeHostPorts()
	old.takeServices()
	old.takeNodeAddresses()
	old.takeDrain()
	old.takePolicies()
}

// avoidOldNames keeps the fleet from making an object with the name of one that the old install still has.
func (old *install) avoidOldNames() {
	taken := []string{old.name, old.name + "-metrics"}
	for _, service := range old.services {
		taken = append(taken, service.Name)
	}
	if slices.Contains(taken, fleet.Name(old.Resource)) || slices.Contains(taken, fleet.PodsServiceName(old.Resource)) {
		old.note("spec.controllerNamePrefix", "set to tidegate, since the fleet's objects would otherwise be named %s, like the old controller's", fleet.Name(old.Resource))
		old.spec.ControllerNamePrefix = "tidegate"
	}
}

func (old *install) read(setting, reference string) (map[string]string, bool) {
	data, found := old.configMap(reference)
	if !found {
		old.notCarried(setting, "the ConfigMap %s is not in the input; add it, and run this again", reference)
	}
	return data, found
}

// streamTarget is "namespace/name:port", then whether the PROXY protocol is accepted, and whether it is sent.
var streamTarget = regexp.MustCompile(`^([^/:]+)/([^/:]+):([^:]+)(?::([^:]*))?(?::([^:]*))?$`)

func (old *install) streams(setting, reference string) []v1alpha1.StreamService {
	data, _ := old.read(setting, reference)
	var streams []v1alpha1.StreamService
	for _, key := range slices.Sorted(maps.Keys(data)) {
		port, err := strconv.ParseUint(key, 10, 16)
		parts := streamTarget.FindStringSubmatch(strings.TrimSpace(data[key]))
		if err != nil || parts == nil {
			old.notCarried(setting, "%s: %q is not PORT: NAMESPACE/SERVICE:PORT", key, data[key])
			continue
		}
		tcp := setting == "--tcp-services-configmap"
		streams = append(streams, v1alpha1.StreamService{
			Port:                int32(port),
			Service:             v1alpha1.ServicePortReference{ObjectReference: v1alpha1.ObjectReference{Namespace: parts[1], Name: parts[2]}, Port: intstr.Parse(parts[3])},
			AcceptProxyProtocol: tcp && strings.EqualFold(parts[4], "PROXY"),
			SendProxyProtocol:   tcp && strings.EqualFold(parts[5], "PROXY"),
		})
	}
	slices.SortFunc(streams, func(a, b v1alpha1.StreamService) int { return cmp.Compare(a.Port, b.Port) })
	return streams
}

// changedDefaults are the settings that a release of ingress-nginx tightened, with their values before it.
var changedDefaults = []struct{ release, key, before string }{
	{"v1.9.0", "allow-snippet-annotations", "true"},
	{"v1.12.0", "annotations-risk-level", "Critical"},
	{"v1.12.0", "allow-cross-namespace-resources", "true"},
	{"v1.12.0", "strict-validate-path-type", "false"},
}

func (old *install) keepOldDefaults() {
	image, _, _ := strings.Cut(old.container.Image, "@")
	running, err := version.ParseGeneric(image[strings.LastIndex(image, ":")+1:])
	if err != nil {
		old.note("image", "its version is not known, so the defaults of v1.12 and later apply; before that, snippets and references across namespaces were allowed")
		return
	}
	for _, changed := range changedDefaults {
		if _, set := old.spec.Config[changed.key]; !set && running.LessThan(version.MustParseGeneric(changed.release)) {
			old.spec.Config[changed.key] = changed.before
			old.note("spec.config["+changed.key+"]", "%s was the default before %s, so it is set explicitly", changed.before, changed.release)
		}
	}
}

func (old *install) copyHeaders() {
	for _, key := range []string{"add-headers", "proxy-set-headers"} {
		reference := old.spec.Config[key]
		if reference == "" {
			continue
		}
		data, found := old.configMap(reference)
		if !found {
			old.note("spec.config["+key+"]", "the ConfigMap %s must be kept when you uninstall the old controller", reference)
			continue
		}
		old.spec.Config[key] = old.spec.Namespace + "/" + old.copyConfigMap(key, &corev1.ConfigMap{Data: data})
	}
}

// copyConfigMap returns the name of the copy.
func (old *install) copyConfigMap(suffix string, original *corev1.ConfigMap) string {
	name := "tidegate-" + old.Resource.Name + "-" + suffix
	if !slices.ContainsFunc(old.ConfigMaps, func(other *corev1.ConfigMap) bool { return other.Name == name }) {
		old.ConfigMaps = append(old.ConfigMaps, &corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: manifest.ConfigMap.Kind},
			ObjectMeta: metav1.ObjectMeta{Namespace: old.spec.Namespace, Name: name},
			Data:       original.Data, BinaryData: original.BinaryData,
		})
	}
	return name
}
