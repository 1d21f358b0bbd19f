package autoscale

import (
	"context"
	"math"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"tidegate.dev/tidegate/internal/scaling"
)

const (
	reasonBurst            = "Burst"
	reasonBurstUnavailable = "BurstUnavailable"
	// askAgain is the wait before another resize, after the API server has rejected one or a node has had no room.
	askAgain = time.Minute
	// slowStart is more than a pod needs to start when its node and its image are there.
	slowStart = 10 * time.Second
)

// lender is what the leader remembers of a fleet's bursts.
type lender struct {
	loans map[types.UID]*loan
	// lent is the sum of the loans, in pods' capacity.
	lent float64
	// rejected is when the API server last rejected a resize, and announced when a burst last had an event.
	rejected, announced time.Time
	// warnedRejected and warnedPending keep each warning's event from being repeated.
	warnedRejected, warnedPending bool
}

// loan is one ready pod's.
type loan struct {
	scaling.Loan
	// ceiling is the most Extra that its node may still have room for, as learned at pending.
	ceiling float64
	pending time.Time
}

// addLoans adds to each load the loan that its pod has, and how large that may grow.
func (r *reconciler) addLoans(l *lender, v view) {
	loans := map[types.UID]*loan{}
	for i, pod := range v.ready {
		known := l.loans[pod.UID]
		if known == nil {
			known = &loan{Loan: scaling.ResumeLoan(v.now, specSize(pod).over(ownSize(pod)))}
		}
		if granted, why, pending := pendingResize(pod); pending {
			// A request that waits for room holds that room against new pods, so the next one asks for half.
			has := granted.over(ownSize(pod))
			asked := specSize(pod).over(ownSize(pod))
			known.Extra = has
			known.ceiling = (has + asked) / 2
			known.pending = v.now
			if !l.warnedPending {
				l.warnedPending = true
				r.events.Eventf(v.resource, nil, corev1.EventTypeWarning, reasonBurstUnavailable, "Resize",
					"Node %s could not give overloaded pod %s more CPU, so the overload lasts until new pods start; leave some CPU unrequested on the nodes. The kubelet says: %.500s",
					pod.Spec.NodeName, pod.Name, why)
			}
		}
		load := &v.loads[i]
		load.Loan, loans[pod.UID] = known.Loan, known
		if v.now.Sub(known.pending) < askAgain {
			load.Usable = min(load.Usable, 1+known.ceiling)
		}
		if v.now.Sub(l.rejected) < askAgain || ownSize(pod).Request == 0 {
			load.Usable = min(load.Usable, 1+known.Extra)
		}
	}
	l.loans = loans
}

// burst gives each pod the size that it should have now, and returns the most replicas that fit beside the loans.
func (r *reconciler) burst(ctx context.Context, t *tracked, v view, floor int32) (most int32, err error) {
	l, load := &t.lender, v.load()
	next := make([]scaling.Loan, len(v.ready))
	// Pods that wait for a node or an image use no CPU, and neither would more of them. All replicas are
	// then requested at once, so that the cluster autoscaler starts all their nodes together.
	holding, waitsForNodes := v.target.replicas(), false
	for i := range v.pods {
		if waits(v.now, &v.pods[i]) {
			holding, waitsForNodes = holding-1, true
			floor = holding
		}
	}
	bursts := v.resource.Bursts() && v.target.deployment != nil
	if bursts {
		next, _ = scaling.Lend(v.now, v.policy, load, holding, floor)
	}
	extras := map[types.UID]float64{}
	for i, pod := range v.ready {
		extras[pod.UID] = next[i].Extra
	}
	failures := r.resizeAll(ctx, v.pods, extras)

	before := l.lent
	l.lent = 0
	for i, pod := range v.ready {
		if failures[pod.UID] == nil {
			l.loans[pod.UID].Loan = next[i]
		}
		l.lent += l.loans[pod.UID].Extra
	}
	for _, failure := range failures {
		if !isRejected(failure) {
			err = failure
			continue
		}
		l.rejected = v.now
		if !l.warnedRejected {
			l.warnedRejected = true
			r.events.Eventf(v.resource, nil, corev1.EventTypeWarning, reasonBurstUnavailable, "Resize",
				"Pods cannot be resized in place, so an overload lasts until new pods start. Resizing needs Kubernetes 1.33 and room in any ResourceQuota or LimitRange; "+
					"set spec.scaling.burst to false to stop trying. The API server says: %.500s", failure)
		}
	}
	if before == 0 && l.lent > 0 && v.now.Sub(l.announced) > askAgain {
		l.announced = v.now
		r.events.Eventf(v.resource, nil, corev1.EventTypeNormal, reasonBurst, "Resize", "resized overloaded pods in place, temporarily adding %.3g times one pod's CPU request", l.lent)
	}
	lentPods.WithLabelValues(v.resource.Name).Set(l.lent)
	if bursts && holding < load.Max {
		t.poller.listen(ctx, v.ready, v.loads)
	}
	if waitsForNodes {
		return load.Max, err
	}
	return load.Max - int32(math.Ceil(l.lent)), err
}

// waits reports whether a pod is waiting for a node or for its image.
func waits(now time.Time, pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && (condition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable ||
		pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending && now.Sub(pod.CreationTimestamp.Time) > slowStart)
}

// resizeAll gives every pod its Extra, which is none for a pod that is not listed, and returns the failures.
func (r *reconciler) resizeAll(ctx context.Context, pods []corev1.Pod, extras map[types.UID]float64) map[types.UID]error {
	failures := map[types.UID]error{}
	var mu sync.Mutex
	var resizing sync.WaitGroup
	for i := range pods {
		pod := &pods[i]
		want := ownSize(pod).with(extras[pod.UID])
		if want == specSize(pod) && onLoan(pod) == (want != ownSize(pod)) {
			continue
		}
		resizing.Go(func() {
			if err := r.resize(ctx, pod, want); err != nil {
				mu.Lock()
				defer mu.Unlock()
				failures[pod.UID] = err
			}
		})
	}
	resizing.Wait()
	return failures
}
