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
	"tidegate.dev/tidegate/internal/ingress/problem"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// lagGrace is longer than a reload or a move to another operator replica takes, so neither shows in the status.
	lagGrace    = 5 * time.Second
	peerTimeout = 2 * time.Second

	setAside problem.Cause = "SetAside"
)

// The reasons for which a pod lags.
const (
	podDisconnected = "Disconnected"
	podApplyFailed  = "ApplyFailed"
	podBehind       = "Behind"
	podOtherVersion = "OtherVersion"
)

// health is what a fleet's agents say of its routes.
type health struct {
	// lagging is sorted by name, and has pods that are still within lagGrace.
	lagging  []v1alpha1.LaggingPod
	refusals map[problem.Object][]problem.Problem
	outcomes []route.Outcome
	// settled is false while a new leader cannot yet tell whether the lagging pods that it found are news.
	settled bool
}

// survey asks all replicas about their agents, and queues the objects that this concerns.
func (r *reporter) survey(ctx context.Context) {
	agents := r.allAgents(ctx, r.replicas())
	next := map[string]health{}
	var concerned []problem.Object
	for _, p := range r.current() {
		before, _ := r.healthOf(p.name)
		h := assess(time.Now(), p.object(), r.readyPods(p.claim.Load().resource), agents, before)
		next[p.name] = h
		concerned = append(concerned, p.object())
		for _, refusals := range []map[problem.Object][]problem.Problem{before.refusals, h.refusals} {
			for o := range refusals {
				if !slices.Equal(before.refusals[o], h.refusals[o]) {
					concerned = append(concerned, o)
				}
			}
		}
	}
	r.healthMu.Lock()
	for name := range r.health {
		concerned = append(concerned, problem.Object{Kind: problem.Fleet, Name: name})
	}
	r.health = next
	r.healthMu.Unlock()
	for _, o := range concerned {
		if r.queue.NumRequeues(o) == 0 { // Otherwise its retry is on its way.
			r.queue.Add(o)
		}
	}
}

// replicas returns the feed address of each operator pod. A replica does not know which one it is.
func (c *Controller) replicas() map[string]bool {
	_, port, _ := net.SplitHostPort(c.opts.FeedAddress)
	replicas := map[string]bool{}
	for _, slice := range c.mirror.EndpointSlices(c.opts.Namespace, c.opts.FeedService) {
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
func assess(now time.Time, fleet problem.Object, pods []string, agents []feed.Agent, before health) health {
	h := health{refusals: map[problem.Object][]problem.Problem{}}
	byPod := map[string]feed.Agent{}
	for _, agent := range agents {
		// A replica may still hold a stalled connection of an agent that has moved on.
		if other, twice := byPod[agent.Pod]; agent.Fleet == fleet.Name && (!twice || agent.Lag < other.Lag || other.OtherSchema) {
			byPod[agent.Pod] = agent
		}
	}
	reported := false
	for _, agent := range byPod {
		reported, h.outcomes = reported || agent.Reported, append(h.outcomes, agent.Outcome.Outcome)
		for _, refusal := range agent.Refusals {
			found := problemOf(fleet, refusal)
			h.refusals[found.Object] = append(h.refusals[found.Object], found)
		}
	}
	for o, problems := range h.refusals {
		h.refusals[o] = problem.Sorted(problems)
	}
	if !reported && len(pods) > 0 {
		h.refusals = before.refusals
	}

	for _, pod := range pods {
		agent, connected := byPod[pod]
		lag := v1alpha1.LaggingPod{Name: pod, Message: agent.Error, Since: metav1.NewTime(now)}
		switch {
		case !connected:
			lag.Reason = podDisconnected
		case agent.OtherSchema:
			lag.Reason = podOtherVersion
		case agent.Error != "":
			lag.Reason = podApplyFailed
		case agent.Lag > surveyEvery:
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

// overdue returns the pods that have lagged for longer than lagGrace.
func (h health) overdue(now time.Time) []v1alpha1.LaggingPod {
	var pods []v1alpha1.LaggingPod
	for _, pod := range h.lagging {
		if now.Sub(pod.Since.Time) > lagGrace {
			pod.Since = pod.Since.Rfc3339Copy() // As the API server keeps it.
			pods = append(pods, pod)
		}
	}
	return pods
}

func problemOf(fleet problem.Object, refusal route.Refusal) problem.Problem {
	found := problem.Problem{
		Object: fleet, Field: refusal.Key, Cause: setAside, Effect: problem.Refused,
		Reason: fmt.Sprintf("the pods of fleet %s have set this aside: %s", fleet.Name, refusal.Reason),
		Fix:    "undo the last change to the fleet's settings",
	}
	if kind, _ := route.SplitKey(refusal.Key); refusal.Source.Name != "" && kind == route.KindHost {
		found.Object = problem.Object{Kind: problem.Ingress, Namespace: refusal.Source.Namespace, Name: refusal.Source.Name}
		found.Fix = "correct or remove the annotation that asks for it, or upgrade the fleet if it is older than the operator"
	} else if kind != route.KindSettings {
		found.Fix = "correct the object that it comes from, " + cmp.Or(path.Join(refusal.Source.Namespace, refusal.Source.Name), "which its name gives")
	}
	return found
}
