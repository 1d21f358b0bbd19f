package explain

import (
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// otherClass lists the paths that name the request's host and match it, in Ingresses that the fleet does not take. Those
// that would lose to the winner anyway are left out.
func otherClass(in preview.Input, routes *preview.Routes, request Request, winner *Path) (found []Path) {
	if routes.Rule.Class == "" || request.path == "" {
		return nil
	}
	taken := map[*manifest.Object]bool{}
	for _, obj := range routes.Ingresses {
		taken[obj] = true
	}
	for _, obj := range in.All(manifest.Ingress) {
		if taken[obj] {
			continue
		}
		for _, p := range writtenPaths(obj, request.host, wildcardAbove(request.host)) {
			plain := &route.Host{Rules: []route.Rule{{Match: route.Match{Path: p.Path.Path, Type: p.Match}}}}
			isRegex := route.Lead(p.Path.Path) != p.Path.Path && matches("(?i)^"+p.Path.Path, request.path)
			beats := winner == nil || winner.Host != p.Host && (winner.Host == "" || p.Host == request.host) || winner.Host == p.Host && len(p.Path.Path) > len(winner.Path)
			if beats && (isRegex || plain.Find(request.toMatch()) != nil) {
				p.Reason = "it would match, but " + whyNotTaken(in, routes, obj.Value.(*networkingv1.Ingress))
				found = append(found, p.Path)
			}
		}
	}
	return found
}

func whyNotTaken(in preview.Input, routes *preview.Routes, ingress *networkingv1.Ingress) string {
	class, fix := selection.Class(ingress), fmt.Sprintf("for %s, set spec.ingressClassName to %q", routes.Fleet, routes.Rule.Class)
	exists := slices.ContainsFunc(in.All(manifest.IngressClass), func(obj *manifest.Object) bool { return obj.Name == class })
	switch {
	case routes.Rule.Names(ingress), class == "" && routes.Rule.Classless:
		return fmt.Sprintf("the namespaceSelector of %s leaves its namespace out", routes.Fleet)
	case class == "":
		return "it names no class; " + fix
	case in.Complete && !exists:
		return fmt.Sprintf("its class is %q, and there is no such IngressClass; %s", class, fix)
	}
	return fmt.Sprintf("its class is %q; %s", class, fix)
}
