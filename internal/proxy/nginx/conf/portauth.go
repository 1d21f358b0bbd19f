package conf

import (
	"cmp"
	"slices"

	"tidegate.dev/tidegate/internal/route"
)

// portAuth is the listener's ClientAuth that holds in a server, if any. A host's own takes the place of one that admits everybody.
func (r *renderer) portAuth(s *Server) *route.ClientAuth {
	for _, l := range r.settings.Listeners {
		if l.Table == s.Table && l.ClientAuth != nil && (s.ClientAuth == nil || l.ClientAuth.Verify == "on") {
			return l.ClientAuth
		}
	}
	return nil
}

// clientsOf says how a server's clients are asked for certificates, if they are.
func (r *renderer) clientsOf(s *Server) *route.ClientAuth { return cmp.Or(r.portAuth(s), s.ClientAuth) }

// admitsAll reports whether a port's verdict is only for its backends. NGINX's optional_no_ca still rejects a certificate that
// has expired or has a wrong signature, so Lua asks for the certificate instead.
func admitsAll(auth *route.ClientAuth) bool { return auth.Verify == "optional_no_ca" }

// withPortAuth puts a listener's ClientAuth above a server's other directives.
func (r *renderer) withPortAuth(s *Server, auth *route.ClientAuth, own directives) directives {
	// NGINX tells sessions apart by the names of their authorities alone. So one from another port, or from before the
	// authority's key has changed, would resume with its old verdict.
	asking := r.clientAuth(&Server{Server: route.Server{ClientAuth: auth}})
	if admitsAll(auth) {
		asking = directives{line("ssl_trusted_certificate", asking[0].Args...)}
	}
	own = layer(own, asking, directives{line("ssl_session_cache", "off"), line("ssl_session_tickets", "off")})
	first := directives{line("error_page", "495", "496", "=", "@tg_stranger"), block("location", words("@tg_stranger"), lua("rewrite", "hang_up"))}
	if !has(own, "error_page") { // Ours hides those of the http block.
		first = append(first, slices.DeleteFunc(slices.Clone(r.settings.HTTP), func(d directive) bool { return d.Name != "error_page" })...)
	}
	if s.ClientAuth != nil {
		first = append(first, route.Unavailable()) // A handshake can be held to only one of the two.
	}
	return append(first, own...)
}
