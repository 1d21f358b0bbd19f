package annotation

import (
	"reflect"
	"slices"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// anyRedirect is what could stand in proxy_redirect before ingress-nginx validated annotations.
var anyRedirect = table.Chars("URL", urlChars+regexChars+"%#@!<>")

// bodyBuffer takes the sizes in bytes, such as "1b", that ingress-nginx validates and then ignores.
var bodyBuffer = table.Format{Name: table.Size.Name, Check: func(text string) *value.Problem {
	if invalid := table.Size.Check(text); invalid != nil && invalid.Upstream == value.Notices {
		return invalid
	}
	return nil
}}

var proxyRows = table.Group{Title: "Timeouts, retries and buffers", Rows: []table.Row{
	{Name: "proxy-connect-timeout", Format: table.Timeout, Setting: "proxy-connect-timeout", Doc: "Sets the timeout for connecting to an endpoint."},
	{Name: "proxy-send-timeout", Format: table.Timeout, Setting: "proxy-send-timeout", Doc: "Sets the timeout between two writes to the endpoint."},
	{Name: "proxy-read-timeout", Format: table.Timeout, Setting: "proxy-read-timeout", Doc: "Sets the timeout between two reads from the endpoint."},
	{Name: "proxy-next-upstream", Format: table.Retries, Setting: "proxy-next-upstream", Risk: table.Medium, Doc: "Lists the failures after which a request is retried."},
	{Name: "proxy-next-upstream-tries", Format: table.Count, Setting: "proxy-next-upstream-tries", Doc: "Limits the number of attempts, including the first."},
	{Name: "proxy-next-upstream-timeout", Format: table.Seconds, Setting: "proxy-next-upstream-timeout", Doc: "Limits the time for all attempts together. 0 means no limit."},
	{Name: "proxy-http-version", Format: table.OneOf("1.0", "1.1"), Setting: "proxy-http-version", Doc: "Sets the HTTP version of requests to backends."},
	{Name: "proxy-body-size", Format: table.Size, Setting: "proxy-body-size", Risk: table.Medium, Doc: "Limits the size of a request body. 0 means no limit."},
	{Name: "client-body-buffer-size", Format: bodyBuffer, Setting: "client-body-buffer-size", Invalid: problem.Dropped, Doc: "Sets how much of a request body is kept in memory."},
	{Name: "proxy-request-buffering", Format: table.OnOff, Setting: "proxy-request-buffering", Doc: "Reads the whole request body before sending it to the backend."},
	{Name: "proxy-buffering", Format: table.OnOff, Setting: "proxy-buffering", Doc: "Buffers the backend's response when the client reads it more slowly."},
	{Name: "proxy-buffer-size", Format: table.Buffer, Setting: "proxy-buffer-size", Doc: "Sets the size of one response buffer, in which the response headers must fit. If neither the Ingress nor the fleet sets it, it is halved, down to 4k, until a snippet's `proxy_buffers` or `proxy_busy_buffers_size` fits."},
	{Name: "proxy-buffers-number", Format: table.AtLeast(2), Setting: "proxy-buffers-number", Doc: "Sets the number of buffers for one response."},
	{Name: "proxy-busy-buffers-size", Format: table.Buffer, Setting: "proxy-busy-buffers-size", Doc: "Limits how much of the buffers may be busy sending to the client. The default is two buffers, and the minimum is one."},
	{Name: "proxy-max-temp-file-size", Format: table.Size, Setting: "proxy-max-temp-file-size", Doc: "Limits how much of a response is buffered on disk."},
	{Name: "limit-rate", Format: table.Count, Setting: "limit-rate", Doc: "Limits each response to this many KiB per second. It works with `proxy-buffering`."},
	{Name: "limit-rate-after", Format: table.Count, Setting: "limit-rate-after", Doc: "Sends this many KiB at full speed before `limit-rate` applies."},
}}

var responseRows = table.Group{Title: "Response headers", Rows: []table.Row{
	{Name: "proxy-redirect-from", Format: literalURL.OrAsBefore(anyRedirect), Setting: "proxy-redirect-from", Risk: table.Medium, Doc: "Replaces this text at the start of a Location or Refresh header."},
	{Name: "proxy-redirect-to", Format: literalURL.OrAsBefore(anyRedirect), Setting: "proxy-redirect-to", Risk: table.Medium, Doc: "Sets the replacement for `proxy-redirect-from`."},
	{Name: "proxy-cookie-domain", Format: word.Named("two words").And(table.Pair), Setting: "proxy-cookie-domain", Risk: table.Medium, Doc: "Rewrites the Domain of cookies. Write the backend's value and then its replacement."},
	{Name: "proxy-cookie-path", Format: table.Chars("two words", urlChars+" ").And(table.Pair), Setting: "proxy-cookie-path", Risk: table.Medium, Doc: "Rewrites the Path of cookies. Write the backend's value and then its replacement."},
	{Name: "custom-headers", Format: table.Reference, Risk: table.Medium, Doc: "Names a ConfigMap of response headers. The fleet must list their names in `global-allowed-response-headers`."},
	{Name: "http2-push-preload", Inert: problem.Same, Doc: "NGINX and browsers have dropped HTTP/2 push"},
}}

func (r *reader) proxy() {
	if _, invalid := value.ParseSize(r.String("client-body-buffer-size")); invalid != nil {
		r.Forget("client-body-buffer-size")
		r.Report("client-body-buffer-size", problem.InvalidValue, problem.Same, invalid.Reason+", so it is ignored", invalid.Fix)
	}
	snippets := [][]route.Directive{slices.Concat(r.base.Snippet, r.fleet.config.Settings.LocationSnippet)}
	if auth := r.base.ExternalAuth; auth != nil {
		snippets = append(snippets, auth.Snippet)
	}
	own, fleets := settings.ReadProxying(r.Values, r.scope, r.fleet.config.Bool("retry-non-idempotent"), snippets...), &r.fleet.config.Proxying
	r.base.MaxBody, r.base.Timeouts, r.base.Retry = own.MaxBody, unlessSame(&own.Timeouts, &fleets.Timeouts), unlessSame(&own.Retry, &fleets.Retry)
	t, usual := own.Tuning, fleets.Tuning
	r.base.Tuning = unlessSame(&route.Tuning{
		Buffers: unlessSame(t.Buffers, usual.Buffers), BodyBuffer: unlessSame(t.BodyBuffer, usual.BodyBuffer),
		BufferRequests: unlessSame(t.BufferRequests, usual.BufferRequests), BufferResponses: unlessSame(t.BufferResponses, usual.BufferResponses),
		BodyTimeout: r.bodyTimeout(own.Timeouts),
		HTTP10:      unlessSame(t.HTTP10, usual.HTTP10), Rate: unlessSame(t.Rate, usual.Rate), RateAfter: unlessSame(t.RateAfter, usual.RateAfter),
	}, &route.Tuning{})

	// A snippet's directive takes the place of the annotation.
	for directive, replacement := range map[string]**route.Replacement{
		"proxy_redirect": &own.Replacements.Redirect, "proxy_cookie_domain": &own.Replacements.CookieDomain, "proxy_cookie_path": &own.Replacements.CookiePath,
	} {
		if snippet.Has(r.base.Snippet, directive) || snippet.Has(r.fleet.config.Settings.LocationSnippet, directive) {
			*replacement = nil
		}
	}
	r.base.Replacements = unlessSame(&own.Replacements, &route.Replacements{})
}

// bodyTimeout lets a gRPC stream be idle for as long as its timeouts say. NGINX would end it at client_body_timeout, as a slow
// upload.
func (r *reader) bodyTimeout(timeouts route.Timeouts) *int {
	longest := max(timeouts.Read, timeouts.Send)
	if !r.transport.Protocol.IsHTTP2() || longest <= 1000*r.fleet.config.Int("client-body-timeout") {
		return nil
	}
	return &longest
}

// unlessSame is nil if own equals usual. Otherwise it is a copy, which does not keep the struct around own in memory.
func unlessSame[T any](own, usual *T) *T {
	if reflect.DeepEqual(own, usual) {
		return nil
	}
	return new(*own)
}

func (r *reader) response() {
	allowed := r.fleet.config.List("global-allowed-response-headers")
	r.eachEntry("custom-headers", true, func(name, text string) *value.Problem {
		if !slices.Contains(allowed, name) {
			return value.Invalid(name, "is not allowed", "add it to global-allowed-response-headers in the fleet's spec.config")
		}
		r.base.ResponseHeaders = append(r.base.ResponseHeaders, route.ResponseHeader{Name: route.HeaderName(name), Value: route.Literal(text)})
		return nil
	})
}
