package health

import (
	"iter"
	"math"
	"time"

	"tidegate.dev/tidegate/internal/live"
)

// Status is what people are told of an endpoint.
type Status struct {
	Standing
	// Backend names its record.
	Backend string
	Total   live.Counts[uint64]
	Health  live.Health
	// Since is when its Health stopped being good.
	Since time.Time
	// Millis is how long its recent responses took, or zero if that is not known.
	Millis float64
}

func (e *endpoint) count(a Attempt) {
	if !a.Pending {
		e.total.Count(a.Status)
	}
	if a.Retried {
		e.total.Retries++
	}
}

func (e *endpoint) status() Status {
	s := Status{Standing: e.Standing, Backend: e.backend.name, Total: e.total, Since: e.worseSince}
	switch {
	case e.Ejected == Failing:
		s.Health = live.EjectedFailing
	case e.Ejected == Slow:
		s.Health = live.EjectedSlow
	case e.lightened:
		s.Health = live.Slow
	}
	if e.paced {
		s.Millis = 1000 * math.Exp(e.pace)
	}
	return s
}

// Status finds an endpoint by its ID.
func (t *Tracker) Status(id uint32) (Status, bool) {
	if e := t.endpoints[id]; e != nil {
		return e.status(), true
	}
	return Status{}, false
}

// Statuses gives every endpoint's, in no order.
func (t *Tracker) Statuses() iter.Seq[Status] {
	return func(yield func(Status) bool) {
		for _, e := range t.endpoints {
			if !yield(e.status()) {
				return
			}
		}
	}
}
