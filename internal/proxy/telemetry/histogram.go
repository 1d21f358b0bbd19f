package telemetry

import "strconv"

// The histograms that each label set has, as indexes into histograms and into a request's values.
const (
	requestDuration = iota
	connectDuration
	headerDuration
	responseDuration
	requestSize
	responseSize
	bytesSent
	histogramCount
)

// bucketCount is the number of buckets of all histograms together, with their "+Inf".
const bucketCount = 4*12 + 2*11 + 8

// histogram describes a family. Its values are whole milliseconds or bytes.
type histogram struct {
	name, help string
	scale
	// first is where its buckets start among a cell's.
	first int
}

// scale is a list of upper bounds.
type scale struct {
	bounds []int64
	// perUnit is how many of the counted units make one that is shown.
	perUnit float64
	// texts spell the bounds as client_golang does, and end with "+Inf".
	texts []string
}

func newScale(perUnit float64, bounds ...int64) scale {
	s := scale{bounds: bounds, perUnit: perUnit}
	for _, bound := range bounds {
		s.texts = append(s.texts, strconv.FormatFloat(float64(bound)/perUnit, 'g', -1, 64))
	}
	s.texts = append(s.texts, "+Inf")
	return s
}

// histograms have ingress-nginx's bounds, even its useless ones for sizes, so that queries give the same results.
var histograms = func() [histogramCount]histogram {
	seconds := newScale(1000, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000)
	tens := newScale(1, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100)
	powers := newScale(1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7)
	all := [histogramCount]histogram{
		requestDuration:  {name: "request_duration_seconds", help: "Time from a request's first byte to its response's last byte.", scale: seconds},
		connectDuration:  {name: "connect_duration_seconds", help: "Time spent connecting to the backend.", scale: seconds},
		headerDuration:   {name: "header_duration_seconds", help: "Time until the backend's response headers were received.", scale: seconds},
		responseDuration: {name: "response_duration_seconds", help: "Time until the backend's response was complete.", scale: seconds},
		requestSize:      {name: "request_size", help: "Size of a request in bytes, including its headers.", scale: tens},
		responseSize:     {name: "response_size", help: "Size of a response in bytes, including its headers.", scale: tens},
		bytesSent:        {name: "bytes_sent", help: "Size of a response in bytes, in wider buckets than response_size.", scale: powers},
	}
	for i := 1; i < len(all); i++ {
		all[i].first = all[i-1].first + len(all[i-1].texts)
	}
	return all
}()

// cell is the counts of one label set, in 384 bytes.
type cell struct {
	key      cellKey
	requests uint32
	buckets  [bucketCount]uint32
	sums     [histogramCount]int64
}

// cellKey holds the labels that differ among a route's requests.
type cellKey struct {
	status uint16
	// method is an index into methods.
	method uint8
	canary bool
}

func (c *cell) observe(values *[histogramCount]int64) {
	c.requests++
	if c.requests == 0 {
		// All counts start again together, which Prometheus takes as a restart. Buckets that wrapped one by one would
		// give wrong quantiles.
		*c = cell{key: c.key, requests: 1}
	}
	for i, value := range values {
		if value == absent {
			continue
		}
		h, bucket := &histograms[i], 0
		for bucket < len(h.bounds) && value > h.bounds[bucket] {
			bucket++
		}
		c.buckets[h.first+bucket]++
		c.sums[i] += value
	}
}

// write leaves out a histogram that has seen nothing, such as the backend's times of a redirect.
func (c *cell) write(out *exposition, which int, l labels) {
	h := &histograms[which]
	buckets := c.buckets[h.first:][:len(h.texts)]
	var total, below int64
	for _, n := range buckets {
		total += int64(n)
	}
	if total == 0 {
		return
	}
	for i, n := range buckets {
		below += int64(n)
		out.count("_bucket", l, h.texts[i], below)
	}
	out.sum(l, float64(c.sums[which])/h.perUnit)
	out.count("_count", l, "", total)
}
