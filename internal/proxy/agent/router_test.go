//go:build linux

package agent

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/merge"
)

func randomPath(random *rand.Rand) string {
	var path strings.Builder
	for range random.IntN(4) {
		path.WriteString("/" + []string{"a", "b", "ab", "A", "v1"}[random.IntN(5)])
	}
	if path.Len() == 0 || random.IntN(3) == 0 {
		path.WriteString("/")
	}
	return path.String()
}

func TestTheLuaRouterAgreesWithTheGoModel(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	client := p.client(nil)
	random := rand.New(rand.NewPCG(1, 2))
	matches := func(pattern, path string) bool { return regexp.MustCompile(pattern).MatchString(path) }
	conditions := []route.Condition{
		{On: route.OnMethod, Value: "PUT"}, {On: route.OnHeader, Name: "x-version", Value: "one"}, {On: route.OnHeader, Name: "X-Version", Pattern: "^t"},
		{On: route.OnQuery, Name: "q", Value: "1"}, {On: route.OnQuery, Name: "q"},
	}
	tails := []string{"", "$", "?", "*", "{0}", "(/|$)(.*)", "|/b", "(a|b)|/v1", "[ab|]", `\|`, "+/"}

	for range 150 {
		host := &route.Host{Name: "model.test"}
		kinds := []route.PathType{route.Exact, route.Prefix, route.Prefix, route.Regex}[:3+random.IntN(2)]
		for i := range random.IntN(12) + 1 {
			r := route.Rule{Match: route.Match{Path: randomPath(random), Type: oneOf(random, kinds...)}}
			if r.Type == route.Regex {
				r.Path += oneOf(random, tails...)
			}
			for range random.IntN(3) {
				r.Conditions = append(r.Conditions, oneOf(random, conditions...))
			}
			r.Respond = &route.Response{Status: http.StatusFound, Location: route.Literal(fmt.Sprint("rule-", i))}
			host.Rules = append(host.Rules, r)
		}
		merge.Order(host.Rules)
		p.put(host)
		for range 20 {
			path, want := randomPath(random), ""
			request, _ := http.NewRequest(oneOf(random, "GET", "PUT"), "http://model.test"+path+oneOf(random, "", "?q=1", "?q=2&q=1", "?q", "?Q=1", "?q=%31"), nil)
			if version := oneOf(random, "", "one", "two"); version != "" {
				request.Header.Set("X-Version", version)
			}
			part := func(on route.Subject, name string) (string, bool) {
				values := map[route.Subject][]string{route.OnMethod: {request.Method}, route.OnHeader: request.Header.Values(name), route.OnQuery: request.URL.Query()[name]}[on]
				return append(values, "")[0], len(values) > 0
			}
			if found := host.Find(route.Request{Path: path, Part: part, Matches: matches}); found != nil {
				want = found.Respond.Location[0].Text
			}
			response, err := client.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
			if got := response.Header.Get("Location"); got != want {
				t.Fatalf("%s: Lua says %q (%d), Go says %q, for %s", request.URL, got, response.StatusCode, want, hostRecord(host).Data)
			}
		}
	}
}

func TestAddressListsAgreeWithGo(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	settings := testSettings()
	settings.Forwarding.RealIP, settings.Forwarding.Trusted = true, []route.CIDR{netip.MustParsePrefix("127.0.0.0/8")}
	p.apply(route.Delta{Put: []route.Record{route.Encode(route.SettingsKey, settings)}})
	client := p.client(nil)
	random := rand.New(rand.NewPCG(3, 4))
	address := func() netip.Addr {
		return netip.MustParseAddr(fmt.Sprintf([]string{"10.0.0.%d", "2001:db8::%x"}[random.IntN(2)], random.IntN(256)))
	}
	for range 40 {
		host := site("lists.test")
		var allow []route.CIDR
		for range random.IntN(12) + 1 {
			first := address()
			allow = append(allow, netip.PrefixFrom(first, first.BitLen()-random.IntN(8)))
		}
		host.Rules[0].Allow = route.NewRanges(allow)
		p.put(host)
		for range 25 {
			from, want := address(), http.StatusForbidden
			if slices.ContainsFunc(allow, func(cidr route.CIDR) bool { return cidr.Contains(from) }) {
				want = http.StatusOK
			}
			request, _ := http.NewRequest(http.MethodGet, "http://lists.test/", nil)
			request.Header.Set("X-Forwarded-For", from.String())
			response, err := client.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
			if response.StatusCode != want {
				t.Fatalf("%s in %s: got %d, want %d", from, allow, response.StatusCode, want)
			}
		}
	}
}

func TestARegexThatBacktracksIsGivenUpOnAndFailsClosed(t *testing.T) {
	t.Parallel()
	host := site("regex.test")
	host.Rules = []route.Rule{{Match: route.Match{Path: `/(a+)+$`, Type: route.Regex}, Backends: web}, {Match: route.Match{Path: "/", Type: route.Regex}, Backends: web}}
	p := startProxy(t, host)
	p.want(500, "http://regex.test/"+strings.Repeat("a", 22)+"!") // Four million ways to fail: within PCRE's own limit, beyond ours.
	p.want(200, "http://regex.test/aaa")
}

func TestHostsAreTriedInOneOrderWithAndWithoutServers(t *testing.T) {
	t.Parallel()
	names := []string{"a.b.test", "*.b.test", "**.c.b.test", "**.b.test", "a.b.*", "a.*", `~^x\d+\.`, `~^x`, route.AnyHost}
	if !slices.IsSortedFunc(names, route.CompareHosts) {
		t.Fatal("Go has another order")
	}
	p := startProxy(t)
	client, random := p.client(nil), rand.New(rand.NewPCG(7, 8))
	for range 6 {
		var hosts []*route.Host
		for _, name := range names {
			h := site(name)
			h.Rules[0].ResponseHeaders = []route.ResponseHeader{{Name: "X-Host", Value: route.Literal(name)}}
			if random.IntN(2) == 0 {
				withServer(h)
			}
			hosts = append(hosts, h)
		}
		p.put(hosts...)
		client.CloseIdleConnections()
		for i, name := range []string{"a.b.test", "x.b.test", "a.c.b.test", "a.d.b.test", "a.b.org", "a.org", "x1.org", "xy.org", "y.org"} {
			response := p.answer(client, "http://"+name+"/")
			if got, own := response.Header.Get("X-Host"), response.Header.Get("X-Own") != ""; got != names[i] || own != (hosts[i].Server != nil) {
				t.Errorf("%s went to %q, want %q; through a server of its own: %v", name, got, names[i], own)
			}
		}
	}
}

func TestEachTableHasItsOwnHosts(t *testing.T) {
	t.Parallel()
	settings := testSettings()
	settings.Listeners = append(settings.Listeners, route.Listener{Port: 8080, PodPort: 18081, Protocol: route.ListenHTTP, Table: "inner"})
	same, wildcard := route.Closed("a.test", route.Ref{}, http.StatusTeapot), site("*.wild.test")
	same.Table, wildcard.Table = "inner", "inner"
	rest := &route.Host{Name: route.AnyHost, Table: "inner"}
	p := startProxyWith(t, Options{}, settings, site("a.test"), site("b.test"), same, wildcard, rest)
	for url, status := range map[string]int{"a.test": 200, "a.test:18081": 418, "b.test:18081": 404, "x.wild.test:18081": 200, "x.wild.test": 404} {
		p.want(status, "http://"+url+"/")
	}
}

func TestWeightedBackendsHaveTheirOwnTransports(t *testing.T) {
	t.Parallel()
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }))
	defer secure.Close()
	h := site("a.test")
	h.Rules[0].Backends = []route.BackendRef{
		{Target: route.Target{Backend: "web"}, Weight: 2},
		{Target: route.Target{Backend: "secure"}, Weight: 1, Transport: route.Transport{Protocol: route.HTTPS}},
		{Weight: 1, Status: http.StatusInternalServerError},
		{Status: http.StatusTeapot},
	}
	p := startProxy(t)
	first := p.generation()
	p.apply(route.Delta{Put: []route.Record{hostRecord(h), backendRecord("secure", secure)}})
	client, got := p.client(nil), map[int]int{}
	for range 800 {
		status, _ := fetch(client, "http://a.test/")
		got[status]++
	}
	// Each bound is more than six standard deviations away.
	if len(got) != 3 || got[200] < 310 || got[202] < 120 || got[500] < 120 || p.generation() != first {
		t.Errorf("got %v, in generation %d", got, p.generation())
	}
}
