package scenario

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/url"
	"time"
)

// Keys are a case's certificates, by name.
type Keys map[string]*Key

// Key is a certificate with its issuers' after it, and its private key.
type Key struct {
	tls.Certificate
	pkcs8 []byte
}

// Issue makes the case's certificates.
func (c *Case) Issue() (Keys, error) {
	keys := Keys{}
	for _, certificate := range c.Certificates {
		issuer := keys[certificate.Issuer]
		if issuer == nil && certificate.Issuer != "" {
			return nil, fmt.Errorf("certificate %s: its issuer %s must come before it", certificate.Name, certificate.Issuer)
		}
		key, err := issue(certificate, issuer)
		if err != nil {
			return nil, fmt.Errorf("certificate %s: %w", certificate.Name, err)
		}
		keys[certificate.Name] = key
	}
	return keys, nil
}

func issue(c Certificate, issuer *Key) (*Key, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: c.Name}, DNSNames: c.Hosts, IsCA: c.CA, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().AddDate(0, 0, 90),
	}
	for _, text := range c.URIs {
		uri, err := url.Parse(text)
		if err != nil {
			return nil, err
		}
		template.URIs = append(template.URIs, uri)
	}
	signer := tls.Certificate{Leaf: template, PrivateKey: private}
	if issuer != nil {
		signer = issuer.Certificate
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, private.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	key := &Key{Certificate: tls.Certificate{Certificate: append([][]byte{der}, signer.Certificate...), PrivateKey: private}}
	if key.Leaf, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	key.pkcs8, err = x509.MarshalPKCS8PrivateKey(private)
	return key, err
}

func (k *Key) secret(c Certificate) tree {
	encode := func(kind string, blocks ...[]byte) string {
		var text []byte
		for _, block := range blocks {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: block})...)
		}
		return base64.StdEncoding.EncodeToString(text)
	}
	chain := k.Certificate.Certificate
	metadata := tree{"name": c.Name, "namespace": cmp.Or(c.Namespace, "default")}
	if c.ConfigMap {
		return object("v1", "ConfigMap", metadata, tree{"data": tree{"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: chain[0]}))}})
	}
	kind, data := "Opaque", tree{"ca.crt": encode("CERTIFICATE", chain...)}
	if !c.CA {
		kind, data = "kubernetes.io/tls", tree{"tls.crt": encode("CERTIFICATE", chain...), "tls.key": encode("PRIVATE KEY", k.pkcs8)}
		if len(chain) > 1 {
			data["ca.crt"] = encode("CERTIFICATE", chain[1:]...)
		}
	}
	return object("v1", "Secret", metadata, tree{"type": kind, "data": data})
}
