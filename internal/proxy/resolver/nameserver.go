package resolver

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	maxQueryBytes = 512
	// maxRecords fit the 4,096 bytes that NGINX reads of a packet: 128 × 28 for IPv6, and 271 for header and name.
	maxRecords = 128
)

// Zone gives the addresses of a name that has its final dot. It may wait.
type Zone func(name string) ([]netip.Addr, error)

// ServeDNS answers the resolver of NGINX's stream module, which has no Lua, until the socket is closed. NGINX has one
// question of each type open for a name, which bounds those that wait here.
func ServeDNS(socket net.PacketConn, zone Zone) {
	for {
		query := make([]byte, maxQueryBytes)
		size, peer, err := socket.ReadFrom(query)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryAfter)
			continue
		}
		go func() {
			if response := respond(query[:size], zone); response != nil {
				_, _ = socket.WriteTo(response, peer) // NGINX asks again.
			}
		}()
	}
}

// respond is nil for a packet that is no query.
func respond(query []byte, zone Zone) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	q, err := parser.Question()
	if err != nil {
		return nil
	}
	response := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, Authoritative: true, RecursionDesired: header.RecursionDesired},
		Questions: []dnsmessage.Question{q},
	}
	addresses, err := zone(q.Name.String())
	if err != nil {
		response.RCode = dnsmessage.RCodeServerFailure
	}
	// NGINX gives the connection that has asked the first address, and later ones a random start.
	addresses = slices.Clone(addresses)
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	for _, address := range addresses[:min(len(addresses), maxRecords)] {
		// With a TTL of zero, NGINX keeps the answer until its clock's second ends.
		record := dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET}}
		switch {
		case q.Type == dnsmessage.TypeA && address.Is4():
			record.Body = &dnsmessage.AResource{A: address.As4()}
		case q.Type == dnsmessage.TypeAAAA && address.Is6():
			record.Body = &dnsmessage.AAAAResource{AAAA: address.As16()}
		default:
			continue
		}
		response.Answers = append(response.Answers, record)
	}
	packet, _ := response.Pack() // It is nil for a name that cannot be written back.
	return packet
}
