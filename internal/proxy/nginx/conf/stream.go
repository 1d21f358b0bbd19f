package conf

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// passthroughSocket gets the connections of the hosts with a Passthrough.
const passthroughSocket = "passthrough.sock"

// behindStream reports whether the stream module takes the HTTP ports. It alone can route TLS unopened, and it lets a
// PROXY line and a forwarded header both name the client, where the HTTP module reads one or the other. Its `pass`
// hands over the connection itself, with the client's address, and copies no bytes.
func (r *renderer) behindStream() bool {
	return r.settings.Listen.Passthrough || r.settings.Listen.ProxyProtocol && r.settings.Forwarding.UseHeaders
}

func (r *renderer) stream() directives {
	s := r.settings
	hasServer := slices.ContainsFunc(s.Stream, func(d directive) bool { return d.Name == "server" })
	hasPort := slices.ContainsFunc(s.Listeners, func(l route.Listener) bool { return l.Stream != nil || hasStreamRoutes(l) })
	if !r.behindStream() && !hasPort && !hasServer {
		return nil
	}
	list := withHashSizes(s.Stream, map[string]int{"map_hash_bucket_size": 512, "map_hash_max_size": 32768})
	if timeout := s.Listen.ProxyLineTimeout; timeout != "" {
		list = append(list, line("proxy_protocol_timeout", timeout))
	}
	if s.Logs.StreamFormat != "" {
		list = append(list, r.logFormat("tg_stream", s.Logs.StreamFormat), r.usersLog("tg_stream"))
	}
	var servers directives
	variables := map[string]directive{}
	if r.behindStream() {
		servers = r.frontServers(variables)
	}
	for _, l := range s.Listeners {
		if l.Stream != nil {
			servers = append(servers, r.streamServer(l, variables))
		}
	}
	return slices.Concat(list, byName(variables), servers, r.streamRoutes())
}

func (r *renderer) streamServer(l route.Listener, variables map[string]directive) directive {
	to, udp := l.Stream, l.Protocol == route.ListenUDP
	body, address := r.streamListeners(r.PodPort(l), udp, to.AcceptProxy), destination(to.Address, to.Spread, variables)
	if to.Spread != nil {
		// A name that stands in proxy_pass itself is resolved only once, and by the system.
		body, address = append(append(body, r.spreading()...), line("set", "$tg_destination", address)), "$tg_destination"
	}
	body = append(body, line("proxy_pass", address), line("proxy_timeout", to.Timeout))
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

func (r *renderer) frontServers(variables map[string]directive) directives {
	hosts := words("default", "")
	var spreading directives
	for _, host := range slices.Sorted(maps.Keys(r.plan.passthrough)) {
		to := r.plan.passthrough[host]
		if to.Spread != nil {
			spreading = r.spreading()
		}
		address := destination(to.Address, to.Spread, variables)
		if len(to.Allow)+len(to.Deny) > 0 {
			address = ifAdmitted(to, address, variables)
		}
		hosts = append(hosts, mapKey(host), address)
	}
	list := directives{
		mapping("$tg_passthrough", "$ssl_preread_server_name", hosts...),
		mapping("$tg_next", "$tg_passthrough", "", r.webSocket(route.Listener{Port: 443}), "default", "unix:"+r.In(passthroughSocket)),
	}
	for _, l := range r.settings.Listeners {
		switch {
		case l.Protocol == route.ListenHTTPS && l.Port == 443:
			list = append(list, r.front(l, line("ssl_preread", onOff(r.settings.Listen.Passthrough)), line("pass", "$tg_next")))
		case l.Protocol == route.ListenHTTP || l.Protocol == route.ListenHTTPS:
			list = append(list, r.front(l, line("pass", r.webSocket(l))))
		}
	}
	return append(list, block("server", nil, append(spreading,
		line("listen", "unix:"+r.In(passthroughSocket)),
		line("ssl_preread", "on"),
		line("proxy_timeout", "7d"), // The backend decides when a quiet connection ends.
		line("proxy_pass", "$tg_passthrough"))...))
}

// front is the server that accepts a listener's connections, and hands each to another.
func (r *renderer) front(l route.Listener, body ...directive) directive {
	listeners := r.streamListeners(r.PodPort(l), false, r.settings.Listen.ProxyProtocol)
	return block("server", nil, slices.Concat(listeners, body, directives{line("access_log", "off")})...)
}

// ifAdmitted names a variable that is the address for a client whom the lists let in, and empty for any other.
func ifAdmitted(to *route.Passthrough, address string, variables map[string]directive) string {
	name := "$tg_admits_" + digest(to)
	variables[name] = admitted(name, to, address)
	if !strings.HasPrefix(address, "$") {
		return name
	}
	// The results of geo are plain text, so a map has to read the variable.
	chosen := "$tg_chosen_" + digest(to)
	variables[chosen] = mapping(chosen, name, "", "", "default", address)
	return chosen
}

func admitted(name string, to *route.Passthrough, address string) directive {
	d := block("geo", words(name), line("default", address))
	if len(to.Allow) > 0 {
		d.Block[0] = line("default", "")
	}
	for _, cidr := range to.Allow {
		// The narrowest range wins in geo, but a denied one has to win whatever its size.
		if !slices.ContainsFunc(to.Deny, func(denied route.CIDR) bool { return denied.Bits() <= cidr.Bits() && denied.Contains(cidr.Addr()) }) {
			d.Block = append(d.Block, line(cidr.Masked().String(), address))
		}
	}
	for _, cidr := range to.Deny {
		d.Block = append(d.Block, line(cidr.Masked().String(), ""))
	}
	return d
}
