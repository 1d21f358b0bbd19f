package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/scaling/schedule"
	"tidegate.dev/tidegate/internal/scaling/simulation"
)

const (
	// few is the most schedules of each kind that are proposed. More would describe the past, and no pattern.
	few = 3
	// maxSchedules and maxDuration are the resource's limits.
	maxSchedules = 32
	maxDuration  = 744 * time.Hour
	// A schedule begins at a multiple of beginStep, and lasts a multiple of durationStep.
	beginStep    = 5 * time.Minute
	durationStep = 15 * time.Minute
	// atLayout is how a schedule's one date is written.
	atLayout = "2006-01-02T15:04"
)

// surge is a time for which a floor has to be up. It ends soon after its overloads, since the autoscaler then holds the count.
type surge struct {
	begin  time.Time
	length time.Duration
	// peak is in pods' capacity.
	peak float64
}

// propose returns new schedules for the overloads, and whether they cover all of them.
func (m model) propose(d draft, overloads []simulation.Overload) (schedules []v1alpha1.Schedule, all bool) {
	if m.start.IsZero() {
		return nil, false
	}
	add := func(s surge, name string, when v1alpha1.Schedule) {
		when.Name = unusedName(name, slices.Concat(d.block.Schedules, schedules))
		when.Duration = shortDuration(min((s.length + durationStep - 1).Truncate(durationStep), maxDuration))
		when.TimeZone = m.start.Location().String()
		when.MinReplicas = min(podsFor(s.peak, d.policy.Target), *d.block.MaxReplicas)
		schedules = append(schedules, when)
	}
	recurrences, rest := findRecurrences(m.surges(overloads), m.start, m.at(len(m.demand)), few)
	for _, h := range recurrences {
		add(h.surge, h.days.name+h.begin.Format("-1504"), v1alpha1.Schedule{Cron: fmt.Sprintf("%d %d * * %s", h.begin.Minute(), h.begin.Hour(), h.days.cron)})
	}
	all = len(rest) <= few
	if all {
		for _, s := range rest {
			at := s.begin.Format(atLayout)
			if s.begin.Add(-time.Hour).Format(atLayout) == at {
				at = s.begin.Format(time.RFC3339) // The clocks went back, and this is the hour's second pass.
			}
			add(s, strings.ToLower(s.begin.Format("peak-Jan-2")), v1alpha1.Schedule{At: at})
		}
	}
	if len(d.block.Schedules)+len(schedules) > maxSchedules {
		return nil, false
	}
	return schedules, all
}

// surges joins overloads that follow each other closely.
func (m model) surges(overloads []simulation.Overload) (surges []surge) {
	// The floor rises schedule.Lead early. What a pod leaves of that lets an overload at 08:59:50 have a schedule for 09:00.
	slack := min(schedule.Lead-m.fleet.NodeStart-m.fleet.Startup-time.Minute, time.Minute)
	// Demand may still be climbing when an overload ends.
	const afterSeconds = 300
	for _, o := range slices.SortedFunc(slices.Values(overloads), func(a, b simulation.Overload) int { return cmp.Compare(a.From, b.From) }) {
		begin := m.at(o.From).Add(slack).Truncate(beginStep)
		if n := len(surges); n == 0 || begin.Sub(surges[n-1].begin) > surges[n-1].length+durationStep {
			surges = append(surges, surge{begin: begin})
		}
		s := &surges[len(surges)-1]
		s.length = max(s.length, m.at(o.To+afterSeconds).Sub(s.begin))
		s.peak = max(s.peak, m.peak(o.From, o.To+afterSeconds))
	}
	return surges
}

func unusedName(name string, taken []v1alpha1.Schedule) string {
	unused := name
	for n := 2; slices.ContainsFunc(taken, func(s v1alpha1.Schedule) bool { return s.Name == unused }); n++ {
		unused = fmt.Sprintf("%s-%d", name, n)
	}
	return unused
}

// shortDuration writes whole minutes as 45m, 2h or 1h30m.
func shortDuration(d time.Duration) string {
	return strings.Replace(strings.TrimSuffix(d.String(), "0s"), "h0m", "h", 1)
}
