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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/version"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

// install is an ingress-nginx, whether it was read from its objects or from Helm values.
type install struct {
	*Fleet // It starts with the notes that reading it gave.

	class        string
	defaultClass bool
	flags        map[string]string
	// configMap returns the data of "namespace/name", and whether it is known.
	configMap func(reference string) (map[string]string, bool)

	pod       corev1.PodTemplateSpec
	container corev1.Container
	// replicas is nil for a DaemonSet. autoscaler and service are nil if there is none.
	replicas   *int32
	autoscaler *autoscalingv2.HorizontalPodAutoscalerSpec
	service    *corev1.Service
}

func (old *install) convert(shadow bool) *Fleet {
	old.Resource.Name, old.spec.IngressClassName = old.class, old.class
	old.classless = old.defaultClass || isTrue(old.flags["watch-ingress-without-class"])
	old.spec.DefaultIngressClass = !shadow && old.classless
	for _, name := range slices.Sorted(maps.Keys(old.flags)) {
		old.takeFlag(name, old.flags[name])
	}
	old.keepOldDefaults()
	old.copyHeaders()
	old.takeService()
	old.takeScaling()
	old.takePod()
	return old.Fleet
}

// plumbing matches the flags that concern only how ingress-nginx itself runs.
var plumbing = regexp.MustCompile(`^(v|election-.*|controller-class|ingress-class-by-name|publish-service|update-status-on-shutdown|status-update-interval|` +
	`sync-.*|profil.*|health.*|https?-port|status-port|stream-port|default-server-port|ssl-passthrough-proxy-port|enable-metrics|` +
	`enable-annotation-validation|validating-webhook-.*|disable-full-test|post-shutdown-grace-period|logtostderr|apiserver-host|kubeconfig)$`)

func (old *install) takeFlag(name, value string) {
	setting := "--" + name
	switch name {
	case "configmap":
		data, _ := old.read(setting, value)
		maps.Copy(old.spec.Config, data)
	case "tcp-services-configmap":
		old.spec.TCPServices = old.streams(setting, value)
	case "udp-services-configmap":
		old.spec.UDPServices = old.streams(setting, value)
	case "default-ssl-certificate":
		if secret := old.reference(setting, value); secret != nil {
			old.spec.DefaultSSLCertificate = &v1alpha1.DefaultSSLCertificate{Secret: secret}
		}
	case "default-backend-service":
		old.spec.DefaultBackendService = old.reference(setting, value)
		old.note(setting, "%s must outlive the old install", value)
	case "enable-ssl-passthrough":
		old.spec.EnableSSLPassthrough = isTrue(value)
	case "watch-namespace":
		if value != "" {
			old.spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: value}}
		}
	case "watch-namespace-selector":
		if selector, err := metav1.ParseToLabelSelector(value); err != nil {
			old.leave(setting, "%v; write spec.namespaceSelector by hand, or the fleet serves every namespace", err)
		} else if value != "" {
			old.spec.NamespaceSelector = selector
		}
	case "shutdown-grace-period":
		if seconds, err := strconv.ParseInt(value, 10, 32); err != nil {
			old.leave(setting, "%q is not a number of seconds; set spec.drain.balancerWaitSeconds", value)
		} else if seconds > 0 {
			old.spec.Drain.BalancerWaitSeconds = new(int32(seconds))
		}
	case "watch-ingress-without-class":
		if isTrue(value) && !old.defaultClass && old.spec.Shadow {
			old.leave(setting, "only the default class takes Ingresses that name none; run: kubectl annotate ingressclass %s ingressclass.kubernetes.io/is-default-class=true", old.class)
		}
	case "ingress-class":
		if value != old.class {
			old.leave(setting, "a fleet has one class, %s; change any Ingress whose kubernetes.io/ingress.class annotation is %q", old.class, value)
		}
	case "validating-webhook":
		old.leave(setting, "Tidegate's webhook is a value of its chart; delete ingress-nginx's ValidatingWebhookConfiguration when its pods go")
	case "annotations-prefix":
		if value != "nginx.ingress.kubernetes.io" {
			old.leave(setting, "only nginx.ingress.kubernetes.io is read; rename the annotations that start with %s first, or their access rules will not apply", value)
		}
	default:
		if !plumbing.MatchString(name) {
			old.leave(setting, "Tidegate has no such setting")
		}
	}
}

// isTrue reads a flag as ingress-nginx does, which takes "True" and "1" too.
func isTrue(value string) bool {
	on, _ := strconv.ParseBool(value)
	return on
}

func (old *install) reference(setting, value string) *v1alpha1.ObjectReference {
	namespace, name, found := strings.Cut(value, "/")
	if !found || namespace == "" || name == "" {
		old.leave(setting, "%q is not NAMESPACE/NAME", value)
		return nil
	}
	return &v1alpha1.ObjectReference{Namespace: namespace, Name: name}
}

func (old *install) read(setting, reference string) (map[string]string, bool) {
	data, found := old.configMap(reference)
	if !found {
		old.leave(setting, "the ConfigMap %s is not in the input; add it, and run this again", reference)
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
			old.leave(setting, "%s: %q is not PORT: NAMESPACE/SERVICE:PORT", key, data[key])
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
			old.note("spec.config["+changed.key+"]", "%s was the default before %s, and is now written out", changed.before, changed.release)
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
			old.note("spec.config["+key+"]", "the ConfigMap %s must outlive the old install", reference)
			continue
		}
		configMap := &corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: manifest.ConfigMap.Kind},
			ObjectMeta: metav1.ObjectMeta{Namespace: old.spec.Namespace, Name: "tidegate-" + old.class + "-" + key},
			Data:       data,
		}
		old.ConfigMaps = append(old.ConfigMaps, configMap)
		old.spec.Config[key] = configMap.Namespace + "/" + configMap.Name
	}
}
