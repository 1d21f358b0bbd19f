package tunnel

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

const (
	// unusedLife is how long a socket stays after it was last asked for. A worker that uses one asks every minute.
	unusedLife = 30 * time.Minute
	askTimeout = 5 * time.Second
	// reportInterval keeps a backend that fails every handshake from filling the log.
	reportInterval = 10 * time.Second
)

// Way is how a socket's backend is reached.
type Way struct {
	// TLS is nil for plain HTTP/2, which needs Translate.
	TLS   *route.BackendTLS `json:"tls,omitzero"`
	HTTP2 bool              `json:"http2,omitzero"`
	// Translate makes HTTP/2 of the HTTP/1.1 that the socket gets.
	Translate bool `json:"translate,omitzero"`
}

// Sockets opens one for each way and endpoint that tunnels.lua asks for. So the balancer still chooses the endpoint, and
// NGINX's pools, which go by address, keep identities apart.
type Sockets struct {
	// Folder holds the sockets.
	Folder string
	Roots  Roots
	Log    *slog.Logger

	mu     sync.Mutex
	open   map[string]*socket
	closed bool
}

type socket struct {
	listener net.Listener
	expiry   *time.Timer
}

// Serve answers until the listener is closed, and then closes every socket. A question is a line with a Way in JSON, and one
// with addresses. The answer has a line with a path for each, or is empty.
func (s *Sockets) Serve(listener net.Listener) {
	acceptAll(listener, func(conn net.Conn) {
		defer conn.Close()
		if err := s.answer(conn); err != nil {
			s.Log.Warn("could not open a TLS tunnel to a backend", "error", err)
		}
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, one := range s.open {
		one.expiry.Stop()
		_ = one.listener.Close() // It has nothing to flush.
	}
}

func (s *Sockets) answer(conn net.Conn) error {
	_ = conn.SetDeadline(time.Now().Add(askTimeout)) // On a closed connection the read fails too.
	question := bufio.NewReader(conn)
	text, _ := question.ReadString('\n') // So does the next one.
	addresses, err := question.ReadString('\n')
	if err != nil {
		return err
	}
	var way Way
	if err := json.Unmarshal([]byte(text), &way); err != nil {
		return err
	}
	var config *tls.Config
	if way.TLS != nil {
		if config, err = Config(way.TLS, s.Roots, map[bool]string{true: "h2", false: "http/1.1"}[way.HTTP2]); err != nil {
			return err
		}
	}
	var paths strings.Builder
	identity := route.Digest(text)
	for address := range strings.FieldsSeq(addresses) {
		path := filepath.Join(s.Folder, route.Digest(identity, address))
		if err := s.keep(path, func(listener net.Listener) { s.carry(listener, way, config, address) }); err != nil {
			return err
		}
		fmt.Fprintln(&paths, path)
	}
	_, err = conn.Write([]byte(paths.String()))
	return err
}

func (s *Sockets) keep(path string, serve func(net.Listener)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	if known := s.open[path]; known != nil {
		known.expiry.Reset(unusedLife)
		return nil
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	if s.open == nil {
		s.open = map[string]*socket{}
	}
	one := &socket{listener: listener}
	one.expiry = time.AfterFunc(unusedLife, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		// A timer that is running again was reset while this call waited for the lock.
		if one.expiry.Stop() {
			one.expiry.Reset(unusedLife)
			return
		}
		delete(s.open, path)
		_ = listener.Close() // It has nothing to flush.
	})
	s.open[path] = one
	go serve(listener)
	return nil
}

func (s *Sockets) carry(listener net.Listener, way Way, config *tls.Config, address string) {
	var mu sync.Mutex
	var reported time.Time
	failed := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(reported) > reportInterval {
			reported = time.Now()
			s.Log.Warn("a backend could not be reached or verified", "address", address, "error", err)
		}
	}
	if way.Translate {
		translate(listener, config, address, failed)
		return
	}
	Tunnel{Config: config, Address: func() (string, error) { return address, nil }, Failed: failed}.Serve(listener)
}
