package autoscale

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/forecast"
	"tidegate.dev/tidegate/internal/scaling/schedule"
)

// plan has the floors that are known ahead: those of the schedules and of the forecast.
type plan struct {
	// generation is that of the spec which schedules and problems come from.
	generation int64
	schedules  schedule.Plan
	problems   []error
	outlook    schedule.Outlook
	// history is nil while the forecast is off.
	history *history

	// expected and next were worked out in minute. A forecast changes only on the minute.
	expected scaling.Floor
	next     scaling.Rise
	minute   time.Time
}

// advance records the round's demand, and brings the floors and the next rise up to its time.
func (p *plan) advance(ctx context.Context, v view, store historyStore) {
	stale := !v.now.Truncate(time.Minute).Equal(p.minute)
	if p.generation != v.resource.Generation {
		p.readSpec(v.resource)
	}
	if !p.outlook.Holds(v.now) {
		p.outlook, stale = p.schedules.At(v.now), true
	}
	if p.history != nil {
		stale = p.history.tend(ctx, v.now, store) || stale
	}
	f := newForecaster(p.history, v)
	f.record(v.now, v.loads)
	if stale {
		p.minute, p.expected, p.next = v.now.Truncate(time.Minute), f.floor(v.now), p.nextRise(v.now, f)
	}
	if p.history != nil && p.history.demand == nil {
		p.expected = inheritedForecast(v)
	}
}

func (p *plan) readSpec(resource *v1alpha1.NginxIngressController) {
	spec := resource.Spec.Scaling
	minReplicas, _ := resource.Bounds()
	p.generation, p.outlook = resource.Generation, schedule.Outlook{}
	p.schedules, p.problems = schedule.Parse(spec.Schedules)
	p.schedules = p.schedules.Above(minReplicas)
	if !spec.Forecast {
		p.history = nil
	} else if p.history == nil {
		p.history = &history{}
	}
}

// nextRise leaves out a rise of one source that stays within the other's floor.
func (p *plan) nextRise(now time.Time, f forecaster) scaling.Rise {
	scheduled := p.outlook.Next
	for scheduled.Replicas > 0 && scheduled.At.Sub(now) <= forecast.Horizon && scheduled.Replicas <= f.replicas(scheduled.At.Add(-time.Second)) {
		scheduled = p.schedules.At(scheduled.At).Next
	}
	expected := f.nextRise(now)
	for expected.Replicas > 0 && p.schedules.Reaches(expected.Replicas, expected.At.Add(-time.Second)) {
		expected = f.nextRise(expected.At)
		if expected.At.Sub(now) > forecast.Horizon {
			expected = scaling.Rise{}
		}
	}
	return scaling.Earliest(scheduled, expected)
}

// conditions returns SchedulesValid if the fleet has schedules, and ForecastStored if it has a forecast.
func (p *plan) conditions(resource *v1alpha1.NginxIngressController) (conditions []metav1.Condition) {
	if len(resource.Spec.Scaling.Schedules) > 0 {
		c := metav1.Condition{Type: v1alpha1.ConditionSchedulesValid, Status: metav1.ConditionTrue, Reason: "SchedulesValid", Message: "All schedules are valid."}
		if err := errors.Join(p.problems...); err != nil {
			c.Status, c.Reason, c.Message = metav1.ConditionFalse, "InvalidSchedule", fmt.Sprintf("%.900s", err)
		}
		conditions = append(conditions, c)
	}
	if p.history != nil {
		if c, known := p.history.condition(); known {
			conditions = append(conditions, c)
		} else if inherited := meta.FindStatusCondition(resource.Status.Conditions, c.Type); inherited != nil {
			conditions = append(conditions, *inherited)
		}
	}
	return conditions
}
