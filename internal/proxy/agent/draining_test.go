//go:build linux

package agent

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

// earlyClient has a connection that the present workers have accepted, and has not yet said a word on it.
// Any further connection is an ordinary one.
func (p *proxy) earlyClient(scheme string) *http.Client {
	p.t.Helper()
	accepted := func() uint64 {
		traffic, _ := p.Stats(p.t.Context())
		return traffic.Accepted
	}
	accepted() // The agent's own connection counts too.
	before := accepted()
	silent := make(chan net.Conn, 1)
	silent <- p.send(map[string]string{"http": "18080", "https": "18443"}[scheme], "")
	p.eventually("NGINX has accepted the connection", func() bool { return accepted() > before })

	client := p.client(nil)
	transport := client.Transport.(*http.Transport)
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		select {
		case conn := <-silent:
			return conn, nil
		default:
			return dial(ctx, network, address)
		}
	}
	return client
}

// reloadWith puts hosts that need a reload, and waits until the workers from before it have been told to finish.
func (p *proxy) reloadWith(hosts ...*route.Host) {
	p.t.Helper()
	workers := p.processes.current()
	p.put(hosts...)
	p.awaitRetired(workers)
}

func (p *proxy) awaitRetired(workers []int) {
	p.t.Helper()
	for _, pid := range workers {
		p.eventually("the old worker has stopped accepting", func() bool {
			title, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			return err != nil || strings.Contains(string(title), "shutting down")
		})
	}
}

func withServer(h *route.Host, directives ...route.Directive) *route.Host {
	h.Server = &route.Server{Snippet: append(directives, route.Line("add_header", "X-Own", "server"))}
	return h
}

func forbidden(h *route.Host) *route.Host {
	h.Rules[0].Allow = route.NewRanges([]route.CIDR{netip.MustParsePrefix("192.0.2.0/24")})
	return h
}

func TestAnEarlyClientGetsTheNewestRoutesThatItsWorkerCanServe(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*proxy)
		host   string
		status int
	}{
		"two new profiles": {func(p *proxy) {
			p.reloadWith(site("a.test", buffer("10k")))
			p.reloadWith(site("a.test", buffer("11k")))
			p.locked(p.t.Context(), p.tidy)
			p.locked(p.t.Context(), p.tidy)
		}, "a.test", 200},
		"a new profile and then another change": {func(p *proxy) {
			p.reloadWith(site("a.test", buffer("10k")))
			p.put(site("a.test", buffer("10k")))
		}, "a.test", 200},
		"profiles that came with other hosts": {func(p *proxy) {
			p.reloadWith(site("b.test", buffer("10k")), site("c.test", buffer("11k")))
			p.put(site("a.test", buffer("10k")))
			p.put(site("a.test", buffer("11k")))
		}, "a.test", 200},
		"a new server and then a profile": {func(p *proxy) {
			p.reloadWith(withServer(site("a.test")))
			p.reloadWith(withServer(site("a.test", buffer("10k"))))
		}, "a.test", 200},
		"a server that is given up": {func(p *proxy) {
			p.reloadWith(site("own.test"))
			p.put(site("own.test"))
		}, "own.test", 200},
		"a guard that comes with another host's reload": {func(p *proxy) {
			p.want(200, "http://a.test/")
			p.reloadWith(forbidden(site("a.test", buffer("9k"))), site("b.test", buffer("10k")))
		}, "a.test", 403},
		"a guard, back on a profile that the worker has": {func(p *proxy) {
			p.reloadWith(site("a.test", buffer("10k")))
			p.put(forbidden(site("a.test")))
		}, "a.test", 403},
		"a guard after new settings": {func(p *proxy) {
			settings, workers := testSettings(), p.processes.current()
			settings.RedirectCode = 301
			p.apply(route.Delta{Put: []route.Record{route.Encode(route.SettingsKey, settings)}})
			p.awaitRetired(workers)
			p.put(forbidden(site("a.test", buffer("9k"))))
		}, "a.test", 403},
		"a new host with a known profile": {func(p *proxy) {
			p.reloadWith(site("b.test", buffer("9k")), site("c.test", buffer("10k")))
		}, "b.test", 200},
		"a new host with a new profile": {func(p *proxy) {
			p.reloadWith(site("b.test", buffer("10k")))
		}, "b.test", 404},
		"a new host that a wildcard served": {func(p *proxy) {
			p.reloadWith(withServer(site("new.wild.test")))
		}, "new.wild.test", 200},
		"a host whose server has gone with it": {func(p *proxy) {
			workers := p.processes.current()
			p.apply(route.Delta{Delete: []string{"host/own.test"}})
			p.awaitRetired(workers)
			p.want(404, "http://own.test/")
		}, "own.test", 200},
		"a host made anew, whose server now guards it": {func(p *proxy) {
			p.apply(route.Delta{Delete: []string{"host/own.test"}})
			p.reloadWith(withServer(site("own.test"), route.Line("deny", "all")))
		}, "own.test", 307},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startProxy(t, site("a.test", buffer("9k")), site("*.wild.test"), withServer(site("own.test")))
			clients := map[string]*http.Client{"http": p.earlyClient("http"), "https": p.earlyClient("https")}
			c.change(p)
			for scheme, client := range clients {
				if status, answer := fetch(client, scheme+"://"+c.host+"/"); status != c.status {
					t.Errorf("%s: got %d, want %d: %.200q", scheme, status, c.status, answer)
				}
			}
		})
	}
}

func TestAnEarlyClientSkipsNoGuard(t *testing.T) {
	t.Parallel()
	guarded := site("a.test", route.Line("deny", "all"))
	guarded.Rules[0].GuardIDs = route.GuardIDs{"deny"}
	settings := testSettings()
	settings.Server, settings.Guards = []route.Directive{route.Line("deny", "all")}, "deny"
	for name, record := range map[string]route.Record{
		"of a route":   hostRecord(guarded),
		"of a host":    hostRecord(withServer(site("a.test"), route.Line("deny", "all"))),
		"of the fleet": route.Encode(route.SettingsKey, settings),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startProxy(t, site("a.test"))
			clients, workers := map[string]*http.Client{"http": p.earlyClient("http"), "https": p.earlyClient("https")}, p.processes.current()
			p.apply(route.Delta{Put: []route.Record{record}})
			p.awaitRetired(workers)
			for scheme, client := range clients {
				client.CheckRedirect = nil // The old worker sends it to a new one.
				if status, answer := fetch(client, scheme+"://a.test/"); status != http.StatusForbidden {
					t.Errorf("%s: got %d: %.200q", scheme, status, answer)
				}
			}
		})
	}
}

func TestARouteWaitsForTheSettingsThatCameWithIt(t *testing.T) {
	t.Parallel()
	rewritten := func(to route.Template) *route.Host {
		h := site("a.test")
		h.Rules[0].Rewrite = to
		return h
	}
	p := startProxy(t, rewritten(route.Literal("/old")))
	late, settings := p.earlyClient("http"), testSettings()
	settings.HTTP = append(settings.HTTP, route.Directive{
		Name: "map", Args: []string{"$host", "$place"}, IsBlock: true, Block: []route.Directive{route.Line("default", "new")},
	})
	workers := p.processes.current()
	p.apply(route.Delta{Put: []route.Record{
		route.Encode(route.SettingsKey, settings), hostRecord(rewritten(route.Template{{Text: "/"}, {Variable: "place"}})),
	}})
	p.awaitRetired(workers)
	for want, client := range map[string]*http.Client{"/old": late, "/new": p.client(nil)} {
		if _, got := fetch(client, "http://a.test/"); got != want {
			t.Errorf("got %.200q, want %q", got, want)
		}
	}
}

func TestAnEarlyClientLeavesItsOldWorker(t *testing.T) {
	t.Parallel()
	answering := func(status string) *route.Host { return withServer(site("snippet.test"), route.Line("return", status)) }
	for name, c := range map[string]struct {
		url       string
		plainH2   bool
		oldRoutes int
	}{
		"HTTP/1.1":                       {"http://a.test/", false, 1},
		"HTTP/2":                         {"https://a.test/", false, 2},
		"HTTP/2 without TLS":             {"http://a.test/", true, 2},
		"HTTP/2 answered by the snippet": {"https://snippet.test/", false, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startProxy(t, site("a.test"), answering("200"))
			scheme, _, _ := strings.Cut(c.url, ":")
			echoes, client := p.webSocket("ws://a.test/"), p.earlyClient(scheme)
			if transport := client.Transport.(*http.Transport); c.plainH2 {
				transport.Protocols = new(http.Protocols)
				transport.Protocols.SetUnencryptedHTTP2(true)
			}
			p.reloadWith(site("a.test", route.Line("return", "202")), answering("202"))
			for i, want := range append(slices.Repeat([]int{200}, c.oldRoutes), 202) {
				if status, answer := fetch(client, c.url); status != want {
					t.Errorf("request %d: got %d, want %d: %.200q", i+1, status, want, answer)
				}
			}
			if !echoes() {
				t.Error("the old worker's WebSocket was cut")
			}
		})
	}
}

func TestAnEarlyClientSendsNoOtherAway(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"))
	leaving, staying := p.earlyClient("https"), p.earlyClient("https")
	p.reloadWith(site("a.test", route.Line("return", "418")))
	var got []int
	for _, client := range []*http.Client{staying, leaving, leaving, leaving, staying} {
		status, _ := fetch(client, "https://a.test/")
		got = append(got, status)
	}
	if want := []int{200, 200, 200, 418, 200}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPreviousRecordsGoWithTheirWorkers(t *testing.T) {
	t.Parallel()
	// Were they kept, these copies would fill the dictionary, and it would have to grow.
	big := func(size int) *route.Host {
		h := site("big.test", buffer(fmt.Sprint(size, "k")))
		h.Rules[0].Source.Name = strings.Repeat("x", minDictionaryBytes/6)
		return h
	}
	p := startProxy(t, site("a.test"))
	for size := 9; size < 17; size++ {
		p.put(big(size))
		p.eventually("the old workers end", func() bool { return p.processes.oldGenerations() == 0 })
		if size%2 == 0 {
			p.apply(route.Delta{Delete: []string{"host/big.test"}})
		}
	}
	for range 8 {
		p.put(big(17))
	}
	p.put(big(18))
	p.eventually("the old workers end", func() bool { return p.processes.oldGenerations() == 0 })
	p.locked(t.Context(), p.tidy)
	p.mu.Lock()
	defer p.mu.Unlock()
	if size := p.running.Load().plan.DictionaryBytes; size != minDictionaryBytes || len(p.previous) != 0 {
		t.Errorf("the dictionary has %d bytes, and the previous records %v", size, p.previous)
	}
}

func TestAnIdleConnectionOutlivesAReload(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"))
	const post = "POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 1\r\n\r\nx"
	conn := p.send("18080", post)
	reader := bufio.NewReader(conn)
	next := func() *http.Response {
		response, err := http.ReadResponse(reader, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
		return response
	}
	next()
	p.reloadWith(site("b.test", buffer("9k")))
	p.reloadWith(site("b.test", buffer("10k")))
	_, _ = io.WriteString(conn, post)
	if response := next(); response.StatusCode != http.StatusOK || !response.Close {
		t.Errorf("got %d, and the end of the connection: %v", response.StatusCode, response.Close)
	}
	p.eventually("the old workers end", func() bool { return p.processes.oldGenerations() == 0 })
}

func TestAPreviousRecordKeepsItsBackendAndItsList(t *testing.T) {
	t.Parallel()
	before, after := site("a.test", buffer("9k")), site("a.test", buffer("10k"))
	before.Rules[0].Allow, after.Rules[0].Backends = route.NewRanges([]route.CIDR{netip.MustParsePrefix("127.0.0.0/8")}), to("next")
	p := startProxy(t, before)
	early, workers := p.earlyClient("http"), p.processes.current()
	gone := []string{"backend/web", route.Key(route.KindRanges, before.Rules[0].Allow.ID)}
	p.apply(route.Delta{Put: []route.Record{hostRecord(after), backendRecord("next", p.backend)}, Delete: gone})
	p.awaitRetired(workers)
	if status, _ := fetch(early, "http://a.test/"); status != http.StatusOK {
		t.Errorf("got %d", status)
	}
	p.eventually("the old workers end", func() bool { return p.processes.oldGenerations() == 0 })
	p.locked(t.Context(), p.tidy)
	p.lane.mu.Lock()
	defer p.lane.mu.Unlock()
	if left := slices.Collect(maps.Keys(p.lane.records)); len(left) != 1 {
		t.Errorf("%v are left", left)
	}
}

func TestEarlierSettingsKeepTheirCertificateAndTheirBackend(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"))
	naming := func(name string) route.Delta {
		settings := testSettings()
		settings.DefaultCertificate, settings.DefaultTarget = name, &route.Target{Backend: name}
		return route.Delta{Put: []route.Record{
			route.Encode(route.SettingsKey, settings), backendRecord(name, p.backend),
			route.Encode(route.Key(route.KindCertificate, name), &newKeyPair(t, nil, name, "a.test").record),
		}}
	}
	p.apply(naming("first"))
	early, workers, change := p.earlyClient("https"), p.processes.current(), naming("second")
	change.Delete = []string{"backend/first", "certificate/first"}
	p.apply(change)
	p.awaitRetired(workers)
	if p.lane.backend("first") == nil {
		t.Error("the old workers have lost their default backend")
	}
	response, err := early.Get("https://a.test/")
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	if subject := response.TLS.PeerCertificates[0].Subject.CommonName; subject != "first" {
		t.Errorf("the old worker serves the certificate %q", subject)
	}
	early.CloseIdleConnections()
	p.eventually("the old workers end", func() bool { return p.processes.oldGenerations() == 0 })
	p.locked(t.Context(), p.tidy)
	if p.lane.backend("first") != nil || p.lane.certificate("first") != nil {
		t.Error("the records outlive the workers that used them")
	}
}

func TestABlockedClientLeavesItsDrainingWorker(t *testing.T) {
	t.Parallel()
	blocking := testSettings()
	blocking.BlockCIDRs = []route.CIDR{netip.MustParsePrefix("127.0.0.0/8")}
	p := startProxyWith(t, Options{}, blocking, site("a.test"))
	clients, workers := map[string]*http.Client{"http": p.earlyClient("http"), "https": p.earlyClient("https")}, p.processes.current()
	p.apply(route.Delta{Put: []route.Record{route.Encode(route.SettingsKey, testSettings())}})
	p.awaitRetired(workers)
	for scheme, client := range clients {
		fetch(client, scheme+"://a.test/")
		fetch(client, scheme+"://a.test/")
		if status, _ := fetch(client, scheme+"://a.test/"); status != http.StatusOK {
			t.Errorf("%s: the third request got %d", scheme, status)
		}
	}
}
