package gateway

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// MaxHosts is for one route, and counts each hostname on each port.
const MaxHosts = 512

// Route is a route of any kind, read against its fleet's listeners.
type Route struct {
	merge.Usage
	// Names are the hostnames under which it is attached, and Hosts the IDs of the records in which it has a part.
	Names, Hosts []string
	// Policies are those of its backends.
	Policies []*Policy

	generation  int64
	config      *annotation.Config
	parents     []parentRef
	attachments []attachment
	rules       []rule
	stream      *route.StreamRoute
	// replaces are the Ingresses of its namespace from which it may take guarded requests.
	replaces []string
	// rejected are why it is not accepted, and dropped why some rules are not. others have no bearing on that.
	rejected, dropped, unresolved, others []finding
}

// parser is one route while it is read.
type parser struct {
	*Translator
	r       *Route
	objects Reader
	config  *annotation.Config
	// annotated has the names of its annotations, without their prefix.
	annotated map[string]bool
	// countedAs is empty for its own name.
	countedAs string
	// lostGuard says that one of them asks for a guard that cannot act.
	lostGuard bool
	// closedAs and notFound are the values of ClosedAnnotation and NotFoundAnnotation.
	closedAs int
	notFound bool
}

func attachmentOf(obj *gatewayapi.Object) ([]gatewayv1.ParentReference, []gatewayv1.Hostname) {
	switch r := obj.Typed.(type) {
	case *gatewayv1.HTTPRoute:
		return r.Spec.ParentRefs, r.Spec.Hostnames
	case *gatewayv1.GRPCRoute:
		return r.Spec.ParentRefs, r.Spec.Hostnames
	case *gatewayv1.TLSRoute:
		return r.Spec.ParentRefs, r.Spec.Hostnames
	case *gatewayv1.TCPRoute:
		return r.Spec.ParentRefs, nil
	case *gatewayv1.UDPRoute:
		return r.Spec.ParentRefs, nil
	}
	return nil, nil
}

// Parse reads a route. It is nil for one that names no parent of the fleet.
func (t *Translator) Parse(obj *gatewayapi.Object, objects Reader) *Route {
	p := t.attach(obj, objects)
	if p == nil {
		return nil
	}
	if obj.Unread != "" {
		p.r.rejected = append(p.r.rejected, unread(unsupportedValue, obj.Unread))
	}
	p.readAnnotations(obj)
	for _, open := range ServedOpen(obj, t.annotations.Prefix, p.isForeign) {
		p.r.others = append(p.r.others, finding{string(open.Cause), open})
	}
	if rules, isWeb := webRules(obj); isWeb {
		p.readRules(rules, obj.Unread != "")
	} else {
		p.readStream(streamBackends(obj))
	}
	p.measure()
	return p.r
}

// Placeholder is for a route that the translator has failed on. It keeps the route's paths, and serves nothing.
func (t *Translator) Placeholder(obj *gatewayapi.Object, objects Reader, cause error) *Route {
	p := t.attach(obj, objects)
	if p == nil {
		return nil
	}
	p.r.config, p.closedAs = t.annotations.Unreadable(p.r.Object, obj.GetAnnotations()), failure(p.r.Object)
	p.r.rejected = []finding{find("Pending", "metadata", problem.InternalError, fmt.Sprintf("translating it failed (%v), so the route is not served", cause),
		"undo its last change, and report this as a bug of Tidegate")}
	rules, isWeb := webRules(obj)
	for _, given := range rules {
		matches, _ := given.matches(false)
		p.keepPlace(matches)
	}
	if !isWeb {
		p.r.stream = &route.StreamRoute{Source: p.r.Object}
	}
	return p.r
}

// measure counts the route's profiles, and keeps only the guarded paths of one that is too large.
func (p *parser) measure() {
	r, size := p.r, 0
	for i := range r.rules {
		rule := &r.rules[i].Rule
		if size > merge.MaxBytes {
			break
		}
		if len(r.rules)*len(r.Hosts) > 4 { // The API server caps each object that a rule is made from.
			data, _ := json.Marshal(rule) // The model's types always encode.
			size += len(data) * len(r.Hosts)
		}
		for _, via := range transports(rule) {
			r.AddLocation(rule, *via)
		}
	}
	if r.stream != nil {
		for _, to := range r.stream.Backends {
			if to.TLS != nil {
				r.AddNamed(route.Digest(to.TLS))
			}
		}
	}
	if r.party().NeedsServer() {
		for _, name := range r.Names {
			r.AddNamed(name)
		}
	}
	if size <= merge.MaxBytes {
		return
	}
	r.rejected = append(r.rejected, find(unsupportedValue, "spec.rules", problem.OverLimit, "the rules, repeated for each host, would take more than 16 MiB, so the route is not served",
		"give it fewer hostnames, matches or parents"))
	guarded := slices.DeleteFunc(r.rules, func(rule rule) bool { return rule.GuardIDs == nil })
	r.rules, r.Profiles = nil, nil
	for _, rule := range guarded {
		p.keepPlace([]match{{Match: route.Match{Path: rule.Path, Type: rule.Type}, order: rule.order, field: rule.field}})
	}
}

// Claim is the route's wish to serve its names.
func (r *Route) Claim() merge.Claim { return merge.Claim{Origin: r.Origin, Weak: r.rejected != nil} }

func (r *Route) overLimit() []finding {
	if !r.OverLimit {
		return nil
	}
	return []finding{find(unsupportedValue, "spec.rules", problem.OverLimit,
		fmt.Sprintf("older objects use up the namespace's limit of %d profiles (distinct NGINX locations and servers), so requests are rejected", merge.MaxProfiles), "use fewer different snippets and BackendTLSPolicies")}
}

// Problems are those that the route has by itself, whatever else is on its hosts.
func (r *Route) Problems() []problem.Problem {
	problems := problemsOf(r.Object, r.rejected, r.dropped, r.unresolved, r.others, r.overLimit())
	for _, parent := range r.parents {
		problems = append(problems, problemsOf(r.Object, parent.rejected)...)
	}
	return problems
}

// Served is a route's condition, which it has only while some of what it asks for is not served although it is valid.
const Served = "tidegate.dev/Served"

// Status takes the problems that the route has on its hosts.
func (r *Route) Status(onHosts []problem.Problem) *Status {
	status, lost := &Status{Generation: r.generation}, map[string]finding{}
	others := slices.DeleteFunc(slices.Clone(r.others), func(f finding) bool { return f.Effect == problem.Same || f.Effect == problem.Differs })
	for _, p := range onHosts {
		others = append(others, finding{string(p.Cause), p})
		if p.Need.Host != "" {
			lost[p.Need.Host] = finding{hostnameNotAllowed, p}
		}
	}
	for _, parent := range r.parents {
		rejected := slices.Concat(parent.rejected, r.rejected, r.overLimit())
		if len(rejected) == 0 && !slices.ContainsFunc(parent.names, func(name string) bool { return lost[route.AsWritten(name)].reason == "" }) {
			rejected = []finding{lost[route.AsWritten(parent.names[0])]}
		}
		c := conditions{generation: r.generation}
		c.unless(accepted, rejected)
		c.unless(resolvedRefs, r.unresolved)
		if len(rejected) == 0 {
			for _, listener := range parent.listeners {
				if !slices.Contains(status.Attached, listener) {
					status.Attached = append(status.Attached, listener)
				}
			}
			if r.dropped != nil {
				c.add("PartiallyInvalid", metav1.ConditionTrue, unsupportedValue, "Dropped Rule: "+message(r.dropped))
			}
			if unserved := slices.Concat(parent.idle, others); len(unserved) > 0 {
				c.unless(Served, unserved)
			}
		}
		ref := parent.ParentReference
		ref.Group, ref.Kind = new(ptr.Deref(ref.Group, gatewayapi.Group)), new(ptr.Deref(ref.Kind, object.Gateway))
		status.Parents = append(status.Parents, gatewayv1.RouteParentStatus{ParentRef: ref, ControllerName: v1alpha1.GatewayController, Conditions: c.list})
	}
	return status
}
