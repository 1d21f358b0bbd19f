package value

import (
	"net/netip"
	"regexp"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// IsLocal reports whether a host, as written, is one that no route may lead to; see route.IsForbidden.
func IsLocal(host string) bool {
	host = strings.ToLower(strings.TrimSuffix(strings.Trim(host, "[]"), "."))
	address, err := netip.ParseAddr(host)
	if err != nil {
		return host == "localhost" || strings.HasSuffix(host, ".localhost")
	}
	return route.IsForbidden(address)
}

// httpURL takes a host that is written out or starts with a variable, a port, and whatever follows.
var httpURL = regexp.MustCompile(`^(?i:https?)://(\[[0-9a-fA-F:.]+\]|[\w.${}-]+)(?::\d{1,5}|:\$\w+)?(?:[/?$][!-~]*)?$`)

// CheckTarget finds the problem in a URL that the proxy is to send requests to. Names, and hosts with variables, are
// checked again when they are resolved.
func CheckTarget(url string, allowLocal bool) *Problem {
	parts := httpURL.FindStringSubmatch(url)
	if parts == nil || strings.Contains(parts[1], "..") {
		return Invalid(url, "is not an http or https URL with a host", `write it as "http://NAME.NAMESPACE.svc.cluster.local/PATH"`)
	}
	if host, _, _ := strings.Cut(parts[1], "$"); !allowLocal && IsLocal(host) {
		return Unusable(host, "is a loopback, link-local or metadata address", "name a Service or an external host")
	}
	return nil
}
