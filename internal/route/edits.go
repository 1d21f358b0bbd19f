package route

// Edits change a request and its response. Unlike the templates of Filters they are plain text, they reach the headers that
// the proxy writes itself, and they keep a path as the client has encoded it.
type Edits struct {
	// Request and Response act in order. Response also acts on a redirect.
	Request  []HeaderEdit `json:"request,omitempty"`
	Response []HeaderEdit `json:"response,omitempty"`
	// Host replaces the Host header.
	Host string    `json:"host,omitzero"`
	Path *PathEdit `json:"path,omitzero"`
	// Copies are sent once the request has passed its guards. Neither the request nor its connection waits for one.
	Copies []Copy `json:"copies,omitempty"`
}

// HeaderAction is what a HeaderEdit does.
type HeaderAction string

// The actions.
const (
	SetHeader HeaderAction = "set"
	// AddHeader keeps the values that are already there.
	AddHeader    HeaderAction = "add"
	RemoveHeader HeaderAction = "remove"
)

// HeaderEdit changes one header. Its value has no control character, and it never names a header that frames a message.
type HeaderEdit struct {
	Action HeaderAction `json:"action"`
	Name   HeaderName   `json:"name"`
	Value  string       `json:"value,omitzero"`
}

// PathEdit replaces a request's path, and keeps its query.
type PathEdit struct {
	// With starts with "/" or is empty, and is encoded as a path is.
	With string `json:"with,omitzero"`
	// Prefix replaces only the segments that the rule's Prefix path has matched. With then has no final slash.
	Prefix bool `json:"prefix,omitzero"`
}

// Copy mirrors requests to a backend, whose responses are dropped.
type Copy struct {
	Target
	Transport Transport `json:"transport,omitzero"`
	// Share is that of the requests that are copied, above 0 and up to 1.
	Share float64 `json:"share"`
}
