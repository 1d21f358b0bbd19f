package backend

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// maxStreamPorts bounds what one Service adds to NGINX's configuration. A rollout that moves a named port has two.
const maxStreamPorts = 16

// Stream says where NGINX's stream module sends a Service's connections: to its cluster IP, or else over its endpoints or
// the addresses of its external name. It gives neither if there is nowhere. The problem lacks its Object and Field.
func (r *Resolver) Stream(objects object.Reader, n Name) (address string, spread *route.Spread, unusable *problem.Problem) {
	n.ClusterIP = false
	found, unusable := r.Port(objects, n, n.protocol())
	switch {
	case found == nil:
		return "", nil, unusable
	case found.Spec.Type == corev1.ServiceTypeExternalName:
		return "", &route.Spread{Backend: n.String(), Ports: []int{found.targetPort()}}, nil
	case r.mayReach(found.Spec.ClusterIP):
		return net.JoinHostPort(found.Spec.ClusterIP, strconv.Itoa(int(found.Port.Port))), nil, nil
	}
	return "", &route.Spread{Backend: n.String(), Ports: r.streamPorts(objects, found)}, nil
}

// streamPorts are those of the endpoints in use. A change of them reloads, so with no endpoint it gives the port that
// the next one is likely to have.
func (r *Resolver) streamPorts(objects object.Reader, found *ServicePort) []int {
	var ports []int
	for _, endpoint := range r.endpoints(objects, found).Endpoints {
		ports = append(ports, endpoint.Port)
	}
	if len(ports) == 0 {
		for _, slice := range objects.EndpointSlices(found.Namespace, found.Name) {
			ports = append(ports, int(slicePort(slice, found.Port)))
		}
	}
	ports = slices.DeleteFunc(ports, func(port int) bool { return port < 1 || port > 65535 })
	if len(ports) == 0 {
		return []int{found.targetPort()}
	}
	slices.Sort(ports)
	ports = slices.Compact(ports)
	return ports[:min(len(ports), maxStreamPorts)]
}

// targetPort is the Service's own port where the target is a name.
func (p *ServicePort) targetPort() int { return int(cmp.Or(p.Port.TargetPort.IntVal, p.Port.Port)) }
