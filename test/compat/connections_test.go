package compat

import (
	"errors"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"tidegate.dev/tidegate/test/compat/scenario"
)

// Each default is a minute or more, and a connection's deadline is answerWait.
func TestIdleClientsAreClosed(t *testing.T) {
	staged(t, "connections", func(w *world) {
		const whole = "GET / HTTP/1.1\r\nHost: shop.example.com\r\n\r\n"
		var clients sync.WaitGroup
		for key, try := range map[string]struct {
			send          string
			port, answers int
		}{
			"client-header-timeout": {send: "GET / HTTP/1.1\r\n"},
			"client-body-timeout":   {send: "POST / HTTP/1.1\r\nHost: shop.example.com\r\nContent-Length: 9\r\n\r\npart"},
			"keep-alive":            {send: whole, answers: 1},
			"keep-alive-requests":   {send: strings.Repeat(whole, 5), answers: 3},
			"proxy-stream-timeout":  {send: whole, port: 9000, answers: 1},
		} {
			clients.Go(func() {
				conn, err := w.connect(scenario.Request{URL: "http://shop.example.com/", Port: try.port})
				if err != nil {
					t.Error(err)
					return
				}
				defer func() { _ = conn.Close() }()
				_, _ = io.WriteString(conn, try.send)
				came, err := io.ReadAll(conn)
				if errors.Is(err, os.ErrDeadlineExceeded) || strings.Count(string(came), "HTTP/1.1 200") != try.answers {
					t.Errorf("%s: want %d answers and then the end; got %q, %v", key, try.answers, came, err)
				}
			})
		}
		silent, err := w.connect(scenario.Request{URL: "http://shop.example.com/", Port: 9001})
		must(t, err)
		defer silent.Close()
		must(t, silent.SetDeadline(time.Now().Add(4900*time.Millisecond))) // This default is 5 s.
		if _, err := io.ReadAll(silent); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("proxy-protocol-header-timeout: the connection stayed open")
		}
		clients.Wait()
	})
}

func TestHTTP2Settings(t *testing.T) {
	staged(t, "connections", func(w *world) {
		conn, err := w.connect(scenario.Request{URL: "https://shop.example.com/", ALPN: []string{"h2"}})
		must(t, err)
		defer func() { _ = conn.Close() }()
		_, _ = io.WriteString(conn, http2.ClientPreface)
		first, err := http2.NewFramer(conn, conn).ReadFrame()
		must(t, err)
		settings, ok := first.(*http2.SettingsFrame)
		if !ok {
			t.Fatalf("the first frame is %v", first)
		}
		if streams, _ := settings.Value(http2.SettingMaxConcurrentStreams); streams != 17 {
			t.Errorf("%d streams are allowed, want 17", streams)
		}
	})
}

func TestTLSRecordSize(t *testing.T) {
	staged(t, "connections", func(w *world) {
		request := get("https://shop.example.com/large", nil)
		conn, err := w.connect(request)
		must(t, err)
		defer func() { _ = conn.Close() }()
		_, _ = conn.Write(w.encode(request, 0))
		// Go hands over one record for each read.
		if size, err := conn.Read(make([]byte, 1<<16)); err != nil || size != 1024 {
			t.Errorf("the first record has %d bytes, want 1024 (%v)", size, err)
		}
	})
}

// Without a key of the fleet's, each configuration has its own, as each pod would.
func TestTicketsOutliveAReload(t *testing.T) {
	staged(t, "tickets", func(w *world) {
		w.Config["server-tokens"] = true
		w.rewrite()
		w.await(scenario.Request{URL: "http://shop.example.com/", Repeat: 10, Want: tree{"headers": tree{"Server": "~ nginx/"}}})
		w.expect(scenario.Request{URL: "https://shop.example.com/", TLSSession: "a", Want: tree{"tls": tree{"resumed": true}}})
	})
}

func TestWorkers(t *testing.T) {
	staged(t, "workers", func(w *world) {
		eventually(t, "there are a master and 3 workers", func() bool { return w.metric("nginx_process_num_procs", "") >= 4 })
		socket, err := w.connect(get("http://shop.example.com/", nil))
		must(t, err)
		defer func() { _ = socket.Close() }()
		_, _, _, err = sendHTTP1(socket, w.encode(scenario.Request{URL: "http://shop.example.com/", WebSocket: true}, 0))
		must(t, err)
		must(t, socket.SetDeadline(time.Now().Add(patience)))

		w.Config["worker-processes"] = 1
		w.rewrite()
		if _, err := io.ReadAll(socket); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("an old worker outlived worker-shutdown-timeout")
		}
		w.expect(scenario.Request{URL: "http://shop.example.com/slow", Repeat: 25, Parallel: true, Want: tree{"counts": tree{"200": 25}}})
		eventually(t, "60 requests at once are too many for 64 connections", func() bool {
			w.check(scenario.Request{URL: "http://shop.example.com/slow", Repeat: 60, Parallel: true})
			text, _ := w.status("/metrics")
			return regexp.MustCompile(`tidegate_requests_shed_total\{.*resource="connections".*\} [1-9]`).MatchString(text)
		})
	})
}

func TestUDPAnswers(t *testing.T) {
	staged(t, "connections", func(*world) {
		backend, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", claim(t, "10.96.0.53")+":5353")
		must(t, err)
		defer func() { _ = backend.Close() }()
		client, err := new(net.Dialer).DialContext(t.Context(), "udp", proxyAddress+":9053")
		must(t, err)
		defer func() { _ = client.Close() }()
		must(t, errors.Join(backend.SetDeadline(time.Now().Add(answerWait)), client.SetDeadline(time.Now().Add(answerWait))))

		packet := make([]byte, 64)
		_, _ = io.WriteString(client, "ask")
		_, session, err := backend.ReadFrom(packet)
		must(t, err)
		for _, answer := range []string{"one", "two"} { // By default the session would end after the first.
			_, _ = backend.WriteTo([]byte(answer), session)
			if size, err := client.Read(packet); string(packet[:size]) != answer {
				t.Fatalf("got %q, %v; want %q", packet[:size], err, answer)
			}
		}
	})
}
