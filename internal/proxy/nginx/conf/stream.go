package conf

import (
	"maps"
	"slices"
	"strconv"

	"tidegate.dev/tidegate/internal/route"
)

// The sockets to which the stream listeners hand connections.
const (
	httpSocket        = "http.sock"
	httpsSocket       = "https.sock"
	passthroughSocket = "passthrough.sock"
)

// behindStream reports whether the stream module takes the HTTP ports. It alone can route TLS unopened, and it lets a
// PROXY line and a forwarded header both name the client, where the HTTP module reads one or the other. Its `pass`
// hands over the connection itself, with the client's address, and copies no bytes.
func (r *renderer) behindStream() bool {
	return r.settings.Listen.Passthrough || r.settings.Listen.ProxyProtocol && r.settings.Forwarding.UseHeaders
}

func (r *renderer) stream() directives {
	s := r.settings
	hasServer := slices.ContainsFunc(s.Stream, func(d directive) bool { return d.Name == "server" })
	hasPort := slices.ContainsFunc(s.Listeners, func(l route.Listener) bool { return l.Stream != nil })
	if !r.behindStream() && !hasPort && !hasServer {
		return nil
	}
	list := withHashSizes(s.Stream, map[string]int{"map_hash_bucket_size": 512, "map_hash_max_size": 32768})
	if s.Logs.StreamFormat != "" {
		list = append(list, r.logFormat("tg_stream", s.Logs.StreamFormat), r.usersLog("tg_stream"))
	}
	if r.behindStream() {
		list = append(list, r.frontServers()...)
	}
	for _, l := range s.Listeners {
		if l.Stream != nil {
			list = append(list, r.streamServer(l))
		}
	}
	return list
}

func (r *renderer) streamServer(l route.Listener) directive {
	to, udp := l.Stream, l.Protocol == route.ListenUDP
	body := append(r.streamListeners(l.PodPort, udp, to.AcceptProxy), line("proxy_pass", to.Address), line("proxy_timeout", to.Timeout))
	if to.SendProxy {
		body = append(body, line("proxy_protocol", "on"))
	}
	if udp {
		body = append(body, line("proxy_responses", strconv.Itoa(to.Responses)))
	}
	return block("server", nil, body...)
}

func (r *renderer) streamListeners(port int, udp, proxyProtocol bool) directives {
	var list directives
	options := r.socketOptions()
	switch {
	case udp:
		options = words("udp", "reuseport") // It keeps a client's datagrams on one worker.
	case proxyProtocol:
		options, list = append(options, "proxy_protocol"), r.trustedPeers()
	}
	for _, address := range r.addresses(port) {
		list = append(list, line("listen", append(words(address), options...)...))
	}
	return list
}

func (r *renderer) frontServers() directives {
	front := func(port int, body ...directive) directive {
		listeners := r.streamListeners(port, false, r.settings.Listen.ProxyProtocol)
		return block("server", nil, slices.Concat(listeners, body, directives{line("access_log", "off")})...)
	}
	hosts, lists := words("default", ""), map[string]directive{}
	for _, host := range slices.Sorted(maps.Keys(r.plan.passthrough)) {
		to := r.plan.passthrough[host]
		if len(to.Allow)+len(to.Deny) == 0 {
			hosts = append(hosts, mapKey(host), to.Address)
			continue
		}
		name := "$tg_admits_" + digest(to)
		hosts, lists[name] = append(hosts, mapKey(host), name), admitted(name, to)
	}
	return append(byName(lists),
		mapping("$tg_passthrough", "$ssl_preread_server_name", hosts...),
		mapping("$tg_next", "$tg_passthrough", "", "unix:"+r.In(httpsSocket), "default", "unix:"+r.In(passthroughSocket)),
		front(r.HTTPPort, line("pass", "unix:"+r.In(httpSocket))),
		front(r.HTTPSPort, line("ssl_preread", onOff(r.settings.Listen.Passthrough)), line("pass", "$tg_next")),
		block("server", nil,
			line("listen", "unix:"+r.In(passthroughSocket)),
			line("ssl_preread", "on"),
			line("proxy_timeout", "7d"), // The backend decides when a quiet connection ends.
			line("proxy_pass", "$tg_passthrough")))
}

// admitted defines a variable that is the address for a client whom the lists let in, and empty for any other.
func admitted(name string, to *route.Passthrough) directive {
	d := block("geo", words(name), line("default", to.Address))
	if len(to.Allow) > 0 {
		d.Block[0] = line("default", "")
	}
	for _, cidr := range to.Allow {
		// The narrowest range wins in geo, but a denied one has to win whatever its size.
		if !slices.ContainsFunc(to.Deny, func(denied route.CIDR) bool { return denied.Bits() <= cidr.Bits() && denied.Contains(cidr.Addr()) }) {
			d.Block = append(d.Block, line(cidr.Masked().String(), to.Address))
		}
	}
	for _, cidr := range to.Deny {
		d.Block = append(d.Block, line(cidr.Masked().String(), ""))
	}
	return d
}
