package telemetry

import (
	"iter"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// inFlightLife ends the count of a worker that has died. A living one reports four times a second, and less often when it is saturated.
const inFlightLife = 5 * time.Second

// inFlight has each worker's latest count of its requests in progress, by its process id.
type inFlight map[uint32]*workerFlight

type workerFlight struct {
	at     time.Time
	counts []flight
}

// flight is some requests of one series at one endpoint. Those that have no endpoint yet, or one from a name, have zero.
type flight struct{ series, endpoint, count uint32 }

func (f inFlight) take(r *report, now time.Time) {
	pid := r.number(atWorker)
	if f[pid] == nil {
		for other, worker := range f {
			if now.Sub(worker.at) > inFlightLife {
				delete(f, other)
			}
		}
		f[pid] = &workerFlight{}
	}
	worker := f[pid]
	worker.at = now
	if count := r.number(atCount); count == 0 {
		worker.counts = worker.counts[:0]
	} else {
		worker.counts = append(worker.counts, flight{r.number(atSeries), r.number(atEndpoint), count})
	}
}

func (f inFlight) all(now time.Time) iter.Seq[flight] {
	return func(yield func(flight) bool) {
		for _, worker := range f {
			if now.Sub(worker.at) > inFlightLife {
				continue
			}
			for _, some := range worker.counts {
				if !yield(some) {
					return
				}
			}
		}
	}
}

type serviceKey struct{ namespace, name string }

func serviceOf(backend string) serviceKey {
	namespace, name, _ := route.SplitBackend(backend)
	return serviceKey{namespace, name}
}

// inFlightByService has a zero for each Service whose rule has had a request, so that an average over time counts the idle moments.
func (m *Metrics) inFlightByService() map[serviceKey]int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := map[serviceKey]int64{}
	for _, a := range m.activities {
		if a.total.Requests > 0 {
			counts[serviceOf(a.backend)], counts[serviceOf(a.canaryBackend)] = 0, 0
		}
	}
	for some := range m.inFlight.all(time.Now()) {
		backend := m.activityNumbered(some.series).backend
		if endpoint, known := m.endpoints.Status(some.endpoint); known {
			backend = endpoint.Backend
		}
		counts[serviceOf(backend)] += int64(some.count)
	}
	delete(counts, serviceKey{})
	return counts
}

func (m *Metrics) writeInFlight(out *exposition) {
	out.ownFamily("requests_in_flight", "gauge", "Requests for a Service that have begun and not ended, WebSockets included.")
	l := m.identity.text()
	shared := len(l)
	for service, count := range m.inFlightByService() {
		l = l[:shared].with("namespace", service.namespace, "service", service.name)
		out.count("", l, "", count)
	}
}
