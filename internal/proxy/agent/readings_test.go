//go:build linux

package agent

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/merge"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// unevenHost has routes whose guards have names and refuse nobody, so that only the router refuses.
func unevenHost(random *rand.Rand) *route.Host {
	host, regex := &route.Host{Name: "model.test"}, random.IntN(3) == 0
	guards := func() route.GuardIDs {
		return oneOf(random, nil, nil, route.GuardIDs{"a"}, route.GuardIDs{"b"}, route.GuardIDs{"a", "b"})
	}
	fence := func() []route.Fence {
		if random.IntN(4) > 0 {
			return nil
		}
		return []route.Fence{{
			Pattern: "^" + randomPath(random) + "b", WithQuery: random.IntN(2) == 0, Tested: random.IntN(2) == 0, GuardIDs: guards(), Length: random.IntN(2) * 4,
		}}
	}
	host.Fences = fence()
	for range random.IntN(6) + 2 {
		r := route.Rule{Match: route.Match{Path: randomPath(random), Type: oneOf(random, route.Exact, route.Prefix, route.Prefix)}, Backends: web, Guards: route.Guards{GuardIDs: guards(), Fences: fence()}}
		if regex {
			r.Written = oneOf(random, nil, &route.Written{Path: r.Path, Type: r.Type})
			r.Type = route.Regex
		}
		if !slices.ContainsFunc(host.Rules, func(other route.Rule) bool { return other.Path == r.Path && other.Type == r.Type }) {
			host.Rules = append(host.Rules, r)
		}
	}
	merge.Order(host.Rules)
	return host
}

func TestLuaAndGoReadOddPathsAlike(t *testing.T) {
	t.Parallel()
	p := startProxy(t)
	random := rand.New(rand.NewPCG(5, 6))
	matches := func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	seen := map[int]int{}
	for range 150 {
		host := unevenHost(random)
		p.put(host)
		for range 20 {
			// NGINX itself refuses a path that climbs above the root.
			target := oneOf(random, "", "/v1"+oneOf(random, "/..", "/..;", `\..`, "/%2e%2e", "%2F..", "/%252e%252e", "/.", "/")) +
				randomPath(random) + oneOf(random, "", "", ";x", "%62", "%2Fb", "?b")
			raw, _, _ := strings.Cut(target, "?")
			decoded, _ := url.PathUnescape(raw)
			uri := path.Clean(decoded)
			if strings.HasSuffix(decoded, "/") && uri != "/" {
				uri += "/"
			}
			want := http.StatusNotFound
			request := route.Request{Target: target, Path: uri, Matches: matches}
			if found := host.Find(request); found != nil {
				want = cmp.Or(found.DirectStatus(), host.Evades(found, request), http.StatusOK)
			}
			seen[want]++
			if got := statusOn(p.send("18080", "GET "+target+" HTTP/1.0\r\nHost: model.test\r\n\r\n")); got != want {
				t.Fatalf("%s: Lua says %d, Go says %d, for %s", target, got, want, hostRecord(host).Data)
			}
		}
	}
	if seen[http.StatusOK] < 100 || seen[http.StatusBadRequest] < 100 {
		t.Errorf("too few requests were served, or refused: %v", seen)
	}
}
