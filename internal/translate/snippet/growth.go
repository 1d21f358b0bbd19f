package snippet

import (
	"fmt"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// How many of a request's values a snippet may copy, into one argument and in all. Each can be 8 KiB long.
const (
	maxCopies    = 256
	maxAllCopies = 4096
)

// growth follows a snippet as if every test held, and counts the copies that each variable can come to hold.
type growth struct {
	copies map[string]int
	// groups is what a group can hold, and regex is the latest to fill them.
	groups int
	regex  string
	// nextPath is what the path can hold when the snippet runs again.
	nextPath int
	all      int
}

// CheckGrowth finds the problem in checked directives, such as `set $a $a$a` forty times, that would fill a worker's memory.
func CheckGrowth(directives []route.Directive) *value.Problem {
	// NGINX lets a request change its location ten times. A path's snippet takes two of those to run again, and a
	// location that sends the request on itself takes one.
	runs := 5
	if slices.ContainsFunc(directives, func(d route.Directive) bool {
		return d.Name == "location" && anywhere(d.Block, func(inner route.Directive) bool {
			return inner.Name == "error_page" || inner.Name == "try_files" || inner.Name == "proxy_pass" || inner.Name == "rewrite" && (len(inner.Args) == 2 || inner.Args[2] == "last")
		})
	}) {
		runs = 10
	}
	g := growth{copies: map[string]int{}, groups: 1}
	for range runs {
		g.all, g.copies["uri"] = 0, max(g.copies["uri"], g.nextPath)
		if anywhere(directives, g.overflows) {
			return rejection(fmt.Sprintf("its variables could come to hold more than %d copies of a request's values, or %d in all", maxCopies, maxAllCopies),
				"do not build a variable or the path from several copies of itself")
		}
	}
	return nil
}

func (g *growth) overflows(d route.Directive) bool {
	most := 0
	for i, arg := range d.Args {
		if _, isRegex := regexArgument(d, i); isRegex {
			subject := "$uri"
			if d.Name == "if" {
				subject = d.Args[0]
			}
			g.groups, g.regex = max(g.groups, g.count(subject)), arg
			for _, name := range value.GroupNames(arg) {
				g.copies[name] = g.groups
			}
		} else if d.Name != "if" && (i != d.Assigned() || len(d.Args) == 1) {
			most = max(most, g.count(arg))
			g.all += g.count(arg)
		}
	}
	switch {
	case d.Assigned() == 0:
		if d.Name == "set_escape_uri" || strings.HasPrefix(d.Name, "set_encode_") {
			most *= 3 // A byte can become "%XX".
		}
		name := holder(d.Args[0])
		g.copies[name] = max(g.copies[name], most, 1)
	case d.Name == "rewrite" && len(d.Args) == 2:
		if strings.Contains(d.Args[1], "$args") && !strings.HasSuffix(d.Args[1], "?") {
			most += g.count("$args") // NGINX appends the old query to the new.
		}
		g.copies["uri"] = max(g.copies["uri"], most)
	case d.Name == "error_page" || d.Name == "try_files" || d.Name == "rewrite" && d.Args[2] == "last":
		g.nextPath = max(g.nextPath, most)
	}
	return most > maxCopies || g.all > maxAllCopies
}

// holder is the name under which a variable is counted. A rewrite moves text between the path and the query.
func holder(variable string) string {
	name := strings.ToLower(strings.Trim(variable, "${}"))
	if name == "args" || name == "query_string" || strings.HasPrefix(name, "arg_") || decodedPath.MatchString(variable) {
		return "uri"
	}
	return name
}

func (g *growth) count(text string) (copies int) {
	var groups []int
	for _, variable := range value.Reference.FindAllString(text, -1) {
		if name := holder(variable); len(name) == 1 && name >= "1" && name <= "9" {
			groups = append(groups, int(name[0]-'0'))
		} else {
			copies += max(g.copies[name], 1)
		}
	}
	slices.Sort(groups)
	if len(groups) > 1 && value.AreApart(g.regex, groups) {
		return copies + g.groups
	}
	return copies + g.groups*len(groups)
}
