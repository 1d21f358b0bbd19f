package conf

import (
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

func headers(pairs ...string) directives {
	var list directives
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, line("proxy_set_header", pair[0], pair[1]))
	}
	return list
}

// forwardedFor is the value of X-Forwarded-For.
func (r *renderer) forwardedFor() string {
	if f := r.settings.Forwarding; f.UseHeaders && f.AppendFor {
		return "$tg_forwarded_for"
	}
	return "$remote_addr"
}

// forwardedHeaders are repeated in each location, since one proxy_set_header there drops all inherited ones.
func (r *renderer) forwardedHeaders(protocol route.Protocol) directives {
	f := r.settings.Forwarding
	scheme, port := "$pass_access_scheme", "$pass_port"
	if !f.UseHeaders && !r.settings.Listen.ProxyProtocol {
		scheme, port = "$scheme", "$pass_server_port" // The same values, with one step less.
	}
	list := headers(
		"Host", "$tg_host",
		"X-Request-ID", "$req_id",
		"X-Real-IP", "$remote_addr",
		"X-Forwarded-For", r.forwardedFor(),
		"X-Forwarded-Host", "$best_http_host",
		"X-Forwarded-Port", port,
		"X-Forwarded-Proto", scheme,
		"X-Forwarded-Scheme", scheme,
		"X-Scheme", scheme,
		"X-Original-Forwarded-For", headerVariable(f.ForHeader),
		"X-Original-Forwarded-Host", headerVariable(f.HostHeader),
		"Proxy", "", // CGI programs would take it for HTTP_PROXY.
	)
	if !isGRPC(protocol) {
		list = append(list, headers("Upgrade", "$http_upgrade", "Connection", "$tg_connection")...)
	}
	if f.OriginalURI {
		list = append(list, headers("X-Original-URI", "$request_uri")...)
	}
	return list
}

func clientHeaders(auth *route.ClientAuth) directives {
	if auth == nil {
		return nil
	}
	certificate := ""
	if auth.PassCertificate {
		certificate = "$ssl_client_escaped_cert"
	}
	return headers("ssl-client-verify", "$ssl_client_verify", "ssl-client-subject-dn", "$ssl_client_s_dn",
		"ssl-client-issuer-dn", "$ssl_client_i_dn", "ssl-client-cert", certificate)
}

// ofThePeer are the headers that arrival.lua leaves on a request from an untrusted peer, for logs and snippets to read.
// Every location that passes a request on has to write them itself.
var ofThePeer = []route.HeaderName{"X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Port", "X-Forwarded-Proto", "X-Forwarded-Scheme", "X-Real-IP", "X-Scheme"}

// ifTrusted names the variable that holds a header of a trusted peer, and is empty for any other.
func ifTrusted(name route.HeaderName) string { return "$tg_trusted_" + headerVariable(name)[1:] }

// unforged keeps an untrusted peer's headers from a location that does not write its own.
func (r *renderer) unforged(body directives) directives {
	for _, name := range ofThePeer {
		if slices.ContainsFunc(body, func(d directive) bool {
			return d.Name == "proxy_set_header" && strings.EqualFold(d.Args[0], string(name))
		}) {
			continue
		}
		value := ""
		if r.settings.Forwarding.UseHeaders {
			value = ifTrusted(name)
		}
		body = append(body, line("proxy_set_header", string(name), value))
	}
	return body
}
