//go:build linux

package agent

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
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
	tails := []string{"", "$", "?", "*", "{0}", "(/|$)(.*)", "|/b", "(a|b)|/v1", "[ab|]", `\|`, "+/"}

	for range 150 {
		host := &route.Host{Name: "model.test"}
		kinds := []route.Match{route.Exact, route.Prefix, route.Prefix, route.Regex}[:3+random.IntN(2)]
		for i := range random.IntN(8) + 1 {
			r := route.Route{Path: randomPath(random), Match: kinds[random.IntN(len(kinds))]}
			if r.Match == route.Regex {
				r.Path += tails[random.IntN(len(tails))]
			}
			r.Redirect = &route.Redirect{Code: http.StatusFound, URL: route.Literal(fmt.Sprint("route-", i))}
			if !slices.ContainsFunc(host.Routes, func(other route.Route) bool { return other.Path == r.Path && other.Match == r.Match }) {
				host.Routes = append(host.Routes, r)
			}
		}
		p.put(host)
		for range 20 {
			path, want := randomPath(random), ""
			if found, addSlash := host.Find(path, matches); addSlash {
				want = "http://model.test" + path + "/"
			} else if found != nil {
				want = found.Redirect.URL[0].Text
			}
			response, err := client.Get("http://model.test" + path)
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
			if got := response.Header.Get("Location"); got != want {
				t.Fatalf("%s: Lua says %q (%d), Go says %q, for %s", path, got, response.StatusCode, want, hostRecord(host).Data)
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
		r := &host.Routes[0]
		for range random.IntN(12) + 1 {
			first := address()
			r.Allow = append(r.Allow, netip.PrefixFrom(first, first.BitLen()-random.IntN(8)))
		}
		p.put(host)
		for range 25 {
			from, want := address(), http.StatusForbidden
			if slices.ContainsFunc(r.Allow, func(cidr route.CIDR) bool { return cidr.Contains(from) }) {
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
				t.Fatalf("%s in %s: got %d, want %d", from, r.Allow, response.StatusCode, want)
			}
		}
	}
}

func TestARegexThatBacktracksIsGivenUpOnAndFailsClosed(t *testing.T) {
	t.Parallel()
	host := site("regex.test")
	host.Routes = []route.Route{{Path: `/(a+)+$`, Match: route.Regex, Target: web}, {Path: "/", Match: route.Regex, Target: web}}
	p := startProxy(t, host)
	p.want(500, "http://regex.test/"+strings.Repeat("a", 22)+"!") // Four million ways to fail: within PCRE's own limit, beyond ours.
	p.want(200, "http://regex.test/aaa")
}
