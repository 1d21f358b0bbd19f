package snippet

import (
	"tidegate.dev/tidegate/internal/route"
)

// WithoutResolver takes out the directives that choose a name server, and says whether there were any.
func WithoutResolver(directives []route.Directive) (rest []route.Directive, found bool) {
	for _, d := range directives {
		var inside bool
		d.Block, inside = WithoutResolver(d.Block)
		if d.Name == "resolver" || d.Name == "resolver_timeout" {
			found = true
		} else {
			rest, found = append(rest, d), found || inside
		}
	}
	return rest, found
}
