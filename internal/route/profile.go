package route

// Directive is one NGINX directive as a tree. The renderer quotes every argument, but "$" keeps its meaning wherever
// the directive gives it one. The arguments of "if" have no brackets; in a block such as "map", Name is the key.
// Variables whose names start with "tg_" belong to the proxy, and a translator must let no user name one.
type Directive struct {
	Name    string      `json:"name"`
	Args    []string    `json:"args,omitempty"`
	IsBlock bool        `json:"isBlock,omitzero"`
	Block   []Directive `json:"block,omitempty"`
}

// Line makes a directive that has no block.
func Line(name string, args ...string) Directive { return Directive{Name: name, Args: args} }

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

// Profile is what NGINX takes only as directives. Routes with equal profiles share one location, so it should hold
// nothing that differs from route to route without need.
type Profile struct {
	Protocol   Protocol    `json:"protocol,omitzero"`
	BackendTLS *BackendTLS `json:"backendTLS,omitzero"`
	// Directives replace those of the same name in Settings.Location: buffers, retries, cookies, rates, FastCGI.
	Directives []Directive `json:"directives,omitempty"`
	// Snippet follows them, and also replaces any of the same name.
	Snippet []Directive `json:"snippet,omitempty"`

	// ErrorCodes go to the route's Errors target. Nil means the fleet's.
	ErrorCodes []int `json:"errorCodes,omitempty"`
	// KeepBackendErrors sends only the proxy's own errors there.
	KeepBackendErrors bool `json:"keepBackendErrors,omitzero"`
	// MaxConnections counts requests in progress for each Source and client.
	MaxConnections int          `json:"maxConnections,omitzero"`
	BasicAuth      bool         `json:"basicAuth,omitzero"`
	ExternalAuth   *AuthProfile `json:"externalAuth,omitzero"`
	// SatisfyAny admits a request that passes any one of the address list, basic auth and external auth.
	SatisfyAny  bool           `json:"satisfyAny,omitzero"`
	Mirror      *MirrorProfile `json:"mirror,omitzero"`
	ModSecurity *ModSecurity   `json:"modSecurity,omitzero"`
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
}

// AuthProfile is the part of external auth that takes directives.
type AuthProfile struct {
	// Verify checks an https service's certificate, against the system's roots and Settings.AuthCA.
	Verify bool `json:"verify,omitzero"`
	// Cache holds the arguments of each proxy_cache_valid; with none, nothing is cached.
	Cache     [][]string `json:"cache,omitempty"`
	KeepAlive KeepAlive  `json:"keepAlive,omitzero"`
	// Directives go into the location that asks the service: proxy_set_header and the auth snippet.
	Directives []Directive `json:"directives,omitempty"`
}

// KeepAlive is a pool of idle connections; with no Connections there is none. Times are in NGINX's spelling.
type KeepAlive struct {
	Connections int    `json:"connections,omitzero"`
	Requests    int    `json:"requests,omitzero"`
	Timeout     string `json:"timeout,omitzero"`
	Lifetime    string `json:"lifetime,omitzero"`
}

// MirrorProfile is the part of a mirror that takes directives.
type MirrorProfile struct {
	WithoutBody bool `json:"withoutBody,omitzero"`
}

// ModSecurity inspects requests. It starts from the recommended settings, which detect but do not block.
type ModSecurity struct {
	// Rules follow those settings. The translator has made sure that they reach no file and no program.
	Rules string `json:"rules,omitzero"`
	// CoreRules adds the OWASP Core Rule Set after Rules.
	CoreRules bool `json:"coreRules,omitzero"`
	// TransactionID may hold variables.
	TransactionID string `json:"transactionID,omitzero"`
}

// Server is what a host needs at the level of an NGINX server.
type Server struct {
	Source     Ref         `json:"source,omitzero"`
	ClientAuth *ClientAuth `json:"clientAuth,omitzero"`
	// Directives are ciphers and the server snippet.
	Directives []Directive `json:"directives,omitempty"`
}

// ClientAuth asks for a client certificate.
type ClientAuth struct {
	CA  string `json:"ca"`
	CRL string `json:"crl,omitzero"`
	// Verify is "on", "off", "optional" or "optional_no_ca".
	Verify string `json:"verify"`
	Depth  int    `json:"depth"`
	// PassCertificate sends the certificate itself to backends, besides its subject, issuer and verdict.
	PassCertificate bool `json:"passCertificate,omitzero"`
	// ErrorPage is where a missing or bad certificate is sent.
	ErrorPage string `json:"errorPage,omitzero"`
	// MatchSubject is a PCRE that the subject must match, or the answer is 403.
	MatchSubject string `json:"matchSubject,omitzero"`
}

// NeedsCertificate reports whether the server takes no request without a client certificate. s may be nil.
func (s *Server) NeedsCertificate() bool {
	return s != nil && s.ClientAuth != nil && s.ClientAuth.Verify == "on"
}
