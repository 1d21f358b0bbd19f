package conf

import (
	"path"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// profile returns the profile's own location, and the others that it leads to.
func (r *renderer) profile(p *Profile, s *Server) directives {
	clients, snippet := r.clientsOf(s), slices.Concat(p.Snippet, r.settings.LocationSnippet)
	// Lua admits a request by itself under `satisfy any`, so it has to know when a snippet takes that back.
	anyOne := p.SatisfyAny && !has(snippet, "satisfy") || saysSatisfyAny(layer(r.settings.HTTP, r.settings.Server, s.Snippet, p.Snippet, r.settings.LocationSnippet))
	scripted := slices.ContainsFunc(snippet, directive.IsScript) || has(snippet, "internal")

	var body directives
	if scripted {
		// A preflight or an oversized body gets its response before the snippet runs, and its `break` skips the route's rewrite.
		body = directives{line("set", "$tg_ran", ""), block("if", words("$tg_skip"), line("break"))}
	}
	if has(snippet, "internal") { // To NGINX every request in a named location is.
		body = append(body, block("if", words("$tg_internal", "=", ""), line("return", "404")))
	}
	proxying := r.proxying(p, clients, r.guards(p, anyOne))
	if p.Staged {
		var names directive
		proxying, names = r.editable(proxying)
		body = slices.Insert(body, 0, names)
	}
	body = append(body, proxying...)
	if scripted {
		body = append(body, line("set", "$tg_ran", "1"))
	}
	own := p.Location()
	if p.ID == "plain" {
		own = ""
	}
	switches := contains(snippet, func(d directive) bool { return slices.Contains(d.Defines(), "proxy_upstream_name") })
	body = enterFirst(body, lua("rewrite", "enter", own, scripted, anyOne, switches))
	pass := r.pass(p, s)
	if has(snippet, "proxy_pass") || has(snippet, "grpc_pass") {
		pass = nil
	}

	var others directives
	if p.ExternalAuth {
		others = append(others, r.authLocation(p.Auth, clients))
	}
	switch {
	case anyOne && (p.ExternalAuth || p.Staged):
		// The auth service's headers need a step that is sure to run, and under `satisfy any` only the content phase is.
		second := p.Location() + "_pass"
		content := lua("content", "pass", second)
		for i := range body {
			if body[i].Name == "if" { // An `if` inherits everything but that.
				body[i].Block = append(slices.Clone(body[i].Block), content)
			}
		}
		body = append(body, lua("access", "satisfy"), content)
		unguarded := slices.DeleteFunc(proxying, func(d directive) bool { return d.IsScript() || isGuard(d) || isLuaRewrite(d) || d.Name == "mirror" })
		unguarded = append(unguarded, line("allow", "all"), line("auth_request", "off"), line("mirror", "off"))
		others = append(others, block("location", words(second), slices.Concat(unguarded, directives{lua("rewrite", "resume", own)}, pass)...))
	case anyOne:
		body = slices.Concat(body, directives{lua("access", "satisfy")}, pass)
	case p.ExternalAuth || p.Staged:
		body = slices.Concat(body, directives{lua("access", "admitted")}, pass)
	default:
		body = append(body, pass...)
	}
	return append(others, block("location", words(p.Location()), body...))
}

func saysSatisfyAny(list directives) bool {
	return slices.ContainsFunc(list, func(d directive) bool {
		return d.Name == "satisfy" && len(d.Args) == 1 && strings.EqualFold(d.Args[0], "any")
	})
}

func isGuard(d directive) bool {
	return slices.Contains(words("satisfy", "allow", "deny", "auth_basic", "auth_request", "auth_request_set", "limit_conn", "limit_req"), d.Name)
}

func (r *renderer) guards(p *Profile, anyOne bool) directives {
	var list directives
	if anyOne {
		list = append(list, line("satisfy", "any"))
	}
	if p.BasicAuth {
		list = append(list, line("auth_basic", "$tg_realm"), line("auth_basic_user_file", "$tg_users"),
			line("proxy_set_header", "Authorization", ""))
	}
	if p.ExternalAuth {
		list = append(list, line("auth_request", authPath(p.Auth)))
	}
	return slices.Concat(list, directives{audited}, modSecurity(p.ModSecurity))
}

// proxying is all of a profile's directives but the ones that choose its handlers.
func (r *renderer) proxying(p *Profile, clients *route.ClientAuth, guards directives) directives {
	timeouts := r.settings.Timeouts
	headers := slices.Concat(r.forwardedHeaders(p.Protocol), clientHeaders(clients))
	if p.SnippetsHeaders {
		headers = ownHeaders(p)
	}
	own := slices.Concat(headers, fastCGIParameters(p.Transport, headers), r.backendTLS(p), guards, directives{
		line("proxy_connect_timeout", millis(timeouts.Connect)),
		line("proxy_send_timeout", millis(timeouts.Send)),
		line("proxy_read_timeout", millis(timeouts.Read)),
		lua("header_filter", "respond"),
	})
	fleets := r.defaults
	if p.SnippetsHeaders {
		fleets = slices.DeleteFunc(slices.Clone(fleets), func(d directive) bool { return d.Name == "proxy_set_header" })
	}
	if !has(p.Values, "error_page") {
		fleets = slices.Concat(fleets, errorPages(r.settings.ErrorPages))
	}
	layers := []directives{own, fleets, p.Values, p.Snippet, r.settings.LocationSnippet}
	for i := range layers {
		if isSnippet := i >= 3; isSnippet && isGRPC(p.Protocol) {
			// People give a header under both directives, of which gRPC reads only grpc_set_header.
			layers[i] = slices.DeleteFunc(slices.Clone(layers[i]), func(d directive) bool { return d.Name == "proxy_set_header" })
		}
		layers[i] = r.adopt(layers[i], p.Protocol)
	}
	body, _ := r.passOn(directive{}, layer(layers...), nil)
	if p.SnippetsHeaders {
		return r.unforged(body)
	}
	return body
}

// ownHeaders are all that is left of the proxy's under a snippet that has its own. NGINX's default Host would name our upstream.
func ownHeaders(p *Profile) directives {
	if has(p.Snippet, "proxy_pass") {
		return headers("Host", "$tg_pass_host", "Proxy", "")
	}
	return headers("Host", "upstream_balancer", "Proxy", "")
}

// sharedByProtocols are the proxy_ directives that the gRPC and FastCGI modules have too, under their own prefix.
var sharedByProtocols = words("connect_timeout", "send_timeout", "read_timeout", "intercept_errors",
	"next_upstream", "next_upstream_timeout", "next_upstream_tries", "hide_header")

// adopt fits directives to a protocol and to this proxy, and keeps a snippet's `access_log off` from ending the metrics too.
func (r *renderer) adopt(list directives, protocol route.Protocol, above ...directive) directives {
	var adopted directives
	around := slices.Concat(list, slices.DeleteFunc(slices.Clone(above), func(d directive) bool { return d.IsBlock || has(list, d.Name) }))
	for _, d := range list {
		switch {
		case d.Name == "access_log" && slices.Equal(d.Args, words("off")):
			adopted = append(adopted, r.agentLogs()...)
			continue
		case d.Name == "location":
			d.Block = append(directives{audited}, r.forward(d, r.adopt(d.Block, protocol, around...), around)...)
		case d.Name == "if" || d.Name == "limit_except" || d.Name == "server":
			d.Block = r.forward(d, r.adopt(d.Block, protocol, around...), around)
		case d.Name == "proxy_cache_path" && len(d.Args) > 0:
			d.Args = append(words(path.Join(r.Temp, "cache-"+digest(d.Args[0]))), d.Args[1:]...)
		case d.Name == "proxy_cache_key" && len(d.Args) == 1:
			d.Args = words("$host $tg_namespace " + d.Args[0]) // A cache is the fleet's, and no tenant may fill another's part.
		}
		adopted = append(adopted, forProtocol(d, protocol))
	}
	return adopted
}

// forProtocol gives a directive of the proxy module the name that it has in the module of a protocol.
func forProtocol(d directive, protocol route.Protocol) directive {
	name, isProxy := strings.CutPrefix(d.Name, "proxy_")
	shared := isProxy && slices.Contains(sharedByProtocols, name)
	switch {
	case isGRPC(protocol) && (shared || d.Name == "proxy_set_header" || strings.HasPrefix(d.Name, "proxy_ssl_")):
		d.Name = "grpc_" + name
	case protocol == route.FastCGI && shared:
		// FastCGI knows no 502 or 504 response to retry on.
		d.Name, d.Args = "fastcgi_"+name, slices.DeleteFunc(slices.Clone(d.Args), func(arg string) bool { return arg == "http_502" || arg == "http_504" })
		if len(d.Args) == 0 {
			d.Args = words("off")
		}
	}
	return d
}

func isGRPC(protocol route.Protocol) bool { return protocol.IsHTTP2() }
