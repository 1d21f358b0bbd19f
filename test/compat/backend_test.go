package compat

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/fcgi"
	"net/http/httputil"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"tidegate.dev/tidegate/test/compat/scenario"
)

// echoHeader carries the index of the request in world.calls, from the backend to the client.
const echoHeader = "X-Echo"

// frame is a masked WebSocket text frame.
const frame = "\x81\x82\x00\x00\x00\x00hi"

// peer is one connection to a backend. It speaks HTTP/1, HTTP/2 or FastCGI, as the proxy begins.
type peer struct {
	net.Conn
	in      *bufio.Reader
	world   *world
	replies []scenario.Reply
	// facts are what all of its requests share.
	facts tree
}

func (p *peer) Read(into []byte) (int, error) { return p.in.Read(into) }

func (w *world) startBackend(s scenario.Service, endpoint, portName, address string, port int) {
	listener := listen(w.t, address, port)
	if s.Certificate != "" {
		config := &tls.Config{Certificates: []tls.Certificate{w.keys[s.Certificate].Certificate}, MinVersion: tls.VersionTLS12}
		if s.ClientCA != "" {
			config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
			config.ClientCAs.AddCert(w.keys[s.ClientCA].Leaf)
		}
		listener = tls.NewListener(listener, config)
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			w.mu.Lock()
			w.connections++
			facts := tree{"service": s.Label(), "endpoint": endpoint, "port": portName, "connection": w.connections}
			w.mu.Unlock()
			go (&peer{Conn: conn, in: bufio.NewReader(conn), world: w, replies: s.Replies, facts: facts}).serve()
		}
	}()
}

func (p *peer) serve() {
	start, err := p.in.Peek(3)
	maps.Copy(p.facts, tree{"sni": nil, "client_certificate": nil, "tls": nil, "params": nil})
	if secure, ok := p.Conn.(*tls.Conn); ok {
		state := secure.ConnectionState()
		p.facts["sni"], p.facts["client_certificate"] = orNull(state.ServerName), p.world.peerName(state)
		p.facts["tls"] = p.world.describeTLS(state)
	}
	const fastCGIVersion = 1
	switch {
	case err == nil && string(start) == "PRI":
		server := &http.Server{Handler: p, Protocols: new(http.Protocols), ReadHeaderTimeout: patience}
		server.Protocols.SetUnencryptedHTTP2(true)
		_ = server.Serve(&single{peer: p})
	case err == nil && start[0] == fastCGIVersion:
		_ = fcgi.Serve(&single{peer: p}, p)
	default:
		for p.exchange() {
		}
		_ = p.Close()
	}
}

// single is a listener that gives one connection.
type single struct {
	*peer
	given bool
}

func (s *single) Accept() (net.Conn, error) {
	if s.given {
		return nil, io.EOF
	}
	s.given = true
	return s.peer, nil
}

func (s *single) Addr() net.Addr { return s.LocalAddr() }
func (*single) Close() error     { return nil }

// note records a request, and returns the reply to it once that is due.
func (p *peer) note(seen tree, body []byte) (scenario.Reply, int) {
	call := maps.Clone(p.facts)
	maps.Copy(call, seen)
	call["body"], call["body_size"] = string(body), len(body)
	p.world.mu.Lock()
	target := fmt.Sprint(call["service"], call["path"])
	p.world.attempts[target]++
	call["attempt"] = p.world.attempts[target]
	number := len(p.world.calls)
	p.world.calls = append(p.world.calls, call)
	p.world.mu.Unlock()
	for _, reply := range p.replies {
		if len(compare(reply.When, call, "")) == 0 {
			time.Sleep(seconds(reply.Delay))
			return reply, number
		}
	}
	return scenario.DefaultReply(), number
}

// ServeHTTP answers over HTTP/2 and FastCGI.
func (p *peer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	headers := folded(r.Header)
	headers["host"] = r.Host
	seen := tree{"method": r.Method, "path": r.URL.RequestURI(), "protocol": r.Proto, "headers": headers}
	if environment := fcgi.ProcessEnv(r); environment != nil {
		params := open{}
		for name, value := range environment {
			params[strings.ToLower(name)] = value
		}
		seen["protocol"], seen["params"] = "FastCGI", params
	}
	reply, number := p.note(seen, body)
	for name, value := range reply.Headers {
		w.Header()[name] = valuesOf(value)
	}
	w.Header().Set(echoHeader, strconv.Itoa(number))
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, scenario.Text(reply.Body))
}

// exchange answers one HTTP/1 request, and says whether the connection stays open. It does without net/http's server,
// which would refuse or tidy some of what the cases must see.
func (p *peer) exchange() bool {
	text := textproto.NewReader(p.in)
	line, _ := text.ReadLine()
	method, rest, _ := strings.Cut(line, " ")
	path, protocol, _ := strings.Cut(rest, " HTTP/")
	headers, err := text.ReadMIMEHeader()
	if err != nil {
		return false
	}
	size, _ := strconv.ParseInt(headers.Get("Content-Length"), 10, 64)
	body, err := io.ReadAll(io.LimitReader(p.in, size))
	if headers.Get("Transfer-Encoding") != "" {
		body, err = io.ReadAll(httputil.NewChunkedReader(p.in))
		_, _ = text.ReadLine()
	}
	if err != nil {
		return false
	}
	reply, number := p.note(tree{"method": method, "path": path, "protocol": "HTTP/" + protocol, "headers": folded(headers)}, body)
	if headers.Get("Upgrade") == "websocket" && strings.EqualFold(headers.Get("Connection"), "upgrade") {
		_, _ = p.Write(head("HTTP/1.1 101 Switching Protocols", tree{"Upgrade": "websocket", "Connection": "Upgrade", echoHeader: number}))
		_, _ = io.Copy(p.Conn, p.in)
		return false
	}
	return !reply.Drop && p.send(reply, number, method) == nil && protocol == "1.1" && headers.Get("Connection") != "close"
}

func (p *peer) send(reply scenario.Reply, number int, method string) error {
	body := scenario.Text(reply.Body)
	if reply.Status == http.StatusNoContent || reply.Status == http.StatusNotModified {
		body = ""
	}
	headers := tree{"Content-Type": "text/plain", "Content-Length": len(body), echoHeader: number}
	maps.Copy(headers, reply.Headers)
	message := head("HTTP/1.1 "+strconv.Itoa(reply.Status)+" Echo", headers)
	if method != http.MethodHead {
		message = append(message, body...)
	}
	if reply.Linger > 0 {
		if _, err := p.Write(message[:len(message)-1]); err != nil {
			return err
		}
		time.Sleep(seconds(reply.Linger))
		message = message[len(message)-1:]
	}
	_, err := p.Write(message)
	return err
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
