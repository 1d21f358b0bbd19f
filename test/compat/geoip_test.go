package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidegate.dev/tidegate/test/compat/scenario"
	"tidegate.dev/tidegate/test/geodata"
)

func TestCountryRulesFollowTheDatabase(t *testing.T) {
	staged(t, "geoip", func(w *world) {
		must(t, os.Mkdir(databasesOf(w.manifests), 0o700))
		supply := func(content []byte) {
			must(t, os.WriteFile(filepath.Join(databasesOf(w.manifests), "GeoLite2-City.mmdb"), content, 0o600))
		}
		statuses := func(source string, status int) (requests []scenario.Request) {
			for _, host := range []string{"direct", "mapped", "copied"} {
				requests = append(requests, scenario.Request{URL: "http://" + host + ".example.com/", Source: source, Want: tree{"status": status}})
			}
			return requests
		}
		// The workers of before a reload take requests for a moment longer.
		awaitAll := func(requests ...scenario.Request) {
			for _, r := range requests {
				w.await(r)
			}
		}
		const first, second = "198.51.100.7", "203.0.113.7"

		supply(geodata.Countries(t, "GeoLite2-City", map[string]string{"198.51.100.0/24": "KP", "203.0.113.0/24": "NZ"}))
		awaitAll(append(statuses(first, 451), statuses(second, 200)...)...)
		w.await(scenario.Request{URL: "http://telling.example.com/told", Source: second,
			Want: tree{"seen": tree{"headers": tree{"X-Country": "NZ"}}, "log": "~ country=NZ /told"}})

		swapped := geodata.Countries(t, "GeoLite2-City", map[string]string{"198.51.100.0/24": "NZ", "203.0.113.0/24": "KP"})
		supply(swapped[:len(swapped)/2])
		eventually(t, "the damaged file is noticed", func() bool { return strings.Contains(w.log(), "the previous version stays in use") })
		w.expect(statuses(first, 451)...)

		supply(swapped)
		awaitAll(append(statuses(second, 451), statuses(first, 200)...)...)
	})
}
