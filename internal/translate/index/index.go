// Package index keeps a fleet's records current. It remembers which objects each record was made from, so that a
// change costs work in proportion to the hosts it touches, and a change of endpoints touches no host at all.
package index

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Source finds the objects that Ingresses name.
type Source = ingress.Source

// Options say where the translation runs.
type Options = ingress.Options

// Index is one fleet's translation. It is not safe for concurrent use.
type Index struct {
	source   Source
	resource *v1alpha1.NginxIngressController
	options  Options
	fleet    *ingress.Fleet

	ingresses map[object.Ref]*entry
	byName    multimap[string, *entry]
	quotas    map[string]*quota
	records   map[string]*record
	leaves    leaves
	settings  Settings

	// These say who read which object. They are filled by watching the translation, not kept by hand.
	entryReads  reads[*entry]
	recordReads reads[*record]

	staleEntries sets.Set[*entry]
	staleRecords map[route.Kind]sets.Set[*record]
	// reported are the problems as of the last Flush, for the objects that have any.
	reported map[object.Ref][]problem.Problem
	// suspects are the objects whose problems may have changed since.
	suspects sets.Set[object.Ref]
}

// entry is one Ingress. object is nil once it is deleted, and parsed until its first Flush.
type entry struct {
	id     object.Ref
	obj    *networkingv1.Ingress
	parsed *ingress.Ingress
}

// New makes an index with no Ingress, for a fleet with the default settings.
func New(source Source) *Index {
	x := &Index{
		source: source, ingresses: map[object.Ref]*entry{}, byName: multimap[string, *entry]{},
		quotas: map[string]*quota{}, records: map[string]*record{}, leaves: newLeaves(),
		entryReads: newReads[*entry](), recordReads: newReads[*record](),
		staleEntries: sets.New[*entry](), staleRecords: map[route.Kind]sets.Set[*record]{},
		reported: map[object.Ref][]problem.Problem{}, suspects: sets.New[object.Ref](),
	}
	for _, kind := range kinds {
		x.staleRecords[kind] = sets.New[*record]()
	}
	x.stale(route.SettingsKey)
	x.stale(route.Key(route.KindHost, route.AnyHost))
	x.SetFleet(nil, Options{})
	return x
}

// SetFleet sets the resource, or with nil the defaults. A change that bears on routes translates everything again.
func (x *Index) SetFleet(resource *v1alpha1.NginxIngressController, options Options) {
	next := &v1alpha1.NginxIngressController{}
	if resource != nil {
		next.Name, next.UID, next.Spec = resource.Name, resource.UID, *resource.Spec.DeepCopy()
		// Autoscalers and people change this often.
		next.Spec.Scaling = v1alpha1.Scaling{}
	}
	x.settings = chooseSettings(x.settings, cmp.Or(resource, next), options)
	next.Spec.Config = x.settings.InForce.Config
	if x.fleet != nil {
		x.suspects.Insert(x.fleet.Object)
	}
	if reflect.DeepEqual(next, x.resource) && reflect.DeepEqual(options, x.options) {
		return
	}
	x.resource, x.options, x.fleet = next, options, ingress.NewFleet(next, options)
	for _, e := range x.ingresses {
		x.staleEntries.Insert(e)
	}
	for key := range x.records {
		x.stale(key)
	}
}

// SetIngress adds or replaces an Ingress of the fleet. The index keeps the object, and nobody may change it.
func (x *Index) SetIngress(obj *networkingv1.Ingress) {
	id := object.Ref{Kind: object.Ingress, Namespace: obj.Namespace, Name: obj.Name}
	e := x.ingresses[id]
	if e == nil {
		e = &entry{id: id}
		x.ingresses[id] = e
	}
	if old := e.obj; old == nil || !old.CreationTimestamp.Equal(&obj.CreationTimestamp) ||
		!maps.Equal(old.Annotations, obj.Annotations) || !reflect.DeepEqual(&old.Spec, &obj.Spec) {
		x.staleEntries.Insert(e)
	}
	e.obj = obj
}

// DeleteIngress removes an Ingress, if it is there.
func (x *Index) DeleteIngress(namespace, name string) {
	if e := x.ingresses[object.Ref{Kind: object.Ingress, Namespace: namespace, Name: name}]; e != nil {
		e.obj = nil
		x.staleEntries.Insert(e)
	}
}

// Touch says that an object was made, changed or deleted. For object.Endpoints, name is the Service's.
func (x *Index) Touch(kind string, namespace, name string) {
	obj := object.Ref{Kind: kind, Namespace: namespace, Name: name}
	delete(x.leaves.present, obj)
	for e := range x.entryReads.readers[obj] {
		x.staleEntries.Insert(e)
	}
	for r := range x.recordReads.readers[obj] {
		x.stale(r.key)
	}
}

// Uses reports whether the last Flush looked for an object, whether or not it was there.
func (x *Index) Uses(kind string, namespace, name string) bool {
	obj := object.Ref{Kind: kind, Namespace: namespace, Name: name}
	return x.entryReads.readers[obj] != nil || x.recordReads.readers[obj] != nil
}

// Flush translates what has changed. It returns the records whose bytes changed, and the objects whose problems did.
// Both are sorted.
func (x *Index) Flush() (route.Delta, []object.Ref) {
	x.expireKept()
	x.parseEntries()
	delta := x.makeRecords()
	var changed []object.Ref
	for obj := range x.suspects {
		problems, exists := x.gather(obj)
		if exists && !slices.Equal(problems, x.reported[obj]) {
			changed = append(changed, obj)
		}
		if x.reported[obj] = problems; len(problems) == 0 {
			delete(x.reported, obj)
		}
	}
	// A set that once held the whole cluster would cost that much to walk for ever.
	x.suspects = sets.New[object.Ref]()
	slices.SortFunc(changed, object.Ref.Compare)
	return delta, changed
}

// Problems are an Ingress's or the fleet's, as of the last Flush. Nobody may change them.
func (x *Index) Problems(obj object.Ref) []problem.Problem { return x.reported[obj] }

func (x *Index) gather(obj object.Ref) (problems []problem.Problem, exists bool) {
	if obj == x.fleet.Object {
		return problem.Sorted(slices.Concat(x.records[route.SettingsKey].problems[obj], x.settings.Problems)), true
	}
	e := x.ingresses[obj]
	if e == nil {
		return nil, false
	}
	problems = e.parsed.Problems()
	for _, name := range e.parsed.Names {
		problems = append(problems, x.records[route.Key(route.KindHost, name)].problems[obj]...)
	}
	return problem.Sorted(problems), true
}

func (x *Index) parseEntries() {
	namespaces := sets.New[string]()
	for e := range x.staleEntries {
		if e.parsed != nil {
			x.touchHosts(e)
			for _, name := range e.parsed.Names {
				x.byName.remove(name, e)
			}
			x.release(e)
		}
		namespaces.Insert(e.id.Namespace)
		w := &world{index: x}
		if e.obj == nil {
			delete(x.ingresses, e.id)
			x.suspects.Insert(e.id)
		} else {
			e.parsed = x.fleet.Parse(e.obj, w)
			for _, name := range e.parsed.Names {
				x.byName.add(name, e)
			}
			x.touchHosts(e)
			x.charge(e)
		}
		x.entryReads.set(e, w.reads)
	}
	x.staleEntries = sets.New[*entry]()
	for namespace := range namespaces {
		x.settle(namespace)
	}
}

// touchHosts marks what an Ingress has a part in: its names' records, and those of the aliases of its hosts.
func (x *Index) touchHosts(e *entry) {
	x.suspects.Insert(e.id)
	for _, name := range e.parsed.Names {
		x.stale(route.Key(route.KindHost, name))
		x.Touch(hostKind, "", name)
	}
}
