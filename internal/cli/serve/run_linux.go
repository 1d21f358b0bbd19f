package serve

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sync/errgroup"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/proxy/agent"
	"tidegate.dev/tidegate/internal/proxy/geoip"
	"tidegate.dev/tidegate/internal/proxy/logqueue"
	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// drainLimit lets short requests end. No balancer needs to be waited for.
	drainLimit = 2 * time.Second
	// maxWorkers is plenty for trying Ingresses, and keeps a start quick on a large machine.
	maxWorkers = 4
)

// Run serves until ctx ends.
func Run(ctx context.Context, options Options) error {
	if err := checkPorts(options); err != nil {
		return err
	}
	root, err := nginx.FindRoot()
	if err != nil {
		return err
	}
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watching files: %w", err)
	}
	defer events.Close()
	logqueue.SurviveClosedStreams()
	errorLog, messages := options.Messages, logqueue.New("agent", options.Messages)
	defer messages.Flush()
	options.Messages = messages
	log := slog.New(slog.NewTextHandler(messages, &slog.HandlerOptions{Level: slog.LevelWarn}))
	slog.SetDefault(log) // Libraries log through it.
	f := &follower{options: options}
	if err := f.start(events); err != nil {
		return err
	}
	proxy := agent.New(agent.Options{
		Root: root, Address: options.Address, HTTPPort: options.HTTPPort, HTTPSPort: options.HTTPSPort, StatusPort: options.StatusPort,
		Workers: min(runtime.GOMAXPROCS(0), maxWorkers), AllowLoopback: true, LiveOnStatusPort: true, DrainLimit: drainLimit, Place: agent.Here(options.Node, options.Zone),
		GeoIP: geoip.Source{Folder: options.GeoIPFolder},
		Class: f.router.class(), Version: options.Version, AccessLog: options.AccessLog, ErrorLog: errorLog, Log: log,
	})
	proxy.Registerer().MustRegister(messages)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return proxy.Run(running) })
	group.Go(func() error { return f.feed(running, proxy) })
	group.Go(func() error { f.follow(running); return nil })
	return group.Wait()
}

// feed gives the proxy its first routes, and then each change. Only a failure of the first is an error.
func (f *follower) feed(ctx context.Context, proxy *agent.Agent) (failure error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	first := true
	var announced []string
	feed.Apply(ctx, f.router.table, proxy, func(_ uint64, outcome route.Outcome, err error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		switch o := f.options; {
		case f.router.judge(outcome):
			return
		case err != nil && first:
			failure = err
			stop()
			return
		case err != nil:
			f.report(manifest.Problem{Message: "the change is not live yet, and will be tried again: " + err.Error()})
		case first && f.router.fleet.OfOneGateway():
			fmt.Fprintf(o.Messages, "serving %s; %s\n", f.router.fleet.Gateway(), f.router.counts())
		case first:
			fmt.Fprintf(o.Messages, "serving class %s on http://%s and https://%s; %s\n",
				f.router.fleet.Rule.Class, o.hostPort(o.HTTPPort), o.hostPort(o.HTTPSPort), f.router.counts())
		default:
			fmt.Fprintf(o.Messages, "a change is live; %s\n", f.router.counts())
		}
		if err == nil {
			announced = f.announce(announced)
		}
		first = false
		f.router.reportRejections(outcome.Rejections)
	})
	return failure
}

// announce says where each listener of a Gateway is, unless that is among what was said before.
func (f *follower) announce(before []string) (now []string) {
	layout := conf.Layout{HTTPPort: f.options.HTTPPort, HTTPSPort: f.options.HTTPSPort}
	for _, l := range f.router.listeners {
		line := fmt.Sprintf("the listeners of port %d are on %s://%s\n", l.Port, l.Protocol, f.options.hostPort(layout.PodPort(l)))
		now = append(now, line)
		if !slices.Contains(before, line) {
			fmt.Fprint(f.options.Messages, line)
		}
	}
	return now
}

func (o Options) hostPort(port int) string { return net.JoinHostPort(o.Address, strconv.Itoa(port)) }

// checkPorts opens each port for a moment. NGINX would share a port with another NGINX without a word.
func checkPorts(o Options) error {
	if _, err := netip.ParseAddr(cmp.Or(o.Address, "::")); err != nil {
		return fmt.Errorf("--address %q is not an IP address; write one such as 127.0.0.1 or 0.0.0.0", o.Address)
	}
	for flag, port := range map[string]int{"--http-port": o.HTTPPort, "--https-port": o.HTTPSPort, "--status-port": o.StatusPort} {
		if port < 1 || port > 65535 {
			return fmt.Errorf("%s %d is not a port; choose one from 1 to 65535", flag, port)
		}
		listener, err := net.Listen("tcp", o.hostPort(port))
		if err != nil {
			return fmt.Errorf("%w; choose another %s", err, flag)
		}
		defer listener.Close()
	}
	return nil
}
