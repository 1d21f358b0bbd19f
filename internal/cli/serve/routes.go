package serve

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// router turns changes of objects into changes of routes.
type router struct {
	input  preview.Input
	driver *translate.Driver
	table  *feed.Table
	fleet  preview.Fleet
	report func(manifest.Problem)
	// refused has the records that the agent has rejected, so that each is reported once.
	refused map[route.Rejection]bool
	// settings takes the place of the resource's status.
	settings *v1alpha1.SettingsStatus
	// unserved has what has been said of the Gateways and routes that are not the fleet's.
	unserved map[string]bool
	// listeners are those of the last settings record.
	listeners []route.Listener
}

// chooseFleet settles whose settings apply. After an error the last ones stay.
func (r *router) chooseFleet() error {
	fleets, err := r.input.Declared()
	// A fleet that is written out goes before those that Gateways imply.
	if len(fleets) > 0 && fleets[0].Own == nil {
		fleets = slices.DeleteFunc(fleets, func(f preview.Fleet) bool { return f.Own != nil })
	}
	switch {
	case err != nil:
		return err
	case len(fleets) > 1:
		return preview.Ambiguous(fleets)
	case len(fleets) == 1 && fleets[0].Own != nil && fleets[0].Own.Refusals != nil:
		return fleets[0].Own.Err()
	case len(fleets) == 1:
		r.fleet = fleets[0]
	default:
		r.fleet = preview.Fleet{Rule: selection.Rule{Class: selection.DefaultClass, Classless: true}}
		if r.input.Class != "" {
			r.fleet.Rule.Class = r.input.Class
		}
	}
	r.setFleet()
	return nil
}

func (r *router) setFleet() {
	options, resource := r.fleet.Options(), r.fleet.Resource.DeepCopy()
	options.AllowLoopback = true
	if resource != nil {
		resource.Status.Settings = r.settings
	}
	r.driver.SetFleet(resource, options, func(ingress *networkingv1.Ingress) bool { return r.fleet.Takes(r.input.Set, ingress) })
}

// judge notes what NGINX has made of the settings, and goes back to the last whole ones if it has rejected them.
func (r *router) judge(outcome route.Outcome) (wentBack bool) {
	before := r.settings
	r.settings = r.driver.Settings().Judged(before, []route.Outcome{outcome})
	if reflect.DeepEqual(before, r.settings) {
		return false
	}
	r.setFleet()
	return r.translate(nil)
}

// translate reports whether the table has changed.
func (r *router) translate(changes []change) (published bool) {
	var ingresses []*manifest.Object
	reselect, ofGateways := false, false
	for _, c := range changes {
		for _, obj := range []*manifest.Object{c.before, c.after} {
			switch {
			case obj == nil:
			case obj.GroupKind == manifest.EndpointSlice:
				r.driver.Touch(object.Ref{Kind: object.Endpoints, Namespace: obj.Namespace, Name: manifest.ServiceOf(obj.Value.(*discoveryv1.EndpointSlice)).Name})
			case obj.GroupKind == manifest.Fleet, obj.GroupKind == manifest.Parameters:
				reselect = true
			default:
				reselect = reselect || obj.GroupKind == manifest.Namespace || obj.GroupKind == manifest.Gateway || obj.GroupKind == manifest.GatewayClass
				ofGateways = ofGateways || obj.GatewayValue() != nil
				r.driver.Touch(obj.Ref())
			}
		}
		if c.after != nil && c.after.GroupKind == manifest.Ingress {
			ingresses = append(ingresses, c.after)
		}
	}
	if reselect {
		if err := r.chooseFleet(); err != nil {
			r.report(manifest.Problem{Message: err.Error()})
		}
		ingresses = r.input.All(manifest.Ingress)
	}
	changed := r.driver.Flush(func(delta route.Delta) {
		published = !delta.Empty()
		if published {
			r.table.Apply(delta)
			r.noteListeners(delta)
		}
	})
	r.reportOthers(ingresses)
	for _, ref := range changed {
		r.reportProblems(r.driver.Problems(ref))
	}
	if reselect || ofGateways {
		r.reportUnserved()
	}
	return published
}

func (r *router) reportProblems(problems []problem.Problem) {
	for _, p := range problems {
		r.reportOn(r.objectOf(p.Object, p.Field), p.Field, p.Effect != problem.Dropped && p.Effect != problem.Refused, p.String())
	}
}

// objectOf gives an Ingress, an object of Gateway API, or else the source of a fleet's field, which may be nil.
func (r *router) objectOf(ref object.Ref, field string) *manifest.Object {
	switch {
	case ref.Kind == object.Ingress:
		return r.input.Get(manifest.Key{GroupKind: manifest.Ingress, Namespace: ref.Namespace, Name: ref.Name})
	case gatewayapi.KindNamed(ref.Kind) != nil:
		return r.input.Get(manifest.GatewayKey(ref))
	}
	return r.fleet.Source(field)
}

// reportOthers says which of some Ingresses are not the fleet's.
func (r *router) reportOthers(ingresses []*manifest.Object) {
	others := map[string]int{}
	for _, obj := range ingresses {
		if !r.driver.Has(obj.Ref()) {
			others[selection.Class(obj.Value.(*networkingv1.Ingress))]++
		}
	}
	for class, count := range others {
		reason := fmt.Sprintf("of class %q; this fleet serves %q", class, r.fleet.Rule.Class)
		if r.fleet.OfOneGateway() {
			reason = fmt.Sprintf("this is the fleet of %s; serve them with --class %s", r.fleet.Gateway(), cmp.Or(class, selection.DefaultClass))
		} else if class == "" || class == r.fleet.Rule.Class {
			reason = "outside the fleet's namespaceSelector"
		}
		r.report(manifest.Problem{Warning: true, Message: fmt.Sprintf("not serving %d of the Ingresses: %s", count, reason)})
	}
}

func (r *router) reportRejections(rejections []route.Rejection) {
	now := make(map[route.Rejection]bool, len(rejections))
	for _, rejection := range rejections {
		if !r.refused[rejection] && !now[rejection] {
			r.reportOn(r.objectOf(rejection.Source, ""), "", false, fmt.Sprintf("%s was rejected: %s", rejection.Key, rejection.Reason))
		}
		now[rejection] = true
	}
	r.refused = now
}

func (r *router) reportOn(obj *manifest.Object, field string, warning bool, message string) {
	fault := manifest.Problem{Warning: warning, Message: message}
	if obj != nil {
		fault.Position, fault.Message = obj.Locate(field), obj.String()+": "+message
	}
	r.report(fault)
}
