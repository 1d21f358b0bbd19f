package telemetry

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"time"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/proxy/health"
)

// report is what a worker writes when a request or an attempt ends, or when it closes a client's connections. It is the
// struct tg_report of reports.lua. Workers write whole reports, 4 KiB at most, which a pipe never mixes.
type report [reportBytes]byte

const reportBytes = 64

// The places of a report's fields.
const (
	atFlags, atStatus, atSeries, atMethod   = 0, 2, 4, 8
	atDuration, atConnect, atHeader, atBody = 28, 32, 36, 40
	atReceived, atSent                      = 48, 56
	// atTime has the lower 32 bits of the milliseconds since 1970.
	atTime, atCause = 12, 19
	// These are of an attempt.
	atAttemptStatus, atAttemptCause, atWaited, atReported, atEndpoint = 16, 18, 20, 24, 44
	// A report of closed connections has a count and a client. One of requests in flight has a worker, a count, a series and an endpoint.
	atWorker, atCount, atClient = 8, 12, 16
)

// The flags of a report.
const (
	isRequest = 1 << iota
	isClosing
	isCanary
	lackedCPU
	lackedConnections
	isPending
	isPinned
	isProbe
	isRetried
	isRepeated
	isInFlight
)

// causes are in the order of reports.causes.
var causes = [...]live.Cause{
	"", live.ConnectFailed, live.ConnectTimeout, live.ResponseTimeout, live.ConnectionClosed, live.InvalidResponse, live.BackendError,
	live.NoEndpoints, live.AuthUnresolved, live.AuthFailed, live.RateLimited,
}

func (r *report) cause(at int) live.Cause { return causes[int(r[at])%len(causes)] }

func (r *report) status(at int) int { return int(binary.NativeEndian.Uint16(r[at:])) }

func (r *report) has(flag uint16) bool { return binary.NativeEndian.Uint16(r[atFlags:])&flag != 0 }

func (r *report) number(at int) uint32 { return binary.NativeEndian.Uint32(r[at:]) }

// millis is absent where NGINX has no such time.
func (r *report) millis(at int) int64 { return max(int64(int32(r.number(at))), absent) }

func (r *report) size(at int) int64 { return max(int64(binary.NativeEndian.Uint64(r[at:])), 0) }

// methodBits are NGINX's, in the order of methods.
var methodBits = [noMethod]uint32{0, 0x2, 0x8, 0x4, 0x10, 0x20, 0x4000, 0x200, 0x10000, 0x8000}

func (r *report) request() (key cellKey, values [histogramCount]int64) {
	key.status, key.canary = min(binary.NativeEndian.Uint16(r[atStatus:]), maxStatus), r.has(isCanary)
	for i := range noMethod {
		if methodBits[i] == r.number(atMethod) {
			key.method = i
			break
		}
	}
	return key, [histogramCount]int64{
		requestDuration: r.millis(atDuration), connectDuration: r.millis(atConnect),
		headerDuration: r.millis(atHeader), responseDuration: r.millis(atBody),
		requestSize: r.size(atReceived), responseSize: r.size(atSent), bytesSent: r.size(atSent),
	}
}

func (r *report) attempt() health.Attempt {
	return health.Attempt{
		Endpoint: r.number(atEndpoint), Status: r.status(atAttemptStatus),
		Waited: time.Duration(r.number(atWaited)) * time.Millisecond, Reported: time.Duration(r.number(atReported)) * time.Millisecond,
		Pending: r.has(isPending), Pinned: r.has(isPinned), Probe: r.has(isProbe), Retried: r.has(isRetried), Repeated: r.has(isRepeated),
	}
}

func (r *report) client() string {
	address, _, _ := bytes.Cut(r[atClient:], []byte{0})
	return string(bytes.ToValidUTF8(address, nil))
}

// ReadRequests counts the reports in a pipe, and hands their attempts to the Endpoints. It returns when the
// pipe ends or is closed.
func (m *Metrics) ReadRequests(pipe *os.File) {
	from, buffer := paced(pipe), make([]byte, readSize)
	var attempts []health.Attempt
	for {
		n, err := io.ReadAtLeast(from, buffer, reportBytes)
		if err != nil {
			return
		}
		attempts = m.count(buffer[:n], attempts[:0], time.Now())
		m.endpoints.Observe(attempts)
	}
}

// count takes whole reports, and appends their attempts.
func (m *Metrics) count(reports []byte, attempts []health.Attempt, now time.Time) []health.Attempt {
	m.mu.Lock()
	defer m.mu.Unlock()
	for ; len(reports) >= reportBytes; reports = reports[reportBytes:] {
		r := (*report)(reports)
		if r.has(isClosing) {
			m.shedding.closed(r.client(), r.number(atCount))
			continue
		}
		if r.has(isInFlight) {
			m.inFlight.take(r, now)
			continue
		}
		a := m.activityNumbered(r.number(atSeries))
		if r.has(isRequest) {
			a.total.Count(r.status(atStatus))
			m.countRequest(a.series, r)
		}
		if r.has(isRetried) {
			a.total.Retries++
		}
		if r.number(atEndpoint) != 0 {
			attempts = append(attempts, r.attempt())
		}
		m.noteErrors(a, r, now)
		if m.recording != nil {
			m.recording.take(a, r)
		}
	}
	return attempts
}
