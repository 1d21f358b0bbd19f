package telemetry

import (
	"cmp"

	"tidegate.dev/tidegate/internal/route"
)

// host is what the metrics keep of a route.Host.
type host struct {
	series []*series
	// certificate names the record that the host serves, if it has one of its own.
	certificate string
}

// seriesKey holds the labels that a rule gives its requests.
type seriesKey struct {
	host, path, namespace, ingress, service string
}

// series is the counts of the rules that have one seriesKey.
type series struct {
	key seriesKey
	// id is never used again, since NGINX may still report requests of a rule that has gone.
	id      uint32
	backend string
	// canary is the label of the cells that a canary served. It is no part of key, so adding one resets nothing.
	canary string
	cells  []*cell
	// shed counts the requests that were over their share of each of the resources.
	shed [len(resources)]int64
}

// SetHost returns the number that NGINX must report for each of the host's routes. A rule whose labels have not changed
// keeps its number and its counts; the series of the others go away.
func (m *Metrics) SetHost(h *route.Host) []uint32 {
	m.mu.Lock()
	defer m.mu.Unlock()

	before := map[seriesKey]*series{}
	if old := m.hosts[h.ID()]; old != nil {
		for _, s := range old.series {
			before[s.key] = s
		}
	}
	next := &host{}
	if h.TLS != nil {
		next.certificate = h.TLS.Certificate
	}
	now := map[seriesKey]*series{}
	ids := make([]uint32, len(h.Rules))
	for i := range h.Rules {
		if r := &h.Rules[i]; r.IsImplied() && r.Source == (route.Ref{}) {
			continue // It is counted with the requests that have no rule.
		}
		key, backend, canary := describe(h.Name, &h.Rules[i])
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
	m.hosts[h.ID()] = next
	return ids
}

// DeleteHost takes away a host's series.
func (m *Metrics) DeleteHost(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if h := m.hosts[id]; h != nil {
		for _, s := range h.series {
			m.forget(s)
		}
		delete(m.hosts, id)
	}
}

func describe(hostName string, r *route.Rule) (key seriesKey, backend, canary string) {
	key = seriesKey{host: hostName, path: cmp.Or(r.Label, r.Path), namespace: r.Source.Namespace, ingress: r.Source.Name}
	if len(r.Backends) > 0 {
		key.service, backend = r.Backends[0].Service, r.Backends[0].Backend
	}
	for _, b := range r.Backends {
		if b.Canary != (route.Ref{}) {
			canary = b.Namespace + "-" + b.Service + "-" + b.Port // This is how ingress-nginx names an upstream.
		}
	}
	return key, backend, canary
}

func (m *Metrics) setCanary(s *series, canary string) {
	if s.canary == canary {
		return
	}
	s.canary = canary
	m.labelSets.remove(s, func(c *cell) bool { return c.key.canary })
}

func (m *Metrics) forget(s *series) {
	m.labelSets.remove(s, func(*cell) bool { return true })
	delete(m.series, s.id)
}
