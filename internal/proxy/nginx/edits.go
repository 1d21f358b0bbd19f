package nginx

import (
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/proxy/tunnel"
	"tidegate.dev/tidegate/internal/route"
)

type (
	editsRecord struct {
		route.Edits
		Copies []copyRecord `json:"copies,omitempty"`
	}
	copyRecord struct {
		route.Target
		Share  float64 `json:"share"`
		Tunnel string  `json:"tunnel,omitzero"`
	}
	authorizerRecord struct {
		route.Authorizer
		Tunnel string `json:"tunnel,omitzero"`
	}
)

// addEditing says what is done to a request between its guards and its backend.
func (e *ruleRecord) addEditing(r *route.Rule) {
	e.Staged, e.ReadAhead, e.Edits = conf.IsStaged(r), conf.ReadAhead(r), newEditsRecord(r.Edits)
	e.Edited = e.Staged || r.Edits != nil || slices.ContainsFunc(r.Backends, func(b route.BackendRef) bool { return b.Edits != nil })
	if r.Repeat != nil {
		e.Repeats = &route.Repeat{
			Times: min(r.Repeat.Times, route.MaxRepeats), Backoff: r.Repeat.Backoff,
			Codes: slices.DeleteFunc(slices.Clone(r.Repeat.Codes), func(code int) bool { return !route.CanRepeat(code) }),
		}
	}
	if r.Authorizer != nil {
		a := *r.Authorizer
		a.Transport, a.Path = route.Transport{}, strings.TrimSuffix(a.Path, "/")
		if !slices.ContainsFunc(a.Headers, func(name route.HeaderName) bool { return strings.EqualFold(string(name), "Authorization") }) {
			a.Headers = append(slices.Clone(a.Headers), "Authorization")
		}
		e.Authorizer = &authorizerRecord{a, wayForLua(r.Authorizer.Transport)}
	}
}

func newEditsRecord(e *route.Edits) *editsRecord {
	if e == nil {
		return nil
	}
	record := &editsRecord{Edits: *e}
	for _, c := range e.Copies {
		record.Copies = append(record.Copies, copyRecord{c.Target, c.Share, wayForLua(c.Transport)})
	}
	return record
}

// wayForLua is the tunnel for client.lua, which speaks only plain HTTP/1.1. It is empty if none is needed.
func wayForLua(via route.Transport) string {
	way := tunnel.Way{TLS: via.TLS, HTTP2: via.Protocol.IsHTTP2()}
	way.Translate = way.HTTP2
	if way.TLS == nil && (via.Protocol == route.HTTPS || via.Protocol == route.GRPCS) {
		way.TLS = &route.BackendTLS{}
	}
	if way == (tunnel.Way{}) {
		return ""
	}
	return string(encode(way))
}

// wayForNGINX is the same for a rule's backend.
func wayForNGINX(via route.Transport) string {
	if !via.TLS.NeedsTunnel() {
		return ""
	}
	return string(encode(tunnel.Way{TLS: via.TLS, HTTP2: via.Protocol.IsHTTP2()}))
}
