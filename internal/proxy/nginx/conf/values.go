package conf

import (
	"slices"
	"strconv"

	"tidegate.dev/tidegate/internal/route"
)

// The directives in this file hold a rule's typed values. Unless the rule is pinned they stand in no configuration:
// tuning.lua gives them to each request, and so takes times only in the unit that NGINX stores.

// Values are those of a rule's own location and of its request to an auth service, for tuning.lua. Each is a name and
// its arguments.
func Values(r *route.Rule) (own, auth [][]string) {
	flat := func(list directives) (lines [][]string) {
		for _, d := range list {
			lines = append(lines, append(words(d.Name), d.Args...))
		}
		return lines
	}
	if r.ExternalAuth != nil && r.ExternalAuth.Snippet == nil {
		auth = flat(authValues(r))
	}
	if r.Pinned {
		return nil, auth
	}
	list := values(r)
	all := slices.Clone(list)
	for _, b := range r.Backends {
		for _, d := range list {
			if fitted := forProtocol(d, b.Transport.Protocol); !has(all, fitted.Name) {
				all = append(all, fitted)
			}
		}
	}
	return flat(all), auth
}

func values(r *route.Rule) directives {
	list := slices.Concat(tuning(r.Tuning), retry(r.Retry), pages(r))
	var own directives
	if r.Repeat != nil {
		own = repeating(r.Repeat)
	}
	if most := ReadAhead(r); most > 0 {
		own = append(own, line("client_body_buffer_size", size(most+1024))) // NGINX writes a full buffer out.
	}
	list = append(slices.DeleteFunc(list, func(d directive) bool { return has(own, d.Name) }), own...)
	if r.RateLimit != nil && r.RateLimit.InProgress > 0 {
		list = append(list, line("limit_conn", connectionsZone, strconv.Itoa(r.RateLimit.InProgress)))
	}
	if m := r.Mirror; m != nil {
		list = append(list, line("mirror", mirrorPath(!m.WithoutBody)), line("mirror_request_body", onOff(!m.WithoutBody)))
	}
	return list
}

func pages(r *route.Rule) (list directives) {
	if r.ExternalAuth != nil && r.ExternalAuth.SignIn != nil {
		list = append(list, line("error_page", "401", "=", signInLocation))
	}
	return append(list, errorPages(r.ErrorPages)...)
}

func authValues(r *route.Rule) directives {
	var list directives
	if r.Tuning != nil {
		list = buffers(r.Tuning.Buffers) // A response with large cookies needs the same as the backend's.
	}
	if cache := r.ExternalAuth.Cache; cache != nil {
		list = append(list, line("proxy_buffering", "on"))
		for _, time := range cache {
			list = append(list, line("proxy_cache_valid", strconv.Itoa(time.Status), strconv.Itoa(time.Seconds)+"s"))
		}
	}
	return list
}

func size(bytes route.Size) string {
	unit := ""
	for _, larger := range words("k", "m") {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, larger
	}
	return strconv.FormatInt(int64(bytes), 10) + unit
}

func millis(count int) string { return strconv.Itoa(count) + "ms" }

func bodyLimit(limit route.Size) directive { return line("client_max_body_size", size(limit)) }

func buffers(b *route.Buffers) directives {
	if b == nil {
		return nil
	}
	return directives{
		line("proxy_buffer_size", size(b.Size)), line("proxy_buffers", strconv.Itoa(b.Number), size(b.Size)),
		line("proxy_busy_buffers_size", size(b.Busy)), line("proxy_max_temp_file_size", size(b.File)),
	}
}

func tuning(t *route.Tuning) directives {
	if t == nil {
		return nil
	}
	version := func(old bool) string { return map[bool]string{true: "1.0", false: "1.1"}[old] }
	return slices.Concat(buffers(t.Buffers),
		ifSet("client_body_buffer_size", t.BodyBuffer, size), ifSet("proxy_request_buffering", t.BufferRequests, onOff),
		ifSet("proxy_buffering", t.BufferResponses, onOff), ifSet("proxy_http_version", t.HTTP10, version),
		ifSet("client_body_timeout", t.BodyTimeout, millis), ifSet("limit_rate", t.Rate, size), ifSet("limit_rate_after", t.RateAfter, size))
}

func ifSet[T any](name string, value *T, spell func(T) string) directives {
	if value == nil {
		return nil
	}
	return directives{line(name, spell(*value))}
}

func retry(r *route.Retry) directives {
	if r == nil {
		return nil
	}
	on := r.On
	if len(on) == 0 {
		on = words("off")
	}
	return directives{
		line("proxy_next_upstream", on...), line("proxy_next_upstream_tries", strconv.Itoa(r.Attempts)), line("proxy_next_upstream_timeout", millis(r.Timeout)),
	}
}

// errorPages keep the status, which tells error_page.lua what has failed.
func errorPages(pages *route.ErrorPages) directives {
	if pages == nil {
		return nil
	}
	list := directives{line("proxy_intercept_errors", onOff(!pages.OnlyOwn))}
	for _, code := range pages.Codes {
		list = append(list, line("error_page", strconv.Itoa(code), errorLocation))
	}
	return list
}
