package scaling

import (
	"math"
	"time"

	"tidegate.dev/tidegate/internal/scaling/load"
)

const (
	// loanUse is how full a pod should be with its loan.
	loanUse = 0.75
	// loanStep keeps a pod from being resized for each wobble of its load.
	loanStep = 0.25
	// loanHold is how long a pod keeps a size that is enough. Its mean demand in that time gives the next.
	loanHold = 2 * time.Second
	// drainIn is the time in which a pod should work its queue off.
	drainIn = 500 * time.Millisecond
	// An alarm comes before anybody knows the demand. A pod that was less than calmUse full has met a surge, and gets
	// all it can use, which also works its queue off soonest. One that was fuller may have met only a ripple, and gets rippleSize.
	calmUse, rippleSize = 0.5, 1.5
	// On a busy node a request is only a share, of what the kubelet and the runtime leave. So a pod that is starved there
	// grows by this factor whatever it uses, and its demand counts as much more for the rest of the loan.
	contention = 1.5
	// arrival is how long after a resize a report may still show the old size.
	arrival = time.Second
	// lastHolds is how many times the last step waits for loanHold. A kubelet needs a second between two resizes of a pod.
	lastHolds = 4
)

// A Loan is CPU that a burst has added to a pod. Its zero value is none.
type Loan struct {
	// Extra is in pods' capacity: a pod of 500m with an Extra of 1.5 has 1250m.
	Extra float64
	// Until is when it is next reviewed.
	Until time.Time
	// demand is the sum of so many reports since Until was set.
	demand, reports float64
	// calm counts the reviews in a row that found no need for it.
	calm int
	// grown is when it last grew, and starved whether the pod has been so since it began.
	grown   time.Time
	starved bool
}

// ResumeLoan returns the loan of a pod that another leader has enlarged.
func ResumeLoan(now time.Time, extra float64) Loan {
	return Loan{Extra: extra, Until: now.Add(loanHold)}
}

func (p Pod) nextLoan(now time.Time, policy Policy) Loan {
	loan, trigger := p.Loan, float64(policy.Trigger)/100
	starved := p.Measured && p.Starved && now.Sub(loan.grown) >= arrival
	switch {
	case p.overloaded() || starved:
		return loan.raised(now, p.extraFor(p.need(starved)), starved)
	case loan.Extra == 0 && p.Demand() <= trigger:
		return Loan{}
	case loan.Until.IsZero():
		loan.Until = now.Add(loanHold)
	}
	if p.Measured {
		loan.demand += p.Demand()
		loan.reports++
	}
	if now.Before(loan.Until) || !p.Measured && now.Before(loan.Until.Add(Hold)) {
		return loan
	}
	return p.review(now, trigger, loan)
}

func (l Loan) raised(now time.Time, extra float64, starved bool) Loan {
	next := Loan{Extra: max(l.Extra, extra), Until: now.Add(loanHold), grown: l.grown, starved: l.starved || starved}
	if extra > l.Extra {
		next.grown = now
	}
	return next
}

// review sizes a loan by the mean demand since it was last set.
func (p Pod) review(now time.Time, trigger float64, loan Loan) Loan {
	mean := loan.demand / max(loan.reports, 1)
	if loan.starved {
		mean *= contention
	}
	next := Loan{Extra: loan.Extra, Until: now.Add(loanHold), grown: loan.grown, starved: loan.starved}
	switch size := mean / loanUse; {
	case mean <= trigger && (loan.Extra == 0 || mean < calmUse || loan.calm+1 == lastHolds):
		return Loan{}
	case mean <= trigger: // A pod that hovers near the trigger would otherwise be resized to and fro.
		next.Extra, next.calm = loanStep, loan.calm+1
	case mean > trigger*p.size(), size < p.size()-1.5*loanStep: // Half a step too much is not worth a resize.
		next.Extra = p.extraFor(size)
	}
	return next
}

// overloaded reports whether the pod needs more CPU than it has now, its loan included.
func (p Pod) overloaded() bool {
	return p.alarmed() || p.Demand() > p.size() || queued(p) && p.bound()
}

// alarmed leaves out a pod that has a loan, whose alarm may be from before the loan arrived.
func (p Pod) alarmed() bool { return p.Alarm && p.Loan.Extra == 0 }

// need is the size that an overloaded pod's load calls for.
func (p Pod) need(starved bool) float64 {
	size := p.Demand() / loanUse
	if starved {
		size = max(size, p.size()) * contention
	}
	if queued(p) && p.bound() && p.Served > 0 {
		size = max(size, p.CPU) + p.CPU*float64(p.Queued)/p.Served/drainIn.Seconds()
	}
	if p.alarmed() {
		size = max(size, rippleSize)
		if p.Before < calmUse {
			size = load.MaxSize
		}
	}
	return size
}

// extraFor rounds a size up to a step, within what the pod can use.
func (p Pod) extraFor(size float64) float64 {
	most := math.Floor(min(p.Usable, load.MaxSize)/loanStep) * loanStep
	return max(min(math.Ceil(size/loanStep)*loanStep, most)-1, 0)
}
