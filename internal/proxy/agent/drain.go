//go:build linux

package agent

import (
	"context"
	"time"

	"tidegate.dev/tidegate/internal/proxy/nginx"
)

// orderTimeout bounds an order that is only worth giving at once.
const orderTimeout = 2 * time.Second

// leastDrainWait lets busy keep-alive connections hear that they are to close.
const leastDrainWait = 200 * time.Millisecond

// unreadyLead is how long before its listeners close a pod starts to fail its readiness probe. The fifth failure, 4 to 5 s
// later, ends its Ready, and kube-proxy has the rest to learn of it. Otherwise a node with two stopping pods would go on sending
// to the first that ends.
const unreadyLead = 7 * time.Second

// Shed closes about that many keep-alive connections, each after a response, so that their clients connect again and
// perhaps reach another pod. It replaces any earlier order, and does not wait.
func (a *Agent) Shed(connections int) {
	if !a.Ready() || connections <= 0 {
		return
	}
	a.counts.shed.Add(float64(connections))
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), orderTimeout)
		defer cancel()
		_ = a.control.Shed(ctx, connections) // The next load report brings a new order.
	}()
}

// drain turns unready, but accepts connections until the balancers have noticed, closing each after one request. Then
// it lets the requests in progress end.
func (a *Agent) drain() {
	a.draining.Store(true)
	if a.running.Load() != nil {
		a.log.Info("draining", "wait", a.options.DrainWait, "limit", a.options.DrainLimit)
		defer time.AfterFunc(a.options.DrainWait-unreadyLead, func() { a.closing.Store(true) }).Stop()
		waited := time.After(max(a.options.DrainWait, leastDrainWait))
		ctx, cancel := context.WithTimeout(context.Background(), orderTimeout)
		if err := a.control.CloseConnections(ctx); err != nil {
			a.log.Warn("could not tell NGINX to close its keep-alive connections", "error", err)
		}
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
		a.log.Warn("closing the connections that are still open after the drain limit")
		master.Kill()
		<-master.Exited()
	})
}
