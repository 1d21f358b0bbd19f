//go:build linux

package agent

import (
	"context"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

const (
	// retryInterval is how soon a failed start or change is tried again.
	retryInterval = time.Second
	// tidyInterval is how long, at least, what is no longer used stays for requests that are on their way.
	tidyInterval = 30 * time.Second
)

// supervise restarts NGINX, makes failed changes good, and tidies up.
func (a *Agent) supervise(ctx context.Context) {
	retry, tidy := time.NewTicker(retryInterval), time.NewTicker(tidyInterval)
	defer retry.Stop()
	defer tidy.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.died:
			a.locked(ctx, func(ctx context.Context) error {
				a.log.Error("NGINX's master process has died; restarting it")
				a.counts.restarts.Inc()
				a.stale = a.stale || !isAlive(a.running.Load().master)
				return a.repair(ctx)
			})
		case <-retry.C:
			a.locked(ctx, a.repair)
			a.refreshStreams()
			a.hastenDraining(ctx)
		case <-tidy.C:
			a.locked(ctx, a.tidy)
		}
	}
}

// locked does one step of upkeep, if NGINX has started and is not being stopped.
func (a *Agent) locked(ctx context.Context, step func(context.Context) error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stopped || a.running.Load() == nil {
		return
	}
	ctx, cancel := a.step(ctx)
	defer cancel()
	if err := step(ctx); err != nil {
		a.log.Error("could not apply the latest configuration to NGINX", "error", err)
	}
}

// useDatabases reloads NGINX, if its configuration names one that has changed. The module's own auto_reload would go on
// using its last lookup, in a file that it has closed.
func (a *Agent) useDatabases(ctx context.Context, files map[string]string) {
	a.mu.Lock()
	a.desired.databases = files
	a.mu.Unlock()
	a.locked(ctx, func(ctx context.Context) error {
		a.stale = a.stale || a.change(ctx, &update{settings: true, hosts: map[string]*route.Host{}}) != nil
		return a.repair(ctx)
	})
}

func (a *Agent) repair(ctx context.Context) error {
	if !a.isStale() {
		return nil
	}
	if err := a.rebuild(ctx, nil); err != nil {
		return err
	}
	return a.outdate(ctx)
}

func (a *Agent) tidy(ctx context.Context) error {
	a.processes.pids() // This reaps orphans, and forgets the generations that have ended.
	a.tidyStreams()
	defer a.removeFromLane(ctx, nil)
	return a.send(ctx, a.running.Load(), a.forgetUnused())
}

// hastenDraining ends the draining workers of a proxy that has no client. Their idle connections to backends would keep
// them for another minute.
func (a *Agent) hastenDraining(ctx context.Context) {
	if len(a.processes.draining()) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	a.mu.Lock() // No reload may add workers between the count and the signal.
	defer a.mu.Unlock()
	if traffic, err := a.control.Traffic(ctx); err == nil && traffic.Active == 0 {
		a.processes.quitDraining()
	}
}
