package route

// ListenerProtocol is what clients speak on a port.
type ListenerProtocol string

// The protocols of listeners.
const (
	ListenHTTP  ListenerProtocol = "http"
	ListenHTTPS ListenerProtocol = "https"
	ListenTCP   ListenerProtocol = "tcp"
	ListenUDP   ListenerProtocol = "udp"
)

// Listener is a port of the fleet. Changing one reloads NGINX.
type Listener struct {
	// Port is the one that clients use. PodPort is zero for the HTTP or HTTPS port that the proxy was started with.
	Port     int              `json:"port"`
	PodPort  int              `json:"podPort,omitzero"`
	Protocol ListenerProtocol `json:"protocol"`
	// Table names the hosts of an HTTP or HTTPS listener. Listeners may share one.
	Table string `json:"table,omitzero"`
	// Stream takes the connections of a TCP or UDP listener.
	Stream *Stream `json:"stream,omitzero"`
}

// WebListeners are the two that every fleet has.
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
