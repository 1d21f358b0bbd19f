//go:build linux

package agent

import (
	"net"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/proxy/resolver"
)

// serveNames starts the resolver that NGINX asks.
func (a *Agent) serveNames(layout *conf.Layout) (stop func(), err error) {
	names, err := net.Listen("unix", layout.In(conf.ResolverSocket))
	if err != nil {
		return nil, err
	}
	go resolver.New(resolver.Options{
		AllowLocal: a.options.AllowLoopback, OffLimits: a.options.OffLimits, Log: a.log, Failed: a.counts.dnsFailures.Inc,
		IPv6: func() bool {
			running := a.running.Load()
			return layout.IPv6 && running != nil && !running.plan.Settings.Listen.NoIPv6DNS
		},
	}).Serve(names)
	return func() { _ = names.Close() }, nil
}
