// Package resolver answers NGINX's Lua when it needs the addresses of an auth service, a mirror or an external name.
// NGINX's own resolver knows no search domains, and would reach wherever a tenant's name pointed.
//
// A question is a name on a line. The answer is a line of addresses, which is empty if the name has none that may be
// reached. When DNS does not answer, neither does the resolver.
package resolver

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"tidegate.dev/tidegate/internal/route"
)

const (
	// lookupTimeout is less than backends.lua waits.
	lookupTimeout = 3 * time.Second
	offLimitsLife = 10 * time.Second
	maxNameBytes  = 256
)

// Options configure a Resolver.
type Options struct {
	// AllowLocal permits loopback and this machine's own addresses.
	AllowLocal bool
	// OffLimits are names whose addresses are never given out.
	OffLimits []string
	// IPv6 says whether such addresses are wanted now.
	IPv6 func() bool
	// Lookup is by default the system's, which reads /etc/resolv.conf and /etc/hosts.
	Lookup func(ctx context.Context, network, name string) ([]netip.Addr, error)
	// Failed is called when DNS gives no answer.
	Failed func()
	Log    *slog.Logger
}

// Resolver is safe for concurrent use.
type Resolver struct {
	Options
	lookups singleflight.Group

	mu        sync.Mutex
	offLimits map[string][]netip.Addr
	refreshed time.Time
}

// New does no I/O.
func New(options Options) *Resolver {
	if options.Lookup == nil {
		options.Lookup = net.DefaultResolver.LookupNetIP
	}
	return &Resolver{Options: options, offLimits: map[string][]netip.Addr{}}
}

// Serve answers until the listener is closed.
func (r *Resolver) Serve(listener net.Listener) {
	for {
		connection, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // Out of descriptors, for now.
			continue
		}
		go func() {
			defer connection.Close()
			_ = connection.SetDeadline(time.Now().Add(3 * lookupTimeout)) // It fails only once closed.
			question, err := bufio.NewReader(io.LimitReader(connection, maxNameBytes)).ReadString('\n')
			if err != nil {
				return
			}
			name := strings.TrimSpace(question)
			if answer, err, _ := r.lookups.Do(name, func() (any, error) { return r.Resolve(name) }); err == nil {
				_, _ = io.WriteString(connection, strings.Join(answer.([]string), " ")+"\n") // Lua asks again.
			}
		}()
	}
}

// Resolve returns the sorted addresses of a name, or an IP address itself, that may be reached.
func (r *Resolver) Resolve(name string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	network := "ip4" // Some name servers leave a question for IPv6 unanswered, which is why users turn it off.
	if r.IPv6() {
		network = "ip"
	}
	barred := r.barred(ctx, network) // First, or a tenant's slow name server could leave it no time.
	addresses, err := r.lookup(ctx, network, name)
	if err != nil {
		r.Failed()
		r.Log.Warn("DNS gave no answer", "name", name, "error", err)
		return nil, err
	}
	var allowed []string
	for _, address := range addresses {
		switch address = address.Unmap().WithZone(""); {
		case address.IsLoopback() && r.AllowLocal, !route.IsForbidden(address) && !slices.Contains(barred, address):
			if address.Is4() || r.IPv6() {
				allowed = append(allowed, address.String())
			}
		default:
			r.Log.Warn("a route may not reach this address", "name", name, "address", address)
		}
	}
	slices.Sort(allowed)
	return slices.Compact(allowed), nil
}

// lookup gives no error for a name that does not exist.
func (r *Resolver) lookup(ctx context.Context, network, name string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{address}, nil
	}
	addresses, err := r.Lookup(ctx, network, name)
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return nil, nil
	}
	return addresses, err
}

func (r *Resolver) barred(ctx context.Context, network string) []netip.Addr {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.refreshed) > offLimitsLife {
		for _, name := range r.OffLimits {
			if addresses, err := r.lookup(ctx, network, name); err == nil { // Otherwise the last ones stay barred.
				r.offLimits[name] = addresses
			}
		}
		if !r.AllowLocal {
			r.offLimits[""] = OwnAddresses()
		}
		r.refreshed = time.Now()
	}
	var barred []netip.Addr
	for _, addresses := range r.offLimits {
		for _, address := range addresses {
			barred = append(barred, address.Unmap())
		}
	}
	return barred
}

// OwnAddresses are those of this machine's interfaces.
func OwnAddresses() []netip.Addr {
	interfaces, _ := net.InterfaceAddrs() // A machine that cannot list them has no network to reach them by.
	var addresses []netip.Addr
	for _, address := range interfaces {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}
