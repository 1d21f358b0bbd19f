package nginx

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"

	"tidegate.dev/tidegate/internal/route"
)

// StreamTarget is somewhere for proxy_pass to go. With no Address, its share is closed.
type StreamTarget struct {
	Address string
	Weight  float64
}

// StreamCertificate is a file with a chain and its key.
type StreamCertificate struct {
	File string `json:"file"`
	// Type is that of the key, and Names are in lower case.
	Type  string   `json:"type"`
	Names []string `json:"names"`
}

type (
	streamRecord struct {
		HTTPS        bool                `json:"https,omitzero"`
		Route        string              `json:"route,omitzero"`
		Deny         []string            `json:"deny,omitempty"`
		Allow        []string            `json:"allow,omitempty"`
		Open         float64             `json:"open,omitzero"`
		Targets      []targetRecord      `json:"targets,omitempty"`
		Certificates []StreamCertificate `json:"certificates,omitempty"`
	}
	targetRecord struct {
		Address string  `json:"address"`
		UpTo    float64 `json:"upTo"`
	}
)

// StreamFile is the name under which streams.js looks for a host.
func StreamFile(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:])
}

// StreamRecord encodes a host for streams.js. With no route it is one that serves HTTPS.
func StreamRecord(r *route.StreamRoute, targets []StreamTarget, certificates []StreamCertificate) []byte {
	if r == nil {
		return encode(streamRecord{HTTPS: true})
	}
	record := streamRecord{Deny: leadingBits(r.Deny), Allow: leadingBits(r.Allow), Certificates: certificates}
	if r.Source != (route.Ref{}) {
		record.Route = r.Source.String()
	}
	var all, open float64
	for _, target := range targets {
		all += target.Weight
		if target.Address != "" && target.Weight > 0 {
			open += target.Weight
			record.Targets = append(record.Targets, targetRecord{target.Address, open})
		}
	}
	for i := range record.Targets {
		record.Targets[i].UpTo /= open
	}
	if open > 0 {
		record.Open = open / all
	}
	return encode(record)
}

// leadingBits spells each range as its family and its binary digits: 10.0.0.0/8 is "400001010".
func leadingBits(cidrs []route.CIDR) (spelled []string) {
	for _, cidr := range cidrs {
		cidr = unmapped(cidr)
		bits := []byte("6")
		if cidr.Addr().Is4() {
			bits = []byte("4")
		}
		for _, b := range cidr.Addr().AsSlice() {
			bits = fmt.Appendf(bits, "%08b", b)
		}
		spelled = append(spelled, string(bits[:1+cidr.Bits()]))
	}
	return spelled
}

func unmapped(cidr route.CIDR) route.CIDR {
	if cidr.Addr().Is4In6() && cidr.Bits() >= 96 {
		return netip.PrefixFrom(cidr.Addr().Unmap(), cidr.Bits()-96)
	}
	return cidr
}
