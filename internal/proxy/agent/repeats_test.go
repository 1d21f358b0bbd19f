//go:build linux

package agent

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// flaky fails the first attempts of each request as its query says, and notes when they came.
type flaky struct {
	mu    sync.Mutex
	times map[string][]time.Time
}

func (f *flaky) attempts(target string) []time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.times[target]
}

func (f *flaky) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	f.mu.Lock()
	f.times[r.RequestURI] = append(f.times[r.RequestURI], time.Now())
	f.mu.Unlock()
	failures, _ := strconv.Atoi(r.URL.Query().Get("failures"))
	switch how := r.URL.Query().Get("how"); {
	case len(f.attempts(r.RequestURI)) > failures:
		fmt.Fprint(w, len(body))
	case how == "reset":
		panic(http.ErrAbortHandler)
	case how == "hang":
		<-r.Context().Done()
	case how == "drip":
		for ; r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			fmt.Fprint(w, ".")
			_ = http.NewResponseController(w).Flush()
		}
	default:
		status, _ := strconv.Atoi(how)
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(status)
		fmt.Fprint(w, "own")
	}
}

func TestRepeatsAndDeadlines(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	backend := &flaky{times: map[string][]time.Time{}}
	p.serve("flaky", nil, backend.ServeHTTP)
	var asked atomic.Int64
	p.serve("auth", nil, func(http.ResponseWriter, *http.Request) { asked.Add(1) })
	first, turn := p.generation(), 0
	for _, c := range []struct {
		repeat                     *route.Repeat
		deadlines                  *route.Deadlines
		how                        string
		failures, status, attempts int
		text                       string
	}{
		{&route.Repeat{Codes: []int{500}, Times: 3}, nil, "500", 3, 200, 4, "100000"},
		{&route.Repeat{Codes: []int{500}, Times: 3}, nil, "500", 4, 500, 4, "own"},
		{&route.Repeat{Codes: []int{500}, Times: 3, Backoff: 10}, nil, "502", 1, 502, 1, "own"},
		{&route.Repeat{Codes: []int{500}}, nil, "500", 1, 500, 1, "own"},
		{&route.Repeat{Codes: []int{401, 599}, Times: 30}, nil, "401", 30, 200, 31, "100000"},
		{&route.Repeat{Codes: []int{599}, Times: 2, Backoff: 60}, nil, "599", 2, 200, 3, "100000"},
		{&route.Repeat{Times: 100}, nil, "reset", 90, 200, 91, "100000"},
		{&route.Repeat{Times: 12, Backoff: 10}, nil, "reset", 12, 200, 13, "100000"},
		{&route.Repeat{Times: 2, Backoff: 10}, nil, "reset", 3, 502, 3, ""},
		{&route.Repeat{Times: 1, Backoff: 10}, &route.Deadlines{Attempt: 500}, "hang", 1, 200, 2, "100000"},
		{&route.Repeat{Times: 1}, &route.Deadlines{Attempt: 200}, "hang", 2, 504, 2, ""},
		{&route.Repeat{Codes: []int{504}, Times: 5}, &route.Deadlines{Request: 200}, "hang", 1, 504, 1, ""},
		{&route.Repeat{Codes: []int{500}, Times: 5, Backoff: 600_000}, &route.Deadlines{Request: 200}, "500", 1, 504, 1, ""},
		{nil, &route.Deadlines{Attempt: 200}, "hang", 1, 504, 1, ""},
		{nil, &route.Deadlines{Request: 300}, "drip", 1, 200, 1, ". (cut)"},
	} {
		for scheme, protocol := range map[string]route.Protocol{"http": "", "https": route.GRPC} {
			turn++
			r := route.Rule{Backends: over(protocol, "flaky"), Repeat: c.repeat, Deadlines: c.deadlines}
			if c.repeat != nil {
				r.Authorizer = &route.Authorizer{Target: route.Target{Backend: "auth"}}
			}
			p.route(r)
			asked.Store(0)
			target := fmt.Sprintf("/%d?how=%s&failures=%d", turn, c.how, c.failures)
			got := p.call(scheme, "POST", target, strings.NewReader(strings.Repeat("x", 100_000)))
			times := backend.attempts(target)
			if got.StatusCode != c.status || len(times) != c.attempts || !strings.HasSuffix(got.text, c.text) || asked.Load() > 1 ||
				c.status == 200 && (got.Response.Header.Get("WWW-Authenticate") != "" || got.Close) {
				t.Errorf("%s %s under %+v %+v: got %d %.40q after %d attempts, %v", scheme, target, c.repeat, c.deadlines, got.StatusCode, got.text, len(times), got.Response.Header)
			}
			for i := 1; i < len(times); i++ {
				if wait := times[i].Sub(times[i-1]); wait < time.Duration(c.repeat.Backoff-1)*time.Millisecond {
					t.Errorf("%s: an attempt came after %v", target, wait)
				}
			}
		}
	}
	if p.generation() != first {
		t.Error("NGINX reloaded")
	}
}

func TestAWebSocketHasNoDeadline(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	p.serve("hung", nil, hangs)
	deadlines := &route.Deadlines{Request: 500}
	p.route(route.Rule{Match: route.Match{Path: "/hung"}, Backends: to("hung"), Deadlines: deadlines},
		route.Rule{Backends: web, Deadlines: deadlines, Repeat: &route.Repeat{Codes: []int{500}, Times: 1}})
	echoes := p.webSocket("ws://a.test/")
	if got := p.visit("/hung", "Upgrade", "websocket"); got.StatusCode != http.StatusGatewayTimeout || !echoes() {
		t.Errorf("an upgrade that never came got %d, or the WebSocket ended with it", got.StatusCode)
	}
}

func TestRepeatsPassADeadEndpointAndKeepErrorPages(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	backend := &flaky{times: map[string][]time.Time{}}
	alive, dead := httptest.NewServer(backend), httptest.NewServer(nil)
	defer alive.Close()
	var both route.Backend
	for _, server := range []*httptest.Server{alive, dead} {
		both.Endpoints = append(both.Endpoints, route.Endpoint{Address: "127.0.0.1", Port: server.Listener.Addr().(*net.TCPAddr).Port})
	}
	p.serve("pages", nil, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "page ", r.Header.Get("X-Code")) })
	dead.Close()
	p.apply(route.Delta{Put: []route.Record{route.Encode(route.Key(route.KindBackend, "both"), &both)}})
	for i, change := range []func(*route.Rule){
		func(*route.Rule) {},
		func(r *route.Rule) { r.Repeat.Backoff = 1 },
		func(r *route.Rule) { r.Pinned = true },
		func(r *route.Rule) {
			r.SatisfyAny, r.ExternalAuth = true, &route.ExternalAuth{URL: route.Literal(p.backend.URL)}
		},
	} {
		r := route.Rule{Backends: to("both"), Repeat: &route.Repeat{Codes: []int{500}, Times: 8}, Deadlines: &route.Deadlines{Request: 1000}}
		r.ErrorPages = &route.ErrorPages{Codes: []int{404, 500, 504}, Target: &route.Target{Backend: "pages"}}
		change(&r)
		p.route(r)
		for query, want := range map[string]string{"how=500&failures=2": "0", "how=404&failures=1": "page 404", "how=hang&failures=1": "page 504"} {
			if got := p.visit(fmt.Sprintf("/%d?%s", i, query)); got.text != want {
				t.Errorf("case %d, %s: got %d %.40q, want %q", i, query, got.StatusCode, got.text, want)
			}
		}
	}
}
