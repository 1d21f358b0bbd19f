package telemetry

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"pgregory.net/rapid"

	"tidegate.dev/tidegate/internal/proxy/health"
	"tidegate.dev/tidegate/internal/route"
)

var identity = Identity{Namespace: "edge", Class: "nginx", Pod: "proxy-1", Version: "v1.2.3"}

type noEndpoints struct{}

func (noEndpoints) Observe([]health.Attempt)                          {}
func (noEndpoints) Status(uint32) (health.Status, bool)               { return health.Status{}, false }
func (noEndpoints) Statuses(func(health.Status) bool) []health.Status { return nil }

func shop(paths ...string) *route.Host {
	h := &route.Host{Name: "shop.example.com"}
	for _, path := range paths {
		h.Rules = append(h.Rules, route.Rule{
			Match: route.Match{Path: path}, Source: route.Ref{Namespace: "team", Name: "shop"},
			Backends: []route.BackendRef{{Target: route.Target{Backend: "team/web" + path, Namespace: "team", Service: "web", Port: "80"}}},
		})
	}
	return h
}

func (r *report) with(at int, value int) *report {
	binary.NativeEndian.PutUint32(r[at:], uint32(value))
	return r
}

func (r *report) flagged(flag uint16) *report {
	binary.NativeEndian.PutUint16(r[atFlags:], isRequest|flag)
	return r
}

// served is a request that took 30 ms.
func served(series uint32, status int, method string) *report {
	r := new(report).flagged(0).with(atSeries, int(series)).with(atMethod, 1)
	if i := slices.Index(methods[:], method); i > 0 {
		r.with(atMethod, int(methodBits[i]))
	}
	binary.NativeEndian.PutUint16(r[atStatus:], uint16(status))
	return r.with(atDuration, 30).with(atReceived, 85).with(atSent, 1200).with(atConnect, 1).with(atHeader, 20).with(atBody, 25)
}

func (m *Metrics) take(r *report) { m.count(r[:], nil, time.Now()) }

// samples scrapes, and parses the text strictly.
func samples(t testing.TB, handler http.Handler) model.Vector {
	t.Helper()
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	return parse(t, response.Body)
}

func parse(t testing.TB, text io.Reader) model.Vector {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(text)
	if err != nil {
		t.Fatal(err)
	}
	var all model.Vector
	for _, family := range families {
		some, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, some...)
	}
	return all
}

// expect compares a family with lines of the given labels' values and the sample's.
func expect(t *testing.T, m *Metrics, name, labels string, want ...string) {
	t.Helper()
	var got []string
	for _, sample := range samples(t, m.Handler()) {
		if string(sample.Metric[model.MetricNameLabel]) == prefix+name {
			var words []string
			for label := range strings.FieldsSeq(labels) {
				words = append(words, string(sample.Metric[model.LabelName(label)]))
			}
			got = append(got, strings.Join(append(words, sample.Value.String()), "|"))
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func TestRequestsGetTheirRoutesLabels(t *testing.T) {
	m := New(identity, noEndpoints{})
	h := shop("/", "/\"a\\b\n")
	h.Rules[0].Backends = append(h.Rules[0].Backends, route.BackendRef{Canary: route.Ref{Name: "next"}, Target: route.Target{Namespace: "team", Service: "next", Port: "80"}})
	ids := m.SetHost(h)
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for _, r := range []*report{
			served(ids[0], 200, "GET"), served(ids[0], 200, "GET"), served(ids[0], 200, "GET").flagged(isCanary),
			served(ids[1], 502, "POST"), served(ids[0], 405, "BREW"), served(ids[0], 405, "MOO"), served(0, 400, "-"),
		} {
			_, _ = to.Write(r[:])
		}
		_ = to.Close()
	}()
	m.ReadRequests(from)
	expect(t, m, "requests", "controller_namespace controller_class controller_pod host path namespace ingress service canary method status",
		"edge|nginx|proxy-1|shop.example.com|/|team|shop|web||GET|200|2",
		"edge|nginx|proxy-1|shop.example.com|/|team|shop|web|team-next-80|GET|200|1",
		"edge|nginx|proxy-1|shop.example.com|/|team|shop|web||invalid_method|405|2",
		"edge|nginx|proxy-1|shop.example.com|/\"a\\b\n|team|shop|web||POST|502|1",
		"edge|nginx|proxy-1|||||||invalid_method|400|1")
}

func TestAbsentTimesAreNotObserved(t *testing.T) {
	m := New(identity, noEndpoints{})
	id := m.SetHost(shop("/"))[0]
	m.take(served(id, 200, "GET"))
	m.take(served(id, 308, "GET").with(atConnect, absent).with(atHeader, absent).with(atBody, absent).with(atSent, 300))
	expect(t, m, "connect_duration_seconds_sum", "status", "200|0.001")
	expect(t, m, "header_duration_seconds_sum", "status", "200|0.02")
	expect(t, m, "response_duration_seconds_sum", "status", "200|0.025")
	expect(t, m, "request_duration_seconds_count", "status", "200|1", "308|1")
	expect(t, m, "response_size_sum", "status", "200|1200", "308|300")
}

func FuzzReports(f *testing.F) {
	f.Add(served(1, 200, "GET")[:])
	f.Add(served(1, 200, "GET").flagged(isClosing)[:])
	f.Fuzz(func(t *testing.T, reports []byte) {
		m := New(identity, noEndpoints{})
		m.SetHost(shop("/"))
		m.count(reports, nil, time.Now())
		samples(t, m.Handler())
	})
}

// client_golang, with ingress-nginx's buckets, is the model.
func TestHistogramsAgreeWithPrometheusLibrary(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		registry := prometheus.NewRegistry()
		peer := func(name string, buckets []float64) prometheus.Histogram {
			h := prometheus.NewHistogram(prometheus.HistogramOpts{Name: prefix + name, Buckets: buckets})
			registry.MustRegister(h)
			return h
		}
		times := peer("request_duration_seconds", prometheus.DefBuckets)
		sizes := peer("request_size", prometheus.LinearBuckets(10, 10, 10))
		sent := peer("bytes_sent", prometheus.ExponentialBuckets(10, 10, 7))
		m := New(identity, noEndpoints{})
		values := rapid.OneOf(rapid.IntRange(0, 2e7), rapid.SampledFrom([]int{5, 10, 100, 101, 2500, 10000, 1e7}))
		for _, n := range rapid.SliceOfN(values, 1, 30).Draw(r, "values") {
			m.take(served(0, 200, "GET").with(atDuration, n).with(atReceived, n).with(atSent, n))
			times.Observe(float64(n) / 1000)
			sizes.Observe(float64(n))
			sent.Observe(float64(n))
		}
		got := map[[2]model.LabelValue]float64{}
		for _, s := range samples(t, m.Handler()) {
			got[[2]model.LabelValue{s.Metric[model.MetricNameLabel], s.Metric["le"]}] = float64(s.Value)
		}
		for _, s := range samples(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{})) {
			if value, ok := got[[2]model.LabelValue{s.Metric[model.MetricNameLabel], s.Metric["le"]}]; !ok || math.Abs(value-float64(s.Value)) > 1e-6 {
				r.Errorf("got %v, want %v", value, s)
			}
		}
	})
}

func TestSeriesFollowTheirRoutes(t *testing.T) {
	m := New(identity, noEndpoints{})
	first := m.SetHost(shop("/a", "/b", "/a"))
	if first[0] != first[2] || first[0] == first[1] {
		t.Fatalf("only equal labels must share a number: %v", first)
	}
	m.take(served(first[0], 200, "GET"))
	m.take(served(first[1], 200, "GET"))

	changed := shop("/c", "/a")
	changed.Rules[1].Backends = append(changed.Rules[1].Backends, route.BackendRef{Canary: route.Ref{Name: "next"}, Target: route.Target{Service: "next"}})
	if second := m.SetHost(changed); second[1] != first[0] || slices.Contains(first, second[0]) {
		t.Fatalf("/a must keep its number and /c get a new one: %v, then %v", first, second)
	}
	m.take(served(first[0], 200, "GET").flagged(isCanary))
	m.take(served(first[1], 200, "GET")) // It was still in the pipe.
	expect(t, m, "requests", "path canary", "/a||1", "/a|-next-|1", "||1")

	m.SetHost(shop("/a"))
	expect(t, m, "requests", "path canary", "/a||1", "||1")
	m.DeleteHost("shop.example.com")
	expect(t, m, "requests", "path", "|1")
	if m.labelSets.count != 1 || len(m.byKey)+len(m.activities) != 0 {
		t.Errorf("%d label sets and %d series are left", m.labelSets.count, len(m.byKey)+len(m.activities))
	}
}

func TestRequestsBeyondTheCapAreStillCounted(t *testing.T) {
	m := New(identity, noEndpoints{})
	id := m.SetHost(shop("/"))[0]
	crowd := shop()
	crowd.Name = "crowd.example.com"
	for i := range MaxLabelSets - 1 {
		crowd.Rules = append(crowd.Rules, route.Rule{Match: route.Match{Path: fmt.Sprint("/", i)}, Source: route.Ref{Namespace: "team"}})
	}
	for _, id := range m.SetHost(crowd) {
		m.take(served(id, 200, "GET"))
	}
	for _, method := range []string{"GET", "POST", "PUT", "GET"} {
		m.take(served(id, 200, method))
	}
	m.DeleteHost(crowd.Name)
	m.take(served(id, 200, "PUT"))
	expect(t, m, "requests", "host method status", "shop.example.com|GET|200|2", "_overflow||200|2", "shop.example.com|PUT|200|1")
}

func TestOneNamespaceCannotTakeAnothersLabelSets(t *testing.T) {
	m := New(identity, noEndpoints{})
	crowd := shop()
	crowd.Name = "crowd.example.com"
	for i := range 100 {
		crowd.Rules = append(crowd.Rules, route.Rule{Match: route.Match{Path: fmt.Sprint("/", i)}, Source: route.Ref{Namespace: "crowd"}})
	}
	fill := func() {
		for _, id := range m.SetHost(crowd) {
			for status := range 300 {
				m.take(served(id, 200+status, "GET"))
			}
		}
	}
	fill()
	id := m.SetHost(shop("/"))[0]
	for _, status := range []int{200, 502, 502} {
		m.take(served(id, status, "GET"))
		fill()
	}
	if m.labelSets.count != MaxLabelSets {
		t.Errorf("%d label sets", m.labelSets.count)
	}
	m.DeleteHost(crowd.Name)
	m.overflow.cells = nil
	expect(t, m, "requests", "namespace status", "team|200|1", "team|502|2")
}

func TestClientsWhoseConnectionsWereClosedAreBounded(t *testing.T) {
	var s shedding
	for i := range 3 * maxClients {
		s.closed(fmt.Sprint("192.0.2.", i), 1)
		s.closed("198.51.100.1", 2)
	}
	if last := s[len(s)-1]; len(s) != maxClients || last != (closings{"198.51.100.1", 6 * maxClients}) {
		t.Errorf("%d clients, the last %v", len(s), last)
	}
}

func TestAFullCounterRestartsWithItsBuckets(t *testing.T) {
	m := New(identity, noEndpoints{})
	m.take(served(0, 200, "GET"))
	m.unrouted.cells[0].requests = math.MaxUint32
	m.take(served(0, 200, "GET"))
	expect(t, m, "requests", "", "1")
	expect(t, m, "request_size_count", "", "1")
}

func TestCountingAllocatesNothing(t *testing.T) {
	m := New(identity, noEndpoints{})
	l := served(m.SetHost(shop("/"))[0], 200, "OPTIONS")
	if n := testing.AllocsPerRun(100, func() { m.take(l) }); n != 0 {
		t.Errorf("%v allocations for each request", n)
	}
}

func TestOrphans(t *testing.T) {
	m := New(identity, noEndpoints{})
	m.SetHost(shop("/a", "/b"))
	m.SetBackend("team/web/a", &route.Backend{Endpoints: []route.Endpoint{{Address: "10.0.0.1"}}})
	for _, step := range []struct {
		backend               *route.Backend
		noService, noEndpoint string
	}{
		{&route.Backend{Missing: true}, "1", "0"},
		{&route.Backend{}, "0", "1"},
		{&route.Backend{External: &route.Endpoint{Address: "example.com"}}, "0", "0"},
		{nil, "0", "1"},
	} {
		m.SetBackend("team/web/b", step.backend)
		expect(t, m, "orphan_ingress", "namespace ingress type", "team|shop|no-service|"+step.noService, "team|shop|no-endpoint|"+step.noEndpoint)
	}
	m.DeleteHost("shop.example.com")
	expect(t, m, "orphan_ingress", "")
}

func TestCertificates(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(77), NotAfter: time.Unix(2_000_000_000, 0),
		Subject: pkix.Name{CommonName: "Root", Organization: []string{"Example"}},
	}
	der, err := x509.CreateCertificate(nil, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	chain := func(der []byte) *route.Certificate {
		text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
		return &route.Certificate{Chain: string(text), Source: route.Ref{Namespace: "team", Name: "shop-tls"}}
	}
	m, h := New(identity, noEndpoints{}), shop("/")
	h.TLS = &route.HostTLS{Certificate: "c"}
	m.SetHost(h)
	m.SetCertificate("c", chain(der))
	m.SetCertificate("unused", chain(der))
	expect(t, m, "ssl_expire_time_seconds", "namespace class host secret_name identifier", "edge|nginx|shop.example.com|shop-tls|-77|2000000000")
	expect(t, m, "ssl_certificate_info", "namespace issuer_organization issuer_common_name serial_number public_key_algorithm", "team|Example|Root|77|Ed25519|1")
	for _, gone := range []*route.Certificate{chain([]byte("broken")), nil} {
		m.SetCertificate("c", chain(der))
		m.SetCertificate("c", gone)
		expect(t, m, "ssl_expire_time_seconds", "")
	}
}

func TestReloads(t *testing.T) {
	m := New(identity, noEndpoints{})
	m.Reloaded(true, 42)
	m.Reloaded(false, 43)
	expect(t, m, "success", "controller_pod", "proxy-1|1")
	expect(t, m, "errors", "", "1")
	expect(t, m, "config_hash", "", "42")
	expect(t, m, "config_last_reload_successful", "", "0")
	expect(t, m, "build_info", "release", "v1.2.3|1")
	m.Reloaded(true, 44)
	expect(t, m, "config_last_reload_successful", "", "1")
}

func TestProcesses(t *testing.T) {
	m := New(identity, noEndpoints{})
	var silent error
	m.Watch(func(context.Context) (route.Traffic, error) {
		return route.Traffic{Accepted: 9, Handled: 8, Requests: 20, Active: 6, Reading: 1, Writing: 2, Waiting: 3}, silent
	}, func() []int { return []int{os.Getpid(), math.MaxInt32} })
	expect(t, m, "nginx_process_connections", "state", "active|6", "reading|1", "writing|2", "waiting|3")
	expect(t, m, "nginx_process_connections_total", "state", "accepted|9", "handled|8")
	expect(t, m, "nginx_process_requests_total", "controller_class", "nginx|20")
	silent = errors.New("no answer")
	expect(t, m, "nginx_process_connections", "")
	expect(t, m, "nginx_process_num_procs", "", "1")
}

func BenchmarkCount(b *testing.B) {
	m := New(identity, noEndpoints{})
	l := served(m.SetHost(shop("/"))[0], 200, "GET")
	for b.Loop() {
		m.take(l)
	}
}

// BenchmarkScrape has 5,000 hosts that all had a request. It reports the heap that they hold, and the size sent.
func BenchmarkScrape(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	before, m := heap(), New(identity, noEndpoints{})
	for i := range 5000 {
		h := shop("/")
		h.Name, h.Rules[0].Source.Name = fmt.Sprintf("shop-%d.example.com", i), fmt.Sprint("shop-", i)
		m.take(served(m.SetHost(h)[0], 200, "GET"))
	}
	held, handler := heap()-before, m.Handler()
	request := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/metrics", nil)
	request.Header.Set("Accept-Encoding", "gzip")
	response := httptest.NewRecorder()
	b.ReportAllocs()
	for b.Loop() {
		response.Body.Reset()
		handler.ServeHTTP(response, request)
		clear(response.Header())
	}
	b.ReportMetric(held, "MiB-held")
	b.ReportMetric(float64(response.Body.Len())/(1<<20), "MiB-sent")
}
