package tune

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/cli/tune/chart"
)

// Plot draws the demand and each threshold's replicas into a .png, .svg or .pdf file.
func (r Report) Plot(path string) error {
	return chart.Save(path, chart.Panel{Title: "Demand and replicas", Unit: "pods", Series: r.series()})
}

func (r Report) series() []chart.Series {
	all := []chart.Series{{Name: "demand", Values: r.demand}}
	for _, o := range r.Thresholds {
		all = append(all, chart.Counts(o.Threshold, o.Replicas))
	}
	return all
}

// sketch is the plot for a terminal: a line of bars for each series, all on one scale.
func (r Report) sketch() string {
	const width = 64
	bars := []rune("▁▂▃▄▅▆▇█")
	all, top := r.series(), 0.0
	for _, series := range all {
		top = max(top, slices.Max(series.Values))
	}
	var text strings.Builder
	for _, series := range all {
		fmt.Fprintf(&text, "%-12s", series.Name)
		for _, peak := range series.Peaks(width) {
			text.WriteRune(bars[int(math.Round(min(peak/top, 1)*float64(len(bars)-1)))])
		}
		text.WriteByte('\n')
	}
	return text.String()
}
