package conf

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/owasp"
	"tidegate.dev/tidegate/internal/route"
)

// A location's rules run before those that it inherits, and its settings win, but for those of the audit log. What is
// inherited is shared, so the Core Rule Set stands once, in the http block.

// placeSettings are the recommended settings that name a place, call out, or are the audit log's.
var placeSettings = regexp.MustCompile(`(?m)^Sec(Audit\w+|TmpDir|DataDir|UnicodeMapFile|StatusEngine)\s.*$`)

// auditDefaults log each request that a rule has matched. They leave out headers and bodies, which hold passwords.
const auditDefaults = "SecAuditEngine RelevantOnly\nSecAuditLogParts AHZ\nSecAuditLog " + auditLogPipe + "\n"

// coreSetup takes the place of crs-setup.conf.
var coreSetup = fmt.Sprintf("%sSecAction \"id:%d,phase:1,pass,nolog,setvar:tx.tidegate_core=1,setvar:tx.crs_setup_version=%s\"\n",
	owasp.DefaultActions, owasp.FirstOwnID, owasp.Version)

// Every location has one of these two. They are removed again if nothing turns ModSecurity on.
var (
	uninspected = line("modsecurity", "off")
	audited     = line("modsecurity_rules", auditDefaults)
)

// modSecurity gives the directives of a rule or of the fleet, as a snippet would write them.
func modSecurity(m *route.ModSecurity) directives {
	if m == nil {
		return nil
	}
	list := directives{line("modsecurity", onOff(!m.Off))}
	if m.Rules != "" {
		list = append(list, line("modsecurity_rules", m.Rules))
	}
	if m.TransactionID != "" {
		list = append(list, line("modsecurity_transaction_id", m.TransactionID))
	}
	return list
}

func isModSecurity(d directive) bool { return strings.HasPrefix(d.Name, "modsecurity") }

func turnsModSecurityOn(d directive) bool {
	return d.Name == "modsecurity" && len(d.Args) == 1 && strings.EqualFold(d.Args[0], "on")
}

// loadRules adds the fleet's rules to the body of the http block, and puts all rules into files.
func (r *renderer) loadRules(http directives) directives {
	fleets := r.settings.ModSecurity
	if fleets == nil && !contains(http, turnsModSecurityOn) {
		return replace(http, isModSecurity, func(directive) directives { return nil })
	}
	shared := r.rulesFiles("SecUnicodeMapFile " + path.Join(r.Root, "etc/nginx/unicode.mapping") + " 20127\n")
	fleetHasCore := false
	if fleets != nil {
		var before, after string
		before, after, fleetHasCore = strings.Cut(fleets.Rules, route.IncludeCoreRules)
		shared = append(shared, r.rulesFiles(r.withRecommended(before))...)
		if fleetHasCore {
			shared = append(shared, r.rulesFiles(coreSetup+owasp.Rules(r.file), after)...)
		}
		http = layer(directives{line("modsecurity", "on")}, http)
	}
	wantsCore := false
	http = replace(http, func(d directive) bool { return d.Name == "modsecurity_rules" }, func(d directive) directives {
		own, core := strings.CutSuffix(strings.Join(d.Args, ""), route.IncludeCoreRules)
		if !core || fleetHasCore {
			return r.rulesFiles(r.withRecommended(own))
		}
		wantsCore = true
		return r.rulesFiles(r.withRecommended(own), coreSetup) // One file may have only one default action for a phase.
	})
	if wantsCore {
		shared = append(shared, r.rulesFiles(ifAskedFor(owasp.Rules(r.file)))...)
	}
	return append(http, shared...)
}

func (r *renderer) withRecommended(rules string) string {
	if rest, found := strings.CutPrefix(rules, route.IncludeRecommended); found {
		return placeSettings.ReplaceAllString(r.ModSecurityDefaults, "") + "\n" + rest
	}
	return rules
}

func (r *renderer) rulesFiles(texts ...string) (list directives) {
	for _, text := range slices.DeleteFunc(texts, func(text string) bool { return text == "" }) {
		list = append(list, line("modsecurity_rules_file", r.file(strings.ReplaceAll(text, "\nSec", "\n\nSec"))))
	}
	return list
}

// ifAskedFor has the rules skipped in the locations that lack coreSetup.
func ifAskedFor(rules string) string {
	var text strings.Builder
	for phase := 1; phase <= 5; phase++ {
		fmt.Fprintf(&text, "SecRule &TX:tidegate_core \"@eq 0\" \"id:%d,phase:%d,pass,nolog,skipAfter:END-TIDEGATE-CORE\"\n", owasp.FirstOwnID+phase, phase)
	}
	return text.String() + rules + "\nSecMarker \"END-TIDEGATE-CORE\"\n"
}
