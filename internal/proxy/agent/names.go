//go:build linux

package agent

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/proxy/resolver"
)

// serveNames starts the resolver that Lua asks, and the name server of the stream module, which it adds to the layout.
func (a *Agent) serveNames(layout *conf.Layout) (stop func(), err error) {
	lua, err := net.Listen("unix", layout.In(conf.ResolverSocket))
	if err != nil {
		return nil, err
	}
	streams, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		_ = lua.Close() // Nothing has used it.
		return nil, err
	}
	layout.NameServer = streams.LocalAddr().String()

	hasIPv6 := layout.IPv6 && !a.options.Place.NoIPv6
	names := resolver.New(resolver.Options{
		AllowLocal: a.options.AllowLoopback, OffLimits: a.options.OffLimits, Log: a.log, Failed: a.counts.dnsFailures.Inc,
		NoIPv4: a.options.Place.NoIPv4,
		IPv6: func() bool {
			running := a.running.Load()
			return hasIPv6 && running != nil && !running.plan.Settings.Listen.NoIPv6DNS
		},
	})
	a.streams.names = names
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { names.Run(ctx) })
	serving.Go(func() { names.Serve(lua) })
	serving.Go(func() {
		resolver.ServeDNS(streams, func(name string) ([]netip.Addr, error) { return a.streamAddresses(name, names) })
	})
	return func() {
		cancel()
		_, _ = lua.Close(), streams.Close() // Neither has anything to flush.
		serving.Wait()
	}, nil
}

// streamAddresses are those of a backend that listen on one port. The name says which.
func (a *Agent) streamAddresses(name string, names *resolver.Resolver) ([]netip.Addr, error) {
	id, port, ours := conf.ParseStreamName(name)
	backend := a.lane.backend(id)
	switch {
	case !ours || backend == nil:
		return nil, nil
	case backend.External != nil:
		return names.Resolve(backend.External.Address)
	}
	var addresses []netip.Addr
	for _, endpoint := range a.options.Place.Reachable(backend) {
		if address, err := netip.ParseAddr(endpoint.Address); err == nil && endpoint.Port == port {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses, nil
}
