package gateway

import (
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

const hostnameNotAllowed = "HostnameNotAllowed"

// parentRef is one of a route's that names a parent of the fleet.
type parentRef struct {
	gatewayv1.ParentReference
	gateway   object.Ref
	listeners []Section
	names     []string
	// idle says which of those listeners serve nothing.
	rejected, idle []finding
}

// attachment is a name that a route asks for on a listener.
type attachment struct {
	Section
	name string
	// specificity is that of the route's own hostname, which may be wider.
	specificity int
}

func parentOf(ref gatewayv1.ParentReference, from object.Ref) (object.Ref, bool) {
	to := refer("", ref.Group, ref.Kind, object.Gateway, ref.Namespace, from, ref.Name)
	return to.Ref, (ref.Group == nil || to.group == gatewayapi.Group) && (to.Kind == object.Gateway || to.Kind == object.ListenerSet)
}

// attach is nil for a route that names no parent of the fleet.
func (t *Translator) attach(obj *gatewayapi.Object, objects Reader) *parser {
	r := &Route{Usage: merge.Usage{Origin: originOf(obj)}, generation: obj.GetGeneration()}
	p := &parser{Translator: t, r: r, objects: objects}
	refs, written := attachmentOf(obj)
	var hostnames []string
	for i, hostname := range written {
		if name, found := readHostname(fmt.Sprintf("spec.hostnames[%d]", i), hostname); found != nil {
			r.rejected = append(r.rejected, found...)
		} else {
			hostnames = append(hostnames, name)
		}
	}
	if len(written) == 0 {
		hostnames = []string{route.AnyHost}
	}
	for i, ref := range refs {
		if to, ok := parentOf(ref, r.Object); ok {
			if parent := objects.Parent(to); parent != nil {
				r.parents = append(r.parents, p.attachTo(parent, ref, fmt.Sprintf("spec.parentRefs[%d]", i), hostnames))
			}
		}
	}
	if r.parents == nil {
		return nil
	}
	if len(r.Hosts) > MaxHosts {
		r.rejected = append(r.rejected, find(unsupportedValue, "spec.parentRefs", problem.OverLimit,
			fmt.Sprintf("it has more than %d combinations of hostname and listener port, so the route is not served", MaxHosts), "name fewer listeners, or split the route"))
	}
	slices.Sort(r.Names)
	r.Names = slices.Compact(r.Names)
	return p
}

func (p *parser) attachTo(parent *Parent, ref gatewayv1.ParentReference, field string, hostnames []string) parentRef {
	to := parentRef{ParentReference: ref, gateway: parent.gateway}
	reject := func(reason string, cause problem.Cause, what, fix string) parentRef {
		to.rejected = []finding{find(reason, field, cause, parent.Object.String()+" "+what, fix)}
		return to
	}
	if parent.rejected != nil {
		return reject("NoMatchingParent", problem.MissingObject, "is not accepted", "see its status")
	}
	listeners := slices.DeleteFunc(slices.Clone(parent.listeners), func(l *Listener) bool {
		return ref.SectionName != nil && string(*ref.SectionName) != l.Name || ref.Port != nil && *ref.Port != l.port.Port
	})
	if len(listeners) == 0 {
		return reject("NoMatchingParent", problem.MissingObject, "has no listener with that sectionName and port", "correct or remove them")
	}
	listeners = slices.DeleteFunc(listeners, func(l *Listener) bool {
		return !slices.Contains(l.kinds, p.r.Object.Kind) || !l.routes.has(p.r.Object.Namespace, p.objects)
	})
	if len(listeners) == 0 {
		return reject("NotAllowedByListeners", problem.NotAllowed, fmt.Sprintf("allows no %s from namespace %s on the selected listeners", p.r.Object.Kind, p.r.Object.Namespace),
			"name a listener of the right protocol, and allow the namespace in its allowedRoutes")
	}
	var bound []finding
	for _, l := range listeners {
		before := len(to.names)
		for _, hostname := range hostnames {
			switch name := intersect(l.hostname, hostname); {
			case name == "":
			case name != route.AnyHost && !p.Hosts.Bindings.Allow(p.r.Object.Namespace, route.AsWritten(name)):
				bound = append(bound, find(hostnameNotAllowed, "spec.hostnames", problem.NotAllowed, value.Quote(route.AsWritten(name))+" is bound to other namespaces",
					"use another host, or add this namespace to the fleet's spec.hostBindings"))
			default:
				to.names = append(to.names, name)
				p.add(l, attachment{l.Section, name, specificity(hostname)})
			}
		}
		if len(to.names) == before {
			continue
		}
		to.listeners = append(to.listeners, l.Section)
		if !l.serves() {
			to.idle = append(to.idle, find("ListenerNotProgrammed", field, problem.UnusableObject, "the listener "+value.Quote(l.Name)+" is not programmed", "see the status of "+l.Parent.String()))
		}
	}
	switch {
	case to.names != nil:
		p.r.others = append(p.r.others, bound...)
	case bound != nil:
		to.rejected = bound
	default:
		return reject("NoMatchingListenerHostname", problem.InvalidValue, "has no selected listener that matches any of spec.hostnames", "correct the hostnames")
	}
	return to
}

// add claims no name through a listener that has lost its port and hostname to another.
func (p *parser) add(l *Listener, a attachment) {
	r := p.r
	if !l.holds || len(r.Hosts) > MaxHosts {
		return
	}
	if at := slices.IndexFunc(r.attachments, func(b attachment) bool { return a.Section == b.Section && a.name == b.name }); at >= 0 {
		r.attachments[at].specificity = max(r.attachments[at].specificity, a.specificity)
		return
	}
	r.attachments, r.Names = append(r.attachments, a), append(r.Names, a.name)
	for _, id := range p.RecordsOf(l, a.name) {
		if !slices.Contains(r.Hosts, id) {
			r.Hosts = append(r.Hosts, id)
		}
	}
}

// RecordsOf gives the IDs of the hosts in which a listener serves a name, or with "" its own hostname. On the ports of
// Ingresses, a wide name is also in the port's own table, for the narrower hosts that fall through to it.
func (t *Translator) RecordsOf(l *Listener, name string) []string {
	if name == "" {
		name = l.hostname
	}
	switch own := route.InTable(Table(l.port), name); {
	case !t.isOfIngresses(l.port):
		return []string{own}
	case route.IsOneName(name):
		return []string{name}
	default:
		return []string{name, own}
	}
}
