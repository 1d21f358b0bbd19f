package translate

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// A bug that one object sets off must not end the process: every replica would read the same object, and end too.

func (d *Driver) protect(work func()) (failure error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = fmt.Errorf("%.200q", fmt.Sprint(cause))
			d.Panicked(fmt.Errorf("%w\n%s", failure, debug.Stack()))
		}
	}()
	work()
	return nil
}

func (d *Driver) parse(obj *networkingv1.Ingress, r *reader) (in *ingress.Ingress) {
	if failure := d.protect(func() { in = d.fleet.Parse(obj, r) }); failure != nil {
		return d.placeholder(obj, failure)
	}
	return in
}

// placeholder does without the spec, if that is what cannot be read.
func (d *Driver) placeholder(obj *networkingv1.Ingress, failure error) (in *ingress.Ingress) {
	if d.protect(func() { in = d.fleet.Placeholder(obj, failure) }) != nil {
		return d.fleet.Placeholder(&networkingv1.Ingress{ObjectMeta: obj.ObjectMeta}, failure)
	}
	return in
}

// host finds the Ingress without which a host can be translated, the youngest first. If there is none, the host is closed.
func (d *Driver) host(name string, r *reader) (out problem.Output[route.Host]) {
	r.host = name
	translate := func() { out = d.fleet.Host(name, r) }
	failure := d.protect(translate)
	if failure == nil {
		return out
	}
	var all []problem.Problem
	suspects := d.byName.Get(name)
	slices.SortFunc(suspects, func(a, b *entry) int { return merge.Older(b.parsed.Origin, a.parsed.Origin) })
	for _, e := range suspects {
		withoutTLS := *e.object
		withoutTLS.Spec.TLS = nil
		for _, obj := range []*networkingv1.Ingress{e.object, &withoutTLS} {
			r.instead = d.placeholder(obj, failure)
			if d.protect(translate) == nil {
				out.Problems = append(out.Problems, r.instead.Problems()...)
				return out
			}
		}
		all = append(all, r.instead.Problems()...)
	}
	return problem.Output[route.Host]{Value: route.Closed(name, route.Ref{}, http.StatusServiceUnavailable), Problems: all}
}

// hostOfAnyKind closes a host of routes that cannot be translated, and leaves one of Ingresses to them.
func (d *Driver) hostOfAnyKind(id string, r *reader) (out problem.Output[route.Host]) {
	table, name := route.SplitID(id)
	closed := func(status int) problem.Output[route.Host] {
		host := route.Closed(name, route.Ref{}, status)
		host.Table = table
		return problem.Output[route.Host]{Value: host}
	}
	ofIngresses := func() (out problem.Output[route.Host]) {
		if id == route.AnyHost || d.byName.Has(id) {
			return d.host(id, r)
		}
		return out
	}
	switch g := d.gateways.Translator; {
	case id == route.AnyHost && d.resource.Spec.OfOneGateway():
		return closed(http.StatusNotFound)
	case g == nil || !d.gateways.asksFor(id):
		return ofIngresses()
	case table != "":
		if d.protect(func() { out = g.Host(id, r) }) != nil {
			return closed(http.StatusServiceUnavailable)
		}
	case d.protect(func() { out = g.Join(name, ofIngresses(), r) }) != nil:
		out = ofIngresses()
		if out.Value == nil {
			return closed(http.StatusServiceUnavailable)
		}
	}
	return out
}
