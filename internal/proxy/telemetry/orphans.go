package telemetry

import "tidegate.dev/tidegate/internal/route"

// backendState is a set of reasons for which an Ingress can be an orphan.
type backendState uint8

const (
	noService backendState = 1 << iota
	noEndpoint
)

// SetBackend notes whether a backend can serve, for orphan_ingress. Nil deletes it.
func (m *Metrics) SetBackend(name string, b *route.Backend) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case b == nil:
		delete(m.backends, name)
	case b.Missing:
		m.backends[name] = noService
	case len(b.Endpoints) == 0 && b.External == nil:
		m.backends[name] = noEndpoint
	default:
		m.backends[name] = 0
	}
}

func (m *Metrics) orphans() map[route.Ref]backendState {
	m.mu.Lock()
	defer m.mu.Unlock()
	states := map[route.Ref]backendState{}
	for _, h := range m.hosts {
		for i, s := range h.series {
			if s.key.ingress == "" || h.backends[i] == "" {
				continue
			}
			state, known := m.backends[h.backends[i]]
			if !known {
				state = noEndpoint
			}
			states[route.Ref{Namespace: s.key.namespace, Name: s.key.ingress}] |= state
		}
	}
	return states
}

func (m *Metrics) writeOrphans(out *exposition) {
	out.family("orphan_ingress", "gauge", "1 if a path of the Ingress has no Service, or no ready endpoint.")
	l := m.identity.text()
	shared := len(l)
	for source, state := range m.orphans() {
		write := func(kind string, reason backendState) {
			l = l[:shared].with("ingress", source.Name, "namespace", source.Namespace, "type", kind)
			out.count("", l, "", int64(state&reason/reason))
		}
		write("no-service", noService)
		write("no-endpoint", noEndpoint)
	}
}
