package annotation

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var externalAuthRows = table.Group{Title: "External authentication", Rows: []table.Row{
	{Name: "auth-url", Format: variableURL.OrAsBefore(anyURL), Risk: table.High, Invalid: problem.Dropped,
		Guard: table.Asks, Doc: "Asked about each request: 2xx admits, 401 and 403 are passed on, and anything else gives 500."},
	{Name: "auth-method", Format: table.Method, Invalid: problem.Refused, Needs: "auth-url", Doc: "The method of that request; by default GET."},
	{Name: "auth-signin", Format: variableURL.OrAsBefore(anyURL), Risk: table.High, Needs: "auth-url", Doc: "Where a 401 is redirected."},
	{Name: "auth-signin-redirect-param", Format: literalURL.Named("text"), Default: "rd", Risk: table.Medium, Needs: "auth-url", Doc: "The parameter that carries the original URL there."},
	{Name: "auth-response-headers", Format: table.Headers, Risk: table.Medium, Needs: "auth-url", Guard: table.Asks, Doc: "Headers of the answer that go to the backend, in place of the client's."},
	{Name: "auth-proxy-set-headers", Format: table.Reference, Risk: table.Medium, Needs: "auth-url", Guard: table.Asks, Doc: "A ConfigMap of headers for the service."},
	{Name: "auth-request-redirect", Format: literalURL.OrAsBefore(anyURL), Risk: table.Medium, Invalid: problem.Refused, Needs: "auth-url", Doc: "Replaces X-Auth-Request-Redirect."},
	{Name: "auth-always-set-cookie", Format: table.Bool, Default: "false", Invalid: problem.Refused, Needs: "auth-url", Doc: "Passes the service's cookie on with errors too."},
	{Name: "auth-cache-key", Format: variables, Risk: table.Medium, Needs: "auth-url", Doc: "Reuses an answer for requests with the same key."},
	{Name: "auth-cache-duration", Format: table.CacheTimes, Default: "200 202 401 5m", Risk: table.Medium, Invalid: problem.Refused, Needs: "auth-url", Doc: "Which answers are kept, and how long."},
	{Name: "auth-keepalive", Format: table.Int, Default: "0", Needs: "auth-url", Doc: "Idle connections to the service that each worker keeps."},
	{Name: "auth-keepalive-requests", Format: table.Int, Default: "1000", Needs: "auth-url", Doc: "Requests on one of them."},
	{Name: "auth-keepalive-timeout", Format: table.Age, Default: "60", Needs: "auth-url", Doc: "How long one stays idle."},
	{Name: "auth-keepalive-share-vars", Format: table.Bool, Default: "false", Needs: "auth-url", Doc: "Shares variables with the request to the service, which is always done here."},
	{Name: "enable-global-auth", Format: table.Bool, Default: "true", Doc: "Set to false to skip the fleet's `global-auth-url`."},
}}

type externalAuth struct {
	route   route.ExternalAuth
	profile route.AuthProfile
}

func (r *reader) externalAuth() {
	auth := r.fleet.auth
	switch {
	case r.Has("auth-url"):
		auth = readExternalAuth(r.Values, "", r.scope)
		// A canary's service is never asked.
		auth.profile.Verify = r.Canary == nil && verifyAuth(r.Values, "auth-url", r.fleet.config.Values)
		r.eachEntry("auth-proxy-set-headers", true, func(name, text string) *value.Problem {
			auth.profile.Directives = append(auth.profile.Directives, route.Line("proxy_set_header", name, text))
			_, invalid := value.ParseTemplate(text, r.scope.Variables)
			return invalid
		})
		auth.profile.Directives = append(auth.profile.Directives, r.authSnippet...)
		connections, requests, timeout := r.Int("auth-keepalive"), r.Int("auth-keepalive-requests"), r.Int("auth-keepalive-timeout")
		if min(connections, requests, timeout) > 0 {
			// NGINX allocates the whole pool in each worker at once.
			auth.profile.KeepAlive = route.KeepAlive{Connections: min(connections, 1024), Requests: requests, Timeout: fmt.Sprintf("%ds", timeout)}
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
	r.base.ExternalAuth, r.profile.ExternalAuth = &auth.route, &auth.profile
}

// verifyAuth decides whether the service's certificate is checked. ingress-nginx checks none, so a fleet that has made no
// choice is told.
func verifyAuth(v *table.Values, name string, fleet *table.Values) bool {
	if !strings.HasPrefix(strings.ToLower(v.String(name)), "https:") || !fleet.Bool("auth-url-verify") {
		return false
	}
	if !fleet.Has("auth-url-verify") && !fleet.Has("auth-url-ca-secret") {
		v.Report(name, problem.NotAllowed, problem.Differs,
			"the service's certificate is verified, which ingress-nginx does not do, so requests fail unless it is from a public CA and for this name",
			`have the fleet set auth-url-verify to "true" if it is, name its CA in auth-url-ca-secret, or set auth-url-verify to "false"`)
		v.Problems[len(v.Problems)-1].Need = problem.Need{Key: "auth-url-verify", Value: "false"}
	}
	return true
}

// readExternalAuth reads an Ingress's values, or with the prefix "global-" the fleet's.
func readExternalAuth(v *table.Values, prefix string, scope snippet.Scope) *externalAuth {
	if invalid := value.CheckTarget(v.String(prefix+"auth-url"), scope.AllowLocal); invalid != nil {
		v.Refuse(prefix+"auth-url", problem.InvalidValue, invalid.Reason, invalid.Fix)
	}
	auth := &externalAuth{route: route.ExternalAuth{
		URL:             v.Template(prefix+"auth-url", scope.Variables),
		Method:          v.String(prefix + "auth-method"),
		SignIn:          v.Template(prefix+"auth-signin", scope.Variables),
		RequestRedirect: v.Template(prefix+"auth-request-redirect", scope.Variables),
		AlwaysSetCookie: v.Bool(prefix + "auth-always-set-cookie"),
		CacheKey:        v.Template(prefix+"auth-cache-key", scope.Variables),
	}}
	if auth.route.SignIn != nil {
		back, _ := value.ParseTemplate(wayBack(v.String(prefix+"auth-signin"), v.String(prefix+"auth-signin-redirect-param")), nil)
		auth.route.SignIn = append(auth.route.SignIn, back...)
	}
	for _, name := range v.List(prefix + "auth-response-headers") {
		if invalid := value.CheckHeader(name, ""); invalid != nil {
			v.Reject(prefix+"auth-response-headers", invalid)
		}
		auth.route.ResponseHeaders = append(auth.route.ResponseHeaders, route.HeaderName(name))
	}
	if auth.route.CacheKey != nil {
		for _, entry := range v.List(prefix + "auth-cache-duration") {
			// proxy_cache_valid takes a time such as "1h 30m" only as one argument.
			words := strings.Fields(entry)
			time := slices.IndexFunc(words, func(word string) bool { return strings.Trim(word, "0123456789") != "" })
			auth.profile.Cache = append(auth.profile.Cache, append(words[:time:time], strings.Join(words[time:], "")))
		}
	}
	return auth
}

// wayBack is what a sign-in URL lacks to lead back to the request.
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
