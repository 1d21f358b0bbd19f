package route

import (
	"slices"
	"strings"
)

// Place is where a proxy runs. Node and Zone are empty if they are unknown.
type Place struct {
	Node, Zone string
	// NoIPv4 and NoIPv6 say that it has no address of that family from which to reach other pods.
	NoIPv4, NoIPv6 bool
}

// Reachable gives the endpoints of the one family that a proxy at the place uses. If it has neither, it tries the first.
func (p Place) Reachable(b *Backend) []Endpoint {
	has := func(list []Endpoint) bool {
		switch {
		case len(list) == 0:
			return false
		case strings.Contains(list[0].Address, ":"):
			return !p.NoIPv6
		}
		return !p.NoIPv4
	}
	if !has(b.Endpoints) && has(b.SecondFamily) {
		return b.SecondFamily
	}
	return b.Endpoints
}

// Anywhere is the greatest Distance.
const Anywhere = 2

// Distance is 0 for an endpoint that is meant for the place's node, 1 for one that is meant for its zone, or else Anywhere.
func (p Place) Distance(e Endpoint) int {
	switch {
	case slices.Contains(e.ForNodes, p.Node):
		return 0
	case slices.Contains(e.ForZones, p.Zone):
		return 1
	}
	return Anywhere
}

// Zones gives the zone of each node that has a pod of the fleet, by the node's name.
type Zones map[string]string
