package settings

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Options say where the translation runs.
type Options struct {
	// AllowLoopback lets endpoints and URLs be loopback addresses, as on a laptop.
	AllowLoopback bool
	// AssumePresent makes an absent Service, Secret or ConfigMap no problem.
	AssumePresent bool
	// DefaultCertificate replaces the spec's Secret, for a certificate that comes from elsewhere.
	DefaultCertificate *v1alpha1.ObjectReference
	// Namespace is the operator's; by default v1alpha1.DefaultNamespace.
	Namespace string
}

// Fleet is a resource, read. The translator of each API starts from it.
type Fleet struct {
	Object   object.Ref
	Spec     *v1alpha1.NginxIngressControllerSpec
	Options  Options
	Config   *Config
	Hosts    merge.Policy
	Backends *backend.Resolver

	// fields maps the places of the keys that the spec's own fields have set to the places of those fields.
	fields    map[string]string
	authKey   route.Secret
	unlocated map[string]bool
}

// NewFleet reads a resource, which it keeps.
func NewFleet(resource *v1alpha1.NginxIngressController, options Options) *Fleet {
	f := &Fleet{Object: object.Ref{Kind: object.Fleet, Name: resource.Name}, Spec: &resource.Spec, Options: options}
	if resource.UID != "" {
		f.authKey = route.Secret(route.Digest("auth", resource.UID)) // Every replica knows it, and no client of the fleet does.
	}
	config, fields := f.keys()
	f.Config, f.fields = Read(f.Object, config, options.AllowLoopback), fields
	f.findUnlocated()
	f.Hosts = merge.Policy{Bindings: route.Bindings{}, Open: f.Spec.HostSharing == v1alpha1.HostSharingOpen, Fences: f.Config.Fences}
	for _, binding := range f.Spec.HostBindings {
		host := strings.ToLower(binding.Host)
		f.Hosts.Bindings[host] = append(f.Hosts.Bindings[host], binding.Namespaces...)
	}
	f.Backends = &backend.Resolver{
		AllowLoopback: options.AllowLoopback, AssumePresent: options.AssumePresent, AllowCrossing: f.Config.Bool("allow-cross-namespace-services"),
		NoExternalNames: f.Spec.DisableExternalName, DefaultBackend: f.Spec.DefaultBackendService, PodNamespace: cmp.Or(f.Spec.Namespace, options.Namespace, v1alpha1.DefaultNamespace),
	}
	return f
}

// Problems are those of the resource by itself.
func (f *Fleet) Problems() []problem.Problem {
	problems := slices.Clone(f.Config.Problems)
	for i, p := range problems {
		problems[i].Field = cmp.Or(f.fields[p.Field], p.Field)
	}
	return problems
}

// ConfigDigest names the content of a spec.config.
func ConfigDigest(config map[string]string) string {
	if len(config) == 0 {
		config = nil
	}
	return route.Digest(config)
}

// keys overrides keys of spec.config with the spec's fields that mean the same. fields maps each such key's path to its
// field's, so that a problem names what the user wrote.
func (f *Fleet) keys() (config, fields map[string]string) {
	config, fields = map[string]string{}, map[string]string{}
	maps.Copy(config, f.Spec.Config)
	set := func(key, text, field string) { config[key], fields[Table.Field(key)] = text, field }
	if f.Spec.LogFormat != "" {
		set("log-format-upstream", f.Spec.LogFormat, "spec.logFormat")
	}
	if len(f.Spec.CustomHTTPErrors) > 0 {
		var codes []string
		for _, code := range f.Spec.CustomHTTPErrors {
			codes = append(codes, strconv.Itoa(int(code)))
		}
		set("custom-http-errors", strings.Join(codes, ","), "spec.customHTTPErrors")
	}
	if certificate := f.Spec.DefaultSSLCertificate; certificate != nil && certificate.ForceSSLRedirect {
		config["force-ssl-redirect"] = "true"
	}
	// HSTS is on by default only for ingress-nginx's sake. It binds a whole domain for a year, which a Gateway does not expect.
	if f.Spec.OfOneGateway() && config["hsts"] == "" {
		config["hsts"] = "false"
	}
	// The key can still say "false", so that only the Ingresses that ask are traced.
	if f.Spec.Tracing != nil && config["enable-opentelemetry"] == "" {
		config["enable-opentelemetry"] = "true"
	}
	return config, fields
}
