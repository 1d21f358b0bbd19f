//go:build linux

package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

// latecomer is a client whose connection the present workers have accepted, and which has not yet said a word on it.
// Any further connection is an ordinary one.
func (p *proxy) latecomer(scheme string) *http.Client {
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
	h.Server = &route.Server{Directives: append(directives, route.Line("add_header", "X-Own", "server"))}
	return h
}

func forbidden(h *route.Host) *route.Host {
	h.Routes[0].Allow = []route.CIDR{netip.MustParsePrefix("192.0.2.0/24")}
	return h
}

func TestALatecomerGetsTheNewestRoutesThatItsWorkerCanServe(t *testing.T) {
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
		"a host made anew, whose server now guards it": {func(p *proxy) {
			p.apply(route.Delta{Delete: []string{"host/own.test"}})
			p.reloadWith(withServer(site("own.test"), route.Line("deny", "all")))
		}, "own.test", 307},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startProxy(t, site("a.test", buffer("9k")), site("*.wild.test"), withServer(site("own.test")))
			clients := map[string]*http.Client{"http": p.latecomer("http"), "https": p.latecomer("https")}
			c.change(p)
			for scheme, client := range clients {
				if status, answer := fetch(client, scheme+"://"+c.host+"/"); status != c.status {
					t.Errorf("%s: got %d, want %d: %.200q", scheme, status, c.status, answer)
				}
			}
		})
	}
}

func TestALatecomerSkipsNoGuard(t *testing.T) {
	t.Parallel()
	guarded := site("a.test", route.Line("deny", "all"))
	guarded.Routes[0].Guards = route.Guards{"deny"}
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
			clients, workers := map[string]*http.Client{"http": p.latecomer("http"), "https": p.latecomer("https")}, p.processes.current()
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
		h.Routes[0].Rewrite = to
		return h
	}
	p := startProxy(t, rewritten(route.Literal("/old")))
	late, settings := p.latecomer("http"), testSettings()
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

func TestALatecomerLeavesItsOldWorker(t *testing.T) {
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
			echoes, client := p.webSocket("ws://a.test/"), p.latecomer(scheme)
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

func TestALatecomerSendsNoOtherAway(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"))
	leaving, staying := p.latecomer("https"), p.latecomer("https")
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

func TestStandInsGoWithTheirWorkers(t *testing.T) {
	t.Parallel()
	// Were they kept, these copies would fill the dictionary, and it would have to grow.
	big := func(size int) *route.Host {
		h := site("big.test", buffer(fmt.Sprint(size, "k")))
		h.Routes[0].Source.Name = strings.Repeat("x", minDictionaryBytes/6)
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
	if size, copies := p.running.Load().plan.DictionaryBytes, p.world.records["host/big.test"].copies(); size != minDictionaryBytes || len(copies) != 1 {
		t.Errorf("the dictionary has %d bytes, and the host has the copies %v", size, copies)
	}
}
