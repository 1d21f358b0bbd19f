// Package translate turns a fleet's objects into records and problems, and keeps both current. It does no I/O of its own.
// The operator, `serve` and the commands all feed one Driver.
package translate

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/index"
	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
)

// Source has the objects. Nobody changes what it returns. Service and EndpointSlices must never wait, and may be called
// while another method does.
type Source interface {
	object.Reader
	gatewayapi.Source
	Ingress(namespace, name string) *networkingv1.Ingress
	AllIngresses() []*networkingv1.Ingress
}

// Prefetcher is a Source that gets many Secrets sooner together than one by one.
type Prefetcher interface{ Prefetch(secrets []object.Ref) }

// Options say where the translation runs.
type Options = settings.Options

// Driver is one fleet's translation. Only FlushEndpoints may be called at the same time as another method.
type Driver struct {
	// Panicked hears of each panic in translation, with its stack. The object that caused it has a problem too.
	Panicked func(error)

	source   Source
	resource *v1alpha1.NginxIngressController
	options  Options
	takes    func(*networkingv1.Ingress) bool
	fleet    *ingress.Translator
	settings Settings

	ingresses map[object.Ref]*entry
	byName    index.Multimap[string, *entry]
	entries   *index.Index[*entry]
	quotas    merge.Quotas
	leaves    *certificate.Store
	gateways  gateways

	records records
	// parts are what the settings and each host name and report, and users counts who names each other record.
	parts     map[string]*part
	users     map[string]int
	endpoints endpoints

	// wanted are the Secrets that the next Flush is likely to read.
	wanted []object.Ref
	// reported are the problems as of the last Flush, for the objects that have any.
	reported map[object.Ref][]problem.Problem
	// suspects are the objects whose problems may have changed since, and true for those that were read again or have gone.
	suspects map[object.Ref]bool
}

// New makes a driver, which needs SetFleet before its first Flush.
func New(source Source) *Driver {
	return &Driver{
		Panicked: func(error) {}, source: source,
		ingresses: map[object.Ref]*entry{}, byName: index.Multimap[string, *entry]{}, entries: index.New[*entry](),
		quotas: merge.Quotas{}, leaves: certificate.NewStore(time.Now), gateways: newGateways(),
		records: newRecords(), parts: map[string]*part{}, users: map[string]int{}, endpoints: endpoints{records: newRecords()},
		reported: map[object.Ref][]problem.Problem{}, suspects: map[object.Ref]bool{},
	}
}

// SetFleet sets the resource, or with nil the defaults, and says which Ingresses are the fleet's. A change that bears on
// routes translates everything again.
func (d *Driver) SetFleet(resource *v1alpha1.NginxIngressController, options Options, takes func(*networkingv1.Ingress) bool) {
	d.takes = takes
	if resource != nil && resource.Spec.OfOneGateway() {
		d.takes = func(*networkingv1.Ingress) bool { return false }
	}
	for id := range d.ingresses {
		d.Touch(id)
	}
	for _, obj := range d.source.AllIngresses() {
		d.place(object.Ref{Kind: object.Ingress, Namespace: obj.Namespace, Name: obj.Name}, obj)
	}

	next := &v1alpha1.NginxIngressController{}
	if resource != nil {
		next.Name, next.UID, next.Spec = resource.Name, resource.UID, *resource.Spec.DeepCopy()
		next.Spec.Scaling = v1alpha1.Scaling{} // Autoscalers and people change this often.
	}
	d.settings = chooseSettings(d.settings, cmp.Or(resource, next), options)
	next.Spec.Config = d.settings.InForce.Config
	d.suspect(object.Ref{Kind: object.Fleet, Name: next.Name})
	if reflect.DeepEqual(next, d.resource) && reflect.DeepEqual(options, d.options) {
		return
	}
	d.resource, d.options, d.fleet = next, options, ingress.NewTranslator(settings.NewFleet(next, options))
	for _, e := range d.ingresses {
		d.entries.Mark(e)
	}
	d.resetGateways()
	d.records.markAll()
	d.records.Mark(route.SettingsKey)
	d.records.Mark(route.Key(route.KindHost, route.AnyHost))
}

// Touch says that an object was made, changed or deleted.
func (d *Driver) Touch(ref object.Ref) {
	if ref.Kind == object.Ingress {
		d.place(ref, d.source.Ingress(ref.Namespace, ref.Name))
		return
	}
	if ref.Kind == object.Secret && d.Uses(ref) {
		d.wanted = append(d.wanted, ref)
	}
	d.leaves.Touch(ref)
	d.entries.Touch(ref)
	d.touchGateways(ref)
	d.records.Touch(ref)
	d.endpoints.touch(ref)
}

// Flush translates what has changed, and gives publish the records whose bytes did, if only none. It returns the objects
// that were read again, have gone, or have other problems. Both are sorted.
func (d *Driver) Flush(publish func(route.Delta)) (changed []object.Ref) {
	for _, secret := range d.leaves.Expired() {
		d.Touch(secret)
	}
	if source, ok := d.source.(Prefetcher); ok {
		source.Prefetch(d.wanted)
	}
	d.wanted = nil
	d.parseEntries()
	d.makeRecords(publish)

	// A change of a route's status adds its parents to the suspects. Their status adds nothing, so the loop ends.
	for len(d.suspects) > 0 {
		suspects := d.suspects
		d.suspects = map[object.Ref]bool{}
		for ref, moved := range suspects {
			problems, otherStatus := d.gather(ref)
			if moved || otherStatus || !slices.Equal(problems, d.reported[ref]) {
				changed = append(changed, ref)
			}
			d.reported[ref] = problems
			if len(problems) == 0 {
				delete(d.reported, ref)
			}
		}
	}
	slices.SortFunc(changed, object.Ref.Compare)
	return slices.Compact(changed)
}

// Has reports whether an Ingress is the fleet's, as of the last Flush.
func (d *Driver) Has(ingress object.Ref) bool { return d.ingresses[ingress] != nil }

// Ingress gives one of the fleet's as it was read, as of the last Flush.
func (d *Driver) Ingress(ref object.Ref) *ingress.Ingress { return d.ingresses[ref].parsed }

// Serves reports whether some request can reach the backends of an Ingress or a route, as of the last Flush.
func (d *Driver) Serves(ref object.Ref) bool {
	if status := d.Status(ref); status != nil {
		return len(status.Attached) > 0
	}
	return d.Has(ref) && d.ingresses[ref].parsed.IsServed(d.reported[ref])
}

// Len counts the fleet's Ingresses.
func (d *Driver) Len() int { return len(d.ingresses) }

// Uses reports whether the last Flush looked for a Secret or a ConfigMap, whether or not it was there.
func (d *Driver) Uses(ref object.Ref) bool {
	return d.entries.Uses(ref) || d.records.Uses(ref) || d.gateways.read.Uses(ref)
}

// forget lets go of the certificates among some objects that have lost a reader.
func (d *Driver) forget(unread []object.Ref) {
	for _, ref := range unread {
		if !d.records.Uses(ref) && !d.gateways.read.Uses(ref) {
			d.leaves.Forget(ref)
		}
	}
}

// Problems are an object's or the fleet's, as of the last Flush. Nobody may change them.
func (d *Driver) Problems(ref object.Ref) []problem.Problem { return d.reported[ref] }

// Kept gives the last good content of each deleted or damaged TLS Secret that is still served, as of the last Flush.
func (d *Driver) Kept() map[object.Ref]*corev1.Secret { return d.leaves.Kept() }

func (d *Driver) suspect(ref object.Ref) {
	if _, known := d.suspects[ref]; !known {
		d.suspects[ref] = false
	}
}

func (d *Driver) gather(ref object.Ref) (problems []problem.Problem, otherStatus bool) {
	switch e := d.ingresses[ref]; {
	case ref == d.fleet.Object:
		problems = slices.Concat(d.parts[route.SettingsKey].problemsOf(ref), d.settings.Problems)
	case e != nil:
		problems = e.parsed.Problems()
		for _, name := range e.parsed.Names {
			problems = append(problems, d.parts[route.Key(route.KindHost, name)].problemsOf(ref)...)
		}
	default:
		return d.updateStatus(ref)
	}
	return problem.Sorted(problems), false
}
