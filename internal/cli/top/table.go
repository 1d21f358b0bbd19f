package top

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/route"
)

const (
	gap = "  "
	// A name is cut to no less than minName before any column is given up, so that a narrow screen still tells rows apart.
	minName = 28
)

type column struct {
	title string
	// keep says how long it stays as the screen narrows: the lowest goes first.
	keep int
	// order is the one that sorts by it. Only numbers have one, or "-"; they are aligned to the right.
	order string
	cell  func(*Row) string
}

func columnsOf(view View, severalFleets bool) []column {
	var columns []column
	switch view.By {
	case byHost:
		columns = []column{{"HOST", 99, "", hostName}}
	case byPod:
		columns = []column{
			{"POD", 99, "", func(r *Row) string { return cmp.Or(r.Pod, r.Address) }},
			{"SERVICE", 5, "", func(r *Row) string { return r.Namespace + "/" + r.Service }},
			{"ADDRESS", 1, "", func(r *Row) string { return r.Address }},
		}
	default:
		columns = []column{{"INGRESS OR ROUTE", 99, "", routeName}, {"KIND", 1, "", func(r *Row) string { return r.Kind }}}
	}
	if severalFleets {
		columns = append(columns, column{"FLEET", 3, "", func(r *Row) string { return r.Fleet }})
	}
	columns = append(columns,
		column{"REQ/S", 14, "requests", func(r *Row) string { return number(r.RequestsPerSecond) }},
		column{"5XX", 13, "errors", func(r *Row) string { return share(r.ErrorsPerSecond, r.RequestsPerSecond) }},
		column{"4XX", 6, "-", func(r *Row) string { return share(r.ClientErrorsPerSecond, r.RequestsPerSecond) }},
		column{"P50", 7, "-", func(r *Row) string { return duration(r.P50Millis) }},
		column{"P99", 12, "latency", func(r *Row) string { return duration(r.P99Millis) }},
		column{"IN FLIGHT", 9, "in-flight", func(r *Row) string { return number(float64(r.InFlight)) }},
		column{"RETRY/S", 8, "retries", func(r *Row) string { return number(r.RetriesPerSecond) }},
		column{"TOTAL", 4, "-", func(r *Row) string { return number(float64(r.Requests)) }},
		column{"TOTAL 5XX", 2, "-", func(r *Row) string { return number(float64(r.Errors)) }},
	)
	if view.By == byPod {
		return append(columns,
			column{"EJECTIONS", 3, "ejections", func(r *Row) string { return strconv.Itoa(r.Ejections) }},
			column{"HEALTH", 11, "", func(r *Row) string { return r.Health }})
	}
	return append(columns, column{"EJECTED", 10, "ejections", func(r *Row) string { return strconv.Itoa(r.Ejected) }})
}

const noRule = "(no rule)"

func hostName(r *Row) string {
	if r.Host == route.AnyHost {
		return "(any host)"
	}
	return cmp.Or(route.AsWritten(r.Host), noRule)
}

func routeName(r *Row) string {
	if r.Name == "" {
		return noRule
	}
	return strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

func number(n float64) string {
	switch {
	case n >= 1e10:
		return fmt.Sprintf("%.0fG", n/1e9)
	case n >= 1e7:
		return fmt.Sprintf("%.0fM", n/1e6)
	case n >= 1e5:
		return fmt.Sprintf("%.0fk", n/1e3)
	case n >= 100:
		return fmt.Sprintf("%.0f", n)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0")
}

func share(part, whole float64) string {
	switch {
	case whole == 0:
		return "-"
	case part > 0 && part < whole/1000:
		return "<0.1%"
	}
	return number(100*part/whole) + "%"
}

func duration(millis *float64) string {
	switch {
	case millis == nil:
		return "-"
	case *millis < 1:
		return "<1ms"
	case *millis < 1000:
		return fmt.Sprintf("%.0fms", *millis)
	}
	return number(*millis/1000) + "s"
}

// table gives the heading and a line for each row, within a width unless that is zero. It marks the column of the view's order.
func table(rows []Row, view View, severalFleets bool, width int) (heading string, lines []string) {
	type filled struct {
		column
		cells []string
		width int
	}
	var columns []*filled
	for _, c := range columnsOf(view, severalFleets) {
		if c.order == view.Sort {
			c.title, c.keep = c.title+"↓", 98
		}
		f := &filled{column: c, cells: []string{c.title}}
		for i := range rows {
			f.cells = append(f.cells, printable.Text(c.cell(&rows[i])))
		}
		for _, cell := range f.cells {
			f.width = max(f.width, ansi.StringWidth(cell))
		}
		if c.order != "" {
			f.width = max(f.width, 5) // Or the columns would move with every refresh.
		}
		columns = append(columns, f)
	}
	name := columns[0]
	others := func() (sum int) {
		for _, c := range columns[1:] {
			sum += len(gap) + c.width
		}
		return sum
	}
	if width > 0 {
		for len(columns) > 2 && others()+min(name.width, minName, width/2) > width {
			least := slices.MinFunc(columns, func(a, b *filled) int { return cmp.Compare(a.keep, b.keep) })
			columns = slices.DeleteFunc(columns, func(c *filled) bool { return c == least })
		}
		name.width = max(min(name.width, width-others()), 1)
	}
	for i := range len(rows) + 1 {
		var cells []string
		for _, c := range columns {
			cell := shorten(c.cells[i], c.width)
			padding := strings.Repeat(" ", max(c.width-ansi.StringWidth(cell), 0))
			if c.order != "" {
				cells = append(cells, padding+cell)
			} else {
				cells = append(cells, cell+padding)
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(cells, gap), " "))
	}
	return lines[0], lines[1:]
}

// shorten cuts out the middle, since the names of pods differ at their end and those of hosts at their start.
func shorten(text string, width int) string {
	whole := ansi.StringWidth(text)
	if whole <= width {
		return text
	}
	head := (width - 1) / 2
	return ansi.Truncate(text, head, "") + "…" + ansi.TruncateLeft(text, whole-(width-1-head), "")
}

// summary has a line for each fleet and for each pod that is missing. With a limit, the busiest fleets come first.
func (r *Report) summary(limit int) (lines []string) {
	fleets := slices.Clone(r.Fleets)
	if limit > 0 {
		slices.SortStableFunc(fleets, func(a, b Fleet) int { return cmp.Compare(b.RequestsPerSecond, a.RequestsPerSecond) })
	}
	for _, f := range fleets {
		line := fmt.Sprintf("%s: %d pods", cmp.Or(f.Name, "serve"), f.Pods)
		if f.Pods == 1 {
			line = strings.TrimSuffix(line, "s")
		}
		if f.Demand != nil {
			line += fmt.Sprintf(", demand %.1f pods", *f.Demand)
		}
		line += fmt.Sprintf(", %s req/s", number(f.RequestsPerSecond))
		if f.RequestsPerSecond > 0 {
			line += fmt.Sprintf(", %s 5xx, p99 %s", share(f.ErrorsPerSecond, f.RequestsPerSecond), duration(f.P99Millis))
		}
		line += fmt.Sprintf(", %d in flight (%ds)", f.InFlight, f.WindowSeconds)
		if len(f.Unreachable) > 0 {
			lines = append(lines, line)
			line = fmt.Sprintf("  Not counted (%d): %s", len(f.Unreachable), f.Unreachable[0])
		}
		lines = append(lines, line)
	}
	if limit > 0 && len(lines) > limit {
		lines = append(lines[:limit-1], fmt.Sprintf("There are %d fleets in all. Name one to see only that.", len(fleets)))
	}
	if r.Namespace != "" {
		lines = append(lines, "Only the traffic of namespace "+r.Namespace+" is shown.")
	}
	for i := range lines {
		lines[i] = printable.Text(lines[i])
	}
	return lines
}

// whyEmpty is shown in place of rows.
func (r *Report) whyEmpty(view View) string {
	switch {
	case len(r.Fleets) == 0 && r.Namespace != "":
		return "No fleet serves an Ingress or a route of this namespace."
	case len(r.Fleets) == 0:
		return "The cluster has no fleet."
	case view.Filter != "":
		return "No row matches the filter."
	}
	return "There has been no request so far."
}

// Print writes one table of a report that has been arranged. A width of zero is no limit.
func (r *Report) Print(w io.Writer, view View, width int) error {
	heading, lines := table(r.rows(view), view, len(r.Fleets) > 1, width)
	if len(lines) == 0 {
		lines = []string{r.whyEmpty(view)}
	}
	_, err := fmt.Fprintln(w, strings.Join(slices.Concat(r.summary(0), []string{"", heading}, lines), "\n"))
	return err
}
