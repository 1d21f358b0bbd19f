package conf

import (
	"cmp"
	"path"
	"regexp"
	"strings"
)

// placeSettings are the recommended settings that name a place, or that call out.
var placeSettings = regexp.MustCompile(`(?m)^Sec(AuditEngine|AuditLog|TmpDir|DataDir|UnicodeMapFile|StatusEngine)\s.*$`)

func (r *renderer) modSecurity(p *Profile) directives {
	m := cmp.Or(p.ModSecurity, r.settings.ModSecurity)
	if m == nil {
		return nil
	}
	rules := words(
		placeSettings.ReplaceAllString(r.ModSecurityDefaults, ""),
		// An audit log holds whole requests, passwords included, so it stays off until a rule asks for it.
		"SecAuditEngine Off",
		"SecAuditLog "+accessLogPipe,
		"SecTmpDir "+r.Temp,
		"SecDataDir "+r.Temp,
		"SecUnicodeMapFile "+path.Join(r.Root, "etc/nginx/unicode.mapping")+" 20127",
		m.Rules,
	)
	if m.CoreRules {
		rules = append(rules,
			"Include "+path.Join(r.Root, "etc/modsecurity/crs/crs-setup.conf"),
			"Include "+path.Join(r.Root, "usr/share/modsecurity-crs/rules/*.conf"))
	}
	list := directives{line("modsecurity", "on"), line("modsecurity_rules_file", r.file(strings.Join(rules, "\n")+"\n"))}
	if m.TransactionID != "" {
		list = append(list, line("modsecurity_transaction_id", m.TransactionID))
	}
	return list
}
