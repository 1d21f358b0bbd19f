package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dlclark/regexp2"
	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// matches reports whether a PCRE matches somewhere in text.
func matches(pattern, text string) bool { return preview.Match(pattern, text, regexp2.None) != nil }

func wildcardAbove(name string) string {
	_, domain, _ := strings.Cut(name, ".")
	return "*." + domain
}

// written is a path as an Ingress has it.
type written struct {
	Path
	obj *manifest.Object
}

// writtenPaths lists the paths of an Ingress's rules for the given hosts.
func writtenPaths(obj *manifest.Object, hosts ...string) []written {
	var all []written
	for i, rule := range obj.Value.(*networkingv1.Ingress).Spec.Rules {
		if rule.HTTP == nil || len(hosts) > 0 && !slices.Contains(hosts, rule.Host) {
			continue
		}
		for j, path := range rule.HTTP.Paths {
			p := Path{Kind: object.Ingress, Namespace: obj.Namespace, Name: obj.Name, Host: rule.Host, Path: "/" + strings.TrimPrefix(path.Path, "/"), Match: route.Prefix}
			p.Position = obj.Locate(fmt.Sprintf("spec.rules[%d].http.paths[%d]", i, j))
			if path.PathType != nil && *path.PathType == networkingv1.PathTypeExact {
				p.Match = route.Exact
			}
			all = append(all, written{p, obj})
		}
	}
	return all
}

func (p Path) source() route.Ref {
	return route.Ref{Kind: p.Kind, Namespace: p.Namespace, Name: p.Name}
}

func (p Path) fits(r *route.Rule) bool {
	return !r.IsImplied() && !isRoute(r.Source) && r.Path == p.Path && (r.Type == p.Match || r.Type == route.Regex)
}

// contest says why winner, which may be nil, takes the request, and why each other path for its host does not.
func (w *walk) contest(winner *route.Rule) {
	if w.listener.Table == "" {
		w.contestOfIngresses(winner)
	}
	w.contestOfRoutes(winner)
}

func (w *walk) contestOfIngresses(winner *route.Rule) {
	host := ruleHost(w.host.Name)
	if at := slices.IndexFunc(w.further, func(h *route.Host) bool { return h.Table == "" }); at >= 0 {
		host = ruleHost(w.further[at].Name) // The name is a route's, and what that leaves stays with these Ingresses.
	}
	sources := map[route.Ref]bool{}
	for _, r := range w.host.Rules {
		sources[r.Source] = true
	}
	for _, obj := range w.routes.Ingresses {
		paths := writtenPaths(obj, w.request.host, wildcardAbove(w.request.host), "")
		aliased := len(paths) == 0 && sources[route.Ref{Kind: object.Ingress, Namespace: obj.Namespace, Name: obj.Name}]
		if aliased {
			paths = writtenPaths(obj)
		}
		for _, p := range paths {
			onHost := aliased || p.Host == host
			if onHost && winner != nil && w.Winner == nil && p.source() == winner.Source && p.fits(winner) {
				p.Match, p.Reason = winner.Type, whyItWins[winner.Type]
				w.Winner = &p.Path
			} else {
				w.lose(p, onHost, winner)
			}
		}
	}
	if w.Winner == nil && winner != nil && winner.Source.Kind == object.Ingress {
		obj := w.input.Get(manifest.Key{GroupKind: manifest.Ingress, Namespace: winner.Source.Namespace, Name: winner.Source.Name})
		w.Winner = &Path{
			Kind: object.Ingress, Namespace: obj.Namespace, Name: obj.Name, Position: obj.Locate("spec.defaultBackend"), Host: host, Path: winner.Path, Match: winner.Type,
			Reason: "no path matches, so the host's default backend is used, with this Ingress's annotations",
		}
	}
}

var whyItWins = map[route.PathType]string{
	route.Exact:  "an Exact path takes precedence",
	route.Prefix: "the longest prefix that matches",
	route.Regex:  "use-regex or rewrite-target makes this host's paths regular expressions, and this is the longest that matches",
}

func (w *walk) lose(p written, onHost bool, winner *route.Rule) {
	defer func() { w.Losers = append(w.Losers, p.Path) }()
	problems := w.routes.Problems(p.obj)
	if i := slices.IndexFunc(problems, func(p problem.Problem) bool { return p.Effect == problem.Dropped }); i >= 0 {
		p.Reason = "the Ingress is not served: " + problems[i].String()
		return
	}
	if !onHost && (w.host.Name == route.AnyHost || p.Host == w.request.host) {
		p.Reason = fmt.Sprintf(`nothing is served on %s, as happens to a canary alone; "tidegate check" says why`, p.Host)
		return
	} else if !onHost {
		p.Reason = fmt.Sprintf("the host %s is more specific, and a request never falls through to another host", w.host.Name)
		return
	}
	i := slices.IndexFunc(w.host.Rules, func(r route.Rule) bool { return p.fits(&r) })
	if i < 0 || slices.ContainsFunc(problems, func(p problem.Problem) bool { return p.Need.Host == route.AsWritten(w.host.Name) }) {
		p.Reason = `the path is not served; "tidegate check" says why`
		return
	}
	holder := &w.host.Rules[i]
	p.Match = holder.Type
	alone := (&route.Host{Rules: w.host.Rules[i : i+1]}).Find(w.request.toMatch())
	switch {
	case alone == nil || winner == nil:
		p.Reason = "it does not match " + w.request.path
	case isRoute(winner.Source) && !slices.ContainsFunc(w.further, func(h *route.Host) bool { return h.Table == "" }):
		p.Reason = fmt.Sprintf("it matches, but %s has a more specific path, which takes precedence whether it is in an Ingress or a route", winner.Source)
	case isRoute(winner.Source):
		p.Reason = fmt.Sprintf("it matches, but %s has a more specific host, so this path gets only the requests that do not match there", winner.Source)
	case slices.ContainsFunc(holder.Backends, func(b route.BackendRef) bool { return b.Canary == p.source() }):
		p.Reason = fmt.Sprintf("it is the canary of %s/%s, and serves only the requests that the canary rules select", holder.Source.Namespace, holder.Source.Name)
	case holder.Source != p.source():
		p.Reason = fmt.Sprintf("%s/%s has the same path, and the oldest Ingress wins; if they are the same age, the last by name wins", holder.Source.Namespace, holder.Source.Name)
	case holder == winner:
		p.Reason = "the Ingress has this path twice, and only the first is used"
	case holder.Written != nil && !holder.GuardIDs.Cover(winner.GuardIDs):
		p.Reason = fmt.Sprintf("it matches only as a regex, which may not take requests away from the access-controlled path %s", winner.Path)
	case winner.Type == route.Exact:
		p.Reason = "it matches, but an Exact path takes precedence"
	default:
		p.Reason = fmt.Sprintf("it matches, but %s is longer, and longer paths are tried first", winner.Path)
	}
}

// ruleHost spells a host's name as an Ingress does.
func ruleHost(name string) string {
	if name == route.AnyHost {
		return ""
	}
	return name
}
