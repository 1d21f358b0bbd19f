package route

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// NGINX chooses a rule by one reading of a path, and the backend gets the path as it was sent. readings.lua is the same
// as this file, and a test holds the two together.

// A path with more readings, or with more bytes in them all, is rejected.
const (
	maxReadings     = 64
	maxReadingBytes = 64 << 10
)

var (
	escape     = regexp.MustCompile(`%[0-9a-fA-F]{2}`)
	parameters = regexp.MustCompile(`;[^/]*`)
	slashes    = regexp.MustCompile(`//+`)
	authority  = regexp.MustCompile(`^//[^/]*/?`)
	finalDots  = regexp.MustCompile(`/\.\.?$`)
)

// steps are what common backends do to a path, each some of them and in an order of its own.
var steps = []func(string) string{
	func(path string) string { return unescape(path, true) },                  // Express and Rails keep %2F.
	func(path string) string { return unescape(path, false) },                 // Go and Python decode it.
	func(path string) string { return parameters.ReplaceAllString(path, "") }, // Tomcat, Jetty and Spring.
	func(path string) string { return strings.ReplaceAll(path, `\`, "/") },    // IIS, and URL parsers of browsers' kind.
	func(path string) string { return authority.ReplaceAllString(path, "/") }, // Those parsers take "//a" for a host.
	withoutFragment,
	func(path string) string { return slashes.ReplaceAllString(path, "/") },
	func(path string) string { return withoutDots(path, true) },
	func(path string) string { return withoutDots(path, false) },
}

func unescape(path string, keepSlash bool) string {
	return escape.ReplaceAllStringFunc(path, func(code string) string {
		if c, _ := strconv.ParseUint(code[1:], 16, 8); c != '/' || !keepSlash {
			return string([]byte{byte(c)})
		}
		return code
	})
}

func withoutFragment(path string) string {
	before, _, _ := strings.Cut(path, "#")
	return before
}

// withoutDots resolves dot segments. A final one leaves a slash behind in RFC 3986, and none in most path libraries.
func withoutDots(path string, leaveSlash bool) string {
	var kept []string
	for segment := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		switch segment {
		case ".":
		case "..":
			kept = kept[:max(len(kept)-1, 0)]
		default:
			kept = append(kept, segment)
		}
	}
	if leaveSlash && finalDots.MatchString(path) {
		kept = append(kept, "")
	}
	return "/" + strings.Join(kept, "/")
}

// Readings lists the paths that backends may take a request's raw path for. It is nil if they are too many.
func Readings(raw string) []string {
	forms, size := []string{raw}, len(raw)
	for i := 0; i < len(forms); i++ {
		for _, step := range steps {
			if next := step(forms[i]); !slices.Contains(forms, next) {
				forms, size = append(forms, next), size+len(next)
				if len(forms) > maxReadings || size > maxReadingBytes {
					return nil
				}
			}
		}
	}
	for i, form := range forms {
		forms[i] = unescape(form, true) // Routes are written decoded.
	}
	return forms
}

// Evades gives the status for a request whose rule is found, if a backend could read its path as one that has further
// guards, and otherwise zero.
func (h *Host) Evades(found *Rule, request Request) int {
	if len(found.Backends) == 0 || found.IsImplied() || !h.IsUneven() {
		return 0
	}
	raw, query, hasQuery := strings.Cut(request.Target, "?")
	if hasQuery {
		query = "?" + query
	}
	readings := Readings(raw)
	if readings == nil {
		return http.StatusBadRequest
	}
	for _, reading := range readings {
		asWritten := h.find(request, reading, backend)
		for _, other := range []*Rule{asWritten, h.find(request, reading, backendInAnyCase)} {
			// Two paths that differ only in case were both published on purpose.
			twin := other != asWritten && other != nil && other.Type == found.Type && strings.EqualFold(other.Path, found.Path) && other.Path != found.Path
			if other != nil && !twin && (other == unclear || !found.GuardIDs.Cover(other.GuardIDs)) {
				return http.StatusBadRequest
			}
		}
		for _, fence := range slices.Concat(h.Fences, found.Fences) {
			subject, tested := reading, request.Path
			if fence.WithQuery {
				subject, tested = reading+query, request.Target
			}
			switch {
			case fence.GuardIDs != nil && found.GuardIDs.Cover(fence.GuardIDs), fence.Length > 0 && asWritten != nil && asWritten.reach() >= fence.Length:
			case !request.Matches("(?i)"+fence.Pattern, subject):
			case !fence.Tested:
				return http.StatusNotFound
			case !request.Matches(fence.Pattern, tested):
				return http.StatusBadRequest
			}
		}
	}
	return 0
}
