//go:build linux

package agent

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// secured is the TLS of a backend that is backend.test and spiffe://test/backend, and the authority that says so.
func secured(t *testing.T) (*tls.Config, *keyPair) {
	authority := newKeyPair(t, nil, "authority")
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		DNSNames: []string{"backend.test"}, URIs: []*url.URL{{Scheme: "spiffe", Host: "test", Path: "/backend"}}, NotAfter: time.Now().Add(time.Hour),
	}, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, ClientAuth: tls.RequestClientCert}, authority
}

func trusting(authority *keyPair, name string) *route.BackendTLS {
	return &route.BackendTLS{CA: authority.record.Chain, Verify: true, VerifyDepth: 4, Name: name, SendName: true}
}

// everyWay serves a handler as the backends "plain" and "secure", and gives each transport to them.
func (p *proxy) everyWay(handler http.HandlerFunc) []route.Copy {
	config, authority := secured(p.t)
	p.serve("plain", nil, handler)
	p.serve("secure", config, handler)
	plain, secure, trust := route.Target{Backend: "plain"}, route.Target{Backend: "secure"}, trusting(authority, "backend.test")
	return []route.Copy{
		{Target: plain, Share: 1}, {Target: plain, Share: 1, Transport: route.Transport{Protocol: route.GRPC}},
		{Target: secure, Share: 1, Transport: route.Transport{Protocol: route.HTTPS, TLS: trust}},
		{Target: secure, Share: 1, Transport: route.Transport{Protocol: route.GRPCS, TLS: trust}},
	}
}

func TestABackendHasToShowOneOfItsNames(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	config, authority := secured(t)
	p.serve("secure", config, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Proto+" "+r.TLS.ServerName+" "+strconv.Itoa(len(r.TLS.PeerCertificates)))
	})
	client := newKeyPair(t, authority, "client")
	// The first of each pair of cases leaves a connection in the pool.
	for i, c := range []struct {
		change func(*route.BackendTLS)
		want   string
	}{
		{func(b *route.BackendTLS) { b.URIs = []string{"spiffe://test/other", "spiffe://test/backend"} }, "sent.test 0"},
		{func(b *route.BackendTLS) { b.URIs, b.Name = []string{"spiffe://test/other"}, "backend.test" }, ""},
		{func(b *route.BackendTLS) {
			b.DNSNames, b.Chain, b.Key = []string{"*.test"}, client.record.Chain, client.record.Key
		}, "sent.test 1"},
		{func(b *route.BackendTLS) { b.DNSNames = []string{"other.test", "*.backend.test"} }, ""},
		{func(b *route.BackendTLS) { b.DNSNames = []string{"backend.test"} }, "sent.test 0"},
		{func(b *route.BackendTLS) { b.DNSNames, b.SystemRoots = []string{"backend.test"}, true }, ""},
		{func(b *route.BackendTLS) { b.Name = "backend.test" }, "backend.test 0"},
		{func(b *route.BackendTLS) { b.Name, b.SystemRoots = "backend.test", true }, ""},
	} {
		for protocol, proto := range map[route.Protocol]string{route.HTTPS: "HTTP/1.1 ", route.GRPCS: "HTTP/2.0 "} {
			backends := over(protocol, "secure")
			backends[0].Transport.TLS = trusting(authority, "sent.test")
			c.change(backends[0].Transport.TLS)
			p.route(route.Rule{Backends: backends})
			for range 2 {
				if got := p.visit("/"); c.want == "" && got.StatusCode != http.StatusBadGateway || c.want != "" && got.text != proto+c.want {
					t.Errorf("case %d over %s: got %d %.40q", i, protocol, got.StatusCode, got.text)
				}
			}
		}
	}
}

func TestOnlyTheAuthorizers200Admits(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	p.serve("report", nil, report)
	questions := make(chan heard, 100)
	ways := p.everyWay(func(w http.ResponseWriter, r *http.Request) {
		questions <- hear(r)
		status, _ := strconv.Atoi(r.Header.Get("Authorization"))
		w.Header()["X-User"], w.Header()["X-Other"], w.Header()["Set-Cookie"] = []string{"ann"}, []string{"1"}, []string{"a=1", "b=2"}
		w.WriteHeader(cmp.Or(status, 401))
		_ = http.NewResponseController(w).Flush()
		_, _ = io.WriteString(w, "why")
	})
	first := p.generation()
	var r route.Rule
	for i, way := range ways {
		r = route.Rule{Backends: to("report")}
		r.Authorizer = &route.Authorizer{
			Target: way.Target, Transport: way.Transport, Path: "/check/", MaxBody: 50_000,
			Headers: []route.HeaderName{"X-Told", "X-Forwarded-For"}, ResponseHeaders: []route.HeaderName{"X-User", "X-Role"},
		}
		if i%2 == 1 {
			r.ExternalAuth, r.SatisfyAny = &route.ExternalAuth{URL: route.Literal(p.backend.URL)}, false
		}
		p.route(r)
		body := strings.Repeat("x", 50_000)
		got := p.call("https", "PUT", "/a%2Fb?c", io.MultiReader(strings.NewReader(body)),
			"Authorization", "200", "X-Told", "1", "X-Untold", "1", "X-User", "root", "X-Role", "root", "X-Forwarded-For", "192.0.2.1")
		if got.heard.Body != body {
			t.Fatalf("way %d: got %d %.200s", i, got.StatusCode, got.text)
		}
		wantHeaders(t, "the backend", got.heard.Header, "X-User", "ann", "X-Role", "", "X-Other", "")
		question := <-questions
		wantHeaders(t, "the authorizer", question.Header, "X-Told", "1", "X-Untold", "", "X-Forwarded-For", "127.0.0.1")
		if question.Method != http.MethodPut || question.Target != "/check/a%2Fb?c" || question.Host != "a.test" || question.Body != body {
			t.Errorf("way %d: it was asked %s %s %s with %d bytes", i, question.Method, question.Host, question.Target, len(question.Body))
		}
		for _, status := range []int{202, 302, 403, 500} {
			got := p.visit("/", "Authorization", strconv.Itoa(status))
			if <-questions; got.StatusCode != status || got.text != "why" || len(got.Cookies()) != 2 {
				t.Errorf("way %d: %d came as %d %.40q", i, status, got.StatusCode, got.text)
			}
		}
		for _, large := range []io.Reader{strings.NewReader(body + "x"), io.MultiReader(strings.NewReader(body + "x"))} {
			if got := p.call("http", "PUT", "/", large, "Authorization", "200"); got.StatusCode != http.StatusRequestEntityTooLarge {
				t.Errorf("way %d: a larger body got %d", i, got.StatusCode)
			}
		}
	}
	want := func(status int, target, authorization string) {
		t.Helper()
		if p.route(r); p.visit(target, "Authorization", authorization).StatusCode != status {
			t.Errorf("%s with %s did not get %d", target, authorization, status)
		}
	}
	want(400, "/..;/open", "200")
	if p.generation() != first {
		t.Error("NGINX reloaded")
	}
	r.SatisfyAny = true
	want(403, "/", "403")
	want(200, "/", "200")
	r.Backends, r.Respond = nil, &route.Response{Status: 301, Location: route.Literal("https://b.test")}
	want(403, "/", "403")
	want(301, "/", "200")
	r.Authorizer.Transport.TLS.Name = "other.test"
	want(503, "/", "200")
	r.Authorizer.Backend = "absent"
	want(503, "/", "200")
}

func TestABrokenResponseOfTheAuthorizerRefuses(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	const ok = "HTTP/1.1 200 OK\r\n"
	texts := []string{
		"HTTP/1.1 103 Early\r\n\r\nHTTP/1.0 200\r\n\r\nto the end", "", "200\r\n\r\n", "HTTP/1.1 2000 OK\r\n\r\n", ok, ok + "a b: c\r\n\r\n", ok + "a: b\nc\r\n\r\n",
		ok + "Content-Length: 5\r\n\r\nx", ok + "Content-Length: -1\r\n\r\n", ok + "Transfer-Encoding: chunked\r\n\r\nz\r\n",
		ok + strings.Repeat("a: b\r\n", 300) + "\r\n", ok + strings.Repeat("a", 1<<20),
	}
	p.serve("raw", nil, func(w http.ResponseWriter, r *http.Request) {
		at, _ := strconv.Atoi(r.URL.Path[1:])
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, texts[at])
			_ = conn.Close()
		}
	})
	p.route(route.Rule{Backends: web, Guards: route.Guards{Authorizer: &route.Authorizer{Target: route.Target{Backend: "raw"}}}})
	p.want(200, "http://a.test/0")
	for i := 1; i < len(texts); i++ {
		p.want(503, "http://a.test/"+strconv.Itoa(i))
	}
}
