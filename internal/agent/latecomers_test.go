//go:build linux

package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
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

func TestALatecomerIsServedByItsOldWorker(t *testing.T) {
	t.Parallel()
	rewritten := func(h *route.Host) *route.Host {
		h.Routes[0].Rewrite = route.Literal("/new")
		return h
	}
	ownServer := func(h *route.Host) *route.Host {
		h.Server = &route.Server{Directives: []route.Directive{route.Line("add_header", "X-Own", "server")}}
		return h
	}
	for name, c := range map[string]struct {
		change       func(*proxy)
		host, answer string
		status       int
	}{
		"two new profiles": {
			change: func(p *proxy) {
				p.reloadWith(site("a.test", buffer("10k")))
				p.reloadWith(site("a.test", buffer("11k")))
			},
			host: "a.test", status: 200, answer: "/",
		},
		"a new profile and then a value": {
			change: func(p *proxy) {
				p.reloadWith(site("a.test", buffer("10k")))
				p.put(rewritten(site("a.test", buffer("10k"))))
			},
			host: "a.test", status: 200, answer: "/",
		},
		"a profile that came with another host": {
			change: func(p *proxy) {
				p.reloadWith(site("b.test", buffer("10k")), site("c.test", buffer("11k")))
				p.put(site("a.test", buffer("10k")))
				p.put(site("a.test", buffer("11k")))
			},
			host: "a.test", status: 200, answer: "/",
		},
		"a new server and then a profile": {
			change: func(p *proxy) {
				p.reloadWith(ownServer(site("a.test")))
				p.reloadWith(ownServer(site("a.test", buffer("10k"))))
			},
			host: "a.test", status: 200, answer: "/",
		},
		"a value that the old worker can serve": {
			change: func(p *proxy) {
				p.want(200, "http://a.test/")
				p.reloadWith(site("b.test", buffer("10k")))
				p.put(rewritten(site("a.test", buffer("9k"))))
			},
			host: "a.test", status: 200, answer: "/new",
		},
		"a new host with a known profile": {
			change: func(p *proxy) { p.reloadWith(site("b.test", buffer("9k")), site("c.test", buffer("10k"))) },
			host:   "b.test", status: 200, answer: "/",
		},
		"a new host with a new profile": {
			change: func(p *proxy) { p.reloadWith(site("b.test", buffer("10k"))) },
			host:   "b.test", status: 404,
		},
		"a new host that a wildcard served": {
			change: func(p *proxy) { p.reloadWith(ownServer(site("new.wild.test"))) },
			host:   "new.wild.test", status: 200, answer: "/",
		},
		"a record that has been tidied away": {
			change: func(p *proxy) {
				p.reloadWith(site("old.wild.test", buffer("10k")))
				p.locked(p.t.Context(), p.tidy)
				p.locked(p.t.Context(), p.tidy)
			},
			host: "old.wild.test", status: 503,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startProxy(t, site("a.test", buffer("9k")), site("*.wild.test"), site("old.wild.test"))
			clients := map[string]*http.Client{"http": p.latecomer("http"), "https": p.latecomer("https")}
			c.change(p)
			for scheme, client := range clients {
				status, answer := fetch(client, scheme+"://"+c.host+"/")
				if status != c.status || status == http.StatusOK && answer != c.answer {
					t.Errorf("%s: got %d %.200q, want %d %q", scheme, status, answer, c.status, c.answer)
				}
			}
		})
	}
}

func TestALatecomerLeavesItsOldWorkerAfterOneRequest(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			p := startProxy(t, site("a.test"))
			echoes, client := p.webSocket("ws://a.test/"), p.latecomer(scheme)
			p.reloadWith(site("a.test", route.Line("return", "418")))
			for _, want := range []int{200, 418} {
				if status, answer := fetch(client, scheme+"://a.test/"); status != want {
					t.Errorf("got %d, want %d: %.200s", status, want, answer)
				}
			}
			if !echoes() {
				t.Error("the old worker's WebSocket was cut")
			}
		})
	}
}
