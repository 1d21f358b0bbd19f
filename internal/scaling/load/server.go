package load

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

const (
	// statsWait is how long a report waits for NGINX: a little over one period of a
	// CPU limit. A saturated one responds later, when the rest of the report is needed most.
	statsWait = 120 * time.Millisecond
	// busy is the share of the CPU request from which unread connections are counted.
	busy = 0.8
	// FewQueued is the longest queue that forms by chance while a small pod waits for its next period of CPU.
	FewQueued = 12
)

// Options configure a Server.
type Options struct {
	Proxy Proxy
	// RequestMilli is the container's CPU request.
	RequestMilli int64
	// Cgroup is the container's cgroup; by default /sys/fs/cgroup.
	Cgroup fs.FS
	// Others, if it is set, serves the operator's other requests.
	Others http.Handler
	Log    *slog.Logger
}

// Server responds to GET /load with a Report, GET /alarm once the pod is overloaded, and POST /shed?connections=N.
type Server struct {
	options Options
	started time.Time
	// noQueues logs once that the kernel does not show the queues.
	noQueues sync.Once

	mu   sync.Mutex
	last Report
}

// NewServer returns a Server. It measures only when asked.
func NewServer(options Options) *Server {
	if options.Cgroup == nil {
		options.Cgroup = os.DirFS("/sys/fs/cgroup")
	}
	options.Log = cmp.Or(options.Log, slog.Default())
	return &Server{options: options, started: time.Now()}
}

// Serve answers on listener until ctx ends. The listener must admit only the
// operator: wrap it with tls.NewListener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /load", s.serveReport)
	mux.HandleFunc("GET /alarm", s.serveAlarm)
	mux.HandleFunc("POST /shed", s.serveShed)
	if s.options.Others != nil {
		mux.Handle("/", s.options.Others)
	}
	server := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		ErrorLog:          slog.NewLogLogger(s.options.Log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve load reports: %w", err)
	}
	return nil
}

func (s *Server) serveReport(w http.ResponseWriter, r *http.Request) {
	report, err := s.measure(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(report) // fails only if the operator has gone
}

func (s *Server) serveShed(w http.ResponseWriter, r *http.Request) {
	connections, err := strconv.Atoi(r.URL.Query().Get("connections"))
	if err != nil || connections < 1 {
		http.Error(w, "connections must be a number above 0", http.StatusBadRequest)
		return
	}
	s.options.Proxy.Shed(connections)
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) measure(ctx context.Context) (Report, error) {
	proxy := s.options.Proxy
	report := Report{Ready: proxy.Ready(), RequestMilli: s.options.RequestMilli}
	tcp, udp := proxy.StreamPorts()

	ctx, cancel := context.WithTimeout(ctx, statsWait)
	defer cancel()
	if stats, err := proxy.Stats(ctx); err == nil {
		report.Traffic = &Traffic{
			Uptime: s.uptime(), Requests: stats.Requests - min(stats.Requests, uint64(stats.Queued)+stats.Refused),
			Queued: stats.Queued, Refused: stats.Refused, Connections: stats.Active, Workers: stats.Workers,
			Slots: stats.Slots, SlotLimit: stats.SlotLimit,
		}
		if len(tcp)+len(udp) > 0 {
			report.Traffic.Sessions = stats.Handled
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	serving := proxy.ServingCPU()
	report.Uptime = s.uptime()
	_, report.Alarms = proxy.Alarms()
	cpu, err := readCgroup(s.options.Cgroup)
	if err != nil {
		return Report{}, fmt.Errorf("read the container's CPU use: %w", err)
	}
	report.CPU, report.Periods, report.Throttled = cpu.used.Seconds(), cpu.periods, cpu.throttled
	if report.AgentCPU, err = ownCPU(); err != nil {
		return Report{}, fmt.Errorf("read the agent's CPU use: %w", err)
	}
	report.ConfigCPU = report.CPU - report.AgentCPU - serving.Seconds()
	// A pod that has been full for only part of the time counts too, or the next report would take its queue for new.
	throttled := 4*(report.Throttled-s.last.Throttled) > report.Periods-s.last.Periods
	report.Accepting, report.Unread, err = readQueues(proxy.Ports(), throttled || report.share(report.CPU-s.last.CPU, s.last) >= busy)
	if err := errors.Join(err, report.addStreams(tcp, udp)); err != nil {
		s.noQueues.Do(func() {
			s.options.Log.Warn("NGINX's socket queues cannot be read, so surges are sized by CPU alone", "error", err)
		})
	}
	s.last = report
	return report, nil
}

// addStreams adds what waits on the ports of TCP and UDP Services.
//
// A stream's unread data is left out, since a slow backend or a bulk transfer keeps some there at any load. So are the first
// few that wait to be accepted: long streams can fill a pod with few new sessions, beside which one in the queue would look like a surge.
func (r *Report) addStreams(tcp, udp []int) error {
	var tcpErr, udpErr error
	if len(tcp) > 0 {
		var accepting int
		accepting, _, tcpErr = readQueues(tcp, false)
		r.Accepting += max(accepting-FewQueued, 0)
	}
	if len(udp) > 0 {
		r.Datagrams, r.Dropped, udpErr = readDatagrams()
	}
	return errors.Join(tcpErr, udpErr)
}

func (s *Server) uptime() float64 { return time.Since(s.started).Seconds() }
