//go:build linux

package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/route"
)

// Stats returns NGINX's counters.
func (a *Agent) Stats(ctx context.Context) (route.Traffic, error) {
	running := a.running.Load()
	if running == nil {
		return route.Traffic{}, errors.New("NGINX has not started")
	}
	traffic, err := a.control.Traffic(ctx)
	traffic.Workers = a.workerCount(running)
	return traffic, err
}

// Ports returns the TCP ports on which NGINX takes HTTP and HTTPS.
func (a *Agent) Ports() []int {
	return a.podPorts(route.ListenHTTP, route.ListenHTTPS)
}

// StreamPorts returns the ports on which it passes connections on. Those of TLS listeners count, though some lead to HTTPS.
func (a *Agent) StreamPorts() (tcp, udp []int) {
	return a.podPorts(route.ListenTCP, route.ListenTLS), a.podPorts(route.ListenUDP)
}

func (a *Agent) podPorts(protocols ...route.ListenerProtocol) (ports []int) {
	if running := a.running.Load(); running != nil {
		for _, l := range running.plan.Settings.Listeners {
			if slices.Contains(protocols, l.Protocol) {
				ports = append(ports, a.program.Layout.PodPort(l))
			}
		}
	}
	return ports
}

// ServingCPU returns the CPU time that NGINX has spent on traffic.
func (a *Agent) ServingCPU() time.Duration {
	running := a.running.Load()
	if running == nil {
		return 0
	}
	// Listing processes costs more than the rest of a load report, so it is done only while a worker is missing.
	total, accepting := a.serving.look(nil)
	if accepting < a.workerCount(running) {
		total, _ = a.serving.look(a.processes.living())
	}
	return total - a.control.Spent()
}

func (a *Agent) workerCount(g *generation) int {
	return cmp.Or(g.plan.Settings.Workers, a.options.Workers, 1)
}

// servingClock adds up the workers' CPU time, without what a reload costs them: a new worker's start, and an old one's freeing
// its memory and the rules of ModSecurity. It is safe for concurrent use.
//
// A worker's time counts between two looks that found it in the same stage. So a reload looks often, or the traffic
// around it would be lost.
type servingClock struct {
	mu      sync.Mutex
	total   time.Duration
	workers map[int]workerReading
}

type workerReading struct {
	stage nginx.Stage
	cpu   time.Duration
}

// look reads the workers that it knows and those in more. It returns the total, and how many of them take new connections.
func (c *servingClock) look(more []int) (total time.Duration, accepting int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pid := range more {
		if _, known := c.workers[pid]; !known {
			c.workers[pid] = workerReading{}
		}
	}
	for pid, before := range c.workers {
		// The clock is read inside the stage: before the title at its end, and after the title at its beginning.
		cpu, err := nginx.CPUTime(pid)
		stage := nginx.StageOf(pid)
		if stage != before.stage {
			cpu, err = nginx.CPUTime(pid)
		} else if stage != nginx.NotServing {
			c.total += max(cpu-before.cpu, 0)
		}
		if err != nil {
			delete(c.workers, pid)
			continue
		}
		c.workers[pid] = workerReading{stage, cpu}
		if stage == nginx.Accepting {
			accepting++
		}
	}
	return c.total, accepting
}
