package annotation

import (
	"strings"

	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var rewriteRows = table.Group{Title: "Rewrites", Rows: []table.Row{
	{Name: "rewrite-target", Format: path.OrAsBefore(anyURL), Risk: table.Medium,
		Doc: "Replaces the whole path, where `$1` is the first capture group of the rule's path. It makes every path of the host a regex."},
	{Name: "use-regex", Format: table.Bool, Default: "false", Doc: "Makes every path of the host a case-insensitive regex, anchored at its start."},
	{Name: "x-forwarded-prefix", Format: path, Risk: table.Medium, Invalid: problem.Dropped, Doc: "Sets X-Forwarded-Prefix on requests that `rewrite-target` rewrites."},
	{Name: "app-root", Format: path.And(rooted), Risk: table.Medium, Doc: "Redirects `/` to this path with a 302, for the whole host."},
}}

func rooted(text string) *value.Problem {
	if !strings.HasPrefix(text, "/") {
		return value.Invalid(text, `does not start with "/"`, "write a path on this host")
	}
	if strings.Contains(text, "$") {
		return value.Unusable(text, "has a variable", "write a fixed path")
	}
	return nil
}

func (r *reader) rewrite() {
	r.UseRegex = r.Bool("use-regex")
	r.base.Rewrite = r.Template("rewrite-target", r.scope.Variables)
	r.RewriteTarget = r.String("rewrite-target")
	r.MaybeRegex = r.InDoubt("use-regex") || r.InDoubt("rewrite-target")
	r.prefix = r.Template("x-forwarded-prefix", r.scope.Variables)
	if r.prefix != nil && r.base.Rewrite == nil {
		r.Report("x-forwarded-prefix", problem.NoEffect, problem.Same, "it does nothing without rewrite-target", "set rewrite-target too, or remove it")
	}
	r.Host.AppRoot = r.String("app-root")
}
