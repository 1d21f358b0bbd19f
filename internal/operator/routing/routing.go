// Package routing owns the way from the cluster's objects to the fleets' feeds. Every operator replica translates and
// serves. The leader also reports: status and events of Ingresses and of Gateway API's objects, and the state of the
// routes on each resource. It makes the GatewayClasses, and the fleets of Gateways, whose ports come from translation.
package routing

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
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

	"tidegate.dev/tidegate/api/v1alpha1"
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
	// FleetNamespaces are the only ones where a Gateway gets a fleet; empty for all.
	FleetNamespaces []string
	// GatewayClass is made for Gateways that want a fleet of their own; empty for none.
	GatewayClass string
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
	running  atomic.Pointer[pipelines]
	// keyVaultChanged is the argument of WatchKeyVault.
	keyVaultChanged atomic.Pointer[func(object.Ref)]
}

// pipelines are replaced, never changed.
type pipelines struct {
	// fleets are sorted oldest first. all has the virtual ones after them.
	fleets, all []*pipeline
	// listing is the one from which their claims were made.
	listing *cache.Listing
}

// Setup adds routing to the operator.
func Setup(mgr manager.Manager, opts Options) (*Controller, error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.QPS = -1 // Requests are bounded by their few workers, and the API server has its own fairness.
	api, err := client.NewWithWatch(config, client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return nil, fmt.Errorf("creating the Kubernetes client for routing: %w", err)
	}
	c := New(api, mgr.GetLogger().WithName("routing"), opts)
	if opts.Webhook != "" {
		mgr.GetWebhookServer().Register(WebhookPath, onlyPOST(&admission.Webhook{Handler: c}))
	}
	return c, errors.Join(
		mgr.Add(everyReplica(c.listenAndRun)),
		mgr.Add(manager.RunnableFunc(c.Lead)),
		mgr.AddReadyzCheck("routes", c.Ready),
		metrics.Registry.Register(c),
	)
}

// onlyPOST keeps out the users who may GET the same port through the API server, for live traffic.
func onlyPOST(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /", next)
	return mux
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
	c.running.Store(&pipelines{})
	return c
}

// Cache has users' objects.
func (c *Controller) Cache() *cache.Cache { return c.cache }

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
		if !p.published.Load() && !p.isPaused() {
			return fmt.Errorf("still translating the routes of %s", p.name)
		}
	}
	c.ready.Store(true)
	return nil
}

func (c *Controller) current() []*pipeline { return c.running.Load().fleets }

// changed hands a change in the cluster to all whom it may concern.
func (c *Controller) changed(o object.Ref) {
	if kind, ok := strings.CutPrefix(o.Kind, cache.StatusOf); ok {
		o.Kind = kind
		c.report(o)
		return
	}
	switch o.Kind {
	case object.Fleet, cache.IngressClass:
		c.replan()
		return
	case cache.Definitions, v1alpha1.ParametersKind:
		c.replan()
		c.reportKinds(object.Gateway)
		return
	case object.GatewayClass:
		c.replan()
		c.reportKinds(object.Gateway)
	case object.Gateway:
		c.replan()
	case cache.Namespace:
		for _, ingress := range c.cache.Ingresses(o.Name) {
			c.changed(objectOf(ingress))
		}
	}
	for _, p := range c.running.Load().all {
		p.changed(o)
	}
	c.report(o)
}

func (c *Controller) replan() { signal(c.fleetsChanged) }

// signal wakes the reader of a channel that has room for one value, and never blocks.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// report has the leader bring an object's status and events up to date.
func (c *Controller) report(o object.Ref) {
	if r := c.reporter.Load(); r != nil {
		if queue, ok := r.queueOf(o); ok {
			queue.Add(o)
		}
	}
}

func (c *Controller) reportAll(objects []object.Ref) {
	for _, o := range objects {
		c.report(o)
	}
}

// reportKinds reports all objects of some kinds of Gateway API.
func (c *Controller) reportKinds(kinds ...string) {
	if c.reporter.Load() == nil {
		return
	}
	for _, kind := range kinds {
		for _, obj := range c.cache.GatewayObjects(kind, "") {
			c.report(obj.Ref())
		}
	}
}

// runPipelines keeps one pipeline for each claim, and hands it the claim whenever that may have changed.
func (c *Controller) runPipelines(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	markSynced := sync.OnceFunc(func() { close(c.synced) })
	for {
		old, next := map[string]*pipeline{}, &pipelines{listing: c.cache.Listing()}
		for _, p := range c.running.Load().all {
			old[p.name] = p
		}
		var starts []func()
		for _, claim := range claimsOf(c.cache, next.listing, c.opts) {
			p := old[claim.pipelineName()]
			if p != nil {
				p.setClaim(claim)
				delete(old, p.name)
			} else {
				var start func()
				p, start = newPipeline(ctx, c, claim)
				starts = append(starts, start)
				if !claim.virtual {
					c.server.Add(p.name, p.table)
				}
			}
			next.all = append(next.all, p)
			if !claim.virtual {
				next.fleets = append(next.fleets, p)
			}
		}
		c.running.Store(next)
		// A pipeline reads the cache only now that it hears of changes, so it misses none.
		for _, start := range starts {
			running.Go(start)
		}
		for _, p := range old {
			c.server.Remove(p.name)
			p.stop()
			c.reportAll(p.store.gatewayObjects())
		}
		c.reportClasses()
		markSynced()
		select {
		case <-ctx.Done():
			return
		case <-c.fleetsChanged:
		}
	}
}
