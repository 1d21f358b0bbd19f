package snippet

import (
	"regexp"
	"slices"

	"tidegate.dev/tidegate/internal/route"
)

// Has reports whether a directive stands among directives, not counting their blocks.
func Has(directives []route.Directive, name string) bool {
	return slices.ContainsFunc(directives, func(d route.Directive) bool { return d.Name == name })
}

// Responds reports whether directives may respond in NGINX's rewrite phase.
func Responds(directives []route.Directive) bool {
	return anywhere(directives, func(d route.Directive) bool { return d.Name == "return" || d.Name == "rewrite" || d.Name == "internal" })
}

// Rewrites reports whether directives may change the path.
func Rewrites(directives []route.Directive) bool {
	return anywhere(directives, func(d route.Directive) bool { return d.Name == "rewrite" })
}

func anywhere(directives []route.Directive, match func(route.Directive) bool) bool {
	return slices.ContainsFunc(directives, func(d route.Directive) bool { return match(d) || anywhere(d.Block, match) })
}

var groupReference = regexp.MustCompile(`\$[1-9]`)

// UsesPathGroups reports whether directives use $1 to $9 outside the reach of a regular expression of their own.
func UsesPathGroups(directives []route.Directive) bool {
	return slices.ContainsFunc(directives, func(d route.Directive) bool {
		for i := range d.Args {
			if _, isRegex := regexArgument(d, i); isRegex {
				return false
			}
		}
		return slices.ContainsFunc(d.Args, groupReference.MatchString) || UsesPathGroups(d.Block)
	})
}
