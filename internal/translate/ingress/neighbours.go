package ingress

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// readAnnotations lets them name the variables and locations of their neighbours: the other Ingresses of the same namespace
// on the same hosts. It asks for those only if a name is missing, so that few Ingresses are read again when a host changes.
func (t *Translator) readAnnotations(in *Ingress, obj *networkingv1.Ingress, objects Reader) {
	var around annotation.Around
	for _, rule := range obj.Spec.Rules {
		for _, p := range cmp.Or(rule.HTTP, &networkingv1.HTTPIngressRuleValue{}).Paths {
			if strings.Contains(p.Path, "(?") {
				around.Groups = append(around.Groups, value.GroupNames(p.Path)...)
			}
		}
	}
	in.config, in.problems = t.annotations.Read(in.Object, obj.Annotations, around, objects)
	if !t.Config.Bool("allow-snippet-annotations") || !slices.ContainsFunc(in.problems, func(p problem.Problem) bool { return p.Effect != problem.Same }) {
		return
	}
	around.Neighbours = neighbours(in, obj, objects)
	if around.Neighbours != nil {
		in.config, in.problems = t.annotations.Read(in.Object, obj.Annotations, around, objects)
	}
}

func neighbours(in *Ingress, obj *networkingv1.Ingress, objects Reader) (shared []annotation.Shared) {
	var all []*Ingress
	for _, rule := range obj.Spec.Rules {
		host := cmp.Or(strings.ToLower(rule.Host), route.AnyHost)
		for _, other := range objects.Ingresses(host) {
			if other.Object.Namespace == in.Object.Namespace && other.Object != in.Object && other.SharesOtherThan(nil) && other.hasRule(host) {
				all = append(all, other)
			}
		}
	}
	slices.SortFunc(all, older)
	for _, other := range slices.Compact(all) {
		// A host has one server snippet, however many Ingresses repeat it.
		next := other.config.Shares
		if slices.ContainsFunc(shared, func(known annotation.Shared) bool { return reflect.DeepEqual(known.Server, next.Server) }) {
			next.Server = nil
		}
		shared = append(shared, next)
	}
	return shared
}

// SharesOtherThan reports whether the Ingress gives its neighbours anything else than it did before. Either may be nil.
func (in *Ingress) SharesOtherThan(before *Ingress) bool {
	of := func(in *Ingress) []any {
		if in == nil || len(in.config.Shares.Server)+len(in.config.Shares.Path) == 0 {
			return nil
		}
		hosts := make([]string, len(in.rules))
		for i, r := range in.rules {
			hosts[i] = r.host
		}
		return []any{in.config.Shares, hosts}
	}
	return !reflect.DeepEqual(of(in), of(before))
}
