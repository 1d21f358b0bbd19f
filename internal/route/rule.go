package route

import "cmp"

// Rule says what happens to the requests that it matches. Its parts stand in the order in which they act.
type Rule struct {
	Source Ref `json:"source,omitzero"`
	Match
	// Snippet runs after a direct response, a preflight and the limit on the body, and before all else. It gives the
	// rule a location of its own, whose first use reloads NGINX.
	Snippet []Directive `json:"snippet,omitempty"`
	// SnippetsHeaders leaves out the proxy's own headers for the backend, as NGINX does for a nested location that has any.
	SnippetsHeaders bool      `json:"snippetsHeaders,omitzero"`
	Respond         *Response `json:"respond,omitzero"`
	Guards
	Filters

	// Backends share the requests by weight. With none, the response is 404.
	Backends []BackendRef `json:"backends,omitempty"`
	// Overrides come before the weights, and a backend's affinity cookie before both.
	Overrides []Override `json:"overrides,omitempty"`
	// Fallback takes the request when its backend has no endpoint.
	Fallback *Target `json:"fallback,omitzero"`

	// These four are nil where the fleet's apply.
	ErrorPages *ErrorPages `json:"errorPages,omitzero"`
	Timeouts   *Timeouts   `json:"timeouts,omitzero"`
	Retry      *Retry      `json:"retry,omitzero"`
	Tuning     *Tuning     `json:"tuning,omitzero"`
	// Deadlines hold besides Timeouts, and Repeat in place of Retry.
	Deadlines *Deadlines `json:"deadlines,omitzero"`
	Repeat    *Repeat    `json:"repeat,omitzero"`
	// Pinned says that a snippet of the rule or of the fleet sets some of the same values, or depends on them.
	// They then stand before the snippet as directives, and a change of them reloads.
	Pinned bool `json:"pinned,omitzero"`
	// PinnedPages says the same of the error pages and RelativeRedirects alone: a snippet or ModSecurity can respond before
	// the request has been given its values.
	PinnedPages bool `json:"pinnedPages,omitzero"`

	// Filler says that the rule only takes what no path does. It matters until the rules are in order.
	Filler bool `json:"-"`
	// Label, if it is set, takes the place of Path in logs and metrics, and CountedAs that of the source's name in metrics.
	Label       string `json:"label,omitzero"`
	CountedAs   string `json:"countedAs,omitzero"`
	NoAccessLog bool   `json:"noAccessLog,omitzero"`
	LogRewrites bool   `json:"logRewrites,omitzero"`
	Trace       *Trace `json:"trace,omitzero"`
}

// IsImplied reports whether the rule stands for no path that anybody wrote.
func (r *Rule) IsImplied() bool { return r.Respond != nil && r.Respond.Implied != "" }

// DirectStatus is the status of a rule that responds at once, with no redirect, and otherwise zero.
func (r *Rule) DirectStatus() int {
	if r.Respond == nil || r.Respond.Location != nil {
		return 0
	}
	return r.Respond.Status
}

// OwnLocation lists what keeps the rule and one of its backends out of the locations that every proxy has. It is nil if
// nothing does. Equal lists share a location.
func (r *Rule) OwnLocation(via Transport) []any {
	auth, via := cmp.Or(r.ExternalAuth, &ExternalAuth{}), via.OfNGINX()
	if r.Snippet == nil && !r.Pinned && !r.PinnedPages && !r.LogRewrites && r.ModSecurity == nil && via.TLS == nil && via.FastCGI == nil && auth.Headers == nil && auth.Snippet == nil {
		return nil
	}
	parts := []any{r.Snippet, r.SnippetsHeaders, r.LogRewrites, r.ModSecurity, via, auth.Headers, auth.Snippet}
	if r.Pinned {
		parts = append(parts, r.MaxBody, r.Retry, r.Repeat, r.Tuning, r.RateLimit)
	}
	if r.Pinned || r.PinnedPages {
		parts = append(parts, r.ErrorPages, auth.SignIn != nil, r.RelativeRedirects)
	}
	if auth.Snippet != nil {
		parts = append(parts, r.Tuning, auth.Cache)
	}
	return parts
}

// PathType is how a rule's path is compared with a request's decoded and normalised path.
type PathType string

// The types of path.
const (
	Exact PathType = "exact"
	// Prefix takes whole segments: "/a" takes "/a" and "/a/b", and "/a/" takes "/a/" and "/a/b".
	Prefix PathType = "prefix"
	// Regex is a PCRE without regard to case, which the router anchors by putting "^" before it.
	Regex PathType = "regex"
)

// Match says which requests a rule takes: those with its path that meet all its conditions.
type Match struct {
	Path       string      `json:"path"`
	Type       PathType    `json:"type"`
	Conditions []Condition `json:"conditions,omitempty"`
	// Within are further PCREs that the path has to match, with regard to case and anywhere.
	Within []string `json:"within,omitempty"`
	// Written is set where a plain path has become a Regex on a host with guards. What the rule takes beyond that
	// path, it takes from no rule with further guards.
	Written *Written `json:"written,omitzero"`
}

// Everything matches every request.
var Everything = Match{Path: "/", Type: Prefix}

// Written is a plain path, as its source has it.
type Written struct {
	Path string   `json:"path"`
	Type PathType `json:"type"`
}

// Subject is a part of a request.
type Subject string

// What a condition can test. Of a query parameter that is repeated, the first counts.
const (
	OnMethod Subject = "method"
	OnHeader Subject = "header"
	OnQuery  Subject = "query"
	OnCookie Subject = "cookie"
	// OnPort is the Port of the request's listener, for listeners that share a table.
	OnPort Subject = "port"
)

// Condition holds if the request has the part, and that matches Pattern, a PCRE, or with none is Value.
type Condition struct {
	On      Subject `json:"on"`
	Name    string  `json:"name,omitzero"`
	Value   string  `json:"value,omitzero"`
	Pattern string  `json:"pattern,omitzero"`
}

// Response is given in a backend's place: a redirect if it has a Location, and otherwise a direct response.
type Response struct {
	Status   int      `json:"status"`
	Location Template `json:"location,omitzero"`
	// WithTarget adds the request's path, as Path changes it, and its query to the Location.
	WithTarget bool      `json:"withTarget,omitzero"`
	Path       *PathEdit `json:"path,omitzero"`
	// TrimSlash leaves out one final slash of the Location.
	TrimSlash bool `json:"trimSlash,omitzero"`
	// Implied says why the rule exists, if nobody wrote its path. A backend knows nothing of such a rule.
	Implied string `json:"implied,omitzero"`
}

// ErrorPages send the responses with some statuses to a backend that draws a page for them.
type ErrorPages struct {
	Codes []int `json:"codes"`
	// OnlyOwn sends the proxy's own errors there, and passes those of backends on.
	OnlyOwn bool `json:"onlyOwn,omitzero"`
	// Target gives way to Settings.DefaultTarget if it is nil or has no endpoint.
	Target *Target `json:"target,omitzero"`
}

// Trace makes a rule's requests spans, as Settings.Tracing says.
type Trace struct {
	// Operation names the span; empty for the method and the rule's path.
	Operation Template `json:"operation,omitzero"`
	// IgnoreIncoming starts a new trace whatever context the client sent.
	IgnoreIncoming bool `json:"ignoreIncoming,omitzero"`
}
