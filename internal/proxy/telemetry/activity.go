package telemetry

import (
	"slices"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/route"
)

// activity is one object's part of a series, for live data. An Ingress and the route that replaces it share their series, so
// that dashboards go on, but each has its own traffic and errors.
type activity struct {
	*series
	// id is what NGINX reports. It is never used again, since NGINX may still report requests of a rule that has gone.
	id     uint32
	source route.Ref
	// hosts is how many have it. With none it only takes those late reports.
	hosts int
	// backend and canaryBackend are those of its first rule.
	backend, canaryBackend string
	// total goes on counting where the cap on label sets leaves the series no cell.
	total  live.Counts[uint64]
	errors []recentError
}

func (m *Metrics) activityOf(s *series, source route.Ref) *activity {
	if at := slices.IndexFunc(s.activities, func(a *activity) bool { return a.source == source }); at >= 0 {
		return s.activities[at]
	}
	s.activities = slices.DeleteFunc(s.activities, func(a *activity) bool {
		if a.hosts == 0 {
			delete(m.activities, a.id)
		}
		return a.hosts == 0
	})
	m.lastID++
	a := &activity{series: s, id: m.lastID, source: source}
	s.activities, m.activities[a.id] = append(s.activities, a), a
	return a
}

func (a *activity) setBackends(r *route.Rule) {
	a.backend, a.canaryBackend = "", ""
	for i, b := range r.Backends {
		if i == 0 {
			a.backend = b.Backend
		} else if b.Canary != (route.Ref{}) {
			a.canaryBackend = b.Backend
		}
	}
}

// activityNumbered gives that of the requests with no rule for a number that is not known.
func (m *Metrics) activityNumbered(id uint32) *activity {
	if a := m.activities[id]; a != nil {
		return a
	}
	return &m.unrouted
}
