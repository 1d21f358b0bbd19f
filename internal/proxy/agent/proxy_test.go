//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/route"
	_ "tidegate.dev/tidegate/test/programs"
)

// proxy is an agent with a real NGINX, on a loopback address of its own, and one backend named "web".
type proxy struct {
	*Agent
	t       *testing.T
	address string
	backend *httptest.Server
	errors  lockedBuffer
	// stop drains the agent and waits for it.
	stop func()
}

type lockedBuffer struct {
	mu sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Buffer.Write(p)
}

func testSettings() *route.Settings {
	return &route.Settings{
		Whole:             "test",
		Events:            []route.Directive{route.Line("worker_connections", "1024")},
		HTTP:              []route.Directive{route.Line("http2", "on"), route.Line("keepalive_requests", "1000000")},
		Listeners:         route.WebListeners(),
		Tuning:            route.Tuning{HTTP10: new(false)},
		Retry:             route.Retry{On: []string{"error", "timeout"}, Attempts: 3},
		Forwarding:        route.Forwarding{ForHeader: "X-Forwarded-For", HostHeader: "X-Forwarded-Host"},
		Timeouts:          route.Timeouts{Connect: 5000, Send: 60_000, Read: 60_000},
		UpstreamKeepAlive: route.KeepAlive{Connections: 32},
		Logs:              route.Logs{ErrorLevel: "warn"},
		RedirectCode:      308,
	}
}

var web = to("web")

func to(backend string) []route.BackendRef {
	return []route.BackendRef{{Target: route.Target{Backend: backend}}}
}

func backendRecord(name string, server *httptest.Server) route.Record {
	at := netip.MustParseAddrPort(server.Listener.Addr().String())
	return route.Encode(route.Key(route.KindBackend, name), &route.Backend{Endpoints: []route.Endpoint{{Address: at.Addr().String(), Port: int(at.Port())}}})
}

// recordsOf gives the hosts' own, and those of their address lists.
func recordsOf(hosts ...*route.Host) (records []route.Record) {
	for _, h := range hosts {
		records = append(records, hostRecord(h))
		for _, list := range h.AddressLists() {
			records = append(records, route.Encode(route.Key(route.KindRanges, list.ID), &list.CIDRs))
		}
	}
	return records
}

// site is a host whose one route goes to the backend, through a profile if there are directives.
func site(name string, snippet ...route.Directive) *route.Host {
	r := route.Rule{Match: route.Everything, Source: route.Ref{Namespace: "shop", Name: name}, Backends: web}
	r.Snippet = snippet
	return &route.Host{Name: name, Rules: []route.Rule{r}}
}

func hostRecord(h *route.Host) route.Record {
	return route.Encode(route.Key(route.KindHost, h.ID()), h)
}

// echo answers with the request's target, waits on /slow, asks for HTTPS on /hsts, and sends a WebSocket's messages back.
func echo(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") != "" {
		socket, err := websocket.Accept(w, r, nil)
		for err == nil {
			var message []byte
			if _, message, err = socket.Read(r.Context()); err == nil {
				err = socket.Write(r.Context(), websocket.MessageText, message)
			}
		}
		return
	}
	if r.URL.Path == "/slow" {
		time.Sleep(time.Second)
	}
	if r.URL.Path == "/hsts" {
		w.Header().Set("Strict-Transport-Security", "max-age=2")
	}
	_, _ = io.WriteString(w, r.RequestURI)
}

// freeAddress gives each proxy a loopback address, so that none can take another's ports.
var freeAddress = func() func() string {
	var mu sync.Mutex
	next := netip.AddrFrom4([4]byte{127, 77, byte(time.Now().UnixMicro()), 0})
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		next = next.Next()
		return next.String()
	}
}()

func startProxy(t *testing.T, hosts ...*route.Host) *proxy {
	t.Helper()
	return startProxyWith(t, Options{AllowLoopback: true}, testSettings(), hosts...)
}

func startProxyWith(t *testing.T, reach Options, settings *route.Settings, hosts ...*route.Host) *proxy {
	t.Helper()
	p := runAgent(t, reach)
	p.giveRecords(settings, hosts...)
	return p
}

// runAgent returns a proxy that waits for its first routes.
func runAgent(t *testing.T, reach Options) *proxy {
	t.Helper()
	root, err := nginx.FindRoot()
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{t: t, address: freeAddress(), backend: httptest.NewServer(http.HandlerFunc(echo))}
	t.Cleanup(p.backend.Close)
	p.Agent = New(Options{
		Root: root, Address: p.address, HTTPPort: 18080, HTTPSPort: 18443, StatusPort: 18254,
		Place: reach.Place, AllowLoopback: reach.AllowLoopback, OffLimits: reach.OffLimits, DrainMemory: reach.DrainMemory, StuckAfter: reach.StuckAfter, MilliCPU: reach.MilliCPU,
		DrainWait: 500 * time.Millisecond, DrainLimit: 5 * time.Second, ErrorLog: &p.errors, AccessLog: reach.AccessLog,
	})
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- p.Run(ctx) }()
	p.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		if p.stop(); t.Failed() {
			p.errors.mu.Lock()
			defer p.errors.mu.Unlock()
			t.Logf("NGINX's log:\n%.4000s", p.errors.String())
		}
	})
	return p
}

func (p *proxy) giveRecords(settings *route.Settings, hosts ...*route.Host) {
	p.t.Helper()
	records := []route.Record{
		route.Encode(route.SettingsKey, settings),
		backendRecord("web", p.backend),
		hostRecord(&route.Host{Name: route.AnyHost, Rules: []route.Rule{{Match: route.Everything}}}),
	}
	p.apply(route.Delta{Put: append(records, recordsOf(hosts...)...)})
}

func (p *proxy) apply(delta route.Delta) []route.Rejection {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	outcome, err := p.Apply(ctx, delta)
	if err != nil {
		p.t.Fatal(err)
	}
	return outcome.Rejections
}

func (p *proxy) put(hosts ...*route.Host) []route.Rejection {
	p.t.Helper()
	return p.apply(route.Delta{Put: recordsOf(hosts...)})
}

func (p *proxy) generation() int { return p.running.Load().number }

// client reaches the proxy whatever the URL's host, and calls dialled for each connection.
func (p *proxy) client(dialled func()) *http.Client {
	transport := &http.Transport{
		ForceAttemptHTTP2: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if dialled != nil {
				dialled()
			}
			_, port, _ := net.SplitHostPort(address)
			port = cmp.Or(map[string]string{"80": "18080", "443": "18443"}[port], port)
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(p.address, port))
		},
	}
	p.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// fetch gives the status and the body. It posts, because Go would hide a broken connection by repeating a GET.
func fetch(client *http.Client, url string) (int, string) {
	response, err := client.Post(url, "text/plain", strings.NewReader("x"))
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(body)
}

func (p *proxy) get(url string) (int, string) {
	client := p.client(nil)
	defer client.CloseIdleConnections()
	return fetch(client, url)
}

func (p *proxy) want(status int, url string) {
	p.t.Helper()
	if got, body := p.get(url); got != status {
		p.t.Errorf("%s: got %d, want %d: %.200s", url, got, status, body)
	}
}

func (p *proxy) eventually(what string, holds func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("never: %s", what)
		}
	}
}

// steady sends requests on kept connections until the returned function is called, which fails the test if any failed.
func (p *proxy) steady(urls ...string) (stopWithoutLoss func()) {
	ctx, cancel := context.WithCancel(p.t.Context())
	var clients sync.WaitGroup
	failures := make(chan string, len(urls))
	for _, url := range urls {
		client := p.client(nil)
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				if status, body := fetch(client, url); status != http.StatusOK {
					failures <- fmt.Sprintf("%s: %d %.200s", url, status, body)
					return
				}
			}
		})
	}
	return func() {
		p.t.Helper()
		cancel()
		clients.Wait()
		for len(failures) > 0 {
			p.t.Error(<-failures)
		}
	}
}

// webSocket opens one, and returns a check that it still echoes.
func (p *proxy) webSocket(url string) (echoes func() bool) {
	p.t.Helper()
	socket, _, err := websocket.Dial(p.t.Context(), url, &websocket.DialOptions{HTTPClient: p.client(nil)})
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = socket.CloseNow() })
	return func() bool {
		if socket.Write(p.t.Context(), websocket.MessageText, []byte("hello")) != nil {
			return false
		}
		_, message, err := socket.Read(p.t.Context())
		return err == nil && string(message) == "hello"
	}
}

func (p *proxy) status(path string) (int, string) {
	response, err := http.Get("http://" + net.JoinHostPort(p.address, "18254") + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}
