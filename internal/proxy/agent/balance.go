//go:build linux

package agent

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"tidegate.dev/tidegate/internal/proxy/health"
	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/route"
)

// reviewInterval is how often the weights of endpoints may change.
const reviewInterval = 250 * time.Millisecond

// balance has the health of the endpoints. Its lock is held only briefly, so that NGINX's reports are always read.
type balance struct {
	mu      sync.Mutex
	tracker *health.Tracker
}

// set gives the backend as Lua reads it, or nil for one that is gone.
func (b *balance) set(name string, backend *route.Backend) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tracker.Set(name, backend, time.Now()); backend == nil {
		return nil
	}
	return nginx.BackendRecord(backend.External, b.tracker.Standings(name))
}

func (b *balance) setZone(zone string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tracker.SetZone(zone)
}

// Observe implements telemetry.Endpoints.
func (b *balance) Observe(attempts []health.Attempt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	for _, attempt := range attempts {
		b.tracker.Observe(attempt, now)
	}
}

// Status implements telemetry.Endpoints.
func (b *balance) Status(id uint32) (health.Status, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.tracker.Status(id)
}

// Statuses implements telemetry.Endpoints.
func (b *balance) Statuses(wanted func(health.Status) bool) (list []health.Status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for status := range b.tracker.Statuses() {
		if wanted(status) {
			list = append(list, status)
		}
	}
	return list
}

// review gives the backends whose weights have changed, by name.
func (b *balance) review() map[string][]health.Standing {
	b.mu.Lock()
	defer b.mu.Unlock()
	changed := map[string][]health.Standing{}
	for _, name := range b.tracker.Review(time.Now()) {
		changed[name] = b.tracker.Standings(name)
	}
	return changed
}

// keepBalance gives NGINX the weights as they change, until ctx ends.
func (a *Agent) keepBalance(ctx context.Context) {
	ticker := time.NewTicker(reviewInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			a.reweigh(ctx)
		}
	}
}

func (a *Agent) reweigh(ctx context.Context) {
	a.lane.mu.Lock()
	defer a.lane.mu.Unlock()
	var changes nginx.Changes
	for name, standings := range a.balance.review() {
		a.replaceInLane(&changes, route.Key(route.KindBackend, name), nginx.BackendRecord(nil, standings))
	}
	a.sendLane(ctx, &changes)
}

func endpointDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("tidegate_endpoint_"+name, help, append([]string{"namespace", "service", "port", "pod", "address"}, labels...), nil)
}

var (
	ejectedDesc   = endpointDesc("ejected", "1 while an endpoint is ejected and receives only probe requests.", "reason")
	ejectionsDesc = endpointDesc("ejections_total", "Number of times that an endpoint was ejected. Absent until the first ejection.")
	weightDesc    = endpointDesc("weight", "Fraction of its normal traffic that an endpoint receives while it is slow or new.")
)

// Describe implements prometheus.Collector.
func (*balance) Describe(out chan<- *prometheus.Desc) {
	out <- ejectedDesc
	out <- ejectionsDesc
	out <- weightDesc
}

// Collect implements prometheus.Collector. An endpoint with nothing to tell has no series.
func (b *balance) Collect(out chan<- prometheus.Metric) {
	for _, e := range b.Statuses(func(e health.Status) bool { return e.Ejections > 0 || 0 < e.Weight && e.Weight < 1 }) {
		namespace, service, port := route.SplitBackend(e.Backend)
		labels := []string{namespace, service, port, e.Pod, e.HostPort()}
		tell := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, more ...string) {
			if metric, err := prometheus.NewConstMetric(desc, kind, value, append(labels, more...)...); err == nil {
				out <- metric
			}
		}
		if e.Ejections > 0 {
			tell(ejectionsDesc, prometheus.CounterValue, float64(e.Ejections))
		}
		if e.Ejected != "" {
			tell(ejectedDesc, prometheus.GaugeValue, 1, string(e.Ejected))
		} else if 0 < e.Weight && e.Weight < 1 {
			tell(weightDesc, prometheus.GaugeValue, e.Weight)
		}
	}
}
