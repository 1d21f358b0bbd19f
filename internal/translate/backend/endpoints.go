package backend

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
)

// candidate is one address of a slice's endpoint.
type candidate struct {
	*discoveryv1.Endpoint
	address string
	port    int
	// slice settles which of two copies counts, while an endpoint moves from one slice to another.
	slice string
}

// family has the candidates of one address family.
type family struct{ ready, terminating []candidate }

func familyOf(address string) corev1.IPFamily {
	if strings.Contains(address, ":") {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}

// endpoints keeps the families apart, since each pod of a dual-stack Service is in both, and may listen on only one.
func (r *Resolver) endpoints(objects object.Reader, found *ServicePort) *route.Backend {
	preferred := corev1.IPv4Protocol
	if len(found.Spec.IPFamilies) > 0 {
		preferred = found.Spec.IPFamilies[0]
	}
	var first, second family
	for _, slice := range objects.EndpointSlices(found.Namespace, found.Name) {
		port := int(slicePort(slice, found.Port))
		for i := range slice.Endpoints {
			for _, address := range slice.Endpoints[i].Addresses {
				switch c := (candidate{&slice.Endpoints[i], address, port, slice.Name}); {
				case port <= 0 || !r.mayReach(address):
				case familyOf(address) == preferred:
					first.add(c)
				default:
					second.add(c)
				}
			}
		}
	}
	if len(first.ready) == 0 && (len(second.ready) > 0 || len(first.terminating) == 0) {
		first, second = second, first
	}
	return &route.Backend{Endpoints: first.endpoints(found.Service), SecondFamily: second.endpoints(found.Service)}
}

// add reads absent conditions as the API says: ready, serving and not terminating.
func (f *family) add(c candidate) {
	switch is := c.Conditions; {
	case ptr.Deref(is.Ready, true):
		f.ready = append(f.ready, c)
	case ptr.Deref(is.Serving, true) && ptr.Deref(is.Terminating, false):
		f.terminating = append(f.terminating, c)
	}
}

// endpoints are the ready ones, or else those that serve while they terminate, as in kube-proxy.
func (f *family) endpoints(service *corev1.Service) []route.Endpoint {
	used := f.ready
	if len(used) == 0 {
		used = f.terminating
	}
	slices.SortStableFunc(used, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.port, b.port), cmp.Compare(a.slice, b.slice))
	})
	used = slices.CompactFunc(used, func(a, b candidate) bool { return a.address == b.address && a.port == b.port })

	endpoints := slices.Grow([]route.Endpoint(nil), len(used))
	forNodes, forZones := topology(service, used)
	for i, c := range used {
		endpoints = append(endpoints, route.Endpoint{
			Address: c.address, Port: c.port, Pod: PodOf(c.Endpoint), Node: bounded(c.NodeName), ForNodes: forNodes[i], ForZones: forZones[i],
		})
	}
	return endpoints
}

// PodOf is empty for an endpoint that names no pod.
func PodOf(e *discoveryv1.Endpoint) string {
	if e.TargetRef == nil || cmp.Or(e.TargetRef.Kind, "Pod") != "Pod" {
		return ""
	}
	return bounded(&e.TargetRef.Name)
}

// bounded drops text that is too long for a name. The API server does not check a targetRef or a zone, and every proxy
// would hold them.
func bounded(name *string) string {
	if name == nil || len(*name) > validation.DNS1123SubdomainMaxLength {
		return ""
	}
	return *name
}

// slicePort is the number of a Service's port in one slice, or zero.
func slicePort(slice *discoveryv1.EndpointSlice, wanted corev1.ServicePort) int32 {
	for _, port := range slice.Ports {
		if ptr.Deref(port.Protocol, corev1.ProtocolTCP) == cmp.Or(wanted.Protocol, corev1.ProtocolTCP) &&
			(wanted.Name == "" || wanted.Name == ptr.Deref(port.Name, "")) {
			return ptr.Deref(port.Port, 0)
		}
	}
	// Slices that are written by hand often lack the port's name.
	return wanted.TargetPort.IntVal
}
