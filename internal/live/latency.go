package live

import (
	"cmp"
	"math"
	"slices"
)

// bucketsPerDoubling keeps a quantile within 9% of the true one.
const bucketsPerDoubling = 4

// Latency is a histogram of milliseconds, as pairs of a bucket and its count in the order of the buckets. Most rows use only
// a few of them. Bucket 0 is for less than a millisecond, and bucket n is centred on 2^((n-1)/4), so 41 is for 1,024 ms.
type Latency [][2]uint32

// Observe counts one time.
func (l *Latency) Observe(millis int64) {
	var bucket uint32
	if millis > 0 {
		bucket = 1 + uint32(math.Round(bucketsPerDoubling*math.Log2(float64(millis))))
	}
	l.add(bucket, 1)
}

func (l *Latency) add(bucket, count uint32) {
	at, found := slices.BinarySearchFunc(*l, bucket, func(pair [2]uint32, bucket uint32) int { return cmp.Compare(pair[0], bucket) })
	if !found {
		*l = slices.Insert(*l, at, [2]uint32{bucket, 0})
	}
	(*l)[at][1] += count
}

// Plus changes neither histogram.
func (l Latency) Plus(other Latency) Latency {
	sum := slices.Clone(l)
	for _, pair := range other {
		sum.add(pair[0], pair[1])
	}
	return sum
}

// Quantile gives the milliseconds within which that share of the times lie, and whether there are any.
func (l Latency) Quantile(share float64) (millis float64, ok bool) {
	var total, below float64
	for _, pair := range l {
		total += float64(pair[1])
	}
	for _, pair := range l {
		if below += float64(pair[1]); below < share*total {
			continue
		}
		if pair[0] == 0 {
			return 0, true
		}
		// No request lasts 2^40 ms. The limit keeps what a pod has sent from becoming infinite.
		return math.Exp2(min(float64(pair[0]-1)/bucketsPerDoubling, 40)), true
	}
	return 0, false
}
