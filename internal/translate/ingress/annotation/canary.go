package annotation

import (
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var canaryRows = table.Group{Title: "Canaries", Rows: []table.Row{
	{Name: "canary", Format: table.Bool, Default: "false",
		Doc: "Takes some requests from the Ingress with the same host, path and type, whose other annotations apply."},
	{Name: "canary-by-header", Format: word.Named("header name"), Risk: table.Medium, Needs: "canary", Doc: "`always` or `never` in this header decides first."},
	{Name: "canary-by-header-value", Format: word, Risk: table.Medium, Needs: "canary", Doc: "The value that picks the canary, in place of those two."},
	{Name: "canary-by-header-pattern", Format: table.Chars("regex", regexChars).And(value.CheckRegex), Risk: table.Medium, Needs: "canary", Doc: "The same as a regex. The value wins."},
	{Name: "canary-by-cookie", Format: word.Named("cookie name"), Risk: table.Medium, Needs: "canary", Doc: "`always` or `never` in this cookie decides next."},
	{Name: "canary-weight", Format: table.Int, Default: "0", Needs: "canary", Doc: "Its share of the other requests."},
	{Name: "canary-weight-total", Format: table.Int, Default: "100", Needs: "canary", Doc: "What the weight is a share of; at least 100."},
}}

func (r *reader) canary() {
	if !r.Bool("canary") {
		r.MaybeCanary = r.InDoubt("canary")
		return
	}
	total := max(r.Int("canary-weight-total"), 100)
	r.Canary = &route.Canary{
		Header:      route.HeaderName(r.String("canary-by-header")),
		HeaderValue: r.String("canary-by-header-value"),
		Cookie:      r.String("canary-by-cookie"),
		Weight:      min(max(r.Int("canary-weight"), 0), total),
		Total:       total,
	}
	if r.Canary.HeaderValue == "" {
		r.Canary.HeaderPattern = value.Portable(r.String("canary-by-header-pattern"))
	}
	if r.Has("canary-weight-total") && r.Int("canary-weight-total") < total {
		r.Report("canary-weight-total", problem.InvalidValue, problem.Same, "a total below 100 counts as 100", "scale the weight and the total up")
	}
}
