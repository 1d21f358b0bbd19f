//go:build linux

package agent

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"tidegate.dev/tidegate/internal/route"
)

// throttle holds the worker to a part of a core, as a CPU limit does, until ctx ends.
func (p *proxy) throttle(ctx context.Context, part float64) {
	worker, err := procfs.NewProc(p.processes.current()[0])
	if err != nil {
		p.t.Error(err)
		return
	}
	used := func() float64 {
		stat, _ := worker.Schedstat()
		return float64(stat.RunningNanoseconds) / 1e9
	}
	defer func() { _ = syscall.Kill(worker.PID, syscall.SIGCONT) }()
	for began, base := time.Now(), used(); ctx.Err() == nil; time.Sleep(time.Millisecond) {
		signal := syscall.SIGCONT
		if used()-base > time.Since(began).Seconds()*part {
			signal = syscall.SIGSTOP
		}
		_ = syscall.Kill(worker.PID, signal)
	}
}

// starvedProxy has many connections and little CPU.
type starvedProxy struct {
	*proxy
	// ctx ends with stop, which waits for all that is running.
	ctx     context.Context
	stop    func()
	running sync.WaitGroup
	// These count the responses to a flood, and its requests that had none in time.
	served, refused, lost atomic.Int64
}

func startStarvedProxy(t *testing.T) *starvedProxy {
	p := &starvedProxy{proxy: startSmallProxy(t, func(s *route.Settings) {
		s.Events = []route.Directive{route.Line("worker_connections", "8000")}
		s.Main = []route.Directive{route.Line("worker_rlimit_nofile", "16000")}
	})}
	ctx, cancel := context.WithCancel(t.Context())
	p.ctx, p.stop = ctx, func() {
		cancel()
		p.running.Wait()
	}
	t.Cleanup(p.stop)
	p.running.Go(func() { p.throttle(ctx, 0.02) })
	return p
}

// ask sends one request of a flood.
func (p *starvedProxy) ask(client *http.Client) {
	switch status, body := fetch(client, "http://sibling.test/"); {
	case status == http.StatusOK:
		p.served.Add(1)
	case status == http.StatusServiceUnavailable:
		p.refused.Add(1)
	case status == 0 && client.Timeout > 0:
		p.lost.Add(1)
	default:
		p.t.Errorf("the flood got %d %s", status, body)
		time.Sleep(time.Second)
	}
}

// crowd starts clients that each wait for their response, however long it takes.
func (p *starvedProxy) crowd(clients int) {
	for range clients {
		client := p.client(nil)
		p.running.Go(func() {
			for p.ctx.Err() == nil {
				p.ask(client)
			}
		})
	}
}

// surge sends requests whether or not they are answered, from clients that give up after a second. The rate grows for as long
// as all are served, so it ends somewhat above the capacity of any machine.
func (p *starvedProxy) surge() {
	client := p.client(nil)
	client.Timeout = time.Second
	client.Transport.(*http.Transport).MaxIdleConnsPerHost = 4000
	p.running.Go(func() {
		for rate := 200.0; p.ctx.Err() == nil; {
			failed := p.lost.Load() + p.refused.Load()
			for began, sent := time.Now(), 0.0; time.Since(began) < time.Second; time.Sleep(5 * time.Millisecond) {
				for ; sent < rate*time.Since(began).Seconds(); sent++ {
					p.running.Go(func() { p.ask(client) })
				}
			}
			if failed == p.lost.Load()+p.refused.Load() {
				rate *= 1.15
			}
		}
	})
}

// rival keeps asking for another host, and wants each request served.
func (p *starvedProxy) rival() {
	p.running.Go(func() {
		for ; p.ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			p.want(http.StatusOK, "http://other.test/")
		}
	})
}

// await is eventually, with the time that a worker needs on so little CPU.
func (p *starvedProxy) await(what string, holds func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("never: %s (served %d, refused %d, lost %d)", what, p.served.Load(), p.refused.Load(), p.lost.Load())
		}
	}
}

// converse sends requests for the flooded host all at once. It checks that each gets one response, and returns how many of
// those were rejections that had passed no header filter.
func (p *starvedProxy) converse(conn net.Conn) (unfiltered int) {
	p.t.Helper()
	defer conn.Close()
	const rest = " / HTTP/1.1\r\nHost: sibling.test\r\n"
	requests := []string{
		"GET" + rest + "\r\n",
		"HEAD" + rest + "\r\n",
		"POST" + rest + "Content-Length: 16\r\n\r\nGET / HTTP/1.1\r\n",
		"POST" + rest + "Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
		"POST" + rest + "Expect: 100-continue\r\nContent-Length: 1\r\n\r\nx",
		"GET / HTTP/1.0\r\nHost: sibling.test\r\nConnection: keep-alive\r\n\r\n",
		"GET" + rest + "Connection: close\r\n\r\n",
	}
	_, _ = io.WriteString(conn, strings.Join(requests, ""))
	reader := bufio.NewReader(conn)
	for i, text := range requests {
		method, _, _ := strings.Cut(text, " ")
		response, err := http.ReadResponse(reader, &http.Request{Method: method})
		if err == nil && response.StatusCode == http.StatusContinue && strings.Contains(text, "Expect") {
			response, err = http.ReadResponse(reader, nil)
		}
		if err != nil {
			p.t.Fatalf("%q: %v", text, err)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		isRefusal := response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") == "1"
		if !isRefusal && response.StatusCode != http.StatusOK || response.Close != (i == len(requests)-1) {
			p.t.Fatalf("%q: got %s %v", text, response.Status, response.Header)
		}
		if isRefusal {
			p.refused.Add(1)
		}
		if response.Header.Get("Date") == "" {
			unfiltered++
		}
	}
	if more, _ := io.ReadAll(reader); len(more) > 0 {
		p.t.Errorf("after the last response came %q", more)
	}
	return unfiltered
}

func TestAFloodIsRefusedOnlyWhileAnotherWantsTheCPU(t *testing.T) {
	t.Parallel()
	const clients = 1500
	p := startStarvedProxy(t)
	p.crowd(clients)
	alarm, _ := p.Alarms()
	select {
	case <-alarm:
	case <-time.After(time.Minute):
		t.Error("the worker raised no alarm")
	}
	p.await("the crowd is served", func() bool { return p.served.Load() >= clients*3/2 })
	if p.refused.Load() > 0 {
		t.Errorf("%d requests were refused with nobody else there", p.refused.Load())
	}
	p.eventually("the load report shows the queue", func() bool { traffic, _ := p.Stats(t.Context()); return traffic.Queued > 0 })
	p.rival()
	p.await("the flood is refused", func() bool { return p.refused.Load() > 0 })
	p.converse(p.send("18080", ""))
	p.await("the flood is refused over HTTP/2", func() bool {
		status, _ := p.get("https://sibling.test/")
		return status == http.StatusServiceUnavailable
	})
	p.refused.Add(1)
	p.stop()
	p.eventually("the metrics say who", func() bool {
		refused := float64(p.refused.Load())
		return p.metric("tidegate_requests_shed_total", `host="sibling.test".*resource="cpu"`) == refused &&
			p.metric("nginx_ingress_controller_requests", `host="sibling.test".*status="503"`) == refused
	})
	p.eventually("the load report shows the rejections", func() bool {
		traffic, _ := p.Stats(t.Context())
		return traffic.Queued == 0 && traffic.Refused == uint64(p.refused.Load())
	})
}

func TestALoneFloodWhoseClientsGiveUpHidesNobodyInTheAcceptQueue(t *testing.T) {
	t.Parallel()
	p := startStarvedProxy(t)
	p.surge()
	p.await("the flood is refused with no rival in sight", func() bool { return p.refused.Load() > 0 })
	if p.lost.Load() == 0 {
		t.Error("it was refused before any client had given up")
	}
	p.want(http.StatusOK, "http://other.test/")

	p.rival()
	for name, open := range map[string]func() net.Conn{
		"HTTP":  func() net.Conn { return p.send("18080", "") },
		"HTTPS": func() net.Conn { return tls.Client(p.send("18443", ""), &tls.Config{InsecureSkipVerify: true}) },
	} {
		p.await("the flood is refused in the cheap way over "+name, func() bool { return p.converse(open()) > 0 })
	}
	p.stop()
	p.eventually("the metrics count those rejections", func() bool {
		return p.metric("tidegate_requests_shed_total", `host="sibling.test".*resource="cpu"`) >= float64(p.refused.Load())
	})
}
