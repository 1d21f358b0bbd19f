package value

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// Blocks writes out again the PEM blocks whose type ends in suffix, and nothing else of data.
func Blocks(data []byte, suffix string) string {
	var out strings.Builder
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, suffix) {
			out.Write(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes}))
		}
	}
	return out.String()
}

// KeyPair takes the chain and the key from a TLS Secret's data, unchecked.
func KeyPair(data map[string][]byte) (chain string, key route.Secret) {
	return Blocks(data["tls.crt"], "CERTIFICATE"), route.Secret(Blocks(data["tls.key"], "PRIVATE KEY"))
}

// CheckKeyPair returns the leaf of a chain that belongs to the key. Its errors hold no key material.
func CheckKeyPair(chain string, key route.Secret) (*x509.Certificate, error) {
	if chain == "" || key == "" {
		return nil, errors.New("it needs a certificate in tls.crt and a key in tls.key, both in PEM")
	}
	pair, err := tls.X509KeyPair([]byte(chain), []byte(key))
	if err != nil {
		return nil, err
	}
	for _, issuer := range pair.Certificate[1:] {
		if _, err := x509.ParseCertificate(issuer); err != nil {
			return nil, err
		}
	}
	return pair.Leaf, nil
}

// Authority takes the CA bundle and its revocation lists from a Secret's data. Both may be empty.
func Authority(data map[string][]byte) (ca, crl string, err error) {
	ca, crl = Blocks(data["ca.crt"], "CERTIFICATE"), Blocks(data["ca.crl"], "X509 CRL")
	switch {
	case len(data["ca.crt"]) > 0 && !x509.NewCertPool().AppendCertsFromPEM([]byte(ca)):
		return "", "", errors.New("its ca.crt holds no certificate in PEM")
	case len(data["ca.crl"]) > 0 && crl == "":
		return "", "", errors.New("its ca.crl holds no revocation list in PEM")
	}
	return ca, crl, nil
}
