package history

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	timeHeading = regexp.MustCompile(`(?i)^(time|timestamp|date|date ?time|seconds|elapsed)\b`)
	// stamp splits a cell into date, clock, half of the day and zone.
	stamp = regexp.MustCompile(`^(.*?)(?:(?:^|,? |T)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?(Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)?(?: UTC)?)?$`)
	// epoch is a Unix time of this century, in seconds or a thousandth, millionth or billionth of one.
	epoch = regexp.MustCompile(`^([12]\d{9})((?:\d{3}){0,3})(?:[.,](\d+))?$`)

	plainDates = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006",
	}
	// orderedDates can be told apart only by a day above 12.
	orderedDates = map[string][]string{
		"dmy": {"2/1/2006", "2/1/06", "2-1-2006"},
		"mdy": {"1/2/2006", "1/2/06", "1-2-2006"},
	}
)

// parseTime reads a date, a clock or both. A date that names no zone is in local.
func parseTime(cell, order string, local *time.Location) (time.Time, bool) {
	if m := epoch.FindStringSubmatch(cell); m != nil {
		since, err := time.ParseDuration(m[1] + "." + m[2] + m[3] + "s")
		return time.Unix(0, 0).UTC().Add(since), err == nil
	}
	m := stamp.FindStringSubmatch(strings.ToUpper(cell))
	if m == nil || cell == "" {
		return time.Time{}, false
	}
	date, clock, half, zone := m[1], m[2], m[3], strings.TrimLeft(m[4], "ZUTCGM")
	layout := ""
	if clock != "" {
		layout = "15:04:05"[:min(8, 2+3*strings.Count(clock, ":"))]
	}
	if half != "" {
		layout = strings.Replace(layout, "15", "3", 1) + "PM"
	}
	zone = strings.ReplaceAll(zone, ":", "")
	if zone != "" {
		layout += "-0700"[:len(zone)]
	}
	dates := slices.Concat(plainDates, orderedDates[order])
	if date == "" {
		dates = []string{""}
	}
	if date == "" || m[4] != "" || strings.HasSuffix(m[0], " UTC") {
		local = time.UTC
	}
	for _, dateLayout := range dates {
		if t, err := time.ParseInLocation(dateLayout+"|"+layout, date+"|"+clock+half+zone, local); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func isTime(cell string) bool {
	_, dayFirst := parseTime(cell, "dmy", time.UTC)
	_, monthFirst := parseTime(cell, "mdy", time.UTC)
	return dayFirst || monthFirst
}

func isDate(cell string) bool {
	return isTime(cell) && !strings.Contains(cell, ":") && !epoch.MatchString(cell)
}

func isClock(cell string) bool {
	t, ok := parseTime(cell, "", time.UTC)
	return ok && t.Year() == 0
}

// times returns the time of each row, and notes on what it assumed.
func (t table) times(order string, local *time.Location) (times []time.Time, notes []string, err error) {
	switch {
	case !isTime(t.rows[0].cell(t.timeColumn)):
		times, err = t.numberedTimes(local)
	case order != "":
		times, err = t.timesIn(order, local)
	default:
		return t.timesInEitherOrder(local)
	}
	return times, nil, err
}

func (t table) timesInEitherOrder(local *time.Location) (times []time.Time, notes []string, err error) {
	dayFirst, dayErr := t.timesIn("dmy", local)
	monthFirst, monthErr := t.timesIn("mdy", local)
	switch {
	case dayErr != nil && monthErr != nil && len(dayFirst) > len(monthFirst):
		return nil, nil, dayErr
	case dayErr != nil:
		return monthFirst, nil, monthErr
	case monthErr != nil:
		return dayFirst, nil, nil
	}
	for i, r := range t.rows {
		if dayFirst[i].Sub(dayFirst[0]) != monthFirst[i].Sub(monthFirst[0]) {
			return nil, nil, fmt.Errorf("line %d: %q could have the day or the month first; pass --date-order dmy or --date-order mdy", r.line, r.cell(t.timeColumn))
		}
	}
	if !dayFirst[0].Equal(monthFirst[0]) {
		// Within one day the order changes no figure, only the dates that are printed.
		notes = []string{fmt.Sprintf("The date was read as %s. If the month comes first, pass --date-order mdy.", dayFirst[0].Format("2 January 2006"))}
	}
	return dayFirst, notes, nil
}

// timesIn returns the times up to the first that it cannot read.
func (t table) timesIn(order string, local *time.Location) ([]time.Time, error) {
	var times []time.Time
	for _, r := range t.rows {
		cell := r.cell(t.timeColumn)
		if t.clockColumn >= 0 {
			cell += " " + r.cell(t.clockColumn)
		}
		at, ok := parseTime(cell, order, local)
		if !ok {
			return times, notATime(r, cell)
		}
		if n := len(times); at.Year() == 0 && n > 0 && at.Sub(times[n-1]).Abs() > 12*time.Hour {
			return times, fmt.Errorf("line %d: %q has no date, and the history seems to pass midnight; export the dates too", r.line, cell)
		}
		times = append(times, at)
	}
	return times, nil
}

// numberedTimes reads plain numbers: seconds from the start, or a spreadsheet's days since 1900.
func (t table) numberedTimes(local *time.Location) ([]time.Time, error) {
	var numbers []float64
	for _, r := range t.rows {
		n, err := strconv.ParseFloat(strings.Replace(r.cell(t.timeColumn), ",", ".", 1), 64)
		if err != nil || !isNumber(r.cell(t.timeColumn)) || n < 0 {
			return nil, notATime(r, r.cell(t.timeColumn))
		}
		numbers = append(numbers, n)
	}
	heading := t.header.cell(t.timeColumn)
	unit, origin := time.Second, time.Unix(0, 0).UTC()
	switch least, most := slices.Min(numbers), slices.Max(numbers); {
	case most > 1e9:
		return nil, fmt.Errorf("line %d: a spreadsheet has rounded the time to %q; format the column as whole numbers or dates", t.rows[0].line, t.rows[0].cell(t.timeColumn))
	case secondsHeading.MatchString(heading):
	case least > 36526 && most < 73051: // the years 2000 to 2099
		unit, origin = 24*time.Hour, time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	default:
		return nil, errors.New(`the times are plain numbers in an unknown unit; write dates, or count seconds and name the column "seconds"`)
	}
	times := make([]time.Time, len(numbers))
	for i, n := range numbers {
		times[i] = origin.Add(time.Duration(n * float64(unit))).Round(time.Second)
		if wall := times[i]; unit != time.Second {
			times[i] = time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, local)
		}
	}
	return times, nil
}

var secondsHeading = regexp.MustCompile(`(?i)seconds|[(\[]s[)\]]`)

func notATime(r row, cell string) error {
	return fmt.Errorf("line %d: %.40q is not a time like those above it; write all times one way, such as 2026-01-31 14:00:00", r.line, cell)
}
