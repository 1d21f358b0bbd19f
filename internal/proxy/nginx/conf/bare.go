package conf

import (
	"slices"
	"strconv"

	"tidegate.dev/tidegate/internal/route"
)

// HasBareLocations reports whether the headers for a backend depend on nothing but the request's own, and on whether it came
// over TLS.
func HasBareLocations(s *route.Settings) bool {
	f := s.Forwarding
	return !f.UseHeaders && !f.NoRequestID && !s.Listen.ProxyProtocol && s.UpstreamKeepAlive.Connections > 0 &&
		headerVariable(f.ForHeader) == "$http_x_forwarded_for" && headerVariable(f.HostHeader) == "$http_x_forwarded_host"
}

// portOf is a constant where only one listener of the table has the scheme.
func (r *renderer) portOf(table, scheme string) string {
	var ports []string
	for _, l := range r.settings.Listeners {
		if l.ServesHTTP() && l.Table == table && schemeOf(l) == scheme {
			ports = append(ports, strconv.Itoa(l.Port))
		}
	}
	if len(ports) == 1 {
		return ports[0]
	}
	return "$pass_server_port"
}

// bareLocations are the router's own location once more, for a request with a Host and with no Upgrade, X-Request-ID,
// X-Forwarded-For or X-Forwarded-Host. Most of its headers for the backend are then constants, which saves 4% of its CPU.
// Lua gives the request their settings without entering them.
func (r *renderer) bareLocations(table string, router directives) (list directives) {
	if !HasBareLocations(r.settings) {
		return nil
	}
	for _, scheme := range words("http", "https") {
		known := map[string]string{
			"$scheme": scheme, "$pass_server_port": r.portOf(table, scheme), "$tg_host": "$http_host", "$best_http_host": "$http_host", "$req_id": "$tg_id",
			"$http_upgrade": "", "$tg_connection": "", "$http_x_forwarded_for": "", "$http_x_forwarded_host": "",
		}
		body := slices.Clone(router)
		for i, d := range body {
			if d.Name == "proxy_set_header" && len(d.Args) == 2 {
				if value, ok := known[d.Args[1]]; ok {
					body[i] = line(d.Name, d.Args[0], value)
				}
			} else if isLuaRewrite(d) {
				body[i] = lua("rewrite", "enter", "@bare", false, false) // It refuses a backend's X-Accel-Redirect.
			}
		}
		list = append(list, block("location", words("@bare_"+scheme), body...))
	}
	return list
}
