package migrate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/selection"
	"tidegate.dev/tidegate/internal/translate/value"
)

// internalFlags matches the flags that concern only how ingress-nginx itself runs.
var internalFlags = regexp.MustCompile(`^(v|election-.*|disable-leader-election|controller-class|update-status-on-shutdown|status-update-interval|` +
	`sync-.*|profil.*|healthz-.*|health-check-timeout|status-port|stream-port|default-server-port|ssl-passthrough-proxy-port|enable-metrics|` +
	`enable-annotation-validation|validating-webhook-.*|disable-full-test|post-shutdown-grace-period|logtostderr|apiserver-host|kubeconfig|maxmind-retries-.*)$`)

// unsupportedFlags says what becomes of the other flags that have no counterpart.
var unsupportedFlags = map[string]string{
	"update-status":                 "a fleet writes the status of its Ingresses, unless spec.shadow is set",
	"enable-ssl-chain-completion":   "a certificate is served with the chain in its Secret; put the intermediates there",
	"enable-topology-aware-routing": "Tidegate always honours a Service's trafficDistribution and topology hints",
}

// notNeeded is the reason for settings that concern only how ingress-nginx itself runs.
const notNeeded = "not needed, since Tidegate handles this itself"

// takeFlags carries each flag over, or names it in a note.
func (old *install) takeFlags() {
	var own []string
	for _, name := range slices.Sorted(maps.Keys(old.flags)) {
		if internalFlags.MatchString(name) {
			own = append(own, "--"+name)
		} else {
			old.takeFlag(name, old.flags[name])
		}
	}
	if own != nil {
		old.notCarried(strings.Join(own, ", "), notNeeded)
	}
}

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
		if old.backend == nil {
			old.note(setting, "%s must be kept when you uninstall the old controller", value)
		}
	case "publish-service":
		// The old install's own is the fleet's main Service.
		if len(old.services) > 0 && value != old.spec.Namespace+"/"+old.services[0].Name {
			old.spec.PublishService = old.reference(setting, value)
		}
	case "report-node-internal-ip-address":
		// takeNodeAddresses reads it.
	case "enable-ssl-passthrough":
		old.spec.EnableSSLPassthrough = isTrue(value)
	case "watch-namespace":
		if value != "" {
			old.spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: value}}
		}
	case "watch-namespace-selector":
		if selector, err := metav1.ParseToLabelSelector(value); err != nil {
			old.notCarried(setting, "%v; write spec.namespaceSelector by hand, or the fleet serves every namespace", err)
		} else if value != "" {
			old.spec.NamespaceSelector = selector
		}
	case "watch-ingress-without-class":
		switch {
		case !isTrue(value) || old.defaultClass:
		case old.spec.DefaultIngressClass:
			old.note(setting, "only the default IngressClass serves Ingresses with no class, so the fleet makes %s the default once it owns that class", old.class)
		default:
			old.notCarried(setting, "only the default IngressClass serves Ingresses with no class; run: kubectl annotate ingressclass %s ingressclass.kubernetes.io/is-default-class=true", old.class)
		}
	case "ingress-class":
		if value != old.class && !slices.Contains(old.spec.AdditionalIngressClassNames, value) {
			old.spec.IngressClassAnnotation = value
		}
	case "ingress-class-by-name":
		if class := cmp.Or(old.flags["ingress-class"], selection.DefaultClass); isTrue(value) {
			old.alsoServe(class)
			old.spec.IngressClassAnnotation = ""
		}
	case "disable-catch-all":
		old.spec.DisableCatchAll = isTrue(value)
	case "disable-svc-external-name":
		old.spec.DisableExternalName = isTrue(value)
	case "health-check-path":
		if value != "/healthz" {
			old.spec.HealthCheckPath = value
		}
	case "publish-status-address":
		old.spec.StatusAddresses = list(strings.ToLower(value))
	case "maxmind-license-key", "maxmind-mirror", "maxmind-edition-ids", "shutdown-grace-period", "http-port", "https-port": // Later steps read these.
	case "validating-webhook":
		old.notCarried(setting, "Tidegate's webhook is configured in its Helm chart; delete ingress-nginx's ValidatingWebhookConfiguration when you remove its pods")
	case "annotations-prefix":
		if value != v1alpha1.DefaultAnnotationsPrefix {
			old.spec.AnnotationsPrefix = value
		}
	default:
		old.notCarried(setting, "%s", cmp.Or(unsupportedFlags[name], "Tidegate has no such setting"))
	}
}

func list(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(value.List(text))))
}

func (old *install) alsoServe(class string) {
	if class != old.class && !slices.Contains(old.spec.AdditionalIngressClassNames, class) {
		old.spec.AdditionalIngressClassNames = append(old.spec.AdditionalIngressClassNames, class)
	}
}

var credentials = regexp.MustCompile(`(//).*@|\?.*`)

// takeGeoIP never prints the licence key, or a password.
func (old *install) takeGeoIP() {
	editions := list(old.flags["maxmind-edition-ids"])
	switch {
	case old.flags["maxmind-mirror"] != "":
		old.spec.GeoIP = &v1alpha1.GeoIP{Mirror: credentials.ReplaceAllString(old.flags["maxmind-mirror"], "$1"), Editions: editions}
		if old.spec.GeoIP.Mirror != old.flags["maxmind-mirror"] {
			old.notCarried("--maxmind-mirror", "a fleet does not send a user name, password or query string to the mirror; allow the pods to download without them")
		}
	case old.flags["maxmind-license-key"] != "":
		old.spec.GeoIP = &v1alpha1.GeoIP{LicenseKeySecret: "maxmind", Editions: editions}
		old.notCarried("--maxmind-license-key", "it belongs in a Secret; run: kubectl create secret generic maxmind --namespace %s --from-literal licenseKey=KEY", old.spec.Namespace)
	case old.spec.GeoIP != nil: // From a volume.
	case editions != nil || isTrue(old.spec.Config["use-geoip2"]):
		old.notCarried("GeoIP databases", "the old pods read them from a volume; name a PersistentVolumeClaim with the same files in spec.geoIP.persistentVolumeClaim")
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
		old.notCarried(setting, "%q is not NAMESPACE/NAME", value)
		return nil
	}
	return &v1alpha1.ObjectReference{Namespace: namespace, Name: name}
}
