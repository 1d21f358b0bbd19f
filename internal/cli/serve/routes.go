package serve

import (
	"fmt"
	"reflect"

	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/index"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// router turns changes of objects into changes of routes.
type router struct {
	input  preview.Input
	index  *index.Index
	fleet  preview.Fleet
	served map[manifest.Key]bool
	report func(manifest.Problem)
	// refused has what the agent has set aside, so that each is reported once.
	refused map[route.Rejection]bool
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
		for _, obj := range []*manifest.Object{c.before, c.after} {
			switch {
			case obj == nil:
			case obj.GroupKind == manifest.Ingress:
				ingresses[obj.Key] = true
			case obj.GroupKind == manifest.EndpointSlice:
				r.index.Touch(object.Endpoints, obj.Namespace, manifest.ServiceOf(obj.Value.(*discoveryv1.EndpointSlice)).Name)
			case obj.GroupKind == manifest.Service, obj.GroupKind == manifest.Secret, obj.GroupKind == manifest.ConfigMap:
				r.index.Touch(obj.Kind, obj.Namespace, obj.Name)
			case obj.GroupKind == manifest.Fleet, obj.GroupKind == manifest.Namespace:
				reselect = true
			}
		}
	}
	if reselect {
		if err := r.chooseFleet(); err != nil {
			r.report(manifest.Problem{Message: err.Error()})
		}
		for _, obj := range r.input.All(manifest.Ingress) {
			if r.takes(obj) != r.served[obj.Key] {
				ingresses[obj.Key] = true
			}
		}
	}
	r.place(ingresses)

	delta, troubled := r.index.Flush()
	for _, name := range troubled {
		obj := r.fleet.Object
		if name.Kind == object.Ingress {
			obj = r.input.Get(manifest.Key{GroupKind: manifest.Ingress, Namespace: name.Namespace, Name: name.Name})
		}
		for _, p := range r.index.Problems(name) {
			r.reportOn(obj, p.Field, p.Effect != problem.Dropped && p.Effect != problem.Refused, p.String())
		}
	}
	return delta
}

func (r *router) takes(obj *manifest.Object) bool {
	return obj != nil && r.fleet.Takes(r.input.Set, obj.Value.(*networkingv1.Ingress))
}

// place puts Ingresses into the index or takes them out, and says which classes it leaves alone.
func (r *router) place(ingresses map[manifest.Key]bool) {
	others := map[string]int{}
	for key := range ingresses {
		obj := r.input.Get(key)
		if r.takes(obj) {
			r.index.SetIngress(obj.Value.(*networkingv1.Ingress))
			r.served[key] = true
			continue
		}
		r.index.DeleteIngress(key.Namespace, key.Name)
		delete(r.served, key)
		if obj != nil {
			others[selection.Class(obj.Value.(*networkingv1.Ingress))]++
		}
	}
	for class, count := range others {
		reason := fmt.Sprintf("of class %q; this fleet serves %q", class, r.fleet.Rule.Class)
		if class == "" || class == r.fleet.Rule.Class {
			reason = "outside the fleet's namespaceSelector"
		}
		r.report(manifest.Problem{Warning: true, Message: fmt.Sprintf("not serving %d of the Ingresses: %s", count, reason)})
	}
}

func (r *router) reportRejections(rejections []route.Rejection) {
	now := make(map[route.Rejection]bool, len(rejections))
	for _, rejection := range rejections {
		if !r.refused[rejection] && !now[rejection] {
			obj := r.fleet.Object
			if rejection.Source != (route.Ref{}) {
				obj = r.input.Get(manifest.Key{GroupKind: manifest.Ingress, Namespace: rejection.Source.Namespace, Name: rejection.Source.Name})
			}
			r.reportOn(obj, "", false, fmt.Sprintf("%s was set aside: %s", rejection.Key, rejection.Reason))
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
