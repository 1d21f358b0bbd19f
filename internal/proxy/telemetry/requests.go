package telemetry

import (
	"bytes"
	"os"
	"strconv"
)

// RequestFormat is the NGINX log format that ReadRequests reads. $tg_series is a number from SetHost, with "c" after it
// when the canary served, or empty. Further fields are ignored.
const RequestFormat = "$tg_series\t$status\t$request_method\t$request_time\t$request_length\t$bytes_sent\t" +
	"$upstream_connect_time\t$upstream_header_time\t$upstream_response_time"

// MaxLabelSets caps the combinations of route, status, method and canary that are counted apart. That is four for each
// of 5,000 hosts, in 7.3 MiB. Requests beyond it are counted by status alone, under the host "_overflow".
const MaxLabelSets = 20_000

const overflowHost = "_overflow"

// maxStatus is the highest of three digits, which a backend may send.
const maxStatus = 999

// absent stands for a value that NGINX logged as "-".
const absent = -1

// methods are the values of the label "method". Clients can send any word, so the rest share the first.
var methods = [...]string{"invalid_method", "GET", "POST", "HEAD", "PUT", "DELETE", "PATCH", "OPTIONS", "CONNECT", "TRACE", ""}

const noMethod = uint8(len(methods) - 1)

// request is one parsed line.
type request struct {
	series uint32
	key    cellKey
	values [histogramCount]int64
}

// ReadRequests counts the lines of RequestFormat in a pipe. It returns when the pipe ends or is closed.
func (m *Metrics) ReadRequests(pipe *os.File) { readLines(pipe, m.count) }

func (m *Metrics) count(line []byte) {
	var r request
	if !r.parse(line) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.series[r.series]
	if s == nil {
		s = &m.unrouted
	}
	r.key.canary = r.key.canary && s.canary != ""
	m.cell(s, r.key).observe(&r.values)
}

func (m *Metrics) cell(s *series, key cellKey) *cell {
	for _, c := range s.cells {
		if c.key == key {
			return c
		}
	}
	if s != &m.overflow {
		if m.labelSets >= MaxLabelSets {
			return m.cell(&m.overflow, cellKey{status: key.status, method: noMethod})
		}
		m.labelSets++
	}
	c := &cell{key: key}
	s.cells = append(s.cells, c)
	return c
}

func (r *request) parse(line []byte) bool {
	var fields [9][]byte
	field, start := 0, 0
	for i := 0; i <= len(line) && field < len(fields); i++ {
		if i == len(line) || line[i] == '\t' {
			fields[field] = line[start:i]
			field, start = field+1, i+1
		}
	}
	status := total(fields[1])
	if field < len(fields) || status < 0 || status > maxStatus {
		return false
	}
	r.key.status = uint16(status)
	r.series = uint32(max(total(fields[0]), 0))
	r.key.canary = bytes.HasSuffix(fields[0], []byte("c"))
	for i := range noMethod {
		if string(fields[2]) == methods[i] {
			r.key.method = i
			break
		}
	}
	sent := total(fields[5])
	r.values = [histogramCount]int64{
		requestDuration:  total(fields[3]),
		requestSize:      total(fields[4]),
		responseSize:     sent,
		bytesSent:        sent,
		connectDuration:  total(fields[6]),
		headerDuration:   total(fields[7]),
		responseDuration: total(fields[8]),
	}
	return true
}

// total adds up the numbers of a field, which lists one for each try, as in "0.004, - : 0.010". NGINX writes times
// with three decimals, so skipping the point gives milliseconds.
func total(field []byte) int64 {
	var sum, number int64
	found := false
	for _, char := range field {
		switch {
		case '0' <= char && char <= '9':
			number, found = number*10+int64(char-'0'), true
		case char != '.':
			sum, number = sum+number, 0
		}
	}
	if !found {
		return absent
	}
	return sum + number
}

// labelSet points at a cell and its labels. Only the counts change, under Metrics.mu.
type labelSet struct {
	series *seriesKey
	cell   *cell
	canary string
}

func (m *Metrics) listLabelSets() []labelSet {
	m.mu.Lock()
	defer m.mu.Unlock()
	sets := make([]labelSet, 0, m.labelSets+len(m.overflow.cells))
	add := func(s *series) {
		for _, c := range s.cells {
			set := labelSet{series: &s.key, cell: c}
			if c.key.canary {
				set.canary = s.canary
			}
			sets = append(sets, set)
		}
	}
	add(&m.unrouted)
	add(&m.overflow)
	for _, s := range m.series {
		add(s)
	}
	return sets
}

// writeRequests holds the lock for one cell at a time, so a slow scraper never stops NGINX's pipe from being read.
func (m *Metrics) writeRequests(out *exposition) {
	sets := m.listLabelSets()
	l := m.identity.text()
	shared := len(l)
	var statuses [maxStatus + 1]string
	var c cell
	each := func(write func()) {
		for _, set := range sets {
			if out.err != nil {
				return
			}
			m.mu.Lock()
			c = *set.cell
			m.mu.Unlock()
			if statuses[c.key.status] == "" {
				statuses[c.key.status] = strconv.Itoa(int(c.key.status))
			}
			s := set.series
			l = l[:shared].with("canary", set.canary, "host", s.host, "ingress", s.ingress, "method", methods[c.key.method],
				"namespace", s.namespace, "path", s.path, "service", s.service, "status", statuses[c.key.status])
			write()
		}
	}
	out.family("requests", "counter", "Requests that were answered.")
	each(func() { out.count("", l, "", int64(c.requests)) })
	for i := range histograms {
		out.family(histograms[i].name, "histogram", histograms[i].help)
		each(func() { c.write(out, i, l) })
	}
}
