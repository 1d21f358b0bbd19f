package conf

import (
	"path"
	"slices"

	"tidegate.dev/tidegate/internal/route"
)

const (
	signInLocation  = "@sign_in"
	errorLocation   = "@error"
	connectionsZone = "tg_connections"
	// authPool is how many idle connections a worker keeps for all auth services, or for one with a location of its own.
	authPool = 320
)

func authPath(own *ownAuth) string {
	if own == nil {
		return "/_tidegate/auth"
	}
	return "/_tidegate/auth/" + digest(own)
}

func mirrorPath(withBody bool) string { return "/_tidegate/mirror/" + onOff(withBody) }

// helpers are the locations to which a rule's values send errors and copies.
func (r *renderer) helpers(s *Server) directives {
	var list directives
	if s.SignIn {
		list = append(list, block("location", words(signInLocation), uninspected, lua("rewrite", "sign_in"), lua("header_filter", "respond")))
	}
	if s.Host == "" || s.Repeats {
		list = append(list, block("location", words("@repeat"), uninspected, lua("rewrite", "again")))
	}
	if s.Mirrors {
		list = append(list, r.mirrorLocation(true), r.mirrorLocation(false))
	}
	if s.ErrorPages || r.settings.ErrorPages != nil {
		list = append(list, r.errorPage())
	}
	return list
}

// subrequest sends one wherever subrequest.lua has pointed it. Whether a connection stays in a pool is up to its rule.
func (r *renderer) subrequest(name string, pool int) directives {
	r.upstreamByName("tg_"+name+"_http", route.KeepAlive{Connections: pool})
	r.upstreamByName("tg_"+name+"_https", route.KeepAlive{Connections: pool})
	return directives{
		line("internal"),
		uninspected,
		line("client_max_body_size", "0"),
		line("proxy_http_version", "1.1"),
		line("proxy_intercept_errors", "off"),
		// With no error_page here the server's would apply, and one that responds with 200 would admit the client while the
		// auth service is down. No subrequest ends in this code.
		line("error_page", "497", "@plain"),
		line("proxy_next_upstream_tries", "3"),
		line("proxy_ssl_server_name", "on"),
		line("proxy_ssl_name", "$tg_side_name"),
		line("proxy_set_header", "Host", "$tg_side_host"),
		line("proxy_pass", "$tg_side_scheme://tg_"+name+"_$tg_side_scheme$tg_side_target"),
	}
}

func withoutBody() directives {
	return directives{line("proxy_pass_request_body", "off"), line("proxy_set_header", "Content-Length", "")}
}

func (r *renderer) authLocation(own *ownAuth, clients *route.ClientAuth) directive {
	location, name, pool := authPath(own), "auth", authPool
	switch {
	case own == nil:
		own = &ownAuth{}
	case own.Pooled:
		name += digest(own) // Its snippet may give it a TLS identity.
	default:
		name, pool = "side", 0
	}
	body := slices.Concat(r.subrequest(name, pool), withoutBody(), clientHeaders(clients), headers(
		"X-Request-ID", "$req_id",
		"X-Original-URL", "$scheme://$http_host$request_uri",
		"X-Original-Method", "$request_method",
		"X-Original-URI", "$tg_auth_uri",
		"X-Scheme", "$tg_auth_scheme",
		"X-Auth-Request-Redirect", "$tg_auth_redirect",
		"X-Sent-From", "nginx-ingress-controller", // Auth services recognise the proxy by this.
		"X-Real-IP", "$remote_addr",
		"X-Forwarded-For", r.forwardedFor(),
		"X-Forwarded-Proto", "",
		"X-Tidegate-Signature", "$tg_auth_signature",
		"Connection", "$tg_auth_connection",
	), directives{
		line("proxy_method", "$tg_auth_method"),
		line("proxy_buffering", "off"),
		line("proxy_cache", "$tg_auth_cache"), line("proxy_cache_key", "$tg_auth_key"), line("proxy_cache_methods", "GET", "HEAD", "POST"),
		lua("rewrite", "ask"),
		lua("header_filter", "responded"),
	}, buffers(r.settings.Tuning.Buffers))
	if r.settings.VerifyAuth {
		body = append(body, r.authTrust()...)
	}
	if r.settings.Logs.AuthRequests && r.settings.Logs.Format != "" {
		body = append(body, line("log_subrequest", "on"), r.usersLog(route.AccessLogFormat))
	}
	return block("location", words("=", location), r.unforged(layer(body, r.adopt(own.Directives, "")))...)
}

// systemRoots has OpenSSL look them up by their hashes. As a bundle they would be parsed for each location.
// NGINX wants a file too, which the command replaces.
func (r *renderer) systemRoots() directives {
	return directives{
		line("proxy_ssl_trusted_certificate", r.In(CertificateFile)),
		line("proxy_ssl_conf_command", "VerifyCAPath", path.Join(r.Root, "etc/ssl/certs")),
	}
}

func (r *renderer) authTrust() directives {
	list := append(directives{line("proxy_ssl_verify", "on"), line("proxy_ssl_verify_depth", "8")}, r.systemRoots()...)
	if r.settings.AuthCA != "" {
		list = append(list, line("proxy_ssl_conf_command", "VerifyCAFile", r.file(r.settings.AuthCA)))
	}
	return list
}

func (r *renderer) mirrorLocation(withBody bool) directive {
	body := append(r.subrequest("side", 0), line("proxy_cache", "off"), lua("rewrite", "mirror"))
	if !withBody {
		body = append(body, withoutBody()...)
	}
	return block("location", words("=", mirrorPath(withBody)), r.unforged(body)...)
}

// errorPage sends no body, which may be the reason for the error.
func (r *renderer) errorPage() directive {
	return block("location", words(errorLocation), r.unforged(slices.Concat(withoutBody(), headers(
		"Host", "$best_http_host",
		"X-Original-URI", "$request_uri",
		"X-Request-ID", "$req_id",
		"X-Forwarded-For", "$remote_addr",
		"Connection", "",
	), directives{
		line("allow", "all"),
		line("auth_request", "off"),
		line("proxy_cache", "off"),
		uninspected,
		line("proxy_http_version", "1.1"),
		line("proxy_intercept_errors", "off"),
		line("proxy_next_upstream_tries", "3"),
		lua("rewrite", "error_page"),
		lua("header_filter", "respond"),
	}, r.pass(&Profile{}, &Server{})))...)
}
