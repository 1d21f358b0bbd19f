package annotation

import (
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var canaryRows = table.Group{Title: "Canaries", Rows: []table.Row{
	{Name: "canary", Format: table.Bool, Default: "false",
		Doc: "Sends some of the requests of the main Ingress, which has the same host, path and `pathType`, to this one's backend. All other annotations come from the main Ingress."},
	{Name: "canary-by-header", Format: word.Named("header name"), Risk: table.Medium, Needs: "canary", Doc: "A request with `always` in this header goes to the canary, and one with `never` does not. The header is checked first."},
	{Name: "canary-by-header-value", Format: word, Risk: table.Medium, Needs: "canary", Doc: "This header value selects the canary, in place of `always` and `never`."},
	{Name: "canary-by-header-pattern", Format: table.Chars("regex", regexChars).And(value.CheckRegex), Risk: table.Medium, Needs: "canary", Doc: "A header value that matches this regex selects the canary. `canary-by-header-value` takes precedence."},
	{Name: "canary-by-cookie", Format: word.Named("cookie name"), Risk: table.Medium, Needs: "canary", Doc: "A request with `always` in this cookie goes to the canary, and one with `never` does not. The cookie is checked after the header."},
	{Name: "canary-weight", Format: table.Int, Default: "0", Needs: "canary", Doc: "Sets the canary's share of the remaining requests."},
	{Name: "canary-weight-total", Format: table.Int, Default: "100", Needs: "canary", Doc: "Sets the total that the weight is a share of. It is at least 100."},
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
