package route

import (
	"crypto/x509"
	"encoding/pem"
	"time"
)

// Certificate is a chain and its key, in PEM.
type Certificate struct {
	Chain string `json:"chain"`
	Key   Secret `json:"key"`
	// Source is the Secret, for metrics.
	Source Ref `json:"source,omitzero"`
}

// Leaf is the first of the chain, or nil if that does not parse.
func (c *Certificate) Leaf() *x509.Certificate {
	block, _ := pem.Decode([]byte(c.Chain))
	if block == nil {
		return nil
	}
	leaf, _ := x509.ParseCertificate(block.Bytes)
	return leaf
}

// ExpiresSoon is true in a certificate's last 14 days, or in the last third of a short life, and after its end. Issuers renew
// with a third left, so a certificate for 6 days expires soon only in its last 2.
func ExpiresSoon(notBefore, notAfter, now time.Time) bool {
	return notAfter.Sub(now) <= min(14*24*time.Hour, notAfter.Sub(notBefore)/3)
}
