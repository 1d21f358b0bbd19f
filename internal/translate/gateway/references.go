package gateway

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// reference is any of the API's ways to name an object, with its defaults filled in.
type reference struct {
	object.Ref
	group, field string
}

func refer[G, K, N ~string](field string, group *G, kind *K, usualKind string, namespace *N, from object.Ref, name gatewayv1.ObjectName) reference {
	ref := object.Ref{Kind: string(ptr.Deref(kind, K(usualKind))), Namespace: string(ptr.Deref(namespace, N(from.Namespace))), Name: string(name)}
	return reference{ref, string(ptr.Deref(group, "")), field}
}

// is reports whether the reference is to one of some kinds of the core group.
func (r reference) is(kinds ...string) bool { return r.group == "" && slices.Contains(kinds, r.Kind) }

func (r reference) title() string { return value.Quote(r.Namespace + "/" + r.Name) }

func (r reference) otherKind(reason, wanted string) []finding {
	return []finding{find(reason, r.field, problem.NotSupported,
		fmt.Sprintf("the kind %s of the group %s is not supported", value.Quote(r.Kind), value.Quote(r.group)), "name a "+wanted)}
}

// permitted is nil if an object may refer to another. It is checked before the other is read, so that a status reveals nothing
// of another namespace.
func (r reference) permitted(from object.Ref, objects Reader) []finding {
	if r.Namespace == from.Namespace || r.Namespace != "" && slices.ContainsFunc(objects.GatewayObjects(object.ReferenceGrant, r.Namespace), func(obj *gatewayapi.Object) bool {
		return obj.Unread == "" && r.isGranted(from, &obj.Typed.(*gatewayv1.ReferenceGrant).Spec)
	}) {
		return nil
	}
	return []finding{find(refNotPermitted, r.field, problem.NotAllowed, fmt.Sprintf("no ReferenceGrant lets it refer to %s %s", r.Kind, r.title()),
		fmt.Sprintf("create one in that namespace, from the kind %s in %s", from.Kind, from.Namespace))}
}

func (r reference) isGranted(from object.Ref, grant *gatewayv1.ReferenceGrantSpec) bool {
	return slices.ContainsFunc(grant.From, func(f gatewayv1.ReferenceGrantFrom) bool {
		return f.Group == gatewayapi.Group && string(f.Kind) == from.Kind && string(f.Namespace) == from.Namespace
	}) && slices.ContainsFunc(grant.To, func(to gatewayv1.ReferenceGrantTo) bool {
		return string(to.Group) == r.group && string(to.Kind) == r.Kind && (to.Name == nil || string(*to.Name) == r.Name)
	})
}

// namespaces are those from which a Gateway takes ListenerSets, or a listener takes routes.
type namespaces struct {
	from     gatewayv1.FromNamespaces
	own      string
	selector labels.Selector
}

// readNamespaces takes none if it has a finding.
func readNamespaces(field string, from gatewayv1.FromNamespaces, selector *metav1.LabelSelector, own string) (namespaces, []finding) {
	n := namespaces{from: from, own: own}
	switch from {
	case gatewayv1.NamespacesFromAll, gatewayv1.NamespacesFromSame, gatewayv1.NamespacesFromNone:
		return n, nil
	case gatewayv1.NamespacesFromSelector:
		var err error
		if n.selector, err = metav1.LabelSelectorAsSelector(selector); err != nil {
			return namespaces{}, []finding{unsupported(field+".selector", fmt.Sprintf("it is not a valid label selector (%.200q)", err.Error()), "correct it")}
		}
		return n, nil
	}
	return namespaces{}, []finding{unsupported(field+".from", value.Quote(string(from))+" is not known", "write Same, All or Selector")}
}

func (n namespaces) has(name string, objects Reader) bool {
	if n.selector != nil {
		set, known := objects.NamespaceLabels(name)
		return known && n.selector.Matches(labels.Set(set))
	}
	return n.from == gatewayv1.NamespacesFromAll || n.from == gatewayv1.NamespacesFromSame && name == n.own
}
