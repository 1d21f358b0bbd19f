package gateway

import (
	"fmt"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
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
