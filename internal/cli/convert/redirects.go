package convert

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

func redirectRule(to gatewayv1.HTTPRequestRedirectFilter) []gatewayv1.HTTPRouteRule {
	return []gatewayv1.HTTPRouteRule{{Filters: []gatewayv1.HTTPRouteFilter{{Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: &to}}}}
}

func fullPath(text string) *gatewayv1.HTTPPathModifier {
	return &gatewayv1.HTTPPathModifier{Type: gatewayv1.FullPathHTTPPathModifier, ReplaceFullPath: &text}
}

func (c *conversion) admitsStatus(status int) bool {
	return status == http.StatusMovedPermanently || status == http.StatusFound ||
		!c.OldCRDs && slices.Contains([]int{http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect}, status)
}

// readImplied spells out app-root and the redirect to a final slash. Each stands beside the rule that would otherwise take
// its path, and has that rule's guards.
func (h *host) readImplied(at int) {
	r := &h.Rules[at]
	to, beside := escape(r.Label), func(other route.Rule) bool { return other.Source == r.Source && other.Path == r.Label }
	if r.Respond.Location == nil {
		return // The fleet responds to probes by itself.
	}
	if r.Label == "" {
		to = r.Respond.Location[len(r.Respond.Location)-1].Text
		beside = func(other route.Rule) bool {
			s := h.c.sourceOf(&other)
			return s != nil && s.Config.Host.AppRoot == to
		}
		if root := slices.IndexFunc(h.Rules, func(other route.Rule) bool { return other.Path == "/" && other.GuardIDs != nil }); root >= 0 &&
			h.Rules[root].DirectStatus() == 0 && h.c.sourceOf(&h.Rules[root]) != nil && h.c.sourceOf(&h.Rules[root]).chosen {
			beside = func(other route.Rule) bool { return other.Path == "/" && other.Source == h.Rules[root].Source }
		}
	}
	i := slices.IndexFunc(h.Rules, func(other route.Rule) bool { return !other.IsImplied() && other.Within == nil && beside(other) })
	if i < 0 {
		return
	}
	s := h.c.sourceOf(&h.Rules[i])
	if s == nil || !s.chosen {
		return
	}
	if r.Label == "" {
		h.report(s, "spec.rules", fmt.Sprintf("the redirect for app-root on %s keeps the request's query and drops a port in its Host, while the Ingress drops the query and keeps the port", h.title()),
			"make sure that the target page accepts a query string")
	} else if r.RelativeRedirects {
		h.report(s, "spec.rules", fmt.Sprintf("the redirect to %s on %s is an absolute URL, while the Ingress's redirect is relative", value.Quote(r.Label), h.title()),
			"if a load balancer in front terminates TLS, set the scheme in the RequestRedirect filter")
	}
	p := path{source: s, role: redirects, annotations: map[string]string{}}
	if h.Rules[i].DirectStatus() == 0 {
		p, _ = h.served(i, s)
		p.listener = ""
	}
	p.rules = redirectRule(gatewayv1.HTTPRequestRedirectFilter{Path: fullPath(to), StatusCode: &r.Respond.Status})
	h.add(at, p)
}

// readWWW converts from-to-www-redirect, on the host that is redirected.
func (h *host) readWWW(at int, s *source) {
	given := h.Rules[at].Respond
	status, target := given.Status, gatewayv1.PreciseHostname(strings.TrimPrefix(given.Location[1].Text, "://"))
	if !h.c.admitsStatus(status) {
		status = http.StatusMovedPermanently
		h.report(s, h.c.field("from-to-www-redirect"), fmt.Sprintf("the route sends 301, since the older CRDs do not allow %d", given.Status), "upgrade the CRDs, and convert without --old-crds")
	}
	if h.c.trustsForwardedScheme() {
		h.report(s, h.c.field("from-to-www-redirect"), "the route keeps the scheme of the connection, and not the one that a load balancer forwards", "set the scheme in the RequestRedirect filter")
	}
	h.add(at, path{
		source: s, role: redirects, annotations: map[string]string{h.c.prefix + "preserve-trailing-slash": "false"},
		rules: redirectRule(gatewayv1.HTTPRequestRedirectFilter{Hostname: &target, StatusCode: &status}),
	})
}

// trustsForwardedScheme reports whether a request on port 80 may count as one over HTTPS.
func (c *conversion) trustsForwardedScheme() bool {
	return c.routes.Config.Bool("use-forwarded-headers") || c.routes.Config.Bool("use-proxy-protocol")
}

func (h *host) sendsToHTTPS(r *route.Rule) bool {
	return r.HTTPS.When == route.HTTPSAlways || r.HTTPS.When == route.HTTPSIfTLS && h.certified() != nil
}

// redirectIsARule reports whether a rule on the HTTP listener means the same as the annotation. It does not where
// something else can respond first, or add to the response.
func (h *host) redirectIsARule(r *route.Rule, s *source) bool {
	fleet := &h.c.routes.Config.Settings
	if h.c.trustsForwardedScheme() || !h.c.admitsStatus(fleet.RedirectCode) || r.HTTPS.WithPort || fleet.LocationSnippet != nil || h.Server != nil ||
		r.Respond != nil || r.Snippet != nil || s.Config.Nested != nil || r.CORS != nil || r.ResponseHeaders != nil || r.ModSecurity != nil ||
		r.NoAccessLog || strings.Contains(s.Config.RewriteTarget, "://") {
		return false
	}
	// A backend that is reached over HTTP could read a path as this one, which only a rule with its guards prevents.
	return r.GuardIDs == nil || !slices.ContainsFunc(h.Rules, func(other route.Rule) bool {
		return len(other.Backends) > 0 && !other.IsImplied() && !h.sendsToHTTPS(&other)
	})
}

// toHTTPS gives the path for the HTTP listener, or nil where the path's own route takes both.
func (h *host) toHTTPS(r *route.Rule, p *path) *path {
	c := h.c
	switch {
	case !h.sendsToHTTPS(r):
		c.remove(p.annotations, ofHTTPS...)
		if c.routes.Config.Bool("force-ssl-redirect") {
			p.annotations[c.prefix+"force-ssl-redirect"] = "false"
		}
		return nil
	case !h.redirectIsARule(r, p.source):
		if r.HTTPS.When == route.HTTPSIfTLS {
			p.annotations[c.prefix+"ssl-redirect"] = "true"
		}
		return nil
	}
	c.remove(p.annotations, ofHTTPS...)
	if c.fleet.Resource.Spec.HTTPDisabled {
		return nil
	}
	plain := &path{
		source: p.source, role: redirects, listener: httpListener, annotations: map[string]string{},
		rules: redirectRule(gatewayv1.HTTPRequestRedirectFilter{Scheme: new("https"), StatusCode: &c.routes.Config.Settings.RedirectCode}),
	}
	p.listener = httpsListener
	if !r.HTTPS.KeepSlash {
		plain.annotations[c.prefix+"preserve-trailing-slash"] = "false"
	}
	return plain
}
