package inspect

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/value"
)

// maxSpecs limits the routes, ListenerSets and policies with warnings that a report shows in full.
const maxSpecs = 30

var withFreeText = slices.Concat([]string{object.GatewayClass, object.Gateway, object.ListenerSet, object.BackendTLSPolicy}, gatewayapi.RouteKinds)

// cleanSpecOf returns an object's spec, with clean applied to each text that may be a credential. It starts from the
// typed object, so that a field which this program does not know cannot leak.
func cleanSpecOf(obj *manifest.Object, clean func(string) string) any {
	var content struct{ Spec any }
	data, _ := json.Marshal(obj.GatewayValue().Typed) // It was read from JSON.
	_ = json.Unmarshal(data, &content)
	var visit func(under string, node any)
	visit = func(under string, node any) {
		switch node := node.(type) {
		case []any:
			for _, item := range node {
				visit(under, item)
			}
		case map[string]any:
			for key, member := range node {
				isValue := key == "value" && slices.Contains([]string{"set", "add", "headers", "queryParams"}, under)
				if text, isText := member.(string); isText && (isValue || under == "annotations" || under == "options") {
					node[key] = clean(text)
				} else {
					visit(key, member)
				}
			}
		}
	}
	visit("", content.Spec)
	return content.Spec
}

// routeValueRedactor removes the routes' header and query values from the messages that quote them.
func routeValueRedactor(objects *manifest.Set) func(string) string {
	var pairs []string
	for _, obj := range objects.AllOfGatewayAPI(gatewayapi.RouteKinds...) {
		cleanSpecOf(obj, func(text string) string {
			if !plain.MatchString(text) {
				pairs = append(pairs, value.Quote(text), withheld)
			}
			return text
		})
	}
	return strings.NewReplacer(pairs...).Replace
}

// learnGatewayAPI notes the values that messages may repeat.
func (r *report) learnGatewayAPI(objects *manifest.Set) {
	for _, obj := range objects.AllOfGatewayAPI(withFreeText...) {
		cleanSpecOf(obj, r.value)
		for key, text := range obj.GatewayValue().GetAnnotations() {
			if strings.HasPrefix(key, v1alpha1.DefaultAnnotationsPrefix+"/") {
				r.value(text)
			}
		}
	}
}

func (r *report) addGateways(objects *manifest.Set, fleets []v1alpha1.NginxIngressController, unseen string) {
	if unseen != "" {
		r.add("Gateway API", nil, errors.New(unseen))
	}
	gateways := r.gateways(objects, fleets, true, r.message)
	if len(gateways) == 0 {
		return
	}
	var shown, withWarnings []object.Ref
	for _, g := range gateways {
		shown = append(shown, object.Ref{Kind: object.GatewayClass, Name: g.Class}, object.Ref{Kind: object.Gateway, Namespace: g.Namespace, Name: g.Name})
		for _, t := range g.Troubled[:min(len(g.Troubled), maxSpecs-len(withWarnings))] {
			withWarnings = append(withWarnings, object.Ref{Kind: t.Kind, Namespace: t.Namespace, Name: t.Name})
		}
	}
	var specs []any
	for _, ref := range slices.Compact(slices.SortedFunc(slices.Values(append(shown, withWarnings...)), object.Ref.Compare)) {
		if obj := objects.Get(manifest.GatewayKey(ref)); obj != nil {
			annotations := maps.Clone(obj.GatewayValue().GetAnnotations())
			withholdAll(annotations)
			specs = append(specs, map[string]any{"object": ref.String(), "annotations": annotations, "spec": cleanSpecOf(obj, r.value)})
		}
	}
	r.add("Gateways", gateways, nil)
	r.add("Specs of Gateways, GatewayClasses and objects with warnings", specs, nil)
}
