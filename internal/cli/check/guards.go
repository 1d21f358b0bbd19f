package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
	"tidegate.dev/tidegate/internal/translate/snippet"
)

// The translator reports a problem on the object that has to be corrected. A verdict also has to count the guards that an
// Ingress gets from its fleet and its host, and this file finds the problems of those.

// changedGuard is a problem of a fleet's key that guards Ingresses.
type changedGuard struct {
	key string
	problem.Problem
}

func changedGuards(routes *preview.Routes) []changedGuard {
	if routes.Resource == nil {
		return nil
	}
	var changed []changedGuard
	for _, p := range routes.FleetProblems() {
		key := subject(p.Field)
		if p.Effect == problem.Same || p.Field != settings.Table.Field(key) {
			continue
		}
		row := settings.Table.Row(key)
		if row == nil {
			row = settings.Table.Nearest(key)
		}
		if row != nil && (p.Effect == problem.Refused || row.Guard != nil && row.Guard(routes.Resource.Spec.Config[key])) {
			changed = append(changed, changedGuard{row.Name, p})
		}
	}
	return changed
}

// inherited gives an Ingress one problem for each changed guard of the fleet that it is under.
func inherited(changed []changedGuard, prefix string, ingress *networkingv1.Ingress, known []problem.Problem) []problem.Problem {
	var problems []problem.Problem
	for _, guard := range changed {
		reported := slices.ContainsFunc(known, func(p problem.Problem) bool { return p.Other == guard.Object })
		if reported || !appliesTo(guard.key, prefix, ingress.Annotations) {
			continue
		}
		effect := problem.Differs
		if guard.Effect == problem.Refused {
			effect = problem.Refused
		}
		problems = append(problems, problem.Problem{
			Field: "spec.ingressClassName", Cause: guard.Cause, Effect: effect, Fix: "see the fleet's finding for " + guard.Field,
			Reason: fmt.Sprintf("the fleet's %s may restrict access to this Ingress, and will not work as before", guard.key),
		})
	}
	return problems
}

// inheritedByRoute gives a route one problem for each changed guard of the fleet that applies to it.
func inheritedByRoute(changed []changedGuard, prefix string, obj *gatewayapi.Object, known []problem.Problem) []problem.Problem {
	var problems []problem.Problem
	for _, guard := range changed {
		reported := slices.ContainsFunc(known, func(p problem.Problem) bool { return p.Other == guard.Object })
		if !reported && appliesTo(guard.key, prefix, obj.GetAnnotations()) {
			problems = append(problems, problem.Problem{
				Field: "spec.parentRefs", Cause: gateway.Unguarded, Effect: guard.Effect, Fix: "see the fleet's finding for " + guard.Field,
				Reason: fmt.Sprintf("the fleet's %s may restrict access to this route, and will not work as written", guard.key),
			})
		}
	}
	return problems
}

// appliesTo reports whether a key of the fleet holds for an Ingress or a route, which may have its own value or opt out.
func appliesTo(key, prefix string, annotations map[string]string) bool {
	given := func(name string) string { return strings.TrimSpace(annotations[prefix+name]) }
	global, err := strconv.ParseBool(given("enable-global-auth"))
	global = global || err != nil
	switch {
	case strings.HasPrefix(key, "global-auth-"):
		return global && given("auth-url") == ""
	case strings.HasPrefix(key, "auth-url-"):
		return global || given("auth-url") != ""
	}
	for name := range annotations {
		name = strings.TrimPrefix(name, prefix)
		if row := annotation.Table.Row(name); row != nil && row.Setting == key && given(name) != "" {
			return false
		}
	}
	return true
}

// hostProblems are those of the Ingresses and routes that serve a host whose guards change.
type hostProblems map[route.Ref][]problem.Problem

// addForeignGuards finds the guards that another namespace's Ingress no longer puts on a host.
func (problems hostProblems) addForeignGuards(routes *preview.Routes) {
	guarded := map[string][]*manifest.Object{}
	for _, obj := range routes.Ingresses {
		for _, p := range routes.Problems(obj) {
			if p.Need.Owner != "" && hasGuard(obj.Value.(*networkingv1.Ingress), routes.AnnotationPrefix()) {
				guarded[p.Need.Host] = append(guarded[p.Need.Host], obj)
			}
		}
	}
	for name, foreign := range guarded {
		host := routes.Host(name)
		if host == nil {
			continue
		}
		for _, r := range host.Rules {
			cause, what := problem.Conflict, "Ingress"
			if r.Source.Kind != object.Ingress {
				cause, what = gateway.Unguarded, "route"
			}
			problems[r.Source] = append(problems[r.Source], problem.Problem{
				Field: "spec.rules", Cause: cause, Effect: problem.Differs,
				Reason: fmt.Sprintf("the access controls of %s no longer apply to %s, so this %s may get requests that they used to reject", foreign[0], name, what),
				Fix:    "bind the host to both namespaces in the fleet's hostBindings, or add the access controls to this " + what,
			})
		}
	}
}

// addPlainHTTP finds the paths that ingress-nginx serves over plain HTTP although their host requires client certificates.
func (problems hostProblems) addPlainHTTP(routes *preview.Routes) {
	for _, name := range routes.HostNames() {
		host := routes.Host(name)
		// With auth-tls-match-cn, ingress-nginx rejects those requests too.
		if !host.Server.NeedsCertificate() || host.Server.ClientAuth.MatchSubject != "" {
			continue
		}
		_, domain, _ := strings.Cut(name, ".")
		above := routes.Host("*." + domain)
		hasTLS := host.TLS != nil || above != nil && above.TLS != nil
		var served []route.Ref
		if host.Server.Source.Kind == object.Ingress && snippet.Has(host.Server.Snippet, "location") {
			served = append(served, host.Server.Source)
		}
		for _, r := range host.Rules {
			redirects := r.HTTPS.When == route.HTTPSAlways || r.HTTPS.When == route.HTTPSIfTLS && hasTLS
			if r.Source.Kind == object.Ingress && !redirects && len(r.Backends) > 0 && !r.IsImplied() && !strings.HasPrefix(r.Path, "/.well-known/acme-challenge") {
				served = append(served, r.Source)
			}
		}
		for _, source := range served {
			problems[source] = append(problems[source], problem.Problem{
				Field: "spec.rules", Cause: problem.NotAllowed, Effect: problem.Differs,
				Reason: fmt.Sprintf("%s requires client certificates, so Tidegate rejects requests over plain HTTP, while ingress-nginx serves them", route.AsWritten(name)),
				Fix:    `have clients use HTTPS, and set force-ssl-redirect to "true"`,
			})
		}
	}
}

// addHandovers finds the routes that would get a guarded Ingress's requests if it went. The Ingress behaves as before
// until then, so it keeps its verdict.
func (problems hostProblems) addHandovers(routes *preview.Routes) {
	for _, obj := range routes.Ingresses {
		for _, p := range routes.Handover(obj.Ref(), nil) {
			reported := slices.ContainsFunc(routes.ProblemsOf(p.Other), func(known problem.Problem) bool { return known.Cause == gateway.HeldBack && known.Other == p.Object })
			if ofRoute := p; !reported {
				ofRoute.Reason = obj.String() + " still takes requests that this route would otherwise get: " + p.Reason
				problems[p.Other] = append(problems[p.Other], ofRoute)
			}
			p.Effect = problem.Same
			problems[p.Object] = append(problems[p.Object], p)
		}
	}
}

func hasGuard(ingress *networkingv1.Ingress, prefix string) bool {
	for key, text := range ingress.Annotations {
		name, ours := strings.CutPrefix(key, prefix)
		if row := annotation.Table.Row(name); ours && row != nil && row.Guard != nil && row.Guard(text) {
			return true
		}
	}
	return false
}

// unknownOwners has a problem for each host that an Ingress which could not be read may own.
func unknownOwners(routes *preview.Routes, ingress *networkingv1.Ingress) []problem.Problem {
	if routes.Resource != nil && routes.Resource.Spec.HostSharing == v1alpha1.HostSharingOpen {
		return nil
	}
	var problems []problem.Problem
	bindings := routes.Settings().Bindings
	for i, rule := range ingress.Spec.Rules {
		if rule.Host != "" && bindings.Of(rule.Host) == nil {
			problems = append(problems, problem.Problem{
				Field: fmt.Sprintf("spec.rules[%d].host", i), Cause: problem.MissingObject, Effect: problem.Differs,
				Reason: fmt.Sprintf("other namespaces' Ingresses could not be listed, so it is not known whether one of them owns %s", rule.Host),
				Fix:    "run this as a user who may list Ingresses in all namespaces, or add the host to the fleet's hostBindings",
			})
		}
	}
	return problems
}
