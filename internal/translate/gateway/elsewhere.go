package gateway

import (
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// NamedParent is a parent that a route or a ListenerSet names, whoever serves it.
type NamedParent struct {
	object.Ref
	Field string
	// OfMesh says that it is neither a Gateway nor a ListenerSet. A mesh takes Services as parents.
	OfMesh bool
}

// NamedParents are in the order in which they are written.
func NamedParents(obj *gatewayapi.Object) (parents []NamedParent) {
	if set, ok := obj.Typed.(*gatewayv1.ListenerSet); ok {
		ref := set.Spec.ParentRef
		to, ok := parentOf(gatewayv1.ParentReference{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}, obj.Ref())
		return []NamedParent{{to, "spec.parentRef", !ok}}
	}
	refs, _ := attachmentOf(obj)
	for i, ref := range refs {
		to, ok := parentOf(ref, obj.Ref())
		parents = append(parents, NamedParent{to, fmt.Sprintf("spec.parentRefs[%d]", i), !ok})
	}
	return parents
}

// Unguarded is the cause of a problem by which requests may reach a route's backends past a guard.
const Unguarded problem.Cause = "Unguarded"

// ServedOpen has a problem for each parent that would serve a route without the guards in its annotations, which only
// Tidegate reads. prefix ends in a slash. isForeign says whether a Gateway or a ListenerSet is another controller's.
func ServedOpen(obj *gatewayapi.Object, prefix string, isForeign func(parent object.Ref) bool) (problems []problem.Problem) {
	var guards []string
	for key, text := range obj.GetAnnotations() {
		name, ours := strings.CutPrefix(key, prefix)
		if row := annotation.Table.Row(name); ours && row != nil && row.Guard != nil && row.Guard(text) {
			guards = append(guards, name)
		}
	}
	if guards == nil || !slices.Contains(gatewayapi.RouteKinds, obj.Kind) {
		return nil
	}
	slices.Sort(guards)
	for _, parent := range NamedParents(obj) {
		if parent.OfMesh || isForeign(parent.Ref) {
			problems = append(problems, problem.Problem{
				Object: obj.Ref(), Field: parent.Field, Cause: Unguarded, Effect: problem.Differs,
				Reason: fmt.Sprintf("the parent %s belongs to another controller, which would serve this route without its %s", value.Quote(parent.String()), strings.Join(guards, ", ")),
				Fix:    "give that parent a route of its own, with that controller's access controls",
			})
		}
	}
	return problems
}

// isForeign reports whether a parent's class names another controller.
func (p *parser) isForeign(parent object.Ref) bool {
	obj := p.objects.GatewayObject(parent)
	if obj != nil && obj.Kind == object.ListenerSet {
		obj = p.objects.GatewayObject(NamedParents(obj)[0].Ref)
	}
	if obj == nil || obj.Kind != object.Gateway {
		return false
	}
	class := p.objects.GatewayObject(object.Ref{Kind: object.GatewayClass, Name: string(obj.Typed.(*gatewayv1.Gateway).Spec.GatewayClassName)})
	return class != nil && class.Typed.(*gatewayv1.GatewayClass).Spec.ControllerName != v1alpha1.GatewayController
}
