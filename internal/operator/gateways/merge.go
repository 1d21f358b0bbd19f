package gateways

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

// The API's limits on the lists of a status.
const (
	maxConditions = 8
	maxKinds      = 8
	maxAddresses  = 16
	maxAncestors  = 16
	maxParents    = 32
	maxFeatures   = 64
)

// standardConditions are the types for which the API makes an object's controller responsible.
var standardConditions = []string{
	"Accepted", "Programmed", "ResolvedRefs", "Conflicted", "PartiallyInvalid", "OverlappingTLSConfig", "InsecureFrontendValidationMode", "SupportedVersion",
}

// Status is Tidegate's part of an object's status.
type Status struct {
	// Conditions are nil for a route or a policy.
	Conditions []metav1.Condition
	Listeners  []gatewayv1.ListenerStatus
	// Fields are wholly Tidegate's.
	Fields map[string]any
	// Entries are a route's parents or a policy's ancestors.
	Entries []Entry
}

// Entry is what Tidegate says of one parent or ancestor.
type Entry struct {
	Ref        gatewayv1.ParentReference
	Conditions []metav1.Condition
}

// Condition is one about an object as it is now.
func Condition[T, R ~string](obj metav1.Object, conditionType T, holds bool, reason R, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: string(conditionType), Status: status, Reason: string(reason), Message: message, ObservedGeneration: obj.GetGeneration()}
}

// fields is a JSON object. Status is merged in this form, which loses nothing that others have written.
type fields = map[string]any

// Merge lays a status over the JSON that an object of the kind has, and returns the fields of the status that change.
// kept are the fields that the cluster's CRD has. With partial, entries that s lacks stay.
func (s Status) Merge(kind string, stored []byte, kept []string, partial bool, now time.Time) map[string]any {
	var old fields
	_ = utiljson.Unmarshal(stored, &old) // An object with no status has none to keep.
	m, next := merger{metav1.NewTime(now)}, fields{}
	maps.Copy(next, s.Fields)
	switch kind {
	case object.GatewayClass:
		next["conditions"] = m.conditions(old["conditions"], s.Conditions)
	case object.Gateway, object.ListenerSet:
		next["conditions"], next["listeners"] = m.conditions(old["conditions"], s.Conditions), m.listeners(old["listeners"], s.Listeners)
	case object.BackendTLSPolicy:
		next["ancestors"] = m.entries(old["ancestors"], s.Entries, "ancestorRef", maxAncestors, partial)
	default:
		next["parents"] = m.entries(old["parents"], s.Entries, "parentRef", maxParents, partial)
	}
	next = plain(next)
	maps.DeleteFunc(next, func(name string, value any) bool {
		return !slices.Contains(kept, name) || reflect.DeepEqual(value, old[name]) || isEmpty(value) && isEmpty(old[name])
	})
	return next
}

func isEmpty(value any) bool {
	list, isList := value.([]any)
	return value == nil || isList && len(list) == 0
}

// plain gives a value the types that it has when it is read from the API server.
func plain(value any) (result fields) {
	text, _ := json.Marshal(value) // Both are the API's own types.
	_ = utiljson.Unmarshal(text, &result)
	return result
}

func items(list any) (found []fields) {
	all, _ := list.([]any)
	for _, item := range all {
		if entry, ok := item.(fields); ok {
			found = append(found, entry)
		}
	}
	return found
}

type merger struct{ now metav1.Time }

// conditions keeps the order of the existing conditions, and never drops another controller's to make room.
func (m merger) conditions(old any, wanted []metav1.Condition) []fields {
	merged, wanted := []fields{}, slices.Clone(wanted)
	write := func(c metav1.Condition) fields {
		c.Message, c.LastTransitionTime = apply.Note(c.Message), m.now
		return plain(c)
	}
	for _, was := range items(old) {
		name, _ := was["type"].(string)
		if at := slices.IndexFunc(wanted, func(c metav1.Condition) bool { return c.Type == name }); at >= 0 {
			is := write(wanted[at])
			// A condition without observedGeneration is the CRD's default, whose time is 1970.
			if is["status"] == was["status"] && was["observedGeneration"] != nil {
				is["lastTransitionTime"] = was["lastTransitionTime"]
			}
			merged = append(merged, is)
			wanted = slices.Delete(wanted, at, at+1)
		} else if !slices.Contains(standardConditions, name) && !strings.HasPrefix(name, v1alpha1.GroupVersion.Group+"/") {
			merged = append(merged, was)
		}
	}
	for _, c := range wanted[:min(len(wanted), max(0, maxConditions-len(merged)))] {
		merged = append(merged, write(c))
	}
	return merged
}

func (m merger) listeners(old any, wanted []gatewayv1.ListenerStatus) []fields {
	before := map[any]fields{}
	for _, was := range items(old) {
		before[was["name"]] = was
	}
	merged := []fields{}
	for _, l := range wanted {
		kinds := []gatewayv1.RouteGroupKind{} // Older CRDs require the field.
		for _, kind := range l.SupportedKinds[:min(len(l.SupportedKinds), maxKinds)] {
			kinds = append(kinds, gatewayv1.RouteGroupKind{Group: cmp.Or(kind.Group, new(gatewayv1.Group(gatewayapi.Group))), Kind: kind.Kind})
		}
		was, is := before[string(l.Name)], fields{}
		maps.Copy(is, was)
		is["name"], is["attachedRoutes"], is["supportedKinds"] = l.Name, l.AttachedRoutes, kinds
		is["conditions"] = m.conditions(was["conditions"], l.Conditions)
		merged = append(merged, is)
	}
	return merged
}

// entries merges parents or ancestors, each of which has its reference in the field named key.
func (m merger) entries(old any, wanted []Entry, key string, most int, partial bool) []fields {
	var missing []Entry
	for _, e := range wanted {
		// The API server would add these defaults.
		e.Ref.Group, e.Ref.Kind = cmp.Or(e.Ref.Group, new(gatewayv1.Group(gatewayapi.Group))), cmp.Or(e.Ref.Kind, new(gatewayv1.Kind(object.Gateway)))
		if !slices.ContainsFunc(missing, func(other Entry) bool { return reflect.DeepEqual(other.Ref, e.Ref) }) {
			missing = append(missing, e)
		}
	}
	merged := []fields{}
	for _, was := range items(old) {
		ours := was["controllerName"] == v1alpha1.GatewayController
		if at := slices.IndexFunc(missing, func(e Entry) bool { return ours && reflect.DeepEqual(was[key], plain(e.Ref)) }); at >= 0 {
			is := maps.Clone(was)
			is["conditions"] = m.conditions(was["conditions"], missing[at].Conditions)
			merged = append(merged, is)
			missing = slices.Delete(missing, at, at+1)
		} else if !ours || partial {
			merged = append(merged, was)
		}
	}
	for _, e := range missing[:min(len(missing), max(0, most-len(merged)))] {
		merged = append(merged, fields{key: e.Ref, "controllerName": v1alpha1.GatewayController, "conditions": m.conditions(nil, e.Conditions)})
	}
	return merged
}
