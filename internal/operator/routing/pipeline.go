package routing

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/index"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

const (
	// batchSize bounds the changes in one delta, and so how long a change waits for its namespace's turn.
	batchSize = 32
	// releaseEvery is how long the content of a Secret may outlive its last use.
	releaseEvery = 30 * time.Second
)

// release is the queue's entry for forgetting unused Secrets.
var release = object.Ref{Kind: "Release"}

// pipeline turns changes into one fleet's feed. Fleets have one each, so that none waits for another.
type pipeline struct {
	name      string
	c         *Controller
	queue     workqueue.TypedInterface[object.Ref]
	table     *feed.Table
	stop      context.CancelFunc
	published atomic.Bool
	claim     atomic.Pointer[claim]

	// previewing is held by the one admission request that may wait for busy.
	previewing chan struct{}
	// busy is held while the following fields are used. It is a channel so that the webhook can give up waiting.
	busy    chan struct{}
	source  *cache.Source
	index   *index.Index
	applied claim
	// replicas is the count in the feed; zero for none.
	replicas int

	store problemStore
}

// newPipeline also returns the function that runs it, until ctx ends or stop is called.
func newPipeline(ctx context.Context, c *Controller, first claim) (*pipeline, func()) {
	ctx, stop := context.WithCancel(ctx)
	p := &pipeline{
		name: first.resource.Name, c: c, queue: newQueue(), table: feed.NewTable(), stop: stop,
		previewing: make(chan struct{}, 1), busy: make(chan struct{}, 1),
		store: problemStore{served: map[object.Ref]struct{}{}, problems: map[object.Ref][]problem.Problem{}},
	}
	p.source = c.cache.Source(ctx, &p.published)
	p.index = index.New(p.source)
	p.setClaim(first)
	return p, func() { p.run(ctx) }
}

func (p *pipeline) obj() object.Ref { return object.Ref{Kind: object.Fleet, Name: p.name} }

func objectOf(ingress *networkingv1.Ingress) object.Ref {
	return object.Ref{Kind: object.Ingress, Namespace: ingress.Namespace, Name: ingress.Name}
}

func (p *pipeline) setClaim(c claim) {
	p.claim.Store(&c)
	p.queue.Add(p.obj())
}

func (p *pipeline) run(ctx context.Context) {
	go func() {
		defer p.queue.ShutDown()
		for tick := time.Tick(releaseEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				p.queue.Add(release)
			}
		}
	}()
	for {
		var batch []object.Ref
		for len(batch) == 0 || (len(batch) < batchSize && p.queue.Len() > 0) {
			o, shutDown := p.queue.Get()
			if shutDown || ctx.Err() != nil {
				return
			}
			p.queue.Done(o) // Objects are read later, so a change from now on only causes another look.
			batch = append(batch, o)
		}
		p.busy <- struct{}{}
		p.process(ctx, batch)
		<-p.busy
	}
}

func (p *pipeline) process(ctx context.Context, batch []object.Ref) {
	position := p.c.cache.Position()
	caughtUp := p.queue.Len() == 0

	var secrets []object.Ref
	if latest := *p.claim.Load(); !latest.same(p.applied) {
		p.applied = latest
		p.index.SetFleet(latest.resource, index.Options{
			DefaultCertificate: fleet.DefaultCertificate(latest.resource, p.c.opts.Namespace), Namespace: p.c.opts.Namespace,
		})
		for _, ingress := range p.c.cache.Ingresses(metav1.NamespaceAll) {
			secrets = append(secrets, p.syncIngress(objectOf(ingress))...)
		}
	}
	for _, o := range batch {
		switch o.Kind {
		case object.Fleet, release.Kind:
		case object.Ingress:
			secrets = append(secrets, p.syncIngress(o)...)
		default:
			p.index.Touch(o.Kind, o.Namespace, o.Name)
			if o.Kind == object.Secret && p.index.Uses(o.Kind, o.Namespace, o.Name) {
				secrets = append(secrets, o)
			}
		}
	}
	p.source.Prefetch(secrets)
	delta, reworded := p.index.Flush()
	if ctx.Err() != nil {
		return // Lookups were cut short, so Secrets may be missing.
	}

	if caughtUp || !p.published.Load() {
		p.table.SetPosition(position)
	}
	p.addReplicas(&delta)
	if !delta.Empty() {
		p.table.Apply(delta)
	}
	for _, o := range reworded {
		p.store.set(o, p.index.Problems(o))
		p.c.report(o)
	}
	p.store.setFallbacks(p.index.Settings(), p.index.Kept())
	p.published.Store(true)
	if slices.Contains(batch, release) {
		p.source.Release(p.index.Uses)
	}
}

// syncIngress brings the index up to date with one Ingress, and returns the Secrets that it is likely to need.
func (p *pipeline) syncIngress(o object.Ref) []object.Ref {
	ingress := p.c.cache.Ingress(o.Namespace, o.Name)
	if ingress == nil || !p.applied.covers(p.c.cache, ingress) {
		p.index.DeleteIngress(o.Namespace, o.Name)
		p.store.remove(o)
		return nil
	}
	p.index.SetIngress(ingress)
	// One that went and came back between two flushes keeps its problems, and the index will not name them again.
	p.store.set(o, p.index.Problems(o))
	return secretsOf(ingress)
}

// secretsOf guesses an Ingress's Secrets in its own namespace. One that it misses is fetched when it is looked up.
func secretsOf(ingress *networkingv1.Ingress) []object.Ref {
	var secrets []object.Ref
	add := func(name string) {
		secrets = append(secrets, object.Ref{Kind: object.Secret, Namespace: ingress.Namespace, Name: name})
	}
	for _, tls := range ingress.Spec.TLS {
		if tls.SecretName != "" {
			add(tls.SecretName)
		}
	}
	for key, value := range ingress.Annotations {
		if strings.HasPrefix(key, "nginx.ingress.kubernetes.io/") && strings.HasSuffix(key, "-secret") {
			add(path.Base(value))
		}
	}
	return secrets
}

// addReplicas keeps the count of ready pods in the feed of a fleet that divides its rate limits, and of no other: it
// would cause a delta at each scale event.
func (p *pipeline) addReplicas(delta *route.Delta) {
	ready := 0
	if p.applied.resource.Spec.RateLimitScope == v1alpha1.RateLimitFleet {
		ready = max(1, len(p.c.readyPods(p.applied.resource)))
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
	for _, slice := range c.cache.EndpointSlices(fleet.Namespace(resource, c.opts.Namespace), fleet.Name(resource)) {
		for _, endpoint := range slice.Endpoints {
			if endpoint.TargetRef != nil && ptr.Deref(endpoint.Conditions.Ready, true) {
				pods = append(pods, endpoint.TargetRef.Name)
			}
		}
	}
	slices.Sort(pods)
	return slices.Compact(pods) // A pod with two IP families is in two slices.
}
