package cache

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/translate/object"
)

// listingPoll is how often listings under way are asked whether they have ended.
const listingPoll = 10 * time.Millisecond

// Listing has the optional kinds as of one state of their CRDs. Each change of those makes a new one.
type Listing struct{ kinds map[string]followed }

// followed is one optional kind. Its informer is nil if no version of it could ever be read.
type followed struct {
	definition *Definition
	*optionalInformer
}

type optionalInformer struct {
	*watched
	stop context.CancelFunc
	// announcing is set once the informer is in a Listing.
	announcing atomic.Bool
}

func (l *Listing) of(kind string) followed {
	if l == nil {
		return followed{}
	}
	return l.kinds[kind]
}

// Definition is nil for a kind that the cluster lacks.
func (l *Listing) Definition(kind string) *Definition { return l.of(kind).definition }

// Unreadable reports whether a kind may have objects of which nothing is known.
func (l *Listing) Unreadable(kind string) bool {
	return l.of(kind).definition != nil && l.of(kind).optionalInformer == nil
}

func (f followed) listing() bool {
	return f.optionalInformer != nil && f.definition.Version != "" && !f.HasSynced()
}

func (f followed) objects() []*Stored {
	if f.optionalInformer == nil {
		return nil
	}
	return typed[Stored](f.GetStore().List())
}

// Listing is nil until the optional kinds that the cluster has have been listed in full.
func (c *Cache) Listing() *Listing { return c.listing.Load() }

// Listed is closed at that moment.
func (c *Cache) Listed() <-chan struct{} { return c.listed }

func (c *Cache) watchDefinitions() {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(definitionKind.GroupVersion().WithKind(definitionKind.Kind + "List"))
	c.definitions = c.informer(definitionKind.Kind, &metav1.PartialObjectMetadata{}, list, scope{}, nil)
	changed := func(obj any) {
		name, _ := toolscache.DeletionHandlingObjectToName(obj) // It has metadata.
		if slices.ContainsFunc(optionalKinds, func(k optionalKind) bool { return k.crdName() == name.Name }) {
			select {
			case c.redefined <- struct{}{}:
			default:
			}
		}
	}
	// Neither call can fail before the informer runs.
	_ = c.definitions.SetTransform(func(obj any) (any, error) { strip(definitionKind.Kind, obj.(client.Object)); return obj, nil })
	_, _ = c.definitions.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }, DeleteFunc: changed})
}

// followOptional keeps an informer for each optional kind that the cluster serves. New informers take the old ones' places
// together, once all have listed: routes without their policies or grants would be served wrongly.
func (c *Cache) followOptional(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { c.definitions.RunWithContext(ctx) })
	next := map[string]followed{}
	for outdated, inForce := true, false; ; {
		pause := listingPoll
		if outdated && c.definitions.HasSynced() {
			if err := c.redefine(ctx, next, &running); err == nil {
				outdated = false
			} else if pause = retryEvery; !unanswered(err) {
				c.log.Error(err, "cannot read a CRD of Gateway API; trying again")
			}
		}
		if !outdated && !slices.ContainsFunc(slices.Collect(maps.Values(next)), followed.listing) {
			c.replace(&Listing{maps.Clone(next)})
			inForce = true
		}
		var again <-chan time.Time
		if !inForce {
			again = time.After(pause)
		}
		select {
		case <-ctx.Done():
			return
		case <-c.redefined:
			outdated, inForce = true, false
		case <-again:
		}
	}
}

// redefine starts an informer for each kind whose CRD has changed, since the same objects may now have other fields.
func (c *Cache) redefine(ctx context.Context, next map[string]followed, running *sync.WaitGroup) error {
	for _, kind := range optionalKinds {
		old, inForce := next[kind.Name], c.Listing().of(kind.Name).optionalInformer
		d, err := c.define(ctx, kind, old.definition)
		if err != nil {
			return err
		}
		if d != nil && old.definition != nil && d.uid == old.definition.uid && d.generation == old.definition.generation {
			next[kind.Name] = followed{d, old.optionalInformer}
			continue
		}
		if old.optionalInformer != nil && old.optionalInformer != inForce {
			old.stop()
		}
		switch {
		case d == nil:
			delete(next, kind.Name)
		case d.Version == "": // The objects still exist, so the last that was seen of them stays in force.
			c.log.Info("the CRD serves no version that Tidegate reads", "name", kind.crdName(), "versions", kind.Versions)
			if next[kind.Name] = (followed{d, inForce}); inForce != nil {
				inForce.stop()
			}
		default:
			own, stop := context.WithCancel(ctx)
			informer := c.watchOptional(kind, d, stop)
			next[kind.Name] = followed{d, informer}
			running.Go(func() { informer.RunWithContext(own) })
		}
	}
	return nil
}

func (c *Cache) watchOptional(kind optionalKind, d *Definition, stop context.CancelFunc) *optionalInformer {
	example, list := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
	example.SetGroupVersionKind(d.GroupVersionKind)
	list.SetGroupVersionKind(d.GroupVersion().WithKind(d.Kind + "List"))
	w := &optionalInformer{stop: stop}
	w.watched = c.informer(kind.Name, example, list, scope{}, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
	// No call can fail before the informer runs.
	_ = w.SetTransform(kind.store)
	_, _ = w.AddEventHandler(toolscache.FilteringResourceEventHandler{FilterFunc: func(any) bool { return w.announcing.Load() }, Handler: c.handler(kind.Name, scope{})})
	_ = w.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
		if !apierrors.IsNotFound(err) && ctx.Err() == nil { // The CRD has gone, and this informer is about to.
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
		}
	})
	return w
}

// replace puts a listing in force, and announces every object of the kinds whose informer is another.
func (c *Cache) replace(next *Listing) {
	for _, f := range next.kinds {
		if f.optionalInformer != nil {
			f.announcing.Store(true)
		}
	}
	old := c.listing.Swap(next)
	for _, kind := range optionalKinds {
		was, is := old.of(kind.Name), next.of(kind.Name)
		if was.optionalInformer == is.optionalInformer {
			continue
		}
		if was.optionalInformer != nil {
			was.stop()
		}
		for _, obj := range slices.Concat(was.objects(), is.objects()) {
			c.announce(kind.Name, obj)
		}
	}
	if old == nil {
		close(c.listed)
	}
	c.notify(object.Ref{Kind: Definitions})
}
