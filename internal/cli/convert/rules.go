package convert

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/value"
)

// maxWeight is the API's limit.
const maxWeight = 1_000_000

// readRule converts a path that is served today.
func (h *host) readRule(at int, s *source) {
	r := &h.Rules[at]
	p, plain := h.served(at, s)
	if plain != nil {
		h.add(at, *plain)
	}
	switch {
	case len(r.Backends) == 0 && r.Respond == nil:
		if !h.needsNotFound(r, plain != nil) {
			return
		}
		p.notFound = true
	case len(r.Backends) == 0 || r.Respond != nil:
	default:
		if !h.addBackends(r, &p) {
			p = h.closedPath(s, http.StatusServiceUnavailable)
		}
	}
	h.add(at, p)
}

// needsNotFound reports whether the synthetic "/" rule of a host differs from having no rule at all.
func (h *host) needsNotFound(r *route.Rule, redirected bool) bool {
	config := h.c.sourceOf(r).Config
	return h.wider != nil || h.Server != nil || config.Guards != nil || config.GuardsAt("/") != nil || config.Nested != nil || !redirected && h.sendsToHTTPS(r) ||
		r.Snippet != nil || r.ResponseHeaders != nil || r.CORS != nil || r.ErrorPages != nil || r.Fallback != nil || r.ModSecurity != nil || r.RateLimit != nil
}

// served returns a path with its annotations and filters. plain, if not nil, redirects to HTTPS on the HTTP listener.
func (h *host) served(at int, s *source) (p path, plain *path) {
	r, c := &h.Rules[at], h.c
	p = path{source: s, annotations: h.annotations(s), rules: make([]gatewayv1.HTTPRouteRule, 1)}
	if r.Type != route.Regex || s.Config.RewriteTarget == r.Path {
		c.remove(p.annotations, ofRewrites...)
	}
	h.borrowBackendTLS(r, &p)
	// A snippet can see an annotation's effect but not a filter's, so annotations stay wherever there are snippets.
	if r.Respond == nil && s.Config.Shares.Path == nil && h.Server == nil && c.routes.Config.Settings.LocationSnippet == nil {
		p.rules[0].Filters = c.filters(r, p.annotations)
	}
	plain = h.toHTTPS(r, &p)
	return p, plain
}

func literal(t route.Template) (string, bool) {
	if len(t) != 1 || t[0].Text == "" {
		return "", false
	}
	return t[0].Text, true
}

var plainPath = regexp.MustCompile(`^/[-\w/.~]{0,1000}$`)

// filters returns the filters that can replace annotations, and removes those annotations.
func (c *conversion) filters(r *route.Rule, annotations map[string]string) (all []gatewayv1.HTTPRouteFilter) {
	var rewrite gatewayv1.HTTPURLRewriteFilter
	if name, ok := literal(r.UpstreamHost); ok && len(validation.IsDNS1123Subdomain(name)) == 0 {
		rewrite.Hostname = new(gatewayv1.PreciseHostname(name))
		c.remove(annotations, "upstream-vhost")
	}
	prefix := strings.TrimSpace(annotations[c.prefix+"x-forwarded-prefix"])
	if target, ok := literal(r.Rewrite); ok && plainPath.MatchString(target) && (prefix == "" || plainPath.MatchString(prefix)) && r.Mirror == nil && r.Backends != nil &&
		r.Backends[0].Transport.Protocol != route.FastCGI {
		rewrite.Path = fullPath(target)
		c.remove(annotations, ofRewrites...)
		if prefix != "" {
			all = append(all, gatewayv1.HTTPRouteFilter{
				Type:                  gatewayv1.HTTPRouteFilterRequestHeaderModifier,
				RequestHeaderModifier: &gatewayv1.HTTPHeaderFilter{Set: []gatewayv1.HTTPHeader{{Name: "X-Forwarded-Prefix", Value: prefix}}},
			})
		}
	}
	if rewrite.Hostname != nil || rewrite.Path != nil {
		all = append(all, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterURLRewrite, URLRewrite: &rewrite})
	}
	return all
}

// backendRef returns false if the number of the Service's port is not known.
func (h *host) backendRef(to route.Target, p *path) (ref gatewayv1.HTTPBackendRef, ok bool) {
	c, name := h.c, backend.ParseName(to.Backend)
	number, _ := strconv.ParseUint(name.Port, 10, 16)
	port := int32(number)
	found, _ := c.routes.Backends.Port(c.input.Set, name, corev1.ProtocolTCP)
	if found != nil {
		port = found.Port.Port
		// An Ingress ignores appProtocol.
		if key := c.prefix + "backend-protocol"; found.Port.AppProtocol != nil && !strings.EqualFold(*found.Port.AppProtocol, "http") && p.annotations[key] == "" {
			p.annotations[key] = "HTTP"
		}
	}
	if c.input.Service(name.Namespace, name.Service) == nil && !c.input.Complete && len(c.input.All(manifest.Service)) > 0 {
		h.note(p.source, "spec.rules", fmt.Sprintf("Service %s/%s is not in the input; if it does not exist, a route responds with 500 where the Ingress responds with 503", name.Namespace, name.Service), "make sure that the Service exists")
	}
	if port == 0 {
		h.report(p.source, "spec.rules", fmt.Sprintf("a route needs the number of the port %s of Service %s/%s, so its paths on %s are blocked", value.Quote(name.Port), name.Namespace, name.Service, h.title()),
			"add the Service to the input, or write the number in the Ingress")
		return ref, false
	}
	ref.Name, ref.Port = gatewayv1.ObjectName(name.Service), &port
	if name.Namespace != p.source.Namespace {
		ref.Namespace = new(gatewayv1.Namespace(name.Namespace))
	}
	return ref, true
}

func (h *host) addBackends(r *route.Rule, p *path) bool {
	main, ok := h.backendRef(r.Backends[0].Target, p)
	p.rules[0].BackendRefs = []gatewayv1.HTTPBackendRef{main}
	if !ok || len(r.Backends) == 1 {
		return ok
	}
	share, canary := r.Backends[1], h.c.sources[r.Backends[1].Canary]
	field := h.c.field("canary")
	var other gatewayv1.HTTPBackendRef
	if share.Status != 0 {
		other, other.Name = main, "closed-canary"
		h.report(canary, field, fmt.Sprintf(`its requests on %s are rejected today, so the route sends them to the Service "closed-canary", which must not exist`, h.title()),
			`fix the problems that "tidegate check" reports for it, and convert it again`)
	} else if other, ok = h.backendRef(share.Target, p); !ok {
		return false
	}
	if share.Status == 0 && h.c.hasNoEndpoint(share.Backend) {
		h.report(canary, field, fmt.Sprintf("the canary is left out on %s: it has no endpoints, and a route would not fall back to the main Service", h.title()), "convert it again once it has pods")
		return true
	}
	if share.Status == 0 && !reflect.DeepEqual(share.Balance, r.Backends[0].Balance) {
		h.report(canary, field, "a route uses the same load balancing for all its backends, so the canary's own affinity or hashing is lost", "give both Ingresses the same affinity and hashing")
	}
	h.note(canary, field, "if the canary's Service has no endpoints, a route responds with 503 to its share of requests instead of falling back to the main Service; logs also show it as the upstream, not as the alternative upstream", "set its weight to 0 before you scale it to zero")
	base := p.rules[0]
	p.rules = nil
	for _, override := range r.Overrides {
		header, ok := headerOf(override.Condition)
		if !ok {
			h.report(canary, field, fmt.Sprintf("Gateway API cannot express the canary's condition on %s, so that condition is left out", value.Quote(override.Name)), "use a valid header name other than Host, and a pattern in RE2 syntax")
			continue
		}
		rule := base
		rule.Matches = []gatewayv1.HTTPRouteMatch{{Headers: []gatewayv1.HTTPHeaderMatch{header}}}
		rule.BackendRefs = []gatewayv1.HTTPBackendRef{[]gatewayv1.HTTPBackendRef{main, other}[override.Backend]}
		p.rules = append(p.rules, rule)
	}
	total := r.Backends[0].Weight + share.Weight
	weight := int32(share.Weight * min(total, maxWeight) / total)
	main.Weight, other.Weight = new(int32(min(total, maxWeight))-weight), &weight
	base.BackendRefs = []gatewayv1.HTTPBackendRef{main, other}
	p.rules = append(p.rules, base)
	return true
}

// hasNoEndpoint reports whether a backend is known to have no endpoints.
func (c *conversion) hasNoEndpoint(name string) bool {
	record, service := c.before.Backend(name), backend.ParseName(name)
	known := c.input.Complete || len(c.input.EndpointSlices(service.Namespace, service.Service)) > 0
	return known && record != nil && len(record.Endpoints) == 0 && record.External == nil
}

// headerOf turns a canary's condition into a header match. It returns false if no header match can express it.
func headerOf(c route.Condition) (gatewayv1.HTTPHeaderMatch, bool) {
	const maxName, maxValue = 256, 4096
	m := gatewayv1.HTTPHeaderMatch{Name: gatewayv1.HTTPHeaderName(c.Name), Value: c.Value}
	var err error
	switch {
	case c.On == route.OnCookie:
		m = headerPattern("Cookie", `(.*[;,] *)?(?i:`+regexp.QuoteMeta(c.Name)+`)=`+c.Value+`(;.*)?`)
	case c.Pattern != "":
		m = headerPattern(c.Name, ".*(?:"+c.Pattern+").*")
		_, err = regexp.Compile(c.Pattern)
	}
	return m, err == nil && httpguts.ValidHeaderFieldName(c.Name) && len(c.Name) <= maxName && len(m.Value) <= maxValue && !strings.EqualFold(c.Name, "host")
}
