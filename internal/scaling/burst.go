package scaling

import (
	"math"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/scaling/load"
)

const (
	// LendingEvery is the longest time between two looks at a fleet that has CPU on loan.
	LendingEvery = 500 * time.Millisecond
	// takeOver is how long a ready pod needs to get its share of the clients.
	takeOver = 5 * time.Second
)

// Lend returns each pod's next loan, and the most replicas that the floor may ask for beside them.
// Replicas is the fleet's count now, starting pods included, and floor the count that it is about to get.
//
// A pod borrows at its first overloaded report, under every threshold. With a demand of 1.5 pods and a quarter of a
// second of one pod's work queued, it needs 1.5/0.75 + 0.25/0.5 = 2.5 times its CPU. A pod that is only above the policy's
// Trigger borrows once it has stayed there for loanHold, since single reports are that high by chance.
//
// Pods and loans together stay within Max. Where the floor and the loans do not both fit, loans get half of the room,
// and keep it until the new pods have their clients: with 2 pods of at most 8 and a floor of 8, 3 are lent and 3 start,
// then 1 is lent and 2 start, and then the last one starts.
func Lend(now time.Time, policy Policy, fleet Load, replicas, floor int32) (loans []Loan, most int32) {
	loans = make([]Loan, len(fleet.Pods))
	lent := 0.0
	for i, pod := range fleet.Pods {
		// A loan that was read from millicores is a little off, and only whole steps add up exactly.
		pod.Loan.Extra = math.Round(pod.Loan.Extra/loanStep) * loanStep
		loans[i] = pod.nextLoan(now, policy)
		lent += pod.Loan.Extra
	}
	room := float64(max(fleet.Max-max(replicas, int32(len(fleet.Pods))), 0))
	allowed := max(room-float64(max(floor-replicas, 0)), math.Floor(room/2))
	if len(fleet.Pods) < int(replicas) || slices.ContainsFunc(fleet.Pods, func(p Pod) bool { return p.Age < takeOver }) {
		allowed = min(max(allowed, lent), room)
	}
	// The largest loans give way first.
	for level := float64(load.MaxSize); level >= 0 && total(loans) > allowed; level -= loanStep {
		over := total(loans) - allowed
		for i := 0; i < len(loans) && over > 0; i++ {
			if loans[i].Extra > level {
				over -= loans[i].Extra - level
				loans[i].Extra = level
			}
		}
	}
	return loans, fleet.Max - int32(math.Ceil(total(loans)))
}

func total(loans []Loan) (extra float64) {
	for _, loan := range loans {
		extra += loan.Extra
	}
	return extra
}
