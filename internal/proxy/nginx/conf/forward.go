package conf

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// fixedURL has a scheme, a host with any port, and the rest, with no variable in them.
var fixedURL = regexp.MustCompile(`^(https?)://([^/?$]+)([^$]*)$`)

// forward fits the body of a snippet's block to the proxy_pass or grpc_pass in it.
func (r *renderer) forward(owner directive, body, around directives) directives {
	written := hostOf(body)
	body, host := r.passOn(owner, body, around)
	if owner.Name != "location" || !contains(body, isPass) {
		return body
	}
	body = renamed(r.unforged(r.withInheritedHeaders(body, around)), "proxy_host", cmp.Or(host, "${tg_pass_host}"))
	if written != "" && slices.ContainsFunc(slices.Concat(r.settings.HTTP, around), readsProxyHost) {
		body = slices.Insert(body, 0, line("set", "$proxy_host", written))
	}
	if contains(body, func(d directive) bool { return d.Name == "grpc_pass" }) {
		for _, d := range r.unforged(nil) {
			body = append(body, forProtocol(d, route.GRPC))
		}
	}
	if !contains(body, isLuaRewrite) {
		return body
	}
	for i, d := range body {
		// An inner location inherits no proxy_pass, but would inherit the Lua that goes with it.
		if d.Name == "location" && !slices.ContainsFunc(d.Block, isLuaRewrite) {
			body[i].Block = append(slices.Clone(d.Block), line(luaMark+"rewrite_by_lua_block", "return"))
		}
	}
	// The defaults of these two would name our upstream.
	defaults := headers("Host", "$tg_pass_host")
	if !has(around, "proxy_ssl_name") {
		defaults = append(defaults, line("proxy_ssl_name", "$tg_pass_host"))
	}
	return layer(defaults, body)
}

func readsProxyHost(d directive) bool { return slices.Contains(d.Reads(), "proxy_host") }

// hostOf gives the host of a block's proxy_pass, if no variable is part of it.
func hostOf(body directives) string {
	at := slices.IndexFunc(body, isPass)
	if at < 0 {
		return ""
	}
	if scheme, _ := route.CutBalancer(body[at].Args[0]); scheme != "" {
		return "upstream_balancer"
	}
	if fixed := fixedURL.FindStringSubmatch(body[at].Args[0]); fixed != nil {
		return fixed[2]
	}
	return ""
}

func isPass(d directive) bool {
	return (d.Name == "proxy_pass" || d.Name == "grpc_pass") && len(d.Args) > 0
}

// passOn has Lua choose the endpoints of a block's own proxy_pass, unless that names an upstream of the fleet, which it then
// returns. NGINX would resolve a name once, reject its whole configuration if the lookup failed, and connect to any address. So
// the agent resolves it, as for an auth service.
func (r *renderer) passOn(owner directive, body, around directives) (fitted directives, upstream string) {
	at := slices.IndexFunc(body, isPass)
	if at < 0 {
		return body, ""
	}
	pass, url := body[at].Name, body[at].Args[0]
	fixed := fixedURL.FindStringSubmatch(url)
	switch scheme, rest := route.CutBalancer(url); {
	case scheme != "":
		// A client's text can follow the name, so no other upstream's begins with either of these.
		pool := "tg_unpooled_backend"
		// By default NGINX asks the backend to close, and would still keep a connection whose response does not say so.
		closes := owner.Name == "location" && !slices.ContainsFunc(r.withInheritedHeaders(slices.Clone(body), around), func(d directive) bool {
			return d.Name == "proxy_set_header" && strings.EqualFold(d.Args[0], "Connection")
		})
		if r.upstream(pool, route.KeepAlive{}); scheme == "http" && !closes {
			pool = r.upstream("tg_plain_backend", r.settings.UpstreamKeepAlive)
		}
		body = append(body, lua("rewrite", "to_backend", strings.Join(body[at].Args[1:], "")))
		body[at] = line(pass, scheme+"://"+pool+rest)
	case fixed != nil && slices.ContainsFunc(r.settings.HTTP, func(d directive) bool { return d.Name == "upstream" && slices.Equal(d.Args, fixed[2:3]) }):
		return body, fixed[2]
	default:
		name := "tg_url_" + digest(url)
		r.maps[name] = mapping("$"+name, "", "default", url)
		r.upstream("tg_side_http", route.KeepAlive{})
		r.upstream("tg_side_https", route.KeepAlive{})
		if body[at] = line(pass, "$tg_pass_via"); fixed != nil {
			body[at] = line(pass, fixed[1]+"://tg_side_"+fixed[1]+fixed[3])
		}
		body = append(body, lua("rewrite", "forward", name))
	}
	if fixed != nil && owner.Name == "location" && !has(body, "proxy_redirect") && !has(around, "proxy_redirect") {
		body = append(body, line("proxy_redirect", "default"))
	}
	for i, d := range body {
		if fixed != nil && d.Name == "proxy_redirect" && slices.Equal(d.Args, words("default")) {
			body[i] = defaultRedirect(owner, url, fixed[3] != "")
		}
	}
	return body, ""
}

// withInheritedHeaders writes out what a location inherits, since one proxy_set_header of ours would drop it all.
func (r *renderer) withInheritedHeaders(body, around directives) directives {
	for _, above := range []directives{around, r.settings.HTTP} {
		if !has(body, "proxy_set_header") {
			body = append(body, slices.DeleteFunc(slices.Clone(above), func(d directive) bool { return d.Name != "proxy_set_header" })...)
		}
	}
	return body
}

// defaultRedirect is what `proxy_redirect default` would mean with the URL as it was written.
func defaultRedirect(location directive, url string, hasPath bool) directive {
	if !hasPath {
		return line("proxy_redirect", url+"/", "/")
	}
	path := strings.TrimPrefix(strings.Join(location.Args[max(len(location.Args)-1, 0):], ""), "=")
	return line("proxy_redirect", url, strings.ReplaceAll(path, "$", "${literal_dollar}"))
}

func isLuaRewrite(d directive) bool { return d.Name == luaMark+"rewrite_by_lua_block" }

// enterFirst adds a profile's checks to its body, and keeps them in each `if` whose own Lua would take their place.
func enterFirst(body directives, enter directive) directives {
	joined := func(list directives) bool {
		at := slices.IndexFunc(list, isLuaRewrite)
		if at >= 0 {
			list[at] = line(enter.Name, enter.Args[0]+"; "+list[at].Args[0])
		}
		return at >= 0
	}
	for i, d := range body {
		body[i].Block = slices.Clone(d.Block)
		joined(body[i].Block)
	}
	if joined(body) {
		return body
	}
	return append(body, enter)
}
