package history

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// CSVOptions settle what a file leaves open. None is needed for a file that has one reading.
type CSVOptions struct {
	// Columns are added up. Each is a heading, or a position from 1.
	Columns []string
	// DateOrder is "dmy" or "mdy".
	DateOrder string
	// Decimal is the decimal mark, "." or ",".
	Decimal string
	// Zone is that of times that name none. Nil is UTC.
	Zone *time.Location
}

// FromCSV reads a column of times and one of values, as Grafana or a
// spreadsheet saves them. Where the file has two readings it asks for an option.
func FromCSV(r io.Reader, options CSVOptions) (History, error) {
	if options.DateOrder != "" && orderedDates[options.DateOrder] == nil {
		return History{}, fmt.Errorf("--date-order is %q; choose dmy or mdy", options.DateOrder)
	}
	if options.Decimal != "" && spellings[options.Decimal] == nil {
		return History{}, fmt.Errorf(`--decimal is %q; choose "." or ","`, options.Decimal)
	}
	t, err := readTable(r)
	if err != nil {
		return History{}, err
	}
	notes, err := t.trim()
	if err != nil {
		return History{}, err
	}
	times, doubts, err := t.times(options.DateOrder, cmp.Or(options.Zone, time.UTC))
	if err != nil {
		return History{}, err
	}
	notes = append(notes, doubts...)
	columns, err := t.choose(options.Columns)
	if err != nil {
		return History{}, err
	}
	sums, err := t.sum(columns, options.Decimal)
	if err != nil {
		return History{}, err
	}
	if heading := t.header.cell(columns[0]); slowUnit.MatchString(heading) {
		notes = append(notes, fmt.Sprintf("%.60q is not a rate per second, so --capacity must be in that unit too.", heading))
	}

	var samples []Sample
	seen, empty := map[time.Time]int{}, 0
	for i, r := range t.rows {
		at := times[i].UTC()
		first, repeated := seen[at]
		switch {
		case math.IsNaN(sums[i]):
			empty++
		case !repeated:
			seen[at] = i
			samples = append(samples, Sample{at, sums[i]})
		case sums[first] != sums[i]:
			return History{}, fmt.Errorf("lines %d and %d have different values for the time %q; export one series, with seconds, in UTC",
				t.rows[first].line, r.line, r.cell(t.timeColumn))
		}
	}
	if empty > 0 {
		notes = append(notes, fmt.Sprintf("Rows with no value were left out: %d.", empty))
	}
	return newHistory(samples, notes)
}

var slowUnit = regexp.MustCompile(`(?i)(\bper[ _]|/ ?)(min|minute|h|hour|day)\b|\brpm\b`)

// trim drops repeated headers, and the totals and remarks below the data.
func (t *table) trim() (notes []string, err error) {
	if cell := t.header.cell(t.timeColumn); t.header.hasValue(t.timeColumn) && cell != "" && '0' <= cell[0] && cell[0] <= '9' {
		return nil, fmt.Errorf("line %d: %.40q is not a time; write it like the one below it", t.header.line, cell)
	}
	t.rows = slices.DeleteFunc(t.rows, func(r row) bool { return slices.Equal(r.cells, t.header.cells) })
	for len(t.rows) > 1 {
		last := t.rows[len(t.rows)-1]
		if cell := last.cell(t.timeColumn); isTime(cell) || cell != "" && '0' <= cell[0] && cell[0] <= '9' {
			break
		}
		t.rows = t.rows[:len(t.rows)-1]
		notes = slices.Insert(notes, 0, fmt.Sprintf("Line %d has no time and was left out.", last.line))
	}
	if len(t.rows) == 0 {
		return nil, errors.New("the file has no rows below its header")
	}
	for _, r := range t.rows {
		if width := len(t.header.cells); width > 1 && len(r.cells) > width {
			return nil, fmt.Errorf("line %d has %d cells and the header has %d; name every column, and quote numbers that contain %q", r.line, len(r.cells), width, t.separator)
		}
	}
	return notes, nil
}

// sum adds up the chosen columns. A row's sum is NaN when none has a value: a series that has ended counts as 0.
func (t table) sum(columns []int, decimal string) ([]float64, error) {
	sums := slices.Repeat([]float64{math.NaN()}, len(t.rows))
	for _, column := range columns {
		values, err := t.values(column, decimal)
		if err != nil {
			return nil, err
		}
		for i, value := range values {
			if math.IsNaN(sums[i]) {
				sums[i] = value
			} else if !math.IsNaN(value) {
				sums[i] += value
			}
		}
	}
	return sums, nil
}

// choose returns the named columns, or else the only one that has numbers.
func (t table) choose(names []string) ([]int, error) {
	var numeric []int
	for _, r := range t.rows {
		for i, cell := range r.cells {
			if i != t.timeColumn && !slices.Contains(numeric, i) && isNumber(cell) && !isTime(cell) {
				numeric = append(numeric, i)
			}
		}
	}
	slices.Sort(numeric)
	var offer []string
	for _, i := range numeric[:min(len(numeric), 20)] {
		offer = append(offer, fmt.Sprintf("%d %.60q", i+1, t.header.cell(i)))
	}
	switch {
	case len(numeric) == 0:
		return nil, errors.New("no column has numbers; export a rate per second beside each time")
	case len(names) == 0 && len(numeric) == 1:
		return numeric, nil
	case len(names) == 0:
		return nil, fmt.Errorf("several columns have numbers (%s); choose with --column, which can be repeated to add them up", strings.Join(offer, ", "))
	}
	var chosen []int
	for _, name := range names {
		matches := slices.DeleteFunc(slices.Clone(numeric), func(i int) bool {
			return !strings.EqualFold(t.header.cell(i), name) && strconv.Itoa(i+1) != name
		})
		if len(matches) != 1 {
			return nil, fmt.Errorf("--column %q matches %d columns; give the heading or position of one of %s", name, len(matches), strings.Join(offer, ", "))
		}
		chosen = append(chosen, matches[0])
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}
