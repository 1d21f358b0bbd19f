package snippet

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/owasp"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// The files of ingress-nginx's image that rules may include.
const (
	RecommendedFile = "/etc/nginx/modsecurity/modsecurity.conf"
	coreFolder      = "/etc/nginx/owasp-modsecurity-crs/"
	allCoreRules    = coreFolder + "nginx-modsecurity.conf"
)

// withoutRules are the files of the rule set that hold only its set-up, which always comes with it, or comments.
var withoutRules = []string{"crs-setup.conf", "rules/REQUEST-900-EXCLUSION-RULES-BEFORE-CRS.conf", "rules/RESPONSE-999-EXCLUSION-RULES-AFTER-CRS.conf"}

// includes is what a snippet has included.
type includes struct {
	recommended bool
	// files are among owasp.Files.
	files []string
}

func (in *includes) add(pattern string) *value.Problem {
	pattern = path.Clean(pattern)
	if pattern == RecommendedFile {
		in.recommended = true
		return nil
	}
	names := func(file string) bool {
		matches, _ := path.Match(pattern, coreFolder+file) // A malformed pattern names no file.
		return matches
	}
	found := slices.DeleteFunc(slices.Clone(owasp.Files()), func(file string) bool { return !names("rules/"+file) && !names(path.Base(allCoreRules)) })
	switch {
	case len(found) > 0:
		in.files = append(in.files, found...)
	case slices.ContainsFunc(withoutRules, names):
	case strings.HasPrefix(pattern, coreFolder):
		return value.Unusable(path.Base(pattern), "is not a file of Core Rule Set 4", "include "+allCoreRules+", and put your own rules into the snippet")
	default:
		return rejection(`"Include" of `+value.Quote(pattern)+" would access the proxy's files", "put its rules into the snippet")
	}
	return nil
}

// removals turn off the files that are not included. The proxy loads all of them, once.
func (in *includes) removals() (lines []string) {
	for _, file := range owasp.Files() {
		if !slices.Contains(in.files, file) {
			lines = append(lines, removal(file))
		}
	}
	return lines
}

// removal has a comment, which sets it apart from a removal that somebody wrote.
func removal(file string) string { return "# left out\nSecRuleRemoveById " + owasp.IDs(file) + "\n" }

// checkRemoved rejects a rule that would be turned off with the files that are left out, by this snippet or by the fleet's.
func (s Scope) checkRemoved(included includes, removals, rules []string) *value.Problem {
	for _, file := range owasp.Files() {
		byFleet := strings.Contains(s.FleetRules, removal(file))
		if byFleet && slices.Contains(included.files, file) {
			return rejection("the fleet loads the Core Rule Set without "+file, "include it in the fleet's modsecurity-snippet, or remove it here")
		}
		if !byFleet && !slices.Contains(removals, removal(file)) {
			continue
		}
		for _, id := range ownIDs(rules...) {
			if len(id) == 6 && strings.HasPrefix(owasp.IDs(file), id[:3]) {
				return rejection("the id "+id+" is in the id range of "+file+", which is not included", "give the rule an id below 100000")
			}
		}
	}
	return nil
}

func ownIDs(rules ...string) (ids []string) {
	for _, line := range slices.DeleteFunc(slices.Clone(rules), func(line string) bool { return !runs.MatchString(line) }) {
		for _, match := range ownID.FindAllStringSubmatch(line, -1) {
			ids = append(ids, strings.TrimLeft(match[1], "0"))
		}
	}
	return ids
}

// version3 has the variables of Core Rule Set 3 that version 4 does not read, and what to do instead.
var version3 = map[string]string{
	`paranoia_level`:            "write tx.blocking_paranoia_level",
	`executing_paranoia_level`:  "write tx.detection_paranoia_level",
	`blocking_early`:            "write tx.early_blocking",
	`restricted_headers`:        "write tx.restricted_headers_basic",
	`inbound_anomaly_score`:     "write tx.blocking_inbound_anomaly_score",
	`outbound_anomaly_score`:    "write tx.blocking_outbound_anomaly_score",
	`anomaly_score_pl\d`:        "write tx.inbound_anomaly_score_pl1, or that of another level",
	`crs_exclusions_\w+`:        "put the rules of that application's plugin into the snippet",
	`dos_\w+|static_extensions`: "use the annotation limit-rps",
	`do_reput_block|reput_block_duration|block_(search|suspicious|harvester|spammer)_ip|high_risk_country_codes`: "use denylist-source-range, or the GeoIP2 variables",
}

var (
	oldNames    = slices.Sorted(maps.Keys(version3))
	oldVariable = regexp.MustCompile(`(?i)\btx[.:](?:` + strings.Join(groups(oldNames), "|") + `)\b`)
	ownID       = regexp.MustCompile(`(?i)[",\s]id\s*:\s*'?(\d+)`)
	// exclusion finds the ids that a directive or an action names, and coreID one that is no end of a range.
	exclusion = regexp.MustCompile(`(?i)rule(?:Remove|Update)\w*ById[\s=]+((?:[\d\s-]|"\d[\d\s-]*")+)`)
	coreID    = regexp.MustCompile(`^9(0[1-9]|[1-8]\d)\d{3}$`)
)

// groups makes one group of each pattern.
func groups(patterns []string) (list []string) {
	for _, pattern := range patterns {
		list = append(list, "("+strings.ReplaceAll(pattern, "(", "(?:")+")")
	}
	return list
}

// fitsCoreRules warns of variables and ids that only Core Rule Set 3 has. It rejects an id of the rule set even where that is
// off, since another Ingress can have it loaded.
func (s Scope) fitsCoreRules(line string) *value.Problem {
	for _, id := range ownIDs(line) {
		if owasp.Has(id) {
			return rejection("the id "+id+" is already used by the Core Rule Set", "give the rule an id below 100000")
		}
	}
	for _, match := range oldVariable.FindAllStringSubmatch(line, -1) {
		name := oldNames[slices.IndexFunc(match[1:], func(group string) bool { return group != "" })]
		s.warn(problem.Same, match[0]+" belongs to Core Rule Set 3, and version 4 ignores it", version3[name])
	}
	for _, match := range exclusion.FindAllStringSubmatch(line, -1) {
		for id := range strings.FieldsSeq(strings.ReplaceAll(match[1], `"`, " ")) {
			if coreID.MatchString(id) && !owasp.Has(id) {
				s.warn(problem.Same, "Core Rule Set 4 has no rule "+id+", so excluding it does nothing", "look up the id of the matching rule in the audit log")
			}
		}
	}
	return nil
}

var (
	readsScore = regexp.MustCompile(`(?i)^SecRule\s+\S*TX:\S*_score`)
	latePhase  = regexp.MustCompile(`(?i)phase\s*:\s*'?([345]|response|logging)`)
	setsPolicy = regexp.MustCompile(`(?i)setvar\s*:\s*'?(tx\.\w*(paranoia|allowed_|restricted_)\w*)`)
)

// checkMovedUp checks the rules that follow an Include of the rule set. The rule set is loaded once for all, so they run before
// it.
func (s Scope) checkMovedUp(rules []string) *value.Problem {
	for _, line := range rules {
		if readsScore.MatchString(line) && !latePhase.MatchString(line) {
			return rejection("a rule reads an anomaly score, and would run before the Core Rule Set has counted it",
				"set tx.inbound_anomaly_score_threshold instead, or move the rule to the fleet's modsecurity-snippet")
		}
		if match := setsPolicy.FindStringSubmatch(line); match != nil {
			s.warn(problem.Differs, match[1]+" takes effect here, whereas on ingress-nginx it is set too late for most rules", "put it before the Include")
		}
	}
	return nil
}
