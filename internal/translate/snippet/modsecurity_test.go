package snippet_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
)

const (
	includeCore        = "Include /etc/nginx/owasp-modsecurity-crs/nginx-modsecurity.conf\n"
	includeSome        = "Include /etc/nginx/owasp-modsecurity-crs/rules/REQUEST-942-*.conf\n"
	includeRecommended = "Include " + snippet.RecommendedFile + "\n"
)

func TestRulesBecomeOneDirectiveToALine(t *testing.T) {
	rules, invalid := snippet.Scope{}.ModSecurity("# block\r\n"+includeCore+`
		SecRuleEngine On SecAuditLog /dev/stdout SecAuditEngine On # all of them
		SecRule ARGS "@rx a\d SecRule" \
"id:1,deny,msg:\'no\'"`+"\r\n"+includeRecommended, false)
	want := route.IncludeRecommended + "SecRuleEngine On\nSecAuditEngine On\nSecRule ARGS \"@rx a\\d SecRule\" \"id:1,deny,msg:'no'\"\n" + route.IncludeCoreRules
	if rules != want || invalid != nil {
		t.Errorf("got %q, %v", rules, invalid)
	}
	if rules, _ := (snippet.Scope{FleetRules: want}).ModSecurity(includeRecommended+includeCore, true); rules != "" {
		t.Errorf("what the fleet has was included again: %q", rules)
	}
}

func TestRulesThatOnlyLookAsIfTheyReachedOrContinued(t *testing.T) {
	for _, rule := range []string{
		`SecRule REQUEST_URI "@rx \.(git|env|htaccess)" "id:1,deny"`, `SecRule REQUEST_URI "@beginsWith /wp-admin/include" "id:1,deny"`,
		`SecRule &ARGS:token "@eq 0" "id:1,deny,msg:'must include token'"`,
	} {
		text := "# C:\\\n" + rule + "\n#SecRule ARGS a \\\n  id:2\n"
		if rules, invalid := (snippet.Scope{}).ModSecurity(text, false); rules != rule+"\n" || invalid != nil {
			t.Errorf("%s: got %q, %v", rule, rules, invalid)
		}
	}
}

func TestAnIngressCannotIncludeWhatTheFleetHasLeftOut(t *testing.T) {
	fleets, _ := snippet.Scope{}.FleetModSecurity("SecRuleRemoveById 942000-942999", true)
	if _, invalid := (snippet.Scope{FleetRules: fleets}).ModSecurity("", true); invalid != nil {
		t.Errorf("an exclusion counts as left out: %v", invalid)
	}
	fleets, _ = snippet.Scope{}.FleetModSecurity(includeSome, false)
	for text, refused := range map[string]bool{includeSome: false, includeCore: true, `SecAction "id:941999,pass"`: true} {
		if _, invalid := (snippet.Scope{FleetRules: fleets}).ModSecurity(text, false); (invalid != nil) != refused {
			t.Errorf("%s: got %v", text, invalid)
		}
	}
}

func TestRulesThatAreRefused(t *testing.T) {
	for _, text := range []string{
		`Include /etc/passwd`, `SecRuleEngine On include /etc/passwd`, "SecRuleEngine On Inc\\\nlude /x", `Include core`,
		`Include /etc/nginx/owasp-modsecurity-crs/../../passwd`, `Include /etc/nginx/owasp-modsecurity-crs/rules/REQUEST-910-IP-REPUTATION.conf`,
		`SecRule ARGS "@pmFromFile /etc/passwd" id:1`, `SecRule ARGS "@PMF x" id:1`, `SecRuleEngine "On SecDebugLog /tmp/x"`,
		`SecRule FILES_TMPNAMES "@inspectFile /bin/sh" id:1`, `SecAction "id:1,exec:/x.lua"`, `SecRule ENV:HOME "." id:1`,
		`SecAction "id:1,msg:%{ENV.HOME}"`, `SecRemoteRules key https://rules.test`, `SecXmlExternalEntity On`,
		`SecRule ARGS "a\\" Include /x "id:1"`, `SecRule ARGS:/x "a/ Include /x" "id:1"`, `SecRule ARGS|ENV "a" "id:1"`, `SecRule ARGS "@streq %{env.HOME}" "id:1"`,
		`SecAction "id:0942100,pass"`, `SecRule ARGS "a" "id:2147483601"`, includeSome + `SecRule ARGS "a" "id:920999,deny"`,
		`SecAction "id:942100,pass"`, includeCore + `SecRule TX:blocking_inbound_anomaly_score "@ge 3" "id:1,phase:2,deny"`,
	} {
		if _, invalid := (snippet.Scope{}).ModSecurity(text, false); invalid == nil {
			t.Errorf("%s is allowed", text)
		}
	}
}

func TestRulesThatAreReported(t *testing.T) {
	for text, want := range map[string]string{
		`SecAction "id:1,setvar:tx.paranoia_level=3"`:                                  "write tx.blocking_paranoia_level",
		`SecAction "id:1,setvar:TX.crs_exclusions_wordpress=1"`:                        "plugin",
		`SecAction "id:1,setvar:tx.block_spammer_ip=1"`:                                "denylist-source-range",
		`SecRuleRemoveById 920350 932100`:                                              "has no rule 932100",
		`SecRule REQUEST_URI "^/a" "id:1,ctl:ruleRemoveTargetById=932110;ARGS:a"`:      "has no rule 932110",
		"SecRuleEngine On\n" + includeRecommended:                                      "put the Include first",
		includeCore + `SecAction "id:1,setvar:tx.blocking_paranoia_level=2"`:           "put it before the Include",
		`SecAction "id:1,setvar:tx.blocking_paranoia_level=2"` + "\n" + includeCore:    "",
		`SecAction "id:1,setvar:tx.inbound_anomaly_score_threshold=9"`:                 "",
		`SecRuleRemoveById 920350 942000-942999 200002 SecAuditLog /var/log/audit.log`: "",
	} {
		values := table.New("%s").Read(object.Ref{}, nil, nil)
		_, invalid := snippet.Scope{}.Reporting(values, "rules").ModSecurity(text, false)
		if got := fmt.Sprint(values.Problems); invalid != nil || !strings.Contains(got, want) || want == "" && values.Problems != nil {
			t.Errorf("%s: got %s %v, want %q", text, got, invalid, want)
		}
	}
}

func FuzzModSecurity(f *testing.F) {
	f.Add("SecRuleEngine On SecDebugLog /x\nSecRule ARGS \"@rx a\" \\\n \"id:1,msg:\\'a\\'\"\n" + includeCore)
	f.Add("\v\n\u00a0\n\u00a0SecRuleEngine On")
	f.Fuzz(func(t *testing.T, text string) {
		rules, _ := snippet.Scope{}.ModSecurity(text, false)
		rules = strings.TrimSuffix(strings.TrimPrefix(rules, route.IncludeRecommended), route.IncludeCoreRules)
		for line := range strings.Lines(strings.ToLower(strings.ReplaceAll(rules, "# left out\n", ""))) {
			bare := regexp.MustCompile(`"[^"]*[^"\\]"`).ReplaceAllString(line, "")
			if !strings.HasPrefix(line, "sec") || strings.Contains(bare, "include ") || strings.Contains(bare, "secdebuglog ") || strings.HasSuffix(line, "\\\n") {
				t.Errorf("%q passed", line)
			}
		}
	})
}
