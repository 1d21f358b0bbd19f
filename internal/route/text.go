package route

import (
	"slices"
	"strings"
)

// HeaderName is a valid HTTP field name.
type HeaderName string

// IsSingle reports whether backends reject a request that has the header twice. A second proxy_set_header of such a
// header replaces the first; of any other, both are sent.
func (n HeaderName) IsSingle() bool {
	return slices.Contains([]string{"host", "connection", "upgrade", "content-length"}, strings.ToLower(string(n)))
}

// Secret is text that must not be printed.
type Secret string

// String keeps a secret out of logs and errors.
func (Secret) String() string { return "[redacted]" }

// GoString does the same for the %#v verb.
func (s Secret) GoString() string { return s.String() }

// Template is a value that is put together for each request.
type Template []Part

// Part is one of: literal text, an NGINX variable without its "$", or a group (1 to 9) of the rule's path.
type Part struct {
	Text     string `json:"text,omitzero"`
	Variable string `json:"variable,omitzero"`
	Group    int    `json:"group,omitzero"`
}

// Literal is the template that always gives text.
func Literal(text string) Template { return Template{{Text: text}} }

// Expand puts the template together, asking value for each part that is not text.
func (t Template) Expand(value func(Part) string) string {
	var out strings.Builder
	for _, part := range t {
		if part.Variable == "" && part.Group == 0 {
			out.WriteString(part.Text)
		} else {
			out.WriteString(value(part))
		}
	}
	return out.String()
}
