package gateway

import (
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// span is the paths that a rule may take, by the text with which they begin.
type span struct {
	text string
	// pattern is a regex rule's, and unconditional says that the rule asks for nothing else.
	pattern       string
	unconditional bool
	// whole says that the rule takes all of those paths. loose says that they may be in any case, and need no slash after the text.
	exact, whole, loose bool
}

func spanOf(r *route.Rule) span {
	s := span{text: r.Path, exact: r.Type == route.Exact, whole: len(r.Within)+len(r.Conditions) == 0}
	if r.Type != route.Regex {
		return s
	}
	s.text, s.loose, s.pattern, s.unconditional = route.Lead(r.Path), true, r.Path, s.whole
	s.whole = s.whole && strings.EqualFold(s.text, strings.ReplaceAll(r.Path, `\`, ""))
	if r.Written != nil { // The rest of what it matches, it takes from no guard.
		return span{text: r.Written.Path, exact: r.Written.Type == route.Exact, whole: s.whole}
	}
	return s
}

// reaches reports whether the other's text is among the span's paths.
func (s span) reaches(other span) bool {
	text, within := s.text, other.text
	if s.loose || other.loose {
		text, within = strings.ToLower(text), strings.ToLower(within)
	}
	rest, ok := strings.CutPrefix(within, text)
	return ok && (rest == "" || !s.exact && (s.loose || rest[0] == '/' || strings.HasSuffix(text, "/")))
}

func (s span) meets(other span) bool { return s.reaches(other) || other.reaches(s) }

func (s span) holds(other span) bool {
	return s.unconditional && s.pattern == other.pattern || s.whole && s.reaches(other) && (!s.exact || other.exact)
}

func (s span) beats(other span) bool {
	return !other.exact && (s.exact || len(s.text) > len(other.text))
}
