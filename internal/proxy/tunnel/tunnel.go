// Package tunnel reaches the backends that NGINX cannot verify. NGINX matches no URI in a certificate, and checks only the name
// that it sends. So it speaks plain text to a Unix socket, and the agent adds the TLS.
package tunnel

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"
)

const (
	// connectTimeout includes the handshake.
	connectTimeout = 10 * time.Second
	// lastWords is how long a backend's response may still arrive once nothing more can be sent to it.
	lastWords = time.Second
	// acceptPause lets a lack of descriptors pass.
	acceptPause = 50 * time.Millisecond
)

// Tunnel carries connections to one backend.
type Tunnel struct {
	// Config comes from the function of that name.
	Config *tls.Config
	// Address gives the IP address and the port for a new connection.
	Address func() (string, error)
	// Failed hears why a connection was closed before any of its bytes had been sent.
	Failed func(error)
}

// Serve returns when the listener is closed. The connections that are open go on.
func (t Tunnel) Serve(listener net.Listener) { acceptAll(listener, t.Carry) }

func acceptAll(listener net.Listener, serve func(net.Conn)) {
	for {
		switch conn, err := listener.Accept(); {
		case err == nil:
			go serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(acceptPause)
		}
	}
}

// Carry serves one connection until either side ends it, and closes it.
func (t Tunnel) Carry(plain net.Conn) {
	defer plain.Close()
	backend, err := t.dial()
	if err != nil {
		t.Failed(err)
		return
	}
	join(plain, backend)
}

func join(plain, backend net.Conn) {
	defer backend.Close()
	// An error ends a direction as its close would, and NGINX reports what that means for the request.
	go func() {
		_, _ = io.Copy(backend, plain)
		_ = backend.SetReadDeadline(time.Now().Add(lastWords))
	}()
	_, _ = io.Copy(plain, backend)
}

func (t Tunnel) dial() (net.Conn, error) {
	address, err := t.Address()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	return (&tls.Dialer{Config: t.Config}).DialContext(ctx, "tcp", address)
}
