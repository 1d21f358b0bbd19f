// Package logqueue stands between a log's writers and a reader that may stall, such as a container runtime on a full disk.
package logqueue

import (
	"bytes"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// limitBytes holds 10,000 lines of an access log: half a second of a busy core.
	limitBytes = 4 << 20
	// keptBytes is the most memory that an empty queue keeps.
	keptBytes = 256 << 10
	// atomicBytes is PIPE_BUF. A pipe takes such a write whole or not at all, so two logs can share one, and an exit cuts no line.
	atomicBytes = 4096

	// Flush gives up on a reader that has taken nothing for stallTime, and on a slow one after flushLimit.
	stallTime, flushLimit = time.Second, 5 * time.Second
)

var newline = []byte{'\n'}

// Queue is a writer that never waits. It drops the lines for which it has no room, and as a collector it counts them.
// It is safe for concurrent use.
type Queue struct {
	prometheus.Collector
	dropped prometheus.Counter
	to      io.Writer

	mu    sync.Mutex
	lines bytes.Buffer
	// emptied is nil while nothing is left to write, and is closed when that is so again.
	emptied chan struct{}
	// movedAt is when the write in hand began.
	movedAt time.Time
}

// New returns a queue for one stream, whose name labels the count.
func New(stream string, to io.Writer) *Queue {
	dropped := prometheus.NewCounter(prometheus.CounterOpts{
		Name: "tidegate_log_dropped_lines_total", Help: "Log lines that were dropped because the log's reader had stalled or exited.",
		ConstLabels: prometheus.Labels{"stream": stream},
	})
	return &Queue{Collector: dropped, dropped: dropped, to: to}
}

// SurviveClosedStreams makes a write to a closed standard output or error fail, where Go would end the program.
func SurviveClosedStreams() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// Write takes whole lines, and never fails.
func (q *Queue) Write(lines []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	kept := lines
	if room := limitBytes - q.lines.Len(); len(lines) > room {
		kept = lines[:bytes.LastIndexByte(lines[:room], '\n')+1]
		q.drop(lines[len(kept):])
	}
	q.lines.Write(kept)
	if q.emptied == nil {
		q.emptied, q.movedAt = make(chan struct{}), time.Now()
		go q.empty()
	}
	return len(lines), nil
}

func (q *Queue) drop(lines []byte) { q.dropped.Add(float64(bytes.Count(lines, newline))) }

func (q *Queue) empty() {
	for batch := q.next(nil); len(batch) > 0; batch = q.next(batch) {
		if written, err := q.to.Write(batch); err != nil {
			q.drop(batch[written:])
		}
	}
}

// next copies some lines over the batch before. If there are none, the next Write has to start a new goroutine.
func (q *Queue) next(batch []byte) []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lines.Len() > 0 {
		q.movedAt = time.Now()
		return append(batch[:0], q.lines.Next(batchLength(q.lines.Bytes()))...)
	}
	if q.lines.Cap() > keptBytes {
		q.lines = bytes.Buffer{}
	}
	close(q.emptied)
	q.emptied = nil
	return nil
}

// batchLength covers the lines that fit one atomic write, or else the first line.
func batchLength(lines []byte) int {
	if end := bytes.LastIndexByte(lines[:min(len(lines), atomicBytes)], '\n'); end >= 0 {
		return end + 1
	}
	first, _, _ := bytes.Cut(lines, newline)
	return min(len(first)+1, len(lines))
}

// Flush waits for the lines to be written, but only while the reader takes them.
func (q *Queue) Flush() {
	deadline := time.Now().Add(flushLimit)
	for {
		q.mu.Lock()
		emptied, wait := q.emptied, min(time.Until(q.movedAt.Add(stallTime)), time.Until(deadline))
		q.mu.Unlock()
		if emptied == nil || wait <= 0 {
			return
		}
		select {
		case <-emptied:
		case <-time.After(wait):
		}
	}
}
