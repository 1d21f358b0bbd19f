package route

import (
	"slices"
	"strings"
)

// AnyHost names the host that takes the requests that no other host matches.
const AnyHost = "_"

// IsOneName reports whether a Host's Name is a DNS name, as against a wildcard, a regex and AnyHost.
func IsOneName(name string) bool {
	return name != AnyHost && !strings.HasPrefix(name, "*") && !strings.HasPrefix(name, "~")
}

// Host is all that is served under one name.
type Host struct {
	// Name is a lower-case DNS name, "*.domain" for one further label, "~" and a PCRE, or AnyHost. They are tried in
	// that order, and a host that matches never falls through.
	Name string `json:"name"`
	// AliasOf is the name of the rule, if Name is only a further name for it.
	AliasOf string `json:"aliasOf,omitzero"`
	// Namespaces are those of its Ingresses, if Name stands for many names and the fleet has Bindings. Such a host
	// serves a bound name only if the name is bound to all of them.
	Namespaces []string `json:"namespaces,omitempty"`
	// TLS turns on HTTPSIfTLS. Without it the host uses that of the wildcard host above it, if there is one.
	TLS *HostTLS `json:"tls,omitzero"`
	// Routes has one route for each Match and Path. Regex routes are tried in this order.
	Routes []Route `json:"routes,omitempty"`
	// AppRoot is where "/" is sent with a 302: a path on this host.
	AppRoot string `json:"appRoot,omitzero"`
	// Refuse, if not zero, is the status of every answer.
	Refuse int `json:"refuse,omitzero"`
	// Fences hold for all routes.
	Fences []Fence `json:"fences,omitempty"`
	// Server gives the host an NGINX server of its own. Changing it reloads.
	Server *Server `json:"server,omitzero"`
	// Passthrough takes this host's TLS connections unopened. Changing it reloads.
	Passthrough *Passthrough `json:"passthrough,omitzero"`
}

// Passthrough hands connections on. A client that its lists keep out stays with the host's routes, which refuse it.
type Passthrough struct {
	// Address is an IP address and a port.
	Address string `json:"address"`
	Deny    []CIDR `json:"deny,omitempty"`
	Allow   []CIDR `json:"allow,omitempty"`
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

// HostTLS says how a host ends TLS.
type HostTLS struct {
	// Certificate names a certificate record; empty for the default certificate.
	Certificate string `json:"certificate,omitzero"`
}

// Match is how a route's path is compared with a request's decoded and normalised path.
type Match string

// The ways to match. Host.Find gives their order.
const (
	Exact Match = "exact"
	// Prefix takes whole segments: "/a" takes "/a" and "/a/b", and "/a/" takes "/a/" and "/a/b".
	Prefix Match = "prefix"
	// Regex is a PCRE without regard to case, which the router anchors by putting "^" before it.
	Regex Match = "regex"
)

// Written is a plain path, as its Ingress has it.
type Written struct {
	Path  string `json:"path"`
	Match Match  `json:"match"`
}

// Route is one path of a host. From MaxBody to RequestHeaders, its fields stand in the order in which they act.
// Only a new Profile reloads NGINX.
type Route struct {
	Path   string `json:"path"`
	Match  Match  `json:"match"`
	Source Ref    `json:"source,omitzero"`

	// Written is set where a plain path has become a Regex on a host with guards. What the route takes beyond that
	// path, it takes from no route with further guards.
	Written *Written `json:"written,omitzero"`
	Guards  Guards   `json:"guards,omitempty"`
	Fences  []Fence  `json:"fences,omitempty"`

	// Refuse, if not zero, is the status of every answer. It keeps the place of a path that cannot be served.
	Refuse int `json:"refuse,omitzero"`

	// MaxBody is in bytes; zero is no limit. Chunked bodies need client_max_body_size in the profile too.
	MaxBody int64 `json:"maxBody,omitzero"`
	CORS    *CORS `json:"cors,omitzero"`
	// Profile is nil for a route that needs no directives beyond the fleet's. Its snippet acts here.
	Profile  *Profile  `json:"profile,omitzero"`
	Redirect *Redirect `json:"redirect,omitzero"`
	// Rewrite is the new path, as in NGINX's `rewrite PATH THIS break`: it may hold a query, which goes before the
	// client's, or in its place if Rewrite ends in "?". A URL gives a 302. Path is matched as a Regex, unanchored.
	Rewrite   Template      `json:"rewrite,omitzero"`
	HTTPS     HTTPSRedirect `json:"https,omitzero"`
	RateLimit *RateLimit    `json:"rateLimit,omitzero"`
	// Deny is checked before Allow. An Allow that is not empty refuses every other address.
	Deny         []CIDR        `json:"deny,omitempty"`
	Allow        []CIDR        `json:"allow,omitempty"`
	BasicAuth    *BasicAuth    `json:"basicAuth,omitzero"`
	ExternalAuth *ExternalAuth `json:"externalAuth,omitzero"`
	Mirror       *Mirror       `json:"mirror,omitzero"`
	// RequestHeaders replace the client's; an empty value removes one. Those that the proxy writes itself (Host,
	// Connection, X-Forwarded-For and their like) cannot be set here, only by proxy_set_header in a profile.
	RequestHeaders []Header `json:"requestHeaders,omitempty"`

	// Target takes the request. Without one the answer is 404.
	Target *Target `json:"target,omitzero"`
	Canary *Canary `json:"canary,omitzero"`
	// Fallback takes the request when Target has no endpoint.
	Fallback *Target `json:"fallback,omitzero"`
	// Errors takes the profile's ErrorCodes. If it is nil or has no endpoint, Settings.DefaultTarget does.
	Errors *Target `json:"errors,omitzero"`
	// UpstreamHost replaces the Host header.
	UpstreamHost Template `json:"upstreamHost,omitzero"`
	// Connection replaces the Connection header: "close" or "keep-alive".
	Connection string `json:"connection,omitzero"`
	// Timeouts is nil where the fleet's apply.
	Timeouts *Timeouts `json:"timeouts,omitzero"`

	// ResponseHeaders act in order, on the proxy's own answers too.
	ResponseHeaders []ResponseHeader `json:"responseHeaders,omitempty"`
	NoAccessLog     bool             `json:"noAccessLog,omitzero"`
	// RelativeRedirects leaves scheme and host out of the Location of a Redirect to a path.
	RelativeRedirects bool   `json:"relativeRedirects,omitzero"`
	Trace             *Trace `json:"trace,omitzero"`
}
