package preview

import (
	"encoding/json"
	"maps"
	"net"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Gateways is what a fleet's translation knows of Gateway API, beyond its records.
type Gateways interface {
	Status(route.Ref) *gateway.Status
	Route(route.Ref) *gateway.Route
	Ports() []v1alpha1.GatewayPort
	ListenerOf(table, name string) (gateway.Section, route.Ref)
	Handover(ingress route.Ref, next *networkingv1.Ingress) []problem.Problem
}

// Routes is what one fleet would serve.
type Routes struct {
	Fleet
	Gateways
	// Ingresses are the fleet's, by namespace and name.
	Ingresses []*manifest.Object

	input   Input
	driver  *translate.Driver
	records map[string][]byte
	// lists are the address lists that have been decoded.
	lists map[string][]route.CIDR
	// wide has each table's names that stand for many, in the order in which they are tried.
	wide map[string][]string
}

// Translate works out each fleet's routes.
func (in Input) Translate() ([]*Routes, error) {
	fleets, err := in.Fleets()
	if err != nil {
		return nil, err
	}
	var all []*Routes
	for _, f := range fleets {
		all = append(all, in.Routes(f))
	}
	return all, nil
}

// Routes translates one fleet, which need not be among the input's.
func (in Input) Routes(f Fleet) *Routes {
	r := &Routes{Fleet: f, input: in, driver: translate.New(in.Set), lists: map[string][]route.CIDR{}, records: map[string][]byte{}}
	r.Gateways = r.driver
	options := f.Options()
	if in.OperatorNamespace != "" && f.Resource != nil {
		options.Namespace = in.OperatorNamespace
		options.DefaultCertificate = fleet.DefaultCertificate(f.Resource, in.OperatorNamespace)
	}
	options.AssumePresent, options.AllowLoopback = !in.Complete, in.isForServe()
	r.driver.SetFleet(f.Resource, options, func(ingress *networkingv1.Ingress) bool { return f.Takes(in.Set, ingress) })
	r.driver.Flush(func(delta route.Delta) {
		for _, record := range delta.Put {
			r.records[record.Key] = record.Data
		}
	})
	r.Ingresses = slices.DeleteFunc(in.All(manifest.Ingress), func(obj *manifest.Object) bool { return !r.driver.Has(obj.Ref()) })
	return r
}

// isForServe reports whether the input has an endpoint on loopback, which an API server rejects. Any other input is
// bound for pods, where an auth-url or a mirror on loopback is rejected too.
func (in Input) isForServe() bool {
	for _, obj := range in.All(manifest.EndpointSlice) {
		for _, endpoint := range obj.Value.(*discoveryv1.EndpointSlice).Endpoints {
			if slices.ContainsFunc(endpoint.Addresses, func(address string) bool { return net.ParseIP(address).IsLoopback() }) {
				return true
			}
		}
	}
	return false
}

// Problems returns the problems of one of the fleet's objects.
func (r *Routes) Problems(obj *manifest.Object) []problem.Problem {
	return r.driver.Problems(obj.Ref())
}

// Parsed returns one of the fleet's Ingresses as the translator has read it.
func (r *Routes) Parsed(obj *manifest.Object) *ingress.Ingress { return r.driver.Ingress(obj.Ref()) }

// ProblemsOf returns the problems of an object, by its name.
func (r *Routes) ProblemsOf(ref route.Ref) []problem.Problem { return r.driver.Problems(ref) }

// FleetProblems returns those of the fleet's settings, if it has a resource.
func (r *Routes) FleetProblems() []problem.Problem {
	if r.Object == nil && r.Own == nil {
		return nil
	}
	return r.driver.Problems(route.Ref{Kind: object.Fleet, Name: r.Resource.Name})
}

// Records returns all that the fleet's pods would get.
func (r *Routes) Records() (records []route.Record) {
	for _, key := range slices.Sorted(maps.Keys(r.records)) {
		records = append(records, route.Record{Key: key, Data: r.records[key]})
	}
	return records
}

// Settings returns the fleet's settings.
func (r *Routes) Settings() *route.Settings { return decode[route.Settings](r, route.SettingsKey) }

// Host returns nil if there is no host of exactly that ID, which in the table of Ingresses is its name.
func (r *Routes) Host(name string) *route.Host {
	host := decode[route.Host](r, route.Key(route.KindHost, name))
	if host == nil {
		return nil
	}
	for _, list := range host.AddressLists() {
		if r.lists[list.ID] == nil {
			r.lists[list.ID] = *decode[[]route.CIDR](r, route.Key(route.KindRanges, list.ID))
		}
		list.CIDRs = r.lists[list.ID]
	}
	return host
}

// Backend returns nil if there is none of that name.
func (r *Routes) Backend(name string) *route.Backend {
	return decode[route.Backend](r, route.Key(route.KindBackend, name))
}

// Certificate returns nil if there is none of that name.
func (r *Routes) Certificate(name string) *route.Certificate {
	return decode[route.Certificate](r, route.Key(route.KindCertificate, name))
}

// HostNames returns the IDs of all hosts, sorted.
func (r *Routes) HostNames() []string {
	var names []string
	for key := range r.records {
		if kind, name := route.SplitKey(key); kind == route.KindHost {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func decode[T any](r *Routes, key string) *T {
	data, ok := r.records[key]
	if !ok {
		return nil
	}
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		panic(err) // This program has just encoded it from the same type.
	}
	return value
}
