// Package routing owns the way from the cluster's objects to the fleets' feeds. Every operator replica translates and
// serves. The leader also reports: addresses and events on Ingresses, and the state of the routes on each resource.
package routing

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/translate/object"
)

// staleAfter is how long a replica may be without a watch before its agents should look for another. Watches end every
// few minutes, and are open again within milliseconds.
const staleAfter = 3 * time.Second

// Options configure routing.
type Options struct {
	// Namespace is the operator's.
	Namespace string
	// Identity has the operator's certificate.
	Identity *pki.Identity
	// FeedAddress is where the feed is served. Every replica uses the same port.
	FeedAddress string
	// FeedService is the Service in front of the replicas, through whose endpoints the leader finds the others.
	FeedService string
	// SecretNamespaces are the only ones whose Secrets may be read; empty for all.
	SecretNamespaces []string
	// Webhook is WebhookWarn or WebhookRefuse; empty for none.
	Webhook string
}

// Controller keeps a feed for each fleet. It is a prometheus.Collector.
type Controller struct {
	opts   Options
	log    logr.Logger
	client client.WithWatch
	cache  *cache.Cache
	server *feed.Server
	// fleetsChanged wakes the loop that starts and stops pipelines.
	fleetsChanged chan struct{}
	ready         atomic.Bool
	synced        chan struct{}
	// reporter is nil unless this replica leads.
	reporter atomic.Pointer[reporter]

	mu sync.RWMutex
	// pipelines are sorted as their fleets are, oldest first. The slice is replaced, never changed.
	pipelines []*pipeline
}

// Setup adds routing to the operator, and returns its cache of users' objects.
func Setup(mgr manager.Manager, opts Options) (*cache.Cache, error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.QPS = -1 // Requests are bounded by their few workers, and the API server has its own fairness.
	api, err := client.NewWithWatch(config, client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return nil, fmt.Errorf("making routing's client: %w", err)
	}
	c := New(api, mgr.GetLogger().WithName("routing"), opts)
	if opts.Webhook != "" {
		mgr.GetWebhookServer().Register(WebhookPath, &admission.Webhook{Handler: c})
	}
	return c.cache, errors.Join(
		mgr.Add(everyReplica(c.listenAndRun)),
		mgr.Add(manager.RunnableFunc(c.Lead)),
		mgr.AddReadyzCheck("routes", c.Ready),
		metrics.Registry.Register(c),
	)
}

type everyReplica func(context.Context) error

func (run everyReplica) Start(ctx context.Context) error { return run(ctx) }

func (everyReplica) NeedLeaderElection() bool { return false }

// New returns a controller that does nothing until Run.
func New(api client.WithWatch, log logr.Logger, opts Options) *Controller {
	c := &Controller{
		opts: opts, log: log, client: api, server: feed.NewServer(),
		fleetsChanged: make(chan struct{}, 1), synced: make(chan struct{}),
	}
	c.cache = cache.New(api, opts.SecretNamespaces, log, c.changed)
	return c
}

func (c *Controller) listenAndRun(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.opts.FeedAddress)
	if err != nil {
		return fmt.Errorf("listening for agents: %w", err)
	}
	return c.Run(ctx, listener)
}

// Run watches, translates and serves the feed until ctx ends.
func (c *Controller) Run(ctx context.Context, listener net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.server.Serve(ctx, listener, c.opts.Identity) })
	group.Go(func() error { c.cache.Run(ctx); return nil })
	group.Go(func() error {
		if c.cache.WaitForSync(ctx) == nil {
			c.runPipelines(ctx)
		}
		return nil
	})
	group.Go(func() error {
		wait.UntilWithContext(ctx, func(context.Context) { c.server.SetStale(c.stale()) }, staleAfter/6)
		return nil
	})
	return group.Wait()
}

func (c *Controller) stale() bool { return c.cache.Outage() > staleAfter }

// Ready passes once every fleet that there was at the start has its routes, and then for good: when the API server is
// away, old routes are better than none for a pod that starts.
func (c *Controller) Ready(*http.Request) error {
	if c.ready.Load() {
		return nil
	}
	select {
	case <-c.synced:
	default:
		return errors.New("still listing the cluster's objects")
	}
	for _, p := range c.current() {
		if !p.published.Load() {
			return fmt.Errorf("still translating the routes of %s", p.name)
		}
	}
	c.ready.Store(true)
	return nil
}

func (c *Controller) current() []*pipeline {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.pipelines
}

// changed hands a change in the cluster to all whom it may concern.
func (c *Controller) changed(o object.Ref) {
	switch o.Kind {
	case cache.IngressStatus:
		o.Kind = object.Ingress
		c.report(o)
	case cache.Namespace:
		for _, ingress := range c.cache.Ingresses(o.Name) {
			c.changed(objectOf(ingress))
		}
	case object.Fleet, cache.IngressClass:
		select {
		case c.fleetsChanged <- struct{}{}:
		default:
		}
	default:
		for _, p := range c.current() {
			p.changed(o)
		}
		if o.Kind == object.Ingress {
			c.report(o)
		}
	}
}

// report has the leader bring an object's status and events up to date.
func (c *Controller) report(o object.Ref) {
	if r := c.reporter.Load(); r != nil {
		r.queue.Add(o)
	}
}

// runPipelines keeps one pipeline for each fleet, and tells it of its claim.
func (c *Controller) runPipelines(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	markSynced := sync.OnceFunc(func() { close(c.synced) })
	for {
		old := c.current()
		var next []*pipeline
		var starts []func()
		for _, claim := range claimsOf(c.cache) {
			i := slices.IndexFunc(old, func(p *pipeline) bool { return p.name == claim.resource.Name })
			if i >= 0 {
				old[i].setClaim(claim)
				next = append(next, old[i])
				continue
			}
			p, start := newPipeline(ctx, c, claim)
			c.server.Add(p.name, p.table)
			next, starts = append(next, p), append(starts, start)
		}
		c.mu.Lock()
		c.pipelines = next
		c.mu.Unlock()
		// A pipeline reads the cache only now that it hears of changes, so it misses none.
		for _, start := range starts {
			running.Go(start)
		}
		for _, p := range old {
			if !slices.Contains(next, p) {
				c.server.Remove(p.name)
				p.stop()
			}
		}
		markSynced()
		select {
		case <-ctx.Done():
			return
		case <-c.fleetsChanged:
		}
	}
}
