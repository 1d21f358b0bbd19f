package snippet

import (
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Headers is a snippet as data, which changes without a reload.
type Headers struct {
	Request  []route.Header
	Response []route.ResponseHeader
}

// AsHeaders turns a checked snippet into data, if it holds only plain header directives. Otherwise it returns nil.
func AsHeaders(directives []route.Directive, defined value.Variables) *Headers {
	var h Headers
	var added []route.ResponseHeader
	for _, d := range directives {
		fields := fieldsOf(d, defined)
		if fields == nil {
			return nil
		}
		for _, field := range fields {
			switch d.Name {
			case "add_header":
				if field.Value != nil {
					added = append(added, route.ResponseHeader{Name: field.Name, Value: field.Value, Add: true, SuccessOnly: len(d.Args) == 2})
				}
			case "more_set_headers", "more_clear_headers":
				h.Response = append(h.Response, route.ResponseHeader{Name: field.Name, Value: field.Value})
			default:
				h.Request = append(h.Request, field)
			}
		}
	}
	for i, header := range h.Request {
		if isTheProxys(header.Name) || slices.ContainsFunc(h.Request[:i], func(earlier route.Header) bool {
			return strings.EqualFold(string(earlier.Name), string(header.Name)) || reads(header.Value, earlier.Name)
		}) || reads(header.Value, "Authorization") {
			return nil
		}
	}
	// NGINX runs the filter of add_header after that of more_set_headers, wherever they stand.
	h.Response = append(h.Response, added...)
	for _, changed := range h.Request {
		if slices.ContainsFunc(h.Response, func(header route.ResponseHeader) bool { return reads(header.Value, changed.Name) }) {
			return nil
		}
	}
	return &h
}

// reads reports whether a template uses a request header. As data it would see the header after an earlier change.
func reads(template route.Template, name route.HeaderName) bool {
	variable := "http_" + strings.ReplaceAll(strings.ToLower(string(name)), "-", "_")
	return slices.Contains(template, route.Part{Variable: variable})
}

// alwaysSent are the request headers that the proxy writes for every backend.
var alwaysSent = []string{
	"connection", "host", "upgrade", "x-forwarded-for", "x-forwarded-host", "x-forwarded-port", "x-forwarded-proto",
	"x-forwarded-scheme", "x-real-ip", "x-request-id", "x-scheme",
}

// isTheProxys reports whether the proxy may write a request header, or acts on the client's own.
func isTheProxys(header route.HeaderName) bool {
	name := strings.ToLower(string(header))
	return slices.Contains(alwaysSent, name) || strings.HasPrefix(name, "x-original-") || strings.HasPrefix(name, "ssl-client-") ||
		slices.Contains([]string{"proxy", "content-length", "transfer-encoding", "te", "keep-alive", "expect", "accept-encoding", "cookie"}, name)
}

// Collisions lists the proxy's own request headers that directives set: those whose value takes the place of the
// proxy's, and those whose value follows it.
func Collisions(directives []route.Directive) (replaced, repeated []string) {
	for _, d := range directives {
		switch {
		case d.Name != "proxy_set_header" || !slices.Contains(alwaysSent, strings.ToLower(d.Args[0])):
		case d.Args[1] != "" && route.HeaderName(d.Args[0]).IsSingle():
			replaced = append(replaced, d.Args[0])
		default:
			repeated = append(repeated, d.Args[0])
		}
	}
	return replaced, repeated
}

func writesHeader(d route.Directive) bool {
	return d.Name == "add_header" || strings.HasSuffix(d.Name, "_set_header") || strings.HasPrefix(d.Name, "more_set_")
}

// decodedPath matches the variables that hold the path, or a group of it, once %0A has become a line break.
var decodedPath = regexp.MustCompile(`(?i)\$\{?(uri|document_uri|request_filename|fastcgi_script_name|fastcgi_path_info)\b`)

// LineBreakGuard goes before directives that copy the decoded path, and rejects a path with a line break, with which a client
// could inject a header. It is nil for all other directives.
func LineBreakGuard(directives []route.Directive) []route.Directive {
	if !anywhere(directives, func(d route.Directive) bool {
		text := strings.Join(d.Args, " ")
		// A rewrite escapes its groups itself.
		return d.Name != "if" && decodedPath.MatchString(text) || value.GroupNames(text) != nil ||
			d.Name != "rewrite" && groupReference.MatchString(text)
	}) {
		return nil
	}
	return []route.Directive{{Name: "if", Args: route.LineBreakTest, IsBlock: true, Block: []route.Directive{route.Line("return", "400")}}}
}

// Splittable finds a variable that LineBreakGuard does not cover, and through which a client could inject a header. It gives ""
// if there is none.
func Splittable(directives []route.Directive) (found string) {
	anywhere(directives, func(d route.Directive) bool {
		if d.Name == "return" && !holdsBody(d) || writesHeader(d) {
			found = value.Multiline.FindString(decodedPath.ReplaceAllString(strings.Join(d.Args, " "), ""))
		}
		return found != ""
	})
	return found
}

// fieldsOf returns nil for anything but a header directive with no option, wildcard or group.
func fieldsOf(d route.Directive, defined value.Variables) []route.Header {
	var pairs [][2]string
	switch d.Name {
	case "add_header", "proxy_set_header":
		pairs = append(pairs, [2]string{d.Args[0], d.Args[1]})
	case "more_set_headers", "more_set_input_headers", "more_clear_headers", "more_clear_input_headers":
		for _, arg := range d.Args {
			name, text, _ := strings.Cut(arg, ":")
			if strings.HasPrefix(d.Name, "more_clear") {
				text = ""
			}
			pairs = append(pairs, [2]string{name, strings.TrimSpace(text)})
		}
	}
	var fields []route.Header
	for _, pair := range pairs {
		template, invalid := value.ParseTemplate(pair[1], defined)
		if invalid != nil || !value.IsHeaderName(pair[0]) || pair[0][0] == '-' || groupReference.MatchString(pair[1]) {
			return nil
		}
		fields = append(fields, route.Header{Name: route.HeaderName(pair[0]), Value: template})
	}
	return fields
}
