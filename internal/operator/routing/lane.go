package routing

import (
	"context"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"

	"tidegate.dev/tidegate/internal/translate/object"
)

// batchSize bounds the changes in one delta, and so how long a change waits for its namespace's turn.
const batchSize = 32

// lane is a queue of changed objects, with one worker.
type lane struct {
	workqueue.TypedInterface[object.Ref]
	working atomic.Bool
}

func (l *lane) idle() bool { return l.Len() == 0 && !l.working.Load() }

func (l *lane) run(ctx context.Context, process func(batch []object.Ref)) {
	context.AfterFunc(ctx, l.ShutDown)
	for {
		var batch []object.Ref
		for len(batch) == 0 || (len(batch) < batchSize && l.Len() > 0) {
			ref, shutDown := l.Get()
			if shutDown || ctx.Err() != nil {
				return
			}
			l.working.Store(true)
			l.Done(ref) // Objects are read later, so a change from now on only causes another look.
			batch = append(batch, ref)
		}
		process(batch)
		l.working.Store(false)
	}
}
