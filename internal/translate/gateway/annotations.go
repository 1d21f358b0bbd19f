package gateway

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// ReplacesAnnotation names the Ingresses, of the route's own namespace, whose guards the route need not have.
const ReplacesAnnotation = "tidegate.dev/replaces"

// These say what Gateway API has no direct response for.
const (
	// ClosedAnnotation is a status from 400 to 599, with which all the route's rules respond.
	ClosedAnnotation = "tidegate.dev/closed"
	// NotFoundAnnotation set to "true" has a rule with no backendRefs respond with 404 once the route's guards are passed.
	NotFoundAnnotation = "tidegate.dev/not-found"
)

// CountedAsAnnotation is the value of the label `ingress` in a route's metrics, so that dashboards keep their series.
const CountedAsAnnotation = "tidegate.dev/counted-as"

// readCountedAs falls back on the one Ingress that the route replaces.
func (p *parser) readCountedAs(name string) {
	key := CountedAsAnnotation
	if name == "" && len(p.r.replaces) == 1 {
		key, name = ReplacesAnnotation, p.r.replaces[0]
	}
	if name == "" || len(validation.IsDNS1123Subdomain(name)) == 0 {
		p.countedAs = name
		return
	}
	ignored := find(string(problem.InvalidValue), "metadata.annotations["+key+"]", problem.InvalidValue,
		value.Quote(name)+" is not the name of an Ingress, so it is ignored", "write a name with no namespace")
	ignored.Effect = problem.Unsupported
	p.r.others = append(p.r.others, ignored)
}

// standardField is what the API has in place of the annotations whose names start so.
type standardField struct {
	prefix, field string
	// acts says that the annotation still works, since it can mean more than the field.
	acts bool
}

var standardFields = []standardField{
	{"canary", "backendRefs with weights, or matches on headers", false},
	{"app-root", "a rule with the filter RequestRedirect", false},
	{"from-to-www-redirect", "a route with the filter RequestRedirect", false},
	{"server-alias", "spec.hostnames", false},
	{"ssl-passthrough", "a TLSRoute", false},
	{"auth-tls-secret", "the Gateway's spec.tls.frontend, where no Ingress shares the port", true},
	{"ssl-redirect", "a route on the HTTP listener with the filter RequestRedirect", true},
	{"force-ssl-redirect", "a route on the HTTP listener with the filter RequestRedirect", true},
	{"permanent-redirect", "the filter RequestRedirect", true},
	{"temporal-redirect", "the filter RequestRedirect", true},
	{"enable-cors", "the filter CORS", true},
	{"upstream-vhost", "the filter URLRewrite, with a hostname", true},
	{"x-forwarded-prefix", "the filter RequestHeaderModifier", true},
	{"custom-headers", "the filter ResponseHeaderModifier", true},
	{"mirror-target", "the filter RequestMirror", true},
	{"backend-protocol", "the Service's appProtocol, a BackendTLSPolicy or a GRPCRoute", true},
	{"proxy-ssl-secret", "a BackendTLSPolicy", true},
}

// readAnnotations also gives a route with none the fleet's guards and defaults, as an Ingress gets them.
func (p *parser) readAnnotations(obj *gatewayapi.Object) {
	r, given := p.r, maps.Clone(obj.GetAnnotations())
	r.replaces = value.List(given[ReplacesAnnotation])
	p.readCountedAs(given[CountedAsAnnotation])
	p.annotated = map[string]bool{}
	isWeb := obj.Kind == object.HTTPRoute || obj.Kind == object.GRPCRoute
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name, ours := strings.CutPrefix(key, p.annotations.Prefix)
		row := annotation.Table.Row(name)
		if !ours || row == nil {
			continue
		}
		report := func(effect problem.Effect, what, fix string) finding {
			f := find(string(problem.NotSupported), p.annotations.Table.Field(name), problem.NotSupported, what, fix)
			f.Effect = effect
			return f
		}
		standard := standardField{acts: true}
		if at := slices.IndexFunc(standardFields, func(s standardField) bool { return strings.HasPrefix(name, s.prefix) }); at >= 0 {
			standard = standardFields[at]
		}
		if !isWeb && !strings.HasSuffix(name, "list-source-range") {
			standard = standardField{field: "an HTTPRoute"}
		}
		switch {
		case standard.field == "":
		case standard.acts:
			r.others = append(r.others, report(problem.Same, "it works, and Gateway API has a standard field for it", "prefer "+standard.field))
		case row.Guard != nil && row.Guard(given[key]):
			r.rejected = append(r.rejected, report(problem.Refused, "this access control cannot be enforced on a "+obj.Kind+", so requests are rejected", "use "+standard.field).as(unsupportedValue))
			p.lostGuard = true
		default:
			r.others = append(r.others, report(problem.Unsupported, "it does nothing on a "+obj.Kind, "use "+standard.field))
		}
		p.annotated[name] = standard.acts
		if !standard.acts {
			delete(given, key)
		}
	}
	p.readClosed(given)
	var problems []problem.Problem
	p.config, problems = p.annotations.Read(r.Object, given, annotation.Around{Groups: groupsOf(obj)}, p.objects)
	r.config = p.config
	for _, found := range problems {
		if found.Effect == problem.Dropped || found.Effect == problem.Refused {
			r.rejected = append(r.rejected, finding{unsupportedValue, found})
		} else {
			r.others = append(r.others, finding{string(found.Cause), found})
		}
	}
	p.checkDefaultBackend()
}

// checkDefaultBackend only reports a Service that cannot be used, since the route's own backends work without it.
func (p *parser) checkDefaultBackend() {
	if p.config.DefaultBackend == "" {
		return
	}
	name := backend.Name{Namespace: p.r.Object.Namespace, Service: p.config.DefaultBackend}
	if _, unusable := p.Backends.Port(p.objects, name, corev1.ProtocolTCP); unusable != nil {
		unusable.Object, unusable.Field, unusable.Effect = p.r.Object, p.annotations.Table.Field("default-backend"), problem.Unsupported
		p.r.others = append(p.r.others, finding{string(unusable.Cause), *unusable})
	}
}

func (p *parser) readClosed(given map[string]string) {
	p.notFound = given[NotFoundAnnotation] == "true"
	text, closed := given[ClosedAnnotation]
	if !closed {
		return
	}
	p.closedAs, _ = strconv.Atoi(text)
	if p.closedAs < 400 || p.closedAs > 599 {
		p.closedAs = http.StatusServiceUnavailable
		p.r.rejected = append(p.r.rejected, unsupported("metadata.annotations["+ClosedAnnotation+"]", value.Quote(text)+" is not an error status, so requests are rejected", "write one from 400 to 599"))
	}
}

// closedStatus is the status of the rules whose paths are only reserved. For an invalid annotation it is the same as on an
// Ingress.
func (p *parser) closedStatus() int {
	switch {
	case p.closedAs != 0:
		return p.closedAs
	case p.r.config.Dropped && p.r.Object.Kind == object.HTTPRoute:
		return http.StatusNotFound
	case p.r.config.Refused || p.lostGuard:
		return http.StatusServiceUnavailable
	}
	return failure(p.r.Object)
}

// groupsOf lists the named groups of a route's paths.
func groupsOf(obj *gatewayapi.Object) (names []string) {
	rules, _ := webRules(obj)
	for _, rule := range rules {
		for _, m := range rule.Matches {
			if m.Path != nil && m.Path.Value != nil && strings.Contains(*m.Path.Value, "(?") {
				names = append(names, value.GroupNames(*m.Path.Value)...)
			}
		}
	}
	return names
}
