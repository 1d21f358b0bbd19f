package route

import (
	"net/http"
	"slices"
	"strings"
)

// Request is what rules are matched against.
type Request struct {
	// Target is the path as the client sent it, with its query, and Path that path decoded and normalised.
	Target, Path string
	// Part gives what a condition tests, and whether the request has it.
	Part func(on Subject, name string) (string, bool)
	// Matches reports whether a PCRE matches somewhere in a text.
	Matches func(pattern, text string) bool
}

// Meets reports whether the request meets all the conditions.
func (q Request) Meets(conditions ...Condition) bool {
	return !slices.ContainsFunc(conditions, func(c Condition) bool {
		value, present := q.Part(c.On, c.Name)
		return !present || c.Pattern == "" && value != c.Value || c.Pattern != "" && !q.Matches(c.Pattern, value)
	})
}

// fits reports whether a reading of the request has all that a rule asks for besides its Path.
func (q Request) fits(r *Rule, path string, anyCase bool) bool {
	flags := ""
	if anyCase {
		flags = "(?i)"
	}
	return q.Meets(r.Conditions...) && !slices.ContainsFunc(r.Within, func(pattern string) bool { return !q.Matches(flags+pattern, path) })
}

// unclear rejects a request that two rules claim, where neither has all the guards of the other.
var unclear = &Rule{Match: Everything, Respond: &Response{Status: http.StatusBadRequest}}

// reader is who reads a path.
type reader int

const (
	proxy reader = iota
	// A backend knows nothing of implied rules.
	backend
	backendInAnyCase
)

// Find gives the first rule that matches, or nil. rules.lua does the same through an index.
func (h *Host) Find(q Request) *Rule { return h.find(q, q.Path, proxy) }

// find gives the first rule that matches, but keeps a regex from taking a request away from a rule with further guards. The
// rule that was meant is the Exact one, or else the one whose literal start matches the most of the path.
func (h *Host) find(q Request, path string, by reader) *Rule {
	var first, meant *Rule
	anyCase := by == backendInAnyCase
	for i := range h.Rules {
		r := &h.Rules[i]
		if by != proxy && r.IsImplied() && r.GuardIDs == nil || !q.fits(r, path, anyCase) {
			continue
		}
		if r.Type != Regex {
			if !(Written{r.Path, r.Type}).takes(path, anyCase) {
				continue
			}
			if first == nil && meant == nil {
				return h.mostGuarded(q, path, i, anyCase)
			}
			break
		}
		wide := q.Matches("(?i)^"+r.Path, path)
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
	case meant == nil || first.GuardIDs.Cover(meant.GuardIDs):
		return first
	case meant.GuardIDs.Cover(first.GuardIDs):
		return meant
	}
	return unclear
}

// mostGuarded chooses among a plain rule and the later ones that differ from it only in case.
func (h *Host) mostGuarded(q Request, path string, at int, anyCase bool) *Rule {
	best := &h.Rules[at]
	for i := at + 1; anyCase && i < len(h.Rules); i++ {
		r := &h.Rules[i]
		if r.Type == best.Type && r.Path != best.Path && lowerASCII(r.Path) == lowerASCII(best.Path) && len(r.GuardIDs) > len(best.GuardIDs) && q.fits(r, path, true) {
			best = r
		}
	}
	return best
}

// reach is the length of the plain text with which the rule's paths begin.
func (r *Rule) reach() int {
	switch {
	case r.Written != nil:
		return len(r.Written.Path)
	case r.Type == Regex:
		return len(Lead(r.Path))
	}
	return len(r.Path)
}

func (w *Written) isExact() bool { return w != nil && w.Type == Exact }

func (w Written) takes(path string, anyCase bool) bool {
	if anyCase {
		w.Path, path = lowerASCII(w.Path), lowerASCII(path)
	}
	rest, ok := strings.CutPrefix(path, w.Path)
	return ok && (rest == "" || w.Type == Prefix && (rest[0] == '/' || strings.HasSuffix(w.Path, "/")))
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
