package telemetry

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"sync"

	"tidegate.dev/tidegate/internal/route"
)

// certificate is parsed at the first scrape, which keeps that work out of a new pod's start.
type certificate struct {
	source route.Ref
	// facts is nil for a certificate that does not parse. The agent reports those.
	facts func() *certificateFacts
}

type certificateFacts struct {
	expires                                                 int64
	identifier, serial, organization, commonName, algorithm string
}

// SetCertificate notes a certificate for the ssl_* families. Nil deletes it. Only its leaf is kept, never its key.
func (m *Metrics) SetCertificate(name string, c *route.Certificate) {
	var leaf *pem.Block
	if c != nil {
		leaf, _ = pem.Decode([]byte(c.Chain))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if leaf == nil {
		delete(m.certificates, name)
		return
	}
	der := leaf.Bytes
	m.certificates[name] = &certificate{source: c.Source, facts: sync.OnceValue(func() *certificateFacts { return readFacts(der) })}
}

func readFacts(der []byte) *certificateFacts {
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil
	}
	serial := leaf.SerialNumber.String()
	return &certificateFacts{
		expires:      leaf.NotAfter.Unix(),
		identifier:   leaf.Issuer.SerialNumber + "-" + serial,
		serial:       serial,
		organization: cmp.Or(leaf.Issuer.Organization...),
		commonName:   leaf.Issuer.CommonName,
		algorithm:    leaf.PublicKeyAlgorithm.String(),
	}
}

func (m *Metrics) servedCertificates() map[string]*certificate {
	m.mu.Lock()
	defer m.mu.Unlock()
	served := map[string]*certificate{}
	for name, h := range m.hosts {
		if c := m.certificates[h.certificate]; c != nil {
			served[name] = c
		}
	}
	return served
}

func (m *Metrics) writeCertificates(out *exposition) {
	served := m.servedCertificates()
	var l labels
	each := func(write func(*certificate, *certificateFacts)) {
		for name, c := range served {
			if facts := c.facts(); facts != nil {
				l = l[:0].with("class", m.identity.Class, "host", name, "identifier", facts.identifier, "secret_name", c.source.Name)
				write(c, facts)
			}
		}
	}
	// As on ingress-nginx, "namespace" is the proxy's in the first family and the Secret's in the second.
	out.family("ssl_expire_time_seconds", "gauge", "When a host's certificate expires, in seconds since 1970.")
	each(func(_ *certificate, facts *certificateFacts) {
		l = l.with("namespace", m.identity.Namespace)
		out.count("", l, "", facts.expires)
	})
	out.family("ssl_certificate_info", "gauge", "Who issued a host's certificate.")
	each(func(c *certificate, facts *certificateFacts) {
		l = l.with("namespace", c.source.Namespace, "issuer_common_name", facts.commonName, "issuer_organization", facts.organization,
			"public_key_algorithm", facts.algorithm, "serial_number", facts.serial)
		out.count("", l, "", 1)
	})
}
