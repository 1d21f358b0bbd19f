package snippet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Nested is a location inside a path's snippet. It becomes a rule of its own, since a profile can hold no location.
type Nested struct {
	// Within are the PCREs that its requests' paths match.
	Within []string
	// Own are its directives, and Snippet those after all that it inherits.
	Own, Snippet []route.Directive
	// IsRegex is true of a location that a regex chooses, and of those inside it.
	IsRegex bool
	// wins says that NGINX tries no regex of an outer level after it.
	wins bool
	// Passes says that it sends requests on. Without a proxy_pass in Snippet they go to a backend, by Protocol.
	Passes   bool
	Protocol route.Protocol
}

// maxNested keeps a snippet from multiplying an Ingress's paths.
const maxNested = 32

// Unnest takes the locations out of a path's checked snippet. They come in the order in which NGINX would choose.
func Unnest(directives []route.Directive) (nested []Nested, rest []route.Directive, invalid *value.Problem) {
	rest = slices.DeleteFunc(slices.Clone(directives), isLocation)
	nested, invalid = unnest(directives, Nested{Snippet: rest})
	if len(nested) > maxNested {
		invalid = rejection("it has more than 32 locations", "give their paths Ingresses or routes of their own")
	}
	if len(rest) == 0 || invalid != nil {
		rest = nil
	}
	return nested, rest, invalid
}

func isLocation(d route.Directive) bool { return d.Name == "location" }

func unnest(directives []route.Directive, outer Nested) (all []Nested, invalid *value.Problem) {
	locations := slices.DeleteFunc(slices.Clone(directives), func(d route.Directive) bool { return !isLocation(d) })
	locations = append(locations, slashRedirects(locations)...)
	rank := map[string]int{"=": -3, "^~": -2, "~": -1, "~*": -1}
	slices.SortStableFunc(locations, func(a, b route.Directive) int {
		first, firstPath := placeOf(a)
		second, secondPath := placeOf(b)
		if order := cmp.Compare(rank[first], rank[second]); order != 0 || regexMarker(first) != "" {
			return order
		}
		return cmp.Compare(len(secondPath), len(firstPath))
	})
	var regexes, prefixes []Nested
	for _, d := range locations {
		body := slices.DeleteFunc(slices.Clone(d.Block), isLocation)
		n := Nested{Within: append(slices.Clone(outer.Within), patternOf(d, locations)), Own: slices.Concat(outer.Own, body)}
		modifier, path := placeOf(d)
		n.IsRegex = outer.IsRegex || regexMarker(modifier) != ""
		if strings.HasPrefix(path, "@") {
			return nil, rejection(`a named "location" is not allowed here`, "move it to server-snippet")
		}
		if anywhere(body, passes) && !slices.ContainsFunc(body, passes) {
			return nil, rejection(`a "location" here cannot have its only proxy_pass or grpc_pass inside a block`, "put it in the location itself, and use `return` for the other requests")
		}
		n.Snippet = append(inherited(outer.Snippet, body), n.finish(d, body)...)
		inner, invalid := unnest(d.Block, n)
		if invalid != nil {
			return nil, invalid
		}
		n.wins = modifier == "="
		for _, one := range append(inner, n) {
			switch {
			case regexMarker(modifier) != "":
				one.wins = true
				regexes = append(regexes, one)
			case modifier == "" && !one.wins:
				prefixes = append(prefixes, one)
			default:
				all = append(all, one)
			}
		}
	}
	return slices.Concat(all, regexes, prefixes), nil
}

// slashRedirects are NGINX's own for a location that passes requests on, and whose path ends in a slash.
func slashRedirects(locations []route.Directive) (implied []route.Directive) {
	for _, d := range locations {
		modifier, path := placeOf(d)
		bare, ends := strings.CutSuffix(path, "/")
		taken := slices.ContainsFunc(locations, func(other route.Directive) bool {
			_, otherPath := placeOf(other)
			return otherPath == bare
		})
		if ends && bare != "" && !taken && regexMarker(modifier) == "" && !strings.Contains(path, "$") && slices.ContainsFunc(d.Block, passes) {
			implied = append(implied, route.Directive{
				Name: "location", Args: []string{"=", bare}, IsBlock: true, Block: []route.Directive{route.Line("return", "301", path+"$is_args$args")},
			})
		}
	}
	return implied
}

func patternOf(location route.Directive, siblings []route.Directive) string {
	switch modifier, path := placeOf(location); modifier {
	case "~", "~*":
		return map[string]string{"~*": "(?i)"}[modifier] + strings.TrimPrefix(path, value.Bounded(""))
	case "=":
		return "^" + regexp.QuoteMeta(path) + `\z`
	default:
		pattern := "^"
		for _, other := range siblings {
			// "^~" and inner locations keep the regexes away only where this is the longest prefix.
			if kind, longer := placeOf(other); (modifier == "^~" || Has(location.Block, "location")) && kind == "" && len(longer) > len(path) && strings.HasPrefix(longer, path) {
				pattern += "(?!" + regexp.QuoteMeta(longer) + ")"
			}
		}
		return pattern + regexp.QuoteMeta(path)
	}
}

func passes(d route.Directive) bool { return d.Name == "proxy_pass" || d.Name == "grpc_pass" }

// inherited are those of the outer directives that NGINX applies in a location with a body.
func inherited(outer, body []route.Directive) []route.Directive {
	kind := func(d route.Directive) string { return cmp.Or(map[string]string{"deny": "allow"}[d.Name], d.Name) }
	return slices.DeleteFunc(slices.Clone(outer), func(d route.Directive) bool {
		if strings.HasPrefix(d.Name, "more_") || d.Name == "modsecurity_rules" {
			return false
		}
		return d.IsScript() || passes(d) || d.Name == "try_files" || d.Name == "limit_except" ||
			slices.ContainsFunc(body, func(own route.Directive) bool { return kind(own) == kind(d) })
	})
}

// withPath parts a URL that has no variable into its server and its path.
var withPath = regexp.MustCompile(`^(\w+://[^/$]+)(/[^$]*)$`)

// finish rewrites a location's body for a named location, which has no capture groups of its own, and no path in its
// proxy_pass.
func (n *Nested) finish(location route.Directive, body []route.Directive) []route.Directive {
	modifier, path := placeOf(location)
	if regexMarker(modifier) != "" && (UsesPathGroups(body) || value.GroupNames(path) != nil) {
		body = slices.Insert(body, 0, route.Directive{Name: "if", Args: []string{"$uri", modifier, path}, IsBlock: true})
	}
	n.Passes = anywhere(body, passes)
	at := slices.IndexFunc(body, passes)
	if at < 0 {
		return body
	}
	pass := route.Line(body[at].Name, slices.Clone(body[at].Args)...)
	body = slices.Delete(body, at, at+1)
	if parts := withPath.FindStringSubmatch(pass.Args[0]); parts != nil {
		pass.Args[0] = parts[1]
		body = append(body, route.Line("rewrite", "(?s)^"+regexp.QuoteMeta(path)+"(.*)", parts[2]+"$1", "break"))
	}
	if scheme, rest := route.CutBalancer(pass.Args[0]); scheme != "" && rest == "" {
		n.Protocol = map[string]route.Protocol{"https": route.HTTPS, "grpc": route.GRPC, "grpcs": route.GRPCS}[scheme]
		return body
	}
	return append(body, pass)
}
