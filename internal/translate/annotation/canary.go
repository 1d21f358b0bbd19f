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

// Canary says which of a rule's requests an Ingress takes, as the second of its two backends.
type Canary struct {
	Overrides     []route.Override
	Weight, Total int
}

func (c *Canary) override(on route.Condition) {
	switch {
	case on.Name == "":
	case on.Value != "" || on.Pattern != "":
		c.Overrides = append(c.Overrides, route.Override{Condition: on, Backend: 1})
	default:
		always, never := on, on
		always.Value, never.Value = "always", "never"
		c.Overrides = append(c.Overrides, route.Override{Condition: always, Backend: 1}, route.Override{Condition: never})
	}
}

func (r *reader) canary() {
	if !r.Bool("canary") {
		r.MaybeCanary = r.InDoubt("canary")
		return
	}
	total := max(r.Int("canary-weight-total"), 100)
	r.Canary = &Canary{Weight: min(max(r.Int("canary-weight"), 0), total), Total: total}
	header := route.Condition{On: route.OnHeader, Name: r.String("canary-by-header"), Value: r.String("canary-by-header-value")}
	if header.Value == "" {
		header.Pattern = value.Portable(r.String("canary-by-header-pattern"))
	}
	r.Canary.override(header)
	r.Canary.override(route.Condition{On: route.OnCookie, Name: r.String("canary-by-cookie")})
	if r.Has("canary-weight-total") && r.Int("canary-weight-total") < total {
		r.Report("canary-weight-total", problem.InvalidValue, problem.Same, "a total below 100 counts as 100", "scale the weight and the total up")
	}
}
