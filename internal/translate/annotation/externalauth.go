package annotation

import (
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var externalAuthRows = table.Group{Title: "External authentication", Rows: []table.Row{
	{Name: "auth-url", Format: variableURL.OrAsBefore(anyURL), Risk: table.High, Invalid: problem.Dropped,
		Guard: table.Asks, Doc: "Sends a subrequest to this auth service for each request. A 2xx allows the request, a 401 or 403 goes to the client, and any other status gives 500."},
	{Name: "auth-method", Format: table.Method, Invalid: problem.Refused, Needs: "auth-url", Doc: "Sets the method of the subrequest, which defaults to GET."},
	{Name: "auth-signin", Format: variableURL.OrAsBefore(anyURL), Risk: table.High, Needs: "auth-url", Doc: "Redirects the client to this URL when the auth service responds with 401."},
	{Name: "auth-signin-redirect-param", Format: literalURL.Named("text"), Default: "rd", Risk: table.Medium, Needs: "auth-url", Doc: "Names the query parameter that carries the original URL to the sign-in page."},
	{Name: "auth-response-headers", Format: table.Headers, Risk: table.Medium, Needs: "auth-url", Guard: table.Asks, Doc: "Copies these headers from the auth service's response to the backend's request, replacing any that the client sent."},
	{Name: "auth-proxy-set-headers", Format: table.Reference, Risk: table.Medium, Needs: "auth-url", Guard: table.Asks, Doc: "Names a ConfigMap of headers to send to the auth service."},
	{Name: "auth-request-redirect", Format: literalURL.OrAsBefore(anyURL), Risk: table.Medium, Invalid: problem.Refused, Needs: "auth-url", Doc: "Replaces the X-Auth-Request-Redirect header of the subrequest."},
	{Name: "auth-always-set-cookie", Format: table.Bool, Default: "false", Invalid: problem.Refused, Needs: "auth-url", Doc: "Passes the auth service's cookie to the client on error responses too."},
	{Name: "auth-cache-key", Format: variables, Risk: table.Medium, Needs: "auth-url", Doc: "Caches the auth service's response for requests with the same key."},
	{Name: "auth-cache-duration", Format: table.CacheTimes, Default: "200 202 401 5m", Risk: table.Medium, Invalid: problem.Refused, Needs: "auth-url", Doc: "Says which statuses are cached, and for how long."},
	{Name: "auth-keepalive", Format: table.Int, Default: "0", Needs: "auth-url", Doc: "A value above 0 keeps connections to the auth service open. Each worker has one pool of 320 for all auth services."},
	{Name: "auth-keepalive-requests", Format: table.Int, Default: "1000", Needs: "auth-url", Doc: "Limits the requests on one keep-alive connection to the auth service."},
	{Name: "auth-keepalive-timeout", Format: table.Age, Default: "60", Needs: "auth-url", Doc: "Sets how long an idle connection to the auth service stays open."},
	{Name: "auth-keepalive-share-vars", Format: table.Bool, Default: "false", Needs: "auth-url", Doc: "Shares variables with the subrequest. Tidegate always does so, whatever the value."},
	{Name: "enable-global-auth", Format: table.Bool, Default: "true", Doc: "Set it to false to skip the fleet's `global-auth-url`."},
}}

func (r *reader) externalAuth() {
	auth := r.fleet.auth
	switch {
	case r.Has("auth-url"):
		auth = readExternalAuth(r.Values, "", r.scope)
		if r.Canary == nil { // A canary's service is never asked.
			reportVerification(r.Values, "auth-url", r.fleet.config.Values)
		}
		r.eachEntry("auth-proxy-set-headers", true, func(name, text string) *value.Problem {
			template, invalid := value.ParseTemplate(text, r.scope.Variables)
			auth.Headers = append(auth.Headers, route.Header{Name: route.HeaderName(name), Value: template})
			return invalid
		})
		auth.Snippet = r.authSnippet
		connections, requests, timeout := r.Int("auth-keepalive"), r.Int("auth-keepalive-requests"), r.Int("auth-keepalive-timeout")
		if min(connections, requests, timeout) > 0 {
			auth.KeepAlive = route.KeepAlive{Connections: connections, Requests: requests, IdleSeconds: timeout}
		}
	case !r.Bool("enable-global-auth"):
		auth = nil
	default:
		r.inherit("global-auth-url", "global-auth-response-headers", "global-auth-snippet")
	}
	if auth == nil {
		r.Lacks("auth-url", "auth-signin", "auth-response-headers", "auth-method", "auth-snippet", "auth-proxy-set-headers")
		return
	}
	r.base.ExternalAuth = auth
}

// reportVerification tells a fleet that has made no choice that the service's certificate is checked. ingress-nginx checks none.
func reportVerification(v *table.Values, name string, fleet *table.Values) {
	if strings.HasPrefix(strings.ToLower(v.String(name)), "https:") && !fleet.Has("auth-url-verify") && !fleet.Has("auth-url-ca-secret") {
		v.Report(name, problem.NotAllowed, problem.Differs,
			"Tidegate verifies the auth service's certificate and ingress-nginx does not, so requests fail unless a public CA issued it for this host",
			`in the fleet's spec.config, set auth-url-verify to "true" if a public CA did, name your CA in auth-url-ca-secret, or set auth-url-verify to "false"`)
		v.Problems[len(v.Problems)-1].Need = problem.Need{Key: "auth-url-verify", Value: "false"}
	}
}

// readExternalAuth reads an Ingress's values, or with the prefix "global-" the fleet's.
func readExternalAuth(v *table.Values, prefix string, scope snippet.Scope) *route.ExternalAuth {
	if invalid := value.CheckTarget(v.String(prefix+"auth-url"), scope.AllowLocal); invalid != nil {
		v.RejectRequests(prefix+"auth-url", problem.InvalidValue, invalid.Reason, invalid.Fix)
	}
	auth := &route.ExternalAuth{
		URL:             v.Template(prefix+"auth-url", scope.Variables),
		Method:          v.String(prefix + "auth-method"),
		SignIn:          v.Template(prefix+"auth-signin", scope.Variables),
		RequestRedirect: v.Template(prefix+"auth-request-redirect", scope.Variables),
		AlwaysSetCookie: v.Bool(prefix + "auth-always-set-cookie"),
		CacheKey:        v.Template(prefix+"auth-cache-key", scope.Variables),
	}
	if auth.SignIn != nil {
		back, _ := value.ParseTemplate(wayBack(v.String(prefix+"auth-signin"), v.String(prefix+"auth-signin-redirect-param")), nil)
		auth.SignIn = append(auth.SignIn, back...)
	}
	for _, name := range v.List(prefix + "auth-response-headers") {
		if invalid := value.CheckHeader(name, ""); invalid != nil {
			v.Reject(prefix+"auth-response-headers", invalid)
		}
		auth.ResponseHeaders = append(auth.ResponseHeaders, route.HeaderName(name))
	}
	if auth.CacheKey != nil {
		for _, entry := range v.List(prefix + "auth-cache-duration") {
			auth.Cache = append(auth.Cache, cacheTimes(entry)...)
		}
	}
	return auth
}

// wayBack is the query parameter to append to a sign-in URL, so that the client returns to its request. It is empty if the URL
// has it.
func wayBack(signIn, parameter string) string {
	_, query, hasQuery := strings.Cut(signIn, "?")
	if given, _ := url.ParseQuery(query); given.Get(parameter) != "" {
		return ""
	}
	separator := "?"
	if hasQuery {
		separator = "&"
	}
	return separator + parameter + "=$pass_access_scheme://$http_host$escaped_request_uri"
}

var (
	timeSpan    = regexp.MustCompile(`(\d+)(ms|[smhdwMy])`)
	unitSeconds = map[string]int{"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "M": 30 * 86400, "y": 365 * 86400}
)

// cacheTimes reads statuses and a time, such as "200 202 1h 30m". With no status, NGINX keeps 200, 301 and 302.
func cacheTimes(entry string) (times []route.CacheTime) {
	seconds := 0
	for _, span := range timeSpan.FindAllStringSubmatch(entry, -1) {
		count, _ := strconv.ParseInt(span[1], 10, 32) // One that is too large gives the largest.
		seconds = min(seconds+int(count)*unitSeconds[span[2]], math.MaxInt32)
	}
	statuses := strings.Fields(timeSpan.ReplaceAllString(entry, ""))
	if len(statuses) == 0 {
		statuses = []string{"200", "301", "302"}
	}
	for _, text := range statuses {
		status, _ := strconv.Atoi(text) // The format has made sure of it.
		times = append(times, route.CacheTime{Status: status, Seconds: seconds})
	}
	return times
}
