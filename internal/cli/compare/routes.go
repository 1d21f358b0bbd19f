package compare

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp/syntax"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
)

// grpcRoutes is the reason under which they are counted as skipped.
const grpcRoutes = "GRPCRoutes are not compared, since every gRPC call is a POST, which may change data"

// routesOfKind returns the fleets' routes. If no fleet serves Gateways it returns all, since they may still name the old controller's Gateway.
func routesOfKind(kind string, in preview.Input, all []*preview.Routes) []*manifest.Object {
	routes := in.AllOfGatewayAPI(kind)
	if in.FleetName+in.Class == "" && !slices.ContainsFunc(all, func(r *preview.Routes) bool { return r.ServesGateways() }) {
		return routes
	}
	return slices.DeleteFunc(routes, func(obj *manifest.Object) bool {
		return !slices.ContainsFunc(all, func(r *preview.Routes) bool { return r.Route(obj.Ref()) != nil })
	})
}

// fromRoute asks for each match as it is written, with a near miss of its path, and without its other conditions.
func fromRoute(obj *manifest.Object, all []*preview.Routes, send func(Request)) {
	spec := &obj.GatewayValue().Typed.(*gatewayv1.HTTPRoute).Spec
	var names []string
	for _, hostname := range spec.Hostnames {
		names = append(names, string(hostname))
	}
	for _, routes := range all {
		if attached := routes.Route(obj.Ref()); attached != nil {
			names = append(names, attached.Names...) // A listener may narrow them.
		}
	}
	if names == nil {
		names = []string{""}
	}
	matches := []gatewayv1.HTTPRouteMatch{{}}
	for _, rule := range spec.Rules {
		matches = append(matches, rule.Matches...)
	}
	for _, name := range names {
		for _, m := range matches {
			plain := Request{Method: http.MethodGet, Host: hostFor(name), Route: obj.Namespace + "/" + obj.Name}
			met, query := meet(plain, m)
			for i, target := range nearMisses(pathFor(m.Path)) {
				met.Target = target
				if query != "" {
					met.Target = strings.TrimSuffix(target, "?a=1") + "?" + query
				}
				plain.Target = target
				if i == 0 {
					send(plain)
				}
				send(met)
			}
		}
	}
}

// pathFor returns a path that the match accepts, without percent-encoding.
func pathFor(m *gatewayv1.HTTPPathMatch) string {
	if m == nil {
		return "/"
	}
	text := ptr.Deref(m.Value, "/")
	if ptr.Deref(m.Type, "") == gatewayv1.PathMatchRegularExpression {
		text = sample(text)
	} else if decoded, err := url.PathUnescape(text); err == nil {
		text = decoded
	}
	return "/" + strings.TrimPrefix(text, "/")
}

// meet gives a request a match's method and headers, and returns the query that it asks for.
func meet(r Request, m gatewayv1.HTTPRouteMatch) (met Request, query string) {
	r.Method = cmp.Or(string(ptr.Deref(m.Method, "")), r.Method)
	var names []string
	for _, h := range m.Headers {
		name, text := http.CanonicalHeaderKey(string(h.Name)), valueFor(h.Value, ptr.Deref(h.Type, "") == gatewayv1.HeaderMatchRegularExpression)
		if !slices.Contains(names, name) && name != "Host" && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(text) {
			names = append(names, name)
			r.headerLines = r.headerLines + name + ":" + text + "\n"
		}
	}
	r.Headers = strings.Join(names, ", ")
	values := url.Values{}
	for _, q := range m.QueryParams {
		if !values.Has(string(q.Name)) {
			values.Set(string(q.Name), valueFor(q.Value, ptr.Deref(q.Type, "") == gatewayv1.QueryParamMatchRegularExpression))
		}
	}
	return r, strings.ReplaceAll(values.Encode(), "+", "%20")
}

func valueFor(text string, isRegex bool) string {
	if tree, err := syntax.Parse(text, syntax.Perl); isRegex && err == nil {
		return example(tree)
	}
	return text
}
