// Package gatewayapi reads the objects of Gateway API, in whichever version a cluster or a file has them.
package gatewayapi

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/json"

	"tidegate.dev/tidegate/internal/translate/object"
)

// Group is the API's.
const Group = gatewayv1.GroupName

// Typed is a pointer to one of the API's types of version v1.
type Typed interface {
	metav1.Object
	runtime.Object
}

// Kind is one of the API's.
type Kind struct {
	Name, Resource string
	// Versions are those whose fields v1 has too, the newest first.
	Versions []string
	New      func() Typed
}

// Kinds are the standard ones.
var Kinds = []Kind{
	{object.GatewayClass, "gatewayclasses", []string{"v1", "v1beta1"}, func() Typed { return &gatewayv1.GatewayClass{} }},
	{object.Gateway, "gateways", []string{"v1", "v1beta1"}, func() Typed { return &gatewayv1.Gateway{} }},
	{object.ListenerSet, "listenersets", []string{"v1"}, func() Typed { return &gatewayv1.ListenerSet{} }},
	{object.HTTPRoute, "httproutes", []string{"v1", "v1beta1"}, func() Typed { return &gatewayv1.HTTPRoute{} }},
	{object.GRPCRoute, "grpcroutes", []string{"v1"}, func() Typed { return &gatewayv1.GRPCRoute{} }},
	{object.TLSRoute, "tlsroutes", []string{"v1", "v1alpha3", "v1alpha2"}, func() Typed { return &gatewayv1.TLSRoute{} }},
	{object.TCPRoute, "tcproutes", []string{"v1", "v1alpha2"}, func() Typed { return &gatewayv1.TCPRoute{} }},
	{object.UDPRoute, "udproutes", []string{"v1", "v1alpha2"}, func() Typed { return &gatewayv1.UDPRoute{} }},
	{object.ReferenceGrant, "referencegrants", []string{"v1", "v1beta1"}, func() Typed { return &gatewayv1.ReferenceGrant{} }},
	{object.BackendTLSPolicy, "backendtlspolicies", []string{"v1", "v1alpha3"}, func() Typed { return &gatewayv1.BackendTLSPolicy{} }},
}

// RouteKinds are those among them that attach to listeners.
var RouteKinds = []string{object.HTTPRoute, object.GRPCRoute, object.TLSRoute, object.TCPRoute, object.UDPRoute}

// KindNamed is nil for a name that is not among Kinds.
func KindNamed(name string) *Kind {
	if at := slices.IndexFunc(Kinds, func(k Kind) bool { return k.Name == name }); at >= 0 {
		return &Kinds[at]
	}
	return nil
}

// Object is one object of the API. Nobody changes it once it is read.
type Object struct {
	Typed
	Kind string
	// Unread names a field of the spec that Tidegate does not know, or cannot read. It may be a guard, so the object is rejected.
	Unread string
	// Unavailable is set when the cluster gives no spec that Tidegate can read. It says why, and what to do about it.
	Unavailable string
}

// Ref names the object.
func (o *Object) Ref() object.Ref {
	return object.Ref{Kind: o.Kind, Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Decode reads an object from JSON. What is wrong with its spec is no error, and is noted in Unread.
func (k *Kind) Decode(data []byte) (*Object, error) {
	obj := &Object{Typed: k.New(), Kind: k.Name}
	strict, err := json.UnmarshalStrict(data, obj.Typed, json.DisallowUnknownFields)
	if field := mistyped(err); strings.HasPrefix(field, "spec") {
		obj.Unread = field
		return obj, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading a %s: %w", k.Name, err)
	}
	for _, unknown := range strict {
		if field, ok := unknown.(json.FieldError); ok && strings.HasPrefix(field.FieldPath(), "spec.") { //nolint:errorlint // They come unwrapped.
			obj.Unread = field.FieldPath()
			break
		}
	}
	return obj, nil
}

// mistyped names the field whose value does not fit its type. The decoder has then read all the others.
func mistyped(err error) string {
	if wrong, ok := errors.AsType[*stdjson.UnmarshalTypeError](err); ok {
		return wrong.Field
	}
	return ""
}

// Source has the API's objects, as they are in a cluster or in files.
type Source interface {
	// GatewayObject is nil for one that is absent.
	GatewayObject(ref object.Ref) *Object
	// GatewayObjects are those of a kind in a namespace, or with "" in all, in any order.
	GatewayObjects(kind, namespace string) []*Object
	// NamespaceLabels also says whether the namespace is known.
	NamespaceLabels(name string) (map[string]string, bool)
}
