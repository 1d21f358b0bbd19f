package manifest

import (
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

// The kinds that make a Gateway's fleet.
var (
	GatewayClass = GatewayKind(object.GatewayClass)
	Gateway      = GatewayKind(object.Gateway)
	Parameters   = schema.GroupKind{Group: v1alpha1.GroupVersion.Group, Kind: v1alpha1.ParametersKind}
)

// GatewayKind is the kind of Gateway API with that name.
func GatewayKind(name string) schema.GroupKind {
	return schema.GroupKind{Group: gatewayapi.Group, Kind: name}
}

// GatewayKey is the key of an object of Gateway API.
func GatewayKey(ref object.Ref) Key { return Key{GatewayKind(ref.Kind), ref.Namespace, ref.Name} }

// GatewayValue is nil for an object that is not of Gateway API, or in a version that is not read.
func (o *Object) GatewayValue() *gatewayapi.Object {
	value, _ := o.Value.(*gatewayapi.Object)
	return value
}

// GatewayObject returns nil for one that is absent.
func (s *Set) GatewayObject(ref object.Ref) *gatewayapi.Object {
	return valueOf[gatewayapi.Object](s, GatewayKey(ref))
}

// GatewayObjects are those of a kind in a namespace, or with "" in all, in no order.
func (s *Set) GatewayObjects(kind, namespace string) (all []*gatewayapi.Object) {
	for key, o := range s.objects[GatewayKind(kind)] {
		if value := o.GatewayValue(); value != nil && (namespace == "" || key.Namespace == namespace) {
			all = append(all, value)
		}
	}
	return all
}

// AllOfGatewayAPI returns the objects of some of its kinds that have a Value, by kind, namespace and name.
func (s *Set) AllOfGatewayAPI(kinds ...string) (all []*Object) {
	for _, kind := range kinds {
		all = append(all, slices.DeleteFunc(s.All(GatewayKind(kind)), func(o *Object) bool { return o.Value == nil })...)
	}
	return all
}

// checkGatewayKind only warns of a kind or a version that another release of the API may have. Istio, Linkerd and others
// have kinds of the same names in groups of their own.
func (o *Object) checkGatewayKind(apiVersion string) (problems []Problem, concerned bool) {
	at := slices.IndexFunc(gatewayapi.Kinds, func(k gatewayapi.Kind) bool { return strings.EqualFold(k.Name, o.Kind) })
	var problem Problem
	switch {
	case at < 0 && o.Group == gatewayapi.Group:
		problem = o.Faultf("kind", "skipped: Tidegate does not know the kind %s in %s; check its spelling", o.Kind, apiVersion)
	case at < 0, strings.Contains(o.Group, ".") && !strings.HasSuffix(o.Group, ".k8s.io"):
		return nil, false
	case o.Kind != gatewayapi.Kinds[at].Name:
		return []Problem{o.Faultf("kind", "kinds are case-sensitive; write %q", gatewayapi.Kinds[at].Name)}, true
	case o.Group != gatewayapi.Group:
		return []Problem{o.Faultf("apiVersion", "Kubernetes has no %s in %q; write %s/v1", o.Kind, apiVersion, gatewayapi.Group)}, true
	case o.gatewayKind() == nil:
		problem = o.Faultf("apiVersion", "skipped: Tidegate does not support %s in %q; write %s/v1", o.Kind, apiVersion, gatewayapi.Group)
	default:
		return nil, true
	}
	problem.Warning = true
	return []Problem{problem}, true
}

func (o *Object) gatewayKind() *gatewayapi.Kind {
	if kind := gatewayapi.KindNamed(o.Kind); o.Group == gatewayapi.Group && kind != nil && slices.Contains(kind.Versions, o.Version) {
		return kind
	}
	return nil
}

// decodeGateway leaves defaults and values to the translator, which rejects only the object that is invalid.
func (o *Object) decodeGateway(kind *gatewayapi.Kind) []Problem {
	value, err := kind.Decode(o.JSON)
	if err != nil {
		return []Problem{o.typeProblem(err)}
	}
	value.SetNamespace(o.Namespace)
	value.SetManagedFields(nil)
	o.Value = value
	if o.File == "" {
		return nil
	}
	var problems []Problem
	if value.Unread == "" {
		value.Unread = unknownBesideSpec(o.JSON)
	} else if err := strictjson.UnmarshalCaseSensitivePreserveInts(o.JSON, kind.New()); err != nil {
		// The translator knows neither the line of a value of the wrong type nor its fix.
		problems = []Problem{o.typeProblem(err)}
		problems[0].Warning = true
	}
	if at := helmAction.FindIndex(o.JSON); at != nil {
		return []Problem{{Position: o.at(int64(at[0])), Message: unrendered}}
	}
	if o.Name == "" {
		return []Problem{o.missingName()}
	}
	return append(problems, o.validateName()...)
}

// unknownBesideSpec finds what only a file can have, such as guards under "metadata.annotation" or an outdented "hostnames".
func unknownBesideSpec(data []byte) string {
	var outline struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     anything          `json:"spec"`
		Status   anything          `json:"status"`
	}
	unknown, _ := strictjson.UnmarshalStrict(data, &outline, strictjson.DisallowUnknownFields)
	for _, err := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok {
			return field.FieldPath()
		}
	}
	return ""
}

type anything struct{}

func (anything) UnmarshalJSON([]byte) error { return nil }
