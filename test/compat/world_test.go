package compat

import (
	"crypto/tls"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"tidegate.dev/tidegate/test/compat/scenario"
)

const (
	proxyAddress    = "192.0.2.1"
	resolverAddress = "192.0.2.53"
)

// tree is decoded YAML, or something to compare with it.
type tree = map[string]any

// world is everything around the proxy in one case: backends, names and what clients remember.
type world struct {
	*scenario.Case
	*proxy
	t    *testing.T
	keys scenario.Keys

	mu sync.Mutex
	// calls are the requests that backends received, in order.
	calls       []tree
	attempts    tally
	connections int
	lookups     string
	names       map[string][]string
	fault       func(name string) dnsFault
	jars        map[string]map[string]string
	sessions    map[string]*tls.ClientSessionState
}

// stage starts a case's backends and its proxy. It must be called inside sandboxed. edits change the manifests first.
func stage(t *testing.T, c *scenario.Case, edits ...func(manifests string)) *world {
	t.Helper()
	keys, err := c.Issue()
	must(t, err)
	w := &world{Case: c, t: t, keys: keys, attempts: tally{}, jars: map[string]map[string]string{}, sessions: map[string]*tls.ClientSessionState{}}
	claim(t, proxyAddress)
	claim(t, scenario.DefaultSource)
	w.names, w.fault = map[string][]string{}, func(string) dnsFault { return noFault }
	for i, s := range c.Services {
		front := claim(t, c.ClusterIP(i))
		w.names[s.Name+"."+s.Namespace+".svc.cluster.local."] = []string{front}
		if s.ExternalName != "" {
			w.names[strings.TrimSuffix(s.ExternalName, ".")+"."] = []string{front}
		}
		w.startBackends(i)
	}
	resolver, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", claim(t, resolverAddress)+":53")
	must(t, err)
	go w.resolve(resolver)

	folder := t.TempDir()
	must(t, c.WriteManifests(folder, keys))
	for _, edit := range edits {
		edit(folder)
	}
	w.proxy = startProxy(t, folder)
	return w
}

// rewrite saves the case's manifests again, after a test has changed them.
func (w *world) rewrite() {
	w.t.Helper()
	must(w.t, w.WriteManifests(w.manifests, w.keys))
}

func (w *world) startBackends(index int) {
	s := w.Services[index]
	for name, port := range s.Port {
		if port != 80 && port != 443 { // The proxy holds these two on every address.
			w.startBackend(s, "service", name, w.ClusterIP(index), port)
		}
		for _, e := range w.Endpoints(index) {
			claim(w.t, e.Address)
			switch e.Label {
			case scenario.Dead:
			case scenario.Stuck:
				listenStuck(w.t, e.Address, port+scenario.PortOffset)
			default:
				w.startBackend(s, e.Label, name, e.Address, port+scenario.PortOffset)
			}
		}
	}
}

func listen(t *testing.T, address string, port int) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(address, strconv.Itoa(port)))
	must(t, err)
	return listener
}

// listenStuck accepts nothing. Linux queues one connection for a backlog of 0, and ignores later ones.
func listenStuck(t *testing.T, address string, port int) {
	t.Helper()
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	must(t, unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte(net.ParseIP(address).To4()), Port: port}))
	must(t, unix.Listen(socket, 0))
}

// dnsFault is what goes wrong with one question.
type dnsFault int

const (
	noFault dnsFault = iota
	losePacket
	serverFailure
)

// resolve gives each of the names its addresses, and other names under example.com the proxy's.
func (w *world) resolve(socket net.PacketConn) {
	for packet := make([]byte, 1500); ; {
		size, peer, err := socket.ReadFrom(packet)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		if query.Unpack(packet[:size]) != nil || len(query.Questions) != 1 {
			continue
		}
		question := query.Questions[0]
		name := strings.ToLower(question.Name.String())
		w.mu.Lock()
		w.lookups += question.Type.String() + " " + name + "\n"
		addresses, fault := w.names[name], w.fault(name)
		w.mu.Unlock()
		if addresses == nil && strings.HasSuffix(name, ".example.com.") {
			addresses = []string{proxyAddress}
		}
		answer := dnsmessage.Message{
			Header:    dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RecursionAvailable: true},
			Questions: query.Questions,
		}
		switch {
		case fault == losePacket:
			continue
		case fault == serverFailure:
			answer.RCode = dnsmessage.RCodeServerFailure
		case addresses == nil:
			answer.RCode = dnsmessage.RCodeNameError
		default:
			answer.Answers = records(question, addresses)
		}
		if data, err := answer.Pack(); err == nil {
			_, _ = socket.WriteTo(data, peer)
		}
	}
}

func records(question dnsmessage.Question, addresses []string) (answers []dnsmessage.Resource) {
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 30}
	for _, text := range addresses {
		switch address := netip.MustParseAddr(text); {
		case address.Is4() && question.Type == dnsmessage.TypeA:
			answers = append(answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: address.As4()}})
		case address.Is6() && question.Type == dnsmessage.TypeAAAA:
			answers = append(answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: address.As16()}})
		}
	}
	return answers
}

// peerName is the name of the case's certificate that a peer showed, or nil.
func (w *world) peerName(state tls.ConnectionState) any {
	for name, key := range w.keys {
		if len(state.PeerCertificates) > 0 && key.Leaf.Equal(state.PeerCertificates[0]) {
			return name
		}
	}
	return nil
}
