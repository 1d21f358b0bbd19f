package snippet

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/internal/translate/value"
)

var modSecurityDirectives = sets.New(strings.Fields(strings.ToLower(`
	SecAction SecArgumentSeparator SecArgumentsLimit SecAuditEngine SecAuditLogFormat SecAuditLogParts
	SecAuditLogRelevantStatus SecCollectionTimeout SecComponentSignature SecDefaultAction SecMarker SecPcreMatchLimit
	SecPcreMatchLimitRecursion SecRequestBodyAccess SecRequestBodyJsonDepthLimit SecRequestBodyLimit
	SecRequestBodyLimitAction SecRequestBodyNoFilesLimit SecResponseBodyAccess SecResponseBodyLimit
	SecResponseBodyLimitAction SecResponseBodyMimeType SecResponseBodyMimeTypesClear SecRule SecRuleEngine
	SecRuleRemoveById SecRuleRemoveByMsg SecRuleRemoveByTag SecRuleUpdateActionById SecRuleUpdateTargetById
	SecRuleUpdateTargetByMsg SecRuleUpdateTargetByTag SecStatusEngine SecWebAppId`))...)

var (
	// reaching finds what opens a file, a program, a connection or the environment. It looks at every place in a line,
	// since ModSecurity needs no line break between directives.
	reaching = regexp.MustCompile(`(?i)include[\s"']|@(?:\w+FromFile|pmf|ipMatchF|inspectFile|validate(?:DTD|Schema)|fuzzyHash|rbl|geoLookup|gsbLookup)|` +
		`(?:exec|setenv)\s*:|[\s|&!{"']ENV\b|Sec(?:RuleScript|Remote\w+|\w+Dir\w*|\w+Log2?[\s"']|AuditLogType|GeoLookupDb|GsbLookupDb|UnicodeMapFile|XmlExternalEntity|UploadKeepFiles|TmpSaveUploadedFiles)`)
	harmlessLog = regexp.MustCompile(`(?i)^(?:SecAuditLog\s+/dev/std(?:out|err)|SecAuditLogType\s+Serial)$`)
	// These are the two files that ingress-nginx's manual tells users to include.
	coreRules   = regexp.MustCompile(`(?i)^Include\s+/etc/nginx/owasp-modsecurity-crs/nginx-modsecurity\.conf$`)
	recommended = regexp.MustCompile(`(?i)^Include\s+/etc/nginx/modsecurity/modsecurity\.conf$`)
	continued   = regexp.MustCompile(`\\[ \t]*\r?\n`)
)

// ModSecurity checks rules, and returns them a directive to a line. core says that they include the Core Rule Set.
func ModSecurity(text string) (rules string, core bool, invalid *value.Problem) {
	if invalid := checkText(text); invalid != nil {
		return "", false, invalid
	}
	var out strings.Builder
	// ingress-nginx puts the rules between single quotes, so its users write them with NGINX's escapes.
	for line := range strings.Lines(continued.ReplaceAllString(unescape.Replace(text), "")) {
		line = strings.TrimSpace(line)
		switch {
		case line == "" || line[0] == '#' || recommended.MatchString(line):
			continue
		case coreRules.MatchString(line):
			core = true
			continue
		case harmlessLog.MatchString(line):
		case reaching.MatchString(line):
			return "", false, refusal(value.Quote(strings.Trim(reaching.FindString(line), " \t\"'"))+" would reach the proxy's files, programs or environment", "remove it")
		case !modSecurityDirectives.Has(strings.ToLower(strings.Fields(line)[0])):
			return "", false, notAllowed(strings.Fields(line)[0])
		case len(line) > maxWord || value.HasControl(line) || strings.HasSuffix(line, `\`):
			return "", false, value.Unusable(line, "is not one rule of up to 4000 bytes", "correct or split it")
		}
		out.WriteString(line + "\n")
	}
	return out.String(), core, nil
}
