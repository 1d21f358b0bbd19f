package fleet

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/settings"
)

// What a Gateway's own parameters may set. Every other field and key counts only from the class.
var (
	// freeFields and freeKeys replace the class's, as do those of scaling, drain and resources.
	freeFields = strings.Fields(`disableExternalName
		service.internalTrafficPolicy service.trafficDistribution service.sessionAffinity
		tracing.tls tracing.serviceName tracing.samplingPercentage tracing.tags tracing.reportSpans`)
	freeKeys = strings.Fields(`service-upstream load-balance proxy-http-version proxy-connect-timeout proxy-read-timeout proxy-send-timeout
		proxy-next-upstream proxy-next-upstream-timeout proxy-next-upstream-tries retry-non-idempotent client-body-buffer-size
		proxy-buffering proxy-request-buffering proxy-buffer-size proxy-buffers-number proxy-busy-buffers-size grpc-buffer-size-kb
		keep-alive keep-alive-requests use-http2 upstream-keepalive-connections upstream-keepalive-requests upstream-keepalive-timeout
		upstream-keepalive-time use-gzip gzip-level gzip-min-length gzip-types enable-brotli brotli-level brotli-min-length brotli-types
		default-type limit-req-status-code limit-conn-status-code http-redirect-code ssl-buffer-size proxy-stream-timeout
		proxy-stream-responses proxy-stream-next-upstream proxy-stream-next-upstream-timeout proxy-stream-next-upstream-tries`)

	// guardFields and guardKeys may be set only where the class has not set them.
	guardFields = strings.Fields(`podDisruptionBudget logFormat rateLimitScope hostSharing hostBindings loadBalancerSourceRanges networkPolicy
		service.type service.externalTrafficPolicy service.ipFamilies service.ipFamilyPolicy service.allocateLoadBalancerNodePorts`)
	guardKeys = strings.Fields(`whitelist-source-range denylist-source-range block-cidrs block-user-agents block-referers
		ssl-protocols ssl-ciphers ssl-ecdh-curve hsts hsts-max-age hsts-include-subdomains hsts-preload proxy-body-size
		proxy-max-temp-file-size limit-rate limit-rate-after client-header-timeout client-body-timeout client-header-buffer-size
		large-client-header-buffers http2-max-concurrent-streams log-format-upstream log-format-stream log-format-escape-json`)
	// relatedKeys undo each other, so a class that sets one of a group has settled them all.
	relatedKeys = [][]string{
		{"hsts", "hsts-max-age", "hsts-include-subdomains", "hsts-preload"},
		{"limit-rate", "limit-rate-after"},
		{"client-header-buffer-size", "large-client-header-buffers"},
	}

	// plainKeys are labels and annotations with a prefix that no controller acts on.
	plainKeys = strings.Fields(`app.kubernetes.io/instance app.kubernetes.io/part-of app.kubernetes.io/version`)
	// These choose whether the load balancer is internal, and its kind. They are a Gateway's while its class says nothing of that.
	loadBalancerSchemeKeys = []string{"service.beta.kubernetes.io/azure-load-balancer-internal", "networking.gke.io/load-balancer-type", awsPrefix + "internal", awsPrefix + "scheme"}
	loadBalancerKindKeys   = []string{"cloud.google.com/l4-rbs", awsPrefix + "type", awsPrefix + "nlb-target-type"}
)

// maxAmount is above any node's resources. Comparing amounts takes a time that grows with their exponents.
const maxAmount = 1e15

const (
	onlyFromClass = "only the GatewayClass's parameters may set this; remove it, or ask the class's owner to set it there"
	setByClass    = "the GatewayClass's parameters already determine this, and a Gateway may not override it; remove it, or ask the class's owner to change it there"
)

// grant decides what a class lets a Gateway's writer set.
type grant struct {
	class, own v1alpha1.FleetParametersSpec
	namespace  string
	problems   []Problem
}

// overlay copies the fields of own that are allowed into class. Both are at path, and problems name them after prefix.
func (g *grant) overlay(class, own map[string]any, path, prefix string) {
	for _, name := range slices.Sorted(maps.Keys(own)) {
		field, value := path+name, own[name]
		if inner, ok := value.(map[string]any); ok && g.merges(field) {
			base, _ := class[name].(map[string]any)
			if base == nil {
				base = map[string]any{}
			}
			g.overlay(base, inner, field+".", prefix)
			if len(base) > 0 {
				class[name] = base
			}
		} else if reason := g.whyRejected(path, name, class[name], value); reason == "" {
			class[name] = value
		} else if !reflect.DeepEqual(class[name], value) {
			g.problems = append(g.problems, Problem{prefix + field, reason})
		}
	}
}

// merges reports whether a Gateway's value is laid over the class's field by field.
func (g *grant) merges(field string) bool {
	return field == "tracing" && g.mayTrace() || slices.Contains([]string{
		"scaling", "drain", "resources", "resources.requests", "resources.limits", "config", "service", "service.labels",
		"loadBalancerAnnotations", "podLabels", "podAnnotations",
	}, field)
}

// mayTrace keeps a Gateway's writer from making the proxy connect to any address.
func (g *grant) mayTrace() bool {
	endpoint := g.own.Tracing.Endpoint
	host, _, _ := strings.Cut(endpoint, ":")
	_, domain, _ := strings.Cut(strings.TrimSuffix(host, ".cluster.local"), ".")
	return endpoint == "" || domain == g.namespace+".svc" || g.class.Tracing != nil && g.class.Tracing.Endpoint == endpoint
}

// whyRejected is empty for a field that the Gateway may set.
func (g *grant) whyRejected(path, name string, class, own any) string {
	text, _ := own.(string)
	switch field := path + name; {
	case path == "config.":
		return g.whyConfigRejected(name, text)
	case path == "podLabels." || path == "service.labels.":
		return g.whyMetadataRejected("labels", name, text)
	case path == "podAnnotations." || path == "loadBalancerAnnotations.":
		return g.whyMetadataRejected("annotations", name, text)
	case field == "tracing":
		return fmt.Sprintf("its endpoint is outside the Gateway's namespace; write SERVICE.%s.svc:PORT, or the GatewayClass's endpoint", g.namespace)
	case path == "resources.requests." || path == "resources.limits.":
		if !slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, name) { // A device may bring a toleration with it.
			return onlyFromClass
		}
		if amount, err := resource.ParseQuantity(text); err != nil || amount.AsApproximateFloat64() > maxAmount {
			return "the amount is invalid or larger than any node; write an amount such as 500m or 128Mi"
		}
	case path == "scaling." || path == "drain." || field == "tracing.endpoint" || slices.Contains(freeFields, field):
	case !slices.Contains(guardFields, field):
		return onlyFromClass
	case field == "service.type" && text == string(corev1.ServiceTypeClusterIP):
	case class != nil || g.settledElsewhere(field):
		return setByClass
	}
	return ""
}

// settledElsewhere reports whether a field would undo what the class has said in another.
func (g *grant) settledElsewhere(field string) bool {
	switch field {
	case "logFormat":
		return g.class.Config["log-format-upstream"] != ""
	case "hostBindings":
		return g.class.HostSharing != ""
	case "service.type":
		return g.classSettlesLoadBalancer()
	case "service.allocateLoadBalancerNodePorts":
		return g.classLacksLoadBalancer()
	case "service.externalTrafficPolicy", "service.ipFamilies", "service.ipFamilyPolicy":
		return g.classListsAddresses() || len(g.class.LoadBalancerSourceRanges) > 0 ||
			field == "service.externalTrafficPolicy" && g.class.Service.Type == corev1.ServiceTypeClusterIP
	}
	return false
}

// classListsAddresses reports whether a guard matches the address that the proxy sees. That is a node's with the policy
// Cluster and a load balancer's with some kinds of those, and is in no IPv4 list over IPv6.
func (g *grant) classListsAddresses() bool {
	config := g.class.Config
	return config["whitelist-source-range"]+config["denylist-source-range"]+config["block-cidrs"]+config["proxy-real-ip-cidr"] != ""
}

func (g *grant) classLacksLoadBalancer() bool {
	return g.class.Service.Type != "" && g.class.Service.Type != corev1.ServiceTypeLoadBalancer
}

func (g *grant) classShapesLoadBalancer() bool {
	return len(g.class.LoadBalancerAnnotations)+len(g.class.LoadBalancerSourceRanges) > 0 || g.class.Service.LoadBalancerClass != nil
}

// classSettlesLoadBalancer also holds for a class that wants none, since AWS makes one for an annotated Service of any type.
func (g *grant) classSettlesLoadBalancer() bool {
	return g.classShapesLoadBalancer() || g.classListsAddresses() || g.classLacksLoadBalancer()
}

// mayChooseLoadBalancer lets a Gateway make its load balancer internal despite the class's address lists, which that leaves working.
func (g *grant) mayChooseLoadBalancer(key string) bool {
	if slices.Contains(loadBalancerKindKeys, key) {
		return !g.classSettlesLoadBalancer()
	}
	return slices.Contains(loadBalancerSchemeKeys, key) && !g.classShapesLoadBalancer()
}

// classSettles reports whether the class has set a key of config, or one that the key would undo.
func (g *grant) classSettles(key string) bool {
	set := func(key string) bool { _, ok := g.class.Config[key]; return ok }
	return set(key) || key == "log-format-upstream" && g.class.LogFormat != "" ||
		slices.ContainsFunc(relatedKeys, func(group []string) bool { return slices.Contains(group, key) && slices.ContainsFunc(group, set) })
}

// whyConfigRejected also rejects a bad value. The fleet would fall back on its earlier settings, and so miss a class's new guard.
func (g *grant) whyConfigRejected(key, value string) string {
	guard := slices.Contains(guardKeys, key)
	switch {
	case !guard && !slices.Contains(freeKeys, key):
		return onlyFromClass
	case guard && g.classSettles(key):
		return setByClass
	}
	if problems := settings.Read(object.Ref{}, map[string]string{key: value}, false).Problems; len(problems) > 0 {
		return problems[0].Reason + "; " + problems[0].Fix
	}
	return ""
}

// whyMetadataRejected is empty for one of the "labels" or "annotations" that the Gateway may set. Keys with a prefix are how
// other controllers are told to inject a sidecar, lend a cloud identity or publish a DNS name.
func (g *grant) whyMetadataRejected(kind, key, value string) string {
	fromClass := merge(g.class.PodAnnotations, g.class.ServiceAccountAnnotations, g.class.LoadBalancerAnnotations)
	invalid := validation.IsQualifiedName(key)
	if kind == "labels" {
		fromClass = merge(g.class.PodLabels, g.class.Service.Labels)
		invalid = append(invalid, validation.IsValidLabelValue(value)...)
	}
	domain, _, prefixed := strings.Cut(key, "/")
	listed := slices.ContainsFunc(g.class.AllowedInfrastructureKeys, func(pattern string) bool {
		start, open := strings.CutSuffix(pattern, "*")
		return key == pattern || open && strings.HasPrefix(key, start)
	})
	switch classValue, set := fromClass[key]; {
	case len(invalid) > 0:
		return invalid[0] + "; correct it"
	case domain == v1alpha1.GroupVersion.Group || key == ManagedByLabel || key == "pod-template-hash" || key == "controller-revision-hash" || describe("proxy")[key] != "":
		return "this key is reserved, because it is used to select the fleet's objects; choose another"
	case set && classValue != value:
		return setByClass
	case set || listed || !prefixed || slices.Contains(plainKeys, key) || g.mayChooseLoadBalancer(key):
		return ""
	}
	return "a key with a prefix is not allowed by default, because other controllers may act on it; remove it, or ask the class's owner to add it to allowedInfrastructureKeys in the GatewayClass's parameters"
}

// allowedOf returns those of the infrastructure's labels or annotations that the Gateway may set.
func allowedOf[K, V ~string](g *grant, kind string, asked map[K]V) (allowed map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(asked)) {
		if reason := g.whyMetadataRejected(kind, string(key), string(asked[key])); reason != "" {
			g.problems = append(g.problems, Problem{fmt.Sprintf("spec.infrastructure.%s.%s", kind, key), reason})
		} else {
			allowed = merge(allowed, map[string]string{string(key): string(asked[key])})
		}
	}
	return allowed
}
