package health

import (
	"math"
	"math/bits"
	"time"
)

const (
	// leastCertainty is a log-likelihood ratio that chance reaches about once in a million suspicions. If one of three
	// endpoints fails every request, each of its failures comes with two successes of its peers and adds
	// 3·ln 3 − 2·ln 2 = 1.9. So the eighth is enough.
	leastCertainty = 14
	// leastDoubt outlasts a pause for garbage collection, however many requests met it.
	leastDoubt = time.Second
)

// tally counts attempts, and those among them that were bad.
type tally struct{ all, bad int64 }

func (t tally) minus(other tally) tally { return tally{t.all - other.all, t.bad - other.bad} }

func (t tally) share() float64 { return float64(t.bad) / float64(max(t.all, 1)) }

// likelihood is the logarithm of that of the counts under their own share.
func (t tally) likelihood() (sum float64) {
	for _, count := range []int64{t.bad, t.all - t.bad} {
		if count > 0 {
			sum += float64(count) * math.Log(float64(count)/float64(t.all))
		}
	}
	return sum
}

// history is that of a whole backend, for one way of being bad.
type history struct {
	tally
	// latest has a bit for each of the last 64 attempts, set if it was bad.
	latest uint64
}

func (h *history) add(bad bool) {
	h.all++
	h.latest <<= 1
	if bad {
		h.bad++
		h.latest |= 1
	}
}

// last counts the latest attempts, of which it knows 64 at most.
func (h *history) last(count int64) tally {
	count = min(count, h.all, 64)
	return tally{count, int64(bits.OnesCount64(h.latest & (1<<count - 1)))}
}

// evidence compares an endpoint with its peers over one stretch of time. The stretch begins with a bad attempt, and ends
// as soon as the endpoint looks no worse than they do. So it is as long as the traffic needs it to be, and a good past
// does not hide a bad present.
type evidence struct {
	own tally
	// before is the backend's tally when the stretch began, or with none at the endpoint's last attempt.
	before tally
	since  time.Time
}

// add counts an attempt in the backend's history too. margin is how much larger a share of bad attempts has to be to matter.
func (v *evidence) add(bad bool, h *history, margin float64, now time.Time) {
	if bad && v.own.all == 0 {
		// What the peers did since this endpoint's last attempt counts: clients that all come to hang on it send nothing more.
		v.before, v.since = h.minus(h.last(h.all-v.before.all)), now
	}
	h.add(bad)
	v.own.all++
	if bad {
		v.own.bad++
	}
	if !bad && (v.own.bad == 0 || !v.exceeds(h, margin)) {
		v.restart(h)
	}
}

func (v *evidence) restart(h *history) { *v = evidence{before: h.tally} }

func (v *evidence) peers(h *history) tally { return h.minus(v.before).minus(v.own) }

func (v *evidence) exceeds(h *history, margin float64) bool {
	return v.own.share() > v.peers(h).share()+margin
}

// convicts is a G-test of the endpoint against its peers.
func (v *evidence) convicts(h *history, margin float64, now time.Time) bool {
	return v.own.bad > 0 && now.Sub(v.since) >= leastDoubt && v.exceeds(h, margin) &&
		v.own.likelihood()+v.peers(h).likelihood()-h.minus(v.before).likelihood() >= leastCertainty
}
