package conf

import (
	"cmp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// IsStaged reports whether a rule has work that must wait until NGINX's own guards have admitted a request, or that changes
// the headers which the proxy writes. Its profile has a step for the one, and variables for the other.
func IsStaged(r *route.Rule) bool {
	waits := func(e *route.Edits) bool { return e != nil && len(e.Request)+len(e.Copies) > 0 }
	return r.Authorizer != nil || r.Repeat != nil || waits(r.Edits) || slices.ContainsFunc(r.Backends, func(b route.BackendRef) bool { return waits(b.Edits) })
}

// ReadAhead is the most of a body that is read ahead, to be sent more than once, by a rule that would otherwise pass bodies on
// while they arrive. It is zero for other rules. That much stays in memory, since the gRPC module garbles a body from a file.
func ReadAhead(r *route.Rule) route.Size {
	copies := func(e *route.Edits) bool { return e != nil && len(e.Copies) > 0 }
	asked := cmp.Or(r.Authorizer, &route.Authorizer{}).MaxBody
	again := asked > 0 || r.Repeat != nil || copies(r.Edits) || slices.ContainsFunc(r.Backends, func(b route.BackendRef) bool { return copies(b.Edits) })
	unbuffered := r.Tuning != nil && r.Tuning.BufferRequests != nil && !*r.Tuning.BufferRequests ||
		slices.ContainsFunc(r.Backends, func(b route.BackendRef) bool { return b.Transport.Protocol.IsHTTP2() })
	if !again || !unbuffered {
		return 0
	}
	return min(max(128<<10, asked), 1<<20)
}

// editable gives each header of a location a variable of its own, which Lua can set. list tells headers.lua their names.
func (r *renderer) editable(body directives) (edited directives, list directive) {
	edited = slices.Clone(body)
	var pairs []string
	for i, d := range edited {
		if d.Name != "proxy_set_header" && d.Name != "grpc_set_header" || len(d.Args) != 2 ||
			strings.EqualFold(d.Args[0], "Connection") || strings.EqualFold(d.Args[0], "Upgrade") {
			continue
		}
		name := "tg_sent_" + digest(d.Args)
		r.maps[name] = mapping("$"+name, "", "default", d.Args[1])
		edited[i] = line(d.Name, d.Args[0], "$"+name)
		pairs = append(pairs, d.Args[0], name)
	}
	return edited, line("set", "$tg_sent", spell(route.Literal(strings.Join(pairs, " "))))
}

// repeating are the values under which repeats.lua alone counts the attempts.
func repeating(r *route.Repeat) directives {
	if r.Times == 0 {
		return retry(&route.Retry{})
	}
	list := retry(&route.Retry{On: words("error", "timeout", "invalid_header", "non_idempotent")})
	if len(r.Codes) > 0 {
		list = append(list, line("proxy_intercept_errors", "on"))
	}
	return list
}
