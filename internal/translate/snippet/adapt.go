package snippet

import (
	"cmp"
	"regexp"
	"slices"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// WithoutResolver takes out the directives that choose a name server, and says whether there were any.
func WithoutResolver(directives []route.Directive) (rest []route.Directive, found bool) {
	for _, d := range directives {
		var inside bool
		if d.Block, inside = WithoutResolver(d.Block); d.Name == "resolver" || d.Name == "resolver_timeout" {
			found = true
		} else {
			rest, found = append(rest, d), found || inside
		}
	}
	return rest, found
}

// Unnest turns the locations inside a path's snippet into tests of the path, since a profile can hold no location.
// Such a location has no backend, so each test ends in an answer. They come in the order in which NGINX would choose.
func Unnest(directives []route.Directive) (tests, rest []route.Directive, invalid *value.Problem) {
	var locations []route.Directive
	for _, d := range directives {
		if d.Name == "location" && d.IsBlock && len(d.Args) > 0 {
			locations = append(locations, d)
		} else {
			rest = append(rest, d)
		}
	}
	rank := map[string]int{"=": -3, "^~": -2, "~": -1, "~*": -1}
	slices.SortStableFunc(locations, func(a, b route.Directive) int {
		first, firstPath := placeOf(a)
		second, secondPath := placeOf(b)
		if order := cmp.Compare(rank[first], rank[second]); order != 0 || regexMarker(first) != "" {
			return order
		}
		return cmp.Compare(len(secondPath), len(firstPath))
	})
	for _, d := range locations {
		if slices.ContainsFunc(d.Block, func(inner route.Directive) bool {
			return inner.Name == "proxy_pass" || inner.Name == "allow" || inner.IsBlock
		}) {
			return nil, nil, refusal(`a "location" here can only refuse, redirect or answer`, "move it to server-snippet")
		}
		test := route.Directive{Name: "if", IsBlock: true, Block: answerOf(d.Block)}
		switch modifier, path := placeOf(d); modifier {
		case "~", "~*":
			test.Args = []string{"$uri", modifier, path}
		case "=":
			test.Args = []string{"$uri", "~", "^" + regexp.QuoteMeta(path) + `\z`}
		default:
			test.Args = []string{"$uri", "~", "^" + regexp.QuoteMeta(path)}
		}
		tests = append(tests, test)
	}
	return tests, rest, nil
}

// answerOf spells a location's directives as those that an `if` can hold.
func answerOf(directives []route.Directive) (body []route.Directive) {
	status := "404"
	for _, d := range directives {
		switch {
		case d.Name == "internal":
			return []route.Directive{route.Line("return", "404")}
		case d.Name == "deny" && slices.Equal(d.Args, []string{"all"}):
			status = "403"
		case d.Name == "default_type" && len(d.Args) == 1:
			body = append(body, route.Line("more_set_headers", "Content-Type: "+d.Args[0]))
		case d.Name != "log_not_found":
			body = append(body, d)
		}
	}
	return append(body, route.Line("return", status))
}
