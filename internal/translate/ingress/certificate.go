package ingress

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/ingress/annotation"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Leaf is a TLS Secret, checked. That is slow, so callers keep it while the Secret stays.
type Leaf struct {
	// Err says why the Secret cannot be served.
	Err error
	// Lost, if the Secret is gone or damaged and this is its last good content, says which.
	Lost     string
	NotAfter time.Time
	Secret   *corev1.Secret
	names    []string
}

// ReadLeaf checks a Secret. It is nil for nil.
func ReadLeaf(secret *corev1.Secret) *Leaf {
	if secret == nil {
		return nil
	}
	certificate, err := value.CheckKeyPair(value.KeyPair(secret.Data))
	if err != nil {
		return &Leaf{Err: err}
	}
	leaf := &Leaf{NotAfter: certificate.NotAfter, Secret: secret, names: certificate.DNSNames}
	if len(leaf.names) == 0 {
		leaf.names = []string{certificate.Subject.CommonName}
	}
	return leaf
}

const absentSecret = "does not exist"

// InPlaceOf is a good leaf as it stands in for its Secret's present one, which is nil or has an Err.
func (l *Leaf) InPlaceOf(present *Leaf) *Leaf {
	kept := *l
	kept.Lost = present.invalid()
	return &kept
}

func (l *Leaf) invalid() string {
	if l == nil {
		return absentSecret
	}
	return fmt.Sprintf("is unusable (%v)", l.Err)
}

func (l *Leaf) lostCause() problem.Cause {
	if l.Lost == absentSecret {
		return problem.MissingObject
	}
	return problem.UnusableObject
}

func (l *Leaf) lostReason(name string) string {
	return fmt.Sprintf("Secret %s %s, so its last good certificate is served until that expires on %s", value.Quote(name), l.Lost, l.NotAfter.UTC().Format(time.DateOnly))
}

func (l *Leaf) covers(host string) bool {
	return (&x509.Certificate{DNSNames: l.names}).VerifyHostname(host) == nil
}

// Certificate makes the record that a host or the settings name. It is nil if the Secret is gone.
func Certificate(name string, world World) *route.Certificate {
	namespace, name, _ := strings.Cut(name, "/")
	leaf := world.Leaf(namespace, name)
	if leaf == nil || leaf.Err != nil {
		return nil
	}
	certificate := &route.Certificate{Source: route.Ref{Kind: object.Secret, Namespace: namespace, Name: name}}
	certificate.Chain, certificate.Key = value.KeyPair(leaf.Secret.Data)
	return certificate
}

// checkKeyVault speaks for the Key Vault controller, which does not run unless the chart turns it on.
func (f *Fleet) checkKeyVault(in *Ingress, object *networkingv1.Ingress, objects annotation.Objects) {
	const key = "kubernetes.azure.com/tls-cert-keyvault-uri"
	name := "keyvault-" + object.Name
	if object.Annotations[key] != "" && !f.options.AssumePresent && objects.Secret(object.Namespace, name) == nil {
		in.report("metadata.annotations["+key+"]", problem.MissingObject, problem.Same, "Secret "+name+" has not come from Key Vault",
			"set the chart's keyVault.enabled, and see the events of the pod "+name)
	}
}

// certificate gives the host the oldest usable one, where a dropped Ingress's comes last. Any spec.tls turns TLS on, even
// one that does not name the host.
func (b *hostBuilder) certificate() {
	if b.name == route.AnyHost {
		return
	}
	type failure struct {
		in          *Ingress
		field, name string
		cause       problem.Cause
		reason, fix string
	}
	var failures []failure
	var winner *Ingress
	for _, dropped := range []bool{false, true} {
		for _, in := range b.mains {
			if len(in.tls) == 0 || in.dropped() != dropped {
				continue
			}
			if b.Value.TLS == nil {
				b.Value.TLS = &route.HostTLS{}
			}
			entry := b.tlsEntry(in)
			if entry < 0 || in.tls[entry].SecretName == "" {
				continue
			}
			field, name := fmt.Sprintf("spec.tls[%d].secretName", entry), in.tls[entry].SecretName
			if winner != nil {
				if in.Object.Namespace+"/"+name != b.Value.TLS.Certificate {
					b.report(in, field, problem.Conflict, problem.Same,
						fmt.Sprintf("it is not used for %s, which has the certificate of %s", b.name, winner.Object), "keep spec.tls for this host on one Ingress")
				}
				continue
			}
			switch leaf := b.world.Leaf(in.Object.Namespace, name); {
			case leaf == nil && b.options.AssumePresent:
			case leaf == nil:
				failures = append(failures, failure{in, field, name, problem.MissingObject, leaf.invalid(), "create it in this namespace, or wait for its issuer"})
			case leaf.Err != nil:
				failures = append(failures, failure{in, field, name, problem.UnusableObject, leaf.invalid(), "correct it"})
			case !leaf.covers(b.name):
				failures = append(failures, failure{in, field, name, problem.UnusableObject, "is for other names", "have the certificate issued for this host"})
			default:
				winner, b.leaf, b.Value.TLS.Certificate = in, leaf, in.Object.Namespace+"/"+name
				if leaf.Lost != "" {
					b.report(in, field, leaf.lostCause(), problem.Same, leaf.lostReason(name), "restore the Secret")
				}
			}
		}
	}
	served := "the default certificate"
	if winner != nil {
		served = "the certificate of " + winner.Object.String()
	}
	for _, f := range failures {
		b.report(f.in, f.field, f.cause, problem.Same, fmt.Sprintf("Secret %s %s, so %s has %s", value.Quote(f.name), f.reason, b.name, served), f.fix)
	}
}

// tlsEntry finds the entry that names the host, else one whose certificate covers it, else -1.
func (b *hostBuilder) tlsEntry(in *Ingress) int {
	for i, entry := range in.tls {
		if slices.ContainsFunc(entry.Hosts, func(host string) bool { return strings.EqualFold(host, b.name) }) {
			return i
		}
	}
	// Each host would otherwise read every Secret of an Ingress that has thousands of both.
	for i, entry := range in.tls[:min(len(in.tls), 100)] {
		if entry.SecretName == "" {
			continue
		}
		if leaf := b.world.Leaf(in.Object.Namespace, entry.SecretName); leaf != nil && leaf.covers(b.name) {
			return i
		}
	}
	return -1
}
