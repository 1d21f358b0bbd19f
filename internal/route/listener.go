package route

// ListenerProtocol is what clients speak on a port.
type ListenerProtocol string

// The protocols of listeners.
const (
	ListenHTTP  ListenerProtocol = "http"
	ListenHTTPS ListenerProtocol = "https"
	// ListenTLS goes by the name in the handshake. A host with a Stream takes the connection, any other serves it as HTTPS,
	// and a name with no host is reset.
	ListenTLS ListenerProtocol = "tls"
	ListenTCP ListenerProtocol = "tcp"
	ListenUDP ListenerProtocol = "udp"
)

// Listener is a port of the fleet. Changing one reloads NGINX.
type Listener struct {
	// Port is the one that clients use. PodPort is zero for the TCP ports 80 and 443, which are the HTTP and
	// the HTTPS port that the proxy was started with.
	Port     int              `json:"port"`
	PodPort  int              `json:"podPort,omitzero"`
	Protocol ListenerProtocol `json:"protocol"`
	// Table names the listener's hosts. Listeners may share one, and a name with no host in it gets 404.
	Table string `json:"table,omitzero"`
	// ClientAuth holds for every HTTPS host of the table. A client that fails it gets no response.
	ClientAuth *ClientAuth `json:"clientAuth,omitzero"`
	// Stream takes the connections of a TCP or UDP listener that has no table.
	Stream *Stream `json:"stream,omitzero"`
}

// ServesHTTP reports whether requests can arrive on the listener.
func (l Listener) ServesHTTP() bool { return l.Protocol != ListenTCP && l.Protocol != ListenUDP }

// WebListeners are the two of a fleet that serves Ingresses.
func WebListeners() []Listener {
	return []Listener{{Port: 80, Protocol: ListenHTTP}, {Port: 443, Protocol: ListenHTTPS}}
}

// Stream passes connections on.
type Stream struct {
	// Address is an IP address and a port. A stream has either that or Spread.
	Address     string  `json:"address,omitzero"`
	Spread      *Spread `json:"spread,omitzero"`
	AcceptProxy bool    `json:"acceptProxy,omitzero"`
	SendProxy   bool    `json:"sendProxy,omitzero"`
	// Timeout ends a quiet connection. It is in NGINX's spelling.
	Timeout string `json:"timeout"`
	// Responses is how many datagrams a UDP request gets.
	Responses int `json:"responses,omitzero"`
}

// StreamRoute shares connections, or UDP flows, among backends by weight. With none, each is closed.
type StreamRoute struct {
	Source   Ref             `json:"source,omitzero"`
	Backends []StreamBackend `json:"backends,omitempty"`
	// Terminate ends TLS with the host's certificate.
	Terminate bool `json:"terminate,omitzero"`
	// Deny is checked before Allow, which closes the connections of every other address.
	Deny  []CIDR `json:"deny,omitempty"`
	Allow []CIDR `json:"allow,omitempty"`
}

// StreamBackend is one share of a StreamRoute.
type StreamBackend struct {
	// Backend names a backend record. It is empty for a share that is closed.
	Backend string `json:"backend,omitzero"`
	Weight  int    `json:"weight"`
	// TLS encrypts again what has been terminated.
	TLS *BackendTLS `json:"tls,omitzero"`
}

// Spread shares connections among the addresses of a backend record, which change with no reload.
type Spread struct {
	Backend string `json:"backend"`
	// Ports are those on which its endpoints listen, sorted. There is at least one, and each gets an equal share.
	Ports []int `json:"ports"`
}

// StreamRetry says when a Spread's connection that cannot be opened goes to another address.
type StreamRetry struct {
	Off bool `json:"off,omitzero"`
	// Attempts and Timeout, in NGINX's spelling, are for all attempts together. Zero is no limit.
	Attempts int    `json:"attempts,omitzero"`
	Timeout  string `json:"timeout,omitzero"`
}
