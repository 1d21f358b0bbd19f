package serve

import (
	"encoding/json"
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

// class labels the metrics.
func (r *router) class() string {
	if r.fleet.OfOneGateway() {
		return r.fleet.Resource.Spec.Gateway.Labels[gatewayv1.GatewayClassNameLabelKey]
	}
	return r.fleet.Rule.Class
}

// counts says how much the fleet serves.
func (r *router) counts() string {
	ingresses := fmt.Sprintf("Ingresses: %d", r.driver.Len())
	if !r.fleet.ServesGateways() {
		return ingresses
	}
	routes := 0
	for _, kind := range gatewayapi.RouteKinds {
		for _, obj := range r.input.GatewayObjects(kind, "") {
			if r.driver.Serves(obj.Ref()) {
				routes++
			}
		}
	}
	if r.fleet.OfOneGateway() {
		return fmt.Sprintf("routes: %d", routes)
	}
	return fmt.Sprintf("%s, routes: %d", ingresses, routes)
}

func (r *router) noteListeners(delta route.Delta) {
	if at := slices.IndexFunc(delta.Put, func(record route.Record) bool { return record.Key == route.SettingsKey }); at >= 0 {
		var settings route.Settings
		_ = json.Unmarshal(delta.Put[at].Data, &settings) // The driver has just encoded it.
		r.listeners = slices.DeleteFunc(settings.Listeners, func(l route.Listener) bool { return l.Table == "" })
	}
}

// reportUnserved says, once each, why the translator has nothing to say of a Gateway or a route.
func (r *router) reportUnserved() {
	before := r.unserved
	r.unserved = map[string]bool{}
	say := func(obj *manifest.Object, field string, warning bool, message string) {
		key := obj.String() + message
		if r.unserved[key] = true; !before[key] {
			r.reportOn(obj, field, warning, message)
		}
	}
	classes := r.input.Classes()
	for _, gateway := range r.input.AllOfGatewayAPI(object.Gateway) {
		switch class := preview.ClassOf(gateway); {
		case r.driver.Status(gateway.Ref()) != nil:
		case classes.Ours(class):
			say(gateway, "spec.gatewayClassName", true, "not served, because it belongs to another fleet; serve that fleet with --fleet "+classes.FleetOf(gateway))
		default:
			say(gateway, "spec.gatewayClassName", true, fmt.Sprintf("not served, since its class is %q; write tidegate, or give a fleet that class in spec.gateway.className", class))
		}
	}
	for _, p := range r.input.Strays(func(ref object.Ref) bool { return r.driver.Status(ref) != nil }) {
		say(r.objectOf(p.Object, p.Field), p.Field, true, p.String())
	}
}
