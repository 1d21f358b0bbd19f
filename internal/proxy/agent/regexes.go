//go:build linux

package agent

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// maxRegexTests is for one change. A test ends at the first bad regex, and those that are left wait for the next change.
	maxRegexTests = 8
	// maxTestedRegex is what fits a word of NGINX's configuration, in bytes once it is quoted.
	maxTestedRegex = 4000
)

// regexes knows which of the regexes that only Lua compiles are refused by PCRE. The translator has no PCRE to ask, and
// Lua can only pass such a regex over.
type regexes struct {
	// uses are by host.
	uses map[string][]regexUse
	// verdicts give PCRE's complaint, which is empty for a sound regex. untested have none yet.
	verdicts map[string]string
	untested map[string]bool
	// refused are the hosts that use one with a complaint.
	refused map[string][]route.Rejection
}

type regexUse struct {
	what, pattern string
	source        route.Ref
}

func newRegexes() *regexes {
	return &regexes{uses: map[string][]regexUse{}, verdicts: map[string]string{}, untested: map[string]bool{}, refused: map[string][]route.Rejection{}}
}

func (x *regexes) note(host *route.Host) {
	x.forget(host.Name)
	use := func(what, pattern string, source route.Ref) {
		if !strings.ContainsAny(pattern, `\*+?()[{`) || len(strconv.Quote(pattern)) > maxTestedRegex {
			return
		}
		x.uses[host.Name] = append(x.uses[host.Name], regexUse{what, pattern, source})
		if _, known := x.verdicts[pattern]; !known {
			x.untested[pattern] = true
		}
	}
	if pattern, ok := strings.CutPrefix(host.Name, "~"); ok && len(host.Routes) > 0 {
		use("server-alias", pattern, host.Routes[0].Source)
	}
	for i := range host.Routes {
		r := &host.Routes[i]
		if r.Match == route.Regex {
			use("path", "^"+r.Path, r.Source)
		}
		if r.Canary != nil {
			use("canary-by-header-pattern", r.Canary.HeaderPattern, r.Canary.Source)
		}
	}
	x.blame(host.Name)
}

func (x *regexes) forget(host string) {
	delete(x.uses, host)
	delete(x.refused, host)
}

func (x *regexes) blame(host string) {
	delete(x.refused, host)
	for _, use := range x.uses[host] {
		if complaint := x.verdicts[use.pattern]; complaint != "" {
			x.refused[host] = append(x.refused[host], route.Rejection{
				Key: route.Key(route.KindHost, host), Source: use.source,
				Reason: fmt.Sprintf("%s %.200q is not served, since PCRE refuses it (%s); correct the expression", use.what, use.pattern, complaint),
			})
		}
	}
}

// tidy forgets the regexes that no host uses.
func (x *regexes) tidy() {
	used := map[string]bool{}
	for _, uses := range x.uses {
		for _, use := range uses {
			used[use.pattern] = true
		}
	}
	maps.DeleteFunc(x.verdicts, func(pattern, _ string) bool { return !used[pattern] })
	maps.DeleteFunc(x.untested, func(pattern string, _ bool) bool { return !used[pattern] })
}

// pcreComplaint finds the reason and the regex's number, which stands in a comment at its start.
var pcreComplaint = regexp.MustCompile(`pcre2?_compile\(\) failed: (.*?) in "\(\?#(\d+)\)`)

// judgeRegexes has NGINX compile the new regexes. It follows a change, so as not to hold it up.
func (a *Agent) judgeRegexes(ctx context.Context) {
	x := a.world.regexes
	for tests := 0; len(x.untested) > 0 && tests < maxRegexTests; tests++ {
		patterns := slices.Sorted(maps.Keys(x.untested))
		var lines []route.Directive
		for i, pattern := range patterns {
			// Other directives make a variable of each named group, and refuse one such as "host".
			lines = append(lines, route.Line("gzip_disable", fmt.Sprintf("(?#%d)%s", i, pattern)))
		}
		err := a.testPlan(ctx, &plan{Plan: conf.Plan{Settings: &route.Settings{HTTP: lines}}})
		complaint := pcreComplaint.FindStringSubmatch(fmt.Sprint(err))
		if complaint != nil {
			bad, _ := strconv.Atoi(complaint[2]) // It is one of ours.
			patterns = patterns[:min(bad+1, len(patterns))]
		} else if err != nil {
			a.log.Warn("new regexes could not be tested", "error", err)
			if !isRefusal(err) {
				return // The next change tries again.
			}
		}
		for _, pattern := range patterns {
			x.verdicts[pattern] = ""
			delete(x.untested, pattern)
		}
		if complaint != nil {
			x.verdicts[patterns[len(patterns)-1]] = complaint[1]
			for host := range x.uses {
				x.blame(host)
			}
		}
	}
}
