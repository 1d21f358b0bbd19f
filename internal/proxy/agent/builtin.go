//go:build linux

package agent

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// The built-in certificates are for names that have none.

func writeDefaultCertificate(path string) error {
	pair, err := selfSigned(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if err != nil {
		return err
	}
	return os.WriteFile(path, pair, 0o600)
}

// serveRSACertificate writes one to each connection. Its key would delay a small pod's start by a second, so it is made when
// a handshake first needs it.
func serveRSACertificate(socket string) (stop func(), err error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	pair := sync.OnceValues(func() ([]byte, error) { return selfSigned(rsa.GenerateKey(rand.Reader, 2048)) })
	go func() {
		for {
			connection, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(retryInterval)
				continue
			}
			content, _ := pair()             // The worker logs that it got none,
			_, _ = connection.Write(content) // and asks again.
			_ = connection.Close()
		}
	}()
	return func() { _ = listener.Close() }, nil
}

// selfSigned returns a certificate and its key, in PEM.
func selfSigned[Key crypto.Signer](key Key, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Tidegate default certificate"},
		DNSNames:    []string{"ingress.local"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if _, isRSA := key.Public().(*rsa.PublicKey); isRSA {
		template.KeyUsage |= x509.KeyUsageKeyEncipherment
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), err
}
