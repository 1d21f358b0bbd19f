package route

import (
	"regexp"
	"slices"
)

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

// tuned finds the directives that also stand for a rule's typed values.
var tuned = regexp.MustCompile(`^((proxy|grpc|fastcgi)_(next_upstream.*|intercept_errors)|proxy_(buffer.*|busy_buffers_size|max_temp_file_size|temp_file_write_size|` +
	`request_buffering|http_version)|client_max_body_size|client_body_buffer_size|limit_rate.*|limit_conn|error_page|mirror.*)$`)

// Pins reports whether a directive, or one in its block, makes a rule Pinned.
func (d Directive) Pins() bool {
	return tuned.MatchString(d.Name) || slices.ContainsFunc(d.Block, Directive.Pins)
}
