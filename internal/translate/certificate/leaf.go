// Package certificate checks TLS Secrets, and keeps the last good content of one that is deleted or damaged.
package certificate

import (
	"crypto/x509"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/internal/route"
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

// inPlaceOf is a good leaf as it is served instead of its Secret's present one, which is nil or has an Err.
func (l *Leaf) inPlaceOf(present *Leaf) *Leaf {
	kept := *l
	kept.Lost = present.Complaint()
	return &kept
}

// Complaint says what is wrong with a leaf that is nil or has an Err.
func (l *Leaf) Complaint() string {
	if l == nil {
		return absentSecret
	}
	return fmt.Sprintf("is unusable (%v)", l.Err)
}

// LostCause is the cause of the problem of a leaf that is Lost.
func (l *Leaf) LostCause() problem.Cause {
	if l.Lost == absentSecret {
		return problem.MissingObject
	}
	return problem.UnusableObject
}

// LostReason is its reason.
func (l *Leaf) LostReason(name string) string {
	return fmt.Sprintf("Secret %s %s, so its last good certificate is served until that expires on %s", value.Quote(name), l.Lost, l.NotAfter.UTC().Format(time.DateOnly))
}

// Covers reports whether the certificate is for a host.
func (l *Leaf) Covers(host string) bool {
	return (&x509.Certificate{DNSNames: l.names}).VerifyHostname(host) == nil
}

// Reader is an object.Reader that also checks TLS Secrets.
type Reader interface {
	object.Reader
	// Leaf is nil if there is no such Secret, and none is kept.
	Leaf(namespace, name string) *Leaf
}

// Record makes the record that a host or the settings name. It is nil if the Secret is gone.
func Record(name string, objects Reader) *route.Certificate {
	namespace, name, _ := strings.Cut(name, "/")
	leaf := objects.Leaf(namespace, name)
	if leaf == nil || leaf.Err != nil {
		return nil
	}
	certificate := &route.Certificate{Source: route.Ref{Kind: object.Secret, Namespace: namespace, Name: name}}
	certificate.Chain, certificate.Key = value.KeyPair(leaf.Secret.Data)
	return certificate
}
