package annotation

import (
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
)

var observationRows = table.Group{Title: "Logs and tracing", Rows: []table.Row{
	{Name: "enable-access-log", Format: table.Bool, Default: "true", Doc: "Writes the Ingress's requests to the access log."},
	{Name: "enable-rewrite-log", Format: table.Bool, Default: "false", Doc: "Logs rewrites in the error log, at the level notice."},
	{Name: "enable-opentelemetry", Format: table.Bool, Setting: "enable-opentelemetry", Doc: "Traces the Ingress's requests."},
	{Name: "opentelemetry-operation-name", Format: table.Chars("text", "-_ ").OrAsBefore(table.Text), Setting: "opentelemetry-operation-name", Risk: table.Medium,
		Invalid: problem.Dropped, Doc: "Names the spans. The default is the method and the rule's path."},
	{Name: "opentelemetry-trust-incoming-span", Format: table.Bool, Setting: "opentelemetry-trust-incoming-span", Doc: "Continues the trace whose context the client sent."},
}}

func (r *reader) observation() {
	r.base.NoAccessLog = !r.Bool("enable-access-log")
	r.base.LogRewrites = r.Bool("enable-rewrite-log")
	if r.Bool("enable-opentelemetry") {
		r.base.Trace = &route.Trace{
			Operation:      r.Template("opentelemetry-operation-name", r.scope.Variables),
			IgnoreIncoming: !r.Bool("opentelemetry-trust-incoming-span"),
		}
	}
}
