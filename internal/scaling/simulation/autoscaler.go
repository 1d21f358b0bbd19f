package simulation

import (
	"math"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/scaling"
)

// Kubernetes' and metrics-server's defaults, in seconds.
const (
	syncEvery = 15
	// A pod's CPU use reaches the autoscaler as a mean over metricWindow that ended metricLag ago.
	metricWindow = 15
	metricLag    = 15
	tolerance    = 0.1
)

// autoscaler is a model of the HorizontalPodAutoscaler under a policy's behavior.
type autoscaler struct {
	policy scaling.Policy
	// use is the mean CPU use of the ready pods, and ready their number, in each of the last seconds.
	use   [metricWindow + metricLag]float64
	ready [metricWindow + metricLag]int32
	// wishes are the counts that the metrics called for, and moves the changes made.
	wishes, moves []mark
}

type mark struct {
	second int
	pods   int32
}

// newAutoscaler returns one that has long seen that many pods at that use.
func newAutoscaler(policy scaling.Policy, replicas int32, use float64) *autoscaler {
	a := &autoscaler{policy: policy, wishes: []mark{{0, replicas}}}
	for second := range a.use {
		a.observe(second, replicas, use)
	}
	return a
}

func (a *autoscaler) observe(second int, ready int32, use float64) {
	a.use[second%len(a.use)], a.ready[second%len(a.use)] = use, ready
}

// sync returns the count that the autoscaler sets, before the second is observed.
func (a *autoscaler) sync(second int, replicas, minReplicas, maxReplicas int32) int32 {
	if second%syncEvery != 0 {
		return replicas
	}
	a.wishes = append(since(a.wishes, second, max(a.policy.UpWindow, a.policy.DownWindow)), mark{second, a.wish(second, replicas)})
	a.moves = since(a.moves, second, max(scaling.UpPeriod, scaling.DownPeriod))

	// It rises to the least wish of one window, and falls to the greatest of the other.
	up, down := int32(math.MaxInt32), int32(0)
	for _, wish := range since(a.wishes, second, max(a.policy.UpWindow, time.Second)) {
		up = min(up, wish.pods)
	}
	for _, wish := range since(a.wishes, second, a.policy.DownWindow) {
		down = max(down, wish.pods)
	}
	next := min(max(replicas, up), down)

	if next > replicas {
		from := a.before(second, scaling.UpPeriod, replicas)
		next = min(next, max(replicas, from+scaling.UpPods, (from*(100+a.policy.UpPercent)+99)/100))
	} else {
		from := a.before(second, scaling.DownPeriod, replicas)
		next = max(next, min(replicas, from-scaling.DownPods, from*(100-a.policy.DownPercent)/100))
	}
	next = min(max(next, minReplicas), maxReplicas)
	a.moves = append(a.moves, mark{second, next - replicas})
	return next
}

// wish is the count that the metrics call for. Pods too new to have metrics
// count as idle on the way up and as full on the way down.
func (a *autoscaler) wish(second int, replicas int32) int32 {
	use := 0.0
	for i := range metricWindow {
		use += a.use[(second+i)%len(a.use)] / metricWindow
	}
	target := float64(a.policy.Target) / 100
	known := min(a.ready[second%len(a.use)], replicas)
	total := use * float64(known)
	if use < target {
		total += float64(replicas - known)
	}
	ratio := total / float64(replicas) / target
	if math.Abs(ratio-1) <= tolerance || (ratio > 1) != (use > target) {
		return replicas
	}
	return int32(math.Ceil(total / target))
}

// before undoes the autoscaler's own moves of the last period.
func (a *autoscaler) before(second int, period time.Duration, replicas int32) int32 {
	for _, move := range since(a.moves, second, period) {
		replicas -= move.pods
	}
	return replicas
}

// since returns the marks that are younger than window.
func since(marks []mark, second int, window time.Duration) []mark {
	first := slices.IndexFunc(marks, func(m mark) bool { return float64(second-m.second) < window.Seconds() })
	if first < 0 {
		return nil
	}
	return marks[first:]
}
