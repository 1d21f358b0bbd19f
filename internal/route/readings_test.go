package route

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestReadings(t *testing.T) {
	for _, raw := range []string{
		"/public/..;/admin", "/admin;x", "/public%2F..%2Fadmin", `/public\..\admin`, "/public/%2e%2e/admin", "/public/%252e%252e/admin",
		"//host/admin", "/admin#a", "/./admin", "/admin/a/..", "/%61dmin",
	} {
		if got := Readings(raw); !slices.Contains(got, "/admin") {
			t.Errorf("%s is read only as %q", raw, got)
		}
	}
	if got := Readings("/public/a.b"); len(got) != 1 {
		t.Errorf("a plain path is read as %q", got)
	}
	if got := Readings("/%" + strings.Repeat("25", maxReadings) + "61"); got != nil {
		t.Errorf("a path with too many readings has %d", len(got))
	}
}

func FuzzReadings(f *testing.F) {
	f.Add(`a;b/..%2F\./%2525#c`)
	f.Fuzz(func(t *testing.T, rest string) {
		readings := Readings("/" + rest)
		if len(readings) > maxReadings || slices.ContainsFunc(readings, func(path string) bool { return !strings.HasPrefix(path, "/") }) {
			t.Errorf("%q", readings)
		}
	})
}

// A router skips a regex whose lead the path lacks, so a wrong lead would skip a guard.
func FuzzLead(f *testing.F) {
	for _, pattern := range []string{"/admin", "/admin?", "/adm(in)?", "/a|/admi", `/admin\.*`, "/admix{0}", "/[|]?admi", `/admix\Q\E?`} {
		f.Add(pattern, "/ADMI")
	}
	f.Fuzz(func(t *testing.T, pattern, path string) {
		compiled, err := regexp.Compile("(?i)^" + pattern)
		// PCRE folds the case of ASCII only.
		if err != nil || strings.ContainsFunc(path, func(c rune) bool { return c > 127 }) {
			return
		}
		if lead := Lead(pattern); compiled.MatchString(path) && !strings.HasPrefix(strings.ToLower(path), lead) {
			t.Errorf("%q takes %q, which does not begin with %q", pattern, path, lead)
		}
	})
}
