package ingress

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// backendName says which addresses of a Service are meant. Its parts are joined by slashes, which none can hold.
type backendName struct {
	namespace, service string
	// port is a number or a name; empty for the Service's first.
	port      string
	clusterIP bool
}

func (n backendName) String() string {
	name := n.namespace + "/" + n.service + "/" + n.port
	if n.clusterIP {
		return name + "/cluster-ip"
	}
	return name
}

func parseBackendName(name string) (n backendName) {
	n.namespace, name, _ = strings.Cut(name, "/")
	n.service, name, _ = strings.Cut(name, "/")
	n.port, _, n.clusterIP = strings.Cut(name, "/")
	return n
}

func (n backendName) target() *route.Target {
	return &route.Target{Backend: n.String(), Namespace: n.namespace, Service: n.service, Port: n.port}
}

// servicePort is one port of a Service.
type servicePort struct {
	*corev1.Service
	port corev1.ServicePort
}

// Backend makes the record that a route.Target names.
func (f *Fleet) Backend(name string, source Source) *route.Backend {
	n := parseBackendName(name)
	found, _ := f.servicePort(source, n, corev1.ProtocolTCP)
	switch {
	case found == nil:
		return &route.Backend{Missing: source.Service(n.namespace, n.service) == nil}
	case found.Spec.Type == corev1.ServiceTypeExternalName:
		port := cmp.Or(found.port.TargetPort.IntVal, found.port.Port)
		return &route.Backend{External: &route.Endpoint{Address: strings.TrimSuffix(found.Spec.ExternalName, "."), Port: int(port)}}
	case n.clusterIP && f.mayReach(found.Spec.ClusterIP):
		return &route.Backend{Endpoints: []route.Endpoint{{Address: found.Spec.ClusterIP, Port: int(found.port.Port)}}}
	}
	return &route.Backend{Endpoints: f.endpoints(source, found)}
}

// servicePort finds a port, or says why there is none. The problem lacks its Object and Field.
func (f *Fleet) servicePort(source Source, n backendName, protocol corev1.Protocol) (*servicePort, *problem.Problem) {
	unusable := func(cause problem.Cause, effect problem.Effect, reason, fix string) (*servicePort, *problem.Problem) {
		return nil, &problem.Problem{Cause: cause, Effect: effect, Reason: fmt.Sprintf("Service %s/%s %s", n.namespace, n.service, reason), Fix: fix}
	}
	service := source.Service(n.namespace, n.service)
	if service == nil && f.options.AssumePresent {
		return nil, nil
	} else if service == nil {
		return unusable(problem.MissingObject, problem.Same, "does not exist", "create it, or correct the name")
	}
	external := service.Spec.Type == corev1.ServiceTypeExternalName
	if external && value.IsLocal(service.Spec.ExternalName) {
		return unusable(problem.NotAllowed, problem.Refused, "names a loopback, link-local or metadata address, so requests are refused", "name another host")
	}
	if other := f.crossing(source, service); other != "" {
		_, p := unusable(problem.NotAllowed, problem.Refused, "is an ExternalName that leads into namespace "+other+", so requests are refused",
			`put the Ingress beside that Service, or have the fleet set allow-cross-namespace-services to "true"`)
		p.Need = problem.Need{Key: "allow-cross-namespace-services", Value: "true"}
		return nil, p
	}
	for _, matches := range []func(corev1.ServicePort) bool{
		func(p corev1.ServicePort) bool {
			return n.port == "" || n.port == p.Name || n.port == strconv.Itoa(int(p.Port))
		},
		func(p corev1.ServicePort) bool { return !external && n.port == p.TargetPort.String() },
	} {
		for _, port := range service.Spec.Ports {
			if cmp.Or(port.Protocol, corev1.ProtocolTCP) == protocol && matches(port) {
				return &servicePort{service, port}, nil
			}
		}
	}
	if number, err := strconv.ParseUint(n.port, 10, 16); external && err == nil && number > 0 {
		return &servicePort{service, corev1.ServicePort{Port: int32(number)}}, nil
	}
	return unusable(problem.UnusableObject, problem.Same, fmt.Sprintf("has no %s port %s", protocol, n.port), "name one of its ports")
}

// maxExternalHops is more aliases than a resolver follows.
const maxExternalHops = 16

// crossing gives the namespace into which an ExternalName Service leads, if it may not, and is otherwise empty.
func (f *Fleet) crossing(source Source, service *corev1.Service) string {
	own, ofFleet := service.Namespace, f.spec.DefaultBackendService
	if service.Spec.Type != corev1.ServiceTypeExternalName || f.config.Bool("allow-cross-namespace-services") ||
		ofFleet != nil && *ofFleet == (v1alpha1.ObjectReference{Namespace: own, Name: service.Name}) {
		return ""
	}
	for hops := 0; service != nil && service.Spec.Type == corev1.ServiceTypeExternalName && hops < maxExternalHops; hops++ {
		namespace, name := f.inCluster(source, service.Spec.ExternalName)
		if namespace != own {
			return namespace
		}
		service = source.Service(own, name)
	}
	return ""
}

// clusterName matches the names that cluster DNS gives to Services and pods, under any cluster domain or none.
var clusterName = regexp.MustCompile(`^(?:[^.]+\.)*?([^.]+)\.([^.]+)\.(?:svc(?:\..*)?|pod(?:\.cluster\..*|\..*\.local)?)$`)

var usualDomain = regexp.MustCompile(`\.(svc|pod|local)$|\.(svc|pod)\.cluster(\.|$)`)

// inCluster finds the Service that a name resolves to in a proxy pod. The namespace is empty for a name outside the cluster.
func (f *Fleet) inCluster(source Source, host string) (namespace, name string) {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if parts := clusterName.FindStringSubmatch(host); parts != nil {
		// A cluster's domain can be any, so only the Service's presence tells api.eu.svc.example.com from one of its names.
		if usualDomain.MatchString(host) || source.Service(parts[2], parts[1]) != nil {
			return parts[2], parts[1]
		}
		return "", ""
	}
	// The pod's search domains complete [POD.]SERVICE[.NAMESPACE], which only the Service's presence tells from a public name.
	labels := strings.Split(host, ".")
	last, pods := len(labels)-1, cmp.Or(f.spec.Namespace, f.options.Namespace, v1alpha1.DefaultNamespace)
	switch {
	case (last == 1 || last == 2) && source.Service(labels[last], labels[last-1]) != nil:
		return labels[last], labels[last-1]
	case last <= 1 && source.Service(pods, labels[last]) != nil:
		return pods, labels[last]
	}
	return "", ""
}

// mayReach reports whether text is an IP address that traffic may go to.
func (f *Fleet) mayReach(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Zone() == "" && (!value.IsLocal(text) || f.options.AllowLoopback && address.IsLoopback())
}

func (f *Fleet) endpoints(source Source, found *servicePort) []route.Endpoint {
	var endpoints []route.Endpoint
	for _, slice := range source.EndpointSlices(found.Namespace, found.Name) {
		port := slicePort(slice, found.port)
		for _, endpoint := range slice.Endpoints {
			for _, address := range endpoint.Addresses {
				if port > 0 && ptr.Deref(endpoint.Conditions.Ready, true) && f.mayReach(address) {
					endpoints = append(endpoints, route.Endpoint{Address: address, Port: int(port)})
				}
			}
		}
	}
	slices.SortFunc(endpoints, func(a, b route.Endpoint) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Port, b.Port))
	})
	return slices.Compact(endpoints)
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

// streamAddress is where NGINX's stream module sends a Service's connections; empty if there is nowhere.
func (f *Fleet) streamAddress(source Source, n backendName, protocol corev1.Protocol) (string, *problem.Problem) {
	found, unusable := f.servicePort(source, n, protocol)
	if found == nil {
		return "", unusable
	}
	if f.mayReach(found.Spec.ClusterIP) {
		return net.JoinHostPort(found.Spec.ClusterIP, strconv.Itoa(int(found.port.Port))), nil
	}
	unusable = &problem.Problem{
		Cause: problem.UnusableObject, Effect: problem.Differs, Fix: "name a Service that has one",
		Reason: fmt.Sprintf("Service %s/%s has no cluster IP, so all connections go to its first ready endpoint, if it has any", n.namespace, n.service),
	}
	if found.Spec.ClusterIP == "" && found.Spec.Type != corev1.ServiceTypeExternalName {
		unusable = nil // A Service in a file gets its address when it is applied.
	}
	if endpoints := f.endpoints(source, found); len(endpoints) > 0 {
		return net.JoinHostPort(endpoints[0].Address, strconv.Itoa(endpoints[0].Port)), unusable
	}
	return "", unusable
}
