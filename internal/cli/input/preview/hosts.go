package preview

import (
	"slices"
	"time"

	"github.com/dlclark/regexp2"

	"tidegate.dev/tidegate/internal/route"
)

// Match returns the groups of a PCRE's first match in text, or nil.
func Match(pattern, text string, options regexp2.RegexOptions) *regexp2.Match {
	re, err := regexp2.Compile(pattern, options|regexp2.RE2) // That option adds (?P<name>) and [[:alpha:]].
	if err != nil {
		return nil
	}
	re.MatchTimeout = time.Second
	found, _ := re.FindStringMatch(text)
	return found
}

// HostFor finds the host that takes a name in a table. Only that of Ingresses has one for every name.
func (r *Routes) HostFor(table, name string) *route.Host {
	if host := r.Host(route.InTable(table, name)); host != nil {
		return host
	}
	if r.wide == nil {
		r.wide = map[string][]string{}
		for _, id := range r.HostNames() {
			if table, name := route.SplitID(id); !route.IsOneName(name) {
				r.wide[table] = append(r.wide[table], name)
			}
		}
		for _, names := range r.wide {
			slices.SortFunc(names, route.CompareHosts)
		}
	}
	for _, other := range r.wide[table] {
		if Match(route.HostPattern(other), name, regexp2.IgnoreCase) != nil {
			return r.Host(route.InTable(table, other))
		}
	}
	return nil
}

// Flatten gives all the rules that a request for a name may meet from a host on, and the further hosts that they are of.
func (r *Routes) Flatten(host *route.Host, name string, port int) (flat *route.Host, further []*route.Host) {
	if host.Next == nil {
		return host, nil
	}
	bindings := r.Settings().Bindings
	flat = host.Flatten(port, func(id string) *route.Host {
		next := r.Host(id)
		if next == nil || slices.ContainsFunc(next.Namespaces, func(namespace string) bool { return !bindings.Allow(namespace, name) }) {
			return nil
		}
		further = append(further, next)
		return next
	})
	return flat, further
}
