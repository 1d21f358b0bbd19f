package conf

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	"tidegate.dev/tidegate/internal/route"
)

// addresses are those on which a port is opened.
func (r *renderer) addresses(port int) []string {
	hosts := words(cmp.Or(r.Address, "0.0.0.0"))
	if hosts[0] == "0.0.0.0" && r.IPv6 && !r.settings.Listen.NoIPv6 {
		hosts = append(hosts, "::")
	}
	for i, host := range hosts {
		hosts[i] = net.JoinHostPort(host, strconv.Itoa(port))
	}
	return hosts
}

// socketOptions may be given only once for each address.
func (r *renderer) socketOptions() []string {
	options := words("backlog=" + strconv.Itoa(cmp.Or(r.Backlog, 511)))
	// With one worker it gains nothing, and would let a second proxy take the same port unnoticed.
	if r.workers() > 1 && !r.settings.Listen.NoReusePort {
		options = append(options, "reuseport")
	}
	return options
}

// PodPort is the port that NGINX opens for a listener.
func (l Layout) PodPort(of route.Listener) int {
	if of.Port == 443 {
		return cmp.Or(of.PodPort, l.HTTPSPort)
	}
	return cmp.Or(of.PodPort, l.HTTPPort)
}

// hasOwnWebPorts reports whether a request's scheme leaves its port open to doubt.
func hasOwnWebPorts(s *route.Settings) bool {
	return slices.ContainsFunc(s.Listeners, func(l route.Listener) bool {
		return l.ServesHTTP() && l.Port != map[string]int{"http": 80, "https": 443}[schemeOf(l)]
	})
}

func schemeOf(l route.Listener) string {
	if l.Protocol == route.ListenHTTP {
		return "http"
	}
	return "https"
}

// isFronted reports whether a listener's requests arrive through the stream module, on its webSocket.
func (r *renderer) isFronted(l route.Listener) bool {
	return l.ServesHTTP() && (r.behindStream() || l.Protocol == route.ListenTLS)
}

func (r *renderer) webSocket(l route.Listener) string {
	return "unix:" + r.In(cmp.Or(map[int]string{80: "http", 443: "https"}[l.Port], "web-"+strconv.Itoa(l.Port))+".sock")
}

// portVariables define $tg_server_port, which is the Port of a request's listener. A fronted one has no $server_port.
func (r *renderer) portVariables() (fronted, all directive) {
	ports, sockets := words("", "$tg_own_port", "default", "$server_port"), words()
	for _, l := range r.settings.Listeners {
		if l.ServesHTTP() {
			ports = append(ports, strconv.Itoa(r.PodPort(l)), strconv.Itoa(l.Port))
		}
		if r.isFronted(l) {
			sockets = append(sockets, r.webSocket(l), strconv.Itoa(l.Port))
		}
	}
	fronted = mapping("$tg_own_port", "$https", "on", "443", "default", "80")
	if hasOwnWebPorts(r.settings) {
		fronted = mapping("$tg_own_port", "$server_addr", sockets...)
	}
	return fronted, mapping("$tg_server_port", "$server_port", ports...)
}

// listeners are those of one table's servers.
func (r *renderer) listeners(table string, isDefault bool) directives {
	var list directives
	for _, l := range r.settings.Listeners {
		if !l.ServesHTTP() || l.Table != table {
			continue
		}
		var options []string
		if schemeOf(l) == "https" {
			options = words("ssl")
		}
		if isDefault {
			options = append(options, "default_server")
		}
		if r.isFronted(l) {
			list = append(list, line("listen", append(words(r.webSocket(l)), options...)...))
			continue
		}
		if r.settings.Listen.ProxyProtocol {
			options = append(options, "proxy_protocol")
		}
		if isDefault {
			options = append(options, r.socketOptions()...)
		}
		for _, address := range r.addresses(r.PodPort(l)) {
			list = append(list, line("listen", append(words(address), options...)...))
		}
	}
	return list
}
