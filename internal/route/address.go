package route

import (
	"net/netip"
	"slices"
)

// forbidden are the ranges, besides those that are not unicast or are link-local, behind which a node's own services stand.
var forbidden = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("168.63.129.16/32"),   // Azure's wire server.
	netip.MustParsePrefix("100.100.100.200/32"), // Alibaba's metadata.
	netip.MustParsePrefix("fd00:ec2::/32"),      // AWS's metadata and pod identities.
	netip.MustParsePrefix("fd20:ce::254/128"),   // Google's metadata.
}

// IsForbidden reports whether no route may lead to an address, be it that of an endpoint, a URL or an external name: the
// pod's own loopback, its node's link, and the clouds' metadata services, which hand out credentials.
func IsForbidden(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return !address.IsGlobalUnicast() || slices.ContainsFunc(forbidden, func(p netip.Prefix) bool { return p.Contains(address) })
}
