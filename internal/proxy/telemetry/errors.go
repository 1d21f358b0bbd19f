package telemetry

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/proxy/health"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// An error lasts once it has made up faultShare of its rule's requests in faultPeriods periods in a row, each of at least
	// faultPeriod. So a rollout's few failures make no Event, and neither does a trickle on a busy route.
	faultShare, faultPeriods, faultPeriod = 0.05, 2, 5 * time.Second
	// faultLife is how long it then lasts without occurring again.
	faultLife = time.Minute
	// maxFaults bounds one response to the operator.
	maxFaults = 500

	statusClientClosed = 499
)

// recentError counts one cause at one backend.
type recentError struct {
	cause   live.Cause
	backend string
	// status and endpoint are of the latest.
	status   int
	endpoint route.Endpoint
	last     time.Time
	// count and retried are since it has begun, after a pause of live.ErrorLife. total never starts again.
	count, retried, total uint64

	// The present period began at periodStart, with these counts of the error and of the series' requests.
	periodStart                 time.Time
	periodCount, periodRequests uint64
	badPeriods                  int
}

// noteErrors takes a report, which may tell of a failed attempt and of a failed request.
func (m *Metrics) noteErrors(a *activity, r *report, now time.Time) {
	if a == &m.unrouted {
		return
	}
	if cause := r.cause(atAttemptCause); cause != "" {
		endpoint, _ := m.endpoints.Status(r.number(atEndpoint))
		e := a.noteError(cause, cmp.Or(endpoint.Backend, a.backend), now)
		e.status, e.endpoint = r.status(atAttemptStatus), endpoint.Endpoint
		if r.has(isRetried) {
			e.retried++
		}
	}
	if cause := r.ownCause(); cause != "" {
		backend := ""
		if cause == live.NoEndpoints {
			backend = a.backend
		}
		a.noteError(cause, backend, now).status = r.status(atStatus)
	}
}

// ownCause says why the proxy has given an error by itself. It is empty where a backend or an attempt has given the status.
func (r *report) ownCause() live.Cause {
	switch status := r.status(atStatus); {
	case !r.has(isRequest) || status < http.StatusBadRequest:
		return ""
	case r.cause(atCause) != "":
		return r.cause(atCause)
	case r.has(lackedCPU | lackedConnections):
		return live.Overloaded
	case status == statusClientClosed:
		return live.ClientClosed
	case r.millis(atHeader) != absent:
		return ""
	case status == http.StatusRequestEntityTooLarge:
		return live.BodyTooLarge
	case r.millis(atBody) != absent || r.cause(atAttemptCause) != "":
		return ""
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return live.Denied
	}
	return live.DirectResponse
}

func (a *activity) noteError(cause live.Cause, backend string, now time.Time) *recentError {
	at := slices.IndexFunc(a.errors, func(e recentError) bool { return e.cause == cause && e.backend == backend })
	if at < 0 {
		// There are few causes, and only a change of the rule brings it other backends.
		a.errors = slices.DeleteFunc(a.errors, func(e recentError) bool {
			return e.backend != "" && e.backend != a.backend && e.backend != a.canaryBackend && now.Sub(e.last) > live.ErrorLife
		})
		at = len(a.errors)
		a.errors = append(a.errors, recentError{cause: cause, backend: backend})
	}
	e := &a.errors[at]
	if now.Sub(e.last) > live.ErrorLife {
		*e = recentError{cause: cause, backend: backend, total: e.total, periodStart: now, periodRequests: a.total.Requests}
	}
	e.count++
	e.total++
	e.last = now
	if now.Sub(e.periodStart) >= faultPeriod {
		e.badPeriods++
		if float64(e.count-e.periodCount) < faultShare*float64(a.total.Requests-e.periodRequests) {
			e.badPeriods = 0
		}
		e.periodStart, e.periodCount, e.periodRequests = now, e.count, a.total.Requests
	}
	return e
}

func (e *recentError) describe(a *activity) live.Error {
	described := live.Error{
		Source: a.source, Cause: e.cause, Backend: e.backend, Status: e.status, Pod: e.endpoint.Pod, Count: e.count, Retried: e.retried, Last: e.last,
	}
	if e.endpoint.Address != "" {
		described.Address = e.endpoint.HostPort()
	}
	return described
}

// Errors gives the recent ones of a source's rules on a host: of those with one of the paths, as Label spells them.
func (m *Metrics) Errors(source route.Ref, host string, paths []string) (found []live.Error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, a := range m.activities {
		if a.source != source || a.key.host != host || !slices.Contains(paths, a.key.path) {
			continue
		}
		for i := range a.errors {
			if e := &a.errors[i]; time.Since(e.last) <= live.ErrorLife {
				found = append(found, e.describe(a))
			}
		}
	}
	return live.MergeErrors(found)
}

// Faults gives the errors that last, and the endpoints that have long been worse than their peers, for each route that uses them.
func (m *Metrics) Faults(now time.Time) (found []live.Error) {
	worse := map[string][]health.Status{}
	for _, e := range m.endpoints.Statuses(func(e health.Status) bool { return e.Health != "" && now.Sub(e.Since) >= faultPeriods*faultPeriod }) {
		worse[e.Backend] = append(worse[e.Backend], e)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, a := range m.activities {
		if a.hosts == 0 || a.source.Name == "" || a.total.Requests == 0 {
			continue
		}
		for i := range a.errors {
			if e := &a.errors[i]; e.cause.IsFault() && e.badPeriods >= faultPeriods && now.Sub(e.last) <= faultLife {
				found = append(found, e.describe(a))
			}
		}
		for _, e := range slices.Concat(worse[a.backend], worse[a.canaryBackend]) {
			// Of several, MergeErrors keeps the latest, so the Event stays the same until another joins them.
			found = append(found, live.Error{Source: a.source, Cause: e.Health.Cause(), Backend: e.Backend, Pod: e.Pod, Address: e.HostPort(), Last: e.Since})
		}
	}
	found = live.MergeErrors(found)
	return found[:min(len(found), maxFaults)]
}

// writeErrors counts by Ingress and Service rather than by path, which keeps the family small.
func (m *Metrics) writeErrors(out *exposition) {
	type key struct {
		namespace, ingress, service string
		cause                       live.Cause
	}
	failures, retries := map[key]int64{}, map[key]int64{}
	m.mu.Lock()
	for _, a := range m.activities {
		for i := range a.errors {
			e := &a.errors[i]
			failures[key{a.key.namespace, a.key.ingress, cmp.Or(serviceOf(e.backend).name, a.key.service), e.cause}] += int64(e.total)
		}
		if a.total.Requests > 0 {
			retries[key{a.key.namespace, a.key.ingress, a.key.service, ""}] += int64(a.total.Retries)
		}
	}
	m.mu.Unlock()

	l := m.identity.text()
	shared := len(l)
	out.ownFamily("errors_total", "counter", "Failed attempts at backends, and errors that the proxy gave by itself, by their cause.")
	for k, count := range failures {
		l = l[:shared].with("cause", string(k.cause), "ingress", k.ingress, "namespace", k.namespace, "service", k.service)
		out.count("", l, "", count)
	}
	out.ownFamily("retries_total", "counter", "Attempts at backends after which another was made.")
	for k, count := range retries {
		l = l[:shared].with("ingress", k.ingress, "namespace", k.namespace, "service", k.service)
		out.count("", l, "", count)
	}
}
