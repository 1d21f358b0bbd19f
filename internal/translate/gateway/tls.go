package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// KeyVaultListener is a listener whose certificate is in Azure Key Vault.
type KeyVaultListener struct {
	Parent                        object.Ref
	Listener, URI, ServiceAccount string
}

// DefaultCertificateOption set to "true" lets a listener serve the fleet's default certificate while it has no other, as an Ingress does.
const DefaultCertificateOption = "tidegate.dev/default-certificate"

// verifyDepth is the most issuers in a chain. The API has no field for it, and NGINX's default is one.
const verifyDepth = 9

func (g *gateway) readTLS(l *Listener, given *gatewayv1.ListenerTLSConfig) {
	if l.protocol != gatewayv1.HTTPSProtocolType && l.protocol != gatewayv1.TLSProtocolType {
		if given != nil {
			l.reject(unsupportedValue, ".tls", problem.InvalidValue, "the protocol "+string(l.protocol)+" has no TLS", "write the protocol HTTPS or TLS, or remove tls")
		}
		return
	}
	given = cmp.Or(given, &gatewayv1.ListenerTLSConfig{})
	for _, key := range slices.Sorted(maps.Keys(given.Options)) {
		if key != certificate.KeyVaultAnnotation && key != certificate.ServiceAccountOption && key != DefaultCertificateOption {
			l.reject(unsupportedValue, ".tls.options", problem.NotSupported, value.Quote(string(key))+" is not supported, and may restrict access", "remove it")
		}
	}
	switch mode := ptr.Deref(given.Mode, gatewayv1.TLSModeTerminate); {
	case mode == gatewayv1.TLSModeTerminate:
		l.terminates = true
		l.mayUseDefault = given.Options[DefaultCertificateOption] == "true"
		if !l.mayUseDefault || len(given.CertificateRefs)+len(given.Options) > 1 {
			g.readCertificates(l, given)
		}
	case mode != gatewayv1.TLSModePassthrough || l.protocol != gatewayv1.TLSProtocolType:
		l.reject(unsupportedValue, ".tls.mode", problem.InvalidValue, fmt.Sprintf("%s is not valid for the protocol %s", value.Quote(string(mode)), l.protocol), "write Terminate")
	}
	if l.protocol != gatewayv1.HTTPSProtocolType {
		return
	}
	if v := g.validationOf(l.port.Port); v != nil {
		l.clientAuth, l.unresolved = v.auth, append(l.unresolved, v.unresolved...)
		l.rejected = append(l.rejected, v.rejected...)
	}
}

func (g *gateway) readCertificates(l *Listener, given *gatewayv1.ListenerTLSConfig) {
	if uri := given.Options[certificate.KeyVaultAnnotation]; uri != "" {
		l.keyVault = &KeyVaultListener{l.Parent, l.Name, string(uri), string(given.Options[certificate.ServiceAccountOption])}
		secret := object.Ref{Kind: object.Secret, Namespace: l.Parent.Namespace, Name: certificate.ListenerKeyVaultName(l.Parent.Kind, l.Parent.Name, l.Name)}
		leaf, found := g.leaf(reference{Ref: secret, field: l.field + ".tls.options"}, l.Parent, "InvalidCertificateRef")
		// Until it is there, the listener goes on with what AKS has written into certificateRefs.
		if leaf != nil || len(given.CertificateRefs) == 0 {
			for i := range found {
				found[i].Fix = "set the chart's keyVault.enabled, and see the events of the pod " + secret.Name
			}
			l.useCertificate(secret, leaf, found)
			l.needCertificate()
			return
		}
	}
	for i, ref := range given.CertificateRefs {
		to := refer(fmt.Sprintf("%s.tls.certificateRefs[%d]", l.field, i), ref.Group, ref.Kind, object.Secret, ref.Namespace, l.Parent, ref.Name)
		leaf, found := g.leaf(to, l.Parent, "InvalidCertificateRef")
		l.useCertificate(to.Ref, leaf, found)
	}
	if len(given.CertificateRefs) == 0 {
		l.unresolved = append(l.unresolved, find("InvalidCertificateRef", l.field+".tls.certificateRefs", problem.InvalidValue, "TLS cannot be terminated without a certificate", "name a Secret"))
	}
	l.needCertificate()
}

func (l *Listener) useCertificate(secret object.Ref, leaf *certificate.Leaf, found []finding) {
	l.unresolved = append(l.unresolved, found...)
	if leaf != nil {
		l.certificates = append(l.certificates, secret.Namespace+"/"+secret.Name)
	}
}

func (l *Listener) needCertificate() {
	if l.certificates == nil && !l.mayUseDefault {
		l.broken = slices.Clone(l.unresolved) // There is none where the Secret is taken to be present.
	}
}

// leaf is nil for a Secret that cannot be served. One that is lost has both its last good content and a finding.
func (g *gateway) leaf(to reference, from object.Ref, reason string) (*certificate.Leaf, []finding) {
	if !to.is(object.Secret) {
		return nil, to.otherKind(reason, object.Secret)
	}
	if found := to.permitted(from, g.objects); found != nil {
		return nil, found
	}
	switch leaf := g.objects.Leaf(to.Namespace, to.Name); {
	case leaf == nil && g.Options.AssumePresent:
		return nil, nil
	case leaf == nil:
		return nil, []finding{find(reason, to.field, problem.MissingObject, "Secret "+to.title()+" "+leaf.Complaint(), "create it, or wait for its issuer")}
	case leaf.Err != nil:
		return nil, []finding{find(reason, to.field, problem.UnusableObject, "Secret "+to.title()+" "+leaf.Complaint(), "correct it")}
	case leaf.Lost != "":
		lost := find(reason, to.field, leaf.LostCause(), leaf.LostReason(to.Name), "restore the Secret")
		lost.Effect = problem.Same
		return leaf, []finding{lost}
	default:
		return leaf, nil
	}
}

// readIdentity reads the certificate that the Gateway shows to backends.
func (g *gateway) readIdentity() {
	if g.spec.TLS == nil || g.spec.TLS.Backend == nil || g.spec.TLS.Backend.ClientCertificateRef == nil {
		return
	}
	ref := g.spec.TLS.Backend.ClientCertificateRef
	to := refer("spec.tls.backend.clientCertificateRef", ref.Group, ref.Kind, object.Secret, ref.Namespace, g.Object, ref.Name)
	leaf, found := g.leaf(to, g.Object, "InvalidClientCertificateRef")
	g.unresolved = found
	if leaf != nil {
		g.identity = &route.Certificate{}
		g.identity.Chain, g.identity.Key = value.KeyPair(leaf.Secret.Data)
	}
}

// clientCheck is a Gateway's frontend validation, for one port or for all others.
type clientCheck struct {
	auth                 *route.ClientAuth
	rejected, unresolved []finding
}

// validationOf is nil for a port that asks for no client certificate.
func (g *gateway) validationOf(port gatewayv1.PortNumber) *clientCheck {
	if g.spec.TLS == nil || g.spec.TLS.Frontend == nil {
		return nil
	}
	frontend := g.spec.TLS.Frontend
	given, field := frontend.Default.Validation, "spec.tls.frontend.default.validation"
	if at := slices.IndexFunc(frontend.PerPort, func(p gatewayv1.TLSPortConfig) bool { return p.Port == port }); at >= 0 {
		given, field = frontend.PerPort[at].TLS.Validation, fmt.Sprintf("spec.tls.frontend.perPort[%d].tls.validation", at)
	}
	if given != nil && g.checks[field] == nil {
		g.checks[field] = g.readValidation(field, given)
	}
	return g.checks[field]
}

func (g *gateway) readValidation(field string, given *gatewayv1.FrontendTLSValidation) *clientCheck {
	check := &clientCheck{auth: &route.ClientAuth{Verify: "on", Depth: verifyDepth}}
	switch given.Mode {
	case "", gatewayv1.AllowValidOnly:
	case gatewayv1.AllowInsecureFallback:
		// The backend is then the one to judge.
		check.auth.Verify, check.auth.PassCertificate, g.insecure = "optional_no_ca", true, true
	default:
		check.rejected = []finding{unsupported(field+".mode", value.Quote(string(given.Mode))+" is not known", "write AllowValidOnly")}
	}
	var refs []reference
	for i, ref := range given.CACertificateRefs {
		refs = append(refs, refer(fmt.Sprintf("%s.caCertificateRefs[%d]", field, i), &ref.Group, &ref.Kind, "", ref.Namespace, g.Object, ref.Name))
	}
	check.auth.CA, check.unresolved = g.authorities(refs, g.Object, "InvalidCACertificateKind", g.objects)
	if len(check.unresolved) == len(refs) {
		check.rejected = append(check.rejected, noAuthority(field+".caCertificateRefs"))
	}
	return check
}

func noAuthority(field string) finding {
	return find("NoValidCACertificate", field, problem.MissingObject, "none of them contains a CA certificate, so nothing is served", "name a ConfigMap that has one under ca.crt")
}

// authorities joins the bundles of the references that are sound, and has one finding for each of the others.
func (t *Translator) authorities(refs []reference, from object.Ref, otherKind string, objects Reader) (bundle string, found []finding) {
	for _, to := range refs {
		if !to.is(object.ConfigMap, object.Secret) {
			found = append(found, to.otherKind(otherKind, object.ConfigMap)...)
			continue
		}
		if denied := to.permitted(from, objects); denied != nil {
			found = append(found, denied...)
			continue
		}
		pem, exists := bundleOf(to.Ref, objects)
		switch ca, _, _ := value.Authority(map[string][]byte{"ca.crt": pem}); {
		case ca != "" || !exists && t.Options.AssumePresent:
			bundle += ca
		case !exists:
			found = append(found, find("InvalidCACertificateRef", to.field, problem.MissingObject, to.Kind+" "+to.title()+" does not exist", "create it"))
		default:
			found = append(found, find("InvalidCACertificateRef", to.field, problem.UnusableObject, to.Kind+" "+to.title()+" has no certificate under ca.crt", "add the CA there, in PEM"))
		}
	}
	return bundle, found
}

func bundleOf(ref object.Ref, objects Reader) (pem []byte, exists bool) {
	if ref.Kind == object.Secret {
		if secret := objects.Secret(ref.Namespace, ref.Name); secret != nil {
			return secret.Data["ca.crt"], true
		}
	} else if configMap := objects.ConfigMap(ref.Namespace, ref.Name); configMap != nil {
		return []byte(configMap.Data["ca.crt"]), true
	}
	return nil, false
}
