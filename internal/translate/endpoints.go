package translate

import (
	"cmp"
	"slices"
	"sync"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/object"
)

// endpoints are the backends' records. They are made from Services and EndpointSlices alone, and have a lock of their
// own, so that they wait for no Secret and no host.
type endpoints struct {
	mu sync.Mutex
	records
	resolver *backend.Resolver
}

func (e *endpoints) touch(ref object.Ref) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Touch(ref)
}

// FlushEndpoints is Touch and Flush for the backends alone. It never publishes at the same time as Flush
// does. A Service still has to be given to Touch, since a host may read it too.
func (d *Driver) FlushEndpoints(changed []object.Ref, publish func(route.Delta)) {
	e := &d.endpoints
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, ref := range changed {
		e.Touch(ref)
	}
	publish(d.makeBackends(route.Delta{}, nil))
}

// joinEndpoints publishes a delta with the backends that it needs. wanted has those that have gained their first user, or lost their last.
func (d *Driver) joinEndpoints(wanted map[string]bool, delta route.Delta, publish func(route.Delta)) {
	e := &d.endpoints
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.resolver != d.fleet.Backends {
		e.resolver = d.fleet.Backends
		e.markAll()
	}
	for key := range wanted {
		e.Mark(key)
	}
	publish(d.makeBackends(delta, wanted))
}

func (d *Driver) makeBackends(delta route.Delta, wanted map[string]bool) route.Delta {
	e := &d.endpoints
	for key := range e.TakeStale() {
		var value *route.Backend
		r := &watcher{source: d.source}
		if want, changed := wanted[key]; want || !changed {
			_, name := route.SplitKey(key)
			value = &route.Backend{}
			_ = d.protect(func() { value = e.resolver.Record(name, r) }) // After a panic it has no endpoints.
		}
		set(e.records, key, value, &delta)
		e.SetReads(key, r.reads)
	}
	slices.SortFunc(delta.Put, func(a, b route.Record) int { return cmp.Compare(a.Key, b.Key) })
	slices.Sort(delta.Delete)
	return delta
}
