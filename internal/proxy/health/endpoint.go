package health

import (
	"math"
	"time"

	"tidegate.dev/tidegate/internal/live"
)

const (
	// An endpoint stands out if it fails a tenth more of its attempts than its peers, or is late for two tenths more.
	failureMargin, latenessMargin = 0.1, 0.2
	// Requests that are pinned to an endpoint may bring their errors with them, so most of them have to fail.
	pinnedMargin = 0.5
	// paceGain is how far one response moves an endpoint's pace, and spreadGain its backend's spread.
	paceGain, spreadGain = 1.0 / 6, 1.0 / 64

	// So many bad attempts in a row let traffic spill from an endpoint's zone for a while. It needs no peer for that.
	suspectStreak = 5
	suspectTime   = 10 * time.Second

	// A probe is a user's request, so an ejected endpoint gets at most one in a hundred, unless that takes longestWait.
	firstWait, longestWait = time.Second, 20 * time.Second
	attemptsPerProbe       = 100
	probesToReturn         = 2
	// A slow endpoint is probed until the times are so much more likely, as logarithms, for a sound one or for a slow one.
	soundOdds, slowOdds = 3, -3.5
	// forgiveAfter is how long an endpoint must have been back for its next ejection to begin with firstWait again.
	forgiveAfter = time.Minute
)

type endpoint struct {
	Standing
	backend *backend
	total   live.Counts[uint64]
	// worseSince is when it was last found worse than its peers, after it had been like them.
	worseSince time.Time

	failures, lateness evidence
	// margin is the one for the failures in hand.
	margin float64
	// pace is a moving mean of the logarithm of its response times, if paced.
	pace  float64
	paced bool
	// silent says that its latest attempt had no response.
	silent bool
	// lightened says that it is slower than its peers, but not enough to be ejected.
	lightened bool
	// warmSince is when it joined or came back; zero for one that was there from the start.
	warmSince time.Time

	streak       int
	suspectUntil time.Time

	// These are of its latest ejection. failedShare is the share of failures that caused it.
	failedShare float64
	wait        time.Duration
	probedAt    time.Time
	// passed counts the probes of this round, and odds adds up what their times say.
	passed int
	odds   float64
	probes uint32
	// These count the backend's attempts until then.
	ejectedAfter, probedAfter int64
}

// logOf takes half a millisecond more, which NGINX's clock rounds away.
func logOf(waited time.Duration) float64 { return math.Log(waited.Seconds() + 0.0005) }

// observe reports whether the attempt may change any weight.
func (e *endpoint) observe(a Attempt, now time.Time) bool {
	b := e.backend
	bar := b.barAt(now)
	late, known := a.Waited > bar, a.Reported > bar
	failed := a.Status >= 500 || a.Pinned && a.Status == 0 && !a.Pending && late && a.Waited >= time.Second
	if e.Ejected != "" {
		if a.Probe && e.Probe != 0 && !now.Add(-a.Waited).Before(e.probedAt) {
			e.probed(a, failed, now)
		}
		return true
	}
	if e.Ejections > 0 && now.Add(-a.Waited).Before(e.warmSince) {
		return false // It was sent before the endpoint recovered.
	}

	if failed || a.Status != 0 {
		if failed && (!a.Pinned || a.Status == 0) {
			e.margin = failureMargin
		} else if e.failures.own.bad == 0 {
			e.margin = pinnedMargin
		}
		e.failures.add(failed, &b.failures, e.margin, now)
	}
	// A quick error must not make an endpoint's working peers look slow.
	served := a.Status != 0 && a.Status < 400
	timed := !a.Pinned && (served || a.Status == 0 && late)
	if timed && served {
		// Any one bar could lie between a slow endpoint's quick responses and its peers' slow ones.
		late, b.latest = a.Waited > lateAfter(b.latest), a.Waited
	}
	if timed && !known {
		e.lateness.add(late, &b.lateness, latenessMargin, now)
	}
	// One long poll is told of many times, so waiting sets the pace only while nothing else gets a response.
	if timed && (served || e.silent) {
		e.setPace(logOf(a.Waited))
	}
	e.silent = a.Status == 0

	switch {
	case failed || timed && a.Status == 0 && !known:
		e.streak++
		if e.streak >= suspectStreak {
			e.suspectUntil = now.Add(suspectTime)
		}
	case a.Status != 0:
		e.streak = 0
	}
	return failed || late
}

func (e *endpoint) setPace(sample float64) {
	if !e.paced {
		e.pace, e.paced = sample, true
	}
	e.backend.spread += spreadGain * ((sample-e.pace)*(sample-e.pace) - e.backend.spread)
	e.pace += paceGain * (sample - e.pace)
}

func (e *endpoint) eject(reason Reason, now time.Time) {
	if now.Sub(e.warmSince) > forgiveAfter {
		e.wait = 0
	}
	e.Ejected, e.failedShare, e.lightened = reason, e.failures.own.share(), false
	e.ejectedAfter = e.backend.failures.all
	e.Ejections++
	e.waitLonger(now)
}

func (e *endpoint) waitLonger(now time.Time) {
	e.wait = min(max(2*e.wait, firstWait), longestWait)
	e.Probe, e.passed, e.odds, e.probedAt, e.probedAfter = 0, 0, 0, now, e.backend.failures.all
}

// oddsOf says how much more likely a time is for a sound endpoint than for this slow one, as a logarithm. If responses take
// 10 ms give or take a factor of 3, and its own took 100, then 10 ms says 2.2, 32 ms nothing, and 100 ms −2.2.
func (e *endpoint) oddsOf(waited time.Duration) float64 {
	b := e.backend
	gap := math.Log(min(max(b.slowness(e), ejectSlowness), 5*ejectSlowness))
	return gap / max(b.spread, 0.1) * (b.pace + gap/2 - logOf(waited))
}

// probed ends the round, or lets the next probe go at once, or waits for more news of this one.
func (e *endpoint) probed(a Attempt, failed bool, now time.Time) {
	odds := e.odds + e.oddsOf(a.Waited)
	if e.Ejected == Failing && a.Status != 0 {
		odds = soundOdds
	}
	switch {
	case failed || odds <= slowOdds:
		e.waitLonger(now)
	case !a.Pending:
		e.Probe, e.odds = 0, min(odds, soundOdds)
		e.passed++
	}
}

func (e *endpoint) hasRecovered() bool { return e.passed >= probesToReturn && e.odds >= soundOdds }

// probeIfDue also replaces a probe that was lost with its worker.
func (e *endpoint) probeIfDue(now time.Time) {
	waited := now.Sub(e.probedAt)
	due := e.passed > 0 || waited >= e.wait && e.backend.failures.all-e.probedAfter >= attemptsPerProbe
	if due && e.Probe == 0 || waited >= longestWait {
		e.probes++
		e.Probe, e.probedAt = e.probes, now
	}
}

func (e *endpoint) restore(now time.Time) {
	e.Ejected, e.Probe, e.warmSince = "", 0, now
	e.paced, e.silent, e.streak = false, false, 0
	e.failures.restart(&e.backend.failures)
	e.lateness.restart(&e.backend.lateness)
}
