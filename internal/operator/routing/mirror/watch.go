package mirror

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/ingress/problem"
)

// retryEvery replaces client-go's backoff while the API server is away. That grows to a minute, for which endpoints
// would stay out of date after it is back.
const retryEvery = time.Second

// watched is the informer of one kind.
type watched struct {
	cache.SharedIndexInformer
	scope
	// downSince is nil while a watch is open, or a single namespace refuses one.
	downSince atomic.Pointer[time.Time]
	forbidden atomic.Bool
}

// awaited does not wait for the Secrets of a namespace that refuses them. The right to list them goes when it is
// deleted, and must not take every other namespace's routes along.
func (w *watched) awaited() bool {
	return !w.HasSynced() && (w.namespace == "" || !w.forbidden.Load())
}

type scope struct{ namespace, fields string }

func (s scope) options(raw metav1.ListOptions) *client.ListOptions {
	raw.FieldSelector = s.fields
	return &client.ListOptions{Namespace: s.namespace, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
}

func (m *Mirror) watchMetadata(kind problem.Kind, s scope) *watched {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(string(kind) + "List"))
	return m.watch(kind, &metav1.PartialObjectMetadata{}, list, s, nil)
}

func (m *Mirror) watch(kind problem.Kind, example client.Object, empty client.ObjectList, s scope, indexers cache.Indexers) *watched {
	w := &watched{scope: s}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			list := empty.DeepCopyObject().(client.ObjectList)
			err := w.reach(ctx, func() error { return m.client.List(ctx, list, s.options(opts)) })
			w.forbidden.Store(apierrors.IsForbidden(err))
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (stream watch.Interface, err error) {
			err = w.reach(ctx, func() error {
				stream, err = m.client.Watch(ctx, empty.DeepCopyObject().(client.ObjectList), s.options(opts))
				return err
			})
			if err != nil {
				return nil, err
			}
			w.downSince.Store(nil)
			return openWatch{stream, w}, nil
		},
	}
	w.SharedIndexInformer = cache.NewSharedIndexInformerWithOptions(source, example,
		cache.SharedIndexInformerOptions{Indexers: indexers, ObjectDescription: string(kind)})
	// Neither call can fail before the informer runs.
	_ = w.SetTransform(func(object any) (any, error) { strip(kind, object.(client.Object)); return object, nil })
	_, _ = w.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, listed bool) {
			// A namespace whose Secrets were not waited for is listed late.
			if !listed || s.namespace != "" {
				m.announce(kind, object.(client.Object))
			}
		},
		UpdateFunc: func(old, current any) { m.updated(kind, old.(client.Object), current.(client.Object)) },
		DeleteFunc: func(object any) {
			if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = tombstone.Obj
			}
			if known, ok := object.(client.Object); ok {
				m.announce(kind, known)
			}
		},
	})
	m.all = append(m.all, w)
	return w
}

// openWatch starts an outage when it ends. After an error in the stream, the informer waits up to a minute to ask again.
type openWatch struct {
	watch.Interface
	of *watched
}

func (o openWatch) Stop() {
	o.of.markDown()
	o.Interface.Stop()
}

func (w *watched) markDown() { w.downSince.CompareAndSwap(nil, new(time.Now())) }

// reach repeats a request until the API server answers it. An outage lasts through answers that are errors.
func (w *watched) reach(ctx context.Context, request func() error) error {
	w.markDown()
	err := repeat(ctx, request, unanswered)
	if w.namespace != "" && apierrors.IsForbidden(err) {
		w.downSince.Store(nil) // See awaited.
	}
	return err
}

func repeat(ctx context.Context, request func() error, while func(error) bool) error {
	for {
		err := request()
		if !while(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait.Jitter(retryEvery, 0.5)):
		}
	}
}

// unanswered tells an API server that is away, is busy or takes no token of ours from one that has an answer about the
// objects, even if that is an error.
func unanswered(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return err != nil
	}
	switch status.Status().Code {
	case http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return true
	case http.StatusGatewayTimeout:
		// After a restore of etcd this one never passes, and the informer has to list anew.
		return !apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
	default:
		return false
	}
}

func (m *Mirror) updated(kind problem.Kind, old, current client.Object) {
	sameSpec := old.GetUID() == current.GetUID() && old.GetGeneration() == current.GetGeneration()
	switch {
	case old.GetResourceVersion() == current.GetResourceVersion():
	case kind == problem.Fleet && sameSpec &&
		reflect.DeepEqual(old.(*v1alpha1.NginxIngressController).Status.Settings, current.(*v1alpha1.NginxIngressController).Status.Settings):
	case kind == Namespace && maps.Equal(old.GetLabels(), current.GetLabels()):
	case kind == problem.Ingress && sameSpec && maps.Equal(old.GetAnnotations(), current.GetAnnotations()):
		m.notify(subject(IngressStatus, current))
	default:
		if subject(kind, old) != subject(kind, current) {
			m.announce(kind, old)
		}
		m.announce(kind, current)
	}
}

func (m *Mirror) announce(kind problem.Kind, object client.Object) {
	m.notify(subject(kind, object))
	m.advance(object.GetResourceVersion())
}

func subject(kind problem.Kind, object client.Object) problem.Object {
	name := object.GetName()
	if kind == problem.Endpoints {
		name = object.GetLabels()[discoveryv1.LabelServiceName]
	}
	return problem.Object{Kind: kind, Namespace: object.GetNamespace(), Name: name}
}
