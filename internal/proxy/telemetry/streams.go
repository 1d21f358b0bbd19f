package telemetry

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// streamCounts are those of one route's connections that have ended.
type streamCounts struct {
	source         route.Ref
	byStatus       map[int]int64
	received, sent int64
}

// SetStreamRoutes says whose connections are counted. Any other route loses its series.
func (m *Metrics) SetStreamRoutes(sources map[route.Ref]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.streams
	m.streams = map[string]*streamCounts{}
	for source := range sources {
		name := source.String()
		if m.streams[name] = before[name]; before[name] == nil {
			m.streams[name] = &streamCounts{source: source, byStatus: map[int]int64{}}
		}
	}
}

// ReadStreams counts the lines that NGINX logs for the connections of routes, until the pipe ends.
func (m *Metrics) ReadStreams(pipe *os.File) { readLines(pipe, m.countStream) }

// countStream reads "STATUS RECEIVED SENT ROUTE".
func (m *Metrics) countStream(line []byte) {
	rest, numbers := string(line), [3]int64{}
	for i := range numbers {
		var word string
		var err error
		word, rest, _ = strings.Cut(rest, " ")
		if numbers[i], err = strconv.ParseInt(word, 10, 64); err != nil || numbers[i] < 0 {
			return
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if counts := m.streams[rest]; counts != nil {
		counts.byStatus[int(numbers[0])]++
		counts.received += numbers[1]
		counts.sent += numbers[2]
	}
}

func (m *Metrics) writeStreams(out *exposition) {
	var routes []streamCounts
	m.mu.Lock()
	for _, counts := range m.streams {
		routes = append(routes, streamCounts{counts.source, maps.Clone(counts.byStatus), counts.received, counts.sent})
	}
	m.mu.Unlock()
	slices.SortFunc(routes, func(a, b streamCounts) int { return a.source.Compare(b.source) })

	of := func(c streamCounts) labels {
		return m.identity.text().with("kind", c.source.Kind, "name", c.source.Name, "namespace", c.source.Namespace)
	}
	out.ownFamily("stream_connections_total", "counter", "Completed TCP and TLS connections and UDP flows of a route.")
	for _, c := range routes {
		for _, status := range slices.Sorted(maps.Keys(c.byStatus)) {
			out.count("", of(c).with("status", strconv.Itoa(status)), "", c.byStatus[status])
		}
	}
	out.ownFamily("stream_received_bytes_total", "counter", "Bytes received from the clients of a TCP, UDP or TLS route.")
	for _, c := range routes {
		out.count("", of(c), "", c.received)
	}
	out.ownFamily("stream_sent_bytes_total", "counter", "Bytes sent to the clients of a TCP, UDP or TLS route.")
	for _, c := range routes {
		out.count("", of(c), "", c.sent)
	}
}
