package tunnel

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tidegate.dev/tidegate/internal/route"
)

// Roots gives the system's authorities.
type Roots func() (*x509.CertPool, error)

// RootsIn reads those of NGINX's root file system, at their first use.
func RootsIn(root string) Roots {
	return sync.OnceValues(func() (*x509.CertPool, error) {
		bundle, err := os.ReadFile(filepath.Join(root, route.SystemRoots))
		if err != nil {
			return nil, err
		}
		return poolOf(bundle)
	})
}

func poolOf(bundle []byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(bundle) {
		return nil, errors.New("the CA bundle contains no certificate")
	}
	return pool, nil
}

// Config is for the connections to one backend, and offers protocols by ALPN. Ciphers and versions are Go's defaults.
func Config(t *route.BackendTLS, system Roots, protocols ...string) (*tls.Config, error) {
	// Go's own check knows one name, which is also the one that it sends.
	config := &tls.Config{InsecureSkipVerify: true, NextProtos: protocols} //nolint:gosec // VerifyConnection takes its place.
	if t.SendName {
		config.ServerName = t.Name
	}
	if t.Chain != "" {
		pair, err := tls.X509KeyPair([]byte(t.Chain), []byte(t.Key))
		if err != nil {
			return nil, fmt.Errorf("the client certificate: %w", err)
		}
		// Like NGINX, it shows the certificate whichever authorities the backend names.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	if !t.Verify {
		return config, nil
	}
	if t.CRL != "" {
		return nil, errors.New("a tunnel cannot check a revocation list")
	}
	roots, err := poolOf([]byte(t.CA))
	if t.SystemRoots {
		roots, err = system()
	}
	config.VerifyConnection = func(state tls.ConnectionState) error { return verify(t, roots, state.PeerCertificates) }
	if err != nil {
		return nil, err
	}
	return config, nil
}

func verify(t *route.BackendTLS, roots *x509.CertPool, shown []*x509.Certificate) error {
	leaf, options := shown[0], x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range shown[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := leaf.Verify(options); err != nil {
		return err
	}
	if len(t.DNSNames)+len(t.URIs) == 0 {
		return leaf.VerifyHostname(t.Name)
	}
	if slices.ContainsFunc(t.DNSNames, func(name string) bool { return holdsName(leaf, name) }) ||
		slices.ContainsFunc(leaf.URIs, func(uri *url.URL) bool { return slices.Contains(t.URIs, uri.String()) }) {
		return nil
	}
	return fmt.Errorf("the certificate has none of the subject alternative names %q", slices.Concat(t.DNSNames, t.URIs))
}

func holdsName(leaf *x509.Certificate, name string) bool {
	domain, isWildcard := strings.CutPrefix(strings.ToLower(name), "*")
	if !isWildcard {
		return leaf.VerifyHostname(name) == nil
	}
	return slices.ContainsFunc(leaf.DNSNames, func(held string) bool { return strings.HasSuffix(strings.ToLower(held), domain) })
}
