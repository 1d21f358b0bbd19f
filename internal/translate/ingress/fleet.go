// Package ingress translates Ingresses, and the objects that they name, into route records and problems. It is pure:
// no client, clock or logger goes in, and equal input gives equal output. Each function makes one record, so that a
// caller can make again only those that a change touches.
package ingress

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/ingress/annotation"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
	"tidegate.dev/tidegate/internal/translate/snippet"
)

// Source finds objects. Each method returns nil for what is absent, and nobody changes what it returns.
type Source interface {
	annotation.Objects
	Service(namespace, name string) *corev1.Service
	EndpointSlices(namespace, service string) []*discoveryv1.EndpointSlice
}

// World is a Source that also knows what was parsed before.
type World interface {
	Source
	// Ingresses are those that have the name among their Names, in any order.
	Ingresses(name string) []*Ingress
	// Leaf is ReadLeaf of a Secret.
	Leaf(namespace, name string) *Leaf
}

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

// Output is one record's value, and what it brings with it.
type Output[T any] struct {
	// Value is nil where there is no record.
	Value *T
	// Uses are the keys of the backend and certificate records that it names.
	Uses     []string
	Problems []problem.Problem
}

// Fleet is a resource, read.
type Fleet struct {
	Object object.Ref

	spec        *v1alpha1.NginxIngressControllerSpec
	options     Options
	config      *settings.Config
	annotations *annotation.Fleet
	bindings    route.Bindings
	// addsHeaders says that the fleet's snippets have add_header above the paths.
	addsHeaders bool
	authKey     route.Secret
}

// NewFleet reads a resource, which it keeps.
func NewFleet(resource *v1alpha1.NginxIngressController, options Options) *Fleet {
	f := &Fleet{
		Object: object.Ref{Kind: object.Fleet, Name: resource.Name}, spec: &resource.Spec, options: options,
		bindings: route.Bindings{},
	}
	if resource.UID != "" {
		f.authKey = route.Secret(route.Digest("auth", resource.UID)) // Every replica knows it, and no client of the fleet does.
	}
	config, fields := f.keys()
	f.config = settings.Read(f.Object, config, options.AllowLoopback)
	f.annotations = annotation.NewFleet(f.config, options.AssumePresent)
	for i, p := range f.config.Problems {
		f.config.Problems[i].Field = cmp.Or(fields[p.Field], p.Field)
	}
	f.addsHeaders = snippet.Has(f.config.Settings.HTTP, "add_header") || snippet.Has(f.config.Settings.Server, "add_header")
	for _, binding := range f.spec.HostBindings {
		host := strings.ToLower(binding.Host)
		f.bindings[host] = append(f.bindings[host], binding.Namespaces...)
	}
	return f
}

// SettingsProblems are the problems of spec.config if one of its values has to be left out, and otherwise nil.
func (f *Fleet) SettingsProblems() []problem.Problem {
	if f.config.IsWhole() {
		return nil
	}
	return f.config.Problems
}

// ConfigDigest names the content of a spec.config.
func ConfigDigest(config map[string]string) string {
	if len(config) == 0 {
		config = nil
	}
	return route.Digest(config)
}

// keys lays the spec's fields over the keys that mean the same. fields maps the places of those keys to the fields'.
func (f *Fleet) keys() (config, fields map[string]string) {
	config, fields = map[string]string{}, map[string]string{}
	maps.Copy(config, f.spec.Config)
	set := func(key, text, field string) { config[key], fields[settings.Table.Field(key)] = text, field }
	if f.spec.LogFormat != "" {
		set("log-format-upstream", f.spec.LogFormat, "spec.logFormat")
	}
	if len(f.spec.CustomHTTPErrors) > 0 {
		var codes []string
		for _, code := range f.spec.CustomHTTPErrors {
			codes = append(codes, strconv.Itoa(int(code)))
		}
		set("custom-http-errors", strings.Join(codes, ","), "spec.customHTTPErrors")
	}
	if certificate := f.spec.DefaultSSLCertificate; certificate != nil && certificate.ForceSSLRedirect {
		config["force-ssl-redirect"] = "true"
	}
	// The key can still say "false", so that only the Ingresses that ask are traced.
	if f.spec.Tracing != nil && config["enable-opentelemetry"] == "" {
		config["enable-opentelemetry"] = "true"
	}
	return config, fields
}
