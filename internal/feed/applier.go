package feed

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// Sink puts records into force.
type Sink interface {
	// Apply is first called with a complete world, and never concurrently. It returns all refusals now in force. After
	// an error, the same keys come again with their latest values. A deleted key may be one that it never had.
	Apply(ctx context.Context, delta route.Delta) (route.Outcome, error)
}

// EagerSink is a Sink that can put some records into force while it is still busy with an earlier delta.
type EagerSink interface {
	Sink
	// LookAhead is called before the first Apply. waiting gives the records that have changed since the latest Apply
	// began. Their keys come in the next one all the same.
	LookAhead(waiting func() []route.Record)
}

const applyRetry = time.Second

// applier hands a table's changes to the sink. It runs apart from the connection, so that a reload does not stop the
// reading, and what arrives meanwhile becomes one delta.
type applier struct {
	sink Sink
	log  *slog.Logger

	mu      sync.Mutex
	report  report
	changed chan struct{}
}

// latest returns the last report, and a channel that is closed when there is a newer one.
func (a *applier) latest() (report, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.report, a.changed
}

func (a *applier) run(ctx context.Context, cursor *cursor) {
	if eager, ok := a.sink.(EagerSink); ok {
		eager.LookAhead(cursor.peek)
	}
	var current report
	for started := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-cursor.wake:
		}
		b, ok := cursor.next()
		if !ok {
			continue
		}
		if started && b.Empty() {
			current.Revision = b.mark.Revision
			a.publish(current)
			continue
		}
		outcome, err := a.sink.Apply(ctx, b.Delta)
		if err == nil {
			started, current = true, report{b.mark.Revision, outcomeOf(outcome)}
			a.publish(current)
			continue
		}
		if ctx.Err() != nil {
			return
		}
		a.log.Error("cannot apply routes; trying again", "error", err)
		current.Error = clip(err.Error())
		a.publish(current)
		cursor.again(b)
		sleep(ctx, applyRetry)
	}
}

func (a *applier) publish(r report) {
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.changed)
	a.report, a.changed = r, make(chan struct{})
}

func outcomeOf(whole route.Outcome) Outcome {
	kept := slices.Clone(whole.Rejections[:min(len(whole.Rejections), maxRejections)])
	if at := slices.IndexFunc(whole.Rejections, func(r route.Rejection) bool { return r.Key == route.SettingsKey }); at >= len(kept) {
		kept[0] = whole.Rejections[at]
	}
	for i := range kept {
		kept[i].Reason = clip(kept[i].Reason)
	}
	return Outcome{Outcome: route.Outcome{Rejections: kept, Settings: whole.Settings}, Refused: len(whole.Rejections)}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
