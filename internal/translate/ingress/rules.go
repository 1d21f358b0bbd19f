package ingress

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// ruleBuilder holds what a host's routes have in common.
type ruleBuilder struct {
	*hostBuilder
	// affinities are the cookies that the host's paths set, by backend.
	affinities map[backend.Name]*route.Affinity
	// identity is the Ingress whose proxy-ssl-secret holds for the host, or nil.
	identity *Ingress
	// uneven says that its paths have different guards.
	uneven bool
	// taken has each route's path, and on an uneven host each way in which it was written.
	taken map[takenKey]bool
}

type takenKey struct {
	pathKey
	written route.Written
}

func (b *hostBuilder) rules(locations []*location) {
	rb := ruleBuilder{
		hostBuilder: b, affinities: map[backend.Name]*route.Affinity{}, taken: map[takenKey]bool{},
	}
	if at := slices.IndexFunc(b.mains, func(in *Ingress) bool {
		return in.config.BackendTLS != nil && in.config.BackendTLS.CA != ""
	}); at >= 0 && !b.Config.Bool("proxy-ssl-location-only") {
		rb.identity = b.mains[at]
	}
	regex, exact := false, map[string]bool{}
	for _, l := range locations {
		rb.uneven = rb.uneven || b.wide.Denials != nil || !slices.Equal(b.guards(l), b.guards(locations[0]))
		if l.in == nil {
			continue
		}
		rb.uneven = rb.uneven || l.in.config.Nested != nil
		regex = regex || !l.in.catchAll && (l.in.isRegex(l.text) || l.splits() && l.in.isRegex(l.text+"/"))
		exact[l.text] = exact[l.text] || l.exact
		if affinity := l.in.config.Balance.Affinity; affinity != nil && rb.affinities[l.backend()] == nil {
			rb.affinities[l.backend()] = affinity
		}
	}
	for _, l := range locations {
		switch {
		case regex:
			rb.addRegex(l, exact[l.text])
		case l.exact:
			rb.add(l, l.text, route.Exact, nil)
		default:
			rb.add(l, l.text, route.Prefix, nil)
		}
	}
	b.finalSlashes()
	b.fence(locations, regex)
	if regex && rb.uneven {
		b.reportNarrowed(locations)
	}
}

// splits reports whether ingress-nginx serves a prefix as two locations, "/a/" and "/a".
func (l *location) splits() bool {
	return !l.exact && !strings.HasSuffix(l.text, "/") && !l.in.isRegex(l.text)
}

// addRegex adds a path of a host where all are regular expressions. ingress-nginx splits the prefix "/a" into "/a/" and "/a".
// One rule does for both, unless an Exact path takes "/a", or "/a" may be the rewrite's own target.
func (rb *ruleBuilder) addRegex(l *location, hasExact bool) {
	pattern := value.Portable(l.text)
	if l.in == nil {
		rb.add(l, pattern, route.Regex, nil)
		return
	}
	written := func(suffix string) *route.Written {
		switch {
		case !rb.uneven || rb.isMeantAsRegex(l):
			return nil
		case l.exact:
			return &route.Written{Path: l.text, Type: route.Exact}
		}
		return &route.Written{Path: l.text + suffix, Type: route.Prefix}
	}
	// A path that its owner never meant as a regular expression must not fail because of a neighbour's annotation.
	if !l.in.isRegex(l.text) && checkRegex(l.text) != nil {
		pattern = regexp.QuoteMeta(l.text)
		rb.report(l.in, l.field("path"), problem.Conflict, problem.Differs,
			"another Ingress makes every path of this host a regex, and this one is not a valid regex, so it is matched literally", "escape its special characters")
	}
	if l.splits() && (hasExact || l.in.config.RewriteTarget != "") {
		rb.add(l, pattern+"/", route.Regex, written("/"))
		if hasExact {
			return
		}
	}
	rb.add(l, pattern, route.Regex, written(""))
}

func (rb *ruleBuilder) add(l *location, text string, match route.PathType, written *route.Written) {
	key := takenKey{pathKey: pathKey{text, match == route.Exact}}
	if written != nil {
		key.written = *written
	}
	if rb.taken[key] {
		if l.rule >= 0 {
			rb.report(l.in, l.field("path"), problem.Conflict, problem.Same,
				"every path of this host is a regex, and another with the same text comes first", "remove one of the two")
		}
		return
	}
	rb.taken[key] = true
	for _, l := range append(rb.nestedIn(l), l) {
		r := rb.rule(l, route.Match{Path: text, Type: match})
		r.Written, r.GuardIDs, r.Filler = written, rb.guards(l), l.rule < 0
		rb.Value.Rules = append(rb.Value.Rules, r)
	}
}

// nestedIn gives the locations of a path's snippet, as paths of an Ingress that has their Config.
func (rb *ruleBuilder) nestedIn(l *location) (nested []*location) {
	if l.in == nil || l.in.config.Nested == nil || rb.directStatus(l) != 0 {
		return nil
	}
	for _, config := range l.in.config.Nested {
		in := *l.in
		in.config = config
		nested = append(nested, &location{path: l.path, in: &in, canary: l.canary})
	}
	return nested
}

func (rb *ruleBuilder) rule(l *location, match route.Match) route.Rule {
	if l.in == nil {
		r := route.Rule{Match: match, NoAccessLog: !rb.Config.Bool("enable-access-log-for-default-backend")}
		if target := rb.DefaultTarget(); rb.wide.Closed != 0 {
			r.Respond = &route.Response{Status: rb.wide.Closed}
		} else if target != nil {
			r.Backends = []route.BackendRef{{Target: *target}}
		}
		return r
	}
	config := l.in.config
	if status := rb.directStatus(l); status != 0 {
		return route.Rule{Match: match, Source: l.in.Object, Respond: &route.Response{Status: status}}
	}
	r := config.Rule(annotation.Place{
		Path: match.Path, Type: match.Type, Above: rb.wide.Above,
		Rewrite: config.RewriteTarget != "" && config.RewriteTarget != match.Path && !l.in.catchAll,
	})
	r.Source = l.in.Object
	if !config.Passes() {
		return r
	}
	if l.in.catchAll {
		// ingress-nginx gives an Ingress without rules none of its redirects and rewrites.
		r.Respond, r.HTTPS = nil, route.HTTPSRedirect{}
	}
	target, transport := rb.DefaultTarget(), config.Transport(rb.backendTLS(l.in))
	if l.service != "" {
		target = rb.target(l, r.Respond == nil)
	}
	if target != nil {
		r.Backends = []route.BackendRef{{Target: *target, Transport: transport}}
	}
	if service := config.DefaultBackend; service != "" {
		name := backend.Name{Namespace: l.in.Object.Namespace, Service: service}
		rb.checkPort(name, l.in, rb.annotations.Table.Field("default-backend"))
		config.UseDefaultBackend(&r, name.Target())
	}
	if l.canary != nil {
		rb.addCanary(&r, l)
	}
	return r
}

// addCanary gives a rule its second backend, which is reached as the first is.
func (rb *ruleBuilder) addCanary(r *route.Rule, l *location) {
	main, config := &r.Backends[0], l.canary.in.config
	canary := route.BackendRef{Weight: config.Canary.Weight, Transport: main.Transport, Canary: l.canary.in.Object, Status: rb.canaryStatus(l)}
	if !l.canary.closed {
		canary.Target = *rb.target(l.canary, true)
	}
	if !config.LegacyCanary {
		canary.Balance.Affinity = main.Balance.Affinity
	}
	main.Weight = config.Canary.Total - canary.Weight
	r.Backends, r.Overrides = append(r.Backends, canary), config.Canary.Overrides
}

func (rb *ruleBuilder) checkPort(name backend.Name, in *Ingress, field string) {
	if _, unusable := rb.Backends.Port(rb.objects, name, corev1.ProtocolTCP); unusable != nil {
		unusable.Object, unusable.Field = in.Object, field
		rb.Problems = append(rb.Problems, *unusable)
	}
}

// directStatus is the status of a path that cannot be served as it was meant, or zero.
func (rb *ruleBuilder) directStatus(l *location) int {
	switch {
	case l.isClosed():
		return http.StatusNotFound
	case rb.wide.Closed != 0:
		return rb.wide.Closed
	case l.in.OverLimit, l.in.config.Refused, rb.wide.Unguarded[l.in.Object]:
		return http.StatusServiceUnavailable
	case rb.verifies(l.in):
		return 0
	case l.in.config.VerifiesBackends:
		rb.report(l.in, rb.annotations.Table.Field("proxy-ssl-verify"), problem.InvalidValue, problem.Refused,
			"there is no CA to verify the backends against, so requests are rejected", `write "on", and name a Secret with ca.crt in proxy-ssl-secret`)
		return http.StatusServiceUnavailable
	}
	if l.in.config.BackendTLS != nil || !l.in.config.SpeaksTLS() || rb.Config.Bool("proxy-ssl-location-only") {
		return 0
	}
	for _, lender := range rb.mains {
		if lender.config.LostBackendTLS && lender.Object.Namespace == l.in.Object.Namespace {
			rb.wide.Blame(lender.Object, l.in.Object, fmt.Sprintf("its backends on %s are verified with the proxy-ssl-secret of %s, which cannot be used, so requests are rejected", rb.title(), lender.Object))
			return http.StatusServiceUnavailable
		}
	}
	return 0
}

// verifies reports whether the certificates of an Ingress's backends are checked.
func (rb *ruleBuilder) verifies(in *Ingress) bool {
	tls := in.config.BackendTLS
	if tls == nil {
		tls = rb.backendTLS(in)
	}
	// A Secret that is taken to be present has no CA to show.
	return tls != nil && (tls.Verify || rb.Options.AssumePresent && tls.CA == "") && in.config.SpeaksTLS()
}

// canaryStatus is the status of the requests that a path's canary would take, or zero. They pass only the guards of the
// main Ingress, so those have to include the canary's own.
func (rb *ruleBuilder) canaryStatus(main *location) int {
	canary := main.canary.in
	switch config := canary.config; {
	case main.canary.isClosed():
		return http.StatusNotFound
	case main.in.config.GuardsAt("/").Cover(config.Guards) && rb.wide.Meets(config) && (!config.VerifiesBackends || rb.verifies(main.in)):
		return 0
	}
	rb.report(canary, rb.annotations.Table.Field("canary"), problem.Conflict, problem.Refused,
		fmt.Sprintf("only the access controls of the main %s apply to a canary, and this canary asks for one that they lack, so its share of the requests is rejected", main.in.Object),
		"give both the same access controls, or remove the canary's")
	return http.StatusServiceUnavailable
}

// backendTLS is what an Ingress takes from its host. A client certificate is never lent to another namespace.
func (rb *ruleBuilder) backendTLS(in *Ingress) *route.BackendTLS {
	switch {
	case rb.identity == nil || in.config.BackendTLS != nil || !in.config.SpeaksTLS():
		return nil
	case rb.identity.Object.Namespace != in.Object.Namespace:
		rb.report(in, rb.annotations.Table.Field("backend-protocol"), problem.NotAllowed, problem.Differs,
			fmt.Sprintf("ingress-nginx would use the proxy-ssl-secret of %s here, which is in another namespace", rb.identity.Object),
			"set proxy-ssl-secret on this Ingress if its backends need one")
		return nil
	}
	return rb.identity.config.BackendTLS
}

func (rb *ruleBuilder) target(l *location, needed bool) *route.Target {
	name := l.backend()
	target := name.Target()
	target.Balance = l.in.config.BalanceAt(l.text)
	if other := rb.affinities[name]; other != nil && target.Balance.Affinity == nil && target.Balance.HashBy == nil {
		target.Balance.Affinity = &route.Affinity{Cookie: other.Cookie, Persistent: other.Persistent, ChangeOnFailure: other.ChangeOnFailure, FollowOnly: true}
	}
	if needed {
		rb.checkPort(name, l.in, l.field("backend"))
	}
	return target
}
