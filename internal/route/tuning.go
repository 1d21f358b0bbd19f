package route

// Size is a number of bytes.
type Size int64

// Timeouts are in milliseconds.
type Timeouts struct {
	Connect int `json:"connect"`
	Send    int `json:"send"`
	Read    int `json:"read"`
}

// Deadlines are in milliseconds, and end with the response's last byte. Zero is none, and an upgraded connection has none.
type Deadlines struct {
	// Request is for all attempts together, and Attempt for each.
	Request int `json:"request,omitzero"`
	Attempt int `json:"attempt,omitzero"`
}

// Repeat sends a request again after a failed connection, an attempt's deadline, or one of Codes, even to the same endpoint.
// It does so whatever the method. The last attempt's response goes to the client.
type Repeat struct {
	Codes []int `json:"codes,omitempty"`
	// Times is how often, after the first attempt. Backoff is the least wait before each, in milliseconds.
	Times   int `json:"times"`
	Backoff int `json:"backoff,omitzero"`
}

// MaxRepeats is the most that Repeat.Times can be. Each attempt holds some KiB until its request ends.
const MaxRepeats = 255

// CanRepeat reports whether a status can be among Repeat.Codes. NGINX takes the three others for orders to close the connection.
func CanRepeat(status int) bool {
	return status >= 400 && status <= 599 && status != 408 && status != 444 && status != 499
}

// Retry says when a request goes to another endpoint.
type Retry struct {
	// On has NGINX's words for failures, such as "timeout" and "http_502". With none, nothing is retried.
	On []string `json:"on,omitempty"`
	// Attempts and Timeout, in milliseconds, are for all attempts together. Zero is no limit.
	Attempts int `json:"attempts,omitzero"`
	Timeout  int `json:"timeout,omitzero"`
}

// Tuning says how bodies pass through the proxy. The fleet's has every field, and a rule's those that differ.
type Tuning struct {
	Buffers *Buffers `json:"buffers,omitzero"`
	// BodyBuffer is how much of a request's body is kept in memory.
	BodyBuffer      *Size `json:"bodyBuffer,omitzero"`
	BufferRequests  *bool `json:"bufferRequests,omitzero"`
	BufferResponses *bool `json:"bufferResponses,omitzero"`
	// BodyTimeout is the most milliseconds between two reads of a request's body. Only rules have it.
	BodyTimeout *int `json:"bodyTimeout,omitzero"`
	// HTTP10 speaks HTTP/1.0 to backends.
	HTTP10 *bool `json:"http10,omitzero"`
	// Rate is for each second of a response, once RateAfter has been sent. Zero is no limit.
	Rate      *Size `json:"rate,omitzero"`
	RateAfter *Size `json:"rateAfter,omitzero"`
}

// Buffers hold one response. NGINX needs two or more, Busy from one to all but one of them, and a File of none or at least one.
type Buffers struct {
	Size   Size `json:"size"`
	Number int  `json:"number"`
	// Busy is how much may be on its way to the client, and File how much may wait on disk.
	Busy Size `json:"busy"`
	File Size `json:"file,omitzero"`
}

// KeepAlive is a pool of idle connections; with no Connections there is none. Lifetime is in NGINX's spelling.
type KeepAlive struct {
	Connections int    `json:"connections,omitzero"`
	Requests    int    `json:"requests,omitzero"`
	IdleSeconds int    `json:"idleSeconds,omitzero"`
	Lifetime    string `json:"lifetime,omitzero"`
	// Grows makes Connections the size at which the pool starts, and lets it grow with the load.
	Grows bool `json:"grows,omitzero"`
}
