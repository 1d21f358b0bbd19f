package annotation

import (
	"slices"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
)

// On ingress-nginx, annotations become directives of a location, so NGINX's rules of inheritance apply between them and
// snippets. Here annotations are data for Lua, and this file reproduces those rules.

// isData reports whether Lua can apply the path's snippet, which then needs no directives. It cannot where an add_header has to
// override those of an outer block, or where a request header may need the variables of an auth_request.
func (c *Config) isData(above snippet.Inherited) bool {
	return c.headers != nil && (!above.AddsHeaders || !snippet.Has(c.base.Snippet, "add_header")) && (!above.AsksAuth || c.headers.Request == nil)
}

// ReplacesAddressLists reports whether the allow and deny of the server give way to the Ingress's own allowlist.
func (c *Config) ReplacesAddressLists() bool { return c.ownsAllowlist }

func (c *Config) inheritFrom(above snippet.Inherited, r *route.Rule) {
	own := slices.Concat(r.Snippet, c.fleet.config.Settings.LocationSnippet)
	here := above.Under(own)
	r.RelativeRedirects = r.RelativeRedirects || here.RelativeRedirects
	if r.RateLimit != nil && (here.RateStatus != 0 || here.DryRun) {
		r.RateLimit = new(*r.RateLimit)
		r.RateLimit.Status = here.RateStatus
		if here.DryRun {
			r.RateLimit.PerSecond, r.RateLimit.PerMinute = 0, 0
		}
	}
	if r.Tuning != nil && here.TimesBodies {
		r.Tuning = new(*r.Tuning)
		r.Tuning.BodyTimeout = nil
	}
	if c.location == nil && here.ReadsPathVariables && slices.ContainsFunc(own, choosesBackend) {
		r.Snippet = slices.Concat([]route.Directive{route.Line("set", "$proxy_host", "$proxy_upstream_name")}, r.Snippet)
	}
	switch {
	case namesClient(own):
		// Lua checks its lists before NGINX has put the client's address in place.
		r.Snippet, r.Allow, r.Deny = slices.Concat(asDirectives(r.Deny, r.Allow), r.Snippet), nil, nil
	case above.ListsAddresses && c.ownsAllowlist:
		// Any list of a location hides the server's. This one matches nobody, where `allow all` would be enough for `satisfy any`.
		r.Snippet = append(slices.Clone(r.Snippet), route.Line("deny", "0.0.0.0"))
	}
}

func namesClient(own []route.Directive) bool {
	return snippet.Has(own, "set_real_ip_from") || snippet.Has(own, "real_ip_header")
}

// choosesBackend is true of a directive after which $proxy_host is no longer $proxy_upstream_name.
func choosesBackend(d route.Directive) bool {
	return slices.Contains(d.Defines(), "proxy_upstream_name") || slices.ContainsFunc(d.Block, choosesBackend)
}

func asDirectives(deny, allow *route.Ranges) (list []route.Directive) {
	for _, cidr := range deny.List() {
		list = append(list, route.Line("deny", cidr.Masked().String()))
	}
	for _, cidr := range allow.List() {
		list = append(list, route.Line("allow", cidr.Masked().String()))
	}
	if allow != nil {
		list = append(list, route.Line("deny", "all"))
	}
	return list
}

// Unlike says how the snippets of the fleet and the host affect the Ingress differently from ingress-nginx, mostly because a
// guard applies here that would be overridden there. It is empty if there is no difference.
func (c *Config) Unlike(above snippet.Inherited) (reason, fix string) {
	own := snippet.Inherited{}.Under(c.base.Snippet)
	listsAreData := !namesClient(slices.Concat(c.base.Snippet, c.fleet.config.Settings.LocationSnippet))
	switch {
	case listsAreData && above.ListsAddresses && !own.ListsAddresses && !c.ownsAllowlist && (c.base.Allow != nil || c.base.Deny != nil):
		return "the allow and deny directives of the server snippet apply to its paths, whereas on ingress-nginx a denylist or the fleet's allowlist overrides them",
			"make sure that they allow every legitimate client, or set allowlist-source-range"
	case listsAreData && c.base.Allow != nil && snippet.Has(c.base.Snippet, "deny"):
		return "both the deny directive of its snippet and its allowlist apply, whereas on ingress-nginx the allowlist comes first and decides alone", "keep one of the two"
	case above.LimitsRate && !own.LimitsRate && c.base.RateLimit != nil && c.base.RateLimit.PerSecond+c.base.RateLimit.PerMinute > 0:
		return "both the limit_req of the server snippet and its own rate limit apply, whereas on ingress-nginx its own rate limit overrides the limit_req", "keep one of the two"
	case slices.ContainsFunc(c.base.Snippet, above.ComesEarly):
		return "its snippet sees a request header after the server snippet has changed it, whereas on ingress-nginx it sees the value that the client sent",
			"move more_set_input_headers or more_clear_input_headers into this snippet"
	case slices.ContainsFunc(c.base.Snippet, admitsOtherMethods):
		return "a request that its limit_except allows reaches the backend, whereas on ingress-nginx it fails because variables are not set", "keep it if that is intended"
	case slices.ContainsFunc(c.Nested, func(n *Config) bool { return above.Under(n.base.Snippet).ReadsPathVariables }),
		snippet.Has(c.base.Snippet, "limit_except") && above.Under(c.base.Snippet).ReadsPathVariables:
		return "variables such as $service_name have values in its nested location or limit_except, whereas on ingress-nginx they are empty", "keep it if that is intended"
	case slices.ContainsFunc(c.base.Snippet, func(d route.Directive) bool { return d.Name == "try_files" && d.Args[len(d.Args)-1] == "/index.html" }):
		return "the proxy has no file /index.html for its try_files, so a request that is redirected to it gets 500, whereas ingress-nginx has such a file",
			"let the backend handle unknown paths, or write `rewrite ^ /index.html break;`"
	case above.HasRegexLocation && slices.ContainsFunc(c.Nested, func(n *Config) bool { return n.location.IsRegex }):
		return "the regex locations of the server snippet are tried before its own, whereas on ingress-nginx they are tried after",
			"move its location into server-snippet, before the others"
	}
	return "", ""
}

func admitsOtherMethods(d route.Directive) bool {
	return d.Name == "limit_except" && (snippet.Has(d.Block, "allow") || !slices.ContainsFunc(d.Block, func(inner route.Directive) bool {
		return inner.Name == "deny" && inner.Args[0] == "all"
	}))
}

// nest makes a Config of each location in the path's snippet. It inherits what NGINX would have it inherit.
func (r *reader) nest() {
	for _, location := range r.locations {
		c := *r.Config
		c.Nested, c.location = nil, &location
		b := &c.base
		b.Snippet, b.Respond, b.CORS = r.declared(location.Snippet), nil, nil
		b.SnippetsHeaders = snippet.Has(location.Own, "proxy_set_header")
		if location.Passes {
			c.transport.FastCGI, c.transport.Protocol = nil, location.Protocol
		}
		if location.Passes && !b.SnippetsHeaders && !slices.ContainsFunc(location.Own, func(d route.Directive) bool { return slices.Contains(d.Defines(), "best_http_host") }) {
			r.Report("configuration-snippet", problem.AcceptedHere, problem.Differs,
				"its nested location sends the usual Host and X-Forwarded headers, which ingress-nginx leaves empty there", "keep it, unless the backend relies on their absence")
		}
		if (snippet.Inherited{}).Under(location.Own).ListsAddresses {
			b.Allow, b.Deny, c.ownsAllowlist = nil, nil, false
		}
		if snippet.Has(location.Own, "auth_basic") && b.BasicAuth != nil && !b.BasicAuth.Digest {
			b.BasicAuth = nil
		}
		if auth := b.ExternalAuth; auth != nil && snippet.Has(location.Own, "auth_request") {
			b.ExternalAuth = nil
			for _, name := range auth.ResponseHeaders { // The backend believes them.
				b.RequestHeaders = append(slices.Clone(b.RequestHeaders), route.Header{Name: name})
			}
		}
		r.guard(&c, route.Denials(location.Snippet))
		r.Nested = append(r.Nested, &c)
	}
}

// Passes is false of a nested location that has no backend.
func (c *Config) Passes() bool { return c.location == nil || c.location.Passes }
