// Package telemetry owns what a proxy pod reports about itself: ingress-nginx's metric families, counted from the
// reports that NGINX writes into a pipe, its live traffic and recent errors, and the export of spans. It links no Kubernetes.
package telemetry

import (
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"tidegate.dev/tidegate/internal/proxy/health"
)

// prefix starts the name of each family that ingress-nginx's dashboards and alerts know.
const prefix = "nginx_ingress_controller_"

// Identity is the pod, as the controller_* labels and build_info name it.
type Identity struct {
	Namespace, Class, Pod, Version string
}

func (id Identity) labels() prometheus.Labels {
	return prometheus.Labels{"controller_namespace": id.Namespace, "controller_class": id.Class, "controller_pod": id.Pod}
}

func (id Identity) text() (l labels) {
	named := id.labels()
	for _, name := range slices.Sorted(maps.Keys(named)) {
		l = l.with(name, named[name])
	}
	return l
}

// Metrics counts for one proxy. It is safe for concurrent use.
//
// Families that grow with the number of routes are kept in compact tables and written as a stream. A registry builds
// a whole scrape in memory first, and that of 5,000 busy hosts has 465,000 samples.
type Metrics struct {
	identity  Identity
	registry  *prometheus.Registry
	reloads   *reloads
	endpoints Endpoints

	mu           sync.Mutex
	hosts        map[string]*host
	activities   map[uint32]*activity
	byKey        map[seriesKey]*series
	lastID       uint32
	unrouted     activity
	overflow     series
	labelSets    labelSets
	shedding     shedding
	backends     map[string]backendState
	certificates map[string]*certificate
	// streams are by the route, as NGINX's lines spell it.
	streams  map[string]*streamCounts
	inFlight inFlight
	// recording is nil while nobody watches the traffic.
	recording *recording
}

// Endpoints follows the health of the proxy's endpoints. It is called with the lock of Metrics held, so it must not call back.
type Endpoints interface {
	// Observe may not keep the list.
	Observe([]health.Attempt)
	Status(id uint32) (health.Status, bool)
	// Statuses gives those that are wanted, in no order.
	Statuses(wanted func(health.Status) bool) []health.Status
}

// New returns metrics with nothing counted.
func New(id Identity, endpoints Endpoints) *Metrics {
	m := &Metrics{
		identity:     id,
		endpoints:    endpoints,
		inFlight:     inFlight{},
		registry:     prometheus.NewRegistry(),
		hosts:        map[string]*host{},
		activities:   map[uint32]*activity{},
		unrouted:     activity{series: &series{}, hosts: 1},
		byKey:        map[seriesKey]*series{},
		overflow:     series{key: seriesKey{host: overflowHost}},
		labelSets:    labelSets{held: map[string][]placedCell{}},
		backends:     map[string]backendState{},
		certificates: map[string]*certificate{},
	}
	m.reloads = newReloads(m.Registerer(), id.Version)
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Registerer().MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tidegate_request_label_sets_used_ratio",
		Help: "Fraction of the limit on label sets that the request metrics use.",
	}, func() float64 {
		m.mu.Lock()
		defer m.mu.Unlock()
		return float64(m.labelSets.count) / MaxLabelSets
	}))
	return m
}

// Registerer takes the pod's other collectors, and gives their series the three controller_* labels.
func (m *Metrics) Registerer() prometheus.Registerer {
	return prometheus.WrapRegistererWith(m.identity.labels(), m.registry)
}

// Handler serves all metrics in Prometheus's text format.
func (m *Metrics) Handler() http.Handler {
	compress, err := gzhttp.NewWrapper(gzhttp.CompressionLevel(gzip.BestSpeed), gzhttp.EnableZstd(false))
	if err != nil {
		panic(err) // The options are constants.
	}
	return compress(http.HandlerFunc(m.scrape))
}

func (m *Metrics) scrape(w http.ResponseWriter, _ *http.Request) {
	families, err := m.registry.Gather()
	if err != nil {
		slog.Warn("some metrics are missing from a scrape", "error", err)
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return
		}
	}
	out := &exposition{to: w}
	m.writeOrphans(out)
	m.writeCertificates(out)
	m.writeShedding(out)
	m.writeStreams(out)
	m.writeInFlight(out)
	m.writeErrors(out)
	m.writeRequests(out)
	out.flush()
}
