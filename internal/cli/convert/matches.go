package convert

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// maxPath is Gateway API's limit on the length of a path.
const maxPath = 1024

var (
	// notInPath finds a byte that the CRD admits only as an escape.
	notInPath = regexp.MustCompile(`[^-\w/.~!$&'()*+,;=:@]`)
	// notNormal finds what the CRD admits in no plain path.
	notNormal = regexp.MustCompile(`//|/\.\.?(/|$)`)
)

func escape(text string) string {
	return notInPath.ReplaceAllStringFunc(text, func(found string) (escaped string) {
		for _, c := range []byte(found) {
			escaped += fmt.Sprintf("%%%02X", c)
		}
		return escaped
	})
}

// match makes a path match. On a wildcard host it also matches the Host header, since an Ingress's wildcard covers one
// label and Gateway API's covers any number.
func (h *host) match(kind gatewayv1.PathMatchType, text string) gatewayv1.HTTPRouteMatch {
	m := gatewayv1.HTTPRouteMatch{Path: &gatewayv1.HTTPPathMatch{Type: &kind, Value: &text}}
	if domain, ok := strings.CutPrefix(h.Name, route.OneLabel); ok {
		m.Headers = []gatewayv1.HTTPHeaderMatch{headerPattern("Host", `(?i)[^.]+\.`+regexp.QuoteMeta(domain)+`\.?(:\d*)?`)}
	}
	return m
}

func headerPattern(name, pattern string) gatewayv1.HTTPHeaderMatch {
	return gatewayv1.HTTPHeaderMatch{Type: new(gatewayv1.HeaderMatchRegularExpression), Name: gatewayv1.HTTPHeaderName(name), Value: pattern}
}

// matches converts the path of a record's rule. regex says that the route needs use-regex, to read it as the Ingress did.
func (h *host) matches(at int, s *source) (all []gatewayv1.HTTPRouteMatch, regex bool) {
	r := &h.Rules[at]
	one := func(kind gatewayv1.PathMatchType, text string) []gatewayv1.HTTPRouteMatch {
		return []gatewayv1.HTTPRouteMatch{h.match(kind, text)}
	}
	stem, slashed := strings.CutSuffix(r.Path, "/")
	switch {
	case r.Type == route.Regex && r.Written != nil && r.Written.Type == route.Exact:
		return h.exactAmongRegexes(at), true
	case r.Type == route.Regex && r.Written != nil && value.LooksLikeRegex(r.Path):
		// Its characters meant nothing to the Ingress's author, and would give it a claim to more.
		return one(gatewayv1.PathMatchPathPrefix, escape(r.Written.Path)), false
	case r.Type == route.Regex:
		return one(gatewayv1.PathMatchRegularExpression, r.Path), true
	case notNormal.MatchString(r.Path):
		h.note(s, "spec.rules", fmt.Sprintf("%s on %s is left out, since no request has that path once it is normalised", value.Quote(r.Path), h.title()), "remove it")
		return nil, false
	case r.Type == route.Exact:
		return one(gatewayv1.PathMatchExact, escape(r.Path)), false
	case slashed && stem != "" && slices.ContainsFunc(h.Rules, func(other route.Rule) bool { return other.Path == stem && other.Type == route.Prefix }):
		// Gateway API ignores a prefix's final slash, so the two would tie.
		return one(gatewayv1.PathMatchRegularExpression, regexp.QuoteMeta(r.Path)+"(?s).*"), false
	}
	return one(gatewayv1.PathMatchPathPrefix, escape(r.Path)), false
}

// exactAmongRegexes is for an Exact path on a host where all are regexes and some are guarded. It takes longer paths too,
// but none from a rule with further guards, and its own only if no such rule comes first.
func (h *host) exactAmongRegexes(at int) (all []gatewayv1.HTTPRouteMatch) {
	r := &h.Rules[at]
	guardsMore := func(other route.Rule) bool { return !r.GuardIDs.Cover(other.GuardIDs) }
	if !notNormal.MatchString(r.Written.Path) && !slices.ContainsFunc(h.Rules[:at], func(other route.Rule) bool {
		return other.Type == route.Regex && guardsMore(other) && h.c.patterns.matches("(?i)^"+other.Path, r.Written.Path)
	}) {
		all = append(all, h.match(gatewayv1.PathMatchExact, escape(r.Written.Path)))
	}
	if !slices.ContainsFunc(h.Rules[at+1:], func(other route.Rule) bool { return guardsMore(other) && h.c.routes.HoldsBack(&other, r) }) {
		all = append(all, h.match(gatewayv1.PathMatchRegularExpression, r.Path))
	}
	return all
}
