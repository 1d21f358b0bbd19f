package translate

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Handover lists the guards that requests of an Ingress would lose to routes, if it became next, or with nil went away. It
// changes nothing.
func (d *Driver) Handover(id object.Ref, next *networkingv1.Ingress) (problems []problem.Problem) {
	e := d.ingresses[id]
	if e == nil || len(d.gateways.routes) == 0 {
		return nil
	}
	now, then := d.newReader(), d.newReader()
	now.previewing, then.previewing = true, true
	instead := &ingress.Ingress{Usage: merge.Usage{Origin: merge.Origin{Object: id}}}
	if next != nil {
		instead = d.parse(next, then)
	}
	for _, name := range e.parsed.Names {
		_ = d.protect(func() {
			then.instead = instead
			before := d.hostOfAnyKind(name, now).Value
			for _, port := range []int{80, 443} {
				problems = append(problems, d.gateways.Handover(id, before, d.serving(name, port, then), port, then)...)
			}
		})
	}
	return problem.Sorted(problems)
}

// serving is the host that takes a name's requests on a port of the Ingresses, with those to which it falls through.
func (d *Driver) serving(name string, port int, r *reader) *route.Host {
	names := slices.Collect(gateway.Outwards(name))
	if _, domain, ok := strings.Cut(name, "."); ok && route.IsOneName(name) {
		names = slices.Insert(names, 1, route.OneLabel+domain)
	}
	find := func(id string) *route.Host { return d.hostOfAnyKind(id, r).Value }
	for _, name := range names {
		if host := find(name); host != nil {
			return host.Flatten(port, find)
		}
	}
	return nil
}
