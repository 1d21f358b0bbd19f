//go:build linux

package agent

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

func (p *proxy) logs(text string) bool {
	p.errors.mu.Lock()
	defer p.errors.mu.Unlock()
	return strings.Contains(p.errors.String(), text)
}

func TestABodyLimitIsExactForEveryKindOfBody(t *testing.T) {
	t.Parallel()
	reading := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer reading.Close()
	settings := testSettings()
	settings.MaxBody = 2000
	p := startProxyWith(t, Options{AllowLoopback: true}, settings)
	p.apply(route.Delta{Put: []route.Record{backendRecord("web", reading)}})
	first := p.generation()
	for _, limit := range []int{777, 2000, 100_001} {
		for way, r := range map[string]route.Rule{
			"plain": {}, "unbuffered": {Tuning: &route.Tuning{BufferRequests: new(false)}},
			"satisfy any": {Guards: route.Guards{SatisfyAny: true, ExternalAuth: &route.ExternalAuth{URL: route.Literal(p.backend.URL)}}},
		} {
			r.Match, r.Backends, r.MaxBody = route.Everything, web, route.Size(limit)
			h := &route.Host{Name: "a.test", Rules: []route.Rule{r}}
			p.put(h)
			for size, want := range map[int]int{limit: 200, limit + 1: 413} {
				for _, scheme := range []string{"http", "https"} {
					body := bytes.Repeat([]byte("x"), size)
					for kind, reader := range map[string]io.Reader{"a length": bytes.NewReader(body), "no length": io.MultiReader(bytes.NewReader(body))} {
						response, err := p.client(nil).Post(scheme+"://a.test/", "text/plain", reader)
						if err != nil {
							t.Fatal(err)
						}
						if response.Body.Close(); response.StatusCode != want {
							t.Errorf("%d bytes with %s over %s, limit %d, %s: got %d", size, kind, scheme, limit, way, response.StatusCode)
						}
					}
				}
			}
		}
	}
	if p.generation() != first {
		t.Error("a limit caused a reload")
	}
}

func TestBuffersDecideWhereAResponseWaits(t *testing.T) {
	t.Parallel()
	// This is more than the sockets hold for a client that does not read.
	const size = 24 << 20
	sent := make(chan string, 3)
	large := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := w.Write(make([]byte, size)); err == nil {
			sent <- r.Host
		}
	}))
	defer large.Close()
	p := startProxy(t)
	first, records := p.generation(), []route.Record{backendRecord("web", large)}
	for name, buffers := range map[string]route.Buffers{
		"nowhere.test": {Size: 4096, Number: 4, Busy: 8192},
		"memory.test":  {Size: 1 << 20, Number: 32, Busy: 2 << 20},
		"file.test":    {Size: 4096, Number: 4, Busy: 8192, File: 2 * size},
	} {
		h := site(name)
		h.Rules[0].Tuning = &route.Tuning{Buffers: &buffers, BufferResponses: new(true)}
		records = append(records, hostRecord(h))
	}
	p.apply(route.Delta{Put: records})
	for _, name := range []string{"nowhere.test", "memory.test", "file.test"} {
		defer p.send("18080", fmt.Sprintf("GET /%s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", name)).Close()
		if name == "nowhere.test" {
			continue
		}
		if got := <-sent; got != name {
			t.Fatalf("the response of %s was taken whole, want that of %s", got, name)
		}
	}
	p.eventually("one response is in a file", func() bool { return p.logs("GET /file.test") })
	if p.logs("GET /memory.test") || p.logs("GET /nowhere.test") || p.generation() != first {
		t.Error("another response went to a file, or NGINX reloaded")
	}
}
