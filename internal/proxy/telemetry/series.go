package telemetry

import (
	"cmp"
	"slices"

	"tidegate.dev/tidegate/internal/route"
)

// host is what the metrics keep of a route.Host.
type host struct {
	activities []*activity
	series     []*series
	// backends has the first backend of each, if an Ingress gave it.
	backends []string
	// certificate names the record that the host serves, if it has one of its own.
	certificate string
}

// seriesKey holds the labels that a rule gives its requests.
type seriesKey struct {
	host, path, namespace, ingress, service string
}

// series is the counts of the rules that have one seriesKey, whatever their tables and their kinds. Two series with the same
// labels would fail a scrape.
type series struct {
	key seriesKey
	// hosts is how many have it.
	hosts int
	// canary is the label of the cells that a canary served. It is no part of key, so adding one resets nothing.
	canary string
	cells  []*cell
	// shed counts the requests that were over their share of each of the resources.
	shed       [len(resources)]int64
	activities []*activity
}

// SetHost returns the number that NGINX must report for each of the host's routes. A rule whose labels have not changed
// keeps its number and its counts; the series of the others go away.
func (m *Metrics) SetHost(h *route.Host) []uint32 {
	m.mu.Lock()
	defer m.mu.Unlock()

	next := &host{}
	if h.TLS != nil {
		next.certificate = h.TLS.Certificate
	}
	places := map[*series]int{}
	described := map[*series]bool{}
	counted := map[*activity]bool{}
	ids := make([]uint32, len(h.Rules))
	for i := range h.Rules {
		r := &h.Rules[i]
		if r.IsImplied() && r.Source == (route.Ref{}) {
			continue // It is counted with the requests that have no rule.
		}
		key, backend, canary := describe(h.Name, r)
		s := m.seriesOf(key)
		if _, has := places[s]; !has {
			places[s] = len(next.series)
			next.series, next.backends = append(next.series, s), append(next.backends, "")
			s.hosts++
		}
		if isIngress := cmp.Or(r.Source.Kind, "Ingress") == "Ingress"; isIngress && !described[s] {
			described[s], next.backends[places[s]] = true, backend
			m.setCanary(s, canary)
		}
		a := m.activityOf(s, r.Source)
		if !counted[a] {
			counted[a], next.activities = true, append(next.activities, a)
			a.hosts++
			a.setBackends(r)
		}
		ids[i] = a.id
	}
	m.release(m.hosts[h.ID()])
	m.hosts[h.ID()] = next
	return ids
}

// SetBackends is SetHost with a further number for each later backend of a rule, which is counted under its own Service. A
// canary has none, since ingress-nginx counts it under the main one.
func (m *Metrics) SetBackends(h *route.Host) [][]uint32 {
	counted := *h
	counted.Rules = slices.Clip(h.Rules)
	var owners []int
	for i := range h.Rules {
		r := &h.Rules[i]
		for j := 1; j < len(r.Backends) && r.Backends[j].Canary == (route.Ref{}); j++ {
			counted.Rules, owners = append(counted.Rules, *r), append(owners, i)
			counted.Rules[len(counted.Rules)-1].Backends = r.Backends[j : j+1]
		}
	}
	all, byRule := m.SetHost(&counted), make([][]uint32, len(h.Rules))
	for i := range byRule {
		byRule[i] = all[i : i+1 : i+1]
	}
	for i, owner := range owners {
		byRule[owner] = append(byRule[owner], all[len(h.Rules)+i])
	}
	return byRule
}

func (m *Metrics) seriesOf(key seriesKey) *series {
	if m.byKey[key] == nil {
		m.byKey[key] = &series{key: key}
	}
	return m.byKey[key]
}

// release forgets the series that no other host has. h may be nil.
func (m *Metrics) release(h *host) {
	h = cmp.Or(h, &host{})
	for _, a := range h.activities {
		a.hosts--
	}
	for _, s := range h.series {
		if s.hosts--; s.hosts == 0 {
			m.forget(s)
		}
	}
}

// DeleteHost takes away a host's series.
func (m *Metrics) DeleteHost(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.release(m.hosts[id])
	delete(m.hosts, id)
}

func describe(hostName string, r *route.Rule) (key seriesKey, backend, canary string) {
	key = seriesKey{host: hostName, path: cmp.Or(r.Label, r.Path), namespace: r.Source.Namespace, ingress: cmp.Or(r.CountedAs, r.Source.Name)}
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
	for _, a := range s.activities {
		delete(m.activities, a.id)
	}
	delete(m.byKey, s.key)
}
