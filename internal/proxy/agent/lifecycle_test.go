//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

func (p *proxy) wantMetric(pattern string) {
	p.t.Helper()
	p.eventually(pattern, func() bool {
		_, metrics := p.status("/metrics")
		return regexp.MustCompile("(?m)^" + pattern + "$").MatchString(metrics)
	})
}

func TestKilledProcessesAreReplaced(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test", buffer("9k")))
	p.put(site("later.test"))
	serves := func() bool {
		status, _ := p.get("http://later.test/")
		return status == http.StatusOK && p.Ready()
	}

	if err := syscall.Kill(p.processes.current()[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	p.wantMetric(`tidegate_nginx_worker_crashes_total\{.*\} 1`)
	p.eventually("a new worker serves", serves)

	echoes := p.webSocket("ws://a.test/")
	master := p.running.Load().master
	if err := syscall.Kill(master.PID(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	p.eventually("a new master serves", func() bool { return p.running.Load().master != master && serves() })
	p.wantMetric(`tidegate_nginx_restarts_total\{.*\} 1`)
	if !echoes() {
		t.Error("the master's death cut a worker's WebSocket")
	}
	p.put(site("last.test"))
	p.want(200, "http://last.test/")
}

func TestDrainingFinishesRequestsAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"))
	pids := p.processes.pids()
	stopped := make(chan struct{})
	slow := make(chan int)
	client := p.client(nil)
	fetch(client, "http://a.test/")
	go func() {
		status, _ := fetch(client, "http://a.test/slow")
		slow <- status
	}()
	p.eventually("the slow request is under way", func() bool {
		traffic, _ := p.Stats(context.Background())
		return traffic.Writing > 0
	})
	go func() {
		p.stop()
		close(stopped)
	}()
	p.eventually("the proxy turns unready", func() bool {
		status, _ := p.status("/readyz")
		return status != http.StatusOK
	})
	if status := <-slow; status != http.StatusOK {
		t.Errorf("the request in progress got %d", status)
	}
	<-stopped
	for _, pid := range pids {
		if syscall.Kill(pid, 0) == nil {
			t.Errorf("process %d is left", pid)
		}
	}
}

func TestAProbeWaitsForTheFirstStartButNotForEver(t *testing.T) {
	t.Parallel()
	p := runAgent(t, Options{})
	p.eventually("the agent listens", func() bool {
		status, _ := p.status("/livez")
		return status == http.StatusOK
	})
	began := time.Now()
	if status, text := p.status("/readyz"); status != http.StatusServiceUnavailable || time.Since(began) < firstProbeWait {
		t.Errorf("with no routes, after %s: %d %s", time.Since(began), status, text)
	}
	p.giveWorld(testSettings())
	select {
	case <-p.served:
	default:
		t.Error("probes still wait")
	}
	if status, text := p.status("/readyz"); status != http.StatusOK {
		t.Errorf("with routes: %d %s", status, text)
	}
}

func TestSheddingMovesConnectionsButNeverCutsAWebSocket(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"))
	stop := p.steady("http://a.test/", "https://a.test/")
	for _, url := range []string{"http://a.test/", "https://a.test/"} {
		var dials atomic.Int32
		client := p.client(func() { dials.Add(1) })
		p.eventually(url+" connects again", func() bool {
			p.Shed(100)
			if status, body := fetch(client, url); status != http.StatusOK {
				t.Fatalf("%s: %d %s", url, status, body)
			}
			return dials.Load() > 1
		})
	}

	// Each of these pins the generation that it was opened on.
	var sockets []func() bool
	for range 2 * maxOldGenerations {
		sockets = append(sockets, p.webSocket("ws://a.test/"))
		p.locked(t.Context(), func(ctx context.Context) error {
			p.lastShedReload = time.Time{}
			return p.sendGoAway(ctx)
		})
	}
	stop()
	for i, echoes := range sockets {
		if !echoes() {
			t.Errorf("WebSocket %d was cut", i)
		}
	}
}

func TestOldWorkersServeToTheEndButDoNotPileUp(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"))
	reloads := 0
	reload := func() {
		reloads++
		p.put(site("changing.test", route.Line("add_header", "X-Reload", fmt.Sprint(reloads))))
	}
	first := p.webSocket("ws://a.test/")
	for range maxOldGenerations + 2 {
		reload()
	}
	if !first() {
		t.Fatal("unrelated changes cut a WebSocket")
	}
	var last func() bool
	for range maxOldGenerations + 1 {
		last = p.webSocket("ws://a.test/")
		reload()
	}
	p.eventually("the oldest generation ends", func() bool { return !first() })
	if !last() {
		t.Error("the newest WebSocket was cut")
	}
	p.wantMetric(fmt.Sprintf(`tidegate_nginx_old_generations\{.*\} %d`, maxOldGenerations+1))
}

func TestAReloadThatEndedUnseenIsMadeGood(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"))
	defer p.webSocket("ws://a.test/")()
	p.locked(t.Context(), func(ctx context.Context) error {
		before, cancel := context.WithCancel(ctx)
		defer cancel()
		running, workers := p.running.Load(), p.processes.current()
		// A master that is stopped takes the signal only after the agent has given up.
		if err := syscall.Kill(running.master.PID(), syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(2*time.Second, cancel)
		if p.rebuild(before, nil) == nil {
			t.Error("a stopped master reloaded")
		}
		if err := os.WriteFile(p.program.Layout.In(conf.SnapshotFile), nil, 0o600); err != nil {
			t.Error(err)
		}
		if err := errors.Join(running.master.Reload(), syscall.Kill(running.master.PID(), syscall.SIGCONT)); err != nil {
			t.Fatal(err)
		}
		p.awaitRetired(workers)
		return nil
	})
	p.put(site("later.test"))
	p.want(200, "http://later.test/")
}
