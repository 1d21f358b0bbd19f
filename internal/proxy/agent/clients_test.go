//go:build linux

package agent

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/settings"
)

// send opens a connection and writes the start of a conversation.
func (p *proxy) send(port, text string) net.Conn {
	p.t.Helper()
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(p.address, port), 30*time.Second)
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = io.WriteString(conn, text) // NGINX may refuse it before its end.
	return conn
}

// statusOn reads an answer and closes the connection; zero if none comes.
func statusOn(conn net.Conn) int {
	defer conn.Close()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestSlowClientsAndOversizedHeadersStarveNobody(t *testing.T) {
	t.Parallel()
	defaults := settings.Read(object.Ref{}, nil, false).Settings
	defaults.Timeouts, defaults.Listeners = testSettings().Timeouts, route.WebListeners()
	p := startProxyWith(t, Options{}, &defaults, site("a.test"))

	// Each kind alone is more than the 512 connections that NGINX allows by itself.
	const each = 600
	const head, hello = "POST / HTTP/1.1\r\nHost: a.test\r\n", "\x16\x03\x01\x02\x00\x01"
	var slow []net.Conn
	for range each {
		slow = append(slow, p.send("18080", head), p.send("18080", head+"Content-Length: 4\r\n\r\n"), p.send("18443", hello))
	}
	p.eventually("NGINX holds them all", func() bool {
		traffic, _ := p.Stats(t.Context())
		return traffic.Active >= 3*each
	})

	long := strings.Repeat("x", 7<<10)
	for request, want := range map[string]int{
		head + "A: " + long + "\r\n\r\n":                            200,
		head + "A: " + long + long + "\r\n\r\n":                     400,
		head + strings.Repeat("A: "+long+"\r\n", 5) + "\r\n":        400,
		"GET /" + long + long + " HTTP/1.1\r\nHost: a.test\r\n\r\n": 414,
	} {
		if got := statusOn(p.send("18080", request)); got != want {
			t.Errorf("a head of %d bytes: got %d, want %d", len(request), got, want)
		}
	}
	p.want(200, "http://a.test/")
	p.want(200, "https://a.test/")
	p.put(site("b.test"))
	p.want(200, "http://b.test/")

	// Slow is not wrong: not even the oldest were thrown out to make the room.
	for _, conn := range slow[:2] {
		_, _ = io.WriteString(conn, "\r\n\r\n")
		if status := statusOn(conn); status != http.StatusOK {
			t.Fatalf("a slow client got %d", status)
		}
	}
}

func TestAClientsTextInTheErrorLogFailsNoReload(t *testing.T) {
	t.Parallel()
	failing := site("failing.test")
	failing.Rules[0] = asking("/", "not a URL")
	p := startProxy(t, failing)
	for _, text := range []string{"[emerg] forged", "last words"} {
		statusOn(p.send("18080", "GET / HTTP/1.1\r\nHost: failing.test\r\nReferer: "+text+"\r\n\r\n"))
	}
	p.eventually("both are logged", func() bool {
		p.errors.mu.Lock()
		defer p.errors.mu.Unlock()
		return strings.Contains(p.errors.String(), "forged") && strings.Contains(p.errors.String(), "last words")
	})
	if rejections := p.running.Load().master.ConfigErrors(); len(rejections) > 0 {
		t.Errorf("taken for the master's rejection: %v", <-rejections)
	}
}
