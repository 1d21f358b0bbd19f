//go:build linux

package agent

import (
	"net/netip"
	"slices"

	"tidegate.dev/tidegate/internal/proxy/resolver"
	"tidegate.dev/tidegate/internal/route"
)

// Here is the place of this process, with the address families that it has now. Every pod has ::1, and many have a
// link-local address, but neither reaches another pod.
func Here(node, zone string) route.Place {
	usable := slices.DeleteFunc(resolver.OwnAddresses(), func(address netip.Addr) bool { return !address.IsGlobalUnicast() })
	return route.Place{
		Node: node, Zone: zone,
		NoIPv4: !slices.ContainsFunc(usable, netip.Addr.Is4), NoIPv6: !slices.ContainsFunc(usable, netip.Addr.Is6),
	}
}
