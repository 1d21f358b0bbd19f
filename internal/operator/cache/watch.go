package cache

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
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/object"
)

// retryEvery replaces client-go's backoff while the API server is away. That grows to a minute, for which endpoints
// would stay out of date after it is back.
const retryEvery = time.Second

// deniedAfter outlasts the 403s of an API server that has just started, or of a role that is being replaced.
const deniedAfter = 5 * time.Second

// watched is the informer of one kind.
type watched struct {
	toolscache.SharedIndexInformer
	scope
	// optional is set for the CRDs and the optional kinds, without which the operator still serves Ingresses.
	optional bool
	// downSince is nil while a watch is open, or RBAC denies the watch of a single namespace.
	downSince atomic.Pointer[time.Time]
	// denial is that of listing.
	denial
}

// denial follows whether RBAC denies a request.
type denial struct {
	// forbiddenSince is nil unless the last attempt got a 403.
	forbiddenSince atomic.Pointer[time.Time]
}

// isDenied reports whether RBAC has denied the request for longer than deniedAfter.
func (d *denial) isDenied() bool {
	since := d.forbiddenSince.Load()
	return since != nil && time.Since(*since) > deniedAfter
}

func (d *denial) noteForbidden(err error) {
	if apierrors.IsForbidden(err) {
		d.forbiddenSince.CompareAndSwap(nil, new(time.Now()))
	} else {
		d.forbiddenSince.Store(nil)
	}
}

// awaited reports whether the first list is still to come. It does not wait for the Secrets of a namespace where RBAC
// denies them: the Role goes when the namespace is deleted, and must not take every other namespace's routes along.
func (w *watched) awaited() bool {
	return !w.HasSynced() && (w.namespace == "" || w.forbiddenSince.Load() == nil)
}

type scope struct{ namespace, fields string }

func (s scope) options(raw metav1.ListOptions) *client.ListOptions {
	raw.FieldSelector = s.fields
	return &client.ListOptions{Namespace: s.namespace, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
}

func (c *Cache) watchMetadata(kind string, s scope) *watched {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind + "List"))
	return c.watch(kind, &metav1.PartialObjectMetadata{}, list, s, nil)
}

func (c *Cache) watch(kind string, example client.Object, empty client.ObjectList, s scope, indexers toolscache.Indexers) *watched {
	w := c.informer(kind, example, empty, s, indexers)
	// Neither call can fail before the informer runs.
	_ = w.SetTransform(func(obj any) (any, error) { strip(kind, obj.(client.Object)); return obj, nil })
	_, _ = w.AddEventHandler(c.handler(kind, s))
	c.all = append(c.all, w)
	return w
}

func (c *Cache) informer(kind string, example client.Object, empty client.ObjectList, s scope, indexers toolscache.Indexers) *watched {
	w := &watched{scope: s}
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			list := empty.DeepCopyObject().(client.ObjectList)
			attempt := func() error {
				err := w.reach(ctx, func() error { return c.client.List(ctx, list, s.options(opts)) })
				w.noteForbidden(err)
				return err
			}
			// With client-go's backoff, a 403 that has passed would count as a denial for up to a minute.
			return list, repeat(ctx, attempt, func(err error) bool { return w.optional && apierrors.IsForbidden(err) })
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (stream watch.Interface, err error) {
			err = w.reach(ctx, func() error {
				stream, err = c.client.Watch(ctx, empty.DeepCopyObject().(client.ObjectList), s.options(opts))
				return err
			})
			if err != nil {
				return nil, err
			}
			w.downSince.Store(nil)
			return openWatch{stream, w}, nil
		},
	}
	w.SharedIndexInformer = toolscache.NewSharedIndexInformerWithOptions(source, example,
		toolscache.SharedIndexInformerOptions{Indexers: indexers, ObjectDescription: kind})
	return w
}

func (c *Cache) handler(kind string, s scope) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(obj any, listed bool) {
			// A namespace whose Secrets were not waited for is listed late.
			if !listed || s.namespace != "" {
				c.announce(kind, obj.(client.Object))
			}
		},
		UpdateFunc: func(old, current any) { c.updated(kind, old.(client.Object), current.(client.Object)) },
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			if known, ok := obj.(client.Object); ok {
				c.announce(kind, known)
			}
		},
	}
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

// reach repeats a request until the API server responds. The outage lasts until a watch is open, so an error does not end it.
func (w *watched) reach(ctx context.Context, request func() error) error {
	w.markDown()
	err := repeat(ctx, request, isUnavailable)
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

// isUnavailable reports whether the API server is unreachable, is overloaded or rejects the operator's token. Any other
// error is about the objects, and repeating the request would not help.
func isUnavailable(err error) bool {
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

func (c *Cache) updated(kind string, old, current client.Object) {
	sameSpec := old.GetUID() == current.GetUID() && old.GetGeneration() == current.GetGeneration()
	_, optional := current.(*Stored)
	switch {
	case old.GetResourceVersion() == current.GetResourceVersion():
	case kind == object.Fleet && sameSpec && reflect.DeepEqual(statusForRouting(old), statusForRouting(current)):
	case kind == Namespace && maps.Equal(old.GetLabels(), current.GetLabels()):
	case (kind == object.Ingress || optional && kind != object.GatewayClass) && sameSpec && maps.Equal(old.GetAnnotations(), current.GetAnnotations()):
		c.notify(subject(StatusOf+kind, current))
	default:
		if subject(kind, old) != subject(kind, current) {
			c.announce(kind, old)
		}
		c.announce(kind, current)
	}
}

// statusForRouting is the part of a fleet's status that bears on its routes, or on the address of its Ingresses.
func statusForRouting(fleet client.Object) []any {
	status := &fleet.(*v1alpha1.NginxIngressController).Status
	return []any{status.Settings, status.NodeAddresses, status.Takeover}
}

func (c *Cache) announce(kind string, obj client.Object) {
	c.notify(subject(kind, obj))
	c.advance(obj.GetResourceVersion())
}

func subject(kind string, obj client.Object) object.Ref {
	name := obj.GetName()
	if kind == object.Endpoints {
		name = obj.GetLabels()[discoveryv1.LabelServiceName]
	}
	return object.Ref{Kind: kind, Namespace: obj.GetNamespace(), Name: name}
}
