//go:build bench

package bench

import (
	"testing"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// series is one colour of bars, with a value for each group.
type series struct {
	name   string
	values plotter.Values
}

func plotBars(t *testing.T, file, unit string, groups []string, all ...series) {
	t.Helper()
	p := plot.New()
	p.Y.Label.Text = unit
	p.Legend.Top, p.Legend.Left = true, true
	p.Add(plotter.NewGrid())
	width := vg.Points(20)
	for i, s := range all {
		bars, err := plotter.NewBarChart(s.values, width)
		check(t, err)
		bars.Color, bars.LineStyle.Width = plotutil.Color(2-i%3), 0
		bars.Offset = width * (vg.Length(i) - vg.Length(len(all)-1)/2)
		p.Add(bars)
		p.Legend.Add(s.name, bars)
	}
	p.Y.Max *= 1.25 // Room for the legend.
	p.NominalX(groups...)
	check(t, p.Save(9*vg.Inch, 3*vg.Inch, output(t, file)))
}

func plotRequests(t *testing.T, results []result) {
	var groups []string
	peers := []series{{name: "Tidegate"}, {name: "HAProxy"}, {name: "Traefik"}}
	for _, r := range results {
		groups = append(groups, r.name)
		for i := range peers {
			peers[i].values = append(peers[i].values, median(ratios(r.figures[i+1], r.figures[0])))
		}
	}
	if len(groups) > 0 {
		plotBars(t, "requests.png", "CPU for each request, static NGINX = 1", groups, peers...)
	}
}
