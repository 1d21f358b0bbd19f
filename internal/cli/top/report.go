// Package top turns the fleets' live traffic into rows by host, by Ingress or route, and by backend pod, and shows them
// once or on a screen that refreshes.
package top

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/route"
)

// Report is the traffic at one moment. Its JSON is a public format.
type Report struct {
	// Namespace, if it is set, is the only one that the rows and the sums cover.
	Namespace string  `json:"namespace,omitempty"`
	Fleets    []Fleet `json:"fleets"`
	Hosts     []Row   `json:"hosts"`
	Routes    []Row   `json:"routes"`
	Pods      []Row   `json:"pods"`
}

// Fleet has the sums of one fleet. That of "tidegate serve" has no name and no demand.
type Fleet struct {
	Name string `json:"name,omitempty"`
	// Pods is how many proxy pods the figures come from, and Unreachable says why each other one is missing.
	Pods        int      `json:"pods"`
	Unreachable []string `json:"unreachable,omitempty"`
	// Demand is in pods' capacity.
	Demand        *float64 `json:"demand,omitempty"`
	WindowSeconds int      `json:"windowSeconds"`
	Figures
}

// Row is a host, an Ingress or route, or a backend pod, in one fleet. It has the names that apply.
type Row struct {
	Fleet     string `json:"fleet,omitempty"`
	Host      string `json:"host,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Service   string `json:"service,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Address   string `json:"address,omitempty"`
	Health    string `json:"health,omitempty"`
	Figures
	// related are the names on the other side: a route's hosts, or a host's routes. A filter finds a row by them too.
	related []string
}

// Figures count requests, or for a pod attempts. The totals are since each proxy pod has started.
type Figures struct {
	Requests     uint64 `json:"requests"`
	ClientErrors uint64 `json:"clientErrors"`
	Errors       uint64 `json:"errors"`
	Retries      uint64 `json:"retries"`

	RequestsPerSecond     float64 `json:"requestsPerSecond"`
	ClientErrorsPerSecond float64 `json:"clientErrorsPerSecond"`
	ErrorsPerSecond       float64 `json:"errorsPerSecond"`
	RetriesPerSecond      float64 `json:"retriesPerSecond"`
	// The latencies are nil if the window had no request.
	P50Millis *float64 `json:"p50Millis"`
	P99Millis *float64 `json:"p99Millis"`
	InFlight  int      `json:"inFlight"`
	// Ejected is how many of its backend pods some proxy has ejected now. Ejections is how often that has happened to a pod.
	Ejected   int `json:"ejected"`
	Ejections int `json:"ejections,omitzero"`
}

func figuresOf(f live.Figures, ejected int) Figures {
	round := func(n float64) float64 { return math.Round(n*100) / 100 }
	quantile := func(share float64) *float64 {
		if millis, ok := f.Latency.Quantile(share); ok {
			return new(round(millis))
		}
		return nil
	}
	return Figures{
		Requests: f.Total.Requests, ClientErrors: f.Total.ClientErrors, Errors: f.Total.Errors, Retries: f.Total.Retries,
		RequestsPerSecond: round(f.PerSecond.Requests), ClientErrorsPerSecond: round(f.PerSecond.ClientErrors),
		ErrorsPerSecond: round(f.PerSecond.Errors), RetriesPerSecond: round(f.PerSecond.Retries),
		P50Millis: quantile(0.5), P99Millis: quantile(0.99), InFlight: f.InFlight, Ejected: ejected,
	}
}

// NewReport groups the fleets' traffic.
func NewReport(fleets []live.Traffic, namespace string) *Report {
	report := &Report{Namespace: namespace, Fleets: []Fleet{}}
	for _, t := range fleets {
		ejected, allEjected := map[string]int{}, 0
		for _, e := range t.Endpoints {
			row := Row{Fleet: t.Fleet, Pod: e.Pod, Address: e.Address, Health: cmp.Or(string(e.Health), "in service"), Figures: figuresOf(e.Figures, 0)}
			row.Namespace, row.Service, _ = route.SplitBackend(e.Backend)
			if e.Health.IsEjected() {
				row.Ejected = 1
				ejected[e.Backend]++
				allEjected++
			}
			row.Ejections = e.Ejections
			report.Pods = append(report.Pods, row)
		}
		report.Hosts = append(report.Hosts, group(t, ejected, func(r live.RouteTraffic) (rowKey, string) {
			return rowKey{host: r.Host}, r.Source.Namespace + "/" + r.Source.Name
		})...)
		report.Routes = append(report.Routes, group(t, ejected, func(r live.RouteTraffic) (rowKey, string) {
			return rowKey{source: r.Source}, r.Host
		})...)
		var sum live.Figures
		for _, r := range t.Routes {
			sum.Add(r.Figures)
		}
		report.Fleets = append(report.Fleets, Fleet{t.Fleet, t.Pods, t.Unreachable, t.Demand, t.Seconds, figuresOf(sum, allEjected)})
	}
	return report
}

type rowKey struct {
	host   string
	source route.Ref
}

// group adds up the rows that have the same key. by also gives the name that the key leaves out.
func group(t live.Traffic, ejected map[string]int, by func(live.RouteTraffic) (rowKey, string)) (rows []Row) {
	type sum struct {
		live.Figures
		backends, related []string
	}
	sums := map[rowKey]*sum{}
	for _, r := range t.Routes {
		key, related := by(r)
		s := cmp.Or(sums[key], &sum{})
		s.Add(r.Figures)
		sums[key], s.backends, s.related = s, append(s.backends, r.Backends...), append(s.related, related)
	}
	for key, s := range sums {
		count := 0
		for _, backend := range slices.Compact(slices.Sorted(slices.Values(s.backends))) {
			count += ejected[backend]
		}
		rows = append(rows, Row{
			Fleet: t.Fleet, Host: key.host, Kind: key.source.Kind, Namespace: key.source.Namespace, Name: key.source.Name,
			Figures: figuresOf(s.Figures, count), related: s.related,
		})
	}
	return rows
}

// Seconds is the shortest window of any fleet that has pods.
func (r *Report) Seconds() int {
	seconds := live.MaxSeconds
	for _, f := range r.Fleets {
		if f.Pods > 0 {
			seconds = min(seconds, f.WindowSeconds)
		}
	}
	return seconds
}

// View says which rows are shown, and in which order.
type View struct{ By, Sort, Filter string }

// The values of View.By and View.Sort. The first is the default.
var (
	Groupings = []string{byRoute, byHost, byPod}
	Orders    = []string{"requests", "errors", "latency", "in-flight", "retries", "ejections", "name"}
)

const byRoute, byHost, byPod = "route", "host", "pod"

// rank is compared from the front, the highest first. Totals decide where the window has had nothing.
func (f *Figures) rank(order string) [2]float64 {
	switch order {
	case "requests":
		return [2]float64{f.RequestsPerSecond, float64(f.Requests)}
	case "errors":
		return [2]float64{f.ErrorsPerSecond, float64(f.Errors)}
	case "latency":
		return [2]float64{*cmp.Or(f.P99Millis, new(-1.0)), *cmp.Or(f.P50Millis, new(-1.0))}
	case "in-flight":
		return [2]float64{float64(f.InFlight)}
	case "retries":
		return [2]float64{f.RetriesPerSecond, float64(f.Retries)}
	case "ejections":
		return [2]float64{float64(f.Ejected), float64(f.Ejections)}
	}
	return [2]float64{}
}

func (r *Row) names() []string {
	return []string{r.Host, r.Namespace + "/" + r.Name, r.Namespace + "/" + r.Service, r.Pod, r.Address, r.Kind, r.Fleet}
}

// Arranged gives the rows of all three groupings that pass the view's filter, in its order.
func (r *Report) Arranged(view View) *Report {
	filter := strings.ToLower(view.Filter)
	passes := func(name string) bool { return strings.Contains(strings.ToLower(name), filter) }
	arrange := func(all []Row) []Row {
		type ranked struct {
			row   *Row
			rank  [2]float64
			names []string
		}
		var list []ranked
		for i := range all {
			if names := all[i].names(); slices.ContainsFunc(names, passes) || slices.ContainsFunc(all[i].related, passes) {
				list = append(list, ranked{&all[i], all[i].rank(view.Sort), names})
			}
		}
		slices.SortFunc(list, func(a, b ranked) int {
			return cmp.Or(slices.Compare(b.rank[:], a.rank[:]), slices.Compare(a.names, b.names))
		})
		rows := make([]Row, len(list))
		for i, item := range list {
			rows[i] = *item.row
		}
		return rows
	}
	return &Report{Namespace: r.Namespace, Fleets: r.Fleets, Hosts: arrange(r.Hosts), Routes: arrange(r.Routes), Pods: arrange(r.Pods)}
}

func (r *Report) rows(view View) []Row {
	return map[string][]Row{byRoute: r.Routes, byHost: r.Hosts, byPod: r.Pods}[view.By]
}
