//go:build linux

// Package agent owns a proxy from start to stop. It applies records to NGINX, reloading only for new directives,
// restarts NGINX if it dies, responds to probes, and drains before it exits. It has no Kubernetes client.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"tidegate.dev/tidegate/internal/proxy/geoip"
	"tidegate.dev/tidegate/internal/proxy/health"
	"tidegate.dev/tidegate/internal/proxy/logqueue"
	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/proxy/telemetry"
	"tidegate.dev/tidegate/internal/proxy/tunnel"
	"tidegate.dev/tidegate/internal/route"
)

// Options configure an Agent.
type Options struct {
	// Root is NGINX's root file system; see nginx.FindRoot.
	Root string
	// WorkDir holds configuration and keys, and TempDir bodies. Both are by default in the system's temporary folder.
	WorkDir, TempDir string
	// Address is where all three ports are opened; empty for every address.
	Address                         string
	HTTPPort, HTTPSPort, StatusPort int
	// Workers applies unless the settings give a number; by default one.
	Workers int
	// MilliCPU is the pod's limit, or else its request; zero if each worker may have a whole core.
	MilliCPU int64
	// Place is where the proxy runs, as far as that is known at the start.
	Place route.Place
	// AllowLoopback lets auth services, mirrors and external names be on this machine.
	AllowLoopback bool
	// LiveOnStatusPort serves live.Handler to this machine on the status port, for a proxy that has no operator.
	LiveOnStatusPort bool
	// OffLimits are names whose addresses they may never have: the operator's and the fleet's own.
	OffLimits []string
	// GeoIP says where databases come from.
	GeoIP geoip.Source
	// DrainWait is how long a stopping proxy still accepts connections, and DrainLimit how long it then lets requests run.
	DrainWait, DrainLimit time.Duration
	// DrainMemory is the most bytes that the workers from before reloads may hold together; zero for the default.
	DrainMemory int64
	// StuckAfter is how long a worker may be stopped or blocked before /livez fails; zero for the default.
	StuckAfter time.Duration

	// Class, Namespace, Pod and Version label the metrics.
	Class, Namespace, Pod, Version string
	// Log is written to under locks, so it must never wait; see logqueue.
	Log *slog.Logger
	// AccessLog and ErrorLog get NGINX's two logs; nil drops one. If one stalls, it loses lines.
	AccessLog, ErrorLog io.Writer
}

// Agent runs one NGINX.
type Agent struct {
	options Options
	log     *slog.Logger
	metrics *telemetry.Metrics
	tracer  *telemetry.Tracer
	counts  counts

	accessLog, errorLog *logqueue.Queue

	// prepared is closed once Run has set program and control.
	prepared chan struct{}
	program  nginx.Program
	control  *nginx.Control
	// served is closed once NGINX has first served the routes.
	served chan struct{}
	// died tells Run that a master has ended.
	died chan struct{}

	// draining is set from the order to stop, and closing from shortly before no connection is accepted.
	ready, draining, closing atomic.Bool
	// stuck says why, or is nil.
	stuck atomic.Pointer[string]
	// running is nil until NGINX has first started. It is replaced, never changed, and only under mu.
	running    atomic.Pointer[generation]
	processes  processes
	serving    servingClock
	alarms     chan struct{}
	alarmCount atomic.Uint64
	lane       lane
	balance    balance
	streams    streams
	// lastID numbers the records in the dictionary.
	lastID      atomic.Uint64
	drainMemory int64

	// mu serialises the changes of settings and hosts, and guards what follows.
	mu          sync.Mutex
	desired     *desired
	generations int
	// lists numbers each table's record of regex hosts.
	lists       map[string]uint64
	previous    []previous
	unusedUsers map[string]bool
	// newGuards says that a host has been published with other guards since the last look.
	newGuards bool
	// cutAt is when draining workers were last ended for their memory.
	cutAt time.Time
	// outdated is the latest generation that has been told that it lacks a guard.
	outdated int
	// authKey is for settings that have none.
	authKey route.Secret
	// patience ends the step in hand.
	patience *time.Timer
	// unseenSizes are those of dictionaries that NGINX may have made after the agent had stopped waiting.
	unseenSizes []int
	// stale means that NGINX may lack changes, so that the next step must load all records again.
	stale, stopped bool
}

// New does no I/O.
func New(options Options) *Agent {
	a := &Agent{
		options:  options,
		log:      cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		tracer:   telemetry.NewTracer(),
		prepared: make(chan struct{}),
		served:   make(chan struct{}),
		serving:  servingClock{workers: map[int]workerReading{}},
		alarms:   make(chan struct{}),
		died:     make(chan struct{}, 1),
		authKey:  route.Secret(rand.Text()),
		desired:  newDesired(), lists: map[string]uint64{},
		lane: lane{records: map[string]*laneRecord{}, rejections: map[string]route.Rejection{}, unused: map[string]time.Time{}},
		streams: streams{
			hosts: map[string]*streamHost{}, readers: map[string]map[string]bool{}, stale: map[string]bool{},
			tunnels: map[string]net.Listener{}, roots: tunnel.RootsIn(options.Root),
		},
	}
	a.balance.tracker = health.New(options.Place)
	a.metrics = telemetry.New(telemetry.Identity{Namespace: options.Namespace, Class: options.Class, Pod: options.Pod, Version: options.Version}, &a.balance)
	a.accessLog = logqueue.New("access", cmp.Or(options.AccessLog, io.Discard))
	a.errorLog = logqueue.New("error", cmp.Or(options.ErrorLog, io.Discard))
	a.Registerer().MustRegister(a.accessLog, a.errorLog)
	a.counts = newCounts(a.metrics.Registerer(), &a.processes)
	a.metrics.Registerer().MustRegister(&a.balance)
	a.metrics.Watch(a.Stats, a.processes.pids)
	return a
}

// Registerer takes further collectors for the status port's /metrics.
func (a *Agent) Registerer() prometheus.Registerer { return a.metrics.Registerer() }

// Ready reports whether the proxy serves its routes and is not stopping.
func (a *Agent) Ready() bool { return a.ready.Load() && !a.draining.Load() }

// Run prepares for the first Apply, which starts NGINX, and keeps NGINX running. When ctx ends, it drains and returns.
func (a *Agent) Run(ctx context.Context) error {
	status, err := net.Listen("tcp", net.JoinHostPort(a.options.Address, strconv.Itoa(a.options.StatusPort)))
	if err != nil {
		return err
	}
	defer a.serveStatus(status)()
	defer a.tracer.Close()
	defer a.errorLog.Flush()
	defer a.accessLog.Flush()

	layout, removeFolders, err := prepareLayout(a.options)
	if err != nil {
		return err
	}
	defer removeFolders()
	pipes, closePipes, err := a.openPipes()
	if err != nil {
		return err
	}
	defer closePipes()
	stopResolver, err := a.serveNames(&layout)
	if err != nil {
		return err
	}
	defer stopResolver()
	stopTunnels, err := a.serveTunnels(layout)
	if err != nil {
		return err
	}
	defer stopTunnels()
	defer a.streams.close()
	stopKey, err := serveRSACertificate(layout.In(conf.KeySocket))
	if err != nil {
		return err
	}
	defer stopKey()
	// A pod that took traffic before it had its databases would reject some requests.
	databases := geoip.NewKeeper(a.options.GeoIP, filepath.Join(layout.Temp, "geoip"), a.log)
	a.Registerer().MustRegister(databases)
	a.desired.databases = databases.Refresh(ctx)

	a.program = nginx.Program{Layout: layout, Pipes: pipes, ErrorLog: crashCounter{a.errorLog, a.counts.crashes}}
	a.drainMemory = cmp.Or(a.options.DrainMemory, defaultDrainMemory())
	a.control = nginx.NewControl(layout.In(conf.ControlSocket))
	close(a.prepared)

	supervising, stop := context.WithCancel(context.WithoutCancel(ctx))
	var supervisor sync.WaitGroup
	supervisor.Go(func() { a.supervise(supervising) })
	supervisor.Go(func() { a.keepBalance(supervising) })
	supervisor.Go(func() { a.watch(ctx) })
	supervisor.Go(func() { databases.Run(ctx, func(files map[string]string) { a.useDatabases(supervising, files) }) })
	<-ctx.Done()
	a.drain()
	stop()
	supervisor.Wait()
	return nil
}
