package load_test

import (
	"context"
	"crypto/tls"
	"io/fs"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/scaling/load"
)

type proxy struct {
	port     int
	tcp, udp []int
	serving  time.Duration
	stalled  bool
	shed     chan int
	alarms   chan struct{}
}

func (p proxy) Stats(ctx context.Context) (route.Traffic, error) {
	if p.stalled {
		<-ctx.Done()
		return route.Traffic{}, ctx.Err()
	}
	return route.Traffic{Handled: 40, Requests: 900, Active: 12, Slots: 20, SlotLimit: 400}, nil
}
func (p proxy) Shed(n int)   { p.shed <- n }
func (p proxy) Ports() []int { return []int{p.port} }
func (p proxy) Ready() bool  { return true }

func (p proxy) Alarms() (<-chan struct{}, uint64) { return p.alarms, 0 }
func (p proxy) ServingCPU() time.Duration         { return p.serving }
func (p proxy) StreamPorts() (tcp, udp []int)     { return p.tcp, p.udp }

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func serve(t *testing.T, p proxy, cgroup fs.FS) (*load.Client, string) {
	t.Helper()
	certificates := httptest.NewTLSServer(nil)
	certificates.Close()
	listener := listen(t)
	server := load.NewServer(load.Options{Proxy: p, RequestMilli: 100, Cgroup: cgroup})
	go func() { _ = server.Serve(t.Context(), tls.NewListener(listener, certificates.TLS)) }()
	client := load.NewClient(certificates.Client().Transport.(*http.Transport).TLSClientConfig)
	t.Cleanup(client.Close)
	return client, listener.Addr().String()
}

func files(pairs ...string) fstest.MapFS {
	root := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		root[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return root
}

func TestReportReadsEitherCgroup(t *testing.T) {
	for name, c := range map[string]struct {
		cgroup             fs.FS
		periods, throttled uint64
	}{
		"v2":               {files("cpu.stat", "usage_usec 2500000\nuser_usec 2000000\nsystem_usec 500000\nnr_periods 40\nnr_throttled 7\nthrottled_usec 9\n"), 40, 7},
		"v2 without limit": {files("cpu.stat", "usage_usec 2500000\nuser_usec 2000000\nsystem_usec 500000\n"), 0, 0},
		"v1":               {files("cpuacct/cpuacct.usage", "2500000000\n", "cpu/cpu.stat", "nr_periods 40\nnr_throttled 7\nthrottled_time 9\n"), 40, 7},
		"v1 without limit": {files("cpuacct/cpuacct.usage", "2500000000\n"), 0, 0},
	} {
		client, address := serve(t, proxy{}, c.cgroup)
		got, err := client.Report(t.Context(), address)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := load.Report{Ready: true, RequestMilli: 100, CPU: 2.5, Periods: c.periods, Throttled: c.throttled, Traffic: &load.Traffic{Requests: 900, Slots: 20, SlotLimit: 400, Connections: 12}}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(want, "Uptime", "AgentCPU", "ConfigCPU", "Traffic.Uptime")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestCPUThatServesNobodyIsReportedApart(t *testing.T) {
	client, address := serve(t, proxy{serving: 300 * time.Second}, files("cpu.stat", "usage_usec 1000000000\n"))
	got, err := client.Report(t.Context(), address)
	if err != nil || got.AgentCPU <= 0 || math.Abs(got.ConfigCPU+got.AgentCPU-700) > 1e-6 {
		t.Errorf("report %+v and error %v, want 700 s for the agent and configuration", got, err)
	}
}

func TestNoCgroupIsAnErrorNotAnIdlePod(t *testing.T) {
	client, address := serve(t, proxy{}, files())
	if _, err := client.Report(t.Context(), address); err == nil || !strings.Contains(err.Error(), "cannot read CPU use from cgroup v2 or v1") {
		t.Errorf("error %v", err)
	}
}

func TestStalledProxyStillReportsItsQueues(t *testing.T) {
	traffic := listen(t)
	for range 5 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", traffic.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		if _, err := conn.Write([]byte("GET /")); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		conn, err := traffic.Accept()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
	}
	time.Sleep(50 * time.Millisecond) // loopback delivers in a soft interrupt

	client, address := serve(t, proxy{port: traffic.Addr().(*net.TCPAddr).Port, stalled: true}, files("cpu.stat", "usage_usec 900000000\n"))
	for _, unread := range []int{2, 0} { // the pod has used no CPU by the second report, and is not busy
		got, err := client.Report(t.Context(), address)
		if err != nil || got.Accepting != 3 || got.Unread != unread || got.Traffic != nil {
			t.Errorf("report %+v and error %v, want 3 accepting, %d unread and no traffic", got, err, unread)
		}
	}
}

func TestShedReachesTheProxy(t *testing.T) {
	p := proxy{shed: make(chan int, 1)}
	client, address := serve(t, p, files())
	if err := client.Shed(t.Context(), address, 0); err == nil {
		t.Error("an order to shed nothing was taken")
	}
	if err := client.Shed(t.Context(), address, 17); err != nil {
		t.Fatal(err)
	}
	if got := <-p.shed; got != 17 {
		t.Errorf("shed %d, want 17", got)
	}
}

func TestMeter(t *testing.T) {
	traffic := func(at float64, requests uint64) *load.Traffic {
		return &load.Traffic{Uptime: at, Requests: requests, Connections: 8}
	}
	var meter load.Meter
	for _, step := range []struct {
		name   string
		report load.Report
		want   *load.Rates
	}{
		{"starting", load.Report{Uptime: 1, CPU: 0.5}, nil},
		{"just ready", load.Report{Ready: true, Uptime: 2, CPU: 1, Traffic: traffic(2, 0)}, nil},
		{"serving", load.Report{Ready: true, Uptime: 3, CPU: 1.25, AgentCPU: 0.02, Periods: 10, Throttled: 1, Traffic: traffic(3, 100)},
			&load.Rates{CPU: 0.5, Throttled: 0.1, Served: 100, Connections: 8}},
		{"NGINX too busy to answer", load.Report{Ready: true, Uptime: 4, CPU: 1.75, AgentCPU: 0.04, Periods: 20, Throttled: 11, Accepting: 70, Unread: 10},
			&load.Rates{CPU: 1, Throttled: 1, Served: 100 * 0.48 / 0.23, Queued: 80, Growth: 80, Connections: 8}},
		{"after a lost report", load.Report{Ready: true, Uptime: 6, CPU: 2.75, AgentCPU: 0.08, Periods: 20, Throttled: 11, Accepting: 40, Traffic: traffic(6, 700)},
			&load.Rates{CPU: 1, Served: 200, Queued: 40, Growth: -20, Connections: 8}},
		{"the agent takes in new routes", load.Report{Ready: true, Uptime: 7, CPU: 3.25, AgentCPU: 0.53, Accepting: 40, Traffic: traffic(7, 720)},
			&load.Rates{CPU: 0.2, Config: 0.8, Served: 20, Queued: 40, Connections: 8}},
		{"NGINX reloads", load.Report{Ready: true, Uptime: 8, CPU: 3.75, AgentCPU: 0.53, ConfigCPU: 0.4, Accepting: 40, Traffic: traffic(8, 740)},
			&load.Rates{CPU: 0.2, Config: 0.8, Served: 20, Queued: 40, Connections: 8}},
		{"NGINX holds requests back", load.Report{Ready: true, Uptime: 9, CPU: 4.25, AgentCPU: 0.53, ConfigCPU: 0.4, Accepting: 40,
			Traffic: &load.Traffic{Uptime: 9, Requests: 840, Queued: 30, Refused: 50, Connections: 8}},
			&load.Rates{CPU: 1, Served: 100, Queued: 70, Growth: 80, Connections: 8}},
		{"restarted", load.Report{Ready: true, Uptime: 2, CPU: 1}, nil},
		{"no time has passed", load.Report{Ready: true, Uptime: 2 + 1e-12, CPU: 1.1}, nil},
		{"impossible CPU", load.Report{Ready: true, Uptime: 2.5, CPU: 1e308}, nil},
		{"draining", load.Report{Uptime: 3, CPU: 1.5}, nil},
	} {
		step.report.RequestMilli = 500
		var got *load.Rates
		if rates, ok := meter.Add(step.report); ok {
			got = &rates
		}
		if diff := cmp.Diff(step.want, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Errorf("%s: %s", step.name, diff)
		}
	}
}

func TestAPodThatWasIdleLearnsWhatARequestCostsFromOneAnswer(t *testing.T) {
	var meter load.Meter
	var rates load.Rates
	for _, report := range []load.Report{
		{Uptime: 1, Traffic: &load.Traffic{Uptime: 1}},
		{Uptime: 2, CPU: 0.001, Traffic: &load.Traffic{Uptime: 2}},
		{Uptime: 3, CPU: 0.501},
		{Uptime: 4, CPU: 1.001, Traffic: &load.Traffic{Uptime: 4, Requests: 800}},
		{Uptime: 5, CPU: 1.501},
	} {
		report.Ready, report.RequestMilli = true, 500
		rates, _ = meter.Add(report)
	}
	if rates.Served < 399 || rates.Served > 400 {
		t.Errorf("%.1f requests a second, want 400", rates.Served)
	}
}
