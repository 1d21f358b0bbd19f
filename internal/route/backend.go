package route

import (
	"net"
	"strconv"
	"strings"
)

// Backend is where a Target's requests can go. It changes without touching any host.
type Backend struct {
	// Endpoints are sorted.
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// SecondFamily has a dual-stack Service's other addresses, for a proxy that lacks the family of Endpoints.
	SecondFamily []Endpoint `json:"secondFamily,omitempty"`
	// External is a name that the agent resolves, in place of Endpoints.
	External *Endpoint `json:"external,omitzero"`
	// Missing says that the Service itself is absent, for the orphan metric.
	Missing bool `json:"missing,omitzero"`
}

// SplitBackend reads the name of a backend's record, which is NAMESPACE/SERVICE/PORT and perhaps more.
func SplitBackend(name string) (namespace, service, port string) {
	namespace, name, _ = strings.Cut(name, "/")
	service, port, _ = strings.Cut(name, "/")
	return namespace, service, port
}

// Endpoint is an IP address, with no brackets, and a port.
type Endpoint struct {
	Address string `json:"address"`
	Port    int    `json:"port"`
	// Pod is for metrics, and Node for retries. Either may be unknown.
	Pod  string `json:"pod,omitzero"`
	Node string `json:"node,omitzero"`
	// ForNodes and ForZones say whose traffic the endpoint should get, where its Service asks for that.
	ForNodes []string `json:"forNodes,omitempty"`
	ForZones []string `json:"forZones,omitempty"`
}

// HostPort is the address with its port.
func (e Endpoint) HostPort() string { return net.JoinHostPort(e.Address, strconv.Itoa(e.Port)) }

// Target is a backend and the way in which one rule uses it.
type Target struct {
	// Backend names a backend record. One that is absent has no endpoints.
	Backend string `json:"backend"`
	// Namespace, Service and Port are for logs, metrics and headers.
	Namespace string  `json:"namespace,omitzero"`
	Service   string  `json:"service,omitzero"`
	Port      string  `json:"port,omitzero"`
	Balance   Balance `json:"balance,omitzero"`
}

// BackendRef is one of a rule's backends.
type BackendRef struct {
	Target
	Weight    int       `json:"weight,omitzero"`
	Transport Transport `json:"transport,omitzero"`
	// Canary names the object that has added the backend to another's rule. Such a backend is counted apart, and gives
	// way to the rule's first while it has no endpoint.
	Canary Ref `json:"canary,omitzero"`
	// Status, if not zero, is the direct response to the requests that the backend would take.
	Status int `json:"status,omitzero"`
	// Edits act after the rule's. Their Host and Path take the place of the rule's.
	Edits *Edits `json:"edits,omitzero"`
}

// Override sends the requests that meet a condition to one of a rule's backends, by its index.
type Override struct {
	Condition
	Backend int `json:"backend"`
}

// Transport is how a backend is reached. TLS and FastCGI give the backend a location of its own.
type Transport struct {
	Protocol Protocol    `json:"protocol,omitzero"`
	TLS      *BackendTLS `json:"tls,omitzero"`
	FastCGI  *Script     `json:"fastCGI,omitzero"`
}

// Script tells a FastCGI backend what to run.
type Script struct {
	Index      string   `json:"index,omitzero"`
	Parameters []Header `json:"parameters,omitempty"`
}

// Protocol is what a backend speaks. The zero value is HTTP.
type Protocol string

// The other protocols.
const (
	HTTPS Protocol = "https"
	// AutoHTTP is HTTP or HTTPS, as the client's request was.
	AutoHTTP Protocol = "auto"
	GRPC     Protocol = "grpc"
	GRPCS    Protocol = "grpcs"
	FastCGI  Protocol = "fastcgi"
)

// IsHTTP2 reports whether NGINX's gRPC module speaks it, which serves any HTTP/2 backend.
func (p Protocol) IsHTTP2() bool { return p == GRPC || p == GRPCS }

// OfNGINX is NGINX's part of the transport, which is plain where a tunnel adds the TLS.
func (t Transport) OfNGINX() Transport {
	switch {
	case !t.TLS.NeedsTunnel():
		return t
	case t.Protocol.IsHTTP2():
		return Transport{Protocol: GRPC}
	}
	return Transport{}
}

// BackendTLS is the identity and the trust with which an HTTPS or GRPCS backend is reached.
type BackendTLS struct {
	// Chain and Key are the client certificate, if any. CA and CRL are in PEM.
	Chain       string   `json:"chain,omitzero"`
	Key         Secret   `json:"key,omitzero"`
	CA          string   `json:"ca,omitzero"`
	CRL         string   `json:"crl,omitzero"`
	Verify      bool     `json:"verify,omitzero"`
	VerifyDepth int      `json:"verifyDepth,omitzero"`
	Name        string   `json:"name,omitzero"`
	SendName    bool     `json:"sendName,omitzero"`
	Ciphers     string   `json:"ciphers,omitzero"`
	Protocols   []string `json:"protocols,omitempty"`
	// SystemRoots trusts the system's authorities in place of CA.
	SystemRoots bool `json:"systemRoots,omitzero"`
	// With DNSNames or URIs the certificate has to hold one of them, and Name is only sent. A DNS name may start with "*.".
	DNSNames []string `json:"dnsNames,omitempty"`
	URIs     []string `json:"uris,omitempty"`
}

// NeedsTunnel reports whether NGINX cannot make the checks itself. t may be nil.
func (t *BackendTLS) NeedsTunnel() bool { return t != nil && len(t.DNSNames)+len(t.URIs) > 0 }

// Balance chooses an endpoint: by Affinity, else by HashBy, else by EWMA, else by round robin.
type Balance struct {
	Affinity *Affinity `json:"affinity,omitzero"`
	HashBy   Template  `json:"hashBy,omitzero"`
	// Subset, if not zero, hashes to a group of this many endpoints, and takes any of them.
	Subset int  `json:"subset,omitzero"`
	EWMA   bool `json:"ewma,omitzero"`
}

// Affinity keeps a client on one endpoint with a cookie.
type Affinity struct {
	Cookie string `json:"cookie"`
	// Persistent moves no session when endpoints are added.
	Persistent bool `json:"persistent,omitzero"`
	// FollowOnly obeys the cookie but never sets it.
	FollowOnly bool   `json:"followOnly,omitzero"`
	Path       string `json:"path,omitzero"`
	Domain     string `json:"domain,omitzero"`
	// Expires and MaxAge are in seconds; nil leaves the attribute out.
	Expires *int `json:"expires,omitzero"`
	MaxAge  *int `json:"maxAge,omitzero"`
	// Secure sets that attribute on plain HTTP too.
	Secure   bool   `json:"secure,omitzero"`
	SameSite string `json:"sameSite,omitzero"`
	// ConditionalSameSiteNone leaves SameSite=None out for browsers that are known to mishandle it.
	ConditionalSameSiteNone bool `json:"conditionalSameSiteNone,omitzero"`
	ChangeOnFailure         bool `json:"changeOnFailure,omitzero"`
}
