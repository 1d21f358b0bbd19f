package preview

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// MaxBindings is the CRD's limit on spec.hostBindings.
const MaxBindings = 1000

// Needs is what a fleet's spec lacks for its Ingresses to act as under ingress-nginx. Its JSON is a part of a spec.
type Needs struct {
	// HostSharing is Open if the bindings would be more than MaxBindings. HostBindings is then empty.
	HostSharing  v1alpha1.HostSharing   `json:"hostSharing,omitempty"`
	HostBindings []v1alpha1.HostBinding `json:"hostBindings,omitempty"`
	Config       map[string]string      `json:"config,omitempty"`
}

// IsZero reports whether nothing is needed.
func (n Needs) IsZero() bool { return n.HostSharing == "" && len(n.HostBindings)+len(n.Config) == 0 }

// AddTo changes a spec so that it has what is needed.
func (n Needs) AddTo(spec *v1alpha1.NginxIngressControllerSpec) {
	spec.HostSharing = cmp.Or(n.HostSharing, spec.HostSharing)
	spec.HostBindings = append(spec.HostBindings, n.HostBindings...)
	if spec.Config == nil {
		spec.Config = map[string]string{}
	}
	maps.Copy(spec.Config, n.Config)
}

// Needs works out what the fleet lacks for the Ingresses of a namespace, or with "" for all. It does not overrule the
// fleet's own bindings and keys.
//
// Meeting one need can bring out another, so it translates until none is left: an Ingress that gets its host turns out to
// have an ExternalName, and a binding of *.example.com takes a.example.com from a third namespace.
func (r *Routes) Needs(namespace string) Needs {
	resource := cmp.Or(r.Resource, &v1alpha1.NginxIngressController{})
	s := needSearch{namespace: namespace, spec: &resource.Spec, own: r.Settings().Bindings, bindings: route.Bindings{}, config: map[string]string{}}
	for routes := r; s.gather(routes); {
		trial := r.Fleet
		trial.Resource = resource.DeepCopy()
		s.needs().AddTo(&trial.Resource.Spec)
		routes = r.input.Routes(trial)
	}
	return s.needs()
}

// needSearch holds what has been found so far. It only grows, so the search ends.
type needSearch struct {
	namespace     string
	spec          *v1alpha1.NginxIngressControllerSpec
	own, bindings route.Bindings
	config        map[string]string
}

// gather reports whether a translation has a need that is new.
func (s *needSearch) gather(routes *Routes) (grown bool) {
	for _, p := range routes.FleetProblems() {
		grown = s.set(p.Need) || grown
	}
	for _, object := range routes.Ingresses {
		problems := routes.Problems(object)
		// ingress-nginx does not serve a dropped Ingress either, so nothing is opened for its sake.
		served := !slices.ContainsFunc(problems, func(p problem.Problem) bool { return p.Effect == problem.Dropped })
		for _, p := range problems {
			switch need := p.Need; {
			case need.Host == "":
				grown = served && s.covers(object.Namespace) && s.set(need) || grown
			case s.own.Of(need.Host) != nil:
			case need.Owner == "": // One of the new bindings has taken the host.
				grown = s.bind(need.Host, object.Namespace) || grown
			case served && (s.covers(object.Namespace) || s.covers(need.Owner)):
				grown = s.bind(need.Host, need.Owner, object.Namespace) || grown
			}
		}
	}
	return grown
}

func (s *needSearch) covers(namespace string) bool {
	return s.namespace == "" || s.namespace == namespace
}

func (s *needSearch) set(need problem.Need) (grown bool) {
	if need.Key == "" || s.spec.Config[need.Key] != "" || s.config[need.Key] != "" {
		return false
	}
	s.config[need.Key] = need.Value
	return true
}

func (s *needSearch) bind(host string, namespaces ...string) (grown bool) {
	if len(host) > validation.DNS1123SubdomainMaxLength {
		return false // An alias can be longer than any name that a client resolves, or that a binding takes.
	}
	before := s.bindings[host]
	s.bindings[host] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, namespaces))))
	return len(s.bindings[host]) > len(before)
}

func (s *needSearch) needs() Needs {
	needs := Needs{Config: s.config}
	if len(s.spec.HostBindings)+len(s.bindings) > MaxBindings {
		needs.HostSharing = v1alpha1.HostSharingOpen
		return needs
	}
	for _, host := range slices.Sorted(maps.Keys(s.bindings)) {
		needs.HostBindings = append(needs.HostBindings, v1alpha1.HostBinding{Host: host, Namespaces: s.bindings[host]})
	}
	return needs
}
