package gateway

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// filters are those of a rule or of one backend.
type filters struct {
	edits      *route.Edits
	redirect   *redirect
	cors       *route.CORS
	authorizer *route.Authorizer
	// closed says that one of them cannot be resolved, and must not be skipped. asksAuth says that one is meant as a guard.
	closed, asksAuth bool
}

// filterReader is one list of filters while it is read.
type filterReader struct {
	*parser
	filters
	matches []match
	found   []finding
}

func (f *filterReader) reject(field, what, fix string) {
	f.found = append(f.found, unsupported(field, what, fix))
}

func (f *filterReader) edit() *route.Edits {
	f.edits = cmp.Or(f.edits, &route.Edits{})
	return f.edits
}

func (p *parser) readFilters(owner string, list []gatewayv1.HTTPRouteFilter, matches []match, ofBackend bool) (filters, []finding) {
	f, seen := &filterReader{parser: p, matches: matches}, map[gatewayv1.HTTPRouteFilterType]bool{}
	for i, given := range list {
		field := fmt.Sprintf("%s.filters[%d]", owner, i)
		f.asksAuth = f.asksAuth || given.ExternalAuth != nil || given.ExtensionRef != nil
		switch kind := given.Type; {
		case seen[kind] && kind != gatewayv1.HTTPRouteFilterRequestMirror && kind != gatewayv1.HTTPRouteFilterExtensionRef:
			f.found = append(f.found, unsupported(field, "the list already has a filter of this type", "keep one").as("IncompatibleFilters"))
		case ofBackend && (given.RequestRedirect != nil || given.CORS != nil || given.ExternalAuth != nil):
			f.reject(field, "this filter is not supported on a backendRef", "move it to the rule's filters")
		case !f.read(field, given):
			f.asksAuth = true
			f.reject(field, "the type "+value.Quote(string(kind))+" is not known, or its settings are missing", "correct the filter")
		}
		seen[given.Type] = true
	}
	if seen[gatewayv1.HTTPRouteFilterRequestRedirect] && seen[gatewayv1.HTTPRouteFilterURLRewrite] {
		f.found = append(f.found, unsupported(owner+".filters", "a rule cannot both redirect and rewrite", "keep one").as("IncompatibleFilters"))
	}
	return f.filters, f.found
}

// read is false for a filter whose type does not name the one field that it has.
func (f *filterReader) read(field string, given gatewayv1.HTTPRouteFilter) bool {
	switch given {
	case gatewayv1.HTTPRouteFilter{Type: given.Type}:
		return false
	case gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestHeaderModifier, RequestHeaderModifier: given.RequestHeaderModifier}:
		f.edit().Request = f.headers(field+".requestHeaderModifier", given.RequestHeaderModifier, true)
	case gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterResponseHeaderModifier, ResponseHeaderModifier: given.ResponseHeaderModifier}:
		f.edit().Response = f.headers(field+".responseHeaderModifier", given.ResponseHeaderModifier, false)
	case gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterURLRewrite, URLRewrite: given.URLRewrite}:
		f.edit().Host = cmp.Or(f.hostname(field+".urlRewrite.hostname", given.URLRewrite.Hostname), f.edit().Host)
		f.edit().Path = f.path(field+".urlRewrite.path", given.URLRewrite.Path)
	case gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: given.RequestRedirect}:
		f.readRedirect(field+".requestRedirect", given.RequestRedirect)
	case gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestMirror, RequestMirror: given.RequestMirror}:
		f.readMirror(field+".requestMirror", given.RequestMirror)
	case gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterCORS, CORS: given.CORS}:
		f.readCORS(field+".cors", given.CORS)
	case gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterExternalAuth, ExternalAuth: given.ExternalAuth}:
		f.readAuth(field+".externalAuth", given.ExternalAuth)
	case gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterExtensionRef, ExtensionRef: given.ExtensionRef}:
		f.closed = true
		f.r.unresolved = append(f.r.unresolved, find(invalidKind, field+".extensionRef", problem.NotSupported,
			"Tidegate has no filter of the kind "+value.Quote(string(given.ExtensionRef.Kind))+", so requests are rejected", "use a standard filter or an annotation"))
	default:
		return false
	}
	return true
}

// framing are the headers by which both ends know where a message ends, or what the connection carries.
var framing = []string{"content-length", "transfer-encoding", "connection", "upgrade", "te", "keep-alive"}

func (f *filterReader) headerName(field, name string) route.HeaderName {
	if !httpguts.ValidHeaderFieldName(name) {
		f.reject(field, value.Quote(name)+" is not a valid header name", "use letters, digits and hyphens")
	}
	return route.HeaderName(name)
}

var authority = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?$`)

// headers never repeats a value, which may be a token.
func (f *filterReader) headers(field string, given *gatewayv1.HTTPHeaderFilter, ofRequest bool) (edits []route.HeaderEdit) {
	add := func(action route.HeaderAction, name, text string) {
		field, isHost := field+"."+string(action), ofRequest && strings.EqualFold(name, "host")
		switch {
		case slices.ContainsFunc(edits, func(e route.HeaderEdit) bool { return e.Action == action && strings.EqualFold(string(e.Name), name) }):
		case value.HasControl(text):
			f.reject(field, "the value of "+value.Quote(name)+" has a line break or a control character", "write it on one line")
		case isHost && action == route.SetHeader && authority.MatchString(text):
			f.edit().Host = cmp.Or(f.edit().Host, text)
		case isHost:
			f.reject(field, "the Host header can only be set, to a host name with an optional port", "use the filter URLRewrite")
		case slices.Contains(framing, strings.ToLower(name)):
			f.reject(field, value.Quote(name)+" controls message framing, and only the proxy may set it", "remove it")
		default:
			edits = append(edits, route.HeaderEdit{Action: action, Name: f.headerName(field, name), Value: text})
		}
	}
	for _, name := range given.Remove {
		add(route.RemoveHeader, name, "")
	}
	for _, h := range given.Set {
		add(route.SetHeader, string(h.Name), h.Value)
	}
	for _, h := range given.Add {
		add(route.AddHeader, string(h.Name), h.Value)
	}
	return edits
}

func (f *filterReader) hostname(field string, given *gatewayv1.PreciseHostname) string {
	if given == nil {
		return ""
	}
	f.found = append(f.found, checkName(field, string(*given))...)
	return string(*given)
}

// notInPath finds an escape, which stays, or a byte that a path cannot hold.
var notInPath = regexp.MustCompile(`%[0-9a-fA-F]{2}|[^-\w.~!$&'()*+,;=:@/]`)

func encodePath(text string) string {
	return notInPath.ReplaceAllStringFunc("/"+strings.TrimPrefix(text, "/"), func(found string) (encoded string) {
		if len(found) == 3 && found[0] == '%' {
			return found
		}
		for _, c := range []byte(found) {
			encoded += fmt.Sprintf("%%%02X", c)
		}
		return encoded
	})
}

func (f *filterReader) path(field string, given *gatewayv1.HTTPPathModifier) *route.PathEdit {
	switch {
	case given == nil:
	case given.Type == gatewayv1.FullPathHTTPPathModifier && given.ReplaceFullPath != nil:
		return &route.PathEdit{With: encodePath(*given.ReplaceFullPath)}
	case given.Type != gatewayv1.PrefixMatchHTTPPathModifier || given.ReplacePrefixMatch == nil:
		f.reject(field, "its type is not known, or has no value", "write the type ReplaceFullPath or ReplacePrefixMatch, and the field of that name")
	case slices.ContainsFunc(f.matches, func(m match) bool { return m.Type != route.Prefix || m.order.detail != 0 }):
		f.reject(field, "only a match of the type PathPrefix has a prefix to replace", "change the match, or use ReplaceFullPath")
	default:
		return &route.PathEdit{With: strings.TrimRight(encodePath(*given.ReplacePrefixMatch), "/"), Prefix: true}
	}
	return nil
}

func (f *filterReader) readMirror(field string, given *gatewayv1.HTTPRequestMirrorFilter) {
	share := float64(ptr.Deref(given.Percent, 100)) / 100
	if given.Fraction != nil {
		share = float64(given.Fraction.Numerator) / float64(max(ptr.Deref(given.Fraction.Denominator, 100), 1))
	}
	if share < 0 || share > 1 {
		f.reject(field, "its percent or fraction is out of range", "write a percent from 0 to 100")
	}
	if target, via, ok := f.webBackend(field+".backendRef", given.BackendRef, false); ok && share > 0 {
		f.edit().Copies = append(f.edit().Copies, route.Copy{Target: target, Transport: via, Share: share})
	}
}

var origin = regexp.MustCompile(`^(https?)://((?:\*\.)?(?:[a-z0-9-]+\.)*[a-z0-9-]+|\*)(:\d{1,5})?$`)

func (f *filterReader) readCORS(field string, given *gatewayv1.HTTPCORSFilter) {
	f.cors = &route.CORS{
		Fetch: true, Credentials: ptr.Deref(given.AllowCredentials, false), MaxAge: int(cmp.Or(max(given.MaxAge, 0), 5)),
		Methods: tokens(f, field+".allowMethods", given.AllowMethods), Headers: tokens(f, field+".allowHeaders", given.AllowHeaders),
		ExposeHeaders: tokens(f, field+".exposeHeaders", given.ExposeHeaders),
	}
	for _, entry := range given.AllowOrigins {
		switch parts := origin.FindStringSubmatch(strings.ToLower(string(entry))); {
		case entry == "*":
			f.cors.AnyOrigin = true
		case parts == nil:
			f.reject(field+".allowOrigins", value.Quote(string(entry))+" is not an origin", `write a scheme and a host with no path, such as "https://app.example.com"`)
		default:
			if parts[3] == ":"+strconv.Itoa(usualPorts[parts[1]]) {
				parts[3] = ""
			}
			f.cors.Origins = append(f.cors.Origins, parts[1]+"://"+strings.Replace(parts[2], "*", "**", 1)+parts[3])
		}
	}
}

func tokens[T ~string](f *filterReader, field string, list []T) string {
	if slices.Contains(list, "*") {
		return "*"
	}
	var names []string
	for _, name := range list {
		names = append(names, string(f.headerName(field, string(name))))
	}
	return strings.Join(names, ", ")
}

// notFromAuth are the headers that the specification forbids copying from an authorization response, against request smuggling.
var notFromAuth = slices.Concat(framing, []string{"proxy-connection", "trailer", "http2-settings", "expect", "host", "authority", "proxy-authenticate", "proxy-authorization"})

func (f *filterReader) readAuth(field string, given *gatewayv1.HTTPExternalAuthFilter) {
	if given.ExternalAuthProtocol != gatewayv1.HTTPRouteExternalAuthHTTPProtocol {
		f.reject(field+".protocol", "only HTTP is supported, so requests are rejected", "write HTTP, and name a service that speaks it")
		return
	}
	target, via, ok := f.webBackend(field+".backendRef", given.BackendRef, false)
	f.closed = f.closed || !ok
	f.authorizer = &route.Authorizer{Target: target, Transport: via, MaxBody: route.Size(ptr.Deref(given.ForwardBody, gatewayv1.ForwardBodyConfig{}).MaxSize)}
	options := ptr.Deref(given.HTTPAuthConfig, gatewayv1.HTTPAuthConfig{})
	f.authorizer.Path = strings.TrimRight(encodePath(options.Path), "/")
	for _, name := range options.AllowedRequestHeaders {
		f.authorizer.Headers = append(f.authorizer.Headers, f.headerName(field+".http.allowedHeaders", name))
	}
	for _, name := range options.AllowedResponseHeaders {
		if slices.Contains(notFromAuth, strings.ToLower(name)) {
			f.reject(field+".http.allowedResponseHeaders", value.Quote(name)+" controls the connection or the routing of the request, so requests are rejected", "remove it")
		}
		f.authorizer.ResponseHeaders = append(f.authorizer.ResponseHeaders, f.headerName(field+".http.allowedResponseHeaders", name))
	}
}
