package settings

import (
	"reflect"
	"slices"

	"tidegate.dev/tidegate/internal/route"
)

// findUnlocated notes the GeoIP variables for which the pods will have no database. What a volume or a folder holds is not known here.
func (f *Fleet) findUnlocated() {
	source := f.Spec.GeoIP
	f.unlocated = route.Unlocated(f.Config.Settings.HTTP, func(edition string) bool {
		return f.Options.AllowLoopback || source != nil && (source.Downloads() == nil || slices.Contains(source.Downloads(), edition))
	})
}

// TestsUnlocated reports whether these snippets or the fleet's test a GeoIP variable that has no database. Such requests are
// rejected.
func (f *Fleet) TestsUnlocated(server, path []route.Directive) bool {
	if len(f.unlocated) == 0 {
		return false
	}
	s := f.Config.Settings
	lookups := slices.DeleteFunc(slices.Clone(s.HTTP), func(d route.Directive) bool { return !d.IsLookup() })
	all := slices.Concat(lookups, s.Server, server, path, s.LocationSnippet)
	return !reflect.DeepEqual(all, route.WithoutGuesses(all, f.unlocated))
}
