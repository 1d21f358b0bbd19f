//go:build linux

package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// regexUse is a regex that only Lua compiles. The translator has no PCRE to ask, and Lua can only pass a bad one over.
type regexUse struct {
	host, what, pattern string
	source              route.Ref
}

func regexesOf(h *route.Host) (uses []regexUse) {
	use := func(what, pattern string, source route.Ref) {
		if strings.ContainsAny(pattern, `\*+?()[{`) {
			uses = append(uses, regexUse{h.ID(), what, pattern, source})
		}
	}
	if pattern, ok := strings.CutPrefix(h.Name, route.HostRegex); ok && len(h.Rules) > 0 {
		use("server-alias", pattern, h.Rules[len(h.Rules)-1].Source)
	}
	for i := range h.Rules {
		r := &h.Rules[i]
		if r.Type == route.Regex {
			use("path", "^"+r.Path, r.Source)
		}
		for _, pattern := range r.Within {
			use(map[bool]string{true: "path", false: "location"}[strings.HasSuffix(r.Source.Kind, "Route")], pattern, r.Source)
		}
		for _, c := range r.Conditions {
			use("condition", c.Pattern, r.Source)
		}
		for _, o := range r.Overrides {
			use("canary-by-header-pattern", o.Pattern, cmp.Or(r.Backends[o.Backend].Canary, r.Source))
		}
	}
	return uses
}

// checkRegexes has a worker compile those of the changed hosts. It follows a change, so as not to hold it up.
func (a *Agent) checkRegexes(ctx context.Context, hosts map[string]*route.Host) {
	var uses []regexUse
	patterns := map[string]bool{}
	for id, h := range hosts {
		delete(a.desired.badRegexes, id)
		for _, use := range regexesOf(h) {
			uses, patterns[use.pattern] = append(uses, use), true
		}
	}
	ctx, cancel := whileAlive(ctx, a.running.Load().master)
	defer cancel()
	complaints, err := a.control.CheckRegexes(ctx, slices.Collect(maps.Keys(patterns)))
	if err != nil {
		a.log.Warn("new regexes could not be tested", "error", err)
	}
	for _, use := range uses {
		if complaint := complaints[use.pattern]; complaint != "" {
			a.desired.badRegexes[use.host] = append(a.desired.badRegexes[use.host], route.Rejection{
				Key: route.Key(route.KindHost, use.host), Source: use.source,
				Reason: fmt.Sprintf("%s %.200q is not served, since PCRE rejects it (%s); correct the expression", use.what, use.pattern, complaint),
			})
		}
	}
}
