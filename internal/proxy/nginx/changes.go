package nginx

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

// PatternsKey is the record that lists the hosts whose names are patterns, in the order in which they are tried.
const PatternsKey = "list/patterns"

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

// Drop removes records.
func (c *Changes) Drop(ids ...uint64) {
	for _, id := range ids {
		fmt.Fprintf(&c.lines, "drop\t%d\n", id)
	}
}

// Bytes returns the changes as store.lua reads them.
func (c *Changes) Bytes() []byte { return c.lines.Bytes() }

// WorkerSettings is the file that fleet.lua describes. authKey is for settings that have none.
func WorkerSettings(layout conf.Layout, s *route.Settings, generation int, variables map[string]bool, authKey route.Secret) ([]byte, error) {
	return json.Marshal(struct {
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
		AuthKey            route.Secret    `json:"authKey"`
		Limits             route.Limits    `json:"limits"`
		Tracing            *route.Tracing  `json:"tracing,omitzero"`
	}{
		generation, variables, "unix:" + layout.In(conf.ResolverSocket), "unix:" + layout.In(conf.NotFoundSocket), s.RedirectCode,
		s.DefaultCertificate, s.RejectUnknownSNI, s.DefaultTarget, len(s.ErrorCodes) > 0, s.Forwarding.UseHeaders, cmp.Or(s.AuthKey, authKey), s.Limits, s.Tracing,
	})
}
