// Package merge holds the rules by which the objects of every API come together on a host: who may use it, in which order
// its rules are tried, what the fleet puts over them, and how much one namespace may ask for.
package merge

import (
	"cmp"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
)

// Origin is an object that asks for routes.
type Origin struct {
	Object  object.Ref
	Created time.Time
}

// Older orders objects as ingress-nginx does: the oldest first, and on a tie the greater namespace/name. One that has not
// been created yet is the youngest.
func Older(a, b Origin) int {
	if a.Created.IsZero() != b.Created.IsZero() {
		return b.Created.Compare(a.Created)
	}
	if order := a.Created.Compare(b.Created); order != 0 {
		return order
	}
	return cmp.Compare(b.Object.Namespace+"/"+b.Object.Name, a.Object.Namespace+"/"+a.Object.Name)
}

// Policy is what a fleet says of all its hosts.
type Policy struct {
	Bindings route.Bindings
	// Open shares every host that is not bound.
	Open bool
	// Fences are the paths that the fleet's snippets deny.
	Fences []route.Fence
}

// HasOneOwner reports whether a host is neither shared nor bound.
func (p Policy) HasOneOwner(name string) bool {
	return name != route.AnyHost && !p.Open && p.Bindings.Of(route.AsWritten(name)) == nil
}

// Claim is an object's wish to serve a host.
type Claim struct {
	Origin
	// Weak comes after all others, whatever its age.
	Weak bool
}

// Owner is the one namespace that may use a host. It is empty if the host is shared, or bound, or has no claim.
func (p Policy) Owner(name string, claims []Claim) string {
	if len(claims) == 0 || !p.HasOneOwner(name) {
		return ""
	}
	return slices.MinFunc(claims, func(a, b Claim) int {
		return cmp.Or(last(a.Weak, b.Weak), Older(a.Origin, b.Origin))
	}).Object.Namespace
}

// last orders false before true.
func last(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Order puts the rules of Ingresses in the order in which they are tried.
func Order(rules []route.Rule) { slices.SortStableFunc(rules, precedence) }

// Guard puts the fleet's guards over a host. namespaces are those of the objects that have a part in it.
func (p Policy) Guard(host *route.Host, namespaces []string) {
	host.Fences, host.Namespaces = slices.Concat(p.Fences, host.Fences), p.Sharers(host.Name, namespaces)
}

// Sharers is the value of a host's Namespaces.
func (p Policy) Sharers(name string, namespaces []string) []string {
	if len(p.Bindings) == 0 || route.IsOneName(name) {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(namespaces)))
}

// Uses lists the records that a host names.
func Uses(host *route.Host) (uses []string) {
	if tls := host.TLS; tls != nil && tls.Certificate != "" {
		for _, name := range append([]string{tls.Certificate}, tls.Others...) {
			uses = append(uses, route.Key(route.KindCertificate, name))
		}
	}
	use := func(target *route.Target) {
		if target != nil && target.Backend != "" {
			uses = append(uses, route.Key(route.KindBackend, target.Backend))
		}
	}
	useCopies := func(edits *route.Edits) {
		for i := 0; edits != nil && i < len(edits.Copies); i++ {
			use(&edits.Copies[i].Target)
		}
	}
	for i := range host.Rules {
		r := &host.Rules[i]
		for j := range r.Backends {
			use(&r.Backends[j].Target)
			useCopies(r.Backends[j].Edits)
		}
		useCopies(r.Edits)
		if r.Authorizer != nil {
			use(&r.Authorizer.Target)
		}
		use(r.Fallback)
		if r.ErrorPages != nil {
			use(r.ErrorPages.Target)
		}
	}
	if to := host.Passthrough; to != nil && to.Spread != nil {
		uses = append(uses, route.Key(route.KindBackend, to.Spread.Backend))
	}
	for i := 0; host.Stream != nil && i < len(host.Stream.Backends); i++ {
		use(&route.Target{Backend: host.Stream.Backends[i].Backend})
	}
	for _, list := range host.AddressLists() {
		uses = append(uses, route.Key(route.KindRanges, list.ID))
	}
	slices.Sort(uses)
	return slices.Compact(uses)
}

var typeOrder = []route.PathType{route.Exact, route.Regex, route.Prefix}

// precedence puts Exact paths first, then regexes as they were given, then the longest Prefix. Among equal paths a method
// counts first, then more headers, then more query parameters. Rules that it finds equal stay in the order of their sources.
func precedence(a, b route.Rule) int {
	order := cmp.Compare(slices.Index(typeOrder, a.Type), slices.Index(typeOrder, b.Type))
	if order != 0 || a.Type == route.Regex {
		return order
	}
	more := func(on route.Subject) int { return cmp.Compare(count(b.Conditions, on), count(a.Conditions, on)) }
	return cmp.Or(cmp.Compare(len(b.Path), len(a.Path)), more(route.OnMethod), more(route.OnHeader), more(route.OnQuery))
}

func count(conditions []route.Condition, on route.Subject) (n int) {
	for _, c := range conditions {
		if c.On == on {
			n++
		}
	}
	return n
}
