package scaling

import (
	"math"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/scaling/load"
)

const (
	// A pod is crowded from this multiple of the fleet's mean demand, or as soon
	// as it is above the mean while another has less than underused times the mean.
	crowded   = 1.3
	underused = 0.5
	// Below this share of its capacity a pod has room, however uneven the fleet is.
	roomy = 0.3
	// A queue that takes this long to serve is felt by users.
	longQueue = 100 * time.Millisecond

	// Some imbalance cannot be shed: a load balancer that favours a node, or one very
	// busy client. So shedding is steady only while a pod is new. After that,
	// only pods above the target shed, for retryFor in each retryEvery.
	newFor     = time.Minute
	retryEvery = 30 * time.Second
	retryFor   = 5 * time.Second
)

// Shed returns how many keep-alive connections each pod should close in the
// next second, so that their clients connect again and reach emptier pods.
//
// A pod with demand 0.9 in a fleet whose mean is 0.6 has a third too much, and
// closes a third of its busy connections. A pod with a long queue closes all
// it can, which leaves its CPU to the queue. When all pods are as full as each
// other none sheds, since that would only add handshakes.
//
// Connections are spread in the same way, so that a long poll's next request goes to a pod with room.
func Shed(now time.Time, policy Policy, pods []Pod) []int {
	shed := shedBy(cpuPressure, now, policy, pods)
	for i, connections := range shedBy(connectionPressure, now, policy, pods) {
		shed[i] = max(shed[i], connections)
	}
	return shed
}

func shedBy(pressure func(Pod) float64, now time.Time, policy Policy, pods []Pod) []int {
	shed := make([]int, len(pods))
	total, least, counted := 0.0, math.Inf(1), 0
	for _, pod := range pods {
		// A new pod counts as empty before its first report; an old one that is silent is unknown.
		if pod.Measured || pod.Age < newFor {
			total += pressure(pod)
			least = min(least, pressure(pod))
			counted++
		}
	}
	if counted < 2 {
		return shed
	}
	mean := total / float64(counted)
	limit := crowded * mean
	if least < underused*mean {
		limit = mean
	}
	limit = max(limit, roomy)
	if !slices.ContainsFunc(pods, func(p Pod) bool { return p.Age < newFor }) {
		if now.Sub(now.Truncate(retryEvery)) >= retryFor {
			return shed
		}
		limit = max(limit, float64(policy.Target)/100)
	}

	for i, pod := range pods {
		if pressure(pod) <= limit {
			continue
		}
		if queued(pod) {
			shed[i] = int(math.Ceil(pod.Served))
		} else if pod.Connections > 1 { // moving a pod's only connection moves the crowd
			busy := min(float64(pod.Connections), pod.Served)
			shed[i] = int(math.Ceil(busy * (1 - mean/pressure(pod))))
		}
	}
	return shed
}

func connectionPressure(p Pod) float64 { return p.Held }

// cpuPressure is the pod's demand, but no less than full while users wait in its queue.
func cpuPressure(p Pod) float64 {
	if queued(p) {
		return max(p.Demand(), p.CPU)
	}
	return p.Demand()
}

func queued(p Pod) bool { return p.Measured && isLong(p.Queued, p.Served) }

func isLong(queue int, served float64) bool {
	return float64(queue) > max(served*longQueue.Seconds(), load.FewQueued)
}
