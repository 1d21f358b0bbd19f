package conf

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// upstream declares a pool of connections whose endpoints Lua chooses.
func (r *renderer) upstream(name string, pool route.KeepAlive) string {
	body := directives{line("server", "0.0.0.1"), lua("balancer", "balance", pool.Grows)} // NGINX wants a server, and never uses it.
	if pool.Connections > 0 {
		body = append(body, line("keepalive", strconv.Itoa(pool.Connections)))
		if pool.Requests > 0 {
			body = append(body, line("keepalive_requests", strconv.Itoa(pool.Requests)))
		}
		if pool.IdleSeconds > 0 {
			body = append(body, line("keepalive_timeout", strconv.Itoa(pool.IdleSeconds)+"s"))
		}
		if pool.Lifetime != "" {
			body = append(body, line("keepalive_time", pool.Lifetime))
		}
	}
	r.upstreams[name] = block("upstream", words(name), body...)
	return name
}

// upstreamByName is for TLS under a name that differs from request to request. NGINX's own pool matches on the address
// alone, and that of the Lua module on the name too.
func (r *renderer) upstreamByName(name string, pool route.KeepAlive) string {
	if pool.Connections == 0 {
		return r.upstream(name, pool)
	}
	r.upstreams[name] = block("upstream", words(name), line("server", "0.0.0.1"),
		lua("balancer", "balance", false, pool.IdleSeconds, cmp.Or(pool.Requests, 1000)), line("balancer_keepalive", strconv.Itoa(pool.Connections)))
	return name
}

// pass gives each protocol and TLS identity a pool of its own, or one profile would be handed a connection that was made
// under another's name or client certificate.
func (r *renderer) pass(p *Profile, s *Server) directives {
	var tls directives
	for _, list := range []directives{r.settings.HTTP, r.settings.Server, s.Snippet, r.backendTLS(p), r.settings.Location, p.Snippet, r.settings.LocationSnippet} {
		tls = layer(tls, slices.DeleteFunc(slices.Clone(list), func(d directive) bool { return !setsBackendTLS(d) }))
	}
	identity := ""
	if len(tls) > 0 && p.Protocol != "" && p.Protocol != route.FastCGI {
		identity = "_" + digest(tls)
	}
	says := func(suffix, text string) bool {
		return slices.ContainsFunc(tls, func(d directive) bool {
			return strings.HasSuffix(d.Name, suffix) && strings.Contains(strings.ToLower(strings.Join(d.Args, "")), text)
		})
	}
	pool := func(scheme string) string {
		if strings.HasSuffix(scheme, "s") && says("_ssl_name", "$") && (says("_ssl_server_name", "on") || says("_ssl_verify", "on")) {
			return r.upstreamByName("tg_"+scheme+identity, r.settings.UpstreamKeepAlive)
		}
		return r.upstream("tg_"+scheme+identity, r.settings.UpstreamKeepAlive)
	}
	switch p.Protocol {
	case route.AutoHTTP:
		pool("http")
		pool("https")
		return directives{line("proxy_pass", "$scheme://tg_${scheme}"+identity)}
	case route.FastCGI:
		return directives{line("fastcgi_pass", pool("fastcgi"))}
	case route.GRPC, route.GRPCS:
		return directives{line("grpc_pass", string(p.Protocol)+"://"+pool(string(p.Protocol)))}
	default:
		scheme := cmp.Or(string(p.Protocol), "http")
		return directives{line("proxy_pass", scheme+"://"+pool(scheme))}
	}
}

func setsBackendTLS(d directive) bool {
	return strings.HasPrefix(d.Name, "proxy_ssl_") || strings.HasPrefix(d.Name, "grpc_ssl_")
}

func (r *renderer) backendTLS(p *Profile) directives {
	t := p.TLS
	if t == nil {
		return nil
	}
	list := directives{
		line("proxy_ssl_verify", onOff(t.Verify)),
		line("proxy_ssl_server_name", onOff(t.SendName)),
		line("proxy_ssl_name", cmp.Or(t.Name, "$proxy_upstream_name")),
		line("proxy_ssl_verify_depth", strconv.Itoa(t.VerifyDepth)),
	}
	if t.Chain != "" {
		list = append(list, line("proxy_ssl_certificate", r.file(t.Chain)), line("proxy_ssl_certificate_key", r.file(string(t.Key))))
	}
	if t.SystemRoots {
		list = append(list, r.systemRoots()...)
	} else if t.CA != "" {
		list = append(list, line("proxy_ssl_trusted_certificate", r.file(t.CA)))
	}
	if t.CRL != "" {
		list = append(list, line("proxy_ssl_crl", r.file(t.CRL)))
	}
	if t.Ciphers != "" {
		list = append(list, line("proxy_ssl_ciphers", t.Ciphers))
	}
	if len(t.Protocols) > 0 {
		list = append(list, line("proxy_ssl_protocols", t.Protocols...))
	}
	return list
}

// fastCGIParameters are the meta-variables of RFC 3875, those that PHP expects besides, and the proxy's own headers, in
// whose place FastCGI would get the client's.
func fastCGIParameters(via route.Transport, headers directives) directives {
	if via.Protocol != route.FastCGI {
		return nil
	}
	list := directives{line("fastcgi_param", "HTTPS", "$https", "if_not_empty")}
	for pair := range slices.Chunk(words(
		"GATEWAY_INTERFACE", "CGI/1.1", "SERVER_SOFTWARE", "nginx", "SERVER_PROTOCOL", "$server_protocol",
		"SERVER_NAME", "$host", "SERVER_ADDR", "$server_addr", "SERVER_PORT", "$pass_server_port",
		"REMOTE_ADDR", "$remote_addr", "REMOTE_PORT", "$remote_port",
		"REQUEST_METHOD", "$request_method", "REQUEST_SCHEME", "$scheme", "REQUEST_URI", "$request_uri", "QUERY_STRING", "$query_string",
		"CONTENT_TYPE", "$content_type", "CONTENT_LENGTH", "$content_length",
		"SCRIPT_NAME", "$fastcgi_script_name", "DOCUMENT_URI", "$document_uri", "DOCUMENT_ROOT", "/usr/local/nginx/html",
		"REDIRECT_STATUS", "200", "HTTP_PROXY", "",
	), 2) {
		list = append(list, line("fastcgi_param", pair[0], pair[1]))
	}
	for _, header := range headers {
		if name := strings.ToUpper(header.Args[0]); strings.HasPrefix(name, "X-") || strings.HasPrefix(name, "SSL-") {
			list = append(list, line("fastcgi_param", "HTTP_"+strings.ReplaceAll(name, "-", "_"), header.Args[1], "if_not_empty"))
		}
	}
	script := cmp.Or(via.FastCGI, &route.Script{})
	var own directives
	if script.Index != "" {
		own = append(own, line("fastcgi_index", script.Index))
	}
	for _, parameter := range script.Parameters {
		own = append(own, line("fastcgi_param", string(parameter.Name), spell(parameter.Value)))
	}
	return layer(list, own)
}
