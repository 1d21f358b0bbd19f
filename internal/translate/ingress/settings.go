package ingress

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
	"tidegate.dev/tidegate/internal/translate/value"
)

// settingsBuilder is the fleet's record while other objects are added to it.
type settingsBuilder struct {
	*Fleet
	Output[route.Settings]
	world World
}

// Settings makes the fleet's own record.
func (f *Fleet) Settings(world World) Output[route.Settings] {
	s := f.config.Settings
	b := &settingsBuilder{Fleet: f, world: world}
	b.Value, b.Problems = &s, slices.Clone(f.config.Problems)
	s.Timeouts = f.annotations.Timeouts
	s.Bindings = f.bindings
	s.Listen.Passthrough = f.spec.EnableSSLPassthrough
	s.Limits.FleetWide = f.spec.RateLimitScope == v1alpha1.RateLimitFleet
	s.HTTP, s.Location = slices.Clone(s.HTTP), slices.Clone(f.annotations.Location)
	b.eachHeader("add-headers", func(name, text string) {
		s.HTTP = append(s.HTTP, route.Line("more_set_headers", name+": "+text))
	})
	b.eachHeader("proxy-set-headers", func(name, text string) {
		s.Location = append(s.Location, route.Line("proxy_set_header", name, text))
	})
	if s.DefaultTarget = f.defaultTarget(); s.DefaultTarget != nil {
		b.Uses = append(b.Uses, route.Key(route.KindBackend, s.DefaultTarget.Backend))
		if world.Service(s.DefaultTarget.Namespace, s.DefaultTarget.Service) == nil {
			b.absent("spec.defaultBackendService", object.Service, s.DefaultTarget.Namespace, s.DefaultTarget.Service)
		}
	}
	b.certificate()
	b.dhParameters()
	b.streams("spec.tcpServices", f.spec.TCPServices, corev1.ProtocolTCP)
	b.streams("spec.udpServices", f.spec.UDPServices, corev1.ProtocolUDP)
	b.tracing()
	b.authCA()
	if s.AuthKey = f.authKey; f.config.IsWhole() {
		s.Whole = ConfigDigest(f.spec.Config)
	}
	s.Guards = guardDigest(&s)
	return b.Output
}

// guardDigest covers the guards that stand in NGINX's configuration. Those that Ingresses inherit are part of their routes.
func guardDigest(s *route.Settings) string {
	denials := route.Denials(slices.Concat(s.HTTP, s.Server, s.LocationSnippet))
	if denials != nil {
		denials = append(denials, slices.DeleteFunc(slices.Clone(s.HTTP), func(d route.Directive) bool { return !d.IsLookup() })...)
	}
	f := s.Forwarding
	return route.Digest(denials, s.BlockCIDRs, s.BlockUserAgents, s.BlockReferers, s.ModSecurity, s.Bindings, s.AuthCA,
		f.UseHeaders, f.RealIP, f.Trusted, f.ForHeader)
}

func (b *settingsBuilder) authCA() {
	field := settings.Table.Field("auth-url-ca-secret")
	namespace, name, given := strings.Cut(b.config.String("auth-url-ca-secret"), "/")
	if !given {
		return
	}
	secret := b.world.Secret(namespace, name)
	if secret == nil {
		b.absent(field, object.Secret, namespace, name)
	} else if b.Value.AuthCA, _, _ = value.Authority(secret.Data); b.Value.AuthCA == "" {
		b.report(field, problem.UnusableObject, problem.Refused, "the Secret has no usable ca.crt, so only the system's roots are trusted", "add the CA under that key, in PEM")
	}
}

// defaultTarget is nil without a default backend.
func (f *Fleet) defaultTarget() *route.Target {
	service := f.spec.DefaultBackendService
	if service == nil {
		return nil
	}
	return backendName{namespace: service.Namespace, service: service.Name}.target()
}

func (b *settingsBuilder) report(field string, cause problem.Cause, effect problem.Effect, reason, fix string) {
	b.Problems = append(b.Problems, problem.Problem{Object: b.Object, Field: field, Cause: cause, Effect: effect, Reason: reason, Fix: fix})
}

func (b *settingsBuilder) absent(field string, kind string, namespace, name string) {
	if !b.options.AssumePresent {
		obj := object.Ref{Kind: kind, Namespace: namespace, Name: name}
		b.report(field, problem.MissingObject, problem.Same, obj.String()+" does not exist", "create it")
	}
}

func (b *settingsBuilder) eachHeader(key string, visit func(name, text string)) {
	namespace, name, given := strings.Cut(b.config.String(key), "/")
	if !given {
		return
	}
	configMap := b.world.ConfigMap(namespace, name)
	if configMap == nil {
		b.absent(settings.Table.Field(key), object.ConfigMap, namespace, name)
		return
	}
	for _, header := range slices.Sorted(maps.Keys(configMap.Data)) {
		text := strings.TrimSpace(configMap.Data[header])
		invalid := value.CheckHeader(header, text)
		if invalid == nil {
			_, invalid = value.ParseTemplate(text, b.config.Scope.Variables)
		}
		if invalid != nil {
			b.report(settings.Table.Field(key), problem.UnusableObject, problem.Differs, "in its ConfigMap, "+invalid.Reason+", so this header is left out", invalid.Fix)
			continue
		}
		visit(header, text)
	}
}

func (b *settingsBuilder) certificate() {
	const field = "spec.defaultSSLCertificate"
	secret := b.options.DefaultCertificate
	if secret == nil && b.spec.DefaultSSLCertificate != nil {
		secret = b.spec.DefaultSSLCertificate.Secret
	}
	if secret == nil {
		return
	}
	leaf := b.world.Leaf(secret.Namespace, secret.Name)
	if leaf != nil && leaf.Lost != "" {
		b.report(field, leaf.lostCause(), problem.Same, leaf.lostReason(secret.Name), "restore the Secret")
	}
	switch {
	case leaf == nil:
		b.absent(field, object.Secret, secret.Namespace, secret.Name)
	case leaf.Err != nil:
		b.report(field, problem.UnusableObject, problem.Same, fmt.Sprintf("the Secret is unusable (%v), so a self-signed certificate is served", leaf.Err), "correct it")
	default:
		b.Value.DefaultCertificate = secret.Namespace + "/" + secret.Name
		b.Uses = append(b.Uses, route.Key(route.KindCertificate, b.Value.DefaultCertificate))
	}
}

func (b *settingsBuilder) dhParameters() {
	field := settings.Table.Field("ssl-dh-param")
	namespace, name, given := strings.Cut(b.config.String("ssl-dh-param"), "/")
	if !given {
		return
	}
	if secret := b.world.Secret(namespace, name); secret == nil {
		b.absent(field, object.Secret, namespace, name)
	} else if b.Value.DHParameters = value.Blocks(secret.Data["dhparam.pem"], "DH PARAMETERS"); b.Value.DHParameters == "" {
		b.report(field, problem.UnusableObject, problem.Same, "the Secret has no DH parameters under dhparam.pem", "add them in PEM")
	}
}

func (b *settingsBuilder) streams(field string, services []v1alpha1.StreamService, protocol corev1.Protocol) {
	for i, service := range services {
		place := fmt.Sprintf("%s[%d].service", field, i)
		name := backendName{namespace: service.Service.Namespace, service: service.Service.Name, port: service.Service.Port.String()}
		address, unusable := b.streamAddress(b.world, name, protocol)
		if unusable != nil {
			b.report(place, unusable.Cause, unusable.Effect, unusable.Reason, unusable.Fix)
		}
		if address == "" {
			continue
		}
		stream := route.Stream{
			Port: int(v1alpha1.PodPort(service.Port)), UDP: protocol == corev1.ProtocolUDP, Address: address,
			AcceptProxy: service.AcceptProxyProtocol, SendProxy: service.SendProxyProtocol,
			Directives: []route.Directive{route.Line("proxy_timeout", b.config.String("proxy-stream-timeout"))},
		}
		if stream.UDP {
			stream.Directives = append(stream.Directives, route.Line("proxy_responses", b.config.Digits("proxy-stream-responses")))
		}
		b.Value.Streams = append(b.Value.Streams, stream)
	}
}

func (b *settingsBuilder) tracing() {
	spec := b.spec.Tracing
	if spec == nil {
		return
	}
	tracing := *b.Value.Tracing
	b.Value.Tracing = &tracing
	tracing.Endpoint, tracing.TLS = cmp.Or(spec.Endpoint, tracing.Endpoint), spec.TLS
	tracing.ServiceName = cmp.Or(spec.ServiceName, tracing.ServiceName)
	if spec.SamplingPercentage != nil {
		tracing.Ratio = spec.Ratio()
	}
	if !spec.Reports() {
		tracing.Endpoint = ""
	}
	tracing.Tags = map[string]route.Template{}
	for name, text := range spec.Tags {
		if template, invalid := value.ParseTemplate(text, b.config.Scope.Variables); invalid != nil {
			b.report("spec.tracing.tags["+name+"]", problem.InvalidValue, problem.Same, invalid.Reason+", so this tag is left out", invalid.Fix)
		} else {
			tracing.Tags[name] = template
		}
	}
}
