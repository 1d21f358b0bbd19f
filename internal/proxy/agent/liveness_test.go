//go:build linux

package agent

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/route"
)

const stuckAfter = 1500 * time.Millisecond

func (p *proxy) signal(pid int, signal syscall.Signal) {
	p.t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		p.t.Fatal(err)
	}
}

func (p *proxy) awaitLiveness(status int, reason string) {
	p.t.Helper()
	p.eventually(fmt.Sprint("/livez gives ", status, " ", reason), func() bool {
		got, text := p.status("/livez")
		return got == status && strings.Contains(text, reason)
	})
}

func TestLivenessFailsWhileAProcessIsStopped(t *testing.T) {
	t.Parallel()
	settings := testSettings()
	settings.Workers = 2
	p := startProxyWith(t, Options{StuckAfter: stuckAfter}, settings, site("a.test"))
	p.eventually("both workers run", func() bool { return len(p.processes.current()) == 2 })
	p.awaitPulses(2)
	worker := p.processes.current()[1]
	for pid, reason := range map[int]string{worker: fmt.Sprint("worker ", worker), p.running.Load().master.PID(): "master"} {
		p.signal(pid, syscall.SIGSTOP)
		p.awaitLiveness(http.StatusServiceUnavailable, reason)
		p.signal(pid, syscall.SIGCONT)
		p.awaitLiveness(http.StatusOK, "")
	}
}

func TestLivenessFailsWhileAWorkerIsBlockedOrSpins(t *testing.T) {
	t.Parallel()
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	// NGINX opens and reads a password file in its event loop.
	for file, reason := range map[string]string{fifo: "blocked", "/dev/zero": "without returning"} {
		p := startProxyWith(t, Options{StuckAfter: stuckAfter}, testSettings(),
			site("a.test", route.Line("auth_basic", "realm"), route.Line("auth_basic_user_file", file)))
		worker := p.processes.current()[0]
		go fetch(p.client(nil), "http://user:password@a.test/")
		p.awaitLiveness(http.StatusServiceUnavailable, reason)
		p.signal(worker, syscall.SIGKILL)
		p.awaitLiveness(http.StatusOK, "")
	}
}

func TestLivenessHoldsThroughThrottlingReloadsAndAFullWorker(t *testing.T) {
	t.Parallel()
	settings := testSettings()
	settings.Events = []route.Directive{route.Line("worker_connections", "64")}
	p := startProxyWith(t, Options{StuckAfter: stuckAfter}, settings, site("a.test"))
	holds := func(while string, step func()) {
		for began := time.Now(); time.Since(began) < 2*stuckAfter; time.Sleep(20 * time.Millisecond) {
			step()
			if status, text := p.status("/livez"); status != http.StatusOK {
				t.Fatalf("%s: %d %s", while, status, text)
			}
		}
	}
	worker := p.processes.current()[0]
	holds("throttled", func() {
		p.signal(worker, syscall.SIGSTOP)
		time.Sleep(100 * time.Millisecond)
		p.signal(worker, syscall.SIGCONT)
	})

	echoes, reloads := p.webSocket("ws://a.test/"), 0
	holds("reloading, with a draining worker", func() {
		reloads++
		p.put(site("changing.test", route.Line("add_header", "X-Reload", fmt.Sprint(reloads))))
	})
	if !echoes() {
		t.Error("the draining worker has ended")
	}

	holds("with no free connection", func() {
		if connection, err := net.Dial("tcp", p.address+":18080"); err == nil {
			t.Cleanup(func() { _ = connection.Close() })
			_, _ = fmt.Fprint(connection, "GET / HTTP/1.1\r\n")
		}
	})
}

func (p *proxy) awaitPulses(workers int) {
	p.t.Helper()
	p.eventually("the workers have started", func() bool { return len(nginx.Pulses(p.program.Layout)) == workers })
}
