// Package settings owns the table of a fleet's spec.config, which has the keys of ingress-nginx's ConfigMap, and turns
// its values into route.Settings.
package settings

import (
	"encoding/base64"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

const (
	compressible = "application/atom+xml application/javascript application/x-javascript application/json " +
		"application/rss+xml application/vnd.ms-fontobject application/x-font-ttf application/x-web-app-manifest+json " +
		"application/xhtml+xml application/xml font/opentype image/svg+xml image/x-icon text/css text/javascript " +
		"text/plain text/x-component"
	logFormat = `$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" ` +
		`"$http_user_agent" $request_length $request_time [$proxy_upstream_name] [$proxy_alternative_upstream_name] ` +
		`$upstream_addr $upstream_response_length $upstream_response_time $upstream_status $req_id`
	streamLogFormat = `[$remote_addr] [$time_local] $protocol $status $bytes_sent $bytes_received $session_time`
	acme            = "/.well-known/acme-challenge"

	inherited = "Sets the default for the annotation of the same name."
	raises    = "Sizes one of NGINX's hash tables. A value below what the proxy itself needs has no effect."
	toStdout  = "logs go to standard output and standard error, or to syslog"
	unread    = "ingress-nginx never reads this key; use the annotation"
	obsolete  = "NGINX has dropped the directive; use large-client-header-buffers and keep-alive-requests"
)

var (
	span      = table.Pattern("time", `^(\d+(ms|[smhdwMy])?)+$`, "10m")
	positive  = table.AtLeast(1)
	level     = table.Between(1, 9)
	status    = table.Between(400, 599)
	header    = table.Pattern("header name", `^[\w-]+$`, "X-Forwarded-For")
	mimeTypes = table.Chars("MIME types", "-+./* \n")
	host      = table.Chars("host", "-._:")
	qualified = table.Pattern("namespace/name", `^\s*[a-z0-9-]+/[a-z0-9.-]+\s*$`, "ingress/headers")
	list      = table.Later.Named("list")
	// The ConfigMap forgives the empty entries that an annotation does not.
	ranges = table.Format{Name: table.CIDRs.Name, Check: func(text string) *value.Problem {
		return table.CIDRs.Check(strings.Join(value.List(text), ","))
	}}
	mapKeys = table.Text.Named("texts, or ~ and a regex").And(func(text string) *value.Problem {
		for _, key := range keys(text) {
			if invalid := snippet.CheckKey(key); invalid != nil {
				return invalid
			}
		}
		return nil
	})
	ticketKey = table.Format{Name: "base64", Check: func(text string) *value.Problem {
		if key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text)); err != nil || len(key) != 48 && len(key) != 80 {
			return &value.Problem{Reason: "the key is not 48 or 80 bytes in base64", Fix: "make one with `openssl rand -base64 80`", Upstream: value.Passes}
		}
		return nil
	}}
	share = table.Format{Name: "0 to 1", Check: func(text string) *value.Problem {
		if ratio, err := strconv.ParseFloat(text, 64); err == nil && ratio >= 0 && ratio <= 1 {
			return nil
		}
		return value.Invalid(text, "is not a number from 0 to 1", `write it like "0.01"`)
	}}
)

// keys reads a list of map keys. ingress-nginx pastes them, so users put quotes round those with spaces.
func keys(text string) []string {
	entries := value.List(text)
	for i, entry := range entries {
		entries[i] = strings.Trim(entry, `"'`)
	}
	return entries
}

// Table has every key of spec.config.
var Table = table.New("spec.config[%s]",
	table.Group{Title: "What Ingresses may do", Rows: []table.Row{
		{Name: "allow-snippet-annotations", Format: table.Bool, Default: "false", Doc: "Allows snippet annotations. They also need `annotations-risk-level: Critical`."},
		{Name: "annotations-risk-level", Format: table.AnyCaseOf(table.Risks...), Default: "High", Doc: "An Ingress with an annotation of a higher risk is not served."},
		{Name: "annotation-value-word-blocklist", Format: list, Doc: "An Ingress with one of these words in an annotation is not served."},
		{Name: "allow-cross-namespace-resources", Format: table.Bool, Default: "false", Doc: "Lets annotations name Secrets and ConfigMaps of other namespaces."},
		{Name: "allow-cross-namespace-services", Format: table.Bool, Default: "false", Doc: "Lets an ExternalName Service point to a Service of another namespace."},
		{Name: "global-allowed-response-headers", Format: table.Headers, Doc: "Lists the headers that `custom-headers` may set."},
		{Name: "strict-validate-path-type", Format: table.Bool, Default: "true", Doc: "Reports regex characters in Prefix and Exact paths."},
		{Name: "proxy-ssl-location-only", Format: table.Bool, Default: "false", Doc: "Applies `proxy-ssl-secret` only to the Ingress that sets it, and not to the host's other Ingresses."},
	}},
	table.Group{Title: "Defaults of annotations", Rows: []table.Row{
		{Name: "ssl-redirect", Format: table.Bool, Default: "true", Doc: inherited},
		{Name: "force-ssl-redirect", Format: table.Bool, Default: "false", Doc: inherited},
		{Name: "preserve-trailing-slash", Format: table.Bool, Default: "false", Doc: inherited},
		{Name: "use-port-in-redirects", Format: table.Bool, Default: "false", Doc: inherited},
		{Name: "relative-redirects", Format: table.Bool, Default: "false", Doc: inherited},
		{Name: "service-upstream", Format: table.Bool, Default: "false", Doc: inherited},
		{Name: "load-balance", Format: table.OneOf("round_robin", "ewma"), Default: "round_robin", Doc: inherited},
		{Name: "proxy-http-version", Format: table.OneOf("1.0", "1.1"), Default: "1.1", Doc: inherited},
		{Name: "proxy-connect-timeout", Format: table.Timeout, Default: "5", Doc: inherited},
		{Name: "proxy-read-timeout", Format: table.Timeout, Default: "60", Doc: inherited},
		{Name: "proxy-send-timeout", Format: table.Timeout, Default: "60", Doc: inherited},
		{Name: "proxy-next-upstream", Format: table.Retries, Default: "error timeout", Doc: inherited},
		{Name: "proxy-next-upstream-timeout", Format: table.Seconds, Default: "0", Doc: inherited},
		{Name: "proxy-next-upstream-tries", Format: table.Count, Default: "3", Doc: inherited},
		{Name: "proxy-body-size", Format: table.Size, Default: "1m", Doc: inherited},
		{Name: "client-body-buffer-size", Format: table.Size, Default: "8k", Doc: inherited},
		{Name: "proxy-buffering", Format: table.OnOff, Default: "off", Doc: inherited},
		{Name: "proxy-request-buffering", Format: table.OnOff, Default: "on", Doc: inherited},
		{Name: "proxy-buffer-size", Format: table.Buffer, Default: snippet.DefaultBuffer.String(), Doc: inherited},
		{Name: "proxy-buffers-number", Format: table.AtLeast(2), Default: "4", Doc: inherited},
		{Name: "proxy-busy-buffers-size", Format: table.Buffer, Doc: inherited},
		{Name: "proxy-max-temp-file-size", Format: table.Size, Default: "1024m", Doc: inherited},
		{Name: "proxy-cookie-domain", Format: table.Text.And(table.Pair), Default: "off", Doc: inherited},
		{Name: "proxy-cookie-path", Format: table.Text.And(table.Pair), Default: "off", Doc: inherited},
		{Name: "proxy-redirect-from", Format: table.Text, Default: "off", Doc: inherited},
		{Name: "proxy-redirect-to", Format: table.Text, Default: "off", Doc: inherited},
		{Name: "limit-rate", Format: table.Count, Default: "0", Doc: inherited},
		{Name: "limit-rate-after", Format: table.Count, Default: "0", Doc: inherited},
		{Name: "whitelist-source-range", Format: ranges, Guard: table.Asks, Doc: "Sets the default for `allowlist-source-range`."},
		{Name: "denylist-source-range", Format: ranges, Guard: table.Asks, Doc: inherited},
	}},
	table.Group{Title: "Authentication for all Ingresses", Rows: []table.Row{
		{Name: "global-auth-url", Format: table.Text, Guard: table.Asks, Doc: "Sets `auth-url` for each Ingress that has none and does not set `enable-global-auth` to false."},
		{Name: "global-auth-method", Format: table.Method, Needs: "global-auth-url", Doc: "Works like `auth-method`."},
		{Name: "global-auth-signin", Format: table.Text, Needs: "global-auth-url", Doc: "Works like `auth-signin`."},
		{Name: "global-auth-signin-redirect-param", Format: table.Chars("text", "-._~"), Default: "rd", Needs: "global-auth-url", Doc: "Works like `auth-signin-redirect-param`."},
		{Name: "global-auth-response-headers", Format: table.Headers, Invalid: problem.Refused, Needs: "global-auth-url", Guard: table.Asks, Doc: "Works like `auth-response-headers`."},
		{Name: "global-auth-request-redirect", Format: table.Text, Needs: "global-auth-url", Doc: "Works like `auth-request-redirect`."},
		{Name: "global-auth-always-set-cookie", Format: table.Bool, Default: "false", Needs: "global-auth-url", Doc: "Works like `auth-always-set-cookie`."},
		{Name: "global-auth-cache-key", Format: table.Text, Needs: "global-auth-url", Doc: "Works like `auth-cache-key`."},
		{Name: "global-auth-cache-duration", Format: table.CacheTimes, Default: "200 202 401 5m", Needs: "global-auth-url", Doc: "Works like `auth-cache-duration`."},
		{Name: "global-auth-snippet", Format: table.Snippet, Needs: "global-auth-url", Doc: "Works like `auth-snippet`."},
		{Name: "auth-url-verify", Format: table.Bool, Default: "true", Doc: "Verifies the certificate of an https `auth-url` or `global-auth-url`, against the system's root CAs and `auth-url-ca-secret`."},
		{Name: "auth-url-ca-secret", Format: qualified, Doc: "Names a Secret whose `ca.crt` has additional CAs for `auth-url-verify`."},
		{Name: "no-auth-locations", Format: list, Default: acme, Doc: "Rules whose path starts with one of these skip password and external authentication."},
	}},
	table.Group{Title: "Client connections", Rows: []table.Row{
		{Name: "keep-alive", Format: table.Seconds, Default: "75", Doc: "Sets how long an idle client connection stays open."},
		{Name: "keep-alive-requests", Format: table.Count, Default: "1000", Doc: "Limits the requests on one client connection."},
		{Name: "client-header-timeout", Format: table.Timeout, Default: "60", Doc: "Sets the timeout for reading a request's headers."},
		{Name: "client-body-timeout", Format: table.Timeout, Default: "60", Doc: "Sets the timeout between two reads of a request's body."},
		{Name: "client-header-buffer-size", Format: table.Buffer, Default: "1k", Doc: "Sets the size of the first buffer for request headers."},
		{Name: "large-client-header-buffers", Format: table.Pattern("number and size", `^\s*[1-9]\d{0,3} +[1-9]\d{0,6}[kKmM]?\s*$`, "4 16k"), Default: "4 8k", Doc: "Sets the buffers for larger request headers. Each header must fit in one."},
		{Name: "enable-underscores-in-headers", Format: table.Bool, Default: "false", Doc: "Passes on headers with `_` in their names."},
		{Name: "ignore-invalid-headers", Format: table.Bool, Default: "true", Doc: "Drops headers with invalid names."},
		{Name: "use-http2", Format: table.Bool, Default: "true", Doc: "Offers HTTP/2."},
		{Name: "http2-max-concurrent-streams", Format: positive, Default: "128", Doc: "Limits the concurrent streams on one HTTP/2 connection."},
		{Name: "disable-ipv6", Format: table.Bool, Default: "false", Doc: "Listens on IPv4 only."},
		{Name: "reuse-port", Format: table.Bool, Default: "true", Doc: "Gives each worker its own listening socket."},
		{Name: "block-cidrs", Format: list.Named(table.CIDRs.Name), Guard: table.Asks, Doc: "These clients get 403 on every host."},
		{Name: "block-user-agents", Format: mapKeys, Guard: table.Asks, Doc: "Requests with one of these User-Agent headers get 403."},
		{Name: "block-referers", Format: mapKeys, Guard: table.Asks, Doc: "Requests with one of these Referer headers get 403."},
		{Name: "limit-req-status-code", Format: status, Default: "503", Doc: "Sets the status for a request over `limit-rps` or `limit-rpm`."},
		{Name: "limit-conn-status-code", Format: status, Default: "503", Doc: "Sets the status for a request over `limit-connections`."},
		{Name: "limit-conn-zone-variable", Format: table.Text, Default: "$binary_remote_addr", Doc: "Sets the key that identifies a client for rate and connection limits."},
	}},
	table.Group{Title: "The client's address", Rows: []table.Row{
		{Name: "use-forwarded-headers", Format: table.Bool, Default: "false", Doc: "Takes the client's address, host, port and protocol from the X-Forwarded headers of a trusted proxy."},
		{Name: "enable-real-ip", Format: table.Bool, Default: "false", Doc: "Takes only the client's address from the header of a trusted proxy."},
		{Name: "use-proxy-protocol", Format: table.Bool, Default: "false", Doc: "Expects a PROXY protocol header on each connection."},
		{Name: "proxy-real-ip-cidr", Format: ranges, Default: "0.0.0.0/0,::/0", Doc: "Lists the addresses of trusted proxies. If the list is invalid, none is trusted."},
		{Name: "forwarded-for-header", Format: header, Default: "X-Forwarded-For", Doc: "Names the header that carries the client's address."},
		{Name: "forwarded-host-header", Format: header, Default: "X-Forwarded-Host", Doc: "Names the header that carries the original host."},
		{Name: "compute-full-forwarded-for", Format: table.Bool, Default: "false", Doc: "With `use-forwarded-headers`, appends the peer's address to X-Forwarded-For instead of replacing the header."},
	}},
	table.Group{Title: "TLS", Rows: []table.Row{
		{Name: "ssl-protocols", Format: table.Pattern("protocols", `^\s*((SSLv[23]|TLSv1(\.[123])?)(\s+|$))+$`, "TLSv1.2 TLSv1.3"), Default: "TLSv1.2 TLSv1.3", Doc: "Sets the TLS versions that are offered to clients."},
		{Name: "ssl-ciphers", Format: table.Chars(table.Ciphers.Name, "!:+-_@=, \n"), Default: route.DefaultCiphers, Doc: "Sets the TLS 1.2 ciphers."},
		{Name: "ssl-ecdh-curve", Format: table.Chars("curves", "-_:"), Default: "auto", Doc: "Sets the curves for ECDHE."},
		{Name: "ssl-dh-param", Format: qualified, Doc: "Names a Secret with `dhparam.pem`, for DHE ciphers."},
		{Name: "ssl-buffer-size", Format: table.Buffer, Default: "4k", Doc: "Sets the size of a TLS record."},
		{Name: "ssl-early-data", Format: table.Bool, Default: "false", Doc: "Accepts TLS 1.3 early data."},
		{Name: "ssl-reject-handshake", Format: table.Bool, Default: "false", Doc: "Rejects TLS handshakes for unknown host names."},
		{Name: "ssl-session-cache", Format: table.Bool, Default: "true", Doc: "Shares TLS sessions among a pod's workers."},
		{Name: "ssl-session-cache-size", Format: table.Buffer, Default: "10m", Doc: "Sets the size of the session cache."},
		{Name: "ssl-session-timeout", Format: span, Default: "10m", Doc: "Sets how long a session can be resumed."},
		{Name: "ssl-session-tickets", Format: table.Bool, Default: "false", Doc: "Issues session tickets."},
		{Name: "ssl-session-ticket-key", Format: ticketKey, Doc: "Sets one session ticket key for all pods."},
		{Name: "hsts", Format: table.Bool, Default: "true", Doc: "Sends Strict-Transport-Security."},
		{Name: "hsts-max-age", Format: table.Seconds, Default: "31536000", Doc: "Sets the max-age of Strict-Transport-Security."},
		{Name: "hsts-include-subdomains", Format: table.Bool, Default: "true", Doc: "Adds includeSubDomains to Strict-Transport-Security."},
		{Name: "hsts-preload", Format: table.Bool, Default: "false", Doc: "Adds preload to Strict-Transport-Security."},
		{Name: "http-redirect-code", Format: table.OneOf("301", "302", "307", "308"), Default: "308", Doc: "Sets the status of the redirect to HTTPS and of `from-to-www-redirect`."},
		{Name: "no-tls-redirect-locations", Format: list, Default: acme, Doc: "Rules whose path starts with one of these are not redirected to HTTPS."},
	}},
	table.Group{Title: "Backends", Rows: []table.Row{
		{Name: "proxy-set-headers", Format: qualified, Doc: "Names a ConfigMap of request headers to send to every backend."},
		{Name: "generate-request-id", Format: table.Bool, Default: "true", Doc: "Generates an X-Request-ID if the client sent none."},
		{Name: "proxy-add-original-uri-header", Format: table.Bool, Default: "false", Doc: "Sends X-Original-URI."},
		{Name: "retry-non-idempotent", Format: table.Bool, Default: "false", Doc: "Retries POST and PATCH too."},
		{Name: "upstream-keepalive-connections", Format: table.Count, Default: "320", Doc: "Sets how many idle connections to backends each worker keeps. Unless the key is set, the pool starts at this size and grows with the load."},
		{Name: "upstream-keepalive-requests", Format: table.Count, Default: "10000", Doc: "Limits the requests on one connection to a backend."},
		{Name: "upstream-keepalive-timeout", Format: table.Seconds, Default: "60", Doc: "Sets how long an idle connection to a backend stays open."},
		{Name: "upstream-keepalive-time", Format: span, Default: "1h", Doc: "Limits how long one connection to a backend is reused."},
		{Name: "grpc-buffer-size-kb", Format: table.Count, Default: "32", Doc: "Sets the buffer for the headers of a gRPC response, in KiB. 0 means NGINX's default."},
		{Name: "disable-ipv6-dns", Format: table.Bool, Default: "false", Doc: "Resolves names to IPv4 addresses only."},
		{Name: "custom-http-errors", Format: table.Codes, Doc: "Responses with these statuses are replaced by a page from the default backend. `spec.customHTTPErrors` takes precedence."},
		{Name: "disable-proxy-intercept-errors", Format: table.Bool, Default: "false", Doc: "Uses the error pages only for the proxy's own errors, and passes the backend's on unchanged."},
	}},
	table.Group{Title: "Responses", Rows: []table.Row{
		{Name: "add-headers", Format: qualified, Doc: "Names a ConfigMap of headers to add to every response."},
		{Name: "hide-headers", Format: table.Headers, Doc: "Removes these headers from backends' responses."},
		{Name: "server-tokens", Format: table.Bool, Default: "false", Doc: "Sends NGINX's name and version."},
		{Name: "allow-backend-server-header", Format: table.Bool, Default: "false", Doc: "Passes on the backend's Server header."},
		{Name: "default-type", Format: table.Text.Named("MIME type"), Default: "text/html", Doc: "Sets the Content-Type of a response that a snippet returns, if the path has no known extension."},
		{Name: "use-gzip", Format: table.Bool, Default: "false", Doc: "Compresses responses with gzip."},
		{Name: "gzip-level", Format: level, Default: "1", Doc: "Sets the gzip compression level."},
		{Name: "gzip-min-length", Format: table.Count, Default: "256", Doc: "Responses with fewer bytes are not compressed with gzip."},
		{Name: "gzip-types", Format: mimeTypes, Default: compressible, Doc: "Lists the MIME types that gzip compresses."},
		{Name: "gzip-disable", Format: table.Later.Named("regex").And(value.CheckRegex), Doc: "Turns gzip off for the user agents that match."},
		{Name: "enable-brotli", Format: table.Bool, Default: "false", Doc: "Compresses responses with Brotli."},
		{Name: "brotli-level", Format: table.Between(0, 11), Default: "4", Doc: "Sets the Brotli compression level."},
		{Name: "brotli-min-length", Format: table.Count, Default: "20", Doc: "Responses with fewer bytes are not compressed with Brotli."},
		{Name: "brotli-types", Format: mimeTypes, Default: "application/xml+rss " + compressible, Doc: "Lists the MIME types that Brotli compresses."},
	}},
	table.Group{Title: "Logs", Rows: []table.Row{
		{Name: "log-format-upstream", Format: table.Later, Default: logFormat, Doc: "Sets the format of the HTTP access log. `spec.logFormat` takes precedence."},
		{Name: "log-format-stream", Format: table.Later, Default: streamLogFormat, Doc: "Sets the format of the TCP and UDP access log."},
		{Name: "log-format-escape-json", Format: table.Bool, Default: "false", Doc: "Escapes values for JSON."},
		{Name: "log-format-escape-none", Format: table.Bool, Default: "false", Doc: "Turns the escaping of values off."},
		{Name: "disable-access-log", Format: table.Bool, Default: "false", Doc: "Turns both access logs off."},
		{Name: "disable-http-access-log", Format: table.Bool, Default: "false", Doc: "Turns the HTTP access log off."},
		{Name: "disable-stream-access-log", Format: table.Bool, Default: "false", Doc: "Turns the TCP and UDP access log off."},
		{Name: "enable-access-log-for-default-backend", Format: table.Bool, Default: "false", Doc: "Logs requests that match no Ingress."},
		{Name: "enable-auth-access-log", Format: table.Bool, Default: "false", Doc: "Logs subrequests to `auth-url`."},
		{Name: "skip-access-log-urls", Format: mapKeys, Doc: "Requests for these URIs are not logged."},
		{Name: "error-log-level", Format: table.OneOf("debug", "info", "notice", "warn", "error", "crit", "alert", "emerg"), Default: "notice", Doc: "Sets the lowest severity in NGINX's error log."},
		{Name: "enable-syslog", Format: table.Bool, Default: "false", Needs: "syslog-host", Doc: "Sends the logs to syslog."},
		{Name: "syslog-host", Format: host, Doc: "Sets the host of the syslog server."},
		{Name: "syslog-port", Format: table.Between(1, 65535), Default: "514", Doc: "Sets the UDP port of the syslog server."},
	}},
	table.Group{Title: "Tracing", Rows: []table.Row{
		{Name: "enable-opentelemetry", Format: table.Bool, Default: "false", Doc: "Traces every Ingress that does not opt out. `spec.tracing` also turns tracing on, and its fields take precedence over these keys."},
		{Name: "opentelemetry-operation-name", Format: table.Text, Doc: inherited},
		{Name: "opentelemetry-trust-incoming-span", Format: table.Bool, Default: "true", Doc: inherited},
		{Name: "otlp-collector-host", Format: host, Doc: "Sets the host of the OTLP receiver, which is reached over gRPC."},
		{Name: "otlp-collector-port", Format: table.Between(1, 65535), Default: "4317", Doc: "Sets the port of the OTLP receiver."},
		{Name: "otel-service-name", Format: table.Text, Default: "nginx", Doc: "Sets the service.name of the spans."},
		{Name: "otel-sampler", Format: table.OneOf("AlwaysOn", "AlwaysOff", "TraceIdRatioBased"), Default: "AlwaysOn", Doc: "Says which new traces are sampled."},
		{Name: "otel-sampler-ratio", Format: share, Default: "0.01", Doc: "Sets the share of traces that TraceIdRatioBased samples."},
		{Name: "otel-sampler-parent-based", Format: table.Bool, Default: "true", Doc: "Follows the sampling decision in the client's trace context."},
		{Name: "otel-max-queuesize", Format: positive, Default: "2048", Doc: "Limits the spans that wait for export."},
		{Name: "otel-max-export-batch-size", Format: positive, Default: "512", Doc: "Limits the spans in one export."},
		{Name: "otel-schedule-delay-millis", Format: positive, Default: "5000", Doc: "Sets the time between exports, in milliseconds."},
	}},
	table.Group{Title: "ModSecurity", Rows: []table.Row{
		{Name: "enable-modsecurity", Format: table.Bool, Default: "false", Guard: table.Asks, Doc: "[Inspects](../guides/waf.md) every Ingress that does not opt out."},
		{Name: "enable-owasp-modsecurity-crs", Format: table.Bool, Default: "false", Needs: "enable-modsecurity", Guard: table.Asks, Doc: "Adds the OWASP Core Rule Set 4."},
		{Name: "modsecurity-snippet", Format: table.Snippet, Needs: "enable-modsecurity", Guard: table.Asks, Doc: "Sets the rules for every inspected Ingress, in place of the recommended settings."},
	}},
	table.Group{Title: "GeoIP", Rows: []table.Row{
		{Name: "use-geoip2", Format: table.Bool, Default: "false", Doc: "Defines the [`$geoip2_` variables](../guides/geoip.md), from the databases of `spec.geoIP`."},
	}},
	table.Group{Title: "Snippets", Rows: []table.Row{
		{Name: "main-snippet", Format: table.Snippet, Doc: "Adds directives to the top level of NGINX's configuration."},
		{Name: "http-snippet", Format: table.Snippet, Guard: snippet.MayDeny, Doc: "Adds directives to the `http` block, such as `map`."},
		{Name: "server-snippet", Format: table.Snippet, Guard: snippet.MayDeny, Doc: "Adds directives to every host."},
		{Name: "location-snippet", Format: table.Snippet, Guard: snippet.MayDeny, Doc: "Adds directives to every path."},
		{Name: "stream-snippet", Format: table.Snippet, Doc: "Adds directives to the `stream` block."},
	}},
	table.Group{Title: "TCP and UDP", Rows: []table.Row{
		{Name: "proxy-stream-timeout", Format: span, Default: "600s", Doc: "Sets how long a connection may be idle."},
		{Name: "proxy-stream-responses", Format: table.Count, Default: "1", Doc: "Sets how many UDP datagrams the backend is expected to return for each one sent."},
		{Name: "proxy-stream-next-upstream", Format: table.Bool, Default: "true", Doc: "Tries another address of a headless or ExternalName Service when a TCP or passed-through connection is refused, or is not established within `proxy-connect-timeout`. Behind a cluster IP, Kubernetes picks the pod."},
		{Name: "proxy-stream-next-upstream-timeout", Format: span, Default: "600s", Doc: "Limits the time for all attempts together. 0 means no limit."},
		{Name: "proxy-stream-next-upstream-tries", Format: table.Count, Default: "3", Doc: "Limits the number of attempts. 0 means one attempt for each address."},
		{Name: "proxy-protocol-header-timeout", Format: span, Default: "5s", Doc: "Sets the timeout for the PROXY protocol header of a TCP or passed-through connection."},
	}},
	table.Group{Title: "Workers", Rows: []table.Row{
		{Name: "worker-processes", Format: table.Pattern("number or auto", `^(auto|[1-9]\d{0,2})$`, "2"), Default: "auto", Doc: "Sets the number of NGINX workers. With `auto`, it follows the pod's CPU."},
		{Name: "worker-cpu-affinity", Format: table.Pattern("CPU masks", `^(auto|[01]+)( [01]+)*$`, "auto"), Doc: "Binds workers to CPUs."},
		{Name: "worker-shutdown-timeout", Format: span, Doc: "Closes the connections of draining workers this long after a reload. If it is unset, they stay open until those workers reach their memory limit."},
		{Name: "max-worker-connections", Format: table.Count, Default: "16384", Doc: "Limits the connections of one worker. At the limit they are shared fairly. 0 means three quarters of its open files."},
		{Name: "max-worker-open-files", Format: table.Count, Default: "0", Doc: "Limits the open files of one worker. 0 means twice its connections."},
		{Name: "enable-multi-accept", Format: table.Bool, Default: "false", Doc: "Accepts all waiting connections at once, which starves existing requests on a saturated pod."},
		{Name: "enable-aio-write", Format: table.Bool, Default: "true", Doc: "Uses threads to write buffered responses to disk."},
		{Name: "debug-connections", Format: ranges, Doc: "Logs the connections of these clients at the level debug."},
		{Name: "map-hash-bucket-size", Format: positive, Default: "64", Doc: raises},
		{Name: "proxy-headers-hash-bucket-size", Format: positive, Default: "64", Doc: raises},
		{Name: "proxy-headers-hash-max-size", Format: positive, Default: "512", Doc: raises},
		{Name: "server-name-hash-bucket-size", Format: positive, Default: "512", Doc: raises},
		{Name: "server-name-hash-max-size", Format: positive, Default: "1024", Doc: raises},
		{Name: "variables-hash-bucket-size", Format: positive, Default: "256", Doc: raises},
		{Name: "variables-hash-max-size", Format: positive, Default: "2048", Doc: raises},
	}},
	table.Group{Title: "Keys that do nothing here", Rows: []table.Row{
		{Name: "access-log-params", Inert: problem.Unsupported, Doc: "the agent buffers the access log itself"},
		{Name: "access-log-path", Default: "/var/log/nginx/access.log", Inert: problem.Unsupported, Doc: toStdout},
		{Name: "error-log-path", Default: "/var/log/nginx/error.log", Inert: problem.Unsupported, Doc: toStdout},
		{Name: "http-access-log-path", Inert: problem.Unsupported, Doc: toStdout},
		{Name: "stream-access-log-path", Inert: problem.Unsupported, Doc: toStdout},
		{Name: "bind-address", Inert: problem.Unsupported, Doc: "pods listen on all their addresses, and with hostNetwork on all of the node's"},
		{Name: "enable-ocsp", Default: "false", Inert: problem.Unsupported, Doc: "the proxy does not staple OCSP responses"},
		{Name: "geoip2-autoreload-in-minutes", Inert: problem.Same, Doc: "a database that has changed is always loaded, within seconds"},
		{Name: "forwarded-for-proxy-protocol-header", Default: "X-Forwarded-For-Proxy-Protocol", Inert: problem.Unsupported, Doc: "Tidegate uses the address from the PROXY protocol without passing it through a header"},
		{Name: "nginx-status-ipv4-whitelist", Default: "127.0.0.1", Inert: problem.Unsupported, Doc: "there is no /nginx_status; the metrics have the same figures"},
		{Name: "nginx-status-ipv6-whitelist", Default: "::1", Inert: problem.Unsupported, Doc: "there is no /nginx_status; the metrics have the same figures"},
		{Name: "enable-serial-reloads", Inert: problem.Same, Doc: "the agent always reloads one at a time, and caps the memory of draining workers"},
		{Name: "lua-shared-dicts", Inert: problem.Same, Doc: "the agent sizes its own dictionaries, and runs no other Lua"},
		{Name: "opentelemetry-config", Inert: problem.Same, Doc: "the agent exports spans, and needs no file"},
		{Name: "http2-max-field-size", Inert: problem.Same, Doc: obsolete},
		{Name: "http2-max-header-size", Inert: problem.Same, Doc: obsolete},
		{Name: "http2-max-requests", Inert: problem.Same, Doc: obsolete},
		{Name: "app-root", Inert: problem.Same, Doc: unread},
		{Name: "upstream-hash-by", Inert: problem.Same, Doc: unread},
		{Name: "upstream-hash-by-subset", Inert: problem.Same, Doc: unread},
		{Name: "upstream-hash-by-subset-size", Inert: problem.Same, Doc: unread},
	}},
)
