package annotation

import (
	"net/http"
	"reflect"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Config is what an Ingress's annotations ask for. Nobody changes it once it is read.
type Config struct {
	// Dropped says that the Ingress only keeps its place, and Refused that its paths answer 503.
	Dropped, Refused bool
	// Guards are those that the Ingress itself asks for, as against the fleet's.
	Guards route.Guards
	// MaybeRegex and MaybeCanary say that it seems to ask for that, with a flawed value or under a misspelt name.
	MaybeRegex, MaybeCanary bool
	// VerifiesBackends says that it asks to, whether or not BackendTLS can.
	VerifiesBackends bool
	// LostBackendTLS says that it names a Secret for that, which the host's other Ingresses would use too, in vain.
	LostBackendTLS bool

	UseRegex bool
	// RewriteTarget is as written.
	RewriteTarget string
	// ClusterIP sends requests to Services' own addresses.
	ClusterIP bool
	// DefaultBackend is a Service of the Ingress's namespace.
	DefaultBackend string
	Balance        route.Balance
	// Canary lacks its Target and Source. It is nil unless the Ingress is a canary.
	Canary *route.Canary
	// LegacyCanary keeps a canary from taking on the main Ingress's affinity.
	LegacyCanary bool
	BackendTLS   *route.BackendTLS
	Host         HostWide

	fleet *Fleet
	// guards are all that its routes have, and withoutAuth those of the fleet's no-auth-locations.
	guards, withoutAuth route.Guards
	base                route.Route
	profile             route.Profile
	// headers is profile.Snippet as data, if it can be.
	headers *snippet.Headers
	// nested stand for the locations in the path's snippet, and come before the rest of it.
	nested []route.Directive
	// prefix is X-Forwarded-Prefix.
	prefix route.Template
	// logsRewrites makes the rewrite a directive, since NGINX logs no other.
	logsRewrites bool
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
	// Closed says that client certificates were asked for and cannot be checked.
	Closed                 bool
	Ciphers, PreferCiphers string
	Snippet                []route.Directive
	// Denials are those of the server snippet as it was written, even if it cannot be applied.
	Denials []route.Directive
}

// Place is where a route stands.
type Place struct {
	Path  string
	Match route.Match
	// Rewrite applies the rewrite target.
	Rewrite bool
	// UnderAddHeader says that the host or the fleet has add_header directives. A path's own hide those, which they
	// can do only as directives.
	UnderAddHeader bool
	// BackendTLS is the host's, for an Ingress that has none.
	BackendTLS *route.BackendTLS
}

// Route makes a route with no Source, no Guards and no targets.
func (c *Config) Route(at Place) route.Route {
	if c.Dropped || c.Refused {
		return route.Route{Path: at.Path, Match: at.Match, Refuse: http.StatusServiceUnavailable}
	}
	r, profile := c.base, c.profile
	r.Path, r.Match = at.Path, at.Match
	if c.isUnder("no-tls-redirect-locations", at.Path) {
		r.HTTPS = route.HTTPSRedirect{}
	}
	if c.isUnder("no-auth-locations", at.Path) {
		r.BasicAuth, r.ExternalAuth, profile.BasicAuth, profile.ExternalAuth = nil, nil, false, nil
	}
	if !at.Rewrite {
		r.Rewrite = nil
	} else if c.prefix != nil {
		r.RequestHeaders = []route.Header{{Name: "X-Forwarded-Prefix", Value: c.prefix}}
	}
	if c.SpeaksTLS() {
		if profile.BackendTLS = c.BackendTLS; c.BackendTLS == nil {
			profile.BackendTLS = at.BackendTLS
		}
	}
	if c.headers != nil && (!at.UnderAddHeader || !snippet.Has(profile.Snippet, "add_header")) {
		profile.Snippet = nil
		r.RequestHeaders = slices.Concat(r.RequestHeaders, c.headers.Request)
		r.ResponseHeaders = slices.Concat(c.headers.Response, r.ResponseHeaders)
	}
	guard := snippet.LineBreakGuard(slices.Concat(c.nested, profile.Snippet))
	if at.Match == route.Regex {
		c.joinSnippet(&r, &profile)
	}
	// A test that fails empties the groups, so these two come before the one that fills them.
	if guard != nil || c.nested != nil {
		profile.Snippet = slices.Concat(guard, c.nested, profile.Snippet)
	}
	if !reflect.ValueOf(&profile).Elem().IsZero() {
		r.Profile = new(profile)
	}
	return r
}

// joinSnippet gives a snippet what it would find in a location of its own: the path's groups, and the rewrite after it.
func (c *Config) joinSnippet(r *route.Route, profile *route.Profile) {
	if snippet.UsesPathGroups(profile.Snippet) {
		match := route.Directive{Name: "if", Args: []string{"$uri", "~*", value.Bounded("^" + r.Path)}, IsBlock: true}
		profile.Snippet = slices.Concat([]route.Directive{match}, profile.Snippet)
	}
	if r.Rewrite != nil && r.Redirect == nil && (c.logsRewrites || snippet.Rewrites(profile.Snippet)) {
		last := route.Line("rewrite", value.Bounded("(?i)"+r.Path), c.RewriteTarget, "break")
		r.Rewrite, profile.Snippet = nil, slices.Concat(profile.Snippet, []route.Directive{last})
	}
}

func (c *Config) isUnder(key, path string) bool {
	for prefix := range strings.SplitSeq(c.fleet.config.String(key), ",") {
		if prefix = strings.TrimSpace(prefix); prefix != "" && strings.HasPrefix(path, prefix) {
			return true
		}
	}
	return false
}

// SpeaksTLS reports whether the backends may be reached over TLS.
func (c *Config) SpeaksTLS() bool {
	return slices.Contains([]route.Protocol{route.HTTPS, route.AutoHTTP, route.GRPCS}, c.profile.Protocol)
}

// HasErrorCodes reports whether the Ingress lists statuses of its own for DefaultBackend.
func (c *Config) HasErrorCodes() bool { return c.profile.ErrorCodes != nil }
