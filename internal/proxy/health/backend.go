package health

import (
	"math"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

const (
	// A response is late if it takes twice as long as another, and more than the way to another zone would add.
	lateFactor, lateSlack = 2, 5 * time.Millisecond
	// An endpoint that is so many times slower than usual is ejected. One that is less slow gets 1/n² of a share,
	// until it is within fairSlowness.
	ejectSlowness, fairSlowness = 4, 1.5
	// An ejected endpoint returns once the others fail nearly as often as it did, and not just by chance.
	nearly, leastFailures = 0.85, 16

	// A new endpoint starts with a tenth of a share, and gains another each second.
	warmSteps = 10
	// paceLife spares a busy backend from finding its median for each attempt.
	paceLife = 100 * time.Millisecond
)

type backend struct {
	name               string
	endpoints          []*endpoint
	failures, lateness history

	// pace is the median of the endpoints' paces, and bar the time after which an attempt that still waits is late, as of pacedAt.
	pace    float64
	bar     time.Duration
	pacedAt time.Time
	// latest is the time of the last response, against which the next is held.
	latest time.Duration
	// spread is the variance of the logarithms of response times, around their endpoint's pace.
	spread float64
}

func lateAfter(usual time.Duration) time.Duration { return max(lateFactor*usual, usual+lateSlack) }

func (b *backend) barAt(now time.Time) time.Duration {
	if now.Sub(b.pacedAt) < paceLife {
		return b.bar
	}
	var paces []float64
	for _, e := range b.endpoints {
		if e.paced && e.Ejected == "" {
			paces = append(paces, e.pace)
		}
	}
	b.bar = math.MaxInt64
	if len(paces) > 0 {
		slices.Sort(paces)
		b.pace, b.pacedAt = paces[(len(paces)-1)/2], now
		b.bar = lateAfter(time.Duration(math.Exp(b.pace) * float64(time.Second)))
	}
	return b.bar
}

func (b *backend) slowness(e *endpoint) float64 {
	if !e.paced {
		return 1
	}
	return math.Exp(e.pace - b.pace)
}

// isNoBetterThan reports whether the endpoints in service have become as bad as an ejected one was.
func (b *backend) isNoBetterThan(e *endpoint) bool {
	if e.Ejected == Slow {
		return b.slowness(e) < fairSlowness
	}
	since := b.failures.last(b.failures.all - e.ejectedAfter)
	return since.bad >= leastFailures && since.share() >= nearly*e.failedShare
}

// judge ejects and restores. No more than half of the endpoints are ever out, also after some have left the Service.
func (b *backend) judge(now time.Time) {
	b.barAt(now)
	room := len(b.endpoints) / 2
	for _, e := range b.endpoints {
		switch {
		case e.Ejected == "":
		case room == 0 || e.hasRecovered() || b.isNoBetterThan(e):
			e.restore(now)
		default:
			room--
			e.probeIfDue(now)
		}
	}
	for _, e := range b.endpoints {
		if e.Ejected != "" {
			continue
		}
		if !e.lightened {
			e.worseSince = now
		}
		failing := e.failures.convicts(&b.failures, e.margin, now)
		if e.lateness.convicts(&b.lateness, latenessMargin, now) {
			e.lightened = true
			e.lateness.restart(&b.lateness)
		}
		e.lightened = e.lightened && b.slowness(e) >= fairSlowness
		switch {
		case room > 0 && failing:
			room--
			e.eject(Failing, now)
		case room > 0 && e.lightened && b.slowness(e) >= ejectSlowness:
			room--
			e.eject(Slow, now)
		case failing:
			e.failures.restart(&b.failures) // Or it would be ejected for this long after it has recovered.
		}
	}
}

// reach is the greatest distance at which endpoints get traffic: the least within which at least half of them work.
func (b *backend) reach(place route.Place, now time.Time) int {
	for distance := range route.Anywhere {
		var all, working int
		for _, e := range b.endpoints {
			if place.Distance(e.Endpoint) > distance {
				continue
			}
			all++
			if e.Ejected == "" && !now.Before(e.suspectUntil) {
				working++
			}
		}
		if all > 0 && 2*working >= all {
			return distance
		}
	}
	return route.Anywhere
}

// weigh sets the weights, and reports whether they will stay as they are unless an attempt goes badly.
func (b *backend) weigh(place route.Place, now time.Time) (settled bool) {
	reach, most := b.reach(place, now), 0.0
	settled = true
	for _, e := range b.endpoints {
		warmth := min(float64(now.Sub(e.warmSince)/time.Second+1)/warmSteps, 1)
		switch {
		case e.Ejected != "" || place.Distance(e.Endpoint) > reach:
			e.Weight = 0
		case e.lightened:
			e.Weight = warmth / math.Pow(min(b.slowness(e), ejectSlowness), 2)
		default:
			e.Weight = warmth
		}
		most = max(most, e.Weight)
		inDoubt := now.Sub(e.failures.since) <= 2*leastDoubt || now.Sub(e.lateness.since) <= 2*leastDoubt
		settled = settled && warmth == 1 && e.Ejected == "" && !e.lightened && !inDoubt && !now.Before(e.suspectUntil)
	}
	for _, e := range b.endpoints {
		e.Weight = math.Ceil(e.Weight/most*100) / 100
	}
	return settled
}
