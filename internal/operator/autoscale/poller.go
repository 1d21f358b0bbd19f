package autoscale

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/load"
)

const (
	// roundWait is how long a round waits for reports. A later one still counts,
	// in the next round: to cancel it would cost a crowded pod a new handshake.
	roundWait = 600 * time.Millisecond
	callLimit = 5 * time.Second
	// shortestWindow keeps reports apart, since CPU limits act in periods of 100 ms.
	shortestWindow = 250 * time.Millisecond
	staleAfter     = 2 * time.Second
)

// poller talks to the agents of one fleet.
type poller struct {
	agents *load.Client
	known  map[types.UID]*agent
	// polled are the agents of the last poll, in the order of its result.
	polled []*agent
	// alarmed holds a token while an alarm waits for a round, and wake asks for that round.
	alarmed chan struct{}
	wake    func()
}

// agent is one pod's reports so far.
type agent struct {
	address string

	mu       sync.Mutex
	asking   bool
	meter    load.Meter
	rates    load.Rates
	before   float64
	measured bool
	heard    time.Time
	err      error
	// alarm is one that no round has seen. hangUp ends the watch for the next, which is not opened before quietUntil.
	alarm      bool
	hangUp     context.CancelFunc
	quietUntil time.Time
}

// takingTraffic returns the pods that are ready and not stopping.
func takingTraffic(pods []corev1.Pod) (ready []*corev1.Pod) {
	for i := range pods {
		if pod := &pods[i]; condition(pod, corev1.PodReady).Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil && pod.Status.PodIP != "" {
			ready = append(ready, pod)
		}
	}
	return ready
}

// poll returns the load of each pod, and the failure of one that gave none. An alarm cuts the wait for reports short.
func (p *poller) poll(ctx context.Context, pods []*corev1.Pod) ([]scaling.Pod, error) {
	known := map[types.UID]*agent{}
	p.polled = nil
	var loads []scaling.Pod
	var asked sync.WaitGroup
	for _, pod := range pods {
		a := p.known[pod.UID]
		if address := LoadAddress(pod); a == nil || a.address != address {
			a = &agent{address: address}
		}
		known[pod.UID] = a
		p.polled = append(p.polled, a)
		loads = append(loads, scaling.Pod{Age: time.Since(condition(pod, corev1.PodReady).LastTransitionTime.Time)})
		if own := ownSize(pod); a.due() {
			asked.Go(func() { a.ask(ctx, p.agents, own) })
		}
	}
	for uid, a := range p.known {
		if known[uid] != a {
			a.stopListening()
		}
	}
	p.known = known

	responded := make(chan struct{})
	go func() { asked.Wait(); close(responded) }()
	select {
	case <-p.alarmed:
	case <-responded:
	case <-time.After(roundWait):
	}

	var failure error
	for i, a := range p.polled {
		a.mu.Lock()
		if a.measured && time.Since(a.heard) < staleAfter {
			loads[i].Measured, loads[i].Rates = true, a.rates
		}
		loads[i].Usable, loads[i].Alarm, loads[i].Before = a.rates.Usable, a.alarm, a.before
		a.alarm = false
		if a.err != nil {
			failure = fmt.Errorf("reading a pod's load: %w", a.err)
		}
		a.mu.Unlock()
	}
	return loads, failure
}

// shed asks each pod of the last poll to close that many connections, without waiting, and returns their sum.
func (p *poller) shed(ctx context.Context, connections []int) (total int) {
	for i, n := range connections {
		if n == 0 {
			continue
		}
		total += n
		address := p.polled[i].address
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callLimit)
			defer cancel()
			if err := p.agents.Shed(ctx, address, n); err != nil {
				log.FromContext(ctx).V(1).Info("cannot ask a pod to close keep-alive connections", "error", err)
			}
		}()
	}
	return total
}

func (p *poller) close() {
	for _, a := range p.known {
		a.stopListening()
	}
	p.agents.Close()
}

// due reports whether to ask now, and if so expects a call of ask.
func (a *agent) due() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.asking || time.Since(a.heard) < shortestWindow {
		return false
	}
	a.asking = true
	return true
}

func (a *agent) ask(ctx context.Context, agents *load.Client, own size) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callLimit)
	defer cancel()
	report, err := agents.Report(ctx, a.address)
	// The agent knows only the request that its container started with, which may have included a loan.
	report.RequestMilli = cmp.Or(own.Request, report.RequestMilli)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.asking, a.err = false, err
	if err == nil {
		a.before = a.rates.CPU
		a.rates, a.measured = a.meter.Add(report)
		a.heard = time.Now()
	}
}

// LoadAddress is where a pod's agent listens for the operator.
func LoadAddress(pod *corev1.Pod) string {
	port := load.Port
	for _, container := range pod.Spec.Containers {
		for _, named := range container.Ports {
			if named.Name == "load" {
				port = int(named.ContainerPort)
			}
		}
	}
	return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(port))
}

// condition returns the pod's condition of a type, or the zero one.
func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}
