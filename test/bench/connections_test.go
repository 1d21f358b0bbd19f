//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

const openConnections = 10_000

// A holding is one way for a connection to stay open.
type holding struct {
	name, path string
	// responds says that the response's header comes, and busy that the backend's connection stays in use.
	responds, busy bool
}

var holdings = []holding{
	{"idle keep-alive", "/", true, false},
	{"waiting for a backend", "/waits", false, true},
	{"a stream that has carried 1 KB", "/stream", true, true},
	{"a slow download", "/large", true, true},
}

// TestConnections measures what open connections add to the proxy's memory. The kernel's buffers are not counted.
func TestConnections(t *testing.T) {
	// Left to itself, the kernel would take the whole of each download, 10 GB in all, and NGINX would hold none of it.
	setNetwork(t, "tcp_rmem", "4096 65536 65536")
	setNetwork(t, "tcp_wmem", "4096 16384 16384")
	setNetwork(t, "tcp_max_tw_buckets", "0") // One row's closed connections would use up the next one's ports.

	rows := [][]string{{fmt.Sprintf("%d connections add, MiB (KiB each)", openConnections), "`proxy-buffer-size: 4k`", "the default"}}
	for _, h := range holdings {
		row := []string{h.name}
		for _, size := range []string{"4k", ""} {
			t.Run(h.name+" "+size, func(t *testing.T) {
				added := memoryOfHolding(t, h, size)
				row = append(row, fmt.Sprintf("%.0f (%.1f)", added, added*1024/openConnections))
			})
		}
		rows = append(rows, row)
	}
	report(t, "connections", rows)
}

// setNetwork changes a setting of the benchmark's own network namespace until the test ends.
func setNetwork(t *testing.T, name, value string) {
	path := "/proc/sys/net/ipv4/" + name
	before, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, []byte(value), 0o600))
	t.Cleanup(func() { check(t, os.WriteFile(path, before, 0o600)) })
}

// startHoldingBackend returns a count of the requests that it has in hand.
func startHoldingBackend(t *testing.T) (inHand func() int) {
	folder := t.TempDir()
	write(t, folder, "large", strings.Repeat("x", 1_000_000))
	startNGINX(t, loadCore, fmt.Sprintf(`sendfile on; open_file_cache max=1; limit_req_zone $server_port zone=waits:32k rate=1r/m;
		server { listen %s:%d backlog=4096; root %s;
			location = / { return 200 ok; }
			location = /status { stub_status; }
			location = /waits { limit_req zone=waits burst=100000; }
			location = /stream { try_files /large =404; limit_rate_after 1000; limit_rate 1; } }`, backendAddress, backendPort, folder))
	client, port := clientFor(backendAddress, false), fmt.Sprint(backendPort)
	until(t, "the backend serves", func() bool { return get(client, port, "backend", "/") != "" })
	get(client, port, "backend", "/waits") // The first of a minute does not wait.
	return func() (writing int) {
		_, counts, _ := strings.Cut(get(client, port, "backend", "/status"), "Writing:")
		_, _ = fmt.Sscan(counts, &writing) // With no response, the count is zero.
		return writing - 1
	}
}

func memoryOfHolding(t *testing.T, h holding, bufferSize string) (mebibytes float64) {
	inHand, folder := startHoldingBackend(t), t.TempDir()
	// Each connection takes two descriptors, which is more in all than one process may have.
	settings := `disable-access-log: "true", worker-processes: "2"`
	if bufferSize != "" {
		settings += ", proxy-buffer-size: " + bufferSize
	}
	writeHosts(t, folder, 0, 1)
	write(t, folder, "fleet.yaml", strings.Replace(fleetWithoutAccessLog, `disable-access-log: "true"`, settings, 1))
	p := serve(t, nil, "127.0.1.1", folder).awaitHost(hostName(0))
	before := p.anonymousMebibytes()

	for i := range openConnections {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 1, byte(i/250), byte(1+i%250))}}
		connection, err := dialer.Dial("tcp", p.address+":"+httpPort)
		check(t, err)
		t.Cleanup(func() { _ = connection.Close() })
		check(t, connection.(*net.TCPConn).SetReadBuffer(4096))
		check(t, connection.SetDeadline(time.Now().Add(time.Minute)))
		_, err = fmt.Fprintf(connection, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", h.path, hostName(0))
		check(t, err)
		if h.responds {
			response, err := http.ReadResponse(bufio.NewReader(connection), nil) //nolint:bodyclose // That would read the rest.
			if check(t, err); response.StatusCode != http.StatusOK {
				t.Fatalf("connection %d got %s", i, response.Status)
			}
		}
	}
	if h.busy {
		until(t, "the backend has every request", func() bool { return inHand() >= openConnections })
	}
	time.Sleep(time.Second) // The last buffers fill.
	return p.anonymousMebibytes() - before
}
