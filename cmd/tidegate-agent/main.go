//go:build linux

// Tidegate-agent is process 1 of a proxy pod. It follows its fleet's feed, runs NGINX, and reports its load.
package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/proxy/agent"
	"tidegate.dev/tidegate/internal/proxy/logqueue"
	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/scaling/load"
)

// version is set by the linker.
var version = "(devel)"

type flags struct {
	agent.Options
	fleet, operator, siblings, feedDir string
	feedPort, loadPort                 int
}

func main() {
	var f flags
	flag.StringVar(&f.fleet, "fleet", "", "the fleet's name")
	flag.StringVar(&f.Class, "class", "", "the fleet's ingress class, used as a metric label")
	flag.StringVar(&f.operator, "operator", "", "the host and port of the operators' feed")
	flag.StringVar(&f.siblings, "siblings", "", "a DNS name for the fleet's ready pods, which supply the routes when no operator is reachable")
	flag.StringVar(&f.feedDir, "feed-dir", "", "the directory that contains tls.crt, tls.key and ca.crt")
	flag.StringVar(&f.WorkDir, "work-dir", "", "a directory for configuration and keys (default: a temporary one)")
	flag.StringVar(&f.TempDir, "temp-dir", "", "a directory for buffered bodies and caches (default: a temporary one)")
	flag.DurationVar(&f.DrainWait, "drain-wait", 15*time.Second, "how long to keep accepting connections after SIGTERM")
	flag.DurationVar(&f.DrainLimit, "drain-limit", 240*time.Second, "how long requests in flight may run after --drain-wait")
	flag.StringVar(&f.Address, "address", "", "the address to listen on (default: all)")
	flag.IntVar(&f.HTTPPort, "http-port", 8080, "the port for HTTP")
	flag.IntVar(&f.HTTPSPort, "https-port", 8443, "the port for HTTPS")
	flag.IntVar(&f.StatusPort, "status-port", 10254, "the port for probes and metrics")
	flag.IntVar(&f.feedPort, "feed-port", 10255, "the port on which the fleet's other pods can fetch the routes")
	flag.IntVar(&f.loadPort, "load-port", load.Port, "the port for load reports and live traffic")
	flag.StringVar(&f.GeoIP.Folder, "geoip-dir", "", "a directory of GeoIP databases, named EDITION.mmdb")
	flag.Func("geoip-edition", "a GeoIP database to download; may be repeated", func(edition string) error {
		f.GeoIP.Editions = append(f.GeoIP.Editions, edition)
		return nil
	})
	flag.StringVar(&f.GeoIP.KeyFile, "geoip-key-file", "", "a file with the MaxMind licence key for GeoIP downloads")
	flag.StringVar(&f.GeoIP.Mirror, "geoip-mirror", "", "a URL to download GeoIP databases from, instead of MaxMind")
	placeholder := flag.Bool("placeholder", false, "do nothing until stopped, as a placeholder pod that reserves capacity on a node")
	flag.Parse()
	if *placeholder {
		awaitStop()
		return
	}

	logqueue.SurviveClosedStreams()
	messages := logqueue.New("agent", os.Stderr)
	f.Log = slog.New(slog.NewJSONHandler(messages, nil))
	slog.SetDefault(f.Log) // Libraries log through it.
	err := run(f, messages)
	if err != nil {
		f.Log.Error("the agent has failed", "error", err)
	}
	messages.Flush()
	if err != nil {
		os.Exit(1)
	}
}

// milliCPU reads a figure that the pod's spec gives; zero if it is absent.
func milliCPU(name string) int64 {
	milli, _ := strconv.ParseInt(os.Getenv(name), 10, 64)
	return milli
}

// workers follows the pod's limit, or else its request, and never the size of the node alone. Where a burst could
// use more, there are up to twice as many.
func workers(request, limit int64) int {
	own := cores(cmp.Or(limit, request))
	return max(own, min(cores(load.MaxSize*request), 2*own))
}

func cores(milli int64) int { return min(max(int((milli+999)/1000), 1), runtime.NumCPU()) }

func run(f flags, messages *logqueue.Queue) error {
	if f.fleet == "" || f.operator == "" || f.feedDir == "" {
		return errors.New("--fleet, --operator and --feed-dir are required; to serve files, use `tidegate serve`")
	}
	operatorHost, _, err := net.SplitHostPort(f.operator)
	if err != nil {
		return fmt.Errorf("--operator: %w", err)
	}
	if f.Root, err = nginx.FindRoot(); err != nil {
		return err
	}
	if err := allowLowPorts(); err != nil {
		return err
	}
	request, limit := milliCPU("CPU_REQUEST_MILLI"), milliCPU("CPU_LIMIT_MILLI")
	f.Workers, f.MilliCPU = workers(request, limit), cmp.Or(limit, request)
	// Go would take every core of a node for a pod with no limit, and two for the smallest, where waking the second
	// costs more than the work.
	threads := cores(f.MilliCPU)
	if limit == 0 {
		threads++
	}
	runtime.GOMAXPROCS(min(threads, runtime.GOMAXPROCS(0)))
	debug.SetGCPercent(50) // It allocates only when routes change, so collecting sooner costs next to nothing.
	f.Pod, f.Namespace, f.Version = os.Getenv("POD_NAME"), os.Getenv("POD_NAMESPACE"), version
	f.Place = agent.Here(os.Getenv("NODE_NAME"), "") // The feed has the zone.
	f.AccessLog, f.ErrorLog = os.Stdout, os.Stderr
	f.OffLimits = []string{operatorHost}

	identity := pki.FromDir(f.feedDir)
	following := feed.Options{Fleet: f.fleet, Pod: f.Pod, Version: version, Operator: f.operator, Identity: identity, Log: f.Log}
	if f.siblings != "" {
		f.OffLimits = append(f.OffLimits, f.siblings)
		following.Siblings = feed.LookupSiblings(f.siblings, strconv.Itoa(f.feedPort))
	}
	if following.Listener, err = net.Listen("tcp", net.JoinHostPort(f.Address, strconv.Itoa(f.feedPort))); err != nil {
		return err
	}
	reports, err := net.Listen("tcp", net.JoinHostPort(f.Address, strconv.Itoa(f.loadPort)))
	if err != nil {
		return err
	}
	proxy := agent.New(f.Options)
	following.Sink = proxy
	client := feed.NewClient(following)
	proxy.Registerer().MustRegister(client, messages)

	signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	// A draining pod still follows its endpoints and reports its load, so these two end only after the proxy.
	afterDrain, drained := context.WithCancel(context.Background())
	group, ctx := errgroup.WithContext(signalled)
	group.Go(func() error {
		defer drained()
		return proxy.Run(ctx)
	})
	group.Go(func() error { return client.Run(afterDrain) })
	group.Go(func() error {
		server := load.NewServer(load.Options{Proxy: proxy, RequestMilli: request, Others: live.Handler(proxy), Log: f.Log})
		return server.Serve(afterDrain, tls.NewListener(reports, identity.Server(pki.OperatorName)))
	})
	return group.Wait()
}
