package value

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/dlclark/regexp2"
	"github.com/dlclark/regexp2/syntax"

	"tidegate.dev/tidegate/internal/route"
)

// MaxRegex is the length of the longest regular expression.
const MaxRegex = 4096

// pcreToken finds the places where PCRE's syntax and regexp2's part: quoted runs, escapes and possessive quantifiers.
var pcreToken = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.|[*+?}]\+`)

// CheckRegex finds the problem in a PCRE.
func CheckRegex(pattern string) *Problem {
	const fix = "correct the expression"
	if len(pattern) > MaxRegex {
		return Unusable(pattern, "is longer than 4096 bytes", "split it")
	}
	if HasControl(pattern) {
		return Unusable(pattern, "has a control character", fix)
	}
	unknown := ""
	respelt := pcreToken.ReplaceAllStringFunc(Portable(pattern), func(token string) string {
		switch {
		case token[0] != '\\':
			return token[:1]
		case strings.ContainsRune("QhHKNRVX", rune(token[1])):
			return "x"
		case strings.ContainsRune("FiIjJlLmMOqTuUyY", rune(token[1])):
			unknown = token
		}
		return token
	})
	if unknown != "" {
		return Unusable(pattern, "has the unknown escape "+unknown, fix)
	}
	if _, err := regexp2.Compile(respelt, regexp2.RE2); err != nil {
		complaint := "is not a regular expression"
		if syntaxErr, ok := errors.AsType[*syntax.Error](err); ok && len(syntaxErr.Args) == 0 {
			complaint += ": " + string(syntaxErr.Code)
		}
		return Unusable(pattern, complaint, fix)
	}
	if found := notInPCRE.FindString(skeleton(respelt)); found != "" {
		return Unusable(pattern, "has "+Quote(found)+", which PCRE does not support", fix)
	}
	names := GroupNames(pattern)
	for i, name := range names {
		if slices.Contains(names[:i], name) && !strings.Contains(pattern, "(?J") && !strings.Contains(pattern, "(?|") {
			return Unusable(pattern, "has two groups named "+name, "give one another name")
		}
		// NGINX makes each name a variable of its whole configuration.
		if IsReserved(name) || IsPredefined(name) {
			return Unusable(pattern, "gives a capture group the name of the built-in variable $"+name, "give the group another name")
		}
	}
	return nil
}

var (
	hyphenOfClass = regexp.MustCompile(`(?s)\\[dDsSwW]-\]?|\\.`)
	posixName     = regexp.MustCompile(`^\[:\w+:\]$`)
	// notInPCRE is what only regexp2 takes: a lookbehind of any length, a count above 65535, a group's name with a hyphen
	// or a first digit, and a POSIX name outside a class.
	notInPCRE = regexp.MustCompile(`\(\?<[=!](?:[^()]|\([^()]*\))*(?:\([^()]*)?(?:[*+]|,\})` +
		`|\{(?:\d*,)?(?:\d{6}|[7-9]\d{4}|6[6-9]\d{3})|\(\?P?[<'](?:\d|\w*-)|\[:\w+:\]`)
)

// Portable escapes the hyphen in a class such as [\w-.]. PCRE 1 reads that hyphen as text, and PCRE2 rejects it.
func Portable(pattern string) string {
	if !strings.Contains(pattern, `\`) {
		return pattern
	}
	return route.EscapeOrClass.ReplaceAllStringFunc(pattern, func(class string) string {
		return hyphenOfClass.ReplaceAllStringFunc(class, func(token string) string {
			if len(token) == 3 && token[2] == '-' {
				return token[:2] + `\-`
			}
			return token
		})
	})
}

// skeleton has an "x" for each escape and class, so that every bracket left in it is syntax.
func skeleton(pattern string) string {
	return route.EscapeOrClass.ReplaceAllStringFunc(pattern, func(token string) string {
		if posixName.MatchString(token) {
			return token
		}
		return "x"
	})
}

// AreApart reports whether some groups of a PCRE, given by their sorted numbers, are sure to share no text.
func AreApart(pattern string, groups []int) bool {
	bare := strings.NewReplacer("(?i)", "", "(?:", "\x00", "(?!", "\x00").Replace(skeleton(strings.TrimPrefix(pattern, Bounded(""))))
	if len(slices.Compact(slices.Clone(groups))) < len(groups) || strings.Contains(bare, "(?") || strings.Contains(bare, "(*") || strings.Contains(pattern, `\Q`) {
		return false
	}
	var open []bool // For each open bracket, whether it is one of the groups.
	number := 0
	for _, c := range bare {
		switch {
		case c == 0:
			open = append(open, false)
		case c == '(':
			number++
			wanted := slices.Contains(groups, number)
			if wanted && slices.Contains(open, true) {
				return false
			}
			open = append(open, wanted)
		case c == ')' && len(open) > 0:
			open = open[:len(open)-1]
		}
	}
	return true
}

var groupName = regexp.MustCompile(`\(\?(?:P?<|\\?')(\w+)`)

// GroupNames lists the named groups of a PCRE, in lower case.
func GroupNames(pattern string) []string {
	var names []string
	for _, match := range groupName.FindAllStringSubmatch(pattern, -1) {
		names = append(names, strings.ToLower(match[1]))
	}
	return names
}

// CheckGroups finds a group that would take the place of one of the fleet's variables, for all hosts.
func CheckGroups(text string, fleets Variables) *Problem {
	for _, name := range GroupNames(text) {
		if fleets.Has(name) {
			return Unusable(name, "is a variable that the fleet defines, and cannot name a capture group", "give the group another name")
		}
	}
	return nil
}

// Bounded limits a PCRE to 200,000 steps, a few milliseconds, against catastrophic backtracking. The default is fifty times
// that.
func Bounded(pattern string) string { return "(*LIMIT_MATCH=200000)" + Portable(pattern) }

// LooksLikeRegex reports whether a path has a character that plain paths hardly ever have.
func LooksLikeRegex(path string) bool { return strings.ContainsAny(path, `\^$*+?()[]{}|`) }
