package autoscale

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/load"
)

// tracked is what the leader remembers of one fleet between rounds.
type tracked struct {
	uid       types.UID
	poller    poller
	adjuster  adjuster
	lender    lender
	nextRound time.Time
	lastShed  time.Time
	state     scaling.State
	keep      scaling.Keep
	plan      plan
	status    v1alpha1.ScalingStatus
	// capped is when a surge last wanted more than cappedAt, the maxReplicas of that time.
	capped   time.Time
	cappedAt int32
	// logged is when a failure was last logged.
	logged time.Time
}

func resume(resource *v1alpha1.NginxIngressController, agents *load.Client) *tracked {
	t := &tracked{uid: resource.UID, poller: poller{agents: agents}}
	if status := resource.Status.Scaling; status != nil && status.FloorTime != nil {
		t.status = *status
		t.state = scaling.Resume(surgeOf(*status), status.FloorTime.Time)
		if sourceOf(*status) == scaling.Connections {
			t.keep = scaling.ResumeKeep(time.Now(), status.Floor)
		}
	}
	return t
}

// sourceOf reads a status. One that names no source is from a version that had only surges.
func sourceOf(status v1alpha1.ScalingStatus) scaling.Source {
	return cmp.Or(scaling.Source(status.Source), scaling.Surge)
}

// surgeOf returns the part of a status's floor that a surge called for. The rest follows from the spec and the history.
func surgeOf(status v1alpha1.ScalingStatus) int32 {
	if sourceOf(status) == scaling.Surge {
		return status.Floor
	}
	return status.SurgeFloor
}

// take makes a decision and the highest floor the fleet's state, and describes the move if there was one.
func (t *tracked) take(v view, decision scaling.Decision, floor scaling.Floor) *change {
	before := t.status
	t.state, t.status = decision.State, v1alpha1.ScalingStatus{}
	if !v.resource.Autoscaled() {
		return nil
	}
	if _, maxReplicas := v.resource.Bounds(); decision.Wanted > maxReplicas {
		t.capped, t.cappedAt = v.now, maxReplicas
	}

	t.status = v1alpha1.ScalingStatus{
		Floor: floor.Replicas, Source: string(floor.Source), Reason: floor.Reason, Until: stamp(floor.Until),
		FloorTime: before.FloorTime, LastDecision: before.LastDecision,
	}
	if floor.Source != scaling.Surge {
		t.status.SurgeFloor = decision.Floor
	}
	if next := t.plan.next; next.Replicas > 0 {
		t.status.NextRise = &v1alpha1.PlannedRise{Time: *stamp(next.At), Floor: next.Replicas, Source: string(next.Source), Reason: next.Reason}
	}
	moved := describe(v, before, floor, decision)
	if moved != nil {
		t.status.LastDecision = moved.text
	}
	if moved != nil || decision.Floor != surgeOf(before) {
		t.status.FloorTime = stamp(v.now)
	}
	return moved
}

// stamp returns a time as the API server gives it back, or nil for the zero time.
func stamp(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return new(metav1.NewTime(at).Rfc3339Copy())
}

// logFailure logs a round's failure, but at most once a minute: the same one tends to come each second.
func (t *tracked) logFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && time.Since(t.logged) > time.Minute {
		t.logged = time.Now()
		log.FromContext(ctx).Error(err, "a scaling step failed; trying again")
	}
}
