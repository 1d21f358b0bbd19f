//go:build linux

package agent

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// greeter says its name to each connection, and then sends back what it gets. With a config it speaks TLS.
func greeter(t *testing.T, name, address string, config *tls.Config) route.Endpoint {
	t.Helper()
	server, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	if config != nil {
		server = tls.NewListener(server, config)
	}
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.WriteString(conn, name+"\n")
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return endpointAt(server.Addr())
}

func endpointAt(address net.Addr) route.Endpoint {
	at := netip.MustParseAddrPort(address.String())
	return route.Endpoint{Address: at.Addr().String(), Port: int(at.Port())}
}

func (p *proxy) putBackend(name string, endpoints ...route.Endpoint) {
	p.t.Helper()
	p.apply(route.Delta{Put: []route.Record{route.Encode(route.Key(route.KindBackend, name), &route.Backend{Endpoints: endpoints})}})
}

// streamOn shares a port's connections equally among backends.
func streamOn(port int, name string, backends ...string) *route.Host {
	h := &route.Host{Name: name, Table: strconv.Itoa(port), Stream: &route.StreamRoute{Source: route.Ref{Kind: "TCPRoute", Namespace: "shop", Name: "db"}}}
	for _, backend := range backends {
		h.Stream.Backends = append(h.Stream.Backends, route.StreamBackend{Backend: backend, Weight: 1})
	}
	return h
}

// greeting is "closed" for a reset or an end of file.
func greeting(conn net.Conn, err error) string {
	var text string
	if err == nil {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
		text, err = bufio.NewReader(conn).ReadString('\n')
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return "closed"
	} else if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(text)
}

func (p *proxy) greetings(count int, port string) map[string]int {
	got := map[string]int{}
	for range count {
		got[greeting(net.Dial("tcp", net.JoinHostPort(p.address, port)))]++
	}
	return got
}

func (p *proxy) wantGreeting(when, want string) {
	p.t.Helper()
	if got := p.greetings(20, "17001"); got[want] != 20 {
		p.t.Errorf("%s: got %v, want %s", when, got, want)
	}
}

func TestTCPRoutesAreData(t *testing.T) {
	t.Parallel()
	p := startProxyWith(t, Options{AllowLoopback: true}, listening(listener(7001, route.ListenTCP)))
	first, a, b := p.generation(), greeter(t, "a", "127.0.0.1:0", nil), greeter(t, "b", "127.0.0.1:0", nil)
	p.wantGreeting("with no route", "closed")
	p.put(streamOn(7001, "_", "db"))
	p.wantGreeting("with no backend", "closed")
	p.putBackend("db", a)
	p.wantGreeting("with an endpoint", "a")

	held := p.send("17001", "")
	if _, err := io.ReadFull(held, make([]byte, len("a\n"))); err != nil {
		t.Fatal(err)
	}
	p.putBackend("db", b)
	p.wantGreeting("with another", "b")
	_, _ = io.WriteString(held, "hello")
	_ = held.(*net.TCPConn).CloseWrite()
	if got, err := io.ReadAll(held); string(got) != "hello" {
		t.Errorf("a connection from before got %q, and error %v", got, err)
	}
	p.putBackend("db", b, route.Endpoint{Address: p.address, Port: b.Port})
	p.wantGreeting("beside one that refuses", "b")
	p.apply(route.Delta{Put: []route.Record{route.Encode(route.Key(route.KindBackend, "db"), &route.Backend{External: &a})}})
	p.wantGreeting("with an external name", "a")

	p.putBackend("db", a, b)
	p.putBackend("idle", greeter(t, "idle", "127.0.0.1:0", nil))
	h := streamOn(7001, "_", "db", "", "idle")
	h.Stream.Backends[0].Weight, h.Stream.Backends[2].Weight = 4, 0
	p.put(h)
	// Each bound is more than six standard deviations away.
	if got := p.greetings(1000, "17001"); len(got) != 3 || got["a"] < 300 || got["b"] < 300 || got["closed"] < 120 {
		t.Errorf("two endpoints with four fifths: got %v", got)
	}
	p.apply(route.Delta{Delete: []string{route.Key(route.KindHost, h.ID())}})
	p.wantGreeting("after the route", "closed")
	if p.generation() != first {
		t.Error("NGINX has reloaded")
	}

	p.putBackend("db", a)
	p.put(streamOn(7001, "_", "db"))
	p.running.Load().master.Kill()
	p.eventually("a new master", func() bool { return p.generation() != first && p.Ready() })
	p.wantGreeting("under a new master", "a")
}

func TestStreamsKeepToTheirAddressLists(t *testing.T) {
	t.Parallel()
	settings := listening(listener(7001, route.ListenTCP), listener(7002, route.ListenTLS))
	settings.Listen.ProxyProtocol, settings.Forwarding.Trusted = true, []route.CIDR{netip.MustParsePrefix("127.0.0.0/8")}
	plain, secure := streamOn(7001, "_", "db"), streamOn(7002, "_", "db")
	plain.Stream.Allow = []route.CIDR{netip.MustParsePrefix("192.0.2.0/25"), netip.MustParsePrefix("2001:db8::/33")}
	plain.Stream.Deny = []route.CIDR{netip.MustParsePrefix("192.0.2.4/31")}
	secure.Stream.Allow, secure.Stream.Deny, secure.Stream.Terminate = plain.Stream.Allow, plain.Stream.Deny, true
	p := startProxyWith(t, Options{}, settings, plain, secure)
	p.putBackend("db", greeter(t, "open", "127.0.0.1:0", nil))
	for client, want := range map[string]string{
		"192.0.2.127": "open", "192.0.2.128": "closed", "192.0.2.5": "closed", "192.0.2.6": "open", "32.1.13.184": "closed",
		"2001:db8::1": "open", "2001:db8:8000::1": "closed", "::ffff:192.0.2.5": "closed", "::ffff:192.0.2.6": "open",
	} {
		line := "PROXY TCP4 " + client + " 192.0.2.200 999 7001\r\n"
		if strings.Contains(client, ":") {
			line = "PROXY TCP6 " + client + " 2001:db8::2 999 7001\r\n"
		}
		overTLS := greeting(tls.Client(p.send("17002", line), &tls.Config{InsecureSkipVerify: true}), nil)
		if got := greeting(p.send("17001", line), nil); got != want || overTLS != want {
			t.Errorf("%s: got %q, and over TLS %q, want %q", client, got, overTLS, want)
		}
	}
}

func TestUDPFlowsStayWithTheirBackend(t *testing.T) {
	t.Parallel()
	udp := route.Listener{Port: 7001, PodPort: 17001, Protocol: route.ListenUDP, Table: "7001/udp"}
	p := startProxyWith(t, Options{}, listening(udp, listener(7001, route.ListenTCP)))
	for _, name := range []string{"a", "b"} {
		server, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Close() })
		go func() {
			for _, peer, err := server.ReadFrom(make([]byte, 16)); err == nil; _, peer, err = server.ReadFrom(make([]byte, 16)) {
				for range 3 {
					_, _ = server.WriteTo([]byte(name), peer)
				}
			}
		}()
		at := endpointAt(server.LocalAddr())
		p.putBackend(name, map[string][]route.Endpoint{"a": {at}, "b": {at, at}}[name]...) // Several go by a name.
	}
	flowTo := func(backend string) net.Conn {
		h := streamOn(0, "_", backend)
		h.Table = udp.Table
		p.put(h)
		flow, err := net.Dial("udp", net.JoinHostPort(p.address, "17001"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = flow.Close() })
		return flow
	}
	want := func(flow net.Conn, responses string) {
		t.Helper()
		_ = flow.SetDeadline(time.Now().Add(10 * time.Second))
		_, _ = flow.Write([]byte("?"))
		got := make([]byte, len(responses))
		if _, err := io.ReadFull(flow, got); string(got) != responses {
			t.Errorf("got %q and error %v, want %q", got, err, responses)
		}
	}
	first := flowTo("a")
	want(first, "aaa")
	want(flowTo("b"), "bbb")
	want(first, "aaa")
	p.wantGreeting("TCP on the same port", "closed")
}

func TestATLSPortGoesByName(t *testing.T) {
	t.Parallel()
	ended := streamOn(443, "**.test", "plain")
	ended.Stream.Terminate = true
	hosts := []*route.Host{ended, streamOn(443, "**.through.test", "secure"), siteOn(443, "web.through.test"), streamOn(443, "empty.test"), streamOn(443, "shut.test", "")}
	p := startProxyWith(t, Options{}, listening(listener(443, route.ListenHTTPS)), hosts...)
	p.set(listening(listener(443, route.ListenTLS)))
	first := p.generation()
	p.putBackend("plain", greeter(t, "plain", "127.0.0.1:0", nil))
	p.putBackend("secure", greeter(t, "secure", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{newKeyPair(t, nil, "backend").Certificate}}))
	for name, want := range map[string]string{
		"a.test": "plain", "through.test": "plain", "A.b.through.test": "secure", "empty.test": "closed", "shut.test": "closed",
		"a.example": "closed", "": "closed", "../default.pem": "closed",
	} {
		if got := greeting(p.handshake("18443", &tls.Config{ServerName: name})); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
	p.want(http.StatusOK, "https://web.through.test/")
	p.tell("X-Forwarded-Port", "X-Forwarded-Proto")
	if _, body := p.get("https://web.through.test/"); body != "443;https;" {
		t.Errorf("the backend got %q", body)
	}

	rest := streamOn(443, "_", "plain")
	rest.Stream.Terminate, rest.TLS, ended.TLS = true, severalCertificates, severalCertificates
	p.put(rest, ended)
	p.wantCertificatesByName("18443")
	if p.generation() != first {
		t.Error("NGINX has reloaded")
	}

	// This connection's worker has closed its listeners by the time that the handshake arrives.
	early := p.send("18443", "")
	greeting(p.handshake("18443", &tls.Config{})) // It is accepted after that one.
	p.set(listening(listener(443, route.ListenTLS), listener(80, route.ListenHTTP)))
	if got := greeting(tls.Client(early, &tls.Config{ServerName: "a.through.test", InsecureSkipVerify: true}), nil); got != "secure" {
		t.Errorf("a connection from before a reload got %q", got)
	}
}

func TestTerminatedStreamsAreEncryptedAgain(t *testing.T) {
	t.Parallel()
	authority := newKeyPair(t, nil, "authority")
	p := startProxyWith(t, Options{}, listening(listener(443, route.ListenTLS)))
	first := p.generation()
	at := greeter(t, "secure", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{newKeyPair(t, authority, "db", "db.test").Certificate}})
	p.putBackend("db", at, route.Endpoint{Address: p.address, Port: at.Port})
	p.putCertificate("front", "a.test")
	for _, c := range []struct {
		trust route.BackendTLS
		want  string
	}{
		{route.BackendTLS{CA: authority.record.Chain, Name: "other.test"}, "closed"},
		{route.BackendTLS{CA: "none", Name: "db.test"}, "closed"},
		{route.BackendTLS{SystemRoots: true, Name: "db.test"}, "closed"},
		{route.BackendTLS{CA: authority.record.Chain, Name: "db.test"}, "secure"},
		{route.BackendTLS{CA: authority.record.Chain, Name: "other.test", DNSNames: []string{"db.test"}}, "secure"},
	} {
		h := streamOn(443, "a.test", "db")
		c.trust.Verify, h.TLS, h.Stream.Terminate, h.Stream.Backends[0].TLS = true, &route.HostTLS{Certificate: "front"}, true, &c.trust
		p.put(h)
		p.putCertificate("front", "a.test")
		p.tidyStreams()
		p.tidyStreams()
		for range 10 {
			if got := greeting(p.handshake("18443", &tls.Config{ServerName: "a.test"})); got != c.want {
				t.Fatalf("%s %v: got %q, want %q", c.trust.Name, c.trust.DNSNames, got, c.want)
			}
		}
	}
	keys, _ := filepath.Glob(p.program.Layout.In(streamKeysFolder, "*"))
	sockets, _ := filepath.Glob(p.program.Layout.In("s????????????????.tls"))
	if len(keys) != 1 || len(sockets) != 1 || p.generation() != first {
		t.Errorf("%d keys and %d tunnels are left, in generation %d", len(keys), len(sockets), p.generation())
	}
}

func TestStreamsAreLoggedAndCounted(t *testing.T) {
	t.Parallel()
	var log lockedBuffer
	settings := listening(listener(7001, route.ListenTCP), listener(7002, route.ListenTLS))
	settings.Logs.StreamFormat, settings.StreamTimeout = `{"status":$status}`, "200ms"
	open, closed := streamOn(7001, "_", "db"), streamOn(7002, "a.test")
	closed.Stream.Source.Kind = "TLSRoute"
	p := startProxyWith(t, Options{AccessLog: &log}, settings, open, closed)
	p.putBackend("db", greeter(t, "a", "127.0.0.1:0", nil))
	if got, err := io.ReadAll(p.send("17001", "hello")); string(got) != "a\nhello" || err != nil {
		t.Errorf("a quiet connection got %q, and error %v", got, err)
	}
	greeting(p.handshake("17002", &tls.Config{ServerName: "a.test"}))
	has := func(series string) bool {
		_, metrics := p.status("/metrics")
		return strings.Contains(strings.ReplaceAll(metrics, `controller_class="",controller_namespace="",controller_pod="",`, ""), "\ntidegate_stream_"+series)
	}
	for _, series := range []string{
		`connections_total{kind="TCPRoute",name="db",namespace="shop",status="200"} 1`, `connections_total{kind="TLSRoute",name="db",namespace="shop",status="403"} 1`,
		`received_bytes_total{kind="TCPRoute",name="db",namespace="shop"} 5`, `sent_bytes_total{kind="TCPRoute",name="db",namespace="shop"} 7`,
	} {
		p.eventually(series, func() bool { return has(series) })
	}
	p.eventually("both lines", func() bool {
		log.mu.Lock()
		defer log.mu.Unlock()
		return strings.Contains(log.String(), `{"status":200,"route":"TCPRoute shop/db"}`) && strings.Contains(log.String(), `{"status":403,"route":"TLSRoute shop/db"}`)
	})
	p.apply(route.Delta{Delete: []string{route.Key(route.KindHost, open.ID())}})
	if has(`sent_bytes_total{kind="TCPRoute"`) {
		t.Error("a deleted route has kept its series")
	}
}
