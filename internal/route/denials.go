package route

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// denying are the directives that reject requests, run code that can, or decide whom others reject.
	denying = regexp.MustCompile(`^(allow|deny|satisfy|internal|limit_except|include|valid_referers|secure_link.*|auth_(basic|request|digest|jwt|ldap|pam)|` +
		`modsecurity.*|ssl_(verify_client|client_certificate|crl)|set_real_ip_from|real_ip_header|(access|rewrite|server_rewrite|ssl_\w+)_by_lua.*|js_access)$`)
	// ofTheURL are the variables on which a redirect leads to the right address, and turns nobody away.
	ofTheURL = regexp.MustCompile(`(?i)^\$(host|http_host|server_name|server_port|scheme|https|pass_access_scheme|http_x_forwarded_proto|uri|request_uri|` +
		`args|query_string|http_user_agent|http_accept_language)$`)
)

// LineBreakTest is the condition of the `if` that keeps a decoded line break out of a header. It guards no backend.
var LineBreakTest = []string{"$uri", "~", `[\r\n]`}

// Denies reports whether a directive, or one in its block, may keep a request from a backend.
func (d Directive) Denies() bool {
	switch {
	case d.Name == "location" && len(d.Args) == 1 && strings.HasPrefix(d.Args[0], "@"),
		d.Name == "if" && slices.Equal(d.Args, LineBreakTest), d.IsLookup():
		return false
	case d.Name == "return" && len(d.Args) > 0:
		status, _ := strconv.Atoi(d.Args[0])
		return status >= 400
	case d.Name == "if" && !d.TestsTheURL() && slices.ContainsFunc(d.Block, redirects):
		return true // Such as to a sign-in page, for want of a cookie.
	case denying.MatchString(d.Name):
		return len(d.Args) != 1 || d.Args[0] != "off" && (d.Name != "allow" || d.Args[0] != "all")
	}
	return slices.ContainsFunc(d.Block, Directive.Denies)
}

// TestsTheURL is true of an `if` whose redirect leads to the right address.
func (d Directive) TestsTheURL() bool {
	return d.Name == "if" && len(d.Args) > 0 && ofTheURL.MatchString(d.Args[0])
}

func redirects(d Directive) bool {
	if len(d.Args) == 0 {
		return false
	}
	last := d.Args[len(d.Args)-1]
	return d.Name == "return" && !strings.HasPrefix(d.Args[0], "2") || d.Name == "rewrite" && (last == "redirect" || last == "permanent")
}

// IsLookup is true of the blocks that hold keys and values instead of directives.
func (d Directive) IsLookup() bool {
	return d.Name == "map" || d.Name == "geo" || d.Name == "split_clients" || d.Name == "geoip2"
}

// Assigns reports whether a directive, or one in its block, sets a variable for the request.
func (d Directive) Assigns() bool {
	return d.Name == "set" || strings.HasPrefix(d.Name, "set_") && d.Name != "set_real_ip_from" ||
		!d.IsLookup() && slices.ContainsFunc(d.Block, Directive.Assigns)
}

// Denials picks the directives that deny, with those that set variables for them. It is nil if none denies.
func Denials(directives []Directive) []Directive {
	if !slices.ContainsFunc(directives, Directive.Denies) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(directives), func(d Directive) bool { return !d.Denies() && !d.Assigns() })
}

// Unavailable takes the place of a directive that may deny and cannot be applied.
func Unavailable() Directive { return Line("return", "503") }
