package routing

import (
	"cmp"
	"slices"

	"tidegate.dev/tidegate/internal/translate/problem"
)

// maxWorstProblems bounds the list in status.routes.
const maxWorstProblems = 10

// summary sums up a fleet's problems. It is taken every second, so it keeps only the worst and never sorts them all.
type summary struct {
	ingresses, problems int
	byEffect            map[problem.Effect]int
	worst               []problem.Problem
}

func (s *problemStore) summary() summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := summary{ingresses: len(s.ingresses), byEffect: map[problem.Effect]int{}}
	for _, problems := range s.problems {
		sum.add(problems)
	}
	return sum
}

func (sum *summary) add(problems []problem.Problem) {
	for _, p := range problems {
		sum.problems++
		sum.byEffect[p.Effect]++
		if len(sum.worst) < maxWorstProblems || graver(p, sum.worst[maxWorstProblems-1]) < 0 {
			sum.worst = gravestFirst(append(sum.worst[:min(len(sum.worst), maxWorstProblems-1)], p))
		}
	}
}

var effectsByGravity = []problem.Effect{problem.Dropped, problem.Refused, problem.Unsupported, problem.Differs, problem.Same}

func graver(a, b problem.Problem) int {
	return cmp.Or(cmp.Compare(slices.Index(effectsByGravity, a.Effect), slices.Index(effectsByGravity, b.Effect)),
		a.Object.Compare(b.Object), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Fix, b.Fix))
}

// gravestFirst sorts in place.
func gravestFirst(problems []problem.Problem) []problem.Problem {
	slices.SortFunc(problems, graver)
	return problems
}
