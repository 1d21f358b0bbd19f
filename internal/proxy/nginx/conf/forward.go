package conf

import (
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// fixedURL has a scheme, a host with any port, and the rest, with no variable in them.
var fixedURL = regexp.MustCompile(`^(https?)://([^/?$]+)([^$]*)$`)

// forward fits the body of a snippet's block to the proxy_pass in it. NGINX would resolve the name once, refuse its
// whole configuration without an answer, and connect to any address. So the agent resolves it, as for an auth service.
func (r *renderer) forward(owner directive, body, around directives) directives {
	if at := slices.IndexFunc(body, func(d directive) bool { return d.Name == "proxy_pass" && len(d.Args) == 1 }); at >= 0 {
		url := body[at].Args[0]
		fixed := fixedURL.FindStringSubmatch(url)
		if fixed != nil && slices.ContainsFunc(r.settings.HTTP, func(d directive) bool { return d.Name == "upstream" && slices.Equal(d.Args, fixed[2:3]) }) {
			if owner.Name != "location" {
				return body
			}
			return r.unforged(r.withInheritedHeaders(body, around))
		}
		name := "tg_url_" + digest(url)
		r.urls[name] = mapping("$"+name, "", "default", url)
		r.upstream("tg_side_http", route.KeepAlive{})
		r.upstream("tg_side_https", route.KeepAlive{})
		if body[at] = line("proxy_pass", "$tg_pass_via"); fixed != nil {
			body[at] = line("proxy_pass", fixed[1]+"://tg_side_"+fixed[1]+fixed[3])
		}
		body = append(body, lua("rewrite", "forward", name))
		if fixed != nil && owner.Name == "location" && !has(body, "proxy_redirect") && !has(around, "proxy_redirect") {
			body = append(body, line("proxy_redirect", "default"))
		}
		for i, d := range body {
			if fixed != nil && d.Name == "proxy_redirect" && slices.Equal(d.Args, words("default")) {
				body[i] = defaultRedirect(owner, url, fixed[3] != "")
			}
		}
	}
	if owner.Name != "location" || !contains(body, func(d directive) bool { return d.Name == "proxy_pass" }) {
		return body
	}
	if body = r.unforged(r.withInheritedHeaders(body, around)); !contains(body, isLuaRewrite) {
		return body
	}
	// The defaults of these two would name our upstream.
	defaults := headers("Host", "$tg_pass_host")
	if !has(around, "proxy_ssl_name") {
		defaults = append(defaults, line("proxy_ssl_name", "$tg_pass_host"))
	}
	return layer(defaults, body)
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

// enterFirst keeps a profile's checks in each `if` whose own Lua would take their place.
func enterFirst(body directives, enter directive) directives {
	for i, d := range body {
		if at := slices.IndexFunc(d.Block, isLuaRewrite); at >= 0 {
			body[i].Block = slices.Clone(d.Block)
			body[i].Block[at] = line(enter.Name, enter.Args[0]+"; "+d.Block[at].Args[0])
		}
	}
	return body
}
