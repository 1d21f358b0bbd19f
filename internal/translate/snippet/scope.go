package snippet

import (
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Scope is what a snippet may use.
type Scope struct {
	// Variables are those that Define has found. Locations are among them, with their "@" or "/", and caches and log formats.
	Variables value.Variables
	// Fleet allows the directives that reach beyond one host.
	Fleet bool
	// Namespace is the one whose backends upstream_balancer reaches; empty for all.
	Namespace string
	// AllowLocal lets proxy_pass name a loopback address.
	AllowLocal bool
	// FleetRules are ModSecurity's, which every location inherits.
	FleetRules string

	ownsCoreRules bool
	report        func(effect problem.Effect, reason, fix string)
}

// Reporting is the scope with warnings turned on: for directives of the snippet name that are applied, but not as the user may
// expect.
func (s Scope) Reporting(v *table.Values, name string) Scope {
	s.report = func(effect problem.Effect, reason, fix string) {
		cause := problem.AcceptedHere
		if effect == problem.Same {
			cause = problem.NoEffect
		}
		v.Report(name, cause, effect, reason, fix)
	}
	return s
}

func (s Scope) warn(effect problem.Effect, reason, fix string) {
	if s.report != nil {
		s.report(effect, reason, fix)
	}
}

// These keep the names of caches and of log formats apart from those of variables.
const (
	cacheMark  = "keys_zone="
	formatMark = "log_format="
)

// Define adds the variables, caches and log formats that directives define.
func Define(variables value.Variables, directives []route.Directive) {
	for _, d := range directives {
		variables.Insert(d.Defines()...)
		switch {
		case d.Name == "proxy_cache_path":
			variables.Insert(cacheMark + cacheZone(d))
		case d.Name == "log_format" && len(d.Args) > 0:
			variables.Insert(formatMark + d.Args[0])
		}
		for _, word := range append([]string{d.Name}, d.Args...) {
			variables.Insert(value.GroupNames(word)...)
		}
		Define(variables, d.Block)
	}
}

// DefineLocations adds those of a server snippet.
func DefineLocations(variables value.Variables, directives []route.Directive) {
	for _, d := range directives {
		if d.Name == "location" && len(d.Args) > 0 {
			if _, name := placeOf(d); strings.HasPrefix(name, "@") || strings.HasPrefix(name, "/") {
				variables.Insert(name)
			}
			DefineLocations(variables, d.Block)
		}
	}
}

func cacheZone(d route.Directive) string {
	for _, arg := range d.Args {
		if zone, ok := strings.CutPrefix(arg, cacheMark); ok {
			name, _, _ := strings.Cut(zone, ":")
			return name
		}
	}
	return ""
}

// Reads lists the variables that directives read, sorted.
func Reads(directives []route.Directive) (names []string) {
	anywhere(directives, func(d route.Directive) bool {
		names = append(names, d.Reads()...)
		return false
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// Declared puts before checked directives what NGINX needs to load them by themselves: the variables that they read, and that
// only another snippet or a path defines. fleets are the fleet's variables.
func Declared(directives []route.Directive, scope Scope, fleets value.Variables) []route.Directive {
	own := value.Variables{}
	Define(own, directives)
	never := route.Directive{Name: "if", Args: []string{"$pid", "=", "0"}, IsBlock: true}
	for _, name := range Reads(directives) {
		if scope.Variables.Has(name) && !own.Has(name) && !fleets.Has(name) && !value.IsPredefined(name) {
			never.Block = append(never.Block, route.Line("set", "$"+name, ""))
		}
	}
	if never.Block == nil {
		return directives
	}
	return append([]route.Directive{never}, directives...)
}
