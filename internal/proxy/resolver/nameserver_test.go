package resolver

import (
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func FuzzRespond(f *testing.F) {
	for _, kind := range []dnsmessage.Type{dnsmessage.TypeA, dnsmessage.TypeAAAA, dnsmessage.TypeSRV} {
		query := dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName("80.shop.tidegate."), Type: kind, Class: dnsmessage.ClassINET}}}
		packet, err := query.Pack()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(packet)
	}
	var many []netip.Addr
	for address := netip.MustParseAddr("2001:db8::1"); len(many) < 1000; address = address.Next() {
		many = append(many, address)
	}
	f.Fuzz(func(t *testing.T, query []byte) {
		packet := respond(query, func(string) ([]netip.Addr, error) { return many, nil })
		if packet == nil {
			return
		}
		var response dnsmessage.Message
		if err := response.Unpack(packet); err != nil || len(packet) > 4096 {
			t.Fatalf("%d bytes: %v", len(packet), err)
		}
		if (len(response.Answers) == maxRecords) != (response.Questions[0].Type == dnsmessage.TypeAAAA) {
			t.Errorf("%d answers to %v", len(response.Answers), response.Questions)
		}
	})
}
