package explain

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

var acmeChallenge = regexp.MustCompile(`^/\.well-known/acme-challenge/[\w-]+$`)

func (w *walk) clientCertificate() bool {
	r := w.request
	isChallenge := (r.method == http.MethodGet || r.method == http.MethodHead) && acmeChallenge.MatchString(r.target) && w.sent == r.target
	if r.scheme == "https" || !w.host.Server.NeedsCertificate() || isChallenge {
		return true
	}
	return w.respond(http.StatusForbidden, "", "client-certificate", "the host needs a client certificate, which plain HTTP cannot carry")
}

// restrict follows the rate limit, the address lists and authentication.
func (w *walk) restrict() bool {
	r := w.rule
	allow, deny := r.Allow.List(), r.Deny.List()
	w.rateLimit()
	anyOne := r.SatisfyAny && (r.BasicAuth != nil || r.ExternalAuth != nil)
	if anyOne {
		w.step("satisfy", "passing any one of the following checks is enough")
	}
	switch client := w.origin.client; {
	case len(allow) == 0 && len(deny) == 0:
	case !client.IsValid():
		w.step("addresses", "access depends on the client's address (allowed: %v, denied: %v); specify one with --client", allow, deny)
	case contains(deny, client) || len(allow) > 0 && !contains(allow, client):
		if !anyOne {
			return w.respond(http.StatusForbidden, "", "addresses", "%s is denied access (allowed: %v, denied: %v)", client, allow, deny)
		}
		w.step("addresses", "%s is not allowed by the address lists", client)
	default:
		w.step("addresses", "%s is allowed access", client)
		if anyOne && len(allow) > 0 {
			return true
		}
	}
	if r.BasicAuth != nil {
		w.step("basic-auth", "the request needs a username and password for the realm %q, or the response is 401", r.BasicAuth.Realm)
		if !anyOne && w.request.header.Get("Authorization") == "" {
			w.Status = http.StatusUnauthorized
			for i := range w.Backends {
				w.Backends[i].When = strings.TrimSuffix("with a password, "+w.Backends[i].When, ", ")
			}
		}
	}
	if auth := r.ExternalAuth; auth != nil {
		otherwise := "401 and 403 are returned to the client"
		if auth.SignIn != nil {
			otherwise = "401 redirects to " + w.expand(auth.SignIn)
		}
		w.step("external-auth", "%s is asked to authorize the request: 2xx allows it, and %s", w.expand(auth.URL), otherwise)
	}
	return true
}

func (w *walk) rateLimit() {
	limit := w.rule.RateLimit
	if limit == nil || contains(limit.Exempt.List(), w.origin.client) {
		return
	}
	var limits []string
	if limit.PerSecond > 0 {
		limits = append(limits, fmt.Sprintf("%d requests a second", limit.PerSecond))
	}
	if limit.PerMinute > 0 {
		limits = append(limits, fmt.Sprintf("%d requests a minute", limit.PerMinute))
	}
	if limit.InProgress > 0 {
		limits = append(limits, fmt.Sprintf("%d concurrent requests", limit.InProgress))
	}
	w.step("rate-limit", "each client is limited to %s", strings.Join(limits, " and "))
}
