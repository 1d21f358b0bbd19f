package routing

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fair"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// releaseEvery is how long the content of a Secret may outlive its last use.
const releaseEvery = 30 * time.Second

// release is the queue's entry for forgetting unused Secrets.
var release = object.Ref{Kind: "Release"}

// pipeline turns changes into one fleet's feed. Fleets have one each, so that none waits for another.
type pipeline struct {
	name string
	c    *Controller
	// The routes' lane waits for Secrets and for the webhook. The endpoints' lane waits for nothing.
	routes, endpoints lane
	table             *feed.Table
	stop              context.CancelFunc
	published         atomic.Bool
	claim             atomic.Pointer[claim]
	store             problemStore
	// mayStart gets a value from each claim that lets the pipeline start.
	mayStart chan struct{}
	// started is set before the cache is first read, and hasGateways once the store has the Gateways of a spec.gateway.
	started, hasGateways atomic.Bool

	// previewing is held by the one admission request that may wait for busy.
	previewing chan struct{}
	// busy is held while the following fields are used. It is a channel so that the webhook can give up waiting.
	busy    chan struct{}
	source  *cache.Source
	driver  *translate.Driver
	applied claim

	// replicas is the count in the feed; zero for none.
	replicas int
	// zones are those in the feed.
	zones route.Zones
}

// newPipeline also returns the function that runs it, until ctx ends or stop is called.
func newPipeline(ctx context.Context, c *Controller, first claim) (*pipeline, func()) {
	ctx, stop := context.WithCancel(ctx)
	p := &pipeline{
		name: first.pipelineName(), c: c, table: feed.NewTable(), stop: stop,
		routes: lane{TypedInterface: fair.NewQueue()}, endpoints: lane{TypedInterface: fair.NewQueue()},
		mayStart: make(chan struct{}, 1), previewing: make(chan struct{}, 1), busy: make(chan struct{}, 1),
		store: problemStore{ingresses: map[object.Ref]time.Time{}, problems: map[object.Ref][]problem.Problem{}, gateways: map[object.Ref]translated{}},
	}
	p.source = c.cache.Source(ctx, &p.published)
	p.driver = translate.New(p.source)
	p.driver.Panicked = func(err error) {
		c.log.Error(err, "recovered from a panic while translating an object; please report this bug", "fleet", p.name)
	}
	p.setClaim(first)
	return p, func() { p.run(ctx) }
}

func (p *pipeline) obj() object.Ref { return object.Ref{Kind: object.Fleet, Name: p.name} }

func objectOf(ingress *networkingv1.Ingress) object.Ref {
	return object.Ref{Kind: object.Ingress, Namespace: ingress.Namespace, Name: ingress.Name}
}

func (p *pipeline) setClaim(c claim) {
	p.claim.Store(&c)
	p.routes.Add(p.obj())
	if !c.awaitsListing && c.paused == "" {
		signal(p.mayStart)
	}
}

// isPaused reports whether the pipeline waits for someone to make a kind of Gateway API readable.
func (p *pipeline) isPaused() bool { return !p.started.Load() && p.claim.Load().paused != "" }

func (p *pipeline) changed(ref object.Ref) {
	spec := &p.claim.Load().resource.Spec
	forGateways := ref.Kind == object.Namespace || gatewayapi.KindNamed(ref.Kind) != nil
	if !p.started.Load() || forGateways && spec.Gateway == nil || ref.Kind == object.Ingress && spec.OfOneGateway() {
		return
	}
	if ref.Kind == object.Endpoints || ref.Kind == object.Service {
		p.endpoints.Add(ref)
	}
	if ref.Kind != object.Endpoints || p.mayStreamTo(ref) {
		p.routes.Add(ref)
	}
}

// mayStreamTo reports whether the settings or a host may hold the ports of these endpoints; see route.Spread.
func (p *pipeline) mayStreamTo(endpoints object.Ref) bool {
	spec := &p.claim.Load().resource.Spec
	if spec.Gateway == nil && !spec.EnableSSLPassthrough && len(spec.TCPServices)+len(spec.UDPServices) == 0 {
		return false
	}
	service := p.c.cache.Service(endpoints.Namespace, endpoints.Name)
	return service != nil && service.Spec.ClusterIP == corev1.ClusterIPNone
}

func (p *pipeline) run(ctx context.Context) {
	select {
	case <-p.mayStart:
	case <-ctx.Done():
		return
	}
	p.started.Store(true)
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { wait.UntilWithContext(ctx, func(context.Context) { p.routes.Add(release) }, releaseEvery) })
	running.Go(func() { p.endpoints.run(ctx, p.updateEndpoints) })
	p.routes.run(ctx, func(batch []object.Ref) { p.updateRoutes(ctx, batch) })
}

// position is how far the table will have come with a lane's batch. It is zero while anything else is waiting.
func (p *pipeline) position(own, other *lane) uint64 {
	if position := p.c.cache.Position(); !p.published.Load() || own.Len() == 0 && other.idle() {
		return position
	}
	return 0
}

func (p *pipeline) updateEndpoints(batch []object.Ref) {
	position := p.position(&p.endpoints, &p.routes)
	p.driver.FlushEndpoints(batch, func(delta route.Delta) {
		if p.table.Len() > 0 { // The first delta has to be the whole.
			p.publish(delta, position)
		}
	})
}

func (p *pipeline) updateRoutes(ctx context.Context, batch []object.Ref) {
	p.busy <- struct{}{}
	defer func() { <-p.busy }()
	position := p.position(&p.routes, &p.endpoints)
	if latest := *p.claim.Load(); !latest.same(p.applied) {
		p.applied = latest
		options := translate.Options{DefaultCertificate: fleet.DefaultCertificate(latest.resource, p.c.opts.Namespace), Namespace: p.c.opts.Namespace}
		p.driver.SetFleet(latest.granted(), options, func(ingress *networkingv1.Ingress) bool { return latest.covers(p.c.cache, ingress) })
	}
	for _, ref := range batch {
		p.driver.Touch(ref)
	}
	changed := p.driver.Flush(func(delta route.Delta) {
		if ctx.Err() == nil { // Otherwise lookups were cut short, and Secrets may be missing.
			p.publish(delta, position)
		}
	})
	if ctx.Err() != nil {
		return
	}
	before := p.store.fleetWide()
	p.store.update(p.driver, changed)
	p.published.Store(true)
	p.hasGateways.Store(p.applied.resource.Spec.Gateway != nil)
	after := p.store.fleetWide()
	if !slices.Equal(before.ports, after.ports) {
		p.c.reportAll(p.applied.ownGateway())
	}
	p.c.announceKeyVault(before.keyVault, after.keyVault)
	for _, ref := range changed {
		p.c.report(ref)
	}
	if slices.Contains(batch, release) {
		p.source.Release(p.driver.Uses)
	}
}

// publish is called by the driver, for one lane at a time.
func (p *pipeline) publish(delta route.Delta, position uint64) {
	if position != 0 {
		p.table.SetPosition(position)
	}
	p.addReplicas(&delta)
	p.addZones(&delta)
	if !delta.Empty() {
		p.table.Apply(delta)
	}
}

// addReplicas keeps the count of ready pods in the feed of a fleet that divides its rate limits, and of no other: it
// would cause a delta at each scale event.
func (p *pipeline) addReplicas(delta *route.Delta) {
	ready := 0
	if resource := p.claim.Load().resource; resource.Spec.RateLimitScope == v1alpha1.RateLimitFleet {
		ready = max(1, len(p.c.readyPods(resource)))
	}
	switch ready {
	case p.replicas:
	case 0:
		delta.Delete = append(delta.Delete, route.ReplicasKey)
	default:
		delta.Put = append(delta.Put, route.Encode(route.ReplicasKey, &route.Replicas{Ready: ready}))
	}
	p.replicas = ready
}

// readyPods names the pods to which the fleet's Service sends traffic.
func (c *Controller) readyPods(resource *v1alpha1.NginxIngressController) []string {
	var pods []string
	for _, slice := range c.cache.EndpointSlices(fleet.Namespace(resource, c.opts.Namespace), fleet.PodsServiceName(resource)) {
		for _, endpoint := range slice.Endpoints {
			if endpoint.TargetRef != nil && ptr.Deref(endpoint.Conditions.Ready, true) {
				pods = append(pods, endpoint.TargetRef.Name)
			}
		}
	}
	slices.Sort(pods)
	return slices.Compact(pods) // A pod with two IP families is in two slices.
}
