package ingress

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// The rules in this file are for paths that no Ingress has.

// imply adds a rule for one path.
func (b *hostBuilder) imply(path string, response route.Response) *route.Rule {
	b.Value.Rules = append(b.Value.Rules, route.Rule{Match: route.Match{Path: path, Type: route.Exact}, Respond: &response})
	return &b.Value.Rules[len(b.Value.Rules)-1]
}

// health and appRoot run before the written rules are added, and so win among equal paths.
func (b *hostBuilder) health() {
	if b.name == route.AnyHost {
		path := cmp.Or(b.Spec.HealthCheckPath, "/healthz")
		b.imply(path, route.Response{Status: http.StatusOK, Implied: path + " is the health check for load balancers, on unknown hosts"}).NoAccessLog = true
	}
}

// appRoot is that of the longest path that has one.
func (b *hostBuilder) appRoot(locations []*location) {
	root := ""
	for _, l := range locations {
		if l.in == nil || l.in.config.Host.AppRoot == "" || l.in.catchAll || l.in.dropped() {
			continue
		}
		root = cmp.Or(root, l.in.config.Host.AppRoot)
		if root != l.in.config.Host.AppRoot {
			b.report(l.in, b.annotations.Table.Field("app-root"), problem.Conflict, problem.Same,
				fmt.Sprintf("it is ignored on %s, where the app-root of an Ingress with a longer path applies", b.name), "keep it on one Ingress")
		}
	}
	if root != "" {
		to := route.Template{{Variable: "scheme"}, {Text: "://"}, {Variable: "tg_own_host"}, {Text: root}}
		b.imply("/", route.Response{Status: http.StatusFound, Location: to, Implied: "app-root redirects /"})
	}
}

// finalSlashes sends "/a" to "/a/" where only the second has a rule, and that is a prefix, as NGINX does for a location.
// The redirect is counted and marked as that rule is.
func (b *hostBuilder) finalSlashes() {
	taken := map[string]bool{}
	for _, r := range b.Value.Rules {
		taken[r.Path] = true
	}
	for _, r := range b.Value.Rules {
		stem, slashed := strings.CutSuffix(r.Path, "/")
		if r.Type != route.Prefix || !slashed || stem == "" || taken[stem] || r.Within != nil {
			continue
		}
		taken[stem] = true
		to := route.Template{{Text: (&url.URL{Path: r.Path}).EscapedPath()}, {Variable: "is_args"}, {Variable: "args"}}
		redirect := b.imply(stem, route.Response{Status: http.StatusMovedPermanently, Location: to, Implied: "the rule's path ends in a slash"})
		redirect.Source, redirect.Label, redirect.GuardIDs, redirect.NoAccessLog = r.Source, r.Path, r.GuardIDs, r.NoAccessLog
		redirect.ResponseHeaders, redirect.RelativeRedirects = r.ResponseHeaders, r.RelativeRedirects
		if len(r.Backends) > 0 {
			redirect.Backends = []route.BackendRef{{Target: r.Backends[0].Target}}
		}
	}
}
