// Package health decides how much traffic each endpoint gets, from what became of the attempts that it was sent.
// It is pure: the time is passed in, and the load balancer in Lua only follows the weights.
//
// An endpoint is judged against its peers and never against a fixed bar, so a Service that is slow or failing as a whole
// loses no endpoint.
package health

import (
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// Attempt is the outcome of one attempt, or the news that it is still waiting.
type Attempt struct {
	// Endpoint is the ID of a Standing.
	Endpoint uint32
	// Status is the endpoint's, or NGINX's 502 or 504 for it. It is zero without a response.
	Status int
	// Waited is the time until the response's headers, or until now. Reported is how much of it was told before.
	Waited, Reported time.Duration
	// Pending says that it goes on, and so will be told again.
	Pending bool
	// Pinned says that a hash or a cookie chose the endpoint, so that its requests are not like those of its peers.
	Pinned bool
	// Probe says that it was sent to try an ejected endpoint.
	Probe bool
	// Retried says that another attempt followed.
	Retried bool
	// Repeated says that the same session has just failed there, so that this failure is no further evidence.
	Repeated bool
}

// Reason says why an endpoint is ejected.
type Reason string

// The reasons. An endpoint that hangs is slow until its requests time out.
const (
	Failing Reason = "failing"
	Slow    Reason = "slow"
)

// Standing is an endpoint with the share that it gets.
type Standing struct {
	route.Endpoint
	ID uint32
	// Weight is from 0 to 1. It is 1 for the best of a backend, and 0 for one that is ejected or that a nearer one replaces.
	Weight  float64
	Ejected Reason
	// Probe, if not zero, numbers the one request that an ejected endpoint should get next.
	Probe uint32
	// Ejections counts since the endpoint joined.
	Ejections int
}

// Tracker follows every backend of a proxy. It is not safe for concurrent use.
type Tracker struct {
	place     route.Place
	backends  map[string]*backend
	endpoints map[uint32]*endpoint
	// watched are the backends whose weights may change with time.
	watched map[*backend]bool
	// IDs are never used again, since an attempt may outlast its endpoint.
	lastID uint32
}

// New is for a proxy at the place.
func New(place route.Place) *Tracker {
	return &Tracker{place: place, backends: map[string]*backend{}, endpoints: map[uint32]*endpoint{}, watched: map[*backend]bool{}}
}

// Set gives a backend's endpoints, or with nil removes it. Those that it had before keep their past.
func (t *Tracker) Set(name string, record *route.Backend, now time.Time) {
	b := t.backends[name]
	if b == nil {
		b = &backend{name: name}
		t.backends[name] = b
	}
	type key struct {
		address, pod string
		port         int
	}
	known := make(map[key]*endpoint, len(b.endpoints))
	for _, e := range b.endpoints {
		known[key{e.Address, e.Pod, e.Port}] = e
		delete(t.endpoints, e.ID)
	}
	if record == nil {
		delete(t.backends, name)
		delete(t.watched, b)
		return
	}
	b.endpoints = nil
	for _, given := range t.place.Reachable(record) {
		e := known[key{given.Address, given.Pod, given.Port}]
		if e == nil {
			t.lastID++
			e = &endpoint{Standing: Standing{ID: t.lastID}, backend: b}
			if len(known) > 0 {
				e.warmSince = now
			}
		}
		e.Endpoint, t.endpoints[e.ID] = given, e
		b.endpoints = append(b.endpoints, e)
	}
	t.review(b, now)
}

// SetZone tells the proxy's own zone. The next Review names the backends for which that matters.
func (t *Tracker) SetZone(zone string) {
	if t.place.Zone != zone {
		t.place.Zone = zone
		for _, b := range t.backends {
			t.watched[b] = true
		}
	}
}

// Observe takes note of an attempt.
func (t *Tracker) Observe(a Attempt, now time.Time) {
	e := t.endpoints[a.Endpoint]
	if e == nil {
		return
	}
	e.count(a)
	if len(e.backend.endpoints) > 1 && !a.Repeated && e.observe(a, now) {
		t.watched[e.backend] = true
	}
}

// Review draws conclusions, and names the backends whose standings have changed. It wants to be called a few times a second.
func (t *Tracker) Review(now time.Time) (changed []string) {
	for b := range t.watched {
		if t.review(b, now) {
			changed = append(changed, b.name)
		}
	}
	slices.Sort(changed)
	return changed
}

func (t *Tracker) review(b *backend, now time.Time) (changed bool) {
	before := t.Standings(b.name)
	b.judge(now)
	if settled := b.weigh(t.place, now); settled {
		delete(t.watched, b)
	} else {
		t.watched[b] = true
	}
	return !slices.EqualFunc(before, b.endpoints, func(old Standing, e *endpoint) bool {
		return old.Weight == e.Weight && old.Ejected == e.Ejected && old.Probe == e.Probe
	})
}

// Standings are those of one backend, in the order of its record.
func (t *Tracker) Standings(name string) []Standing {
	b := t.backends[name]
	if b == nil {
		return nil
	}
	list := make([]Standing, len(b.endpoints))
	for i, e := range b.endpoints {
		list[i] = e.Standing
	}
	return list
}
