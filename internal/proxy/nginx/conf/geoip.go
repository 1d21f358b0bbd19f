package conf

import (
	"maps"
	"slices"

	"tidegate.dev/tidegate/internal/route"
)

// openDatabases gives each geoip2 block of the http block its file. A variable that no database defines is empty, and a
// request whose routing depends on it is rejected.
func (r *renderer) openDatabases(http directives) directives {
	if !has(http, "geoip2") {
		return http
	}
	unknown := route.Unlocated(http, func(edition string) bool { return r.plan.Databases[edition] != "" })
	// The module opens a file only once, and the first database that has a variable defines it.
	entries, defined := map[string]directives{}, map[string]bool{}
	http = replace(http, func(d directive) bool { return d.Name == "geoip2" }, func(d directive) directives {
		file := r.plan.Databases[slices.Concat(d.Args, words(""))[0]]
		for _, entry := range d.Block {
			if file != "" && !defined[entry.Name] {
				entries[file], defined[entry.Name] = append(entries[file], entry), true
			}
		}
		return nil
	})
	for _, file := range slices.Sorted(maps.Keys(entries)) {
		http = slices.Insert(http, 0, block("geoip2", words(file), entries[file]...))
	}
	var empty directives
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		empty = append(empty, line("set", "$"+name, ""))
	}
	return replace(route.WithoutGuesses(http, unknown), isDeclarations, func(d directive) directives {
		d.Block = append(d.Block, empty...)
		return directives{d}
	})
}

func isDeclarations(d directive) bool {
	return d.Name == "location" && slices.Equal(d.Args, words(declarations))
}
