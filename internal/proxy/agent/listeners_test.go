//go:build linux

package agent

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

// listener has a table of its own. Its pod's port is 10000 higher, but for the two that the proxy is started with.
func listener(port int, protocol route.ListenerProtocol) route.Listener {
	l := route.Listener{Port: port, Protocol: protocol, Table: strconv.Itoa(port)}
	if port != 80 && port != 443 {
		l.PodPort = 10000 + port
	}
	return l
}

func listening(listeners ...route.Listener) *route.Settings {
	settings := testSettings()
	settings.Listeners = listeners
	return settings
}

func siteOn(port int, name string) *route.Host {
	h := site(name)
	h.Table = strconv.Itoa(port)
	return h
}

func (p *proxy) set(settings *route.Settings, hosts ...*route.Host) {
	p.t.Helper()
	if rejections := p.apply(route.Delta{Put: append(recordsOf(hosts...), route.Encode(route.SettingsKey, settings))}); len(rejections) > 0 {
		p.t.Fatal(rejections)
	}
}

// tell makes the backend "web" respond with some of the request's headers.
func (p *proxy) tell(headers ...string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, name := range headers {
			_, _ = io.WriteString(w, strings.Join(r.Header.Values(name), ",")+";")
		}
	}))
	p.t.Cleanup(server.Close)
	p.apply(route.Delta{Put: []route.Record{backendRecord("web", server)}})
}

func TestPortsComeAndGoWithoutLoss(t *testing.T) {
	t.Parallel()
	p := startProxyWith(t, Options{}, listening())
	if traffic, err := p.Stats(t.Context()); !p.Ready() || err != nil || traffic.Workers != 1 || len(p.Ports()) != 0 {
		t.Fatalf("with no port: ready %v, ports %v, error %v", p.Ready(), p.Ports(), err)
	}
	plain, secure := listener(7001, route.ListenHTTP), listener(7002, route.ListenHTTPS)
	p.set(listening(plain, secure), siteOn(7001, "a.test"), siteOn(7002, "**.test"))
	p.want(http.StatusNotFound, "http://b.test:17001/")
	p.want(http.StatusNotFound, "https://b.example:17002/")

	stop := p.steady("http://a.test:17001/", "https://a.b.test:17002/")
	p.set(listening(plain, secure, listener(80, route.ListenHTTPS), listener(443, route.ListenHTTP)), siteOn(80, "_"), siteOn(443, "_"))
	p.want(http.StatusOK, "https://c.test:80/")
	p.want(http.StatusOK, "http://c.test:443/")
	if got := fmt.Sprint(p.Ports()); got != "[17001 17002 18080 18443]" {
		t.Errorf("the queues of %s are watched", got)
	}
	p.set(listening(plain, secure))
	p.want(0, "http://c.test:443/")
	stop()

	client := p.client(nil)
	client.Transport.(*http.Transport).Protocols = new(http.Protocols)
	client.Transport.(*http.Transport).Protocols.SetUnencryptedHTTP2(true)
	if status, body := fetch(client, "http://a.test:17001/"); status != http.StatusOK {
		t.Errorf("h2c: %d %s", status, body)
	}
}

func TestBackendsHearOfTheListenersPort(t *testing.T) {
	t.Parallel()
	const proxyLine, forwarded = "PROXY TCP4 192.0.2.1 192.0.2.2 999 %d\r\n", "X-Forwarded-For: 192.0.2.3\r\n"
	for name, c := range map[string]struct {
		line, header string
		change       func(*route.Settings)
		client       string
	}{
		"directly":           {change: func(*route.Settings) {}, client: "127."},
		"with a request ID":  {header: "X-Request-ID: 1\r\n", change: func(*route.Settings) {}, client: "127."},
		"beside passthrough": {header: "X-Request-ID: 1\r\n", change: func(s *route.Settings) { s.Listen.Passthrough = true }, client: "127."},
		"PROXY":              {line: proxyLine, change: func(s *route.Settings) { s.Listen.ProxyProtocol = true }, client: "192.0.2.1"},
		"headers":            {header: forwarded, change: func(s *route.Settings) { s.Forwarding.UseHeaders = true }, client: "192.0.2.3"},
		"PROXY and headers": {line: proxyLine, header: forwarded, client: "192.0.2.3",
			change: func(s *route.Settings) { s.Listen.ProxyProtocol, s.Forwarding.UseHeaders = true, true }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings := listening(listener(7001, route.ListenHTTP), listener(443, route.ListenHTTP))
			settings.Forwarding.Trusted = []route.CIDR{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("192.0.2.1/32")}
			settings.HTTP = append(settings.HTTP, route.Line("more_set_headers", "Port: $server_port"))
			c.change(settings)
			p := startProxyWith(t, Options{}, settings, siteOn(7001, "_"), siteOn(443, "_"))
			p.tell("X-Forwarded-Port", "X-Forwarded-Proto", "X-Real-IP")
			for port, podPort := range map[string]string{"7001": "17001", "443": "18443"} {
				request := strings.Replace(c.line, "%d", port, 1) + "GET / HTTP/1.1\r\nHost: a.test\r\n" + c.header + "\r\n"
				response, err := http.ReadResponse(bufio.NewReader(p.send(podPort, request)), nil)
				if err != nil {
					t.Fatal(err)
				}
				body, _ := io.ReadAll(response.Body)
				_ = response.Body.Close()
				if !strings.HasPrefix(string(body), port+";http;"+c.client) || response.Header.Get("Port") != port {
					t.Errorf("port %s: the backend got %q, and $server_port is %q", port, body, response.Header.Get("Port"))
				}
			}
		})
	}
}
