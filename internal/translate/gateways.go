package translate

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/index"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// gateways is the part of a driver that follows the objects of Gateway API. It is empty for a fleet with no spec.gateway.
type gateways struct {
	*gateway.Translator
	listeners *gateway.Listeners
	// read has what each route was made from, and under allListeners what the listeners were.
	read   *index.Index[object.Ref]
	routes map[object.Ref]*gateway.Route
	byName index.Multimap[string, *gateway.Route]
	// byHost counts the routes of each host's ID, and attached those of each listener.
	byHost   map[string]int
	attached map[gateway.Section]int
	byPolicy index.Multimap[object.Ref, *gateway.Route]
	statuses map[object.Ref]*gateway.Status
}

var allListeners = object.Ref{Kind: "Listeners"}

// What the later stages read of the earlier ones. A parent has its kind before its name.
const (
	parentKind   = "Parent"
	listenerKind = "Listener"
	hasRouteKind = "HasRoutes"
)

func parentRead(ref object.Ref) object.Ref {
	return object.Ref{Kind: parentKind, Namespace: ref.Namespace, Name: ref.Kind + "/" + ref.Name}
}

func newGateways() gateways {
	return gateways{
		listeners: &gateway.Listeners{}, read: index.New[object.Ref](), routes: map[object.Ref]*gateway.Route{}, byName: index.Multimap[string, *gateway.Route]{},
		byHost: map[string]int{}, attached: map[gateway.Section]int{}, byPolicy: index.Multimap[object.Ref, *gateway.Route]{}, statuses: map[object.Ref]*gateway.Status{},
	}
}

// Status is what the fleet has to say of an object of Gateway API, as of the last Flush. It is nil if that is nothing.
func (d *Driver) Status(ref object.Ref) *gateway.Status { return d.gateways.statuses[ref] }

// Ports are those of the fleet's listeners, beyond the ports of Ingresses, as of the last Flush.
func (d *Driver) Ports() []v1alpha1.GatewayPort { return d.gateways.listeners.Ports }

// KeyVaultListeners are those whose certificates have to be fetched, as of the last Flush.
func (d *Driver) KeyVaultListeners() []gateway.KeyVaultListener { return d.gateways.listeners.KeyVault }

// resetGateways has everything read again, for another fleet's spec.
func (d *Driver) resetGateways() {
	g := &d.gateways
	g.Translator = nil
	g.read.Mark(allListeners)
	g.read.MarkAll()
	if d.resource.Spec.Gateway == nil {
		return
	}
	g.Translator = gateway.NewTranslator(d.fleet.Fleet, d.fleet.Annotations())
	for _, l := range g.listeners.Holders {
		d.markListener(l)
	}
	for _, kind := range gatewayapi.RouteKinds {
		for _, obj := range d.source.GatewayObjects(kind, "") {
			g.read.Mark(obj.Ref())
		}
	}
}

// touchGateways also tells those that have listed the object's kind, in its namespace or in all.
func (d *Driver) touchGateways(ref object.Ref) {
	g := &d.gateways
	switch {
	case g.Translator == nil:
	case slices.Contains(gatewayapi.RouteKinds, ref.Kind):
		g.read.Mark(ref)
	case gatewayapi.KindNamed(ref.Kind) != nil:
		g.read.Touch(object.Ref{Kind: ref.Kind})
		g.read.Touch(object.Ref{Kind: ref.Kind, Namespace: ref.Namespace})
		fallthrough
	default:
		g.read.Touch(ref)
	}
}

// parseGateways notes the namespaces whose quotas have to be settled.
func (d *Driver) parseGateways(namespaces sets.Set[string]) {
	stale := d.gateways.read.TakeStale()
	if stale.Has(allListeners) {
		d.readListeners()
		stale = stale.Delete(allListeners).Union(d.gateways.read.TakeStale())
	}
	for ref := range stale {
		namespaces.Insert(ref.Namespace)
		d.parseRoute(ref)
	}
}

// After a panic in readListeners, the last ones stay.
func (d *Driver) readListeners() {
	g, r := &d.gateways, d.newReader()
	before := g.listeners
	if g.Translator == nil {
		g.listeners = &gateway.Listeners{}
	} else {
		_ = d.protect(func() { g.listeners = g.Listeners(r) })
	}
	d.forget(g.read.SetReads(allListeners, r.reads))
	for _, ref := range differing(before.Parents, g.listeners.Parents) {
		d.suspect(ref)
		if !before.Parents[ref].RoutesAlike(g.listeners.Parents[ref]) {
			g.read.Touch(parentRead(ref))
		}
	}
	for _, id := range differing(before.Holders, g.listeners.Holders) {
		d.records.Touch(object.Ref{Kind: listenerKind, Name: id})
		if l := g.listeners.Holders[id]; l != nil {
			d.markListener(l)
		}
	}
	if !reflect.DeepEqual(before.Open, g.listeners.Open) {
		d.records.Mark(route.SettingsKey)
	}
}

func (d *Driver) markListener(l *gateway.Listener) {
	for _, id := range d.gateways.RecordsOf(l, "") {
		d.records.Mark(route.Key(route.KindHost, id))
	}
}

// asksFor reports whether a route or a listener has a part in a host.
func (g *gateways) asksFor(id string) bool {
	return g.byHost[id] > 0 || slices.ContainsFunc([]string{id, route.InTable("80", id), route.InTable("443", id)}, func(held string) bool {
		l := g.listeners.Holders[held]
		return l != nil && slices.Contains(g.RecordsOf(l, ""), id)
	})
}

func differing[K comparable, V any](before, after map[K]*V) (keys []K) {
	for key, value := range after {
		if !reflect.DeepEqual(before[key], value) {
			keys = append(keys, key)
		}
	}
	for key := range before {
		if after[key] == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

func (d *Driver) parseRoute(ref object.Ref) {
	g, r := &d.gateways, d.newReader()
	var next *gateway.Route
	if obj := d.source.GatewayObject(ref); obj != nil && g.Translator != nil {
		if failure := d.protect(func() { next = g.Parse(obj, r) }); failure != nil {
			_ = d.protect(func() { next = g.Placeholder(obj, r, failure) })
		}
	}
	d.forget(g.read.SetReads(ref, r.reads))
	// The new one comes in first, so that a host that both have is never without routes.
	before := g.routes[ref]
	delete(g.routes, ref)
	if next != nil {
		g.routes[ref] = next
		d.countRoute(next, 1)
		d.quotas.Charge(&next.Usage)
	}
	if before != nil {
		d.countRoute(before, -1)
		d.quotas.Release(&before.Usage)
	}
}

// countRoute adds a route to the indexes, or with -1 takes it out.
func (d *Driver) countRoute(r *gateway.Route, change int) {
	g := &d.gateways
	name, policy := g.byName.Add, g.byPolicy.Add
	if change < 0 {
		name, policy = g.byName.Remove, g.byPolicy.Remove
	}
	for _, n := range r.Names {
		name(n, r)
	}
	for _, p := range r.Policies {
		policy(p.Object, r)
		d.suspect(p.Object)
	}
	for _, id := range r.Hosts {
		if count(g.byHost, id, change) {
			d.records.Touch(object.Ref{Kind: hasRouteKind, Name: id})
		}
	}
	d.touchRoute(r)
	d.suspects[r.Object] = true
}

// count keeps no zero, and reports whether the key has come or gone.
func count[K comparable](counts map[K]int, key K, change int) bool {
	counts[key] += change
	if counts[key] == 0 {
		delete(counts, key)
		return true
	}
	return counts[key] == change
}

// touchRoute marks the hosts that a route has a part in, and those that ask who owns its names.
func (d *Driver) touchRoute(r *gateway.Route) {
	d.suspect(r.Object)
	for _, id := range r.Hosts {
		d.records.Mark(route.Key(route.KindHost, id))
	}
	for _, name := range r.Names {
		d.records.Touch(object.Ref{Kind: routesKind, Name: name})
	}
}

// updateStatus makes an object's status and problems, and reports whether the status has changed.
func (d *Driver) updateStatus(ref object.Ref) (problems []problem.Problem, changed bool) {
	g := &d.gateways
	var status *gateway.Status
	if r := g.routes[ref]; r != nil {
		var onHosts []problem.Problem
		for _, id := range r.Hosts {
			onHosts = append(onHosts, d.parts[route.Key(route.KindHost, id)].problemsOf(ref)...)
		}
		onHosts = problem.Sorted(onHosts)
		status, problems = r.Status(onHosts), append(r.Problems(), onHosts...)
	} else if parent := g.listeners.Parents[ref]; parent != nil {
		status, problems = parent.Status(func(s gateway.Section) int { return g.attached[s] }), parent.Problems()
	} else if ref.Kind == object.BackendTLSPolicy {
		status, problems = gateway.PolicyStatus(ref, g.byPolicy.Get(ref))
	}
	before := g.statuses[ref]
	if reflect.DeepEqual(before, status) {
		return problem.Sorted(problems), false
	}
	for change, of := range map[int]*gateway.Status{-1: before, 1: status} {
		for i := 0; of != nil && i < len(of.Attached); i++ {
			count(g.attached, of.Attached[i], change)
			d.suspect(of.Attached[i].Parent)
		}
	}
	g.statuses[ref] = status
	if status == nil {
		delete(g.statuses, ref)
	}
	return problem.Sorted(problems), true
}
