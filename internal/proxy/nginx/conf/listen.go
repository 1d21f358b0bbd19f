package conf

import (
	"cmp"
	"net"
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

func (r *renderer) podPort(l route.Listener) int {
	if l.Protocol == route.ListenHTTPS {
		return cmp.Or(l.PodPort, r.HTTPSPort)
	}
	return cmp.Or(l.PodPort, r.HTTPPort)
}

// listeners are those of one table's servers.
func (r *renderer) listeners(table string, isDefault bool) directives {
	var list directives
	for _, l := range r.settings.Listeners {
		if l.Stream != nil || l.Table != table {
			continue
		}
		socket, options := httpSocket, words()
		if l.Protocol == route.ListenHTTPS {
			socket, options = httpsSocket, words("ssl")
		}
		if isDefault {
			options = append(options, "default_server")
		}
		if r.behindStream() && l.PodPort == 0 {
			list = append(list, line("listen", append(words("unix:"+r.In(socket)), options...)...))
			continue
		}
		if r.settings.Listen.ProxyProtocol {
			options = append(options, "proxy_protocol")
		}
		if isDefault {
			options = append(options, r.socketOptions()...)
		}
		for _, address := range r.addresses(r.podPort(l)) {
			list = append(list, line("listen", append(words(address), options...)...))
		}
	}
	return list
}
