package history

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxFile holds the longest history at one row in 5 s.
	maxFile = 64 << 20
	// maxCells does too, and bounds memory: a cell of one byte takes about a hundred to read.
	maxCells = 5_000_000
	// maxColumns has room for a series for each pod of the largest fleet.
	maxColumns = 2000
	separators = "\t;,|"
	// headRows is how far into a file the first row of data is looked for.
	headRows = 50
)

type row struct {
	line  int
	cells []string
}

func (r row) cell(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

// table is a CSV file from its header on. Without a header, header has no cells.
type table struct {
	separator rune
	header    row
	rows      []row
	// timeColumn holds the times. If it holds only dates, clockColumn has the rest; else that is -1.
	timeColumn, clockColumn int
}

// readTable finds the separator, the header and the column of times: the right
// separator is the one that gives rows with a time in one cell and more beside it.
func readTable(r io.Reader) (table, error) {
	raw, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFile+1))
	if err != nil {
		return table{}, err
	}
	if len(raw) > maxFile {
		return table{}, fmt.Errorf("the file is larger than %d MiB; export a shorter period or fewer series", maxFile>>20)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(raw))

	cells := 0
	for _, separator := range separators + "\n" {
		cells += strings.Count(text, string(separator))
	}
	if cells > maxCells {
		return table{}, fmt.Errorf("the file has more than %d million cells; export a shorter period or fewer series", maxCells/1_000_000)
	}

	var best table
	for _, separator := range separators {
		head, err := split(text, separator, headRows)
		if err != nil {
			return table{}, err
		}
		if t := locate(head, separator); t.timed() > best.timed() {
			best = t
		}
	}
	if best.timed() == 0 {
		return table{}, errors.New("no row has a time and a value; the file must be CSV, with rows such as 2026-01-31 14:00:00,120")
	}
	rows, err := split(text, best.separator, len(text))
	if err != nil {
		return table{}, err
	}
	t := locate(rows, best.separator)
	if first := t.rows[0]; isDate(first.cell(t.timeColumn)) {
		t.clockColumn = slices.IndexFunc(first.cells, isClock)
	}
	return t, nil
}

// split returns up to limit rows, without the empty ones and comments.
func split(text string, separator rune, limit int) ([]row, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.Comment = '#'
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = separator != '\t'
	var rows []row
	for len(rows) < limit {
		cells, err := reader.Read()
		if err != nil { // with lazy quotes and any number of fields, only the end
			break
		}
		for i, cell := range cells {
			cells[i] = strings.Join(strings.Fields(cell), " ")
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		line, _ := reader.FieldPos(0)
		if len(cells) > maxColumns {
			return nil, fmt.Errorf("line %d has more than %d cells; export the sum of the series, with a row for each time", line, maxColumns)
		} else if len(cells) > 0 {
			rows = append(rows, row{line, cells})
		}
	}
	return rows, nil
}

// locate finds the first row of data. The row above it is the header, and any above that are titles.
func locate(rows []row, separator rune) table {
	t := table{separator: separator, clockColumn: -1}
	for i, r := range rows[:min(len(rows), headRows)] {
		t.timeColumn = slices.IndexFunc(r.cells, isTime)
		if t.timeColumn < 0 && isNumber(r.cell(t.header.timeColumn())) {
			t.timeColumn = t.header.timeColumn()
		}
		// A title such as "Exported,2026-01-31" has a time but no value, and no header above it.
		if t.timeColumn >= 0 && (r.hasValue(t.timeColumn) || t.header.timeColumn() == t.timeColumn) {
			t.rows = rows[i:]
			return t
		}
		if len(r.cells) > 1 || len(t.header.cells) < 2 {
			t.header = r
		}
	}
	return table{}
}

// timed counts the rows that have a time and a value.
func (t table) timed() (n int) {
	for _, r := range t.rows {
		if cell := r.cell(t.timeColumn); (isTime(cell) || isNumber(cell)) && r.hasValue(t.timeColumn) {
			n++
		}
	}
	return n
}

func (r row) hasValue(timeColumn int) bool {
	for i, cell := range r.cells {
		if i != timeColumn && isNumber(cell) {
			return true
		}
	}
	return false
}

// timeColumn returns the column that a header names as the time, or else one that no row has.
func (r row) timeColumn() int {
	if i := slices.IndexFunc(r.cells, timeHeading.MatchString); i >= 0 {
		return i
	}
	return maxFile
}
