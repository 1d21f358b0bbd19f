package route

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// The forms of a Host's Name besides a DNS name in lower case, in the order in which they are tried after it.
const (
	// OneLabel goes before a domain, and stands for one further label.
	OneLabel = "*."
	// AnyDepth goes before a domain, and stands for one or more.
	AnyDepth = "**."
	// AnyDomain goes after some labels, and stands for one or more.
	AnyDomain = ".*"
	// HostRegex goes before a PCRE.
	HostRegex = "~"
	// AnyHost names the host that takes the requests that no other host matches.
	AnyHost = "_"
)

// formOf gives the place of a name's form in that order, and the name without its mark.
func formOf(name string) (rank int, rest string) {
	if rest, ok := strings.CutPrefix(name, HostRegex); ok {
		return 4, rest
	}
	if rest, ok := strings.CutPrefix(name, OneLabel); ok {
		return 1, rest
	}
	if rest, ok := strings.CutPrefix(name, AnyDepth); ok {
		return 2, rest
	}
	if rest, ok := strings.CutSuffix(name, AnyDomain); ok {
		return 3, rest
	}
	if name == AnyHost {
		return 5, ""
	}
	return 0, name
}

// IsOneName reports whether a Host's Name is a DNS name, as against a wildcard, a regex and AnyHost.
func IsOneName(name string) bool {
	rank, _ := formOf(name)
	return rank == 0
}

// CompareHosts is the order in which NGINX, hosts.lua and `explain` try names: by form, and then the longest first. A
// host that matches never falls through to the next.
func CompareHosts(a, b string) int {
	formA, _ := formOf(a)
	formB, _ := formOf(b)
	return cmp.Or(cmp.Compare(formA, formB), cmp.Compare(len(b), len(a)), cmp.Compare(a, b))
}

// HostPattern is a PCRE for the names that a host takes.
func HostPattern(name string) string {
	rank, rest := formOf(name)
	quoted := regexp.QuoteMeta(rest)
	return []string{"^" + quoted + "$", `^(?<subdomain>[^.]+)\.` + quoted + "$", `^.+\.` + quoted + "$", "^" + quoted + `\..+$`, rest, "^"}[rank]
}

// AsWritten spells a wildcard as Ingresses, bindings and certificates do.
func AsWritten(name string) string {
	if domain, ok := strings.CutPrefix(name, AnyDepth); ok {
		return OneLabel + domain
	}
	return name
}

// Bindings are the namespaces that may serve a host, or "*.domain" at any depth.
type Bindings map[string][]string

// Of gives the namespaces to which a host or a wildcard is bound, or nil. The most specific binding decides.
func (b Bindings) Of(host string) []string {
	for candidate, rest, more := host, host, len(b) > 0; more; candidate = "*." + rest {
		if namespaces, bound := b[candidate]; bound {
			return namespaces
		}
		_, rest, more = strings.Cut(rest, ".")
	}
	return nil
}

// Allow reports whether no binding keeps a namespace from a host or a wildcard.
func (b Bindings) Allow(namespace, host string) bool {
	namespaces := b.Of(host)
	return namespaces == nil || slices.Contains(namespaces, namespace)
}
