package route

import (
	"net/http"
	"regexp"
	"strings"
)

// Matcher reports whether a PCRE matches somewhere in a text.
type Matcher func(pattern, text string) bool

// unclear takes a request that two routes claim, where neither has all the guards of the other.
var unclear = &Route{Path: "/", Match: Prefix, Refuse: http.StatusBadRequest}

// Find chooses the route for a decoded and normalised path, as the Lua router does: the Exact route, then the first
// Regex route that matches, then the longest Prefix. addSlash means that the route is the path's with a final slash, and
// that the answer is a 301 to that. The route is nil if none takes the path.
func (h *Host) Find(path string, matches Matcher) (found *Route, addSlash bool) {
	return h.find(path, false, matches)
}

// find takes the route with more guards, among those that differ only in case.
func (h *Host) find(path string, anyCase bool, matches Matcher) (found *Route, addSlash bool) {
	var exact, longest, slashed *Route
	for i := range h.Routes {
		r := &h.Routes[i]
		switch {
		case r.Match == Regex:
		case r.Match == Exact && Written{r.Path, Exact}.takes(path, anyCase):
			if exact == nil || len(r.Guards) > len(exact.Guards) {
				exact = r
			}
		case r.Path == path+"/" && !anyCase:
			if slashed == nil || r.Match == Exact {
				slashed = r
			}
		case r.Match == Prefix && Written{r.Path, Prefix}.takes(path, anyCase):
			if longest == nil || len(r.Path) > len(longest.Path) || len(r.Path) == len(longest.Path) && len(r.Guards) > len(longest.Guards) {
				longest = r
			}
		}
	}
	if exact != nil {
		return exact, false
	}
	if r := h.byRegex(path, anyCase, matches); r != nil {
		return r, false
	}
	if slashed != nil && (longest == nil || longest.Path != path) {
		return slashed, true
	}
	return longest, false
}

// byRegex gives the first route that matches, unless that takes the request from a route with further guards to which the
// paths lead as they were written: an Exact one, or else the one that spells out the most of the path.
func (h *Host) byRegex(path string, anyCase bool, matches Matcher) *Route {
	var first, meant *Route
	for i := range h.Routes {
		r := &h.Routes[i]
		if r.Match != Regex {
			continue
		}
		wide := matches("(?i)^"+r.Path, path)
		if wide && first == nil {
			first = r
		}
		if r.Written == nil && wide || r.Written != nil && r.Written.takes(path, anyCase) {
			if meant == nil || !meant.Written.isExact() && (r.Written.isExact() || r.reach() > meant.reach()) {
				meant = r
			}
		}
	}
	switch {
	case first == nil:
		return meant
	case meant == nil || first.Guards.Cover(meant.Guards):
		return first
	case meant.Guards.Cover(first.Guards):
		return meant
	}
	return unclear
}

// reach is the length of the plain text with which the route's paths begin.
func (r *Route) reach() int {
	switch {
	case r.Written != nil:
		return len(r.Written.Path)
	case r.Match == Regex:
		return len(Lead(r.Path))
	}
	return len(r.Path)
}

func (w *Written) isExact() bool { return w != nil && w.Match == Exact }

func (w Written) takes(path string, anyCase bool) bool {
	if anyCase {
		w.Path, path = lowerASCII(w.Path), lowerASCII(path)
	}
	rest, ok := strings.CutPrefix(path, w.Path)
	return ok && (rest == "" || w.Match == Prefix && (rest[0] == '/' || strings.HasSuffix(w.Path, "/")))
}

func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

var (
	literalStart  = regexp.MustCompile(`^(?:[A-Za-z0-9/_~@:,=-]|\\[./-])*`)
	escapeOrClass = regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]`)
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
	for _, c := range escapeOrClass.ReplaceAllString(pattern, "") {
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
