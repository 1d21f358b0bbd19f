//go:build linux

package agent

import (
	"bufio"
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// keyPair is a certificate that can also sign others.
type keyPair struct {
	tls.Certificate
	record route.Certificate
}

// newKeyPair has an RSA key if its subject starts with "rsa". With no signer it signs itself.
func newKeyPair(t *testing.T, signer *keyPair, subject string, names ...string) *keyPair {
	t.Helper()
	var key crypto.Signer
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if strings.HasPrefix(subject, "rsa") {
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	}
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: subject}, DNSNames: names, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: signer == nil, BasicConstraintsValid: true,
	}
	signer = cmp.Or(signer, &keyPair{Certificate: tls.Certificate{Leaf: template, PrivateKey: key}})
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	chain, secret := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
	pair, err := tls.X509KeyPair(chain, secret)
	if err != nil {
		t.Fatal(err)
	}
	return &keyPair{pair, route.Certificate{Chain: string(chain), Key: route.Secret(secret)}}
}

// putCertificate names the record as the subject.
func (p *proxy) putCertificate(subject string, names ...string) {
	p.t.Helper()
	p.apply(route.Delta{Put: []route.Record{route.Encode(route.Key(route.KindCertificate, subject), &newKeyPair(p.t, nil, subject, names...).record)}})
}

func (p *proxy) handshake(port string, config *tls.Config) (*tls.Conn, error) {
	config = config.Clone()
	config.InsecureSkipVerify = true
	conn, err := tls.Dial("tcp", net.JoinHostPort(p.address, port), config)
	if err == nil {
		p.t.Cleanup(func() { _ = conn.Close() })
		err = conn.SetDeadline(time.Now().Add(30 * time.Second))
	}
	return conn, err
}

// askOverTLS gives the status 0 for a request that has got no response.
func (p *proxy) askOverTLS(port string, config *tls.Config, host string) (status int, body string, resumed bool) {
	conn, err := p.handshake(port, config)
	if err != nil {
		return 0, err.Error(), false
	}
	defer conn.Close()
	_, _ = fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\nssl-client-verify: SUCCESS\r\nssl-client-subject-dn: CN=forged\r\n\r\n", host)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0, err.Error(), false
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text), conn.ConnectionState().DidResume
}

// oneSession offers its latest session to every server.
type oneSession struct{ session *tls.ClientSessionState }

func (s *oneSession) Get(string) (*tls.ClientSessionState, bool) { return s.session, s.session != nil }

func (s *oneSession) Put(_ string, session *tls.ClientSessionState) {
	s.session = cmp.Or(session, s.session)
}

var severalCertificates = &route.HostTLS{Certificate: "first", Others: []string{"absent", "wild", "exact", "rsa-exact"}}

// wantCertificatesByName is for a port whose host has severalCertificates.
func (p *proxy) wantCertificatesByName(port string) {
	p.t.Helper()
	p.putCertificate("first", "a.test")
	p.putCertificate("wild", "*.b.test")
	p.putCertificate("exact", "x.b.test")
	p.putCertificate("rsa-exact", "x.b.test")
	const withECDSA, withRSA = tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
	for _, c := range []struct {
		name   string
		cipher uint16
		want   string
	}{
		{"a.test", withECDSA, "first"}, {"y.b.test", withECDSA, "wild"}, {"X.b.test", withECDSA, "exact"}, {"x.b.test", withRSA, "rsa-exact"},
		{"deep.y.b.test", withECDSA, "first"}, {"", withECDSA, "first"},
	} {
		conn, err := p.handshake(port, &tls.Config{ServerName: c.name, MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{c.cipher}})
		if err != nil {
			p.t.Errorf("%q: %v", c.name, err)
		} else if got := conn.ConnectionState().PeerCertificates; len(got) != 1 || got[0].Subject.CommonName != c.want {
			p.t.Errorf("%q got %s in a chain of %d, want %s", c.name, got[0].Subject, len(got), c.want)
		}
	}
}

func TestAClientGetsTheCertificateForItsName(t *testing.T) {
	t.Parallel()
	h := siteOn(443, "_")
	h.TLS = severalCertificates
	startProxyWith(t, Options{}, listening(listener(443, route.ListenHTTPS)), h).wantCertificatesByName("18443")
}

func TestMisdirectedRequests(t *testing.T) {
	t.Parallel()
	hosts := []*route.Host{siteOn(443, "free.test")}
	for name, group := range map[string]string{"a.test": "a", "**.wild.test": "wild", "x.wild.test": "wild", "own.wild.test": "own"} {
		h := siteOn(443, name)
		h.TLS = &route.HostTLS{Group: group}
		hosts = append(hosts, h)
	}
	p := startProxyWith(t, Options{}, listening(listener(443, route.ListenHTTPS)), hosts...)
	for names, want := range map[[2]string]int{
		{"A.test", "a.test"}: 200, {"y.z.wild.test", "x.wild.test"}: 200, {"a.test", "free.test"}: 200, {"a.test", "none.test"}: 404,
		{"x.wild.test", "own.wild.test"}: 421, {"own.wild.test", "y.wild.test"}: 421, {"none.test", "a.test"}: 421, {"", "a.test"}: 421, {"free.test", "a.test"}: 421,
	} {
		if got, _, _ := p.askOverTLS("18443", &tls.Config{ServerName: names[0]}, names[1]); got != want {
			t.Errorf("handshake and Host %q: got %d, want %d", names, got, want)
		}
	}
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		config := &tls.Config{ServerName: "a.test", MaxVersion: version, ClientSessionCache: &oneSession{}}
		p.askOverTLS("18443", config, "a.test")
		for host, want := range map[string]int{"a.test": 200, "x.wild.test": 421} {
			if got, _, resumed := p.askOverTLS("18443", config, host); got != want || !resumed {
				t.Errorf("%s, %s: got %d, want %d; resumed: %v", tls.VersionName(version), host, got, want, resumed)
			}
		}
	}
}

func verifying(port int, verify string, authority *keyPair) route.Listener {
	l := listener(port, route.ListenHTTPS)
	l.ClientAuth = &route.ClientAuth{CA: authority.record.Chain, Verify: verify, Depth: 1}
	return l
}

func showing(pair *keyPair) *tls.Config {
	return &tls.Config{ServerName: "a.test", GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair.Certificate, nil }}
}

func TestAPortAsksForClientCertificates(t *testing.T) {
	t.Parallel()
	// Their names are the same, and so is the context of their sessions.
	authority, namesake := newKeyPair(t, nil, "authority"), newKeyPair(t, nil, "authority")
	good, bad, none := newKeyPair(t, authority, "good"), newKeyPair(t, namesake, "bad"), &keyPair{}
	forged := newKeyPair(t, authority, "forged")
	signed := forged.Certificate.Certificate[0]
	signed[len(signed)-1]++
	own, both, wide := siteOn(443, "own.test"), siteOn(443, "both.test"), siteOn(7003, "**.test")
	own.Server = &route.Server{Snippet: []route.Directive{route.Line("ssl_session_tickets", "on")}}
	both.Server = &route.Server{ClientAuth: verifying(0, "on", namesake).ClientAuth}
	wide.Server = both.Server
	settings := listening(verifying(443, "on", authority), verifying(7001, "on", namesake), verifying(7002, "optional_no_ca", authority), listener(7003, route.ListenHTTPS))
	settings.HTTP = append(settings.HTTP, route.Line("ssl_session_cache", "shared:SSL:1m"))
	p := startProxyWith(t, Options{}, settings, siteOn(443, "_"), siteOn(7001, "_"), siteOn(7002, "_"), own, both, wide)
	p.tell("Ssl-Client-Verify", "Ssl-Client-Subject-Dn")

	for _, c := range []struct {
		port, host string
		client     *keyPair
		status     int
		body       string
	}{
		{"18443", "a.test", good, 200, "SUCCESS;CN=good;"}, {"18443", "b.test", good, 200, "SUCCESS;CN=good;"}, {"18443", "own.test", good, 200, "SUCCESS;CN=good;"},
		{"18443", "a.test", bad, 0, ""}, {"18443", "a.test", none, 0, ""}, {"18443", "own.test", none, 0, ""}, {"18443", "both.test", good, 503, ""},
		{"17002", "a.test", good, 200, "SUCCESS;CN=good;"}, {"17002", "a.test", bad, 200, "FAILED"}, {"17002", "a.test", none, 200, "NONE;;"},
		{"17002", "a.test", forged, 200, "FAILED"}, {"18443", "a.test", forged, 0, ""},
	} {
		if status, body, _ := p.askOverTLS(c.port, showing(c.client), c.host); status != c.status || !strings.HasPrefix(body, c.body) {
			t.Errorf("%s:%s: got %d %.80q, want %d %q", c.host, c.port, status, body, c.status, c.body)
		}
	}
	p.want(0, "https://a.test/") // Over HTTP/2.

	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		config := showing(bad)
		config.MaxVersion, config.ClientSessionCache = version, &oneSession{}
		for _, port := range []string{"17001", "17003"} {
			there, _, _ := p.askOverTLS(port, config, "a.test")
			if here, _, _ := p.askOverTLS("18443", config, "a.test"); there != 200 || here != 0 {
				t.Errorf("%s: got %d on port %s, and then %d with its session", tls.VersionName(version), there, port, here)
			}
		}
	}
}

func TestAPortThatGainsClientAuthServesNoOldConnection(t *testing.T) {
	t.Parallel()
	p := startProxyWith(t, Options{}, listening(listener(443, route.ListenHTTPS)), siteOn(443, "_"))
	client := p.client(nil)
	before, _ := fetch(client, "https://a.test/")
	settings := listening(verifying(443, "on", newKeyPair(t, nil, "authority")))
	settings.Guards = route.Digest(settings.Listeners[0].ClientAuth)
	p.set(settings)
	if after, _ := fetch(client, "https://a.test/"); before != http.StatusOK || after == http.StatusOK {
		t.Errorf("got %d, and then %d", before, after)
	}
}
