package settings

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Config is a fleet's spec.config, read.
type Config struct {
	// Values also collect the problems.
	*table.Values
	// Settings lack what other objects and the resource's other fields add.
	Settings route.Settings
	// Proxying, Allow and Deny are for the rules that have none of their own.
	Proxying    Proxying
	Allow, Deny *route.Ranges
	// Scope has the variables that the fleet's snippets define.
	Scope snippet.Scope
	// Inherited is what they mean for every rule.
	Inherited snippet.Inherited
	// Closer is a key that may guard all paths and cannot be applied, so that they all respond with 503. It is empty if there is
	// none.
	Closer string
	// Fences are the paths that the fleet's snippets deny.
	Fences []route.Fence

	partial bool
}

// IsWhole reports whether no value had to be left out.
func (c *Config) IsWhole() bool { return !c.partial && !c.AnyRejected() }

// Read checks spec.config. allowLocal lets it name loopback addresses.
func Read(fleet object.Ref, config map[string]string, allowLocal bool) *Config {
	c := &Config{
		Values: Table.Read(fleet, config, nil),
		Scope:  snippet.Scope{Variables: value.Variables{}, Fleet: true, AllowLocal: allowLocal},
	}
	modSecurity := c.modSecurity()
	main, stream := c.snippet("main-snippet", snippet.Main), c.snippet("stream-snippet", snippet.Stream)
	var geoIP []route.Directive
	if c.Bool("use-geoip2") {
		geoIP = snippet.GeoIP()
	}
	snippet.Define(c.Scope.Variables, geoIP)
	servers, _ := snippet.Parse(c.String("server-snippet")) // Its problems come below.
	snippet.DefineLocations(c.Scope.Variables, servers)
	http, server := c.snippet("http-snippet", snippet.HTTP), c.snippet("server-snippet", snippet.Server)
	location := c.snippet("location-snippet", snippet.Location)
	c.Inherited = snippet.Inherited{}.Under(http).Under(server)
	workers, _ := strconv.Atoi(c.String("worker-processes"))
	c.Settings = route.Settings{
		Workers:         workers,
		Main:            snippet.Over(c.main(), main),
		Events:          c.events(),
		HTTP:            append(snippet.Over(c.http(), http), geoIP...),
		Stream:          stream,
		Server:          append(snippet.LineBreakGuard(server), server...),
		LocationSnippet: append(snippet.LineBreakGuard(location), location...),
		Listen: route.Listen{
			NoIPv6: c.Bool("disable-ipv6"), NoIPv6DNS: c.Bool("disable-ipv6-dns"),
			NoReusePort: !c.Bool("reuse-port"), ProxyProtocol: c.Bool("use-proxy-protocol"),
			ProxyLineTimeout: c.String("proxy-protocol-header-timeout"),
		},
		Forwarding: c.forwarding(),
		Logs:       c.logs(),
		UpstreamKeepAlive: route.KeepAlive{
			Connections: c.Int("upstream-keepalive-connections"), Requests: c.Int("upstream-keepalive-requests"),
			IdleSeconds: c.Int("upstream-keepalive-timeout"), Lifetime: c.String("upstream-keepalive-time"),
			Grows: !c.Has("upstream-keepalive-connections"),
		},
		StreamRetry: route.StreamRetry{
			Off: !c.Bool("proxy-stream-next-upstream"), Attempts: c.Int("proxy-stream-next-upstream-tries"), Timeout: c.String("proxy-stream-next-upstream-timeout"),
		},
		RejectUnknownSNI: c.Bool("ssl-reject-handshake"),
		TicketKey:        route.Secret(strings.Join(strings.Fields(c.String("ssl-session-ticket-key")), "")),
		HSTS:             c.hsts(),
		RedirectCode:     c.Int("http-redirect-code"),
		ErrorPages:       ReadErrorPages(c.Values),
		VerifyAuth:       c.Bool("auth-url-verify"),
		Listeners:        route.WebListeners(),
		BlockCIDRs:       c.blockCIDRs(),
		BlockUserAgents:  keys(c.String("block-user-agents")),
		BlockReferers:    keys(c.String("block-referers")),
		Limits:           route.Limits{RateStatus: c.Int("limit-req-status-code")},
		ModSecurity:      modSecurity,
		Tracing:          c.tracing(),
	}
	c.Proxying = ReadProxying(c.Values, c.Scope, c.Bool("retry-non-idempotent"), location)
	c.Settings.MaxBody, c.Settings.Timeouts, c.Settings.Retry, c.Settings.Tuning = c.Proxying.MaxBody, c.Proxying.Timeouts, c.Proxying.Retry, c.Proxying.Tuning
	c.Allow, c.Deny = route.NewRanges(c.CIDRs("whitelist-source-range")), route.NewRanges(c.CIDRs("denylist-source-range"))
	if client := c.Template("limit-conn-zone-variable", c.Scope.Variables); c.Has("limit-conn-zone-variable") {
		c.Settings.Limits.Client = client
	}
	for _, key := range []string{"block-cidrs", "block-user-agents", "block-referers", "http-snippet", "server-snippet", "location-snippet"} {
		if c.Rejected(key) && c.AsksGuard(key) {
			c.Closer = key
		}
	}
	if c.Closer != "" {
		c.Settings.Server = slices.Insert(c.Settings.Server, 0, route.Unavailable())
	}
	if c.Settings.Logs.Format == "" && (c.Bool("allow-snippet-annotations") || len(http)+len(server)+len(location) > 0) {
		// A snippet may still ask for the log.
		format := route.Line("log_format", route.AccessLogFormat, "escape="+c.Settings.Logs.Escape, c.logFormat("log-format-upstream", c.Scope.Variables))
		c.Settings.HTTP = slices.Insert(c.Settings.HTTP, 0, format)
	}
	return c
}

// snippet leaves out only the directives that are rejected, so that one bad directive does not take the others from every host.
func (c *Config) snippet(key string, context snippet.Context) []route.Directive {
	directives, invalid := snippet.Parse(c.String(key))
	switch {
	case invalid == nil:
	case c.AsksGuard(key):
		c.RejectRequests(key, problem.SnippetRefused, invalid.Reason, invalid.Fix)
	default:
		c.partial = true
		c.Report(key, problem.SnippetRefused, problem.Unsupported, invalid.Reason+", so the snippet is ignored", invalid.Fix)
	}
	scope := c.Scope
	for {
		// A map that is left out defines nothing, so each round finds the variables anew.
		scope.Variables = c.Scope.Variables.Clone()
		if context == snippet.Stream {
			scope.Variables = snippet.WithStream(nil)
		}
		snippet.Define(scope.Variables, directives)
		allowed, at, invalid := scope.Reporting(c.Values, key).Check(directives, context)
		if nested := slices.IndexFunc(directives, func(d route.Directive) bool { return d.Name == "location" }); nested >= 0 && context == snippet.Location {
			at, invalid = nested, &value.Problem{Reason: `a "location" is not allowed in location-snippet`, Fix: "move it to server-snippet"}
		}
		if invalid == nil {
			if context != snippet.Stream {
				c.Scope = scope
			}
			fences, _ := snippet.Fences(directives)
			c.Fences = append(c.Fences, fences...)
			return allowed
		}
		var closes, everywhere bool
		directives, closes, everywhere = scope.LeaveOut(directives, at, context)
		c.partial = true
		if everywhere {
			c.Closer = key
		}
		if closes {
			c.Report(key, problem.SnippetRefused, problem.Refused, invalid.Reason+", so it is ignored; since it may restrict access, the requests that it covers are rejected", invalid.Fix)
		} else {
			c.Report(key, problem.SnippetRefused, problem.Unsupported, invalid.Reason+", so it is ignored", invalid.Fix)
		}
	}
}

func (c *Config) forwarding() route.Forwarding {
	f := route.Forwarding{
		UseHeaders:  c.Bool("use-forwarded-headers"),
		RealIP:      c.Bool("enable-real-ip"),
		ForHeader:   route.HeaderName(c.String("forwarded-for-header")),
		HostHeader:  route.HeaderName(c.String("forwarded-host-header")),
		AppendFor:   c.Bool("compute-full-forwarded-for"),
		OriginalURI: c.Bool("proxy-add-original-uri-header"),
		NoRequestID: !c.Bool("generate-request-id"),
	}
	// The default trusts everybody, which a typo must not bring back.
	if !c.Rejected("proxy-real-ip-cidr") {
		f.Trusted = c.CIDRs("proxy-real-ip-cidr")
	}
	return f
}

func (c *Config) logs() route.Logs {
	logs := route.Logs{
		Escape:       "default",
		SkipURLs:     keys(c.String("skip-access-log-urls")),
		AuthRequests: c.Bool("enable-auth-access-log"),
		ErrorLevel:   c.String("error-log-level"),
	}
	if !c.Bool("disable-access-log") && !c.Bool("disable-http-access-log") {
		logs.Format = c.logFormat("log-format-upstream", c.Scope.Variables)
	}
	if !c.Bool("disable-access-log") && !c.Bool("disable-stream-access-log") {
		logs.StreamFormat = c.logFormat("log-format-stream", snippet.WithStream(nil))
	}
	if c.Bool("log-format-escape-none") {
		logs.Escape = "none"
	} else if c.Bool("log-format-escape-json") {
		logs.Escape = "json"
	}
	if c.Bool("enable-syslog") {
		logs.Syslog = net.JoinHostPort(c.String("syslog-host"), c.Digits("syslog-port"))
	}
	return logs
}

// logFormat reads the text as ingress-nginx has NGINX read it: between single quotes, which users close and reopen to
// spread a format over lines.
func (c *Config) logFormat(key string, defined value.Variables) string {
	text := c.String(key)
	if read, invalid := snippet.Parse("format '" + text + "';"); invalid == nil && len(read) == 1 {
		text = strings.Join(read[0].Args, "")
	}
	// Log pipelines depend on the line's shape more than on one field, such as one of a module that is not here.
	return value.Reference.ReplaceAllStringFunc(text, func(variable string) string {
		if _, invalid := value.ParseTemplate(variable, defined); invalid != nil {
			c.Report(key, problem.InvalidValue, problem.Differs, invalid.Reason+`, so it is logged as "-"`, invalid.Fix)
			return "-"
		}
		return variable
	})
}

func (c *Config) hsts() string {
	if !c.Bool("hsts") {
		return ""
	}
	header := "max-age=" + c.Digits("hsts-max-age")
	if c.Bool("hsts-include-subdomains") {
		header += "; includeSubDomains"
	}
	if c.Bool("hsts-preload") {
		header += "; preload"
	}
	return header
}

func (c *Config) blockCIDRs() []route.CIDR {
	var blocked []route.CIDR
	for _, entry := range c.List("block-cidrs") {
		if cidr, invalid := value.ParseCIDR(entry); invalid != nil {
			c.RejectRequests("block-cidrs", problem.InvalidValue, invalid.Reason, invalid.Fix)
		} else {
			blocked = append(blocked, cidr)
		}
	}
	return blocked
}

func (c *Config) modSecurity() *route.ModSecurity {
	if !c.Bool("enable-modsecurity") {
		return nil
	}
	text := cmp.Or(c.String("modsecurity-snippet"), "Include "+snippet.RecommendedFile)
	rules, invalid := c.Scope.Reporting(c.Values, "modsecurity-snippet").FleetModSecurity(text, c.Bool("enable-owasp-modsecurity-crs"))
	if invalid != nil {
		c.RejectRequests("modsecurity-snippet", problem.SnippetRefused, invalid.Reason, invalid.Fix)
	}
	c.Scope.FleetRules = rules
	return &route.ModSecurity{Rules: rules}
}

// tracing is there even when it is off, for the Ingresses that turn it on.
func (c *Config) tracing() *route.Tracing {
	c.Template("opentelemetry-operation-name", c.Scope.Variables)
	ratio, _ := strconv.ParseFloat(cmp.Or(
		map[string]string{"AlwaysOn": "1", "AlwaysOff": "0"}[c.String("otel-sampler")], c.String("otel-sampler-ratio")), 64)
	tracing := &route.Tracing{
		ServiceName: c.String("otel-service-name"),
		Ratio:       ratio,
		ParentBased: c.Bool("otel-sampler-parent-based"),
		QueueSize:   c.Int("otel-max-queuesize"),
		BatchSize:   c.Int("otel-max-export-batch-size"),
		DelayMillis: c.Int("otel-schedule-delay-millis"),
	}
	if c.Has("otlp-collector-host") {
		tracing.Endpoint = net.JoinHostPort(c.String("otlp-collector-host"), c.Digits("otlp-collector-port"))
	}
	return tracing
}
