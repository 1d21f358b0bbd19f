//go:build linux

package agent

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

func copying(backends []route.BackendRef, copies ...route.Copy) route.Rule {
	return route.Rule{Backends: backends, Filters: route.Filters{Edits: &route.Edits{Copies: copies}}}
}

func TestEachMirrorGetsTheEditedRequest(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	p.serve("report", nil, report)
	copies := make(chan heard, 100)
	ways := p.everyWay(func(_ http.ResponseWriter, r *http.Request) { copies <- hear(r) })
	first := p.generation()
	for i, protocol := range []route.Protocol{"", route.GRPC} {
		body := []string{strings.Repeat("x", 300_000), "one message"}[i]
		r := copying(over(protocol, "report"), ways...)
		r.Edits.Path, r.Edits.Request = &route.PathEdit{With: "/new"}, []route.HeaderEdit{edit("set", "X-Set", "1")}
		p.route(r)
		// A body whose end comes late is taken for a stream.
		p.eventually("the copies have come", func() bool {
			if got := p.call("https", "POST", "/?q", io.MultiReader(strings.NewReader(body)), "X-Real-IP", "192.0.2.1", "TE", "trailers"); got.heard.Body != body {
				t.Fatalf("got %d %.200s", got.StatusCode, got.text)
			}
			return protocol == "" || len(copies) > 0
		})
		for range ways {
			p.eventually("a copy has come", func() bool { return len(copies) > 0 })
			got := <-copies
			wantHeaders(t, "a copy", got.Header, "X-Set", "1", "X-Real-IP", "127.0.0.1", "TE", "trailers")
			if got.Body != body || got.Target != "/new?q" || got.Host != "a.test" || got.Method != http.MethodPost {
				t.Errorf("a copy was %s %s %s with %d bytes", got.Method, got.Host, got.Target, len(got.Body))
			}
		}
	}
	if p.generation() != first {
		t.Error("NGINX reloaded")
	}
}

func TestAMirrorHoldsNobodyUpAndGetsOnlyItsShare(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	var held, some atomic.Int64
	p.serve("hung", nil, func(w http.ResponseWriter, r *http.Request) { held.Add(1); hangs(w, r) })
	p.serve("some", nil, func(http.ResponseWriter, *http.Request) { some.Add(1) })
	mirrors := []route.Copy{{Target: route.Target{Backend: "hung"}, Share: 1}, {Target: route.Target{Backend: "some"}, Share: 0.25}}

	guarded := locked("a.test", "ann:{PLAIN}secret\n")
	guarded.Rules[0].Edits = &route.Edits{Copies: mirrors}
	p.put(guarded)
	p.want(401, "http://a.test/")
	if held.Load() > 0 {
		t.Error("a request that was refused was copied")
	}

	p.route(copying(web, mirrors...))
	client := p.client(nil)
	for range 400 {
		if status, text := fetch(client, "http://a.test/"); status != 200 {
			t.Fatal(status, text)
		}
	}
	p.eventually("both have their copies", func() bool { return some.Load() >= 60 && held.Load() >= 48 })
	if some.Load() > 140 || held.Load() > 96 {
		t.Errorf("a quarter of 400 was %d, and a mirror that hangs got %d", some.Load(), held.Load())
	}
}

func TestAStreamWaitsForNoCopyAndNoRepeat(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	p.serve("chat", nil, func(w http.ResponseWriter, r *http.Request) {
		for lines := bufio.NewScanner(r.Body); lines.Scan(); {
			_, _ = io.WriteString(w, lines.Text()+"\n")
			_ = http.NewResponseController(w).Flush()
		}
	})
	r := copying(over(route.GRPC, "chat"), route.Copy{Target: web[0].Target, Share: 1})
	r.Repeat = &route.Repeat{Codes: []int{500}, Times: 1, Backoff: 1}
	p.route(r)
	rest, writer := io.Pipe()
	defer writer.Close()
	response, err := p.client(nil).Post("https://a.test/", "application/grpc", struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader("one\n"), rest), rest})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if line, _ := bufio.NewReader(response.Body).ReadString('\n'); line != "one\n" {
		t.Errorf("got %q", line)
	}
}
