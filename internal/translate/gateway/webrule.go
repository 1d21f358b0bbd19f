package gateway

import (
	"fmt"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/translate/gatewayapi"
)

// webRule is a rule of an HTTPRoute, or one of a GRPCRoute in that form.
type webRule struct {
	gatewayv1.HTTPRouteRule
	field string
	// calls follow Matches, for a GRPCRoute.
	calls []*gatewayv1.GRPCMethodMatch
}

// webRules reports false for the other kinds.
func webRules(obj *gatewayapi.Object) (rules []webRule, isWeb bool) {
	switch r := obj.Typed.(type) {
	case *gatewayv1.HTTPRoute:
		for _, given := range r.Spec.Rules {
			rules = append(rules, webRule{HTTPRouteRule: given})
		}
		if r.Spec.Rules == nil {
			rules = []webRule{{}} // The API's default.
		}
	case *gatewayv1.GRPCRoute:
		for _, given := range r.Spec.Rules {
			rules = append(rules, fromGRPC(given))
		}
	default:
		return nil, false
	}
	for i := range rules {
		rules[i].field = fmt.Sprintf("spec.rules[%d]", i)
	}
	return rules, true
}

func fromGRPC(given gatewayv1.GRPCRouteRule) (w webRule) {
	filters := func(list []gatewayv1.GRPCRouteFilter) (all []gatewayv1.HTTPRouteFilter) {
		for _, f := range list {
			all = append(all, gatewayv1.HTTPRouteFilter{
				Type: gatewayv1.HTTPRouteFilterType(f.Type), RequestHeaderModifier: f.RequestHeaderModifier, ResponseHeaderModifier: f.ResponseHeaderModifier,
				RequestMirror: f.RequestMirror, ExtensionRef: f.ExtensionRef,
			})
		}
		return all
	}
	w.Filters, w.SessionPersistence = filters(given.Filters), given.SessionPersistence
	for _, m := range given.Matches {
		var headers []gatewayv1.HTTPHeaderMatch
		for _, h := range m.Headers {
			headers = append(headers, gatewayv1.HTTPHeaderMatch{Type: (*gatewayv1.HeaderMatchType)(h.Type), Name: gatewayv1.HTTPHeaderName(h.Name), Value: h.Value})
		}
		w.Matches, w.calls = append(w.Matches, gatewayv1.HTTPRouteMatch{Headers: headers}), append(w.calls, m.Method)
	}
	for _, ref := range given.BackendRefs {
		w.BackendRefs = append(w.BackendRefs, gatewayv1.HTTPBackendRef{BackendRef: ref.BackendRef, Filters: filters(ref.Filters)})
	}
	return w
}
