package telemetry

import "strconv"

// maxStatus is the highest of three digits, which a backend may send.
const maxStatus = 999

// absent stands for a time that a request does not have.
const absent = -1

// methods are the values of the label "method". Clients can send any word, so the rest share the first.
var methods = [...]string{"invalid_method", "GET", "POST", "HEAD", "PUT", "DELETE", "PATCH", "OPTIONS", "CONNECT", "TRACE", ""}

const noMethod = uint8(len(methods) - 1)

func (m *Metrics) countRequest(s *series, r *report) {
	for i, flag := range [len(resources)]uint16{lackedCPU, lackedConnections} {
		if r.has(flag) {
			s.shed[i]++
		}
	}
	key, values := r.request()
	key.canary = key.canary && s.canary != ""
	m.cell(s, key).observe(&values)
}

func (m *Metrics) cell(s *series, key cellKey) *cell {
	for _, c := range s.cells {
		if c.key == key {
			return c
		}
	}
	if s == &m.overflow {
		s.cells = append(s.cells, &cell{key: key})
		return s.cells[len(s.cells)-1]
	}
	if c := m.labelSets.add(s, key); c != nil {
		return c
	}
	return m.cell(&m.overflow, cellKey{status: key.status, method: noMethod})
}

// labelSet points at a cell and its labels. Only the counts change, under Metrics.mu.
type labelSet struct {
	series *seriesKey
	cell   *cell
	canary string
}

func (m *Metrics) listLabelSets() []labelSet {
	m.mu.Lock()
	defer m.mu.Unlock()
	sets := make([]labelSet, 0, m.labelSets.count+len(m.overflow.cells))
	add := func(s *series) {
		for _, c := range s.cells {
			set := labelSet{series: &s.key, cell: c}
			if c.key.canary {
				set.canary = s.canary
			}
			sets = append(sets, set)
		}
	}
	add(m.unrouted.series)
	add(&m.overflow)
	for _, s := range m.byKey {
		add(s)
	}
	return sets
}

// writeRequests holds the lock for one cell at a time, so a slow scraper never stops NGINX's pipe from being read.
func (m *Metrics) writeRequests(out *exposition) {
	sets := m.listLabelSets()
	l := m.identity.text()
	shared := len(l)
	var statuses [maxStatus + 1]string
	var c cell
	each := func(write func()) {
		for _, set := range sets {
			if out.err != nil {
				return
			}
			m.mu.Lock()
			c = *set.cell
			m.mu.Unlock()
			if statuses[c.key.status] == "" {
				statuses[c.key.status] = strconv.Itoa(int(c.key.status))
			}
			s := set.series
			l = l[:shared].with("canary", set.canary, "host", s.host, "ingress", s.ingress, "method", methods[c.key.method],
				"namespace", s.namespace, "path", s.path, "service", s.service, "status", statuses[c.key.status])
			write()
		}
	}
	out.family("requests", "counter", "Total number of completed requests.")
	each(func() { out.count("", l, "", int64(c.requests)) })
	for i := range histograms {
		out.family(histograms[i].name, "histogram", histograms[i].help)
		each(func() { c.write(out, i, l) })
	}
}
