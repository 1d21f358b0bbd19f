//go:build linux

package agent

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

// heard is a request as a backend got it.
type heard struct {
	Method, Target, Host, Proto, Body string
	Header                            http.Header
}

func hear(r *http.Request) heard {
	body, _ := io.ReadAll(r.Body)
	return heard{r.Method, r.RequestURI, r.Host, r.Proto, string(body), r.Header}
}

func report(w http.ResponseWriter, r *http.Request) {
	got := hear(r)
	w.Header().Set("X-Backend", "own")
	w.Header().Set("X-Secret", "own")
	_ = json.NewEncoder(w).Encode(got)
}

// serve adds a backend that speaks HTTP/1.1 and HTTP/2, over TLS if config is not nil.
func (p *proxy) serve(name string, config *tls.Config, handler http.HandlerFunc) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Some handshakes are meant to fail.
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetHTTP2(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	if server.TLS = config; config != nil {
		config.NextProtos = []string{"h2", "http/1.1"}
		server.StartTLS()
	} else {
		server.Start()
	}
	p.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	p.apply(route.Delta{Put: []route.Record{backendRecord(name, server)}})
}

// route gives a.test these rules. One without a path takes every request.
func (p *proxy) route(rules ...route.Rule) {
	p.t.Helper()
	for i := range rules {
		if rules[i].Path == "" {
			rules[i].Path = "/"
		}
		rules[i].Type = route.Prefix
	}
	if rejections := p.put(&route.Host{Name: "a.test", Rules: rules}); len(rejections) > 0 {
		p.t.Fatal(rejections)
	}
}

func over(protocol route.Protocol, backend string) []route.BackendRef {
	return []route.BackendRef{{Target: route.Target{Backend: backend}, Transport: route.Transport{Protocol: protocol}}}
}

// reply is a response, with its body read.
type reply struct {
	*http.Response
	text string
	heard
}

// call sends a target as it is written, to a.test unless headers, which are pairs, name a Host. scheme https speaks HTTP/2.
func (p *proxy) call(scheme, method, target string, body io.Reader, headers ...string) reply {
	p.t.Helper()
	request, _ := http.NewRequestWithContext(p.t.Context(), method, scheme+"://a.test/", body)
	request.URL.Opaque, request.URL.RawQuery, _ = strings.Cut(target, "?")
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Add(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	client := p.client(nil)
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if err != nil {
		p.t.Fatalf("%s %s: %v", method, target, err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		text = append(text, " (cut)"...)
	}
	got := reply{Response: response, text: string(text)}
	_ = json.Unmarshal(text, &got.heard)
	return got
}

func (p *proxy) visit(target string, headers ...string) reply {
	p.t.Helper()
	return p.call("http", http.MethodGet, target, nil, headers...)
}

// wantHeaders takes pairs. An empty value stands for no header.
func wantHeaders(t *testing.T, what string, got http.Header, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if values := got.Values(pair[0]); strings.Join(values, ",") != pair[1] || pair[1] == "" && values != nil {
			t.Errorf("%s: %s is %q, want %q", what, pair[0], values, pair[1])
		}
	}
}

func edit(action route.HeaderAction, name route.HeaderName, value string) route.HeaderEdit {
	return route.HeaderEdit{Action: action, Name: name, Value: value}
}

func TestEditsReachEveryHeaderWithNoReload(t *testing.T) {
	t.Parallel()
	settings := testSettings()
	settings.Location = []route.Directive{route.Line("proxy_set_header", "X-Fleet", "$scheme")}
	p := startProxyWith(t, Options{AllowLoopback: true}, settings)
	p.serve("report", nil, report)
	first := p.generation()
	const hostile = `$host "'; ${x} \n %s`
	for _, protocol := range []route.Protocol{"", route.GRPC} {
		r := route.Rule{Backends: over(protocol, "report")}
		r.Edits = &route.Edits{
			Request: []route.HeaderEdit{
				edit("set", "x-forwarded-proto", hostile), edit("add", "X-Forwarded-For", "192.0.2.1"), edit("remove", "X-Real-IP", ""),
				edit("remove", "X-Request-ID", ""), edit("set", "X-Set", hostile), edit("add", "X-Add", "c"), edit("remove", "x-gone", ""),
				edit("add", "X-Fleet", "more"), edit("set", "a_b!", "odd"), edit("add", "Cookie", "b=2"),
			},
			Response: []route.HeaderEdit{edit("remove", "Server", ""), edit("remove", "x-secret", ""), edit("add", "X-Backend", hostile)},
		}
		r.Backends[0].Edits = &route.Edits{Request: []route.HeaderEdit{edit("add", "X-Add", "d")}, Response: []route.HeaderEdit{edit("set", "X-Last", "1")}}
		p.route(r)
		got := p.visit("/", "Host", "a.test:8080", "X-Set", "1", "X-Set", "2", "X-Add", "a", "X-Add", "b", "X-Gone", "1", "X-Real-IP", "192.0.2.9", "Cookie", "a=1")
		wantHeaders(t, "request "+string(protocol), got.heard.Header, "X-Forwarded-Proto", hostile, "X-Forwarded-For", "127.0.0.1,192.0.2.1", "X-Real-IP", "",
			"X-Request-ID", "", "X-Set", hostile, "X-Add", "a,b,c,d", "X-Gone", "", "X-Scheme", "http", "X-Fleet", "http,more", "a_b!", "odd", "Cookie", "a=1; b=2")
		wantHeaders(t, "response "+string(protocol), got.Response.Header, "Server", "", "X-Secret", "", "X-Backend", "own,"+hostile, "X-Last", "1")
		if got.Host != "a.test:8080" || (got.heard.Proto == "HTTP/2.0") != (protocol == route.GRPC) {
			t.Errorf("the backend got %s over %s", got.Host, got.heard.Proto)
		}
		for _, r.Backends[0].Edits = range []*route.Edits{{Host: "b.test"}, {Request: []route.HeaderEdit{edit("set", "Host", "b.test")}}} {
			for _, r.Edits = range []*route.Edits{nil, {Host: "c.test"}, {Host: "c.test", Request: []route.HeaderEdit{edit("set", "A", "b")}}} {
				if p.route(r); p.visit("/").Host != "b.test" {
					t.Errorf("Host was not replaced under %+v and %+v", r.Edits, r.Backends[0].Edits)
				}
			}
		}
	}
	if p.generation() != first {
		t.Error("an edit caused a reload")
	}
}

func TestAnEditedPathKeepsItsEncodingAndStaysUnderItsPrefix(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	p.serve("report", nil, report)
	for _, c := range []struct {
		prefix string
		edit   route.PathEdit
		// An empty result stands for 400.
		results map[string]string
	}{
		{"/a b", route.PathEdit{With: "/x%20y", Prefix: true}, map[string]string{
			"/a%20b": "/x%20y", "/a%20b/": "/x%20y/", "/%61%20b/c%2Fd%3Be//f?q=%2F&r": "/x%20y/c%2Fd%3Be//f?q=%2F&r", "/a%20b/c/../d": "/x%20y/c/../d",
			"/a%20b/../a%20b/c%3F": "/x%20y/c%3F", "/a%20b/%2e%2e/a%20b/c": "/x%20y/c", "/z/../a%20b/c": "/x%20y/c", "/a%20b%2Fc": "/x%20y/c",
			"/a%20b/..;/c": "", "/a%20b/%252e%252e/c": "", `/a%20b/..\c`: "", "/a%20b/..%5Cc": "",
		}},
		{"/a", route.PathEdit{Prefix: true}, map[string]string{"/a": "/", "/a/": "/", "/a/b?c": "/b?c", "/a?c": "/?c"}},
		{"/", route.PathEdit{With: "/x", Prefix: true}, map[string]string{"/": "/x/", "/b": "/x/b"}},
		{"/a", route.PathEdit{With: "/$uri"}, map[string]string{"/a/b?c=%20": "/$uri?c=%20"}},
	} {
		match := route.Match{Path: c.prefix}
		for _, protocol := range []route.Protocol{"", route.GRPC} {
			p.route(route.Rule{Match: match, Backends: over(protocol, "report"), Filters: route.Filters{Edits: &route.Edits{Path: &c.edit}}})
			for target, want := range c.results {
				if got := p.visit(target); got.Target != want || want == "" && got.StatusCode != http.StatusBadRequest {
					t.Errorf("%s to %q: got %d %q, want %q", target, protocol, got.StatusCode, got.Target, want)
				}
			}
		}
		for _, status := range []int{301, 302, 303, 307, 308} {
			p.route(route.Rule{
				Match: match, Filters: route.Filters{Edits: &route.Edits{Response: []route.HeaderEdit{edit("set", "Server", "ours")}}},
				Respond: &route.Response{Status: status, Location: route.Template{{Text: "https://"}, {Variable: "host"}}, WithTarget: true, Path: &c.edit},
			})
			for target, want := range c.results {
				if got := p.visit(target); want != "" && got.StatusCode == status {
					wantHeaders(t, target, got.Response.Header, "Location", "https://a.test"+want, "Server", "ours")
				} else if want != "" || got.StatusCode != http.StatusBadRequest {
					t.Errorf("%s: got %d in place of %d", target, got.StatusCode, status)
				}
			}
		}
	}
}

func TestEachBackendTakesItsShare(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	p.serve("report", nil, report)
	h2c := over(route.GRPC, "report")[0]
	h2c.Weight = 1
	p.route(route.Rule{Backends: []route.BackendRef{{Status: 418}, {Status: 500, Weight: 1}, h2c, {Target: route.Target{Backend: "absent"}, Weight: 1}, {Status: 418}}})
	seen := map[int]int{}
	for range 150 {
		seen[p.visit("/").StatusCode]++
	}
	if len(seen) != 3 || min(seen[200], seen[500], seen[503]) < 20 {
		t.Errorf("got %v, want a third each of 200, 500 and 503", seen)
	}
	p.route(route.Rule{Match: route.Match{Path: "/closed"}, Backends: []route.BackendRef{{Status: 503, Weight: 1}}},
		route.Rule{Match: route.Match{Path: "/empty"}, Backends: over(route.GRPC, "absent")})
	for path, status := range map[string]string{"/closed": "14", "/empty": "14", "/other": "12"} {
		wantHeaders(t, path, p.call("https", "POST", path, strings.NewReader("x"), "Content-Type", "application/grpc").Response.Header, "Grpc-Status", status)
	}
}

func TestCORSByTheFetchStandard(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	p.serve("open", nil, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Access-Control-Allow-Origin", "*") })
	const ac = "Access-Control-"
	policy := &route.CORS{
		Fetch: true, Origins: []string{"https://one.test", "https://**.many.test", "http://**:81"}, Methods: "*", Headers: "*", ExposeHeaders: "*", Credentials: true, MaxAge: 5,
	}
	rule := route.Rule{Backends: to("open"), Filters: route.Filters{CORS: policy}}
	p.route(rule)
	for origin, allowed := range map[string]bool{
		"https://one.test": true, "https://ONE.test:443": true, "https://a.b.many.test": true, "http://any.test:81": true,
		"http://one.test": false, "https://one.test:444": false, "https://many.test": false, "https://a.many.test.evil": false, "https://**.many.test/": false, "null": false,
	} {
		only := func(value string) string { return map[bool]string{true: value}[allowed] }
		got := p.call("http", "OPTIONS", "/", nil, "Origin", origin, ac+"Request-Method", "PUT", ac+"Request-Headers", "a, b")
		wantHeaders(t, origin, got.Response.Header, ac+"Allow-Origin", only(origin), ac+"Allow-Methods", only("PUT"), ac+"Allow-Headers", only("a, b"),
			ac+"Max-Age", only("5"), ac+"Allow-Credentials", only("true"), ac+"Expose-Headers", "")
		plain := p.call("http", "OPTIONS", "/", nil, "Origin", origin)
		wantHeaders(t, origin, plain.Response.Header, ac+"Allow-Origin", only(origin), ac+"Allow-Methods", "", "Vary", "Origin")
		if got.StatusCode != http.StatusNoContent || plain.StatusCode != http.StatusOK || strings.Contains(plain.Response.Header.Get(ac+"Expose-Headers"), "content-length") != allowed {
			t.Errorf("%s: a preflight got %d, and a plain request %d %v", origin, got.StatusCode, plain.StatusCode, plain.Response.Header)
		}
	}
	*policy = route.CORS{Fetch: true, AnyOrigin: true, Methods: "GET, PUT", ExposeHeaders: "*"}
	p.route(rule)
	got := p.call("http", "OPTIONS", "/", nil, "Origin", "https://x.test", ac+"Request-Method", "POST", ac+"Request-Headers", "a")
	wantHeaders(t, "any origin", got.Response.Header, ac+"Allow-Origin", "*", ac+"Allow-Methods", "GET, PUT", ac+"Allow-Headers", "", ac+"Allow-Credentials", "", ac+"Expose-Headers", "*")
}
