package compat

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tidegate.dev/tidegate/test/compat/scenario"
)

// The model follows the words of the specification, and shares nothing with the translator or the proxy.
type (
	model struct {
		listeners []modelListener
		routes    []modelRoute
	}
	modelListener struct {
		name, hostname string
		port           int
	}
	modelRoute struct {
		namespace, name, section string
		day, port                int
		hostnames                []string
		// Each rule is a list of matches.
		rules [][]modelMatch
	}
	modelMatch struct {
		exact          bool
		path, method   string
		headers, query map[string]string
	}
	// modelRequest has what a match asks about.
	modelRequest struct {
		modelMatch
		host string
		port int
	}
)

// hostRank is nil unless the hostname takes the host. Else it has its characters if it is no wildcard, and its characters.
func hostRank(hostname, host string) []int {
	switch suffix, wild := strings.CutPrefix(hostname, "*"); {
	case hostname == host:
		return []int{len(hostname), len(hostname)}
	case hostname == "" || wild && strings.HasSuffix(host, suffix):
		return []int{0, len(hostname)}
	}
	return nil
}

// rank is nil unless the match takes the request.
func (m modelMatch) rank(r modelRequest) []int {
	within := func(part, whole map[string]string) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(part)), func(name string) bool { return whole[name] != part[name] })
	}
	prefix, rest := strings.TrimSuffix(m.path, "/"), []int{min(len(m.method), 1), len(m.headers), len(m.query)}
	switch {
	case m.method != "" && m.method != r.method || !within(m.headers, r.headers) || !within(m.query, r.query):
	case m.exact && m.path == r.path:
		return append([]int{1, 0}, rest...)
	case !m.exact && strings.HasPrefix(r.path+"/", prefix+"/"):
		return append([]int{0, len(prefix)}, rest...)
	}
	return nil
}

func (r modelRoute) key() string { return r.namespace + "/" + r.name }

// answer names the rule that gets a request, or is nil. It also counts the matches that took the request.
func (m model) answer(r modelRequest) (rule any, rivals int) {
	var listener modelListener
	var best []int
	for _, l := range m.listeners {
		if rank := hostRank(l.hostname, r.host); l.port == r.port && slices.Compare(rank, best) > 0 {
			listener, best = l, rank
		}
	}
	if best == nil {
		return nil, 0
	}
	best = nil
	// Among equals the first wins, so the routes are in the order that breaks ties.
	for _, route := range slices.SortedFunc(slices.Values(m.routes), func(a, b modelRoute) int { return cmp.Or(a.day-b.day, strings.Compare(a.key(), b.key())) }) {
		if cmp.Or(route.section, listener.name) != listener.name || cmp.Or(route.port, r.port) != r.port {
			continue
		}
		hostnames := route.hostnames
		if hostnames == nil {
			hostnames = []string{""}
		}
		for _, hostname := range hostnames {
			for i, matches := range route.rules {
				for _, match := range matches {
					ofHost, ofMatch := hostRank(hostname, r.host), match.rank(r)
					if ofHost == nil || ofMatch == nil {
						continue
					}
					rivals++
					if rank := slices.Concat(ofHost, ofMatch); slices.Compare(rank, best) > 0 {
						rule, best = fmt.Sprint(route.key(), "#", i), rank
					}
				}
			}
		}
	}
	return rule, rivals
}

var (
	modelPorts     = []int{80, 8000}
	modelHostnames = []string{"*.test", "*.a.test", "*.b.a.test", "a.test", "b.a.test", "c.b.a.test", "b.test"}
	modelHosts     = []string{"a.test", "b.a.test", "c.b.a.test", "b.test", "x.a.test", "x.b.a.test", "x.c.b.a.test", "xa.test", "other"}
	modelPaths     = []string{"/", "/", "/a", "/a/", "/ab", "/a/b", "/a/b/", "/a/b/c", "/A"}
)

// randomPairs gives each name a value, with a chance of one in so many.
func randomPairs(random *rand.Rand, oneIn int) map[string]string {
	pairs := map[string]string{}
	for _, name := range []string{"x", "y"} {
		if random.IntN(oneIn) == 0 {
			pairs[name] = pick(random, []string{"v", "v", "v", "V"})
		}
	}
	return pairs
}

func randomModel(random *rand.Rand) (m model) {
	for _, port := range modelPorts {
		hostnames := append([]string{"", "", ""}, modelHostnames...)
		for range 1 + random.IntN(4) {
			l := modelListener{hostname: pick(random, hostnames), port: port, name: fmt.Sprint("l", len(m.listeners))}
			hostnames = slices.DeleteFunc(hostnames, func(name string) bool { return name == l.hostname })
			m.listeners = append(m.listeners, l)
		}
	}
	for _, number := range random.Perm(4 + random.IntN(20)) {
		// "team-b/" sorts before "team/", although "team" sorts before "team-b".
		route := modelRoute{namespace: pick(random, []string{"default", "team", "team-b"}), name: fmt.Sprint("r", number), day: 1 + random.IntN(2)}
		switch l := pick(random, m.listeners); random.IntN(5) {
		case 0:
			route.section = l.name
		case 1:
			route.port = l.port
		}
		for _, at := range random.Perm(len(modelHostnames))[:random.IntN(3)] {
			route.hostnames = append(route.hostnames, modelHostnames[at])
		}
		route.rules = make([][]modelMatch, 1+random.IntN(3))
		for i := range route.rules {
			for range 1 + random.IntN(2) {
				route.rules[i] = append(route.rules[i], modelMatch{
					exact: random.IntN(4) == 0, path: pick(random, modelPaths), method: pick(random, []string{"", "", "", "GET", "POST"}),
					headers: randomPairs(random, 4), query: randomPairs(random, 4),
				})
			}
		}
		m.routes = append(m.routes, route)
	}
	return m
}

func (m modelMatch) spec() tree {
	spec := tree{"path": tree{"type": map[bool]string{true: "Exact", false: "PathPrefix"}[m.exact], "value": m.path}}
	if m.method != "" {
		spec["method"] = m.method
	}
	for field, pairs := range map[string]map[string]string{"headers": m.headers, "queryParams": m.query} {
		var list []tree
		for _, name := range slices.Sorted(maps.Keys(pairs)) {
			list = append(list, tree{"name": name, "value": pairs[name]})
		}
		spec[field] = list
	}
	return spec
}

// signed is a rule whose responses have its name in X-Rule.
func signed(name string, matches ...tree) tree {
	header := tree{"set": []tree{{"name": "X-Rule", "value": name}}}
	return tree{"matches": matches, "backendRefs": []any{"web"}, "filters": []tree{{"type": "ResponseHeaderModifier", "responseHeaderModifier": header}}}
}

func (r modelRoute) object() scenario.Object {
	parent, rules := tree{"name": "edge", "namespace": "default"}, []any{}
	if r.section != "" {
		parent["sectionName"] = r.section
	}
	if r.port != 0 {
		parent["port"] = r.port
	}
	for i, matches := range r.rules {
		var specs []tree
		for _, match := range matches {
			specs = append(specs, match.spec())
		}
		rules = append(rules, signed(fmt.Sprint(r.key(), "#", i), specs...))
	}
	return scenario.Object{Name: r.name, Namespace: r.namespace, Day: r.day, Spec: tree{"parentRefs": []tree{parent}, "hostnames": r.hostnames, "rules": rules}}
}

// serveModel returns once all of it is live. Changes go live in order, so it waits for the marker of a later one.
func (w *world) serveModel(m model, round int) {
	const markerPort = 8001
	listeners := []tree{{"name": "marker", "port": markerPort, "protocol": "HTTP", "hostname": "marker.example.com"}}
	for _, l := range m.listeners {
		listeners = append(listeners, tree{"name": l.name, "port": l.port, "protocol": "HTTP", "allowedRoutes": tree{"namespaces": tree{"from": "All"}}})
		if l.hostname != "" {
			listeners[len(listeners)-1]["hostname"] = l.hostname
		}
	}
	marker := tree{"parentRefs": []tree{{"name": "edge", "port": markerPort}}}
	w.Objects[0].Spec["listeners"] = listeners
	w.Objects = append(w.Objects[:1], scenario.Object{Name: "marker", Spec: marker})
	for _, route := range m.routes {
		w.Objects = append(w.Objects, route.object())
	}
	for step := range 2 {
		name := fmt.Sprint("round ", round, ", step ", step)
		marker["rules"] = []any{signed(name, modelMatch{exact: true, path: "/marker"}.spec())}
		w.rewrite()
		w.await(scenario.Request{URL: "http://marker.example.com/marker", Port: markerPort, Want: tree{"headers": tree{"X-Rule": name}}})
	}
}

// One proxy goes from each model to the next, so that what a change leaves behind shows too. SEED tries other models.
func TestGatewayPrecedenceFollowsTheSpecification(t *testing.T) {
	t.Parallel()
	for i, name := range []string{"gateway-precedence", "gateway-precedence-shared"} {
		t.Run(name, func(t *testing.T) {
			staged(t, name, func(w *world) {
				const rounds, requestsEach = 15, 120
				seed, _ := strconv.ParseUint(os.Getenv("SEED"), 10, 64)
				random, contested := rand.New(rand.NewPCG(seed, uint64(i))), 0
				for round := range rounds {
					m := randomModel(random)
					w.serveModel(m, round)
					for range requestsEach {
						if w.holdAgainst(m, random) > 1 {
							contested++
						}
					}
				}
				if contested < rounds*requestsEach/3 {
					t.Errorf("only %d requests had several matches, which is too few to prove anything", contested)
				}
			})
		})
	}
}

// holdAgainst sends a random request, and returns how many matches took it.
func (w *world) holdAgainst(m model, random *rand.Rand) int {
	r := modelRequest{host: pick(random, modelHosts), port: pick(random, modelPorts), modelMatch: modelMatch{
		path: pick(random, append([]string{"/a/bc", "/a/b/c/d", "/b"}, modelPaths...)), method: pick(random, []string{"GET", "POST"}),
		headers: randomPairs(random, 1), query: randomPairs(random, 1+random.IntN(2)),
	}}
	query, headers := url.Values{}, tree{}
	for name, value := range r.query {
		query.Set(name, value)
	}
	for name, value := range r.headers {
		headers[strings.ToUpper(name)] = value
	}
	rule, rivals := m.answer(r)
	want := tree{"status": 200, "headers": tree{"X-Rule": rule}}
	if rule == nil {
		want["status"] = 404
	}
	answer := w.ask(scenario.Request{URL: "http://" + r.host + r.path + "?" + query.Encode(), Port: r.port, Method: r.method, Headers: headers}, 0)
	if differences := compare(want, answer, ""); differences != nil {
		w.t.Fatalf("%+v: %q\nlisteners: %+v\nroutes: %s", r, differences, m.listeners, strings.ReplaceAll(fmt.Sprintf("%+v", m.routes), "{namespace", "\n{namespace"))
	}
	return rivals
}
