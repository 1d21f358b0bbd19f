package annotation

import (
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var mirrorRows = table.Group{Title: "Mirroring", Rows: []table.Row{
	{Name: "mirror-target", Format: serverName.Named("URL with variables"), Risk: table.High, Doc: "Sends a copy of each request to this URL. End it in `$request_uri` to keep the path."},
	{Name: "mirror-host", Format: serverName, Risk: table.High, Needs: "mirror-target", Doc: "Sets the Host header of the copy, which defaults to the URL's host."},
	{Name: "mirror-request-body", Format: table.OnOff, Default: "on", Needs: "mirror-target", Doc: "Copies the request body too."},
}}

func (r *reader) mirror() {
	if !r.Has("mirror-target") {
		return
	}
	if invalid := value.CheckTarget(r.String("mirror-target"), r.scope.AllowLocal); invalid != nil {
		r.Report("mirror-target", problem.NotAllowed, problem.Unsupported, invalid.Reason+", so nothing is mirrored", invalid.Fix)
		return
	}
	if url := r.Template("mirror-target", r.scope.Variables); url != nil {
		r.base.Mirror = &route.Mirror{URL: url, Host: r.Template("mirror-host", r.scope.Variables), WithoutBody: !r.Bool("mirror-request-body")}
	}
}
