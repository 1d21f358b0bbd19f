package history

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// quantity splits a cell into digits, exponent, prefix and unit, as Grafana formats rates: 1.25K req/s.
	quantity = regexp.MustCompile(`^([+-]?[.,]?\d(?:[\d.,'’ ]*\d)?)([eE][+-]?\d+)? ?(m|[kK]|M|Mil)? ?(req/s|reqps|rps|ops/s|ops|c/s|/s|cores?)?$`)
	prefixes = map[string]float64{"": 1, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6}
	// spellings has the form of a number for each decimal mark. Digits may be grouped in threes, or as in India.
	spellings = map[string]*regexp.Regexp{
		".": regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([,'’ ]\d{2,3})*[,'’ ]\d{3})(\.\d+)?$`),
		",": regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([.'’ ]\d{3})+)(,\d+)?$`),
	}
	noValue = []string{"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", "no data"}
)

func isNumber(cell string) bool { return quantity.MatchString(cell) }

func isMissing(cell string) bool { return slices.Contains(noValue, strings.ToLower(cell)) }

func parseNumber(cell, mark string) (float64, bool) {
	m := quantity.FindStringSubmatch(cell)
	if m == nil || !spellings[mark].MatchString(m[1]) {
		return 0, false
	}
	digits := strings.Map(func(r rune) rune {
		switch {
		case string(r) == mark:
			return '.'
		case strings.ContainsRune(".,'’ ", r):
			return -1
		}
		return r
	}, m[1])
	n, err := strconv.ParseFloat(digits+m[2], 64)
	return n * prefixes[m[3]], err == nil
}

// values returns a column's numbers, with NaN where there is none. The whole
// column decides the decimal mark, since one 1,5 shows what every 1,234 means.
func (t table) values(column int, mark string) ([]float64, error) {
	if mark != "" {
		return t.valuesWith(column, mark)
	}
	point, pointErr := t.valuesWith(column, ".")
	comma, commaErr := t.valuesWith(column, ",")
	switch {
	case pointErr != nil && len(comma) > len(point):
		return comma, commaErr
	case pointErr != nil || commaErr != nil:
		return point, pointErr
	}
	// Where commas separate the cells, a column with a point in every number has three decimals.
	if t.separator == ',' && !slices.ContainsFunc(t.rows, func(r row) bool { return isNumber(r.cell(column)) && !strings.Contains(r.cell(column), ".") }) {
		return point, nil
	}
	for i, r := range t.rows {
		if point[i] != comma[i] && !math.IsNaN(point[i]) {
			return nil, fmt.Errorf("line %d: %q could be %v or %v; pass --decimal . or --decimal ,", r.line, r.cell(column), point[i], comma[i])
		}
	}
	return point, nil
}

// valuesWith returns the numbers up to the first that it cannot read.
func (t table) valuesWith(column int, mark string) ([]float64, error) {
	var values []float64
	for _, r := range t.rows {
		cell := r.cell(column)
		n, ok := parseNumber(cell, mark)
		switch {
		case isMissing(cell):
			n = math.NaN()
		case !ok:
			return values, fmt.Errorf("line %d: %.40q is not a number, or not spelled like the others; write a rate per second, such as 1250%s5, or leave the cell empty", r.line, cell, mark)
		case n < 0:
			return values, fmt.Errorf("line %d: %q is not a valid amount of traffic; correct it, or leave the cell empty", r.line, cell)
		}
		values = append(values, n)
	}
	return values, nil
}
