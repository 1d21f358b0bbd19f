// Package status writes the status of users' objects, which other controllers may share: by read, modify and write, from
// one queue.
package status

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fair"
	"tidegate.dev/tidegate/internal/translate/object"
)

const (
	// writers bounds the requests in flight.
	writers      = 4
	writeTimeout = 15 * time.Second
)

// Queue holds the objects whose status or events may be out of date. It holds no change itself: that is worked out when
// the object's turn comes, so that many causes make one write.
type Queue struct {
	workqueue.TypedRateLimitingInterface[object.Ref]
}

// NewQueue returns a queue in which namespaces take turns.
func NewQueue() Queue {
	return Queue{workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[object.Ref](100*time.Millisecond, 30*time.Second),
		workqueue.TypedRateLimitingQueueConfig[object.Ref]{
			DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[object.Ref]{Queue: fair.NewQueue()}),
		})}
}

// Run gives each object to update until ctx ends, and again after an error.
func (q Queue) Run(ctx context.Context, log logr.Logger, update func(context.Context, object.Ref) error) {
	context.AfterFunc(ctx, q.ShutDown)
	var running sync.WaitGroup
	for range writers {
		running.Go(func() {
			for ref, shutDown := q.Get(); !shutDown && ctx.Err() == nil; ref, shutDown = q.Get() {
				q.attempt(ctx, log, ref, update)
			}
		})
	}
	running.Wait()
}

func (q Queue) attempt(ctx context.Context, log logr.Logger, ref object.Ref, update func(context.Context, object.Ref) error) {
	defer q.Done(ref)
	limited, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := update(limited, ref)
	if err == nil || ctx.Err() != nil {
		q.Forget(ref)
		return
	}
	if !apierrors.IsConflict(err) {
		log.Error(err, "cannot write status or events; trying again", "object", ref.String())
	}
	q.AddRateLimited(ref)
}

// Write lets change alter a copy of a cached object, and writes the difference, if there is one. It fails with a conflict
// if the object has changed since it was cached, so that nobody else's entry in a list is lost.
func Write[T client.Object](ctx context.Context, api client.Client, cached T, change func(T)) error {
	next := cached.DeepCopyObject().(T)
	change(next)
	if reflect.DeepEqual(next, cached) {
		return nil
	}
	patch := client.MergeFromWithOptions(cached, client.MergeFromWithOptimisticLock{})
	return client.IgnoreNotFound(api.Status().Patch(ctx, next, patch, client.FieldOwner(cache.FieldManager)))
}
