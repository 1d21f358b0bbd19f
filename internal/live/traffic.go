package live

import (
	"slices"

	"tidegate.dev/tidegate/internal/route"
)

// Traffic is what a fleet serves. It has the routes and endpoints that have had a request.
type Traffic struct {
	Coverage
	// Seconds is the shortest window that a pod's rates come from. It grows to the one asked for.
	Seconds int `json:"seconds"`
	// Demand is the work that the fleet is offered, in pods' capacity. It is nil where no operator measures it.
	Demand    *float64          `json:"demand,omitempty"`
	Routes    []RouteTraffic    `json:"routes"`
	Endpoints []EndpointTraffic `json:"endpoints"`
}

// RouteTraffic is that of one Ingress or route on one host. Requests that match no rule have neither.
type RouteTraffic struct {
	Host   string    `json:"host,omitempty"`
	Source route.Ref `json:"source,omitzero"`
	Figures
	// Backends name the records of those of its backends that have an ejected endpoint.
	Backends []string `json:"backends,omitempty"`
}

// EndpointTraffic counts attempts, so it shows the failures that retries hide from clients.
type EndpointTraffic struct {
	// Backend names its record.
	Backend string `json:"backend"`
	Pod     string `json:"pod,omitempty"`
	Address string `json:"address"`
	Figures
	// Health is the worst that any proxy sees, and Ejections the sum over the proxies.
	Health    Health `json:"health,omitempty"`
	Ejections int    `json:"ejections,omitzero"`
}

// Health is how a proxy judges an endpoint against the others of its Service. The zero value is healthy.
type Health string

// The other states, from bad to worse.
const (
	Slow           Health = "slow"
	EjectedSlow    Health = "ejected: slow"
	EjectedFailing Health = "ejected: failing"
)

// IsEjected reports whether the endpoint gets only probes.
func (h Health) IsEjected() bool { return h == EjectedSlow || h == EjectedFailing }

// Cause is that of the problem that an endpoint in bad health is.
func (h Health) Cause() Cause {
	if h == EjectedFailing {
		return EndpointFailing
	}
	return EndpointSlow
}

func (h Health) orWorse(other Health) Health {
	order := []Health{Slow, EjectedSlow, EjectedFailing}
	if slices.Index(order, other) > slices.Index(order, h) {
		return other
	}
	return h
}

// Figures are those of one row.
type Figures struct {
	// Total is since each pod has started, and PerSecond over the window.
	Total     Counts[uint64]  `json:"total,omitzero"`
	PerSecond Counts[float64] `json:"perSecond,omitzero"`
	InFlight  int             `json:"inFlight,omitzero"`
	// Latency is over the window: until the last byte for a route, and until the response's headers for an endpoint.
	Latency Latency `json:"latency,omitempty"`
}

// Add adds another row.
func (f *Figures) Add(other Figures) {
	f.Total.Add(other.Total)
	f.PerSecond.Add(other.PerSecond)
	f.InFlight += other.InFlight
	f.Latency = f.Latency.Plus(other.Latency)
}

// Counts are of requests, or of an endpoint's attempts.
type Counts[N uint32 | uint64 | float64] struct {
	Requests N `json:"requests,omitzero"`
	// ClientErrors have a status from 400 to 499, and Errors a higher one.
	ClientErrors N `json:"clientErrors,omitzero"`
	Errors       N `json:"errors,omitzero"`
	// Retries are the attempts after which another was made.
	Retries N `json:"retries,omitzero"`
}

// Add adds other counts.
func (c *Counts[N]) Add(other Counts[N]) {
	c.Requests += other.Requests
	c.ClientErrors += other.ClientErrors
	c.Errors += other.Errors
	c.Retries += other.Retries
}

// Count adds one request by its status.
func (c *Counts[N]) Count(status int) {
	c.Requests++
	switch {
	case status >= 500:
		c.Errors++
	case status >= 400:
		c.ClientErrors++
	}
}

// MergeTraffic adds up the traffic of pods. It also joins the rows that one pod has twice.
func MergeTraffic(pods ...Traffic) Traffic {
	var all Traffic
	for i, pod := range pods {
		if i == 0 || pod.Seconds < all.Seconds {
			all.Seconds = pod.Seconds
		}
		all.Pods += pod.Pods
		all.Routes = append(all.Routes, pod.Routes...)
		all.Endpoints = append(all.Endpoints, pod.Endpoints...)
	}
	type routeKey struct {
		host   string
		source route.Ref
	}
	all.Routes = mergeBy(all.Routes, func(r *RouteTraffic) routeKey { return routeKey{r.Host, r.Source} }, func(into, other *RouteTraffic) {
		into.Add(other.Figures)
		into.Backends = slices.Compact(slices.Sorted(slices.Values(slices.Concat(into.Backends, other.Backends))))
	})
	all.Endpoints = mergeBy(all.Endpoints, func(e *EndpointTraffic) [2]string { return [2]string{e.Backend, e.Address} }, func(into, other *EndpointTraffic) {
		into.Add(other.Figures)
		into.Health = into.Health.orWorse(other.Health)
		into.Ejections += other.Ejections
	})
	return all
}

// In gives the traffic of one namespace's routes and Services. An empty name stands for all.
func (t Traffic) In(namespace string) Traffic {
	if namespace == "" {
		return t
	}
	t.Routes = slices.DeleteFunc(slices.Clone(t.Routes), func(r RouteTraffic) bool { return r.Source.Namespace != namespace })
	t.Endpoints = slices.DeleteFunc(slices.Clone(t.Endpoints), func(e EndpointTraffic) bool { return namespaceOf(e.Backend) != namespace })
	return t
}

func namespaceOf(backend string) string {
	namespace, _, _ := route.SplitBackend(backend)
	return namespace
}
