package nginx

import (
	"strings"

	"tidegate.dev/tidegate/internal/proxy/health"
	"tidegate.dev/tidegate/internal/route"
)

type endpointRecord struct {
	// Address is in brackets if it is IPv6.
	Address string `json:"address"`
	Port    int    `json:"port"`
	ID      uint32 `json:"id"`
	// The rest is left out where there is no other endpoint to choose. Weight is left out where it is 1.
	Node    string        `json:"node,omitzero"`
	Weight  *float64      `json:"weight,omitzero"`
	Ejected health.Reason `json:"ejected,omitzero"`
	Probe   uint32        `json:"probe,omitzero"`
}

// BackendRecord encodes a backend for backends.lua: a name to resolve, or endpoints.
func BackendRecord(external *route.Endpoint, standings []health.Standing) []byte {
	endpoints := make([]endpointRecord, len(standings))
	for i, s := range standings {
		e := &endpoints[i]
		e.Address, e.Port, e.ID = s.Address, s.Port, s.ID
		if strings.Contains(s.Address, ":") {
			e.Address = "[" + s.Address + "]"
		}
		if len(standings) > 1 {
			e.Node, e.Ejected, e.Probe = s.Node, s.Ejected, s.Probe
		}
		if s.Weight < 1 {
			e.Weight = &s.Weight
		}
	}
	return encode(struct {
		External  *route.Endpoint  `json:"external,omitzero"`
		Endpoints []endpointRecord `json:"endpoints,omitempty"`
	}{external, endpoints})
}
