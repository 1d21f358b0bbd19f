package telemetry

import (
	"context"
	"maps"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/proxy/health"
)

const (
	// recordingLife is how long rates are recorded after the last call of Traffic.
	recordingLife = 15 * time.Second
	// reportLag is how late a report can be: a worker writes every 50 ms, and the reader rests for up to 100 ms.
	reportLag = 200 * time.Millisecond
)

// recording has the requests of each of the last seconds, by the time at which NGINX ended them. So a rate is exact, however
// the reports are batched.
type recording struct {
	// start is in milliseconds since 1970. Second n begins n seconds after it.
	start   int64
	seconds map[int64]*second
	end     *time.Timer
}

// second has tallies by the IDs of series and of endpoints.
type second struct{ series, endpoints map[uint32]*tally }

type tally struct {
	counts  live.Counts[uint32]
	latency live.Latency
}

func tallyOf(tallies map[uint32]*tally, id uint32) *tally {
	if tallies[id] == nil {
		tallies[id] = &tally{}
	}
	return tallies[id]
}

func (t *tally) count(status int, millis int64) {
	t.counts.Count(status)
	t.latency.Observe(millis)
}

func (rec *recording) take(a *activity, r *report) {
	// The difference of the lower 32 bits is right for 24 days, and Traffic starts a new recording before that.
	since := int64(int32(r.number(atTime) - uint32(rec.start)))
	if since < 0 || r.has(isPending) {
		return
	}
	number := since / 1000
	now := rec.seconds[number]
	if now == nil {
		maps.DeleteFunc(rec.seconds, func(n int64, _ *second) bool { return n < number-live.MaxSeconds-1 })
		now = &second{map[uint32]*tally{}, map[uint32]*tally{}}
		rec.seconds[number] = now
	}
	ofSeries := tallyOf(now.series, a.id)
	if r.has(isRequest) {
		ofSeries.count(r.status(atStatus), r.millis(atDuration))
	}
	if id := r.number(atEndpoint); id != 0 {
		ofEndpoint := tallyOf(now.endpoints, id)
		ofEndpoint.count(r.status(atAttemptStatus), r.millis(atWaited))
		if r.has(isRetried) {
			ofSeries.counts.Retries++
			ofEndpoint.counts.Retries++
		}
	}
}

// record keeps the recording going, and says how long it takes until its first second is whole.
func (m *Metrics) record(now time.Time) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	rec := m.recording
	if rec == nil || now.Before(time.UnixMilli(rec.start)) || now.Sub(time.UnixMilli(rec.start)) > 20*24*time.Hour {
		rec = &recording{start: now.UnixMilli(), seconds: map[int64]*second{}}
		rec.end = time.AfterFunc(recordingLife, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			if m.recording == rec {
				m.recording = nil
			}
		})
		m.recording = rec
	}
	rec.end.Reset(recordingLife)
	return time.UnixMilli(rec.start).Add(time.Second + reportLag).Sub(now)
}

// Traffic gives the pod's, with the rates of up to that many seconds.
func (m *Metrics) Traffic(ctx context.Context, seconds int) (live.Traffic, error) {
	select {
	case <-time.After(m.record(time.Now())):
	case <-ctx.Done():
		return live.Traffic{}, ctx.Err()
	}
	return live.MergeTraffic(m.trafficAt(time.Now(), seconds)), nil
}

func (m *Metrics) trafficAt(now time.Time, seconds int) live.Traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	var whole int64
	if m.recording != nil {
		whole = max(now.Add(-reportLag).UnixMilli()-m.recording.start, 0) / 1000
	}
	window := min(int64(seconds), whole)
	ofSeries, ofEndpoints := figuresByID{}, figuresByID{}
	for number := whole - window; number < whole; number++ {
		if one := m.recording.seconds[number]; one != nil {
			ofSeries.add(one.series, window)
			ofEndpoints.add(one.endpoints, window)
		}
	}
	for some := range m.inFlight.all(now) {
		ofSeries.of(m.activityNumbered(some.series).id).InFlight += int(some.count)
		ofEndpoints.of(some.endpoint).InFlight += int(some.count)
	}

	traffic := live.Traffic{Coverage: live.Coverage{Pods: 1}, Seconds: int(window)}
	hasEjected := map[string]bool{}
	for _, e := range m.endpoints.Statuses(func(e health.Status) bool { return e.Total.Requests > 0 || ofEndpoints[e.ID] != nil }) {
		row := live.EndpointTraffic{Backend: e.Backend, Pod: e.Pod, Address: e.HostPort(), Figures: *ofEndpoints.of(e.ID), Health: e.Health, Ejections: e.Ejections}
		row.Total = e.Total
		traffic.Endpoints = append(traffic.Endpoints, row)
		hasEjected[e.Backend] = hasEjected[e.Backend] || e.Health.IsEjected()
	}
	for _, a := range append(slices.Collect(maps.Values(m.activities)), &m.unrouted) {
		if a.hosts == 0 || a.total.Requests == 0 && ofSeries[a.id] == nil {
			continue
		}
		row := live.RouteTraffic{Host: a.key.host, Source: a.source, Figures: *ofSeries.of(a.id)}
		row.Total = a.total
		row.Backends = slices.DeleteFunc([]string{a.backend, a.canaryBackend}, func(name string) bool { return !hasEjected[name] })
		traffic.Routes = append(traffic.Routes, row)
	}
	return traffic
}

type figuresByID map[uint32]*live.Figures

func (f figuresByID) of(id uint32) *live.Figures {
	if f[id] == nil {
		f[id] = &live.Figures{}
	}
	return f[id]
}

// add takes one second of a window.
func (f figuresByID) add(tallies map[uint32]*tally, window int64) {
	rate := func(count uint32) float64 { return float64(count) / float64(window) }
	for id, t := range tallies {
		c := t.counts
		f.of(id).Add(live.Figures{
			PerSecond: live.Counts[float64]{Requests: rate(c.Requests), ClientErrors: rate(c.ClientErrors), Errors: rate(c.Errors), Retries: rate(c.Retries)},
			Latency:   t.latency,
		})
	}
}
