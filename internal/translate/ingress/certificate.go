package ingress

import (
	"fmt"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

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
	var winnersName string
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
			field, written := fmt.Sprintf("spec.tls[%d].secretName", entry), in.tls[entry].SecretName
			if winner != nil {
				if in.Object.Namespace != winner.Object.Namespace || written != winnersName {
					b.report(in, field, problem.Conflict, problem.Same,
						fmt.Sprintf("it is not used for %s, which uses the certificate of %s", b.name, winner.Object), "keep spec.tls for this host on one Ingress")
				}
				continue
			}
			switch name, leaf := b.secretFor(in, written); {
			case leaf == nil && b.Options.AssumePresent:
			case leaf == nil:
				failures = append(failures, failure{in, field, name, problem.MissingObject, leaf.Complaint(), "create it in this namespace, or wait for its issuer"})
			case leaf.Err != nil:
				failures = append(failures, failure{in, field, name, problem.UnusableObject, leaf.Complaint(), "correct it"})
			case !leaf.Covers(b.name):
				failures = append(failures, failure{in, field, name, problem.UnusableObject, "has a certificate for other hosts", "have the certificate issued for this host"})
			default:
				winner, winnersName = in, written
				b.leaf, b.Value.TLS.Certificate = leaf, in.Object.Namespace+"/"+name
				if leaf.Lost != "" {
					b.report(in, field, leaf.LostCause(), problem.Same, leaf.LostReason(name), "restore the Secret")
				}
			}
		}
	}
	served := "the default certificate"
	if winner != nil {
		served = "the certificate of " + winner.Object.String()
	}
	for _, f := range failures {
		b.report(f.in, f.field, f.cause, problem.Same, fmt.Sprintf("Secret %s %s, so %s uses %s", value.Quote(f.name), f.reason, b.name, served), f.fix)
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
		if _, leaf := b.secretFor(in, entry.SecretName); leaf != nil && leaf.Covers(b.name) {
			return i
		}
	}
	return -1
}
