// Package backend finds the endpoints of a Service's port, for every API that names one.
package backend

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Resolver holds what a fleet allows of its backends.
type Resolver struct {
	// AllowLoopback lets endpoints be on this machine, and AssumePresent makes an absent Service no problem.
	AllowLoopback, AssumePresent bool
	// AllowCrossing lets an ExternalName lead into another namespace, which the fleet's DefaultBackend always may.
	AllowCrossing  bool
	DefaultBackend *v1alpha1.ObjectReference
	// NoExternalNames leaves ExternalName Services with no endpoint.
	NoExternalNames bool
	// PodNamespace is where the proxies run, and so where short names are looked up.
	PodNamespace string
}

// Name says which addresses of a Service are meant. Its parts are joined by slashes, which none can hold.
type Name struct {
	Namespace, Service string
	// Port is a number or a name; empty for the Service's first.
	Port      string
	ClusterIP bool
	// UDP is for a stream's port, and never goes with ClusterIP.
	UDP bool
}

// String is the name of the backend's record.
func (n Name) String() string {
	name := n.Namespace + "/" + n.Service + "/" + n.Port
	switch {
	case n.ClusterIP:
		return name + "/cluster-ip"
	case n.UDP:
		return name + "/udp"
	}
	return name
}

func (n Name) protocol() corev1.Protocol {
	if n.UDP {
		return corev1.ProtocolUDP
	}
	return corev1.ProtocolTCP
}

// ParseName undoes String.
func ParseName(name string) (n Name) {
	n.Namespace, name, _ = strings.Cut(name, "/")
	n.Service, name, _ = strings.Cut(name, "/")
	n.Port, name, _ = strings.Cut(name, "/")
	n.ClusterIP, n.UDP = name == "cluster-ip", name == "udp"
	return n
}

// Target leads to the backend.
func (n Name) Target() *route.Target {
	return &route.Target{Backend: n.String(), Namespace: n.Namespace, Service: n.Service, Port: n.Port}
}

// ServicePort is one port of a Service.
type ServicePort struct {
	*corev1.Service
	Port corev1.ServicePort
}

// Record makes the record that a route.Target names.
func (r *Resolver) Record(name string, objects object.Reader) *route.Backend {
	n := ParseName(name)
	found, _ := r.Port(objects, n, n.protocol())
	switch {
	case found == nil:
		return &route.Backend{Missing: objects.Service(n.Namespace, n.Service) == nil}
	case found.Spec.Type == corev1.ServiceTypeExternalName:
		return &route.Backend{External: &route.Endpoint{Address: found.Spec.ExternalName, Port: found.targetPort()}}
	case n.ClusterIP && r.mayReach(found.Spec.ClusterIP):
		return r.clusterIPs(found)
	}
	return r.endpoints(objects, found)
}

func (r *Resolver) clusterIPs(found *ServicePort) *route.Backend {
	at := func(address string) []route.Endpoint {
		return []route.Endpoint{{Address: address, Port: int(found.Port.Port)}}
	}
	backend := &route.Backend{Endpoints: at(found.Spec.ClusterIP)}
	for _, address := range found.Spec.ClusterIPs {
		if r.mayReach(address) && familyOf(address) != familyOf(found.Spec.ClusterIP) {
			backend.SecondFamily = at(address)
		}
	}
	return backend
}

// Port finds a port, or says why there is none. The problem lacks its Object and Field.
func (r *Resolver) Port(objects object.Reader, n Name, protocol corev1.Protocol) (*ServicePort, *problem.Problem) {
	unusable := func(cause problem.Cause, effect problem.Effect, reason, fix string) (*ServicePort, *problem.Problem) {
		return nil, &problem.Problem{Cause: cause, Effect: effect, Reason: fmt.Sprintf("Service %s/%s %s", n.Namespace, n.Service, reason), Fix: fix}
	}
	service := objects.Service(n.Namespace, n.Service)
	if service == nil && r.AssumePresent {
		return nil, nil
	} else if service == nil {
		return unusable(problem.MissingObject, problem.Same, "does not exist", "create it, or correct the name")
	}
	external := service.Spec.Type == corev1.ServiceTypeExternalName
	if external && r.NoExternalNames {
		return unusable(problem.NotAllowed, problem.Same, "is an ExternalName, and the fleet sets disableExternalName, so requests get 503", "name a Service with endpoints")
	}
	if external && value.IsLocal(service.Spec.ExternalName) {
		return unusable(problem.NotAllowed, problem.Refused, "names a loopback, link-local or metadata address, so requests are rejected", "name another host")
	}
	if other := r.crossing(objects, service); other != "" {
		_, p := unusable(problem.NotAllowed, problem.Refused, "is an ExternalName that points into namespace "+other+", so requests are rejected",
			`move the Ingress or route to that namespace, or set allow-cross-namespace-services to "true" in the fleet's spec.config`)
		p.Need = problem.Need{Key: "allow-cross-namespace-services", Value: "true"}
		return nil, p
	}
	for _, matches := range []func(corev1.ServicePort) bool{
		func(p corev1.ServicePort) bool {
			return n.Port == "" || n.Port == p.Name || n.Port == strconv.Itoa(int(p.Port))
		},
		func(p corev1.ServicePort) bool { return !external && n.Port == p.TargetPort.String() },
	} {
		for _, port := range service.Spec.Ports {
			if cmp.Or(port.Protocol, corev1.ProtocolTCP) == protocol && matches(port) {
				return &ServicePort{service, port}, nil
			}
		}
	}
	if number, err := strconv.ParseUint(n.Port, 10, 16); external && err == nil && number > 0 {
		return &ServicePort{service, corev1.ServicePort{Port: int32(number)}}, nil
	}
	return unusable(problem.UnusableObject, problem.Same, fmt.Sprintf("has no %s port %s", protocol, n.Port), "name one of its ports")
}

// mayReach reports whether text is an IP address that traffic may go to.
func (r *Resolver) mayReach(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Zone() == "" && (!value.IsLocal(text) || r.AllowLoopback && address.IsLoopback())
}
