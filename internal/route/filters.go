package route

// Filters change a request on its way to the backend, and the response on its way back.
type Filters struct {
	CORS *CORS `json:"cors,omitzero"`
	// Rewrite is the new path, as in NGINX's `rewrite PATH THIS break`: it may hold a query, which goes before the
	// client's, or in its place if Rewrite ends in "?". A URL gives a 302. Path is matched as a Regex, unanchored.
	Rewrite Template      `json:"rewrite,omitzero"`
	HTTPS   HTTPSRedirect `json:"https,omitzero"`
	Mirror  *Mirror       `json:"mirror,omitzero"`
	// RequestHeaders replace the client's; an empty value removes one. Those that the proxy writes itself (Host,
	// Connection, X-Forwarded-For and their like) cannot be set here, only by proxy_set_header in a snippet.
	RequestHeaders []Header `json:"requestHeaders,omitempty"`
	// UpstreamHost replaces the Host header.
	UpstreamHost Template `json:"upstreamHost,omitzero"`
	// Connection replaces the Connection header: "close" or "keep-alive".
	Connection   string        `json:"connection,omitzero"`
	Replacements *Replacements `json:"replacements,omitzero"`
	// ResponseHeaders act in order, on the proxy's own responses too.
	ResponseHeaders []ResponseHeader `json:"responseHeaders,omitempty"`
	// Edits act after the fields above.
	Edits *Edits `json:"edits,omitzero"`
	// RelativeRedirects leaves scheme and host out of a Location that is a path.
	RelativeRedirects bool `json:"relativeRedirects,omitzero"`
}

// Replacements correct the places that a backend names in its response.
type Replacements struct {
	// Redirect is for Location and Refresh.
	Redirect     *Replacement `json:"redirect,omitzero"`
	CookieDomain *Replacement `json:"cookieDomain,omitzero"`
	CookiePath   *Replacement `json:"cookiePath,omitzero"`
}

// Replacement puts To in the place of From at the start of a value, or of a whole value that Pattern, a PCRE, matches.
type Replacement struct {
	From    Template `json:"from,omitzero"`
	Pattern string   `json:"pattern,omitzero"`
	To      Template `json:"to"`
}

// Mirror sends a copy of each request elsewhere.
type Mirror struct {
	// URL is http or https. Without a path, the copy has the request's own.
	URL Template `json:"url"`
	// Host is empty for the URL's host.
	Host        Template `json:"host,omitzero"`
	WithoutBody bool     `json:"withoutBody,omitzero"`
}

// Header is a request header.
type Header struct {
	Name  HeaderName `json:"name"`
	Value Template   `json:"value,omitzero"`
}

// ResponseHeader replaces a header of the response, or removes it if its value comes out empty.
type ResponseHeader struct {
	Name  HeaderName `json:"name"`
	Value Template   `json:"value,omitzero"`
	// Add keeps the headers of that name that are already there.
	Add bool `json:"add,omitzero"`
	// SuccessOnly limits it to the statuses that NGINX's add_header covers without "always".
	SuccessOnly bool `json:"successOnly,omitzero"`
}

// CORS responds to preflights from allowed origins, and adds its headers to the other responses to them.
type CORS struct {
	// AnyOrigin sends "*". Otherwise an allowed origin is sent back; with none listed, nobody is allowed.
	AnyOrigin bool `json:"anyOrigin,omitzero"`
	// Origins are in lower case. "*" stands for one label, as in "https://*.example.com", and "**" for
	// one or more. A scheme's usual port is left out.
	Origins       []string `json:"origins,omitempty"`
	Methods       string   `json:"methods,omitzero"`
	Headers       string   `json:"headers,omitzero"`
	ExposeHeaders string   `json:"exposeHeaders,omitzero"`
	Credentials   bool     `json:"credentials,omitzero"`
	MaxAge        int      `json:"maxAge"`
	// Fetch follows the Fetch standard, which ingress-nginx does not. The proxy responds only to a true preflight, from any origin.
	// With Credentials, each "*" is replaced by what the request asks for. Empty fields are not sent.
	Fetch bool `json:"fetch,omitzero"`
}

// HTTPSWhen says when plain requests are sent to HTTPS. The zero value is never.
type HTTPSWhen string

// When to redirect to HTTPS.
const (
	HTTPSIfTLS  HTTPSWhen = "tls"
	HTTPSAlways HTTPSWhen = "always"
)

// HTTPSRedirect sends plain requests to HTTPS with Settings.RedirectCode.
type HTTPSRedirect struct {
	When      HTTPSWhen `json:"when,omitzero"`
	KeepSlash bool      `json:"keepSlash,omitzero"`
	WithPort  bool      `json:"withPort,omitzero"`
}
