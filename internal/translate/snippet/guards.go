package snippet

import (
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// denyingWords replace route.Directive.Denies for a text that cannot be parsed.
var denyingWords = regexp.MustCompile(`(?i)(^|[^\w-])(deny|allow|satisfy|internal|limit_except|include|auth_(basic|request)|ssl_verify_client|` +
	`valid_referers|secure_link|modsecurity|(access|rewrite)_by_lua\w*|return\s+[3-5]\d\d)\b`)

// Denials reads a text for the directives with which it may deny, whether or not it can be applied. It is nil if there are none.
func Denials(text string) []route.Directive {
	directives, invalid := Parse(text)
	if invalid != nil && denyingWords.MatchString(text) {
		return []route.Directive{route.Unavailable()}
	}
	return route.Denials(withoutDetours(asMeant(directives)))
}

// withoutDetours leaves out each redirect that depends on a flag which only tests of the URL set, such as one to a mobile site.
// It keeps nobody out, so it is no guard.
func withoutDetours(directives []route.Directive) []route.Directive {
	harmless := map[string]bool{}
	var visit func(list []route.Directive, ofURL bool)
	visit = func(list []route.Directive, ofURL bool) {
		for _, d := range list {
			if d.Name == "set" && len(d.Args) == 2 {
				before, seen := harmless[d.Args[0]]
				harmless[d.Args[0]] = ofURL && !strings.Contains(d.Args[1], "$") && (before || !seen)
			}
			visit(d.Block, ofURL && d.TestsTheURL())
		}
	}
	visit(directives, true)
	return slices.DeleteFunc(directives, func(d route.Directive) bool {
		return d.Name == "if" && len(d.Args) > 0 && harmless[d.Args[0]] && d.Denies() && !slices.ContainsFunc(d.Block, route.Directive.Denies)
	})
}

// MayDeny is the table.Row.Guard of a snippet.
func MayDeny(text string) bool { return Denials(text) != nil }

// asMeant takes a directive that cannot be read for a denial, if it looks like one: a misspelt name, a status that is none,
// or a line that a missing ";" has joined to the one before.
func asMeant(directives []route.Directive) []route.Directive {
	directives = slices.Clone(directives)
	for i, d := range directives {
		rule, known := allowlist[d.Name]
		switch {
		case d.IsLookup():
		case !known && slices.ContainsFunc([]string{"deny", "allow", "return", "internal", "auth_request", "limit_except"}, func(name string) bool {
			return table.Distance(strings.ToLower(d.Name), name) <= 2 || strings.HasSuffix(d.Name, name)
		}):
			directives[i] = route.Unavailable()
		case d.Name == "return" && !returnsWell(d),
			(!known || len(d.Args) > rule.most || rule.most == many) && d.Name != "limit_except" && slices.ContainsFunc(d.Args, startsDenial):
			directives[i] = route.Unavailable()
		default:
			directives[i].Block = asMeant(d.Block)
		}
	}
	return directives
}

var statusOrURL = regexp.MustCompile(`^([1-9]\d\d$|https?://|\$)`)

func returnsWell(d route.Directive) bool {
	return len(d.Args) > 0 && statusOrURL.MatchString(d.Args[0])
}

func startsDenial(word string) bool {
	return slices.Contains([]string{"deny", "allow", "return", "if", "location", "auth_request"}, word)
}

// Fences gives the paths that directives deny by a location, or by a test of the path. all says that some denial is
// bound to no path.
func Fences(directives []route.Directive) (fences []route.Fence, all bool) {
	anyDenies := slices.ContainsFunc(directives, route.Directive.Denies)
	outerDenies := slices.ContainsFunc(directives, func(d route.Directive) bool {
		return !slices.Contains([]string{"location", "allow", "deny"}, d.Name) && d.Denies()
	})
	for _, d := range directives {
		// A test of the path often only sets the variable on which a later denial hangs. No request enters two locations.
		feeds := d.Assigns() && (outerDenies || anyDenies && d.Name != "location")
		if !d.Denies() && (!feeds || fenceOf(d).Pattern == "") {
			continue
		}
		if fence := fenceOf(d); fence.Pattern != "" && value.CheckRegex(fence.Pattern) == nil {
			fence.Pattern = value.Portable(fence.Pattern)
			fences = append(fences, fence)
		} else {
			all = true
		}
	}
	return fences, all
}

func fenceOf(d route.Directive) route.Fence {
	fence := route.Fence{Tested: true}
	var operator, text string
	switch {
	case d.Name == "location" && len(d.Args) > 0:
		operator, text = placeOf(d)
	case d.Name == "if" && len(d.Args) == 3 && slices.Contains([]string{"$uri", "$document_uri"}, d.Args[0]):
		operator, text = d.Args[1], d.Args[2]
	case d.Name == "if" && len(d.Args) == 3 && d.Args[0] == "$request_uri":
		operator, text, fence.WithQuery = d.Args[1], d.Args[2], true
	default:
		return fence
	}
	operator, negated := strings.CutPrefix(operator, "!")
	switch operator {
	case "~":
		fence.Pattern = text
	case "~*":
		fence.Pattern = "(?i)" + text
	case "=":
		fence.Pattern = "^" + regexp.QuoteMeta(text) + `\z`
	default:
		fence.Pattern, fence.Length = "^"+regexp.QuoteMeta(text), len(text)
	}
	if negated {
		fence.Pattern = `^(?![\s\S]*?(?:` + fence.Pattern + "))"
	}
	return fence
}

// LeaveOut removes the directive that has a problem: the innermost one of directives[at]. If that may deny, 503 takes its
// place, which closes the paths under it. everywhere says that there is no such place, and that all paths have to close.
func (s Scope) LeaveOut(directives []route.Directive, at int, context Context) (rest []route.Directive, closes, everywhere bool) {
	d := directives[at]
	if inner := inside(d.Name, context); d.IsBlock && !d.IsLookup() && inner&(scripted|streamServer) != 0 && (d.Name != "location" || context != Location) {
		head := d
		head.Block = nil
		if _, invalid := s.check(head, context); invalid == nil {
			if _, within, invalid := s.Check(d.Block, inner); invalid != nil && inner != streamServer {
				directives[at].Block, closes, _ = s.LeaveOut(d.Block, within, inner)
				return directives, closes, false
			}
		}
	}
	// A variable that is no longer set can be the one on which a denial hangs.
	closes = asMeant(directives[at : at+1])[0].Denies() || d.Assigns() && slices.ContainsFunc(directives, route.Directive.Denies)
	rest = slices.Delete(directives, at, at+1)
	switch {
	case !closes || context == Main || d.Name == "server":
		return rest, false, false
	case context == Stream:
		return slices.Insert(rest, 0, route.Line("deny", "all")), true, false
	case context&(HTTP|Server|Location) != 0:
		return rest, true, true
	}
	return slices.Insert(rest, 0, route.Unavailable()), true, false
}
