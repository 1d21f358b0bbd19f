package route

// Backend is where a Target's requests can go. It changes without touching any host.
type Backend struct {
	// Endpoints are sorted.
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// External is a name that the agent resolves, in place of Endpoints.
	External *Endpoint `json:"external,omitzero"`
	// Missing says that the Service itself is absent, for the orphan metric.
	Missing bool `json:"missing,omitzero"`
}

// Endpoint is an IP address, with no brackets, and a port.
type Endpoint struct {
	Address string `json:"address"`
	Port    int    `json:"port"`
}

// Target is a backend and the way in which one route uses it.
type Target struct {
	// Backend names a backend record. One that is absent has no endpoints.
	Backend string `json:"backend"`
	// Namespace, Service and Port are for logs, metrics and headers.
	Namespace string  `json:"namespace,omitzero"`
	Service   string  `json:"service,omitzero"`
	Port      string  `json:"port,omitzero"`
	Balance   Balance `json:"balance,omitzero"`
}

// Balance chooses an endpoint: by Affinity, else by HashBy, else by EWMA, else in turn.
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

// Canary takes some of a route's requests: by its Target's affinity cookie, then Header, Cookie and Weight.
type Canary struct {
	Target Target     `json:"target"`
	Source Ref        `json:"source,omitzero"`
	Header HeaderName `json:"header,omitzero"`
	// HeaderValue, or else HeaderPattern (a PCRE), replaces the words "always" and "never".
	HeaderValue   string `json:"headerValue,omitzero"`
	HeaderPattern string `json:"headerPattern,omitzero"`
	Cookie        string `json:"cookie,omitzero"`
	Weight        int    `json:"weight,omitzero"`
	Total         int    `json:"total"`
	// Refuse, if not zero, is the status of the requests that the canary would take.
	Refuse int `json:"refuse,omitzero"`
}

// Certificate is a chain and its key, in PEM.
type Certificate struct {
	Chain string `json:"chain"`
	Key   Secret `json:"key"`
	// Source is the Secret, for metrics.
	Source Ref `json:"source,omitzero"`
}
