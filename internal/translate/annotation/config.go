package annotation

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Config is what an Ingress's annotations ask for. Nobody changes it once it is read.
type Config struct {
	// Dropped says that the Ingress's paths are only reserved, and Refused that they respond with 503.
	Dropped, Refused bool
	// Guards are those that the Ingress itself asks for, as against the fleet's.
	Guards route.GuardIDs
	// MaybeRegex and MaybeCanary say that it seems to ask for regex paths or to be a canary, with an invalid value or under a
	// misspelt name.
	MaybeRegex, MaybeCanary bool
	// VerifiesBackends says that it asks for proxy-ssl-verify, whether or not BackendTLS can verify.
	VerifiesBackends bool
	// LostBackendTLS says that its proxy-ssl-secret for that is unusable. The host's other Ingresses would have used the Secret
	// too.
	LostBackendTLS bool

	UseRegex bool
	// TrimsSlash says that preserve-trailing-slash is off.
	TrimsSlash bool
	// RewriteTarget is as written.
	RewriteTarget string
	// ClusterIP sends requests to Services' own addresses.
	ClusterIP bool
	// DefaultBackend is a Service of the Ingress's namespace.
	DefaultBackend string
	Balance        route.Balance
	// Canary is nil unless the Ingress is a canary.
	Canary *Canary
	// LegacyCanary keeps a canary from taking on the main Ingress's affinity.
	LegacyCanary bool
	BackendTLS   *route.BackendTLS
	Host         HostWide
	Shares       Shared
	// Nested are the locations of the path's snippet, each of which comes before the path itself.
	Nested []*Config

	fleet *Fleet
	// guards are all that its routes have, and withoutAuth those of the fleet's no-auth-locations.
	guards, withoutAuth route.GuardIDs
	base                route.Rule
	transport           route.Transport
	// ownsAllowlist says that base.Allow is not the fleet's.
	ownsAllowlist bool
	// headers is base.Snippet as data, if it can be.
	headers *snippet.Headers
	// location is what a Config among Nested stands for.
	location *snippet.Nested
	// prefix is X-Forwarded-Prefix.
	prefix route.Template
}

// HostWide is what an Ingress asks of its hosts as a whole.
type HostWide struct {
	AppRoot string
	// Aliases are in the spelling of route.Host's Name.
	Aliases     []string
	WWW         bool
	Passthrough bool
	// ClientAuth has no CA of its own unless there is a ClientSecret.
	ClientAuth   *route.ClientAuth
	ClientSecret string
	// Closed says that client certificates were asked for and cannot be verified, so the host responds with 403.
	Closed        bool
	Ciphers       string
	PreferCiphers *bool
	Snippet       []route.Directive
	// Denials are those of the server snippet as it was written, even if it cannot be applied.
	Denials []route.Directive
}

// Place is where a rule stands.
type Place struct {
	Path string
	Type route.PathType
	// Rewrite applies the rewrite target.
	Rewrite bool
	// Above is what the snippets of the fleet and of the host say.
	Above snippet.Inherited
}

// Rule makes a rule with no Source, no GuardIDs and no backends.
func (c *Config) Rule(at Place) route.Rule {
	match := route.Match{Path: at.Path, Type: at.Type}
	if c.location != nil {
		match.Within, at.Rewrite = c.location.Within, false
	}
	if c.Dropped || c.Refused {
		return route.Rule{Match: match, Respond: &route.Response{Status: http.StatusServiceUnavailable}}
	}
	r, fleet := c.base, &c.fleet.config.Settings
	r.Match = match
	if c.isUnder("no-tls-redirect-locations", at.Path) {
		r.HTTPS = route.HTTPSRedirect{}
	}
	if c.isUnder("no-auth-locations", at.Path) {
		r.BasicAuth, r.ExternalAuth = nil, nil
	}
	if r.ErrorPages == nil && r.ExternalAuth != nil && r.ExternalAuth.SignIn != nil {
		r.ErrorPages = fleet.ErrorPages // The redirect is an error page too, and one list replaces another.
	}
	if !at.Rewrite {
		r.Rewrite = nil
	} else if c.prefix != nil {
		r.RequestHeaders = []route.Header{{Name: "X-Forwarded-Prefix", Value: c.prefix}}
	}
	if c.isData(at.Above) {
		r.Snippet = nil
		r.RequestHeaders = slices.Concat(r.RequestHeaders, c.headers.Request)
		r.ResponseHeaders = slices.Concat(c.headers.Response, r.ResponseHeaders)
	}
	guard := snippet.LineBreakGuard(r.Snippet)
	if at.Type == route.Regex && c.location == nil {
		c.joinSnippet(&r)
		if readsNamedGroup(&r) {
			guard = snippet.LineBreakGuard(r.Snippet)
		}
	}
	// A failed `if` regex clears $1 to $9, so the guard goes before the path's match.
	if guard != nil {
		r.Snippet = slices.Concat(guard, r.Snippet)
	}
	c.inheritFrom(at.Above, &r)
	snippets := slices.Concat(r.Snippet, fleet.LocationSnippet)
	respondsEarly := snippet.Responds(snippets) || r.ModSecurity != nil || fleet.ModSecurity != nil
	hasPages := r.ErrorPages != nil || r.ExternalAuth != nil && r.ExternalAuth.SignIn != nil
	r.Pinned = slices.ContainsFunc(snippets, route.Directive.Pins)
	r.PinnedPages = respondsEarly && (hasPages || r.RelativeRedirects)
	return r
}

// joinSnippet gives a snippet what it would have in ingress-nginx's regex location: the path's capture groups, and the rewrite
// after it.
func (c *Config) joinSnippet(r *route.Rule) {
	if snippet.UsesPathGroups(r.Snippet) || readsNamedGroup(r) {
		match := route.Directive{Name: "if", Args: []string{"$uri", "~*", value.Bounded("^" + r.Path)}, IsBlock: true}
		r.Snippet = slices.Concat([]route.Directive{match}, r.Snippet)
	}
	// NGINX logs only the rewrites that are directives.
	if r.Rewrite != nil && r.Respond == nil && (r.LogRewrites || snippet.Rewrites(r.Snippet)) {
		last := route.Line("rewrite", value.Bounded("(?i)"+r.Path), c.RewriteTarget, "break")
		r.Rewrite, r.Snippet = nil, slices.Concat(r.Snippet, []route.Directive{last})
	}
}

func readsNamedGroup(r *route.Rule) bool {
	return r.Snippet != nil && slices.ContainsFunc(value.GroupNames(r.Path), func(name string) bool { return slices.Contains(snippet.Reads(r.Snippet), name) })
}

// Transport is how the Ingress's backends are reached. lent is the host's proxy-ssl-secret, for an Ingress that has none.
func (c *Config) Transport(lent *route.BackendTLS) route.Transport {
	transport := c.transport
	if c.SpeaksTLS() {
		transport.TLS = cmp.Or(c.BackendTLS, lent)
	}
	return transport
}

func (c *Config) isUnder(key, path string) bool {
	for prefix := range strings.SplitSeq(c.fleet.config.String(key), ",") {
		prefix = strings.TrimSpace(prefix)
		if prefix != "" && strings.HasPrefix(path, prefix) {
			return true
		}
	}
	return false
}

// SpeaksTLS reports whether the backends may be reached over TLS.
func (c *Config) SpeaksTLS() bool {
	return slices.Contains([]route.Protocol{route.HTTPS, route.AutoHTTP, route.GRPCS}, c.transport.Protocol)
}

// BalanceAt is the load balancing for one path. An affinity cookie with no Path of its own gets that path.
func (c *Config) BalanceAt(path string) route.Balance {
	balance := c.Balance
	if own := balance.Affinity; own != nil && own.Path == "" {
		balance.Affinity = new(*own)
		// A semicolon would start another attribute of the cookie.
		balance.Affinity.Path, _, _ = strings.Cut(path, ";")
	}
	return balance
}

// UseDefaultBackend gives the backend of DefaultBackend the requests for which a rule has no endpoint, and the statuses that
// the annotations themselves list in custom-http-errors.
func (c *Config) UseDefaultBackend(r *route.Rule, target *route.Target) {
	r.Fallback = target
	if c.base.ErrorPages != nil {
		r.ErrorPages = &route.ErrorPages{Codes: r.ErrorPages.Codes, OnlyOwn: r.ErrorPages.OnlyOwn, Target: target}
	}
}
