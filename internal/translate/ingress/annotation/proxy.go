package annotation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// anyRedirect is what could stand in proxy_redirect before ingress-nginx validated annotations.
var anyRedirect = table.Chars("URL", urlChars+regexChars+"%#@!<>")

var proxyRows = table.Group{Title: "Timeouts, retries and buffers", Rows: []table.Row{
	{Name: "proxy-connect-timeout", Format: table.Timeout, Setting: "proxy-connect-timeout", Doc: "Time to connect to an endpoint."},
	{Name: "proxy-send-timeout", Format: table.Timeout, Setting: "proxy-send-timeout", Doc: "Time between two writes to it."},
	{Name: "proxy-read-timeout", Format: table.Timeout, Setting: "proxy-read-timeout", Doc: "Time between two reads from it."},
	{Name: "proxy-next-upstream", Format: table.Retries, Setting: "proxy-next-upstream", Risk: table.Medium, Doc: "What is tried again."},
	{Name: "proxy-next-upstream-tries", Format: table.Count, Setting: "proxy-next-upstream-tries", Doc: "Tries in all."},
	{Name: "proxy-next-upstream-timeout", Format: table.Seconds, Setting: "proxy-next-upstream-timeout", Doc: "Time for all tries; 0 for no limit."},
	{Name: "proxy-http-version", Format: table.OneOf("1.0", "1.1"), Setting: "proxy-http-version", Doc: "The version spoken to backends."},
	{Name: "proxy-body-size", Format: table.Size, Setting: "proxy-body-size", Risk: table.Medium, Doc: "The largest request body; 0 for no limit."},
	{Name: "client-body-buffer-size", Format: table.Size, Setting: "client-body-buffer-size", Invalid: problem.Dropped, Doc: "How much of a body is kept in memory."},
	{Name: "proxy-request-buffering", Format: table.OnOff, Setting: "proxy-request-buffering", Doc: "Reads a whole body before passing it on."},
	{Name: "proxy-buffering", Format: table.OnOff, Setting: "proxy-buffering", Doc: "Reads answers ahead of the client."},
	{Name: "proxy-buffer-size", Format: table.Buffer, Setting: "proxy-buffer-size", Doc: "One buffer. An answer's headers must fit in it."},
	{Name: "proxy-buffers-number", Format: table.AtLeast(2), Setting: "proxy-buffers-number", Doc: "Buffers for one answer."},
	{Name: "proxy-busy-buffers-size", Format: table.Buffer, Setting: "proxy-busy-buffers-size", Doc: "How much of them may be on its way to the client; by default two buffers."},
	{Name: "proxy-max-temp-file-size", Format: table.Size, Setting: "proxy-max-temp-file-size", Doc: "How much of an answer may wait on disk."},
	{Name: "limit-rate", Format: table.Count, Setting: "limit-rate", Doc: "KiB a second for each answer, with `proxy-buffering`."},
	{Name: "limit-rate-after", Format: table.Count, Setting: "limit-rate-after", Doc: "KiB that are sent at full speed first."},
}}

var responseRows = table.Group{Title: "Changing answers", Rows: []table.Row{
	{Name: "proxy-redirect-from", Format: literalURL.OrAsBefore(anyRedirect), Setting: "proxy-redirect-from", Risk: table.Medium, Doc: "The start of a Location or Refresh header to replace."},
	{Name: "proxy-redirect-to", Format: literalURL.OrAsBefore(anyRedirect), Setting: "proxy-redirect-to", Risk: table.Medium, Doc: "Its replacement."},
	{Name: "proxy-cookie-domain", Format: word.Named("two words").And(table.Pair), Setting: "proxy-cookie-domain", Risk: table.Medium, Doc: "A cookie's Domain, and its replacement."},
	{Name: "proxy-cookie-path", Format: table.Chars("two words", urlChars+" ").And(table.Pair), Setting: "proxy-cookie-path", Risk: table.Medium, Doc: "A cookie's Path, and its replacement."},
	{Name: "custom-headers", Format: table.Reference, Risk: table.Medium, Doc: "A ConfigMap of headers for answers. The fleet must allow their names."},
	{Name: "http2-push-preload", Inert: problem.Same, Doc: "NGINX and browsers have dropped HTTP/2 push"},
}}

func (r *reader) proxy() {
	r.base.MaxBody = int64(r.Size("proxy-body-size"))
	if own := timeouts(r.Values); own != r.fleet.Timeouts {
		r.base.Timeouts = &own
	}
	for i, d := range proxyDirectives(r.Values, r.scope, r.fleet.config.Bool("retry-non-idempotent")) {
		if !slices.Equal(d.Args, r.fleet.Location[i].Args) {
			r.profile.Directives = append(r.profile.Directives, d)
		}
	}
}

func (r *reader) response() {
	allowed := r.fleet.config.List("global-allowed-response-headers")
	r.eachEntry("custom-headers", true, func(name, text string) *value.Problem {
		if !slices.Contains(allowed, name) {
			return value.Invalid(name, "is not allowed", "have it added to the fleet's global-allowed-response-headers")
		}
		r.base.ResponseHeaders = append(r.base.ResponseHeaders, route.ResponseHeader{Name: route.HeaderName(name), Value: route.Literal(text)})
		return nil
	})
}

// The functions below read an Ingress's values and the fleet's alike, since the names are the same.

func timeouts(v *table.Values) route.Timeouts {
	// NGINX's Lua takes milliseconds in 32 bits, which is 24 days.
	const longest = 1<<31/1000 - 1
	return route.Timeouts{
		Connect: min(v.Int("proxy-connect-timeout"), longest),
		Send:    min(v.Int("proxy-send-timeout"), longest),
		Read:    min(v.Int("proxy-read-timeout"), longest),
	}
}

// proxyDirectives always gives the same directives in the same order.
func proxyDirectives(v *table.Values, scope snippet.Scope, retryAll bool) []route.Directive {
	retries := strings.Fields(v.String("proxy-next-upstream"))
	if slices.Contains(retries, "off") {
		retries = []string{"off"}
	} else if retryAll {
		retries = append(retries, "non_idempotent")
	}
	slices.Sort(retries)
	// With no buffer at all, NGINX never finishes reading a body.
	body := cmp.Or(v.Size("client-body-buffer-size"), 8<<10)
	if v.Has("client-body-buffer-size") && v.Size("client-body-buffer-size") == 0 {
		v.Report("client-body-buffer-size", problem.InvalidValue, problem.Differs, "no body can be read into a buffer of 0, so 8k is used", "remove it; proxy-body-size sets the limit")
	}
	if !scope.Fleet && v.Has("client-body-buffer-size") && body > snippet.MaxBuffers {
		body = snippet.MaxBuffers
		v.Report("client-body-buffer-size", problem.OverLimit, problem.Same, "a body waits on disk beyond "+body.String(), "write that size or less")
	}
	return append(buffers(v, scope),
		route.Line("client_max_body_size", v.Size("proxy-body-size").String()),
		route.Line("client_body_buffer_size", body.String()),
		route.Line("proxy_request_buffering", v.String("proxy-request-buffering")),
		route.Line("proxy_buffering", v.String("proxy-buffering")),
		route.Line("proxy_http_version", v.String("proxy-http-version")),
		route.Line("proxy_next_upstream", slices.Compact(retries)...),
		route.Line("proxy_next_upstream_tries", v.Digits("proxy-next-upstream-tries")),
		route.Line("proxy_next_upstream_timeout", v.Digits("proxy-next-upstream-timeout")),
		route.Line("limit_rate", (value.Size(v.Int("limit-rate"))<<10).String()),
		route.Line("limit_rate_after", (value.Size(v.Int("limit-rate-after"))<<10).String()),
		replacement(v, scope, "proxy_cookie_domain", "proxy-cookie-domain"),
		replacement(v, scope, "proxy_cookie_path", "proxy-cookie-path"),
		replacement(v, scope, "proxy_redirect", "proxy-redirect-from", "proxy-redirect-to"))
}

// buffers holds the sizes to the relations that NGINX demands, or it would refuse its whole configuration.
func buffers(v *table.Values, scope snippet.Scope) []route.Directive {
	size, number := v.Size("proxy-buffer-size"), min(v.Int("proxy-buffers-number"), 1024)
	for _, name := range []string{"proxy-buffer-size", "proxy-buffers-number"} {
		if !scope.Fleet && v.Has(name) && size*value.Size(number) > snippet.MaxBuffers {
			size = min(size, snippet.MaxBuffers/4)
			number = min(number, int(snippet.MaxBuffers/size))
			v.Report(name, problem.OverLimit, problem.Same,
				fmt.Sprintf("one answer may have %s of buffers, so it has %d of %s", snippet.MaxBuffers, number, size), "ask for fewer or smaller ones")
		}
	}
	most := size * value.Size(number-1)
	busy := v.Size("proxy-busy-buffers-size")
	if busy < size || busy > most {
		if v.Has("proxy-busy-buffers-size") {
			v.Reject("proxy-busy-buffers-size", value.Unusable(busy.String(), "does not fit the buffers", fmt.Sprintf("write a size from %s to %s", size, most)))
		}
		busy = min(2*size, most)
	}
	file := v.Size("proxy-max-temp-file-size")
	if file != 0 && file < size {
		if v.Has("proxy-max-temp-file-size") {
			v.Reject("proxy-max-temp-file-size", value.Unusable(file.String(), "is less than one buffer", fmt.Sprintf("write 0, or %s or more", size)))
		}
		file = max(v.Size("proxy-max-temp-file-size"), size)
	}
	return []route.Directive{
		route.Line("proxy_buffer_size", size.String()),
		route.Line("proxy_buffers", strconv.Itoa(number), size.String()),
		route.Line("proxy_busy_buffers_size", busy.String()),
		route.Line("proxy_max_temp_file_size", file.String()),
	}
}

// replacement makes a directive of a text and its replacement, which stand in one value or in two.
func replacement(v *table.Values, scope snippet.Scope, directive string, names ...string) route.Directive {
	var args []string
	for _, name := range names {
		args = append(args, strings.Fields(v.String(name))...)
	}
	// "default" replaces the upstream's own name, which no backend knows.
	if len(args) != 2 || args[0] == "off" || args[0] == "default" || args[1] == "off" {
		if len(args) == 2 && (args[0] == "off" || args[0] == "default") != (args[1] == "off") {
			v.Report(names[0], problem.NoEffect, problem.Same, "a text and its replacement do nothing without each other", "set both, or neither")
		}
		return route.Line(directive, "off")
	}
	if found := value.Multiline.FindString(args[1]); found != "" {
		v.Reject(names[len(names)-1], value.Unusable(found, "would let a client write headers of its own", "use $request_uri, or a group of the regex"))
		return route.Line(directive, "off")
	}
	wanted := []route.Directive{route.Line(directive, args...)}
	scope.Variables = scope.Variables.Clone()
	snippet.Define(scope.Variables, wanted)
	allowed, _, invalid := scope.Check(wanted, snippet.Location)
	if invalid != nil {
		v.Reject(names[0], invalid)
		return route.Line(directive, "off")
	}
	return allowed[0]
}
