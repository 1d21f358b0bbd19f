package gateway

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// match is one of a rule's, with what orders it among a host's.
type match struct {
	route.Match
	order order
	// label is the path as it was written, if Path is not.
	field, label string
}

// order has the specification's criteria, the weightiest first. More is earlier.
type order struct {
	exact int
	// length is that of a prefix, of a regex's literal beginning, or of a gRPC service. detail is 1 for a regex, or the length
	// of a gRPC method.
	length, detail         int
	method, headers, query int
	// text is that of a regex that is read as an Ingress's.
	text string
}

func (a order) compare(b order) int {
	return cmp.Or(cmp.Compare(b.exact, a.exact), cmp.Compare(b.length, a.length), cmp.Compare(b.detail, a.detail), cmp.Compare(b.text, a.text),
		cmp.Compare(b.method, a.method), cmp.Compare(b.headers, a.headers), cmp.Compare(b.query, a.query))
}

// matches leaves out of a match what it cannot read, so that a rule with a finding can still keep its place. With
// likeIngress, a regex path means what it does in an Ingress.
func (w webRule) matches(likeIngress bool) (all []match, found []finding) {
	for i, given := range w.Matches {
		m := match{Match: route.Everything, field: fmt.Sprintf("%s.matches[%d]", w.field, i), order: order{length: 1}}
		if w.calls != nil {
			found = append(found, m.readCall(w.calls[i])...)
		} else if given.Path != nil {
			found = append(found, m.readPath(ptr.Deref(given.Path.Type, gatewayv1.PathMatchPathPrefix), ptr.Deref(given.Path.Value, "/"), likeIngress)...)
		}
		found = append(found, m.readConditions(given)...)
		all = append(all, m)
	}
	if all == nil {
		all = []match{{Match: route.Everything, field: w.field, order: order{length: 1}}}
	}
	return all, found
}

func (m *match) readPath(kind gatewayv1.PathMatchType, text string, likeIngress bool) []finding {
	field := m.field + ".path"
	switch kind {
	case gatewayv1.PathMatchExact, gatewayv1.PathMatchPathPrefix:
	case gatewayv1.PathMatchRegularExpression:
		return m.readRegex(field+".value", text, likeIngress)
	default:
		return []finding{unsupported(field+".type", value.Quote(string(kind))+" is not known", "write PathPrefix, Exact or RegularExpression")}
	}
	path, err := url.PathUnescape(text)
	if err != nil || !strings.HasPrefix(path, "/") || value.HasControl(path) || len(path) > value.MaxRegex || strings.ToValidUTF8(path, "") != path {
		return []finding{unsupported(field+".value", value.Quote(text)+" is not a path", `start it with "/", and write "%" as "%25"`)}
	}
	if kind == gatewayv1.PathMatchExact {
		m.Path, m.Type, m.order.exact = path, route.Exact, 1
	} else {
		m.Path = cmp.Or(strings.TrimRight(path, "/"), "/")
	}
	m.order.length = len(m.Path)
	if m.Path != path {
		m.label = path
	}
	return nil
}

func (m *match) readRegex(field, text string, likeIngress bool) []finding {
	m.label, m.order.detail = text, 1
	if likeIngress {
		invalid := value.CheckRegex(text)
		if invalid == nil {
			// ingress-nginx tries the longest first, and then the greatest.
			m.Path, m.Type, m.order.length, m.order.text = value.Portable(text), route.Regex, len(text), text
			if !value.LooksLikeRegex(text) {
				m.Written = &route.Written{Path: text, Type: route.Prefix}
			}
			return nil
		}
		m.under(route.Lead(text))
		return []finding{unsupported(field, invalid.Reason, invalid.Fix)}
	}
	pattern, found := whole(field, text)
	if found != nil {
		m.under(text[:strings.IndexAny(text+"(", `\^$.*+?()[]{}|`)])
		return found
	}
	if start, err := regexp.Compile(strings.TrimPrefix(text, "^")); err == nil {
		lead, _ := start.LiteralPrefix()
		m.under(lead)
	}
	m.Within = []string{pattern}
	return nil
}

// under narrows a match to the whole segments of the text with which all its paths begin.
func (m *match) under(lead string) {
	if strings.HasPrefix(lead, "/") && !value.HasControl(lead) && len(lead) <= value.MaxRegex {
		m.Path, m.order.length = lead[:strings.LastIndexByte(lead, '/')+1], len(lead)
	}
}

// maxInstructions keeps a pattern well within what PCRE compiles.
const maxInstructions = 4000

// whole gives a PCRE that takes the texts that a regex matches from their start to their end. It admits only what is also
// RE2, as other implementations do.
func whole(field, text string) (string, []finding) {
	reject := func(complaint string) (string, []finding) {
		return "", []finding{unsupported(field, value.Quote(text)+" "+complaint, "write a shorter or simpler expression in the syntax of RE2")}
	}
	// The text is decoded, so it can hold a line break, at which a plain dot would let a request slip past its rule.
	pattern := `^(?s:` + text + `)\z`
	if invalid := value.CheckRegex(pattern); invalid != nil || strings.Contains(text, `\x{`) {
		return reject("is not a regular expression that NGINX accepts")
	}
	// Each alone could pass where a bracket or a quote reaches out of the group.
	_, alone := syntax.Parse(text, syntax.Perl)
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if alone != nil || err != nil {
		return reject("is not a regular expression")
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxInstructions {
		return reject("is too complex, because of its repetition counts")
	}
	return value.Portable(pattern), nil
}

var callName = regexp.MustCompile(`^[\w.]+$`)

// readCall makes a path of a gRPC service and method.
func (m *match) readCall(call *gatewayv1.GRPCMethodMatch) []finding {
	if call == nil {
		return nil
	}
	field, service, method := m.field+".method", ptr.Deref(call.Service, ""), ptr.Deref(call.Method, "")
	m.order.length, m.order.detail, m.label = 1+len(service), len(method), "/"+cmp.Or(service, "*")+"/"+cmp.Or(method, "*")
	switch kind := ptr.Deref(call.Type, gatewayv1.GRPCMethodMatchExact); {
	case kind == gatewayv1.GRPCMethodMatchRegularExpression:
		_, ofService := whole(field+".service", service)
		_, ofMethod := whole(field+".method", method)
		if found := slices.Concat(ofService, ofMethod); len(found) > 0 {
			return found
		}
		bare := func(text string) string {
			return cmp.Or(strings.TrimSuffix(strings.TrimPrefix(text, "^"), "$"), "[^/]+")
		}
		service, method = "(?:"+bare(service)+")", "(?:"+bare(method)+")"
	case kind != gatewayv1.GRPCMethodMatchExact:
		return []finding{unsupported(field+".type", value.Quote(string(kind))+" is not known", "write Exact or RegularExpression")}
	case service+method == "":
		return nil
	case !callName.MatchString(service+method) || len(service+method) > value.MaxRegex:
		return []finding{unsupported(field, value.Quote(service+"/"+method)+" is not a service and a method", "write them as in the .proto file")}
	case service == "":
		service, method = "[^/]+", regexp.QuoteMeta(method)
	default:
		m.Path = "/" + strings.TrimPrefix(service, ".") + "/" + method
		if method != "" {
			m.Type, m.order.exact = route.Exact, 1
		}
		return nil
	}
	pattern, found := whole(field, "/"+service+"/"+method)
	if found == nil {
		m.Within = []string{pattern}
	}
	return found
}

var methods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "PATCH"}

func (m *match) readConditions(given gatewayv1.HTTPRouteMatch) (found []finding) {
	if given.Method != nil {
		m.Conditions, m.order.method = []route.Condition{{On: route.OnMethod, Value: string(*given.Method)}}, 1
		if !slices.Contains(methods, string(*given.Method)) {
			found = append(found, unsupported(m.field+".method", "NGINX does not proxy requests with the method "+value.Quote(string(*given.Method)), "write one of "+strings.Join(methods, ", ")))
		}
	}
	// Of several entries with one name, the first counts.
	add := func(field string, on route.Subject, name, kind, text string) int {
		c, invalid := route.Condition{On: on, Name: name, Value: text}, []finding(nil)
		switch {
		case slices.ContainsFunc(m.Conditions, func(other route.Condition) bool { return other.On == on && other.Name == name }):
			return 0
		case !httpguts.ValidHeaderFieldName(name):
			invalid = []finding{unsupported(field+".name", value.Quote(name)+" is not a valid name", "use letters, digits and hyphens")}
		case kind == string(gatewayv1.HeaderMatchRegularExpression):
			c.Value = ""
			c.Pattern, invalid = whole(field+".value", text)
		case kind != string(gatewayv1.HeaderMatchExact):
			invalid = []finding{unsupported(field+".type", value.Quote(kind)+" is not known", "write Exact or RegularExpression")}
		}
		found = append(found, invalid...)
		if invalid == nil {
			m.Conditions = append(m.Conditions, c)
		}
		return 1
	}
	for i, h := range given.Headers {
		m.order.headers += add(fmt.Sprintf("%s.headers[%d]", m.field, i), route.OnHeader, strings.ToLower(string(h.Name)), string(ptr.Deref(h.Type, gatewayv1.HeaderMatchExact)), h.Value)
	}
	for i, q := range given.QueryParams {
		m.order.query += add(fmt.Sprintf("%s.queryParams[%d]", m.field, i), route.OnQuery, string(q.Name), string(ptr.Deref(q.Type, gatewayv1.QueryParamMatchExact)), q.Value)
	}
	return found
}
