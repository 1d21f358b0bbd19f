//go:build linux

package agent

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"tidegate.dev/tidegate/internal/live"
)

// firstProbeWait is how long a probe waits for NGINX's first start. The kubelet's first probe comes a moment before
// that, and its second a whole second later.
const firstProbeWait = 900 * time.Millisecond

// serveStatus responds to probes here, not in NGINX, where a saturated worker would make a healthy pod fail them.
func (a *Agent) serveStatus(listener net.Listener) (stop func()) {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", a.metrics.Handler())
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) {
		// A drain has a limit of its own.
		if reason := a.stuck.Load(); reason != nil && !a.draining.Load() {
			http.Error(w, "NGINX is stuck: "+*reason, http.StatusServiceUnavailable)
		}
	})
	ready := func(w http.ResponseWriter, r *http.Request) {
		// Kubernetes knows that a pod is stopping, and asks only whether it still takes connections.
		stillAccepts := r.URL.Query().Get("exclude") == "shutdown" && !a.closing.Load() && a.stuck.Load() == nil
		switch {
		case a.draining.Load() && !stillAccepts:
			http.Error(w, "draining", http.StatusServiceUnavailable)
		case !a.ready.Load():
			http.Error(w, "NGINX is not serving the routes yet", http.StatusServiceUnavailable)
		}
	}
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-a.served:
		case <-time.After(firstProbeWait):
		}
		ready(w, r)
	})
	mux.HandleFunc("GET /healthz", ready) // Where balancers that were set up for ingress-nginx look.
	if a.options.LiveOnStatusPort {
		mux.Handle(live.Prefix, onlyThisMachine(live.Handler(a)))
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	go func() { _ = server.Serve(listener) }() // It ends only by Close.
	return func() { _ = server.Close() }
}

// onlyThisMachine also keeps out a web page whose name has been pointed at this machine.
func onlyThisMachine(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client, _ := netip.ParseAddrPort(r.RemoteAddr)
		own := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).AddrPort()
		_, err := netip.ParseAddrPort(r.Host)
		isLocal := client.Addr().IsLoopback() || client.Addr().Unmap() == own.Addr().Unmap()
		if !isLocal || err != nil && !strings.HasPrefix(r.Host, "localhost:") {
			http.Error(w, "live data is served only to this machine, at an IP address or at localhost", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// counts are the agent's own metrics.
type counts struct {
	rejections, dictionary               prometheus.Gauge
	restarts, crashes, shed, dnsFailures prometheus.Counter
}

func newCounts(registerer prometheus.Registerer, processes *processes) counts {
	with := promauto.With(registerer)
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Namespace: "tidegate", Name: name, Help: help})
	}
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Namespace: "tidegate", Name: name, Help: help})
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Namespace: "tidegate", Name: "nginx_old_generations", Help: "Generations of draining workers from before a reload that still have open connections.",
	}, func() float64 { return float64(processes.oldGenerations()) })
	return counts{
		rejections:  gauge("agent_set_aside", "Routes, servers and settings that this pod could not apply."),
		dictionary:  gauge("nginx_dictionary_bytes", "Size of the shared memory for routes. Only the part in use is resident."),
		restarts:    counter("nginx_restarts_total", "Number of times that NGINX's master process died and was restarted."),
		crashes:     counter("nginx_worker_crashes_total", "NGINX workers that were terminated by a signal."),
		shed:        counter("agent_shed_connections_total", "Keep-alive connections that this pod was told to close, to move load to other pods."),
		dnsFailures: counter("agent_dns_failures_total", "DNS lookups of an auth, mirror or ExternalName host that got no response."),
	}
}

// crashCounter watches NGINX's messages, which come a line at a time, for the master's notice of a dead worker.
type crashCounter struct {
	io.Writer
	crashes prometheus.Counter
}

func (c crashCounter) Write(line []byte) (int, error) {
	// A client's text can stand only in messages about a connection, which NGINX numbers with a star.
	if bytes.Contains(line, []byte(" exited on signal ")) && !bytes.Contains(line, []byte(": *")) {
		c.crashes.Inc()
	}
	return c.Writer.Write(line)
}
