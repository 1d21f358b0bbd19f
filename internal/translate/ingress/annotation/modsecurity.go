package annotation

import (
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
)

var modSecurityRows = table.Group{Title: "ModSecurity", Rows: []table.Row{
	{Name: "enable-modsecurity", Format: table.Bool, Setting: "enable-modsecurity", Guard: table.Asks, Doc: "Inspects requests. It only logs, until a snippet says `SecRuleEngine On`."},
	{Name: "enable-owasp-core-rules", Format: table.Bool, Default: "false", Needs: "enable-modsecurity", Guard: table.Asks, Doc: "Adds the OWASP Core Rule Set."},
	{Name: "modsecurity-transaction-id", Format: variables, Risk: table.High, Invalid: problem.Dropped, Needs: "enable-modsecurity", Doc: "The id in its logs, such as `$request_id`."},
	{Name: "modsecurity-snippet", Format: table.Snippet, Risk: table.Critical, Needs: "enable-modsecurity", Guard: table.Asks, Doc: "Rules, after the fleet's."},
}}

func (r *reader) modSecurity() {
	var fleets route.ModSecurity
	if ofFleet := r.fleet.config.Settings.ModSecurity; ofFleet != nil {
		if fleets = *ofFleet; !r.Bool("enable-modsecurity") {
			r.base.ModSecurity = &route.ModSecurity{Rules: "SecRuleEngine Off\n"}
		}
	}
	if !r.Has("enable-modsecurity") {
		r.inherit("enable-modsecurity")
	}
	if !r.Bool("enable-modsecurity") {
		if r.Meant("enable-modsecurity") == "" {
			r.Lacks("enable-modsecurity", "modsecurity-snippet", "enable-owasp-core-rules")
		}
		return
	}
	r.inherit("modsecurity-snippet", "enable-owasp-modsecurity-crs")
	r.Template("modsecurity-transaction-id", r.scope.Variables)
	own := route.ModSecurity{
		Rules: fleets.Rules, CoreRules: fleets.CoreRules || r.Bool("enable-owasp-core-rules"),
		TransactionID: r.String("modsecurity-transaction-id"),
	}
	if r.acts("modsecurity-snippet") {
		rules, core, invalid := snippet.ModSecurity(r.String("modsecurity-snippet"))
		if invalid != nil {
			r.Refuse("modsecurity-snippet", problem.SnippetRefused, invalid.Reason, invalid.Fix)
		} else if r.fleet.config.Settings.ModSecurity == nil && !strings.Contains(r.String("modsecurity-snippet"), "/modsecurity.conf") {
			r.Report("modsecurity-snippet", problem.AcceptedHere, problem.Differs,
				"these rules follow ModSecurity's recommended settings, which inspect bodies too; on ingress-nginx they replace them",
				"add `Include /etc/nginx/modsecurity/modsecurity.conf` as the first line, to have the same on both")
		}
		own.Rules, own.CoreRules = own.Rules+rules, own.CoreRules || core
	}
	if r.fleet.config.Settings.ModSecurity == nil || own != fleets {
		r.base.ModSecurity = &own
	}
}
