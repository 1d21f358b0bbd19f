package resolver

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
)

// A question with no answer is sent again after 0.1, 0.3, 0.7 and 1.5 s, and then each second.
const (
	firstResend = 100 * time.Millisecond
	lastResend  = time.Second
)

// lookUp asks the system's name servers. A lax search goes on past a domain that fails, so an outage could turn a
// Service's short name into a public one, or into none. It is only for getting past a node's broken search domain.
func lookUp(ctx context.Context, q question, known bool) ([]netip.Addr, error) {
	addresses, err := search(ctx, q, true)
	if dns, ok := errors.AsType[*net.DNSError](err); !ok || dns.IsTimeout {
		return addresses, err
	}
	addresses, laxErr := search(ctx, q, false)
	if known && len(addresses) == 0 {
		return nil, err
	}
	return addresses, laxErr
}

func search(ctx context.Context, q question, strict bool) ([]netip.Addr, error) {
	system := net.Resolver{PreferGo: true, StrictErrors: strict, Dial: func(dialling context.Context, network, server string) (net.Conn, error) {
		connection, err := new(net.Dialer).DialContext(dialling, network, server)
		if udp, ok := connection.(*net.UDPConn); ok {
			return &resending{UDPConn: udp, lookup: ctx}, nil
		}
		return connection, err
	}}
	addresses, err := system.LookupNetIP(ctx, q.network, q.name)
	dns, _ := errors.AsType[*net.DNSError](err)
	// The second is for a name that /etc/hosts has in the other family alone.
	if _, otherFamily := errors.AsType[*net.AddrError](err); dns != nil && dns.IsNotFound || otherFamily {
		return nil, nil
	}
	for i, address := range addresses {
		addresses[i] = plain(address)
	}
	return addresses, err
}

// resending carries one question. Go's resolver would wait five seconds for a lost packet, which is longer than a request does.
type resending struct {
	*net.UDPConn
	lookup   context.Context
	question []byte
	deadline time.Time
}

func (r *resending) SetDeadline(deadline time.Time) error {
	r.deadline = deadline
	return r.UDPConn.SetDeadline(deadline)
}

func (r *resending) Write(question []byte) (int, error) {
	r.question = slices.Clone(question)
	return r.UDPConn.Write(question)
}

func (r *resending) Read(answer []byte) (int, error) {
	for wait := firstResend; r.lookup.Err() == nil; wait = min(2*wait, lastResend) {
		until := time.Now().Add(wait)
		last := !r.deadline.IsZero() && !until.Before(r.deadline)
		if last {
			until = r.deadline
		}
		_ = r.SetReadDeadline(until) // It fails only once closed, and then so does Read.
		size, err := r.UDPConn.Read(answer)
		if failure, ok := errors.AsType[net.Error](err); last || !ok || !failure.Timeout() {
			return size, err
		}
		if _, err := r.UDPConn.Write(r.question); err != nil {
			return 0, err
		}
	}
	return 0, r.lookup.Err()
}
