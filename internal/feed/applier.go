package feed

import (
	"context"
	"slices"
	"sync"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// Sink puts records into force.
type Sink interface {
	// Update takes the records that cannot reload. It is called while Apply is busy too, but never concurrently with itself.
	Update(ctx context.Context, records []route.Record)
	// Apply takes all else, after an Update with the records that it needs. Its first call completes the first table. It
	// returns all rejections now in force. After an error, the same keys come again with their latest values. A deleted key
	// may be one that it never had.
	Apply(ctx context.Context, delta route.Delta) (route.Outcome, error)
}

const applyRetry = time.Second

// applier hands a table's changes to the sink. What arrives while the sink is busy becomes one delta.
type applier struct {
	sink Sink
	// applied hears of each attempt, with the table's revision. A delta may have been empty.
	applied func(revision uint64, outcome route.Outcome, err error)
	// updating is held from reading records until the sink has them, so that an older value never follows a newer one.
	updating sync.Mutex
}

// Apply keeps a sink up to date with a table until ctx ends, and tells applied of each attempt.
func Apply(ctx context.Context, table *Table, sink Sink, applied func(revision uint64, outcome route.Outcome, err error)) {
	a := &applier{sink: sink, applied: applied}
	slow := table.followAll()
	defer slow.close()
	if !slow.wait(ctx) {
		return
	}
	// The quick lane starts only now, so that the first table reaches the sink whole, through the slow lane.
	quick := table.followChanges(func(key string) bool { return !route.CanReload(key) })
	defer quick.close()
	var lane sync.WaitGroup
	defer lane.Wait()
	lane.Go(func() {
		for quick.wait(ctx) {
			a.update(ctx, quick)
		}
	})
	a.run(ctx, slow)
}

// update returns what is left of the cursor's next batch.
func (a *applier) update(ctx context.Context, c *cursor) (b batch, ok, changed bool) {
	a.updating.Lock()
	defer a.updating.Unlock()
	b, ok = c.next()
	changed = !b.Empty()
	var quick []route.Record
	b.Put = slices.DeleteFunc(b.Put, func(r route.Record) bool {
		if !route.CanReload(r.Key) {
			quick = append(quick, r)
		}
		return !route.CanReload(r.Key)
	})
	if len(quick) > 0 {
		a.sink.Update(ctx, quick)
	}
	return b, ok, changed
}

func (a *applier) run(ctx context.Context, c *cursor) {
	var outcome route.Outcome
	for live, more := false, true; more; more = c.wait(ctx) {
		b, ok, changed := a.update(ctx, c)
		if !ok {
			continue
		}
		var err error
		if changed || !live {
			outcome, err = a.sink.Apply(ctx, b.Delta)
		}
		if ctx.Err() != nil {
			return
		}
		a.applied(b.mark.Revision, outcome, err)
		live = err == nil
		if !live {
			c.again(b)
			sleep(ctx, applyRetry)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
