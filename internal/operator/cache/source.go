package cache

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/translate/object"
)

const (
	// From listFrom Secrets on, paging through all of them is quicker than a request for each.
	listFrom = 200
	// A page is held in memory whole, and a Secret may have a mebibyte.
	pageSize     = 250
	parallelGets = 8
	readTimeout  = 30 * time.Second
	// refetchAfter is when an object is asked for again that the API server would not hand out.
	refetchAfter = 10 * time.Second
)

// Source is one fleet's translate.Source. It fetches a Secret or ConfigMap when it is first asked for, and again when it has
// changed. While the API server is away such a lookup waits, since "absent" would take a certificate off its host.
type Source struct {
	*Cache
	ctx context.Context // Translation is pure, so its lookups carry no context.
	// published is set once the fleet has had its first routes.
	published *atomic.Bool

	mu   sync.Mutex
	held map[object.Ref]client.Object
	// retrying are the objects that will be announced again.
	retrying map[object.Ref]bool
}

// Source returns a source whose lookups return nil once ctx has ended, even for objects that exist.
func (c *Cache) Source(ctx context.Context, published *atomic.Bool) *Source {
	return &Source{Cache: c, ctx: ctx, published: published, held: map[object.Ref]client.Object{}, retrying: map[object.Ref]bool{}}
}

// Secret returns a Secret, or nil.
func (s *Source) Secret(namespace, name string) *corev1.Secret {
	secret, _ := s.lookUp(object.Ref{Kind: object.Secret, Namespace: namespace, Name: name}).(*corev1.Secret)
	return secret
}

// ConfigMap returns a ConfigMap, or nil.
func (s *Source) ConfigMap(namespace, name string) *corev1.ConfigMap {
	configMap, _ := s.lookUp(object.Ref{Kind: object.ConfigMap, Namespace: namespace, Name: name}).(*corev1.ConfigMap)
	return configMap
}

// Release forgets the objects that are no longer used.
func (s *Source) Release(used func(object.Ref) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.held, func(o object.Ref, _ client.Object) bool { return !used(o) })
}

// cached returns what is held of an object, and whether that is current, so that no fetch is needed.
func (s *Source) cached(o object.Ref) (client.Object, bool) {
	w := s.configMaps
	if o.Kind == object.Secret {
		w = s.secretsOf(o.Namespace)
	}
	if w == nil {
		return nil, true
	}
	listed := get[metav1.PartialObjectMetadata](w, o.Namespace, o.Name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if listed == nil {
		delete(s.held, o)
		return nil, true
	}
	held := s.held[o]
	if held == nil {
		return nil, false
	}
	// A fetch may be ahead of the watch, whose event then follows. Only equality is safe across a restore of etcd.
	return held, held.GetResourceVersion() == listed.ResourceVersion
}

func (s *Source) lookUp(o object.Ref) client.Object {
	held, current := s.cached(o)
	if current {
		return held
	}
	var fetched client.Object = &corev1.ConfigMap{}
	if o.Kind == object.Secret {
		fetched = &corev1.Secret{}
	}
	err := s.read(func(ctx context.Context) error {
		return s.client.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, fetched)
	})
	switch {
	case err == nil:
		s.hold(o, fetched)
		return fetched
	case apierrors.IsNotFound(err), s.ctx.Err() != nil:
		return nil
	default:
		// Waiting for this one object would hold up every other Ingress.
		s.log.Error(err, "cannot read a Secret or ConfigMap; using its last known content and trying again later", "object", o.String())
		s.retryLater(o)
		return held
	}
}

func (s *Source) read(request func(context.Context) error) error {
	return repeat(s.ctx, func() error {
		ctx, cancel := context.WithTimeout(s.ctx, readTimeout)
		defer cancel()
		return request(ctx)
	}, func(err error) bool {
		// A timeout in etcd comes as an internal error. The first routes have no last content to fall back on.
		return isUnavailable(err) || apierrors.IsInternalError(err) && !s.published.Load()
	})
}

func (s *Source) hold(o object.Ref, obj client.Object) {
	strip(o.Kind, obj)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[o] = obj
}

func (s *Source) retryLater(o object.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retrying[o] {
		return
	}
	s.retrying[o] = true
	time.AfterFunc(refetchAfter, func() {
		s.mu.Lock()
		delete(s.retrying, o)
		s.mu.Unlock()
		s.notify(o)
	})
}

// Prefetch fetches Secrets that are about to be looked up, so that a fleet with thousands does not wait for each in turn.
func (s *Source) Prefetch(secrets []object.Ref) {
	wanted := map[object.Ref]bool{}
	for _, o := range secrets {
		if _, current := s.cached(o); !current {
			wanted[o] = true
		}
	}
	if len(wanted) >= listFrom {
		for _, w := range s.secrets {
			if err := s.listSecrets(w.scope, wanted); err != nil && s.ctx.Err() == nil {
				s.log.Error(err, "cannot list Secrets; fetching them one by one", "namespace", w.namespace)
			}
		}
	}
	var gets errgroup.Group
	gets.SetLimit(parallelGets)
	for o := range wanted {
		gets.Go(func() error { s.lookUp(o); return nil })
	}
	_ = gets.Wait() // None fails.
}

func (s *Source) listSecrets(in scope, wanted map[object.Ref]bool) error {
	pages := pager.New(func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page := &corev1.SecretList{}
		return page, s.read(func(ctx context.Context) error { return s.client.List(ctx, page, in.options(options)) })
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	return pages.EachListItemWithAlloc(s.ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		secret := item.(*corev1.Secret)
		if ref := subject(object.Secret, secret); wanted[ref] {
			s.hold(ref, secret)
		}
		return nil
	})
}
