// Package resolver is a proxy's DNS. It finds the addresses of auth services, mirrors and external names, keeps them
// current, and gives NGINX those that tenants may reach. NGINX's own resolver knows no search domains, forgets all at
// a reload, and would reach wherever a tenant's name pointed.
package resolver

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

const ownAddressesLife = 10 * time.Second

// Options configure a Resolver.
type Options struct {
	// AllowLocal permits loopback and this machine's own addresses.
	AllowLocal bool
	// OffLimits are names whose addresses are never given out.
	OffLimits []string
	// IPv6 says whether such addresses are wanted now. With NoIPv4, a name that has some gives only those.
	IPv6   func() bool
	NoIPv4 bool
	// Failed is called when DNS gives no answer.
	Failed func()
	Log    *slog.Logger
}

// Resolver is safe for concurrent use.
type Resolver struct {
	Options
	names *cache

	mu      sync.Mutex
	own     []netip.Addr
	ownRead time.Time
}

// New does no I/O. Lookups follow /etc/resolv.conf and /etc/hosts.
func New(options Options) *Resolver { return newResolver(options, lookUp) }

func newResolver(options Options, lookUp lookupFunc) *Resolver {
	return &Resolver{Options: options, names: newCache(lookUp, func(name string, err error, first bool) {
		options.Failed()
		if first {
			options.Log.Warn("a DNS lookup failed", "name", name, "error", err)
		}
	})}
}

// Run refreshes the names that are in use, until ctx ends.
func (r *Resolver) Run(ctx context.Context) { r.names.run(ctx) }

// Resolve returns the sorted addresses of a name, or an IP address itself, that may be reached. A name with a final dot
// gets no search domain. It is an error only if DNS does not answer, and no earlier answer has an address.
func (r *Resolver) Resolve(name string) ([]netip.Addr, error) {
	ipv6 := r.IPv6()
	// All are asked before any is waited for, or a tenant's slow name server could leave the others no time.
	answer := r.ask(name, ipv6, true)
	var offLimits []awaited
	for _, name := range r.OffLimits {
		offLimits = append(offLimits, r.ask(name, ipv6, false))
	}
	addresses, err := answer()
	if len(addresses) == 0 {
		return nil, err
	}
	barred := slices.Clone(r.ownAddresses())
	for _, answer := range offLimits {
		addresses, _ := answer() // While DNS is down, the last ones stay barred.
		barred = append(barred, addresses...)
	}

	var allowed []netip.Addr
	for _, address := range addresses {
		switch {
		case address.IsLoopback() && r.AllowLocal:
			allowed = append(allowed, address)
		case route.IsForbidden(address) || slices.Contains(barred, address):
			r.Log.Warn("a name resolves to an address that routes are not allowed to reach", "name", name, "address", address)
		case address.Is4() || ipv6:
			allowed = append(allowed, address)
		}
	}
	// Without an IPv6 address to go to, IPv4 is worth a try: some clusters give their pods a link-local address and NAT.
	if r.NoIPv4 && slices.ContainsFunc(allowed, netip.Addr.Is6) {
		allowed = slices.DeleteFunc(allowed, func(address netip.Addr) bool { return address.Is4() && !address.IsLoopback() })
	}
	slices.SortFunc(allowed, netip.Addr.Compare)
	return slices.Compact(allowed), nil
}

func (r *Resolver) ask(name string, ipv6, patient bool) awaited {
	if address, err := netip.ParseAddr(strings.TrimSuffix(name, ".")); err == nil {
		return func() ([]netip.Addr, error) { return []netip.Addr{plain(address)}, nil }
	}
	// Some name servers leave a question for IPv6 unanswered, which is why users turn it off. A machine with no other
	// IPv6 address may still have a server on ::1.
	q := question{name: strings.ToLower(name), network: "ip4"}
	if ipv6 || r.AllowLocal && q.name == "localhost" {
		q.network = "ip"
	}
	return r.names.ask(q, patient)
}

// plain is the one spelling under which addresses are compared.
func plain(address netip.Addr) netip.Addr { return address.Unmap().WithZone("") }

func (r *Resolver) ownAddresses() []netip.Addr {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.AllowLocal && time.Since(r.ownRead) > ownAddressesLife {
		r.own, r.ownRead = OwnAddresses(), time.Now()
	}
	return r.own
}

// OwnAddresses are those of this machine's interfaces.
func OwnAddresses() []netip.Addr {
	interfaces, _ := net.InterfaceAddrs() // A machine that cannot list them has no network to reach them by.
	var addresses []netip.Addr
	for _, address := range interfaces {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			addresses = append(addresses, plain(prefix.Addr()))
		}
	}
	return addresses
}
