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

// IsForbidden reports whether no rule may lead to an address, be it that of an endpoint, a URL or an external name: the
// pod's own loopback, its node's link, and the clouds' metadata services, which hand out credentials.
func IsForbidden(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return !address.IsGlobalUnicast() || slices.ContainsFunc(forbidden, func(p netip.Prefix) bool { return p.Contains(address) })
}

// CIDR is a range of addresses; a single address is a /32 or a /128.
type CIDR = netip.Prefix

// Ranges is a list of addresses. It is a record of its own, which rules name by its ID, so that all who share it hold it once.
type Ranges struct {
	ID string
	// CIDRs is empty in a rule that has just been decoded.
	CIDRs []CIDR
}

// NewRanges is nil for an empty list.
func NewRanges(cidrs []CIDR) *Ranges {
	if len(cidrs) == 0 {
		return nil
	}
	return &Ranges{ID: Digest(cidrs), CIDRs: cidrs}
}

// List works on nil too.
func (r *Ranges) List() []CIDR {
	if r == nil {
		return nil
	}
	return r.CIDRs
}

// MarshalText gives the ID.
func (r *Ranges) MarshalText() ([]byte, error) { return []byte(r.ID), nil }

// UnmarshalText reads the ID.
func (r *Ranges) UnmarshalText(text []byte) error {
	r.ID = string(text)
	return nil
}
