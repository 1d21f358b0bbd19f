package explain

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dlclark/regexp2"

	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gateway"
)

// walk is one request on its way. Each stage returns false once the request has its response.
type walk struct {
	*Explanation
	input    preview.Input
	routes   *preview.Routes
	settings *route.Settings
	request  Request
	origin   origin

	listener *route.Listener
	section  gateway.Section
	// host also has the rules of the further ones, to which it falls through.
	host    *route.Host
	further []*route.Host
	rule    *route.Rule
	groups  *regexp2.Match
	sent    string // the path and query that the backend gets
}

// Follow explains a request to one fleet.
func Follow(in preview.Input, routes *preview.Routes, request Request) *Explanation {
	w := &walk{
		Explanation: &Explanation{Class: routes.Rule.Class, Losers: []Path{}, Steps: []Step{}, Backends: []Backend{}},
		input:       in, routes: routes, settings: routes.Settings(), request: request,
		rule: &route.Rule{}, sent: request.target,
	}
	w.origin = request.origin(w.settings.Forwarding)
	if routes.Resource != nil {
		w.Fleet = routes.Resource.Name
	}
	for _, stage := range []func() bool{
		w.atTheListener, w.atTheHost, w.choosePath, w.bodyAndCORS, w.snippet, w.redirect, w.rewrite, w.toHTTPS, w.clientCertificate, w.chooseBackend, w.restrict,
		w.authorize, w.pass,
	} {
		if !stage() {
			break
		}
	}
	w.errorPages()
	return w.Explanation
}

func (w *walk) step(kind, format string, args ...any) {
	w.Steps = append(w.Steps, Step{Kind: kind, Detail: fmt.Sprintf(format, args...)})
}

func (w *walk) respond(status int, location, kind, format string, args ...any) bool {
	w.step(kind, format, args...)
	w.Status, w.Location, w.Backends = status, location, w.Backends[:0]
	return false
}

func (w *walk) expand(template route.Template) string {
	return template.Expand(func(part route.Part) string {
		if w.groups != nil {
			if group := w.groups.GroupByName(cmp.Or(part.Variable, strconv.Itoa(part.Group))); group != nil {
				return group.String()
			}
		}
		if part.Variable == "" {
			return ""
		}
		return w.request.variable(part.Variable, w.origin)
	})
}

func (w *walk) atTheHost() bool {
	r, secure := w.request, w.request.scheme == "https"
	switch {
	case secure && w.host.Passthrough != nil && admits(w.host.Passthrough, r.peer):
		if !w.passThrough(w.host.Passthrough) {
			return false
		}
		r.path = "/"
		written := route.Host{Rules: slices.DeleteFunc(slices.Clone(w.host.Rules), func(rule route.Rule) bool { return rule.IsImplied() })}
		if root := written.Find(r.toMatch()); root != nil {
			w.contest(root)
			for _, backend := range root.Backends[:min(1, len(root.Backends))] {
				w.addBackend(&backend.Target, r.target, "")
			}
		}
		return false
	case r.path == "":
		return w.respond(http.StatusBadRequest, "", "path", "the path has invalid percent-encoding, or its .. segments lead above the root")
	case contains(w.settings.BlockCIDRs, w.origin.client):
		return w.respond(http.StatusForbidden, "", "block", "block-cidrs includes %s", w.origin.client)
	case blocked(w.settings.BlockUserAgents, r.header.Get("User-Agent")), blocked(w.settings.BlockReferers, r.header.Get("Referer")):
		return w.respond(http.StatusForbidden, "", "block", "block-user-agents or block-referers matches the request")
	case slices.ContainsFunc(w.host.Namespaces, func(namespace string) bool { return !w.settings.Bindings.Allow(namespace, r.host) }):
		return w.respond(http.StatusNotFound, "", "block", "hostBindings does not allow this hostname in the namespaces of %s", w.host.Name)
	}
	if secure && w.host.TLS != nil && w.host.TLS.Group != "" {
		if named := w.routes.HostFor(w.listener.Table, cmp.Or(r.serverName, route.AnyHost)); named == nil || named.TLS == nil || named.TLS.Group != w.host.TLS.Group {
			return w.respond(http.StatusMisdirectedRequest, "", "listener", "the TLS handshake (SNI) names %s, which does not select the listener for %s", cmp.Or(r.serverName, "no host"), r.host)
		}
	}
	if server := w.host.Server; server != nil {
		if secure && server.ClientAuth != nil && server.ClientAuth.Verify != "off" {
			w.step("client-certificate", "the client is asked for a certificate (verify: %s)", server.ClientAuth.Verify)
		}
		w.noteSnippet("the host's server snippet", server.Snippet)
	}
	return true
}

// admits takes a client that is not known to be on the list.
func admits(to *route.Passthrough, client netip.Addr) bool {
	return !client.IsValid() || !contains(to.Deny, client) && (len(to.Allow) == 0 || contains(to.Allow, client))
}

// blocked looks a value up among the keys of an NGINX map.
func blocked(keys []string, value string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		if pattern, ok := strings.CutPrefix(key, "~*"); ok {
			return matches("(?i)"+pattern, value)
		} else if pattern, ok := strings.CutPrefix(key, "~"); ok {
			return matches(pattern, value)
		}
		return strings.EqualFold(key, value)
	})
}

func (w *walk) choosePath() bool {
	r := w.request
	if written, _, _ := strings.Cut(r.target, "?"); written != r.path {
		w.step("path", "the path is matched as %s", r.path)
	}
	found := w.host.Find(r.toMatch())
	if found != nil && found.IsImplied() {
		return w.implied(found)
	}
	w.contest(found)
	if found == nil {
		return w.respond(http.StatusNotFound, "", "path", "no path matches")
	}
	w.rule, w.taker = found, found
	if found.Type == route.Regex {
		w.groups = preview.Match("^"+found.Path, r.path, regexp2.IgnoreCase)
	}
	if status := w.host.Evades(found, r.toMatch()); status != 0 {
		w.rule = &route.Rule{}
		return w.respond(status, "", "guard", "a backend could interpret this path as one whose access controls the request has not passed, or the access controls for this path cannot be enforced")
	}
	if status := found.DirectStatus(); status != 0 {
		return w.respond(status, "", "refuse", `this path has a direct response; if that is not intended, "tidegate check" names the broken setting`)
	}
	return true
}

// implied follows a rule that nobody wrote. One that stands for a written path shows that as the winner.
func (w *walk) implied(found *route.Rule) bool {
	if at := slices.IndexFunc(w.host.Rules, func(r route.Rule) bool { return r.Path == found.Label && r.Source == found.Source }); at >= 0 {
		w.contest(&w.host.Rules[at])
	}
	if found.Respond.Location == nil {
		return w.respond(found.Respond.Status, "", "health", "%s", found.Respond.Implied)
	}
	return w.respond(found.Respond.Status, w.location(found), "redirect", "%s", found.Respond.Implied)
}

var firstLabel = regexp.MustCompile(`://[a-z0-9-]+\.`)

func (w *walk) bodyAndCORS() bool {
	if length, _ := strconv.ParseInt(w.request.header.Get("Content-Length"), 10, 64); w.rule.MaxBody > 0 && route.Size(length) > w.rule.MaxBody {
		return w.respond(http.StatusRequestEntityTooLarge, "", "body-size", "the body is over the limit of %d bytes", w.rule.MaxBody)
	}
	cors, from := w.rule.CORS, strings.ToLower(w.request.header.Get("Origin"))
	switch {
	case cors == nil:
	case cors.Fetch:
		return w.fetch(cors)
	case !cors.AnyOrigin && !slices.Contains(cors.Origins, from) && !slices.Contains(cors.Origins, firstLabel.ReplaceAllString(from, "://*.")):
		w.step("cors", "the origin %q is not allowed, so the response gets no CORS headers", from)
	case w.request.method == http.MethodOptions:
		return w.respond(http.StatusNoContent, "", "cors", "the proxy responds to the preflight request itself")
	default:
		w.step("cors", "the origin is allowed, so the response gets CORS headers")
	}
	return true
}

func (w *walk) snippet() bool {
	w.noteSnippet("the configuration snippet", w.rule.Snippet)
	w.noteSnippet("the fleet's location snippet", w.settings.LocationSnippet)
	return true
}

// noteSnippet names the directives that can change where a request goes. Only NGINX can run them.
func (w *walk) noteSnippet(name string, directives []route.Directive) {
	for _, d := range directives {
		if slices.Contains([]string{"if", "return", "rewrite", "location", "allow", "deny", "limit_except", "error_page"}, d.Name) {
			w.step("snippet", "%s has %q, which explain does not evaluate, so the following steps may differ", name, d.Name+" "+strings.Join(d.Args, " "))
		}
	}
}

// redirect leaves a rule with an Authorizer to authorize.
func (w *walk) redirect() bool { return w.rule.Authorizer != nil || w.redirectNow() }

func (w *walk) redirectNow() bool {
	if w.rule.Respond == nil {
		return true
	}
	location := w.location(w.rule)
	if w.rule.Respond.WithTarget {
		target, ok := w.editPath(w.rule.Respond.Path)
		if !ok {
			return false
		}
		location += target
	}
	w.edits(&route.Edits{Response: cmp.Or(w.rule.Edits, &route.Edits{}).Response}, "")
	return w.respond(w.rule.Respond.Status, location, "redirect", "the path redirects to %s", location)
}

func (w *walk) location(rule *route.Rule) string {
	location := w.expand(rule.Respond.Location)
	if rule.Respond.TrimSlash {
		location = strings.TrimSuffix(location, "/")
	}
	if strings.HasPrefix(location, "/") && !rule.RelativeRedirects {
		return w.request.scheme + "://" + w.request.host + location
	}
	return location
}

func (w *walk) rewrite() bool {
	if w.rule.Rewrite == nil {
		return true
	}
	if w.groups == nil {
		w.groups = preview.Match(w.rule.Path, w.request.path, regexp2.IgnoreCase)
		if w.groups == nil {
			return true
		}
	}
	// Only a "?" of the target's own starts its query, not one that a group brings.
	pathParts, queryParts, hasQuery := cutAtQuery(w.rule.Rewrite)
	path, query := w.expand(pathParts), w.expand(queryParts)
	if last := w.rule.Rewrite[len(w.rule.Rewrite)-1]; hasQuery && strings.HasSuffix(last.Text, "?") {
		query = strings.TrimSuffix(query, "?")
	} else {
		query = strings.Trim(query+"&"+w.request.query, "&")
	}
	if target, err := url.Parse(path); err == nil && target.IsAbs() {
		return w.respond(http.StatusFound, withQuery(path, query), "redirect", "rewrite-target is a URL")
	}
	w.sent = withQuery(escapePath(cmp.Or(path, "/")), query)
	w.step("rewrite", "%s becomes %s", w.request.target, w.sent)
	return true
}

func cutAtQuery(template route.Template) (path, query route.Template, found bool) {
	for i, part := range template {
		if before, after, ok := strings.Cut(part.Text, "?"); ok {
			return slices.Concat(template[:i], route.Literal(before)), slices.Concat(route.Literal(after), template[i+1:]), true
		}
	}
	return template, nil, false
}

var portSuffix = regexp.MustCompile(`:\d+$`)

func (w *walk) toHTTPS() bool {
	rule := w.rule.HTTPS
	above := w.routes.Host(route.InTable(w.listener.Table, wildcardAbove(w.request.host)))
	hasTLS := w.host.TLS != nil || above != nil && above.TLS != nil
	if w.origin.scheme != "http" || rule.When != route.HTTPSAlways && (rule.When != route.HTTPSIfTLS || !hasTLS) {
		return true
	}
	authority, target := portSuffix.ReplaceAllString(w.origin.authority, ""), w.request.target
	if rule.WithPort {
		authority += ":443"
	}
	if !rule.KeepSlash {
		target = strings.TrimSuffix(target, "/")
	}
	return w.respond(w.settings.RedirectCode, "https://"+authority+target, "redirect", "plain HTTP is redirected to HTTPS")
}

func (w *walk) pass() bool {
	r := w.rule
	if len(r.Backends) == 0 {
		return w.respond(http.StatusNotFound, "", "backend", "there is no backend for this path, and the fleet has no default backend")
	}
	if r.Mirror != nil {
		w.step("mirror", "the request is mirrored to %s", w.expand(r.Mirror.URL))
	}
	if r.UpstreamHost != nil {
		w.step("header", "Host becomes %s", w.expand(r.UpstreamHost))
	}
	for _, header := range r.RequestHeaders {
		w.step("header", "%s is set", header.Name) // Its value may be a credential.
	}
	w.edits(r.Edits, "")
	for _, to := range r.Backends {
		w.edits(to.Edits, ", for "+title(to.Target))
	}
	if isRoute(r.Source) {
		w.forwarding()
	}
	return true
}
