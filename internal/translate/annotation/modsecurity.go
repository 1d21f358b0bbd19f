package annotation

import (
	"cmp"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
)

var modSecurityRows = table.Group{Title: "ModSecurity", Rows: []table.Row{
	{Name: "enable-modsecurity", Format: table.Bool, Setting: "enable-modsecurity", Guard: table.Asks, Doc: "[Inspects requests](../guides/waf.md). It only logs, until a snippet says `SecRuleEngine On`."},
	{Name: "enable-owasp-core-rules", Format: table.Bool, Default: "false", Needs: "enable-modsecurity", Guard: table.Asks, Doc: "Adds the OWASP Core Rule Set 4."},
	{Name: "modsecurity-transaction-id", Format: variables, Risk: table.High, Invalid: problem.Dropped, Needs: "enable-modsecurity", Doc: "Sets the transaction ID in ModSecurity's logs, such as `$request_id`."},
	{Name: "modsecurity-snippet", Format: table.Snippet, Risk: table.Critical, Needs: "enable-modsecurity", Guard: table.Asks, Doc: "Adds ModSecurity rules, which run before the fleet's. They replace the recommended settings."},
}}

func (r *reader) modSecurity() {
	ofFleet := r.fleet.config.Settings.ModSecurity != nil
	if !r.Has("enable-modsecurity") {
		r.inherit("enable-modsecurity")
	}
	if !r.Bool("enable-modsecurity") {
		if r.Meant("enable-modsecurity") == "" {
			r.Lacks("enable-modsecurity", "modsecurity-snippet", "enable-owasp-core-rules")
		}
		if ofFleet {
			r.base.ModSecurity = &route.ModSecurity{Off: true}
		}
		return
	}
	r.inherit("modsecurity-snippet", "enable-owasp-modsecurity-crs")
	r.Template("modsecurity-transaction-id", r.scope.Variables)
	var text string
	if r.acts("modsecurity-snippet") {
		text = r.String("modsecurity-snippet")
	}
	if !ofFleet {
		text = cmp.Or(text, "Include "+snippet.RecommendedFile)
	}
	rules, invalid := r.scope.Reporting(r.Values, "modsecurity-snippet").ModSecurity(text, r.Bool("enable-owasp-core-rules"))
	if invalid != nil {
		r.RejectRequests("modsecurity-snippet", problem.SnippetRefused, invalid.Reason, invalid.Fix)
	}
	if own := (route.ModSecurity{Rules: rules, TransactionID: r.String("modsecurity-transaction-id")}); !ofFleet || own != (route.ModSecurity{}) {
		r.base.ModSecurity = &own
	}
}
