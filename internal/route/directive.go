package route

import (
	"regexp"
	"slices"
	"strings"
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
	`request_buffering|http_version)|client_max_body_size|client_body_buffer_size|client_body_timeout|limit_rate.*|limit_conn|error_page|mirror.*)$`)

// Pins reports whether a directive, or one in its block, makes a rule Pinned.
func (d Directive) Pins() bool {
	return tuned.MatchString(d.Name) || slices.ContainsFunc(d.Block, Directive.Pins)
}

// Arguments of directives that the renderer gives their real place.
const (
	// StandardOutput is the one path of an access_log.
	StandardOutput = "/dev/stdout"
	// AccessLogFormat names Logs.Format.
	AccessLogFormat = "upstreaminfo"
	// SystemRoots is the one path of a trusted certificate.
	SystemRoots = "/etc/ssl/certs/ca-certificates.crt"
)

var upstreamURL = regexp.MustCompile(`^(https?|grpcs?)://upstream_balancer([/?$].*)?$`)

// CutBalancer parts the URL of a proxy_pass or grpc_pass that goes to the backend named in $proxy_upstream_name. Such a directive's
// second argument is the namespace that the backend has to be in, or empty for any. The scheme is empty for another URL.
func CutBalancer(url string) (scheme, rest string) {
	if parts := upstreamURL.FindStringSubmatch(url); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}

// IsScript reports whether a directive runs in NGINX's rewrite phase.
func (d Directive) IsScript() bool {
	return slices.Contains([]string{"if", "rewrite", "return", "break"}, d.Name) || !d.IsBlock && d.Assigns()
}

// Assigned is the index of the argument that names a variable to be set, or -1.
func (d Directive) Assigned() int {
	switch {
	case d.IsLookup() && d.Name != "geoip2":
		return len(d.Args) - 1
	case len(d.Args) > 0 && (d.Name == "auth_request_set" || !d.IsBlock && d.Assigns()):
		return 0
	}
	return -1
}

var variable = regexp.MustCompile(`\$\{?(\w+)`)

func variablesIn(text string) (names []string) {
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ToLower(match[1]))
	}
	return names
}

// Defines lists the variables that the directive itself sets, in lower case.
func (d Directive) Defines() (names []string) {
	if at := d.Assigned(); at >= 0 {
		return variablesIn(d.Args[at])
	}
	for _, entry := range d.Block {
		if d.Name == "geoip2" {
			names = append(names, variablesIn(entry.Name)...)
		}
	}
	return names
}

// Reads lists the variables in its other arguments, and in the values of a lookup.
func (d Directive) Reads() (names []string) {
	for i, arg := range d.Args {
		if i != d.Assigned() || len(d.Args) == 1 && !d.IsBlock {
			names = append(names, variablesIn(arg)...)
		}
	}
	for _, entry := range d.Block {
		if d.IsLookup() {
			names = append(names, entry.Reads()...)
		}
	}
	return names
}
