package route

import (
	"maps"
	"slices"
)

// Unlocated gives the variables of an http block's geoip2 directives that nothing defines while only some editions are present.
func Unlocated(http []Directive, present func(edition string) bool) map[string]bool {
	unknown := map[string]bool{}
	var defined []string
	for _, d := range http {
		if d.Name != "geoip2" || len(d.Args) > 0 && present(d.Args[0]) {
			defined = append(defined, d.Defines()...)
			continue
		}
		for _, name := range d.Defines() {
			unknown[name] = true
		}
	}
	for _, name := range defined {
		delete(unknown, name)
	}
	return unknown
}

// WithoutGuesses replaces with a 503 each `if` that tests an unknown variable, or one that is made from it. The test may be a
// guard, and would see an empty value.
func WithoutGuesses(list []Directive, above map[string]bool) []Directive {
	unknown := maps.Clone(above)
	depends := func(d Directive) bool {
		return slices.ContainsFunc(d.Reads(), func(name string) bool { return unknown[name] })
	}
	// What an `if` sets holds after it too, and one map may read another that comes later.
	for known := -1; known != len(unknown); {
		known = len(unknown)
		for _, d := range list {
			setters := []Directive{d}
			if d.Name == "if" {
				setters = append(setters, d.Block...)
			}
			for _, setter := range setters {
				for _, name := range setter.Defines() {
					if depends(setter) {
						unknown[name] = true
					}
				}
			}
		}
	}
	list = slices.Clone(list)
	for i, d := range list {
		if d.Name == "if" && depends(d) {
			list[i] = Unavailable()
		} else if d.IsBlock && !d.IsLookup() {
			list[i].Block = WithoutGuesses(d.Block, unknown)
		}
	}
	return list
}
