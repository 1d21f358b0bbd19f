package annotation

import (
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// The first three rows stand in the order in which their snippets run.
var snippetRows = table.Group{Title: "Snippets", Rows: []table.Row{
	{Name: "server-snippet", Format: table.Snippet, Risk: table.Critical, Guard: snippet.MayDeny, Doc: "Adds NGINX directives for the whole host, which may include `location`."},
	{Name: "configuration-snippet", Format: table.Snippet, Risk: table.Critical, Guard: snippet.MayDeny, Doc: "Adds NGINX directives to the Ingress's paths."},
	{Name: "auth-snippet", Format: table.Snippet, Risk: table.Critical, Needs: "auth-url", Guard: table.Asks, Doc: "Adds NGINX directives to the subrequest to `auth-url`."},
	{Name: "stream-snippet", Risk: table.Critical, Inert: problem.Unsupported,
		Doc: "it would let one Ingress open ports on the whole fleet; use the fleet's spec.tcpServices and spec.udpServices"},
}}

// acts reports whether a snippet is given and the fleet allows snippets.
func (r *reader) acts(name string) bool {
	allowed := r.fleet.config.Bool("allow-snippet-annotations")
	const fix = `remove it, or set allow-snippet-annotations to "true" in the fleet's spec.config`
	switch {
	case !r.Has(name) || allowed:
	case r.AsksGuard(name):
		r.RejectRequests(name, problem.NotAllowed, "it may restrict access, and the fleet allows no snippets", fix)
	default:
		r.Report(name, problem.NotAllowed, problem.Same, "it is ignored, since the fleet allows no snippets", fix)
	}
	return r.Has(name) && allowed
}

func (r *reader) snippets() {
	r.Host.Denials = snippet.Denials(r.Meant("server-snippet"))
	server, path, auth := r.tree("server-snippet"), r.tree("configuration-snippet"), r.tree("auth-snippet")
	if path != nil {
		path = append(r.authVariables(), path...)
	}
	r.Shares = Shared{Server: server, Path: path}
	if all := slices.Concat(server, path, auth); len(all)+len(r.around.Groups)+len(r.around.Neighbours) > 0 {
		r.scope.Variables = r.scope.Variables.Clone().Insert(r.around.Groups...)
		snippet.Define(r.scope.Variables, auth)
		for _, shared := range append([]Shared{r.Shares}, r.around.Neighbours...) {
			snippet.Define(r.scope.Variables, slices.Concat(shared.Server, shared.Path))
			snippet.DefineLocations(r.scope.Variables, shared.Server)
		}
	}
	server = checked(r.Values, "server-snippet", server, r.scope, snippet.Server)
	path = checked(r.Values, "configuration-snippet", path, r.scope, snippet.Location)
	auth = checkedAuth(r.Values, "auth-snippet", auth, r.scope)

	// The three snippets share their variables with each other and with the host's server snippet, so their growth is checked
	// together. The problem goes to the one with which they pass the limit.
	var all []route.Directive
	for _, neighbour := range r.around.Neighbours {
		theirs, _, _ := r.scope.Check(neighbour.Server, snippet.Server) // One that has a problem does not run.
		all = append(all, theirs...)
	}
	for i, directives := range [][]route.Directive{server, path, auth} {
		all = append(all, directives...)
		if invalid := snippet.CheckGrowth(all); invalid != nil && len(directives) > 0 {
			r.RejectRequests(snippetRows.Rows[i].Name, problem.OverLimit, invalid.Reason, invalid.Fix)
			return
		}
	}
	r.Host.Snippet = append(snippet.LineBreakGuard(server), r.declared(server)...)
	r.authSnippet = append(snippet.LineBreakGuard(auth), r.declared(auth)...)
	var invalid *value.Problem
	if r.locations, r.base.Snippet, invalid = snippet.Unnest(path); invalid != nil {
		r.RejectRequests("configuration-snippet", problem.SnippetRefused, invalid.Reason, invalid.Fix)
	}

	replaced, repeated := snippet.Collisions(r.base.Snippet)
	if replaced != nil {
		r.Report("configuration-snippet", problem.Conflict, problem.Differs,
			"it replaces the proxy's own "+strings.Join(replaced, ", ")+", whereas ingress-nginx sends both values", "remove the line if the proxy's value is sufficient")
	}
	if repeated != nil {
		r.Report("configuration-snippet", problem.Conflict, problem.Same,
			"the backend gets the proxy's own "+strings.Join(repeated, ", ")+" first, and then the snippet's value", "remove the line if the proxy's value is sufficient")
	}
}

func (r *reader) declared(directives []route.Directive) []route.Directive {
	return snippet.Declared(directives, r.scope, r.fleet.config.Scope.Variables)
}

// tree is nil for a snippet that does not act.
func (r *reader) tree(name string) []route.Directive {
	if !r.acts(name) {
		return nil
	}
	directives, found := snippet.WithoutResolver(parsed(r.Values, name))
	if found {
		r.Report(name, problem.NoEffect, problem.Same, "its resolver directive is ignored, since the proxy resolves every name with the pod's DNS", "remove the directive")
	}
	return directives
}

// authVariables sets $auth_cookie and $authHeaderN, as ingress-nginx does, if the path's snippet reads them.
func (r *reader) authVariables() (directives []route.Directive) {
	read := value.Reference.FindAllString(strings.NewReplacer("{", "", "}", " ").Replace(strings.ToLower(r.String("configuration-snippet"))), -1)
	offer := func(variable, header string) {
		if slices.Contains(read, variable) {
			directives = append(directives, route.Line("auth_request_set", variable, "$upstream_http_"+strings.ReplaceAll(header, "-", "_")))
		}
	}
	offer("$auth_cookie", "set-cookie")
	for i, header := range r.List("auth-response-headers") {
		offer("$authheader"+strconv.Itoa(i), header)
	}
	return directives
}

// finishSnippet makes data of the path's snippet where it can, which spares a reload.
func (r *reader) finishSnippet() {
	// As directives, these two change the request before the auth service sees it, and as data after.
	early := snippet.Has(r.base.Snippet, "more_set_input_headers") || snippet.Has(r.base.Snippet, "more_clear_input_headers")
	if r.base.Snippet != nil && (!early || r.base.ExternalAuth == nil && r.base.BasicAuth == nil) {
		r.headers = snippet.AsHeaders(r.base.Snippet, r.scope.Variables)
	}
	r.base.Snippet = r.declared(r.base.Snippet)
}

// parsed and checked reject requests for a snippet that cannot be applied, since it may have been there to guard them.
func parsed(v *table.Values, name string) []route.Directive {
	directives, invalid := snippet.Parse(v.String(name))
	if invalid != nil {
		v.RejectRequests(name, problem.SnippetRefused, invalid.Reason, invalid.Fix)
	}
	return directives
}

func checked(v *table.Values, name string, directives []route.Directive, scope snippet.Scope, context snippet.Context) []route.Directive {
	allowed, _, invalid := scope.Reporting(v, name).Check(directives, context)
	if invalid != nil {
		v.RejectRequests(name, problem.SnippetRefused, invalid.Reason, invalid.Fix)
	}
	if variable := snippet.Splittable(allowed); variable != "" {
		v.Report(name, problem.InvalidValue, problem.Same,
			"it puts "+variable+" into a header, and a client can inject a line break through that variable", "use $request_uri, or another variable that is not decoded")
	}
	return allowed
}

func checkedAuth(v *table.Values, name string, directives []route.Directive, scope snippet.Scope) []route.Directive {
	if snippet.Has(directives, "location") {
		v.RejectRequests(name, problem.SnippetRefused, `a "location" is not allowed in the subrequest to an auth service`, "move it to server-snippet")
		return nil
	}
	return checked(v, name, directives, scope, snippet.Location)
}
