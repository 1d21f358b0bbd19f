package route

import "slices"

// DefaultCiphers are those of TLS 1.2, unless the fleet has others that OpenSSL knows.
const DefaultCiphers = "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:ECDHE-ECDSA-AES256-GCM-SHA384:" +
	"ECDHE-RSA-AES256-GCM-SHA384:ECDHE-ECDSA-CHACHA20-POLY1305:ECDHE-RSA-CHACHA20-POLY1305:" +
	"DHE-RSA-AES256-GCM-SHA384:DHE-RSA-AES128-GCM-SHA256"

// Settings are a fleet's own. Changing any of them reloads NGINX.
// A fleet always has this record and one for AnyHost.
type Settings struct {
	// Whole is a digest of the spec.config that they come from. It is empty if a bad setting has been left out.
	Whole string `json:"whole,omitzero"`
	// Guards is a digest of the settings that decide which requests are rejected.
	Guards string `json:"guards,omitzero"`
	// Workers is zero to follow the pod's CPU.
	Workers int `json:"workers,omitzero"`
	// Main, Events, HTTP and Stream go into those contexts, Server into every server and Location into every location.
	// They carry each setting that is no more than a directive, defaults included, and the fleet's snippets. The
	// renderer adds none of these, only what the typed fields below and the proxy's own workings need.
	Main     []Directive `json:"main,omitempty"`
	Events   []Directive `json:"events,omitempty"`
	HTTP     []Directive `json:"http,omitempty"`
	Stream   []Directive `json:"stream,omitempty"`
	Server   []Directive `json:"server,omitempty"`
	Location []Directive `json:"location,omitempty"`
	// LocationSnippet follows each rule's own snippet.
	LocationSnippet []Directive `json:"locationSnippet,omitempty"`

	Listeners  []Listener `json:"listeners"`
	Listen     Listen     `json:"listen,omitzero"`
	Forwarding Forwarding `json:"forwarding,omitzero"`
	Logs       Logs       `json:"logs,omitzero"`
	// These apply to the rules that have none of their own.
	MaxBody    Size        `json:"maxBody,omitzero"`
	Timeouts   Timeouts    `json:"timeouts"`
	Retry      Retry       `json:"retry,omitzero"`
	Tuning     Tuning      `json:"tuning,omitzero"`
	ErrorPages *ErrorPages `json:"errorPages,omitzero"`

	UpstreamKeepAlive KeepAlive   `json:"upstreamKeepAlive,omitzero"`
	StreamRetry       StreamRetry `json:"streamRetry,omitzero"`
	// StreamTimeout ends a quiet connection of a StreamRoute. It is in NGINX's spelling.
	StreamTimeout string `json:"streamTimeout,omitzero"`

	// DefaultCertificate names a certificate record; without one the agent makes a certificate itself.
	DefaultCertificate string `json:"defaultCertificate,omitzero"`
	// RejectUnknownSNI ends handshakes for names that have no host.
	RejectUnknownSNI bool   `json:"rejectUnknownSNI,omitzero"`
	DHParameters     string `json:"dhParameters,omitzero"`
	// TicketKey is 48 or 80 bytes in base64. It lets a TLS session resume on any pod.
	TicketKey Secret `json:"ticketKey,omitzero"`
	// HSTS is the Strict-Transport-Security header of every HTTPS response; empty for none.
	HSTS         string `json:"hsts,omitzero"`
	RedirectCode int    `json:"redirectCode"`

	// DefaultTarget is the fleet's default backend, here for error pages; nil responds with 404.
	DefaultTarget *Target `json:"defaultTarget,omitzero"`

	// VerifyAuth checks the certificate of an https auth service, against the system's roots and AuthCA, which is in PEM.
	VerifyAuth bool   `json:"verifyAuth,omitzero"`
	AuthCA     string `json:"authCA,omitzero"`
	// AuthKey lets one pod know another's request to an auth service on a host of the fleet. Without it, a proxy knows
	// only its own.
	AuthKey Secret `json:"authKey,omitzero"`

	Bindings Bindings `json:"bindings,omitempty"`
	// BlockCIDRs get 403 on every host.
	BlockCIDRs []CIDR `json:"blockCIDRs,omitempty"`
	// BlockUserAgents and BlockReferers do too. They are keys of an NGINX map: text, or "~" or "~*" and a PCRE.
	BlockUserAgents []string `json:"blockUserAgents,omitempty"`
	BlockReferers   []string `json:"blockReferers,omitempty"`
	Limits          Limits   `json:"limits,omitzero"`

	// ModSecurity applies to every rule that does not turn it off.
	ModSecurity *ModSecurity `json:"modSecurity,omitzero"`
	Tracing     *Tracing     `json:"tracing,omitzero"`
}

// Denials are the directives of the fleet's snippets that may deny a request. It is nil if none does.
func (s *Settings) Denials() []Directive {
	return Denials(slices.Concat(s.HTTP, s.Server, s.LocationSnippet))
}

// Listen says how connections arrive.
type Listen struct {
	NoIPv6 bool `json:"noIPv6,omitzero"`
	// NoIPv6DNS keeps resolved names to their IPv4 addresses.
	NoIPv6DNS     bool `json:"noIPv6DNS,omitzero"`
	NoReusePort   bool `json:"noReusePort,omitzero"`
	ProxyProtocol bool `json:"proxyProtocol,omitzero"`
	// ProxyLineTimeout is for the stream module, in NGINX's spelling.
	ProxyLineTimeout string `json:"proxyLineTimeout,omitzero"`
	// Passthrough looks at each TLS connection's name before it is opened, for Host.Passthrough.
	Passthrough bool `json:"passthrough,omitzero"`
}

// Forwarding says what is believed of a client's headers, and what backends are told.
type Forwarding struct {
	// UseHeaders believes the client address, host, protocol and port that a Trusted peer sends.
	UseHeaders bool `json:"useHeaders,omitzero"`
	// RealIP believes only the address.
	RealIP     bool       `json:"realIP,omitzero"`
	Trusted    []CIDR     `json:"trusted,omitempty"`
	ForHeader  HeaderName `json:"forHeader"`
	HostHeader HeaderName `json:"hostHeader"`
	// AppendFor adds the peer to the incoming list, with UseHeaders, instead of replacing the list.
	AppendFor bool `json:"appendFor,omitzero"`
	// OriginalURI sends X-Original-URI.
	OriginalURI bool `json:"originalURI,omitzero"`
	// NoRequestID passes a client's X-Request-ID on, but makes none.
	NoRequestID bool `json:"noRequestID,omitzero"`
}

// Logs go to standard output and standard error, or to syslog.
type Logs struct {
	// Format and StreamFormat are empty for no access log.
	Format       string `json:"format,omitzero"`
	StreamFormat string `json:"streamFormat,omitzero"`
	// Escape is "default", "json" or "none".
	Escape string `json:"escape,omitzero"`
	// SkipURLs are keys of an NGINX map over the request's target.
	SkipURLs     []string `json:"skipURLs,omitempty"`
	AuthRequests bool     `json:"authRequests,omitzero"`
	ErrorLevel   string   `json:"errorLevel"`
	// Syslog is a host and a port.
	Syslog string `json:"syslog,omitzero"`
}

// Limits are what all rate and connection limits share.
type Limits struct {
	// Client tells clients apart; empty for their address.
	Client Template `json:"client,omitzero"`
	// RateStatus is the response to a request over a rate.
	RateStatus int `json:"rateStatus,omitzero"`
	// FleetWide divides each rate by the Replicas record.
	FleetWide bool `json:"fleetWide,omitzero"`
}

// Tracing applies to the rules that have a Trace.
type Tracing struct {
	// Endpoint is the host and port of an OTLP receiver over gRPC. Without one, context is passed on but no span is sent.
	Endpoint    string `json:"endpoint,omitzero"`
	TLS         bool   `json:"tls,omitzero"`
	ServiceName string `json:"serviceName,omitzero"`
	// Ratio is the share of requests that are sampled, from 0 to 1.
	Ratio float64 `json:"ratio,omitzero"`
	// ParentBased follows the client's sampling decision where there is one.
	ParentBased bool                `json:"parentBased,omitzero"`
	Tags        map[string]Template `json:"tags,omitempty"`
	QueueSize   int                 `json:"queueSize,omitzero"`
	BatchSize   int                 `json:"batchSize,omitzero"`
	DelayMillis int                 `json:"delayMillis,omitzero"`
}
