package tunnel

import (
	"crypto/tls"
	"net"
)

// ServeAny is Serve for a backend whose endpoints NGINX cannot choose among. A connection goes to the first of its
// addresses with which a handshake succeeds.
func ServeAny(listener net.Listener, config *tls.Config, addresses func() ([]string, error), failed func(error)) {
	acceptAll(listener, func(plain net.Conn) {
		defer plain.Close()
		list, err := addresses()
		for _, address := range list {
			var backend net.Conn
			if backend, err = (Tunnel{Config: config, Address: func() (string, error) { return address, nil }}).dial(); err == nil {
				join(plain, backend)
				return
			}
		}
		failed(err)
	})
}
