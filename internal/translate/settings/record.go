package settings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/value"
)

// builder is the fleet's record while other objects are added to it.
type builder struct {
	*Fleet
	problem.Output[route.Settings]
	objects certificate.Reader
}

// Record makes the fleet's own record, with the listeners of its Gateways.
func (f *Fleet) Record(objects certificate.Reader, listeners []route.Listener) problem.Output[route.Settings] {
	s := f.Config.Settings
	b := &builder{Fleet: f, objects: objects}
	b.Value, b.Output.Problems = &s, f.Problems()
	s.Bindings = f.Hosts.Bindings
	s.Listen.Passthrough = f.Spec.EnableSSLPassthrough
	s.Limits.FleetWide = f.Spec.RateLimitScope == v1alpha1.RateLimitFleet
	if f.Spec.OfOneGateway() {
		s.Listeners = nil
	}
	s.HTTP, s.Listeners = slices.Clone(s.HTTP), slices.Concat(s.Listeners, listeners)
	if len(listeners) > 0 {
		s.StreamTimeout = f.Config.String("proxy-stream-timeout")
	}
	b.eachHeader("add-headers", func(name, text string) {
		s.HTTP = append(s.HTTP, route.Line("more_set_headers", name+": "+text))
	})
	b.eachHeader("proxy-set-headers", func(name, text string) {
		s.Location = append(s.Location, route.Line("proxy_set_header", name, text))
	})
	s.DefaultTarget = f.DefaultTarget()
	if s.DefaultTarget != nil {
		b.Uses = append(b.Uses, route.Key(route.KindBackend, s.DefaultTarget.Backend))
		if objects.Service(s.DefaultTarget.Namespace, s.DefaultTarget.Service) == nil {
			b.absent("spec.defaultBackendService", object.Service, s.DefaultTarget.Namespace, s.DefaultTarget.Service)
		}
	}
	b.certificate()
	b.dhParameters()
	b.streams("spec.tcpServices", f.Spec.TCPServices, corev1.ProtocolTCP)
	b.streams("spec.udpServices", f.Spec.UDPServices, corev1.ProtocolUDP)
	b.tracing()
	b.authCA()
	if f.Spec.GeoIP == nil && !f.Options.AllowLoopback && snippet.Has(s.HTTP, "geoip2") {
		b.report("spec.geoIP", problem.MissingObject, problem.Refused,
			"the pods have no GeoIP database, so the GeoIP variables are empty, and requests for which a snippet tests them are rejected", "set spec.geoIP to the source of the databases")
	}
	s.AuthKey = f.authKey
	if f.Config.IsWhole() {
		s.Whole = ConfigDigest(f.Spec.Config)
	}
	s.Guards = guardDigest(&s)
	return b.Output
}

// guardDigest covers the guards that stand in NGINX's configuration. Those that Ingresses inherit are part of their routes.
func guardDigest(s *route.Settings) string {
	denials := s.Denials()
	if denials != nil {
		denials = append(denials, slices.DeleteFunc(slices.Clone(s.HTTP), func(d route.Directive) bool { return !d.IsLookup() })...)
	}
	for _, l := range s.Listeners {
		if l.ClientAuth != nil {
			denials = append(denials, route.Line("ssl_verify_client", route.Digest(l.Port, l.ClientAuth)))
		}
	}
	f := s.Forwarding
	return route.Digest(denials, s.BlockCIDRs, s.BlockUserAgents, s.BlockReferers, s.ModSecurity, s.Bindings, s.VerifyAuth, s.AuthCA,
		f.UseHeaders, f.RealIP, f.Trusted, f.ForHeader)
}

// DefaultTarget is nil without a default backend.
func (f *Fleet) DefaultTarget() *route.Target {
	service := f.Spec.DefaultBackendService
	if service == nil {
		return nil
	}
	return backend.Name{Namespace: service.Namespace, Service: service.Name}.Target()
}

func (b *builder) report(field string, cause problem.Cause, effect problem.Effect, reason, fix string) {
	b.Output.Problems = append(b.Output.Problems, problem.Problem{Object: b.Object, Field: field, Cause: cause, Effect: effect, Reason: reason, Fix: fix})
}

func (b *builder) absent(field string, kind string, namespace, name string) {
	if !b.Options.AssumePresent {
		obj := object.Ref{Kind: kind, Namespace: namespace, Name: name}
		b.report(field, problem.MissingObject, problem.Same, obj.String()+" does not exist", "create it")
	}
}

// secret finds the Secret that a key names. It is nil if the key is unset, or if the Secret is absent, which it reports.
func (b *builder) secret(key string) *corev1.Secret {
	namespace, name, given := strings.Cut(b.Config.String(key), "/")
	if !given {
		return nil
	}
	secret := b.objects.Secret(namespace, name)
	if secret == nil {
		b.absent(Table.Field(key), object.Secret, namespace, name)
	}
	return secret
}

func (b *builder) authCA() {
	const key = "auth-url-ca-secret"
	secret := b.secret(key)
	if secret == nil {
		return
	}
	b.Value.AuthCA, _, _ = value.Authority(secret.Data) // An error leaves it empty.
	if b.Value.AuthCA == "" {
		b.report(Table.Field(key), problem.UnusableObject, problem.Refused,
			"the Secret has no usable ca.crt, so only the system's root CAs are trusted", "add the CA under that key, in PEM")
	}
}

func (b *builder) dhParameters() {
	const key = "ssl-dh-param"
	secret := b.secret(key)
	if secret == nil {
		return
	}
	b.Value.DHParameters = value.Blocks(secret.Data["dhparam.pem"], "DH PARAMETERS")
	if b.Value.DHParameters == "" {
		b.report(Table.Field(key), problem.UnusableObject, problem.Same, "the Secret has no DH parameters under dhparam.pem", "add them in PEM")
	}
}

func (b *builder) eachHeader(key string, visit func(name, text string)) {
	namespace, name, given := strings.Cut(b.Config.String(key), "/")
	if !given {
		return
	}
	configMap := b.objects.ConfigMap(namespace, name)
	if configMap == nil {
		b.absent(Table.Field(key), object.ConfigMap, namespace, name)
		return
	}
	for _, header := range slices.Sorted(maps.Keys(configMap.Data)) {
		text := strings.TrimSpace(configMap.Data[header])
		invalid := value.CheckHeader(header, text)
		if invalid == nil {
			_, invalid = value.ParseTemplate(text, b.Config.Scope.Variables)
		}
		if invalid != nil {
			b.report(Table.Field(key), problem.UnusableObject, problem.Differs, "in its ConfigMap, "+invalid.Reason+", so this header is not sent", invalid.Fix)
			continue
		}
		visit(header, text)
	}
}

func (b *builder) certificate() {
	const field = "spec.defaultSSLCertificate"
	secret := b.Options.DefaultCertificate
	if secret == nil && b.Spec.DefaultSSLCertificate != nil {
		secret = b.Spec.DefaultSSLCertificate.Secret
	}
	if secret == nil {
		return
	}
	name, leaf := b.defaultLeaf(secret.Namespace, secret.Name)
	if leaf != nil && leaf.Lost != "" {
		b.report(field, leaf.LostCause(), problem.Same, leaf.LostReason(name), "restore the Secret")
	}
	switch {
	case leaf == nil:
		b.absent(field, object.Secret, secret.Namespace, secret.Name)
	case leaf.Err != nil:
		b.report(field, problem.UnusableObject, problem.Same, fmt.Sprintf("the Secret is unusable (%v), so a self-signed certificate is served", leaf.Err), "correct it")
	default:
		b.Value.DefaultCertificate = secret.Namespace + "/" + name
		b.Uses = append(b.Uses, route.Key(route.KindCertificate, b.Value.DefaultCertificate))
	}
}

// defaultLeaf falls back on AKS's Secret for a certificate from Key Vault that Tidegate has yet to fetch beside it.
func (b *builder) defaultLeaf(namespace, name string) (string, *certificate.Leaf) {
	asked := b.Spec.DefaultSSLCertificate
	if theirs, beside := strings.CutPrefix(name, certificate.OwnPrefix); beside && asked != nil && asked.KeyVaultURI != "" {
		return certificate.Prefer(b.objects, namespace, name, theirs, "")
	}
	return name, b.objects.Leaf(namespace, name)
}

func (b *builder) streams(field string, services []v1alpha1.StreamService, protocol corev1.Protocol) {
	for i, service := range services {
		place := fmt.Sprintf("%s[%d].service", field, i)
		address, spread, unusable := b.Backends.Stream(b.objects, backend.Name{
			Namespace: service.Service.Namespace, Service: service.Service.Name, Port: service.Service.Port.String(), UDP: protocol == corev1.ProtocolUDP,
		})
		if unusable != nil {
			b.report(place, unusable.Cause, unusable.Effect, unusable.Reason, unusable.Fix)
		}
		if spread != nil {
			b.Uses = append(b.Uses, route.Key(route.KindBackend, spread.Backend))
		} else if address == "" {
			continue
		}
		listener := route.Listener{Port: int(service.Port), PodPort: int(b.Spec.PodPort(service.Port)), Protocol: route.ListenTCP, Stream: &route.Stream{
			Address: address, Spread: spread, AcceptProxy: service.AcceptProxyProtocol, SendProxy: service.SendProxyProtocol,
			Timeout: b.Config.String("proxy-stream-timeout"),
		}}
		if protocol == corev1.ProtocolUDP {
			listener.Protocol, listener.Stream.Responses = route.ListenUDP, b.Config.Int("proxy-stream-responses")
		}
		b.Value.Listeners = append(b.Value.Listeners, listener)
	}
}

func (b *builder) tracing() {
	spec := b.Spec.Tracing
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
		if template, invalid := value.ParseTemplate(text, b.Config.Scope.Variables); invalid != nil {
			b.report("spec.tracing.tags["+name+"]", problem.InvalidValue, problem.Same, invalid.Reason+", so this tag is not sent", invalid.Fix)
		} else {
			tracing.Tags[name] = template
		}
	}
}
