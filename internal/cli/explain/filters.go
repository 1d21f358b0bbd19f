package explain

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// fetch is CORS as the Fetch standard has it.
func (w *walk) fetch(cors *route.CORS) bool {
	from := strings.ToLower(w.request.header.Get("Origin"))
	if from == "" {
		return true
	}
	outcome := "the origin is allowed, so the response gets CORS headers"
	if !cors.AnyOrigin && !isListed(cors.Origins, from) {
		outcome = fmt.Sprintf("the origin %q is not allowed, so the response gets no CORS headers", from)
	}
	if w.request.method == http.MethodOptions && w.request.header.Get("Access-Control-Request-Method") != "" {
		return w.respond(http.StatusNoContent, "", "cors", "the proxy responds to the preflight request itself; %s", outcome)
	}
	w.step("cors", "%s", outcome)
	return true
}

func isListed(origins []string, from string) bool {
	if scheme, _, _ := strings.Cut(from, "://"); usualPorts[scheme] != 0 {
		from = strings.TrimSuffix(from, fmt.Sprint(":", usualPorts[scheme]))
	}
	return slices.ContainsFunc(origins, func(origin string) bool {
		before, after, isWide := strings.Cut(origin, "**")
		rest, starts := strings.CutPrefix(from, before)
		labels, ends := strings.CutSuffix(rest, after)
		return origin == from || isWide && starts && ends && labels != "" && !strings.ContainsAny(labels, ":/")
	})
}

// authorize comes after all other guards, and before a redirect.
func (w *walk) authorize() bool {
	by := w.rule.Authorizer
	if by == nil {
		return true
	}
	w.step("external-auth", "%s is asked to authorize the request, with the path %s: 200 allows it, and any other response is returned to the client", title(by.Target), by.Path+w.sent)
	w.backendTLS(by.Target, by.Transport.TLS)
	if has, _ := w.hasEndpoints(&by.Target); !has {
		w.step("external-auth", "%s has no ready endpoint, so the request is denied", title(by.Target))
		w.Backends = w.Backends[:0]
		return false
	}
	return w.redirectNow()
}

// pathFor gives the path and query that a backend gets, or ends the walk.
func (w *walk) pathFor(to *route.BackendRef) (string, bool) {
	return w.editPath(cmp.Or(cmp.Or(to.Edits, &route.Edits{}).Path, cmp.Or(w.rule.Edits, &route.Edits{}).Path))
}

// editPath keeps what follows a prefix as the client has encoded it, unless that matched only once it was normalised.
func (w *walk) editPath(edit *route.PathEdit) (target string, ok bool) {
	if edit == nil {
		return w.sent, true
	}
	raw, _, _ := strings.Cut(w.sent, "?")
	query, rest := w.sent[len(raw):], ""
	if prefix := strings.TrimSuffix(w.rule.Path, "/"); edit.Prefix {
		if rest, ok = restAfter(raw, prefix); !ok {
			rest, ok = restAfter(escapePath(normalise(raw)), prefix)
		}
		if !ok {
			return "", w.respond(http.StatusBadRequest, "", "rewrite", "the request is rejected, because a backend could resolve the rewritten path to one outside the new prefix")
		}
	}
	return cmp.Or(edit.With+rest, "/") + query, true
}

// restAfter takes a decoded prefix off an encoded path. It fails if some reading of the rest climbs out.
func restAfter(raw, prefix string) (rest string, ok bool) {
	for end := len(prefix); end <= len(raw); end++ {
		if decoded, _ := url.PathUnescape(raw[:end]); decoded == prefix && (end == len(raw) || raw[end] == '/') {
			readings := route.Readings(raw[end:])
			return raw[end:], readings != nil && !slices.ContainsFunc(readings, func(reading string) bool {
				return strings.HasPrefix(path.Clean("./"+reading)+"/", "../")
			})
		}
	}
	return "", false
}

// edits names headers and never their values, which may be credentials.
func (w *walk) edits(edits *route.Edits, scope string) {
	if edits == nil {
		return
	}
	done := map[route.HeaderAction]string{route.SetHeader: "set", route.AddHeader: "added", route.RemoveHeader: "removed"}
	for _, edit := range edits.Request {
		w.step("header", "%s is %s%s", edit.Name, done[edit.Action], scope)
	}
	if edits.Host != "" {
		w.step("header", "Host becomes %s%s", edits.Host, scope)
	}
	if edits.Path != nil {
		target, _ := w.editPath(edits.Path)
		w.step("rewrite", "%s becomes %s%s", w.sent, target, scope)
	}
	for _, to := range edits.Copies {
		w.step("mirror", "%.4g%% of the requests are mirrored to %s%s", 100*to.Share, title(to.Target), scope)
	}
	for _, edit := range edits.Response {
		w.step("response-header", "%s is %s%s", edit.Name, done[edit.Action], scope)
	}
}

// forwarding names how a route's backends are reached, and for how long and how often they are tried.
func (w *walk) forwarding() {
	r := w.rule
	for _, to := range r.Backends {
		if to.Transport.Protocol == route.GRPC || to.Transport.Protocol == route.GRPCS {
			w.step("protocol", "%s is reached over HTTP/2", title(to.Target))
		}
		w.backendTLS(to.Target, to.Transport.TLS)
	}
	if r.Deadlines != nil && r.Deadlines.Request > 0 {
		w.step("timeout", "the whole request may take %s", span(r.Deadlines.Request))
	}
	if r.Deadlines != nil && r.Deadlines.Attempt > 0 {
		w.step("timeout", "each attempt may take %s", span(r.Deadlines.Attempt))
	}
	switch repeat := r.Repeat; {
	case repeat != nil:
		w.step("retry", "the request is retried up to %d times after a failed connection, a timeout or a status in %v, with a backoff of at least %s", repeat.Times, repeat.Codes, span(repeat.Backoff))
	case r.Retry != nil && len(r.Retry.On) == 0:
		w.step("retry", "a failed attempt is not retried")
	}
}

func span(milliseconds int) time.Duration { return time.Duration(milliseconds) * time.Millisecond }

func (w *walk) backendTLS(target route.Target, tls *route.BackendTLS) {
	if tls == nil {
		return
	}
	detail := "its certificate is not verified"
	if names := slices.Concat(tls.DNSNames, tls.URIs); tls.Verify || names != nil {
		authority := "the given CA"
		if tls.SystemRoots {
			authority = "one of the system's CAs"
		}
		detail = fmt.Sprintf("its certificate must be from %s, for %s", authority, cmp.Or(strings.Join(names, " or "), tls.Name))
	}
	if tls.Chain != "" {
		detail += "; the proxy presents a client certificate"
	}
	w.step("backend-tls", "%s is reached over TLS, and %s", title(target), detail)
}
