package convert

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/translate/object"
)

// OriginAnnotation says what an object was written for, so that a later run knows its own.
const OriginAnnotation = "tidegate.dev/converted-from"

// names keeps the new objects from taking the place of each other, of the input's, and of those of another Ingress's run.
type names struct {
	c     *conversion
	given map[object.Ref]bool
}

func (c *conversion) newNames() *names { return &names{c: c, given: map[object.Ref]bool{}} }

func (n *names) give(obj *Object, wanted string) {
	for number := 1; ; number++ {
		suffix := ""
		if number > 1 {
			suffix = "-" + strconv.Itoa(number)
		}
		obj.Metadata.Name = strings.TrimRight(wanted[:min(len(wanted), validation.DNS1123SubdomainMaxLength-len(suffix))], ".-") + suffix
		if n.isFree(obj) {
			n.given[obj.ref()] = true
			return
		}
	}
}

func (n *names) isFree(obj *Object) bool {
	ref := obj.ref()
	if n.given[ref] || obj.Kind == object.HTTPRoute && ref.Name != obj.source.Name && n.c.input.Ingress(ref.Namespace, ref.Name) != nil {
		return false
	}
	existing := n.c.input.GatewayObject(ref)
	if existing == nil {
		return true
	}
	if existing.GetAnnotations()[OriginAnnotation] != obj.Metadata.Annotations[OriginAnnotation] {
		return false
	}
	// A path that has moved is no longer in the Ingress, and its route has to stay.
	earlier, isRoute := existing.Typed.(*gatewayv1.HTTPRoute)
	if !isRoute {
		return true
	}
	now := placesOf(obj.Spec.(*gatewayv1.HTTPRouteSpec))
	return !slices.ContainsFunc(placesOf(&earlier.Spec), func(place string) bool { return !slices.Contains(now, place) })
}

func placesOf(spec *gatewayv1.HTTPRouteSpec) (all []string) {
	for _, name := range spec.Hostnames {
		all = append(all, string(name))
	}
	for _, rule := range spec.Rules {
		for _, m := range rule.Matches {
			all = append(all, ptr.Deref(ptr.Deref(m.Path, gatewayv1.HTTPPathMatch{}).Value, "/"))
		}
	}
	return all
}
