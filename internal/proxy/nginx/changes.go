package nginx

import (
	"bytes"
	"cmp"
	"fmt"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

// RegexHostsKey is the record that lists a table's hosts whose names are regexes, in the order in which they are tried.
func RegexHostsKey(table string) string { return "list/" + route.InTable(table, "regexes") }

// Changes are steps for store.lua, in order. A snapshot is the changes that fill an empty dictionary.
type Changes struct {
	lines bytes.Buffer
}

// Put adds a record under a number that was never used before, and points the key at it. JSON holds no line break.
func (c *Changes) Put(id uint64, key string, record []byte) {
	fmt.Fprintf(&c.lines, "put\t%d\t%s\t%s\n", id, key, record)
}

// Unlink removes a key.
func (c *Changes) Unlink(key string) { fmt.Fprintf(&c.lines, "unlink\t%s\n", key) }

// Drop removes records. Zero stands for none.
func (c *Changes) Drop(ids ...uint64) {
	for _, id := range ids {
		if id != 0 {
			fmt.Fprintf(&c.lines, "drop\t%d\n", id)
		}
	}
}

// Bytes returns the changes as store.lua reads them.
func (c *Changes) Bytes() []byte { return c.lines.Bytes() }

// WorkerSettings is the file that fleet.lua describes. authKey is for settings that have none.
func WorkerSettings(layout conf.Layout, plan *conf.Plan, generation int, variables map[string]bool, authKey route.Secret) []byte {
	s := plan.Settings
	return encode(struct {
		Dictionary         int             `json:"dictionary"`
		MaxBody            route.Size      `json:"maxBody,omitzero"`
		HasWideClientAuth  bool            `json:"hasWideClientAuth,omitzero"`
		Generation         int             `json:"generation"`
		Variables          map[string]bool `json:"variables"`
		Resolver           string          `json:"resolver"`
		NotFound           string          `json:"notFound"`
		RedirectCode       int             `json:"redirectCode"`
		DefaultCertificate string          `json:"defaultCertificate,omitzero"`
		RejectUnknownSNI   bool            `json:"rejectUnknownSNI,omitzero"`
		DefaultTarget      *route.Target   `json:"defaultTarget,omitzero"`
		HasErrorPages      bool            `json:"hasErrorPages,omitzero"`
		HasTrustedPeers    bool            `json:"hasTrustedPeers,omitzero"`
		HasBareLocations   bool            `json:"hasBareLocations,omitzero"`
		AcceptsAll         bool            `json:"acceptsAll,omitzero"`
		AuthKey            route.Secret    `json:"authKey"`
		Limits             route.Limits    `json:"limits"`
		Tracing            *route.Tracing  `json:"tracing,omitzero"`
		Key                string          `json:"key"`
		Pulses             string          `json:"pulses"`
		WorkerCores        float64         `json:"workerCores"`
		Tunnels            string          `json:"tunnels"`
	}{
		plan.DictionaryBytes, s.MaxBody, plan.HasWideClientAuth(), generation, variables, "unix:" + layout.In(conf.ResolverSocket), "unix:" + layout.In(conf.NotFoundSocket), s.RedirectCode,
		s.DefaultCertificate, s.RejectUnknownSNI, s.DefaultTarget, s.ErrorPages != nil, s.Forwarding.UseHeaders, conf.HasBareLocations(s),
		conf.AcceptsAll(s), cmp.Or(s.AuthKey, authKey), s.Limits, s.Tracing,
		"unix:" + layout.In(conf.KeySocket), layout.In(pulsesFile), workerCores(layout, s), "unix:" + layout.In(conf.TunnelsSocket),
	})
}

// workerCores is the part of a core that each worker can count on.
func workerCores(layout conf.Layout, s *route.Settings) float64 {
	if layout.MilliCPU == 0 {
		return 1
	}
	return min(float64(layout.MilliCPU)/1000/float64(cmp.Or(s.Workers, layout.Workers, 1)), 1)
}
