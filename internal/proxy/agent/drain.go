//go:build linux

package agent

import (
	"context"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// shedReloadInterval gives HTTP/2 clients time to settle on other pods before more are sent away.
	shedReloadInterval = 5 * time.Second
	// shedSample is how long an order to shed is watched for HTTP/2 requests.
	shedSample = 500 * time.Millisecond
	// orderTimeout bounds an order that is only worth giving at once.
	orderTimeout = 2 * time.Second
)

// Shed closes about that many keep-alive connections, each after an answer, so that their clients connect again and
// perhaps reach another pod. It replaces any earlier order, and does not wait.
func (a *Agent) Shed(connections int) {
	running := a.running.Load()
	if running == nil || !a.Ready() || connections <= 0 {
		return
	}
	a.counts.shed.Add(float64(connections))
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), orderTimeout)
		defer cancel()
		if a.control.Shed(ctx, running.number, connections) != nil || !a.considering.CompareAndSwap(false, true) {
			return // The next load report brings a new order.
		}
		defer a.considering.Store(false)
		time.Sleep(shedSample)
		if http2, _ := a.control.ShedMetHTTP2(ctx, running.number); http2 {
			a.locked(context.Background(), a.sendGoAway)
		}
	}()
}

// sendGoAway reloads, which is the only way to make NGINX end HTTP/2 connections gracefully. It must never be the
// cause of a WebSocket's end, so it leaves half of the cap on generations to real changes, and does nothing where
// old workers have a time limit.
func (a *Agent) sendGoAway(ctx context.Context) error {
	running := a.running.Load()
	limited := slices.ContainsFunc(running.plan.Settings.Main, func(d route.Directive) bool { return d.Name == "worker_shutdown_timeout" })
	if limited || a.stale || time.Since(a.lastShedReload) < shedReloadInterval || a.processes.oldGenerations() >= maxOldGenerations/2 {
		return nil
	}
	a.lastShedReload = time.Now()
	a.generations++
	err := a.reload(ctx, &generation{number: a.generations, plan: running.plan, output: running.output})
	a.stale = err != nil // It may yet take place.
	return err
}

// drain turns unready, but accepts connections until the balancers have noticed, closing each after one request. Then
// it lets the requests in progress end.
func (a *Agent) drain() {
	a.draining.Store(true)
	if running := a.running.Load(); running != nil {
		a.log.Info("draining", "wait", a.options.DrainWait, "limit", a.options.DrainLimit)
		waited := time.After(max(a.options.DrainWait, closeBeforeReload))
		ctx, cancel := context.WithTimeout(context.Background(), orderTimeout)
		a.closeConnections(ctx, 0)
		cancel()
		<-waited
	}
	a.mu.Lock()
	a.stopped = true
	a.mu.Unlock()

	a.processes.each((*nginx.Master).Quit)
	deadline := time.Now().Add(max(a.options.DrainLimit, time.Second))
	for pause := 10 * time.Millisecond; len(a.processes.pids()) > 0 && time.Now().Before(deadline); pause = min(2*pause, 200*time.Millisecond) {
		time.Sleep(pause)
	}
	a.processes.each(func(master *nginx.Master) {
		a.log.Warn("cutting the connections that are still open")
		master.Kill()
		<-master.Exited()
	})
}
