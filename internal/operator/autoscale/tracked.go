package autoscale

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/load"
)

// The reasons of events, which are also the values of a metric's label.
const (
	reasonScaledUp     = "ScaledUp"
	reasonFloorRaised  = "FloorRaised"
	reasonFloorLowered = "FloorLowered"
)

// tracked is what the leader remembers of one fleet between rounds.
type tracked struct {
	uid       types.UID
	poller    poller
	nextRound time.Time
	lastShed  time.Time
	state     scaling.State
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
		t.state = scaling.Resume(status.Floor, status.FloorTime.Time)
	}
	return t
}

// change is a move of the floor, as people read it.
type change struct{ reason, text string }

// take makes a decision the fleet's state, and describes it if it moved the floor.
func (t *tracked) take(now time.Time, resource *v1alpha1.NginxIngressController, decision scaling.Decision, replicas int32) *change {
	before := t.state.Floor
	t.state = decision.State
	minReplicas, maxReplicas := resource.Bounds()
	if decision.Wanted > maxReplicas {
		t.capped, t.cappedAt = now, maxReplicas
	}
	if !resource.Autoscaled() {
		t.status = v1alpha1.ScalingStatus{}
		return nil
	}
	if decision.Floor == before {
		return nil
	}

	after := decision.MinReplicas
	why := fmt.Sprintf("demand is %.1f pods' capacity", decision.Demand)
	if decision.Wanted > maxReplicas {
		why += fmt.Sprintf(", which needs %d, but maxReplicas is %d", decision.Wanted, maxReplicas)
	}
	var c change
	switch {
	case decision.Floor > before && after > replicas:
		c = change{reasonScaledUp, fmt.Sprintf("%d → %d: %s", replicas, after, why)}
	case decision.Floor > before:
		c = change{reasonFloorRaised, fmt.Sprintf("floor %d → %d: %s", max(before, minReplicas), after, why)}
	case before > maxReplicas || before <= minReplicas:
		c = change{reasonFloorLowered, fmt.Sprintf("floor %d → %d: the bounds are now %d to %d", before, after, minReplicas, maxReplicas)}
	default:
		c = change{reasonFloorLowered, fmt.Sprintf("floor %d → %d: the overload has passed; %s", before, after, why)}
	}
	t.status = v1alpha1.ScalingStatus{Floor: decision.Floor, FloorTime: new(metav1.NewTime(now).Rfc3339Copy()), LastDecision: c.text}
	return &c
}

// logFailure logs a round's failure, but at most once a minute: the same one tends to come each second.
func (t *tracked) logFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && time.Since(t.logged) > time.Minute {
		t.logged = time.Now()
		log.FromContext(ctx).Error(err, "A round of scaling failed in part")
	}
}
