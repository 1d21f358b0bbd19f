//go:build linux

package agent

import (
	"net"
	"os"
	"sync"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/proxy/tunnel"
)

// serveTunnels opens the tunnels to backends that Lua asks for.
func (a *Agent) serveTunnels(layout conf.Layout) (stop func(), err error) {
	sockets := &tunnel.Sockets{Folder: layout.In(conf.TunnelsFolder), Roots: tunnel.RootsIn(layout.Root), Log: a.log}
	if err := os.MkdirAll(sockets.Folder, 0o700); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", layout.In(conf.TunnelsSocket))
	if err != nil {
		return nil, err
	}
	var serving sync.WaitGroup
	serving.Go(func() { sockets.Serve(listener) })
	return func() {
		_ = listener.Close() // It has nothing to flush.
		serving.Wait()
	}, nil
}
