package conf

import (
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// routers are the locations in which requests arrive. They check no body's length, which only the route knows.
func (r *renderer) routers(s *Server, plain *Profile) directives {
	unlimited := directives{line("client_max_body_size", "0")}
	// The commonest routes are served right there, unless the plain profile would act before the route is known.
	if s.Host == "" && !r.inspectsAll() && len(r.settings.LocationSnippet) == 0 {
		body := slices.Concat(directives{lua("rewrite", "route", s.Table, "", r.screensFirst(s), true)}, layer(r.proxying(plain, r.clientsOf(s), nil), unlimited), r.pass(plain, s))
		return append(r.bareLocations(s.Table, body), block("location", words("/"), body...))
	}
	var list directives
	for _, args := range routerPaths(s) {
		list = append(list, block("location", args, append(unlimited, uninspected, lua("rewrite", "route", s.Table, s.Name(), r.screensFirst(s)))...))
	}
	return list
}

func (r *renderer) inspectsAll() bool {
	return r.settings.ModSecurity != nil || slices.ContainsFunc(slices.Concat(r.settings.HTTP, r.settings.Server), turnsModSecurityOn)
}

func isPrefixLocation(d directive) bool {
	return d.Name == "location" && (len(d.Args) == 1 && !strings.ContainsAny(d.Args[0][:min(1, len(d.Args[0]))], "=~@") ||
		len(d.Args) == 2 && d.Args[0] == "^~")
}

func isRegexLocation(d directive) bool {
	return d.Name == "location" && len(d.Args) > 0 && strings.HasPrefix(d.Args[0], "~")
}

// routerPaths gives the router every path of the host that outranks a location of the snippet, and "/".
func routerPaths(s *Server) [][]string {
	var prefixes []string
	taken := map[string]bool{}
	for _, d := range s.Snippet {
		if isPrefixLocation(d) {
			prefixes = append(prefixes, d.Args[len(d.Args)-1])
			taken[d.Args[len(d.Args)-1]] = true
		} else if d.Name == "location" {
			taken[strings.Join(d.Args, "")] = true
		}
	}
	paths := [][]string{{"/"}}
	add := func(args ...string) {
		if key := strings.Join(args, ""); !taken[key] {
			taken[key] = true
			paths = append(paths, args)
		}
	}
	hasRegex := slices.ContainsFunc(s.Snippet, isRegexLocation)
	for _, p := range s.Paths {
		if hasRegex && (p.Type == route.Exact || p.Type == route.Prefix && !strings.HasSuffix(p.Path, "/")) {
			add("=", p.Path)
		}
		switch {
		case p.Type == route.Regex && len(prefixes) == 0:
		case p.Type == route.Regex:
			add("~*", bounded+"^"+p.Path)
		case p.Path == "/" || !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(p.Path+"/", prefix) }):
		case p.Type == route.Exact:
			add("=", p.Path)
		case strings.HasSuffix(p.Path, "/"):
			add(p.Path)
		default:
			add("=", p.Path)
			add(p.Path + "/")
		}
	}
	return paths
}
