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

// relistAfter is when a kind whose CRD has changed is listed a second time. For a moment an API server may still serve it
// with the old schema, which drops the new fields. An informer would never see those, and one of them could be a guard.
const relistAfter = 5 * time.Second

// Listing has the optional kinds as of one state of their CRDs. Each change of those makes a new one.
type Listing struct{ kinds map[string]followed }

// followed is one optional kind. Its informer is nil if no version of it could ever be read.
type followed struct {
	definition *Definition
	*optionalInformer
	// unreadable is what WhyUnreadable returns. It is set only in a Listing.
	unreadable string
}

type optionalInformer struct {
	*watched
	stop context.CancelFunc
	// announcing is set once the informer is in a Listing. Until then nobody reads its objects, so its changes are not news.
	announcing atomic.Bool
	// replaceAt is zero unless the informer was started just after a change of its CRD; see relistAfter.
	replaceAt time.Time
}

func (l *Listing) of(kind string) followed {
	if l == nil {
		return followed{}
	}
	return l.kinds[kind]
}

// Definition is nil for a kind that the cluster lacks.
func (l *Listing) Definition(kind string) *Definition { return l.of(kind).definition }

// isListing reports whether the kind's first list is still worth waiting for.
func (f followed) isListing() bool {
	return f.optionalInformer != nil && f.definition.watchedVersion() != "" && !f.HasSynced() && !f.isDenied()
}

func (f followed) needsRelist() bool {
	return f.optionalInformer != nil && f.definition.watchedVersion() != "" && !f.replaceAt.IsZero() && time.Now().After(f.replaceAt)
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
	c.definitions.optional = true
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
	next, outdated := map[string]followed{}, true
	for {
		outdated = outdated || slices.ContainsFunc(slices.Collect(maps.Values(next)), followed.needsRelist)
		if outdated && c.definitions.HasSynced() {
			err := c.redefine(ctx, next, &running)
			outdated = err != nil
			c.definitionReads.noteForbidden(err)
			if outdated && !isUnavailable(err) {
				c.log.Error(err, "cannot read a CRD of Gateway API; trying again")
			}
		}
		pause := retryEvery // Nothing announces that RBAC has changed.
		switch {
		case outdated && c.Listing() == nil && (c.definitions.isDenied() || c.definitionReads.isDenied()):
			c.replace(deniedListing())
		case outdated && c.Listing() == nil && !c.definitions.HasSynced():
			pause = listingPoll
		case outdated:
		case slices.ContainsFunc(slices.Collect(maps.Values(next)), followed.isListing):
			pause = listingPoll
		default:
			c.replace(c.listingOf(next))
		}
		select {
		case <-ctx.Done():
			return
		case <-c.redefined:
			outdated = true
		case <-time.After(pause):
		}
	}
}

// deniedListing is the Listing of an operator that may not read CRDs.
func deniedListing() *Listing {
	listing := &Listing{map[string]followed{}}
	for _, kind := range optionalKinds {
		listing.kinds[kind.Name] = followed{unreadable: definitionsDenied}
	}
	return listing
}

// listingOf leaves out the informers that RBAC has kept from listing, and says which kinds are unreadable.
func (c *Cache) listingOf(next map[string]followed) *Listing {
	listing := &Listing{map[string]followed{}}
	for _, kind := range optionalKinds {
		f, defined := next[kind.Name]
		switch {
		case !defined:
			continue
		case f.optionalInformer == nil:
			f.unreadable = kind.versionMessage()
		case f.definition.watchedVersion() == "":
		case !f.HasSynced():
			f.optionalInformer = c.Listing().of(kind.Name).optionalInformer
			if f.optionalInformer == nil || kind.Name == object.BackendTLSPolicy {
				f.unreadable = kind.deniedMessage()
			}
		// The objects that were last seen stay in force. But a new route must not be served without its new policy.
		case f.isDenied() && kind.Name == object.BackendTLSPolicy:
			f.unreadable = kind.deniedMessage()
		}
		listing.kinds[kind.Name] = f
	}
	return listing
}

// redefine starts an informer for each kind whose CRD has changed, since the same objects may now have other fields.
func (c *Cache) redefine(ctx context.Context, next map[string]followed, running *sync.WaitGroup) error {
	for _, kind := range optionalKinds {
		old, inForce := next[kind.Name], c.Listing().of(kind.Name).optionalInformer
		d, err := c.define(ctx, kind, old.definition)
		if err != nil {
			return err
		}
		sameCRD := d != nil && old.definition != nil && d.uid == old.definition.uid
		unchanged := sameCRD && d.generation == old.definition.generation
		if unchanged && !old.needsRelist() {
			next[kind.Name] = followed{definition: d, optionalInformer: old.optionalInformer}
			continue
		}
		if old.optionalInformer != nil && old.optionalInformer != inForce {
			old.stop()
		}
		switch {
		case d == nil:
			delete(next, kind.Name)
		case d.watchedVersion() == "": // The objects still exist, so the last that was seen of them stays in force.
			c.log.Info("the CRD does not serve a version that Tidegate reads", "name", kind.crdName(), "versions", kind.Versions)
			next[kind.Name] = followed{definition: d, optionalInformer: inForce}
			if inForce != nil {
				inForce.stop()
			}
		default:
			own, stop := context.WithCancel(ctx)
			informer := c.watchOptional(kind, d, stop)
			if sameCRD && !unchanged {
				informer.replaceAt = time.Now().Add(relistAfter)
			}
			next[kind.Name] = followed{definition: d, optionalInformer: informer}
			running.Go(func() { informer.RunWithContext(own) })
		}
	}
	return nil
}

func (c *Cache) watchOptional(kind optionalKind, d *Definition, stop context.CancelFunc) *optionalInformer {
	example, list := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
	watchedKind := d.GroupKind().WithVersion(d.watchedVersion())
	example.SetGroupVersionKind(watchedKind)
	list.SetGroupVersionKind(watchedKind.GroupVersion().WithKind(d.Kind + "List"))
	w := &optionalInformer{stop: stop}
	w.watched = c.informer(kind.Name, example, list, scope{}, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
	w.optional = true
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

// replace puts a listing in force, and announces every object of the kinds whose informer has been replaced.
func (c *Cache) replace(next *Listing) {
	if old := c.Listing(); old != nil && maps.Equal(old.kinds, next.kinds) {
		return
	}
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
	c.announceReadability(old, next)
	if old == nil {
		close(c.listed)
	}
	c.notify(object.Ref{Kind: Definitions})
}
