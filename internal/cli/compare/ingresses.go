package compare

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
)

const (
	// madeUp is a label and a path segment that nobody serves.
	madeUp = "tidegate-compare"
	// unknownHost reaches the rules that have no host.
	unknownHost = madeUp + ".invalid"
)

var (
	schemes  = []string{"http", "https"}
	wildcard = regexp.MustCompile(`\*+`)
)

// FromIngresses makes requests for each path of each Ingress and HTTPRoute, and for its near misses. It starts from
// the objects and not from their records, since one that Tidegate drops matters most.
func FromIngresses(in preview.Input) (*Plan, error) {
	all, err := in.Translate()
	if err != nil {
		return nil, err
	}
	plan := newPlan()
	both := func(r Request) {
		for _, r.Scheme = range schemes {
			plan.add(r)
		}
	}
	for _, routes := range all {
		for _, obj := range routes.Ingresses {
			name := obj.Namespace + "/" + obj.Name
			for _, rule := range obj.Value.(*networkingv1.Ingress).Spec.Rules {
				host := hostFor(rule.Host)
				both(Request{Method: http.MethodGet, Host: host, Target: "/", Ingress: name})
				for _, path := range pathsOf(rule) {
					for _, target := range nearMisses(sample(path.Path)) {
						both(Request{Method: http.MethodGet, Host: host, Target: target, Ingress: name})
					}
				}
			}
		}
		// Aliases, redirects from www, and the origins that CORS allows are known only after translation.
		for _, id := range routes.HostNames() {
			_, name := route.SplitID(id)
			if strings.HasPrefix(name, route.HostRegex) {
				continue
			}
			both(Request{Method: http.MethodGet, Host: hostFor(name), Target: "/"})
			for _, r := range routes.Host(id).Rules {
				if r.CORS == nil {
					continue
				}
				for _, origin := range append(slices.Clone(r.CORS.Origins[:min(1, len(r.CORS.Origins))]), "https://"+unknownHost) {
					preflight := Request{Method: http.MethodOptions, Host: hostFor(name), Target: escape(sample(r.Path)), Origin: wildcard.ReplaceAllString(origin, madeUp)}
					if source := r.Source.Namespace + "/" + r.Source.Name; r.Source.Kind == manifest.Ingress.Kind {
						preflight.Ingress = source
					} else {
						preflight.Route = source
					}
					both(preflight)
				}
			}
		}
	}
	for _, obj := range routesOfKind(object.HTTPRoute, in, all) {
		fromRoute(obj, all, both)
	}
	if count := len(routesOfKind(object.GRPCRoute, in, all)); count > 0 {
		plan.Skipped[grpcRoutes] = count
	}
	return plan, nil
}

func pathsOf(rule networkingv1.IngressRule) []networkingv1.HTTPIngressPath {
	if rule.HTTP == nil {
		return nil
	}
	return rule.HTTP.Paths
}

func hostFor(rule string) string {
	if rule == "" || rule == route.AnyHost {
		return unknownHost
	}
	return strings.Replace(route.AsWritten(rule), "*", madeUp, 1)
}

func escape(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// nearMisses gives a path with and without a final slash, one level down, with a longer last segment, and in capitals.
func nearMisses(path string) []string {
	stem := strings.TrimSuffix(path, "/")
	targets := []string{escape(path), escape(stem) + "/" + madeUp + "?a=1"}
	if stem != "" {
		targets = append(targets, escape(stem), escape(stem)+"/", escape(stem)+"x", escape(strings.ToUpper(stem)))
	}
	return targets
}

// sample makes a path that a rule's path takes, if that is a regular expression.
func sample(path string) string {
	path = cmp.Or(path, "/")
	special := strings.IndexAny(path, `()[]{}*+?|^$\`)
	if special < 0 {
		return path
	}
	tree, err := syntax.Parse(path, syntax.Perl)
	if err != nil {
		return path[:special] // Go lacks some of PCRE, such as lookahead.
	}
	return "/" + strings.TrimPrefix(example(tree), "/")
}

func example(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		for _, r := range "a1A-/_." {
			for bounds := range slices.Chunk(re.Rune, 2) {
				if bounds[0] <= r && r <= bounds[1] {
					return string(r)
				}
			}
		}
		return string(re.Rune[:min(1, len(re.Rune))])
	case syntax.OpConcat:
		var text strings.Builder
		for _, sub := range re.Sub {
			text.WriteString(example(sub))
		}
		return text.String()
	case syntax.OpRepeat:
		return strings.Repeat(example(re.Sub[0]), max(re.Min, min(1, re.Max)))
	case syntax.OpCapture, syntax.OpAlternate, syntax.OpStar, syntax.OpPlus, syntax.OpQuest:
		return example(re.Sub[0])
	default:
		return ""
	}
}
