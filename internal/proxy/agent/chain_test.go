//go:build linux

package agent

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

// marked gives a rule a response header by which a test knows it.
func marked(r route.Rule, mark string) route.Rule {
	r.Backends, r.Edits = web, &route.Edits{Response: []route.HeaderEdit{edit("set", "X-Rule", mark)}}
	return r
}

func TestLuaAndGoFollowAChainAlike(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	random := rand.New(rand.NewPCG(7, 8))
	matches := func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	seen := map[int]int{}
	for range 60 {
		hosts := map[string]*route.Host{}
		for _, id := range []string{"a.test", "**.test", "other b.test"} {
			h := &route.Host{}
			h.Table, h.Name = route.SplitID(id)
			guards := oneOf(random, nil, nil, route.GuardIDs{"a"}, route.GuardIDs{"b"})
			for i := range random.IntN(6) {
				r := route.Rule{Match: route.Match{Path: oneOf(random, "/", randomPath(random), randomPath(random)), Type: oneOf(random, route.Exact, route.Prefix, route.Prefix)}}
				r.GuardIDs = oneOf(random, guards, guards, guards, nil)
				r.Conditions = oneOf(random, nil, nil, nil, []route.Condition{{On: route.OnPort, Value: oneOf(random, "80", "443")}})
				r.Within = oneOf(random, nil, nil, nil, []string{"b$"})
				h.Rules = append(h.Rules, marked(r, id+strconv.Itoa(i)))
			}
			h.Fences = oneOf(random, nil, nil, nil, nil, nil, []route.Fence{{Pattern: "^" + randomPath(random) + "b"}})
			h.Next = []route.Next{{ID: "absent"}, {ID: "**.test", Port: oneOf(random, 0, 80, 443)}, {ID: "other b.test"}}
			hosts[id] = h
		}
		p.put(slices.Collect(maps.Values(hosts))...)
		flat := hosts["a.test"].Flatten(80, func(id string) *route.Host { return hosts[id] })
		for range 30 {
			target := oneOf(random, "", "/v1"+oneOf(random, "/..", "/..;", "/%252e%252e")) + randomPath(random) + oneOf(random, "", "", ";x", "%62")
			decoded, _ := url.PathUnescape(target)
			uri := path.Clean(decoded)
			if strings.HasSuffix(decoded, "/") && uri != "/" {
				uri += "/"
			}
			request := route.Request{Target: target, Path: uri, Matches: matches, Part: func(route.Subject, string) (string, bool) { return "80", true }}
			want, mark := http.StatusNotFound, ""
			if found := flat.Find(request); found != nil {
				if want = cmp.Or(flat.Evades(found, request), http.StatusOK); want == http.StatusOK {
					mark = found.Edits.Response[0].Value
				}
			}
			if seen[want]++; strings.HasPrefix(target, "//") {
				target = "//a.test" + target // Go takes it for a whole URL.
			}
			if got := p.visit(target); got.StatusCode != want || got.Response.Header.Get("X-Rule") != mark {
				t.Fatalf("%s: Lua says %d %q, Go says %d %q, for %s", target, got.StatusCode, got.Response.Header.Get("X-Rule"), want, mark, hostRecord(flat).Data)
			}
		}
	}
	if seen[http.StatusOK] < 100 || seen[http.StatusBadRequest] < 10 {
		t.Errorf("too few requests were served, or refused: %v", seen)
	}
}

func TestAChainKeepsEachHostsBindingsServerAndProfiles(t *testing.T) {
	t.Parallel()
	settings := testSettings()
	settings.Bindings = map[string][]string{"a.test": {"shop"}}
	foreign, own := site("**.test"), withServer(site("own.test"), buffer("9k"))
	foreign.Namespaces = []string{"stranger"}
	lent := site("lent.test", route.Line("return", "202"))
	lent.Table = "other"
	p := startProxyWith(t, Options{AllowLoopback: true}, settings, foreign, own, lent)
	for id, status := range map[string]int{"**.test": 404, "own.test": 503, "other lent.test": 202} {
		p.put(&route.Host{Name: "a.test", Next: []route.Next{{ID: id}}}, &route.Host{Name: "free.test", Next: []route.Next{{ID: "**.test"}}})
		p.want(status, "http://a.test/")
		p.want(200, "http://free.test/")
	}
}

func TestConditionsAreExact(t *testing.T) {
	t.Parallel()
	settings := testSettings()
	settings.HTTP = append(settings.HTTP, route.Line("ignore_invalid_headers", "off"))
	p := startProxyWith(t, Options{AllowLoopback: true}, settings)
	var rules []route.Rule
	for i, c := range []route.Condition{
		{On: route.OnHeader, Name: "A-b", Value: "1"}, {On: route.OnHeader, Name: "a_B", Value: "1"}, {On: route.OnHeader, Name: "c.$!", Value: "x, y"},
		{On: route.OnQuery, Name: "Q r", Value: "a/b"}, {On: route.OnHeader, Name: "slow", Pattern: "^(a+)+$"},
	} {
		rules = append(rules, marked(route.Rule{Match: route.Match{Conditions: []route.Condition{c}}}, strconv.Itoa(i)))
	}
	p.route(append(rules, marked(route.Rule{}, "none"))...)
	for _, c := range [][]string{
		{"0", "/", "a-B", "1"}, {"1", "/", "A_b", "1"}, {"none", "/", "a-b", "11"}, {"2", "/", "C.$!", "x", "C.$!", "y"},
		{"3", "/?Q%20r=a%2Fb&Q+r=c"}, {"none", "/?q+r=a/b"}, {"none", "/?Q+r=c&Q+r=a/b"}, {"4", "/", "Slow", "aa"},
		{"", "/", "Slow", strings.Repeat("a", 60) + "b"},
	} {
		for _, scheme := range []string{"http", "https"} {
			wantHeaders(t, scheme+" "+strings.Join(c, " "), p.call(scheme, "GET", c[1], nil, c[2:]...).Response.Header, "X-Rule", c[0])
		}
	}
}

func TestRulesWithTheSameLabelsShareOneSeries(t *testing.T) {
	t.Parallel()
	p := startProxyWith(t, Options{AllowLoopback: true}, listening(listener(80, route.ListenHTTP), listener(443, route.ListenHTTPS)))
	plain, secure := siteOn(80, "a.test"), siteOn(443, "a.test")
	plain.Rules[0].Source.Kind, secure.Rules[0].Source.Kind = "Ingress", "HTTPRoute"
	for _, h := range []*route.Host{plain, secure} {
		h.Rules[0].ResponseHeaders = []route.ResponseHeader{{Name: "X-Kind", Value: route.Template{{Variable: "route_kind"}}}}
	}
	p.put(plain, secure)
	wantHeaders(t, "an Ingress", p.visit("/").Response.Header, "X-Kind", "Ingress")
	wantHeaders(t, "a route", p.call("https", "GET", "/", nil).Response.Header, "X-Kind", "HTTPRoute")
	const both = `\w+_requests\{.*ingress="a.test".*\} 2`
	p.wantMetric(both)
	p.apply(route.Delta{Delete: []string{hostRecord(plain).Key}})
	p.wantMetric(both)
	if _, text := p.status("/metrics"); strings.Contains(text, "orphan_ingress{") {
		t.Error("a route is counted as an Ingress that could be an orphan")
	}
}
