package serve

import (
	"fmt"
	"reflect"

	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/index"
	"tidegate.dev/tidegate/internal/ingress/problem"
	"tidegate.dev/tidegate/internal/manifest"
	"tidegate.dev/tidegate/internal/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/selection"
)

// router turns changes of objects into changes of routes.
type router struct {
	input  preview.Input
	index  *index.Index
	fleet  preview.Fleet
	served map[manifest.Key]bool
	report func(manifest.Fault)
	// refused has what the agent has set aside, so that each is reported once.
	refused map[route.Refusal]bool
	// settings takes the place of the resource's status.
	settings *v1alpha1.SettingsStatus
}

// chooseFleet settles whose settings apply. After an error the last ones stay.
func (r *router) chooseFleet() error {
	fleets, err := r.input.Declared()
	switch {
	case err != nil:
		return err
	case len(fleets) > 1:
		return preview.Ambiguous(fleets)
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
	if options.AllowLoopback = true; resource != nil {
		resource.Status.Settings = r.settings
	}
	r.index.SetFleet(resource, options)
}

// judge notes what NGINX has made of the settings, and gives the change back to the last whole ones if it has refused them.
func (r *router) judge(outcome route.Outcome) route.Delta {
	before := r.settings
	if r.settings = r.index.Settings().Judged(before, []route.Outcome{outcome}); reflect.DeepEqual(before, r.settings) {
		return route.Delta{}
	}
	r.setFleet()
	return r.translate(nil)
}

func (r *router) translate(changes []change) route.Delta {
	ingresses := map[manifest.Key]bool{}
	reselect := false
	for _, c := range changes {
		for _, object := range []*manifest.Object{c.before, c.after} {
			switch {
			case object == nil:
			case object.GroupKind == manifest.Ingress:
				ingresses[object.Key] = true
			case object.GroupKind == manifest.EndpointSlice:
				r.index.Touch(problem.Endpoints, object.Namespace, manifest.ServiceOf(object.Value.(*discoveryv1.EndpointSlice)).Name)
			case object.GroupKind == manifest.Service, object.GroupKind == manifest.Secret, object.GroupKind == manifest.ConfigMap:
				r.index.Touch(problem.Kind(object.Kind), object.Namespace, object.Name)
			case object.GroupKind == manifest.Fleet, object.GroupKind == manifest.Namespace:
				reselect = true
			}
		}
	}
	if reselect {
		if err := r.chooseFleet(); err != nil {
			r.report(manifest.Fault{Message: err.Error()})
		}
		for _, object := range r.input.All(manifest.Ingress) {
			if r.takes(object) != r.served[object.Key] {
				ingresses[object.Key] = true
			}
		}
	}
	r.place(ingresses)

	delta, troubled := r.index.Flush()
	for _, name := range troubled {
		object := r.fleet.Object
		if name.Kind == problem.Ingress {
			object = r.input.Get(manifest.Key{GroupKind: manifest.Ingress, Namespace: name.Namespace, Name: name.Name})
		}
		for _, p := range r.index.Problems(name) {
			r.reportOn(object, p.Field, p.Effect != problem.Dropped && p.Effect != problem.Refused, p.String())
		}
	}
	return delta
}

func (r *router) takes(object *manifest.Object) bool {
	return object != nil && r.fleet.Takes(r.input.Set, object.Value.(*networkingv1.Ingress))
}

// place puts Ingresses into the index or takes them out, and says which classes it leaves alone.
func (r *router) place(ingresses map[manifest.Key]bool) {
	others := map[string]int{}
	for key := range ingresses {
		object := r.input.Get(key)
		if r.takes(object) {
			r.index.SetIngress(object.Value.(*networkingv1.Ingress))
			r.served[key] = true
			continue
		}
		r.index.DeleteIngress(key.Namespace, key.Name)
		delete(r.served, key)
		if object != nil {
			others[selection.Class(object.Value.(*networkingv1.Ingress))]++
		}
	}
	for class, count := range others {
		reason := fmt.Sprintf("of class %q; this fleet serves %q", class, r.fleet.Rule.Class)
		if class == "" || class == r.fleet.Rule.Class {
			reason = "outside the fleet's namespaceSelector"
		}
		r.report(manifest.Fault{Warning: true, Message: fmt.Sprintf("not serving %d of the Ingresses: %s", count, reason)})
	}
}

func (r *router) reportRefusals(refusals []route.Refusal) {
	now := make(map[route.Refusal]bool, len(refusals))
	for _, refusal := range refusals {
		if !r.refused[refusal] && !now[refusal] {
			object := r.fleet.Object
			if refusal.Source != (route.Source{}) {
				object = r.input.Get(manifest.Key{GroupKind: manifest.Ingress, Namespace: refusal.Source.Namespace, Name: refusal.Source.Name})
			}
			r.reportOn(object, "", false, fmt.Sprintf("%s was set aside: %s", refusal.Key, refusal.Reason))
		}
		now[refusal] = true
	}
	r.refused = now
}

func (r *router) reportOn(object *manifest.Object, field string, warning bool, message string) {
	fault := manifest.Fault{Warning: warning, Message: message}
	if object != nil {
		fault.Position, fault.Message = object.Locate(field), object.String()+": "+message
	}
	r.report(fault)
}
