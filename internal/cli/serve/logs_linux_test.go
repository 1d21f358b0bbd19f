package serve_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/cli/serve"
)

// noisyRequests each write 7 KB to both logs, which is more in all than the pipes and the queues hold.
const noisyRequests = 1200

var noise = strings.Repeat("x", 7000)

// startOnPipes serves with real pipes for both streams. Its host "noisy" has an endpoint that refuses connections.
func startOnPipes(t *testing.T) (s *server, folder string, stdout, stderr *os.File, stop func()) {
	folder = t.TempDir()
	refusing := regexp.MustCompile(`ports: \[\{port: \d+\}\], endpoints`).ReplaceAllString(backend(t, "gone", ""), "ports: [{port: 1}], endpoints")
	write(t, filepath.Join(folder, "first.yaml"), backend(t, "a", "a")+refusing+ingress("shop", "a")+ingress("noisy", "gone"))
	s = &server{TB: t, options: options(t, folder), messages: &messages{}}
	pipe := func() (*os.File, io.Writer) {
		reader, writer, err := os.Pipe()
		must(t, err)
		t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
		return reader, writer
	}
	stdout, s.options.AccessLog = pipe()
	stderr, s.options.Messages = pipe()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- serve.Run(ctx, s.options) }()
	stop = func() {
		cancel()
		s.await("the end", time.Minute, func() bool { return len(done) > 0 })
	}
	t.Cleanup(stop)
	s.await("the start", time.Minute, func() bool { return s.get("shop") == "a" })
	return s, folder, stdout, stderr, stop
}

func (s *server) makeNoise(requests int) {
	client := &http.Client{Timeout: time.Minute}
	defer client.CloseIdleConnections()
	for range requests {
		request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/%s", s.options.HTTPPort, noise), nil)
		must(s, err)
		request.Host = "noisy.test"
		response, err := client.Do(request)
		must(s, err)
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func (s *server) dropped(stream string) int {
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/metrics", s.options.StatusPort))
	must(s, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	match := regexp.MustCompile(`tidegate_log_dropped_lines_total\{.*stream="` + stream + `"\} (\d+)`).FindSubmatch(text)
	if match == nil {
		s.Fatalf("no count for %s", stream)
	}
	count, _ := strconv.Atoi(string(match[1]))
	return count
}

// countNoise reads an access log, and counts its whole lines with noise.
func countNoise(log io.Reader) *atomic.Int64 {
	var count atomic.Int64
	go func() {
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if strings.Count(lines.Text(), "GET /"+noise+" HTTP/1.1") == 1 {
				count.Add(1)
			}
		}
	}()
	return &count
}

func TestUnreadLogsHoldUpNoRequestNoChangeAndNoStop(t *testing.T) {
	t.Parallel()
	s, folder, stdout, _, stop := startOnPipes(t)
	sent := 0
	s.await("both logs to drop lines", 2*time.Minute, func() bool {
		s.makeNoise(noisyRequests)
		sent += noisyRequests
		return s.dropped("access") > 0 && s.dropped("error") > 0
	})
	// Each change writes a message under a lock that the next one needs.
	for _, name := range []string{"second", "third"} {
		write(t, filepath.Join(folder, name+".yaml"), ingress(name, "a"))
		s.answers(name, "a")
	}

	read := countNoise(stdout)
	s.await("each line to be read or counted", patience, func() bool { return int(read.Load())+s.dropped("access") >= sent })
	stop()
}

func TestLogsThatAreReadLoseNoLine(t *testing.T) {
	t.Parallel()
	s, _, stdout, stderr, stop := startOnPipes(t)
	read := countNoise(stdout)
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	s.makeNoise(noisyRequests)
	if dropped := s.dropped("access") + s.dropped("error") + s.dropped("agent"); dropped > 0 {
		t.Errorf("%d lines were dropped", dropped)
	}
	stop() // The last lines are still in NGINX's buffer.
	s.await("every line", patience, func() bool { return read.Load() == noisyRequests })
}
