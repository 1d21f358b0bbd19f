package telemetry

import (
	"encoding/binary"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/live"
)

func failedAttempt(series uint32) *report {
	r := served(series, 502, "GET").with(atHeader, absent)
	binary.NativeEndian.PutUint16(r[atAttemptStatus:], 502)
	r[atAttemptCause] = 1
	return r
}

func TestOnlyAnErrorThatLastsIsAFault(t *testing.T) {
	for name, c := range map[string]struct {
		// Each second has 100 requests, and so many errors in the seconds from `from` until `to`.
		errors, from, to, until int
		isFault                 bool
	}{
		"an outage":                  {100, 0, 12, 12, true},
		"one pod of ten":             {10, 0, 12, 12, true},
		"a rollout's few seconds":    {100, 0, 4, 20, false},
		"a trickle":                  {1, 0, 60, 60, false},
		"an outage that has passed":  {100, 0, 30, 100, false},
		"an outage after a long day": {100, 1000, 1012, 1012, true},
	} {
		m, start := New(identity, noEndpoints{}), time.Now()
		id := m.SetHost(shop("/"))[0]
		for second := range c.until {
			for i := range 100 {
				r := served(id, 200, "GET")
				if i < c.errors && c.from <= second && second < c.to {
					r = failedAttempt(id)
				}
				m.count(r[:], nil, start.Add(time.Duration(second)*time.Second))
			}
		}
		faults := m.Faults(start.Add(time.Duration(c.until) * time.Second))
		if isFault := len(faults) == 1 && faults[0].Cause == live.ConnectFailed; isFault != c.isFault || len(faults) > 1 {
			t.Errorf("%s gives %+v", name, faults)
		}
	}
}

func TestRatesGoByTheTimeAtWhichRequestsEnded(t *testing.T) {
	m, start := New(identity, noEndpoints{}), time.Now()
	id := m.SetHost(shop("/"))[0]
	m.take(served(id, 200, "GET"))
	if m.recording != nil {
		t.Fatal("rates are recorded though nobody watches")
	}
	m.record(start)
	// 40 requests a second for 20 s and 200 for the next 5, all read at once.
	for millis := 0; millis < 25_000; millis += 5 {
		if millis%25 == 0 || millis >= 20_000 {
			m.take(served(id, 200, "GET").with(atTime, int(start.UnixMilli())+millis))
		}
	}
	for seconds, want := range map[int]float64{1: 200, 5: 200, 10: 120} {
		traffic := m.trafficAt(start.Add(25500*time.Millisecond), seconds)
		if row := traffic.Routes[0]; traffic.Seconds != seconds || row.PerSecond.Requests != want || row.Total.Requests != 1801 {
			t.Errorf("over %d s: %+v", seconds, traffic)
		}
	}
	if kept := len(m.recording.seconds); kept > live.MaxSeconds+2 {
		t.Errorf("%d seconds are kept", kept)
	}
}

func TestADeadWorkerHasNothingInFlight(t *testing.T) {
	flights, now := inFlight{}, time.Now()
	for worker, at := range []time.Time{now.Add(-time.Minute), now, now} {
		for _, count := range []int{0, 7, 0, 2} {
			flights.take(new(report).with(atWorker, worker).with(atCount, count), at)
		}
	}
	var sum uint32
	for some := range flights.all(now) {
		sum += some.count
	}
	if sum != 4 || len(flights) != 2 {
		t.Errorf("%d are in flight at %d workers", sum, len(flights))
	}
}

func TestAnIngressAndItsRouteShareMetricsButNotTraffic(t *testing.T) {
	m, h := New(identity, noEndpoints{}), shop("/", "/")
	h.Rules[0].Source.Kind, h.Rules[1].Source.Kind = "Ingress", "HTTPRoute"
	ids := m.SetHost(h)
	m.take(served(ids[0], 200, "GET"))
	m.take(failedAttempt(ids[1]))
	for i, rule := range h.Rules {
		if errors := m.Errors(rule.Source, h.Name, []string{"/"}); len(errors) != i {
			t.Errorf("%s has the errors %+v", rule.Source, errors)
		}
	}
	if rows := m.trafficAt(time.Now(), 1).Routes; len(rows) != 2 {
		t.Errorf("the rows are %+v", rows)
	}

	h.Rules = h.Rules[1:]
	m.SetHost(h)
	m.take(served(ids[0], 200, "GET")) // It began before the Ingress was deleted.
	expect(t, m, "requests", "ingress status", "shop|200|2", "shop|502|1")
	if rows := m.trafficAt(time.Now(), 1).Routes; len(rows) != 1 || rows[0].Source.Kind != "HTTPRoute" {
		t.Errorf("without the Ingress, the rows are %+v", rows)
	}
}
