package conf

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// udpTimeout ends a quiet UDP flow. Each holds two connection slots until then, and most clients send from a new port each time.
const udpTimeout = "20s"

// hasStreamRoutes reports whether a listener's connections go by the hosts of its table.
func hasStreamRoutes(l route.Listener) bool {
	return l.Protocol == route.ListenTLS || !l.ServesHTTP() && l.Stream == nil
}

// streamRoutes has the servers of those listeners. They name no route: streams.js reads a connection's from the agent's files.
func (r *renderer) streamRoutes() directives {
	if !slices.ContainsFunc(r.settings.Listeners, hasStreamRoutes) {
		return nil
	}
	list := directives{line("js_import", "streams", "from", r.In(StreamScript)), line("js_var", "$tg_streams", r.In(StreamsFolder))}
	for _, name := range words("stage", "destination", "route", "certificate", "second_certificate") {
		list = append(list, line("js_set", "$tg_stream_"+name, "streams."+name))
	}
	formats := directives{line("log_format", "tg_counts", "$status $bytes_received $bytes_sent $tg_stream_route")}
	if format := r.settings.Logs.StreamFormat; format != "" {
		formats = append(formats, r.logFormat("tg_route", withRoute(format)))
	}
	list = append(list, formats...)
	// `return` has no status but 200.
	for _, d := range renamed(formats, "status", "403") {
		d.Args[0] += "_closed"
		list = append(list, d)
	}
	for _, l := range r.settings.Listeners {
		switch {
		case l.Protocol == route.ListenTLS:
			list = append(list, r.tlsServers(l)...)
		case l.Protocol == route.ListenUDP && hasStreamRoutes(l):
			list = append(list, r.routing(l, r.streamListeners(r.PodPort(l), true, false), line("js_access", "streams.admit")))
		case hasStreamRoutes(l):
			listeners := r.streamListeners(r.PodPort(l), false, r.settings.Listen.ProxyProtocol)
			list = append(list, r.routing(l, listeners, line("js_access", "streams.admit"), line("proxy_half_close", "on")))
		}
	}
	return list
}

// withRoute adds the route to a line of the log, which stays JSON if it is.
func withRoute(format string) string {
	if open, closes := strings.CutSuffix(strings.TrimSpace(format), "}"); closes && strings.HasPrefix(open, "{") {
		return open + `,"route":"$tg_stream_route"}`
	}
	return format + " [$tg_stream_route]"
}

func (r *renderer) routeLogs(suffix string) directives {
	list := directives{line("access_log", streamsPipe, "tg_counts"+suffix, "buffer=4k", "flush=200ms", "if=$tg_stream_route")}
	if r.settings.Logs.StreamFormat != "" {
		list = append(list, r.usersLog("tg_route"+suffix))
	}
	return list
}

func inTable(l route.Listener) directive {
	return line("set", "$tg_stream_table", route.InTable(l.Table, ""))
}

// routing is a server that passes connections to their route's backends.
func (r *renderer) routing(l route.Listener, listeners directives, own ...directive) directive {
	timeout := cmp.Or(r.settings.StreamTimeout, "600s")
	if l.Protocol == route.ListenUDP {
		timeout = udpTimeout
	}
	return block("server", nil, slices.Concat(listeners, own, r.spreading(), r.routeLogs(""),
		directives{inTable(l), line("proxy_timeout", timeout), line("proxy_pass", "$tg_stream_destination")})...)
}

// tlsServers are one that reads the handshake's name, and one for each stage that streams.js can choose by it.
func (r *renderer) tlsServers(l route.Listener) directives {
	socket := func(stage string) string { return "unix:" + r.In("tls-"+strconv.Itoa(l.Port)+"-"+stage+".sock") }
	next, preread := "$tg_next_"+strconv.Itoa(l.Port), line("ssl_preread", "on")
	list := directives{
		mapping(next, "$tg_stream_stage", "https", r.webSocket(l), "default", socket("${tg_stream_stage}")),
		r.front(l, inTable(l), preread, line("pass", next)),
		r.routing(l, directives{line("listen", socket("through"))}, preread, line("proxy_half_close", "on")),
		block("server", nil, append(r.routeLogs("_closed"), line("listen", socket("closed")), inTable(l), preread, line("return", ""))...),
	}
	// A resumed TLS 1.2 session would go by the name of its first handshake.
	ending := directives{line("ssl_session_tickets", "off")}
	for _, d := range r.settings.HTTP {
		if slices.Contains(words("ssl_protocols", "ssl_ciphers", "ssl_ecdh_curve", "ssl_prefer_server_ciphers"), d.Name) {
			ending = append(ending, d)
		}
	}
	// NGINX parses each certificate for each handshake, and none may be left out.
	for i, file := range words("$tg_stream_certificate", "$tg_stream_second_certificate") {
		ending = append(ending, line("ssl_certificate", file), line("ssl_certificate_key", file))
		list = append(list, r.routing(l, directives{line("listen", socket("end"+strconv.Itoa(i+1)), "ssl")}, ending...))
	}
	return list
}
