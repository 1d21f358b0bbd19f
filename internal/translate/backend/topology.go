package backend

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// TopologyAnnotations are those of a Service that translation reads. The first that is set counts.
var TopologyAnnotations = [...]string{corev1.DeprecatedAnnotationTopologyAwareHints, corev1.AnnotationTopologyMode}

// topology gives, for each endpoint, the nodes and the zones whose traffic it should get. Hints come first. Slices in
// files have none, and neither have those of another controller, so trafficDistribution is also read here.
func topology(service *corev1.Service, used []candidate) (forNodes, forZones [][]string) {
	nodes, zones := []source{nodeHints}, []source{zoneHints}
	switch distribution(service) {
	case corev1.ServiceTrafficDistributionPreferSameNode:
		nodes, zones = append(nodes, ownNode), append(zones, ownZone)
	case corev1.ServiceTrafficDistributionPreferSameZone, "PreferClose":
		zones = append(zones, ownZone)
	}
	return firstComplete(used, nodes), firstComplete(used, zones)
}

// distribution is empty under the mode Auto, which wins over the field, and holds hints back when a zone would be overloaded.
func distribution(service *corev1.Service) string {
	if strings.EqualFold(cmp.Or(service.Annotations[TopologyAnnotations[0]], service.Annotations[TopologyAnnotations[1]]), "auto") {
		return ""
	}
	return ptr.Deref(service.Spec.TrafficDistribution, "")
}

// source gives some nodes or zones of an endpoint.
type source func(candidate) []string

// firstComplete takes the first source that has a name for every endpoint, as kube-proxy does. While only some have
// one, those few would get all of a zone's traffic.
func firstComplete(used []candidate, sources []source) [][]string {
	lists := make([][]string, len(used))
	for _, namesOf := range sources {
		if !slices.ContainsFunc(used, func(c candidate) bool { return len(namesOf(c)) == 0 }) {
			for i, c := range used {
				lists[i] = namesOf(c)
			}
			break
		}
	}
	return lists
}

func ownNode(c candidate) []string { return withName(nil, c.NodeName) }

func ownZone(c candidate) []string { return withName(nil, c.Zone) }

func nodeHints(c candidate) (names []string) {
	if c.Hints != nil {
		for _, node := range c.Hints.ForNodes {
			names = withName(names, &node.Name)
		}
	}
	return names
}

func zoneHints(c candidate) (names []string) {
	if c.Hints != nil {
		for _, zone := range c.Hints.ForZones {
			names = withName(names, &zone.Name)
		}
	}
	return names
}

// withName leaves out an empty name, which would match every proxy that does not know its place.
func withName(names []string, name *string) []string {
	if bounded(name) == "" {
		return names
	}
	return append(names, *name)
}
