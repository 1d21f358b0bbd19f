package tune

import (
	"cmp"
	"slices"
	"time"
)

const (
	day = 24 * time.Hour
	// spread is how far apart in the day two surges may begin and still be one recurrence.
	spread = 30 * time.Minute
	// outlier is the multiple of a recurrence's median peak beyond which a surge is an event of its own, such as a sale at the usual hour.
	outlier = 1.5
)

// weekdays are days of the week on which a recurrence may fall.
type weekdays struct {
	name, cron string
	days       []time.Weekday
}

// calendars go from few days to many, so that of two that explain the same surges the cheaper is found first.
var calendars = []weekdays{
	{"monday", "mon", []time.Weekday{1}},
	{"tuesday", "tue", []time.Weekday{2}},
	{"wednesday", "wed", []time.Weekday{3}},
	{"thursday", "thu", []time.Weekday{4}},
	{"friday", "fri", []time.Weekday{5}},
	{"saturday", "sat", []time.Weekday{6}},
	{"sunday", "sun", []time.Weekday{0}},
	{"weekend", "sat,sun", []time.Weekday{6, 0}},
	{"weekdays", "mon-fri", []time.Weekday{1, 2, 3, 4, 5}},
	{"daily", "*", []time.Weekday{0, 1, 2, 3, 4, 5, 6}},
}

// recurrence is a surge that recurs. Only the clock of its beginning counts, and its length and peak cover all its members.
type recurrence struct {
	surge
	days    weekdays
	members []surge
}

// findRecurrences returns at most that many recurrences of a history that runs from start to end, and the surges that belong to none.
func findRecurrences(surges []surge, start, end time.Time, most int) (recurrences []recurrence, rest []surge) {
	for len(recurrences) < most {
		var best recurrence
		// Surges begin at multiples of beginStep, so this is short however many there are.
		for _, first := range slices.CompactFunc(slices.SortedFunc(slices.Values(surges), byClock), func(a, b surge) bool { return byClock(a, b) == 0 }) {
			near := slices.DeleteFunc(slices.Clone(surges), func(s surge) bool { return clockGap(first, s) > spread })
			chances := chancesOf(first.begin, start, end)
			for _, days := range calendars {
				if h := recurrenceOf(first, near, days, chances); len(h.members) > len(best.members) {
					best = h
				}
			}
		}
		if best.members == nil {
			break
		}
		recurrences = append(recurrences, best)
		surges = slices.DeleteFunc(slices.Clone(surges), func(s surge) bool { return slices.Contains(best.members, s) })
	}
	slices.SortFunc(recurrences, func(a, b recurrence) int { return byClock(a.surge, b.surge) })
	return recurrences, surges
}

// recurrenceOf returns the recurrence that begins at the clock of first, if surges came on at least two of those days and on over half of them.
func recurrenceOf(first surge, near []surge, days weekdays, chances [7]int) recurrence {
	// A surge just after midnight belongs to the day on which its recurrence began.
	dayOf := func(s surge) time.Time { return s.begin.Add(-clockGap(first, s)) }
	members := slices.DeleteFunc(slices.Clone(near), func(s surge) bool { return !slices.Contains(days.days, dayOf(s).Weekday()) })
	if len(members) < 2 {
		return recurrence{}
	}
	slices.SortFunc(members, func(a, b surge) int { return cmp.Compare(a.peak, b.peak) })
	usual := members[(len(members)-1)/2].peak
	members = slices.DeleteFunc(members, func(s surge) bool { return s.peak > outlier*usual })

	h, hit, possible := recurrence{surge{begin: first.begin}, days, members}, map[int]bool{}, 0
	for _, s := range members {
		h.length, h.peak = max(h.length, clockGap(first, s)+s.length), max(h.peak, s.peak)
		hit[dayOf(s).YearDay()] = true
	}
	for _, weekday := range days.days {
		possible += chances[weekday]
	}
	onTime := slices.ContainsFunc(members, func(s surge) bool { return clockGap(first, s) == 0 })
	if len(hit) < 2 || 2*len(hit) <= possible || !onTime {
		return recurrence{}
	}
	return h
}

// chancesOf counts, for each weekday, how often the history passes the clock of at.
func chancesOf(at, start, end time.Time) (chances [7]int) {
	for t := time.Date(start.Year(), start.Month(), start.Day(), at.Hour(), at.Minute(), 0, 0, at.Location()); t.Before(end); t = t.AddDate(0, 0, 1) {
		if !t.Before(start) {
			chances[t.Weekday()]++
		}
	}
	return chances
}

// clock is the time of day on the wall, which a recurrence keeps when the clocks change.
func clock(t time.Time) time.Duration {
	hour, minute, _ := t.Clock()
	return time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute
}

// clockGap is how much later in the day b begins than a.
func clockGap(a, b surge) time.Duration { return (clock(b.begin) - clock(a.begin) + day) % day }

func byClock(a, b surge) int { return cmp.Compare(clock(a.begin), clock(b.begin)) }
