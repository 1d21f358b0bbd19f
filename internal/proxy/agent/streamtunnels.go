//go:build linux

package agent

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net"
	"strconv"

	"tidegate.dev/tidegate/internal/proxy/tunnel"
	"tidegate.dev/tidegate/internal/route"
)

// tunnelAttempts is how many endpoints a connection tries.
const tunnelAttempts = 3

// streamTunnel gives the socket behind which the agent encrypts a share's connections. NGINX's own proxy_ssl would need a
// server, and so a reload, for each identity and each authority. It is empty if the share's TLS cannot be used.
func (a *Agent) streamTunnel(share route.StreamBackend) (socket string, err error) {
	s := &a.streams
	// Each start of NGINX removes the files that end in ".sock".
	socket = a.program.Layout.In("s" + route.Digest(share.Backend, share.TLS) + ".tls")
	if s.tunnels[socket] != nil {
		return socket, nil
	}
	config, err := tunnel.Config(share.TLS, s.roots)
	if err != nil {
		a.log.Error("connections to a stream route's backend will be closed, because its TLS settings are invalid", "backend", share.Backend, "error", err)
		return "", nil
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return "", err
	}
	s.tunnels[socket] = listener
	go tunnel.ServeAny(listener, config, func() ([]string, error) { return a.someAddresses(share.Backend) }, func(err error) {
		a.log.Warn("a stream route's backend cannot be reached over TLS", "backend", share.Backend, "error", err)
	})
	return socket, nil
}

// someAddresses are those that one connection to a backend tries, in order.
func (a *Agent) someAddresses(name string) (list []string, err error) {
	backend := cmp.Or(a.lane.backend(name), &route.Backend{})
	for _, endpoint := range a.options.Place.Reachable(backend) {
		list = append(list, net.JoinHostPort(endpoint.Address, strconv.Itoa(endpoint.Port)))
	}
	if external := backend.External; external != nil {
		addresses, err := a.streams.names.Resolve(external.Address)
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			list = append(list, net.JoinHostPort(address.String(), strconv.Itoa(external.Port)))
		}
	}
	if len(list) == 0 {
		return nil, errors.New("it has no endpoint")
	}
	rand.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list[:min(len(list), tunnelAttempts)], nil
}

// closeTunnels leaves their connections open. It needs the lock.
func (s *streams) closeTunnels(keep func(socket string) bool) {
	for socket, listener := range s.tunnels {
		if !keep(socket) {
			_ = listener.Close() // It has nothing to flush.
			delete(s.tunnels, socket)
		}
	}
}

func (s *streams) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.hosts)
	s.closeTunnels(func(string) bool { return false })
}
