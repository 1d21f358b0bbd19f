package translate

import (
	"cmp"
	"maps"
	"reflect"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/object"
)

// entry is one Ingress. object is nil once it is gone, and parsed until its first Flush.
type entry struct {
	id     object.Ref
	object *networkingv1.Ingress
	parsed *ingress.Ingress
}

// place notes an Ingress as it is now, which may be nil or another fleet's.
func (d *Driver) place(id object.Ref, obj *networkingv1.Ingress) {
	if obj != nil && !d.takes(obj) {
		obj = nil
	}
	e := d.ingresses[id]
	switch {
	case e == nil && obj == nil:
		return
	case e == nil:
		e = &entry{id: id}
		d.ingresses[id] = e
	case e.object != nil && obj != nil && routesAlike(e.object, obj):
		e.object = obj
		return
	}
	e.object = obj
	if obj != nil {
		d.wanted = append(d.wanted, ingress.SecretsOf(obj)...)
	}
	d.entries.Mark(e)
}

func routesAlike(a, b *networkingv1.Ingress) bool {
	return a == b || a.CreationTimestamp.Equal(&b.CreationTimestamp) && maps.Equal(a.Annotations, b.Annotations) && reflect.DeepEqual(&a.Spec, &b.Spec)
}

// parseEntries goes on with the Ingresses that use the snippets of those that it has parsed. What an Ingress shares follows
// from its own text, so a second round is the last.
func (d *Driver) parseEntries() {
	namespaces := sets.New[string]()
	for stale := d.entries.TakeStale(); len(stale) > 0; stale = d.entries.TakeStale() {
		for e := range stale {
			namespaces.Insert(e.id.Namespace)
			d.parseEntry(e)
		}
	}
	d.parseGateways(namespaces)
	for namespace := range namespaces {
		for _, id := range d.quotas.Settle(namespace) {
			if e := d.ingresses[id]; e != nil {
				d.touchHosts(e)
			} else {
				d.touchRoute(d.gateways.routes[id])
			}
		}
	}
}

func (d *Driver) parseEntry(e *entry) {
	before, r := e.parsed, d.newReader()
	if before != nil {
		d.touchHosts(e)
		for _, name := range before.Names {
			d.byName.Remove(name, e)
		}
		d.quotas.Release(&before.Usage)
	}
	d.suspects[e.id], e.parsed = true, nil
	if e.object == nil {
		delete(d.ingresses, e.id)
	} else {
		e.parsed = d.parse(e.object, r)
		for _, name := range e.parsed.Names {
			d.byName.Add(name, e)
		}
		d.touchHosts(e)
		d.quotas.Charge(&e.parsed.Usage)
	}
	d.entries.SetReads(e, r.reads)
	if !e.parsed.SharesOtherThan(before) {
		return
	}
	for _, in := range []*ingress.Ingress{before, e.parsed} {
		for _, name := range cmp.Or(in, &ingress.Ingress{}).Names {
			d.entries.Touch(object.Ref{Kind: hostKind, Name: name})
		}
	}
}

// touchHosts marks what an Ingress has a part in: its names' records, and those of the aliases of its hosts.
func (d *Driver) touchHosts(e *entry) {
	d.suspect(e.id)
	for _, name := range e.parsed.Names {
		d.records.Mark(route.Key(route.KindHost, name))
		d.records.Touch(object.Ref{Kind: hostKind, Name: name})
	}
}
