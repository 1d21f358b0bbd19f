package routing

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

const (
	// lagGrace is longer than a reload or a move to another operator replica takes, so neither shows in the status.
	lagGrace    = 5 * time.Second
	peerTimeout = 2 * time.Second
	// replicaLag is allowed for another operator replica to have put the same change in its feed.
	replicaLag = 250 * time.Millisecond
	// cutShownFor keeps the event of a cut alive through a change of leader.
	cutShownFor = 10 * time.Minute

	setAside problem.Cause = "SetAside"
)

// The reasons for which a pod lags.
const (
	podDisconnected = "Disconnected"
	podApplyFailed  = "ApplyFailed"
	podBehind       = "Behind"
	podOtherVersion = "OtherVersion"
)

// agentStatus is what a fleet's agents say of its routes.
type agentStatus struct {
	// lagging is sorted by name, and has pods that are still within lagGrace.
	lagging    []v1alpha1.LaggingPod
	rejections map[object.Ref][]problem.Problem
	outcomes   []route.Outcome
	// appliedUpTo is the time before which all changes are in force on all ready pods; zero if there is none.
	appliedUpTo time.Time
	// cut are the pods that have lately ended draining workers, and when.
	cut map[string]time.Time
	// settled is false while a new leader cannot yet tell whether the lagging pods that it found are news.
	settled bool
}

// pollAgents asks all replicas about their agents, and queues the objects that this concerns.
func (r *reporter) pollAgents(ctx context.Context) {
	asked := time.Now()
	agents := r.allAgents(ctx, r.replicas())
	next := map[string]agentStatus{}
	var concerned []object.Ref
	for _, p := range r.current() {
		before, _ := r.agentStatusOf(p.name)
		h := assess(asked, p.obj(), r.readyPods(p.claim.Load().resource), agents, before)
		next[p.name] = h
		concerned = append(concerned, p.obj())
		for _, rejections := range []map[object.Ref][]problem.Problem{before.rejections, h.rejections} {
			for o := range rejections {
				if !slices.Equal(before.rejections[o], h.rejections[o]) {
					concerned = append(concerned, o)
				}
			}
		}
	}
	r.agentsMu.Lock()
	for name := range r.agentStatus {
		concerned = append(concerned, object.Ref{Kind: object.Fleet, Name: name})
	}
	r.agentStatus = next
	for _, p := range r.current() {
		for ref := range r.unserved {
			if since := p.store.inFeedSince(ref); !since.IsZero() && since.Before(next[p.name].appliedUpTo) {
				concerned = append(concerned, ref)
				r.unserved.Delete(ref)
			}
		}
	}
	r.agentsMu.Unlock()
	for _, o := range concerned {
		if queue, ok := r.queueOf(o); ok && queue.NumRequeues(o) == 0 { // Otherwise its retry is on its way.
			queue.Add(o)
		}
	}
}

// replicas returns the feed address of each operator pod. A replica does not know which one it is.
func (c *Controller) replicas() map[string]bool {
	_, port, _ := net.SplitHostPort(c.opts.FeedAddress)
	replicas := map[string]bool{}
	for _, slice := range c.cache.EndpointSlices(c.opts.Namespace, c.opts.FeedService) {
		for _, endpoint := range slice.Endpoints {
			replicas[net.JoinHostPort(endpoint.Addresses[0], port)] = true
		}
	}
	return replicas
}

// allAgents may list an agent twice.
func (r *reporter) allAgents(ctx context.Context, replicas map[string]bool) []feed.Agent {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	agents := r.server.Agents()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for replica := range replicas {
		asking.Go(func() {
			theirs, err := feed.AgentsOf(ctx, replica, r.opts.Identity)
			if err != nil {
				r.log.V(1).Info("cannot ask a replica about its agents", "error", err)
			}
			mu.Lock()
			defer mu.Unlock()
			agents = append(agents, theirs...)
		})
	}
	asking.Wait()
	return agents
}

// assess holds the reports of a fleet's agents against its ready pods.
func assess(now time.Time, fleet object.Ref, pods []string, agents []feed.Agent, before agentStatus) agentStatus {
	h := agentStatus{rejections: map[object.Ref][]problem.Problem{}, cut: map[string]time.Time{}}
	byPod, otherSchema := map[string]feed.Agent{}, false
	for _, agent := range agents {
		switch other, twice := byPod[agent.Pod]; {
		case agent.Fleet != fleet.Name:
		case agent.OtherSchema:
			otherSchema = true
		// A replica may still hold a stalled connection of an agent that has moved on.
		case !twice || agent.Lag < other.Lag:
			byPod[agent.Pod] = agent
		}
	}
	h.appliedUpTo = appliedUpTo(now, pods, byPod)
	reported := false
	for _, agent := range byPod {
		reported, h.outcomes = reported || agent.Reported, append(h.outcomes, agent.Outcome.Outcome)
		if now.Sub(agent.CutAt) < cutShownFor {
			h.cut[agent.Pod] = agent.CutAt
		}
		for _, rejection := range agent.Rejections {
			found := problemOf(fleet, rejection)
			h.rejections[found.Object] = append(h.rejections[found.Object], found)
		}
	}
	for o, problems := range h.rejections {
		h.rejections[o] = problem.Sorted(problems)
	}
	if !reported && len(pods) > 0 {
		h.rejections = before.rejections
	}

	for _, pod := range pods {
		agent, connected := byPod[pod]
		lag := v1alpha1.LaggingPod{Name: pod, Message: agent.Error, Since: metav1.NewTime(now)}
		switch {
		case !connected && otherSchema:
			lag.Reason = podOtherVersion
		case !connected:
			lag.Reason = podDisconnected
		case agent.Error != "":
			lag.Reason = podApplyFailed
		case agent.Lag > pollEvery:
			lag.Reason = podBehind
		default:
			continue
		}
		if i := slices.IndexFunc(before.lagging, func(l v1alpha1.LaggingPod) bool { return l.Name == pod }); i >= 0 {
			lag.Since = before.lagging[i].Since
		}
		h.lagging = append(h.lagging, lag)
	}
	h.settled = before.settled || len(h.lagging) == 0 || len(h.overdue(now)) > 0
	return h
}

func appliedUpTo(now time.Time, pods []string, byPod map[string]feed.Agent) time.Time {
	if len(pods) == 0 {
		return time.Time{}
	}
	var lag time.Duration
	for _, pod := range pods {
		agent := byPod[pod]
		if !agent.Reported || agent.Error != "" {
			return time.Time{}
		}
		lag = max(lag, agent.Lag)
	}
	return now.Add(-lag - replicaLag)
}

// overdue returns the pods that have lagged for longer than lagGrace.
func (h agentStatus) overdue(now time.Time) []v1alpha1.LaggingPod {
	var pods []v1alpha1.LaggingPod
	for _, pod := range h.lagging {
		if now.Sub(pod.Since.Time) > lagGrace {
			pod.Since = pod.Since.Rfc3339Copy() // As the API server keeps it.
			pods = append(pods, pod)
		}
	}
	return pods
}

func problemOf(fleet object.Ref, rejection route.Rejection) problem.Problem {
	found := problem.Problem{
		Object: fleet, Field: rejection.Key, Cause: setAside, Effect: problem.Refused,
		Reason: fmt.Sprintf("the pods of fleet %s cannot apply this, so it is not in effect: %s", fleet.Name, rejection.Reason),
		Fix:    "undo the last change to the fleet's settings",
	}
	if kind, _ := route.SplitKey(rejection.Key); rejection.Source.Name != "" && kind == route.KindHost {
		found.Object = rejection.Source
		found.Fix = "correct or remove the annotation that asks for it"
		if found.Object.Kind != object.Ingress {
			found.Fix = "correct or remove the field or the annotation that asks for it"
		}
	} else if kind != route.KindSettings {
		found.Fix = "correct the object that it comes from, " + cmp.Or(path.Join(rejection.Source.Namespace, rejection.Source.Name), "which is named in the field")
	}
	return found
}
