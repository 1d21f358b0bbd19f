package route

// Guards keep requests from a rule's backends.
type Guards struct {
	GuardIDs GuardIDs `json:"guardIDs,omitempty"`
	Fences   []Fence  `json:"fences,omitempty"`
	// MaxBody is zero for no limit.
	MaxBody   Size       `json:"maxBody,omitzero"`
	RateLimit *RateLimit `json:"rateLimit,omitzero"`
	// Deny is checked before Allow, which rejects every other address.
	Deny         *Ranges       `json:"deny,omitzero"`
	Allow        *Ranges       `json:"allow,omitzero"`
	BasicAuth    *BasicAuth    `json:"basicAuth,omitzero"`
	ExternalAuth *ExternalAuth `json:"externalAuth,omitzero"`
	// SatisfyAny admits a request that passes any one of the address lists, basic auth and external auth.
	SatisfyAny bool `json:"satisfyAny,omitzero"`
	// Authorizer is asked after all of those, whatever SatisfyAny says, and before a redirect.
	Authorizer *Authorizer `json:"authorizer,omitzero"`
	// ModSecurity runs before the fleet's, and its settings win. It gives the rule a location of its own.
	ModSecurity *ModSecurity `json:"modSecurity,omitzero"`
}

// RateLimit counts for each Source and client. Zero is no limit.
type RateLimit struct {
	PerSecond int `json:"perSecond,omitzero"`
	PerMinute int `json:"perMinute,omitzero"`
	// BurstFactor times the rate may arrive at once.
	BurstFactor int `json:"burstFactor,omitzero"`
	// Status takes the place of the fleet's for a request over a rate.
	Status int `json:"status,omitzero"`
	// InProgress is the most requests at one time.
	InProgress int     `json:"inProgress,omitzero"`
	Exempt     *Ranges `json:"exempt,omitzero"`
}

// BasicAuth asks for a password.
type BasicAuth struct {
	Realm string `json:"realm,omitzero"`
	// Users is an htpasswd file, or an htdigest file with Digest.
	Users  Secret `json:"users,omitzero"`
	Digest bool   `json:"digest,omitzero"`
}

// ExternalAuth asks a service about each request.
type ExternalAuth struct {
	// URL is http or https. Its host is resolved when it is needed.
	URL Template `json:"url"`
	// Method is empty for GET.
	Method string `json:"method,omitzero"`
	// SignIn turns 401 into a 302 to this URL, which is complete: it has its "rd" parameter.
	SignIn Template `json:"signIn,omitzero"`
	// RequestRedirect replaces the request's target in X-Auth-Request-Redirect.
	RequestRedirect Template `json:"requestRedirect,omitzero"`
	// ResponseHeaders are copied from the service's response to the backend's request, in place of the client's.
	ResponseHeaders []HeaderName `json:"responseHeaders,omitempty"`
	AlwaysSetCookie bool         `json:"alwaysSetCookie,omitzero"`
	// CacheKey reuses a response for the requests that have the same key, for as long as Cache says.
	CacheKey  Template    `json:"cacheKey,omitzero"`
	Cache     []CacheTime `json:"cache,omitempty"`
	KeepAlive KeepAlive   `json:"keepAlive,omitzero"`
	// Headers and Snippet are for the request to the service. They give the rule a location of its own.
	Headers []Header    `json:"headers,omitempty"`
	Snippet []Directive `json:"snippet,omitempty"`
}

// Authorizer asks a backend about each request, with the request's own method and target. Only 200 admits it. Any other
// response goes to the client, and the request is rejected if the backend cannot be reached.
type Authorizer struct {
	Target
	Transport Transport `json:"transport,omitzero"`
	// Path goes before the request's.
	Path string `json:"path,omitzero"`
	// Headers are sent besides Host and Authorization.
	Headers []HeaderName `json:"headers,omitempty"`
	// ResponseHeaders are copied from its 200 to the backend's request, in place of the client's.
	ResponseHeaders []HeaderName `json:"responseHeaders,omitempty"`
	// MaxBody, if not zero, sends the request's body too, and rejects a larger one.
	MaxBody Size `json:"maxBody,omitzero"`
}

// CacheTime is how long responses with a status are kept.
type CacheTime struct {
	Status  int `json:"status"`
	Seconds int `json:"seconds"`
}

// ModSecurity inspects requests.
type ModSecurity struct {
	// Off exempts a rule from the fleet's.
	Off bool `json:"off,omitzero"`
	// Rules has a directive on each line. The translator has made sure that they reach no file and no program.
	Rules string `json:"rules,omitzero"`
	// TransactionID may hold variables.
	TransactionID string `json:"transactionID,omitzero"`
}

// These lines of ModSecurity's rules, or of the directive modsecurity_rules, stand for what the proxy brings.
const (
	// IncludeRecommended is ModSecurity's recommended settings, which parse JSON and XML, limit bodies, and only detect.
	IncludeRecommended = "Include recommended\n"
	// IncludeCoreRules is the OWASP Core Rule Set. Only the fleet's rules can follow it.
	IncludeCoreRules = "Include core\n"
)
