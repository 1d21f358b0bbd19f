package telemetry

import (
	"slices"

	"tidegate.dev/tidegate/internal/route"
)

// host is what the metrics keep of a route.Host.
type host struct {
	series []*series
	// certificate names the record that the host serves, if it has one of its own.
	certificate string
}

// seriesKey holds the labels that a route gives its requests.
type seriesKey struct {
	host, path, namespace, ingress, service string
}

// series is the counts of the routes that have one seriesKey.
type series struct {
	key seriesKey
	// id is never used again, since NGINX may still write lines for a route that has gone.
	id      uint32
	backend string
	// canary is the label of the cells that a canary served. It is no part of key, so adding one resets nothing.
	canary string
	cells  []*cell
}

// SetHost returns the number that NGINX must log for each of the host's routes. A route whose labels have not changed
// keeps its number and its counts; the series of the others go away.
func (m *Metrics) SetHost(h *route.Host) []uint32 {
	m.mu.Lock()
	defer m.mu.Unlock()

	before := map[seriesKey]*series{}
	if old := m.hosts[h.Name]; old != nil {
		for _, s := range old.series {
			before[s.key] = s
		}
	}
	next := &host{}
	if h.TLS != nil {
		next.certificate = h.TLS.Certificate
	}
	now := map[seriesKey]*series{}
	ids := make([]uint32, len(h.Routes))
	for i := range h.Routes {
		key, backend, canary := describe(h.Name, &h.Routes[i])
		s := now[key]
		if s == nil {
			if s = before[key]; s == nil {
				m.lastID++
				s = &series{key: key, id: m.lastID}
				m.series[s.id] = s
			}
			delete(before, key)
			now[key] = s
			next.series = append(next.series, s)
			s.backend = backend
			m.setCanary(s, canary)
		}
		ids[i] = s.id
	}
	for _, s := range before {
		m.forget(s)
	}
	m.hosts[h.Name] = next
	return ids
}

// DeleteHost takes away a host's series.
func (m *Metrics) DeleteHost(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if h := m.hosts[name]; h != nil {
		for _, s := range h.series {
			m.forget(s)
		}
		delete(m.hosts, name)
	}
}

func describe(hostName string, r *route.Route) (key seriesKey, backend, canary string) {
	key = seriesKey{host: hostName, path: r.Path, namespace: r.Source.Namespace, ingress: r.Source.Name}
	if r.Target != nil {
		key.service, backend = r.Target.Service, r.Target.Backend
	}
	if r.Canary != nil {
		// This is how ingress-nginx names an upstream.
		canary = r.Canary.Target.Namespace + "-" + r.Canary.Target.Service + "-" + r.Canary.Target.Port
	}
	return key, backend, canary
}

func (m *Metrics) setCanary(s *series, canary string) {
	if s.canary == canary {
		return
	}
	s.canary = canary
	m.labelSets -= len(s.cells)
	s.cells = slices.DeleteFunc(s.cells, func(c *cell) bool { return c.key.canary })
	m.labelSets += len(s.cells)
}

func (m *Metrics) forget(s *series) {
	m.labelSets -= len(s.cells)
	delete(m.series, s.id)
}
