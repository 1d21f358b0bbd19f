package conf

import (
	"path"
	"slices"
	"strconv"

	"tidegate.dev/tidegate/internal/route"
)

const signInLocation = "@sign_in"

func authPath(p *Profile) string { return "/_tidegate/auth/" + p.ID }

func mirrorPath(m *route.MirrorProfile) string { return "/_tidegate/mirror/" + onOff(!m.WithoutBody) }

func errorLocation(code int) string { return "@error_" + strconv.Itoa(code) }

// sideLocations are those to which a profile sends subrequests and errors.
func (r *renderer) sideLocations(p *Profile, clients *route.ClientAuth) directives {
	var list directives
	if p.ExternalAuth != nil {
		list = append(list, r.authLocation(p, clients))
	}
	if p.SignIn {
		list = append(list, block("location", words(signInLocation), lua("rewrite", "sign_in"), lua("header_filter", "respond")))
	}
	if p.Mirror != nil {
		list = append(list, r.mirrorLocation(p.Mirror))
	}
	codes, _ := r.errorCodes(p)
	for _, code := range codes {
		list = append(list, r.errorPage(code))
	}
	return list
}

// sideRequest sends a subrequest wherever side.lua has pointed it.
func (r *renderer) sideRequest(name string, pool route.KeepAlive) directives {
	r.upstream("tg_"+name+"_http", pool)
	r.upstreamByName("tg_"+name+"_https", pool)
	list := directives{
		line("internal"),
		line("client_max_body_size", "0"),
		line("proxy_http_version", "1.1"),
		line("proxy_intercept_errors", "off"),
		// With no error_page here the server's would apply, and one that answers 200 would admit the client while the
		// auth service is down. No subrequest ends in this code.
		line("error_page", "497", "@close"),
		line("proxy_next_upstream_tries", "3"),
		line("proxy_ssl_server_name", "on"),
		line("proxy_ssl_name", "$tg_side_name"),
		line("proxy_set_header", "Host", "$tg_side_host"),
		line("proxy_pass", "$tg_side_scheme://tg_"+name+"_$tg_side_scheme$tg_side_target"),
	}
	if pool.Connections > 0 {
		list = append(list, line("proxy_set_header", "Connection", ""))
	}
	return list
}

func withoutBody() directives {
	return directives{line("proxy_pass_request_body", "off"), line("proxy_set_header", "Content-Length", "")}
}

func (r *renderer) authLocation(p *Profile, clients *route.ClientAuth) directive {
	auth := p.ExternalAuth
	pool := "side"
	if auth.KeepAlive.Connections > 0 {
		pool = "auth" + digest(auth)
	}
	body := slices.Concat(r.sideRequest(pool, auth.KeepAlive), withoutBody(), clientHeaders(clients), headers(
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
	), directives{
		line("proxy_method", "$tg_auth_method"),
		line("proxy_buffering", onOff(len(auth.Cache) > 0)),
		lua("rewrite", "ask"),
		lua("header_filter", "answered"),
	})
	if auth.Verify {
		body = append(body, r.authTrust()...)
	}
	// An answer with large cookies needs the same buffers as the backend's.
	for _, d := range layer(r.settings.Location, p.Directives) {
		if slices.Contains(words("proxy_buffer_size", "proxy_buffers", "proxy_busy_buffers_size", "proxy_max_temp_file_size"), d.Name) {
			body = append(body, d)
		}
	}
	if len(auth.Cache) > 0 {
		r.needsCache = true
		body = append(body, line("proxy_cache", "tg_auth"), line("proxy_cache_key", "$tg_auth_key"),
			line("proxy_cache_methods", "GET", "HEAD", "POST"))
		for _, valid := range auth.Cache {
			body = append(body, line("proxy_cache_valid", valid...))
		}
	}
	if r.settings.Logs.AuthRequests && r.settings.Logs.Format != "" {
		body = append(body, line("log_subrequest", "on"), r.usersLog("upstreaminfo"))
	}
	return block("location", words("=", authPath(p)), r.unforged(layer(body, r.adopt(auth.Directives, "")))...)
}

// authTrust has OpenSSL look the system's roots up by their hashes. As a bundle they would be parsed for each location.
// NGINX wants a file too, which these commands replace.
func (r *renderer) authTrust() directives {
	list := directives{
		line("proxy_ssl_verify", "on"),
		line("proxy_ssl_verify_depth", "8"),
		line("proxy_ssl_trusted_certificate", r.In(CertificateFile)),
		line("proxy_ssl_conf_command", "VerifyCAPath", path.Join(r.Root, "etc/ssl/certs")),
	}
	if r.settings.AuthCA != "" {
		list = append(list, line("proxy_ssl_conf_command", "VerifyCAFile", r.file(r.settings.AuthCA)))
	}
	return list
}

func (r *renderer) mirrorLocation(m *route.MirrorProfile) directive {
	body := append(r.sideRequest("side", route.KeepAlive{}), lua("rewrite", "mirror"))
	if m.WithoutBody {
		body = append(body, withoutBody()...)
	}
	return block("location", words("=", mirrorPath(m)), r.unforged(body)...)
}

// errorPage sends no body, which may be the very thing that was refused.
func (r *renderer) errorPage(code int) directive {
	return block("location", words(errorLocation(code)), r.unforged(slices.Concat(withoutBody(), headers(
		"Host", "$best_http_host",
		"X-Original-URI", "$request_uri",
		"X-Request-ID", "$req_id",
		"X-Forwarded-For", "$remote_addr",
		"Connection", "",
	), directives{
		line("allow", "all"),
		line("proxy_http_version", "1.1"),
		line("proxy_intercept_errors", "off"),
		line("proxy_next_upstream_tries", "3"),
		lua("rewrite", "error_page", code),
		lua("header_filter", "respond"),
	}, r.pass(&Profile{}, &Server{})))...)
}
