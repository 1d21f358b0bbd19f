package route

import (
	"regexp"
	"strings"
)

var (
	literalStart = regexp.MustCompile(`^(?:[A-Za-z0-9/_~@:,=-]|\\[./-])*`)
	// EscapeOrClass matches the parts of a PCRE in which a bracket or a "|" is plain text.
	EscapeOrClass = regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]`)
	// hidesBrackets finds a quoted run, a comment, a verb or a mode in which "#" starts a comment.
	hidesBrackets = regexp.MustCompile(`\\[Qc]|\(\?#|\(\*|\(\?[\^a-zA-Z-]*x`)
)

// Lead is the text, in lower case, with which every path that a regex takes must begin. The regex need not be valid.
func Lead(pattern string) string {
	if strings.Contains(pattern, "|") && (hidesBrackets.MatchString(pattern) || hasOuterChoice(pattern)) {
		return ""
	}
	written := literalStart.FindString(pattern)
	text, rest := strings.ReplaceAll(written, `\`, ""), pattern[len(written):]
	// The last letter may be optional, even across something that matches nothing, such as "\E" or a comment.
	if text != "" && rest != "" && (strings.ContainsAny(rest[:1], "?*{") || strings.HasPrefix(rest, `\E`) || hidesBrackets.MatchString(rest)) {
		text = text[:len(text)-1]
	}
	return strings.ToLower(text)
}

func hasOuterChoice(pattern string) bool {
	depth := 0
	for _, c := range EscapeOrClass.ReplaceAllString(pattern, "") {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == '|' && depth <= 0:
			return true
		}
	}
	return false
}
