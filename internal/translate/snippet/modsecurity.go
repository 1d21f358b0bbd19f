package snippet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

func lowerSet(names string) sets.Set[string] {
	return sets.New(strings.Fields(strings.ToLower(names))...)
}

const reachingActions = `@(?:\w+FromFile|pmf|ipMatchF|inspectFile|validate(?:DTD|Schema)|fuzzyHash|rbl|geoLookup|gsbLookup)|(?:exec|setenv)\s*:`

var (
	modSecurityDirectives = lowerSet(`
		SecAction SecArgumentSeparator SecArgumentsLimit SecAuditEngine SecAuditLogFormat SecAuditLogParts
		SecAuditLogRelevantStatus SecCollectionTimeout SecComponentSignature SecCookieFormat SecDefaultAction SecMarker
		SecPcreMatchLimit SecPcreMatchLimitRecursion SecRequestBodyAccess SecRequestBodyInMemoryLimit SecRequestBodyJsonDepthLimit
		SecRequestBodyLimit SecRequestBodyLimitAction SecRequestBodyNoFilesLimit SecResponseBodyAccess SecResponseBodyLimit
		SecResponseBodyLimitAction SecResponseBodyMimeType SecResponseBodyMimeTypesClear SecRule SecRuleEngine
		SecRuleRemoveById SecRuleRemoveByMsg SecRuleRemoveByTag SecRuleUpdateActionById SecRuleUpdateTargetById
		SecRuleUpdateTargetByMsg SecRuleUpdateTargetByTag SecUploadFileLimit SecWebAppId`)
	// places say where ModSecurity keeps things, which the proxy decides.
	places = lowerSet(`
		SecAuditLog SecAuditLog2 SecAuditLogDirMode SecAuditLogFileMode SecAuditLogStorageDir SecAuditLogType SecDataDir
		SecDebugLog SecDebugLogLevel SecStatusEngine SecTmpDir SecUnicodeMapFile SecUploadDir SecUploadFileMode`)

	// reaching finds what opens a file, a program, a connection or the environment. It looks at every place in a directive,
	// since ModSecurity may find another there.
	reaching = regexp.MustCompile(`(?i)include[\s"']|[\s|&!{"']ENV\b|` + reachingActions + `|` +
		`Sec(?:RuleScript|Remote\w+|\w+Dir\w*|\w+Log2?[\s"']|AuditLogType|GeoLookupDb|GsbLookupDb|UnicodeMapFile|XmlExternalEntity|UploadKeepFiles|TmpSaveUploadedFiles)`)
	// plainRule has quotes that ModSecurity can read in only one way. Between them a word is text, but for reachingInQuotes.
	plainRule        = regexp.MustCompile(`(?i)^(SecAction|SecRule\s+[\w:|!&.-]+)((?:\s+"[^"]*[^"\\]"){1,2})$`)
	reachingInQuotes = regexp.MustCompile(`(?i)[{;]\s*ENV\b|` + reachingActions)
	turnedOff        = regexp.MustCompile(`(?i)^Sec(XmlExternalEntity|UploadKeepFiles|TmpSaveUploadedFiles)\s+"?Off"?$`)
	continued        = regexp.MustCompile(`\\[ \t]*\r?\n$`)
	// Of comments, only a rule that is commented out goes on after a backslash.
	comment, disabledRule = regexp.MustCompile(`^\s*#`), regexp.MustCompile(`(?i)^\s*#\s*Sec(Rule|Action)\b`)
	ruleWord              = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|\S)+`)
	// runs finds the directives whose order counts.
	runs = regexp.MustCompile(`(?i)^Sec(Rule|Action|Marker)\s`)
)

// reached gives the words with which a directive would reach beyond the request, if any.
func reached(line string) string {
	if parts := plainRule.FindStringSubmatch(line); parts != nil {
		return cmp.Or(reaching.FindString(parts[1]+" "), reachingInQuotes.FindString(parts[2]))
	}
	return reaching.FindString(line)
}

// joined has no line that continues another.
func joined(text string) string {
	var whole strings.Builder
	continues := false
	for line := range strings.Lines(text) {
		if continues || !comment.MatchString(line) || disabledRule.MatchString(line) {
			continues = continued.MatchString(line)
			whole.WriteString(continued.ReplaceAllString(line, ""))
		}
	}
	return whole.String()
}

// statements parts a text into ModSecurity's directives, which need no line break between them.
func statements(text string) (list []string) {
	for line := range strings.Lines(joined(text)) {
		start, end := -1, -1
		for _, at := range ruleWord.FindAllStringIndex(line, -1) {
			word := strings.ToLower(line[at[0]:at[1]])
			if word[0] == '#' {
				break
			}
			if start >= 0 && (word == "include" || modSecurityDirectives.Has(word) || places.Has(word)) {
				list, start = append(list, line[start:end]), -1
			}
			end = at[1]
			if start < 0 {
				start = at[0]
			}
		}
		if start >= 0 {
			list = append(list, line[start:end])
		}
	}
	return list
}

// ModSecurity checks a modsecurity-snippet, and returns it as route.ModSecurity has its rules. core adds the Core Rule Set.
func (s Scope) ModSecurity(text string, core bool) (string, *value.Problem) {
	if invalid := checkText(text); invalid != nil {
		return "", invalid
	}
	// ingress-nginx puts the rules between single quotes, so its users write them with NGINX's escapes.
	text = unescape.Replace(text)
	if core {
		text += "\n\nInclude " + allCoreRules
	}
	return s.rules(text)
}

func (s Scope) rules(text string) (string, *value.Problem) {
	var before, after []string
	var included includes
	for _, line := range statements(text) {
		line = strings.TrimSpace(line)
		if line == "" { // Such as a no-break space.
			continue
		}
		name := strings.Fields(line)[0]
		var invalid *value.Problem
		switch lower := strings.ToLower(name); {
		case lower == "include":
			had := included.recommended
			if invalid = included.add(strings.Trim(line[len(name):], " \t\"'")); included.recommended && !had {
				s.warnOverridden(before)
			}
		case lower == "secdebuglog":
			s.warn(problem.Same, "no debug log is written", "remove SecDebugLog, and read the audit log in the pods' output")
		case places.Has(lower), turnedOff.MatchString(line):
		case reached(line) != "":
			invalid = rejection(value.Quote(strings.Trim(reached(line), " \t\"'"))+" would access the proxy's files, programs or environment", "remove it")
		case !modSecurityDirectives.Has(lower):
			invalid = notAllowed(name)
		case len(line) > maxWord || value.HasControl(line) || strings.HasSuffix(line, `\`):
			invalid = value.Unusable(line, "is not one rule of up to 4000 bytes", "correct or split it")
		case included.files != nil && runs.MatchString(line):
			after, invalid = append(after, line+"\n"), s.fitsCoreRules(line)
		default:
			before, invalid = append(before, line+"\n"), s.fitsCoreRules(line)
		}
		if invalid != nil {
			return "", invalid
		}
	}
	return s.arrange(included, before, after)
}

// arrange leaves out what the fleet has included, since ModSecurity takes no rule twice.
func (s Scope) arrange(included includes, before, after []string) (string, *value.Problem) {
	if included.recommended && !strings.Contains(s.FleetRules, route.IncludeRecommended) {
		before = slices.Insert(before, 0, route.IncludeRecommended)
	}
	var core []string
	if included.files != nil && !strings.Contains(s.FleetRules, route.IncludeCoreRules) {
		core = append(included.removals(), route.IncludeCoreRules)
	}
	if invalid := s.checkRemoved(included, core, slices.Concat(before, after)); invalid != nil {
		return "", invalid
	}
	if s.ownsCoreRules {
		return strings.Join(slices.Concat(before, core, after), ""), nil
	}
	return strings.Join(slices.Concat(before, after, core), ""), s.checkMovedUp(after)
}

// FleetModSecurity is ModSecurity for the fleet's own snippet, whose rules may follow the Core Rule Set.
func (s Scope) FleetModSecurity(text string, core bool) (string, *value.Problem) {
	s.ownsCoreRules = true
	return s.ModSecurity(text, core)
}

var recommendedSetting = regexp.MustCompile(`(?i)^Sec(RuleEngine|(Request|Response)Body(Access|\w*Limit\w*))\b`)

func (s Scope) warnOverridden(before []string) {
	for _, line := range before {
		if name := recommendedSetting.FindString(line); name != "" {
			s.warn(problem.Differs, name+" takes effect here, whereas on ingress-nginx the modsecurity.conf included after it overrides it", "put the Include first")
		}
	}
}
