package snippet

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// Inherited is what the directives above a location mean for the parts of a rule that are data.
type Inherited struct {
	AddsHeaders, ListsAddresses, AsksAuth, LimitsRate bool
	RelativeRedirects, DryRun, TimesBodies            bool
	RateStatus                                        int
	// HasRegexLocation and ReadsPathVariables matter to the blocks within a path's snippet.
	HasRegexLocation, ReadsPathVariables bool
	// changed has patterns for the variables of the request headers that are set or cleared.
	changed []string
}

// Under adds the directives of an inner block.
func (in Inherited) Under(directives []route.Directive) Inherited {
	for _, d := range directives {
		in.ReadsPathVariables = in.ReadsPathVariables || readsPathVariables(d)
		switch d.Name {
		case "location":
			in.HasRegexLocation = in.HasRegexLocation || strings.HasPrefix(d.Args[0], "~")
		case "add_header":
			in.AddsHeaders = true
		case "allow", "deny":
			in.ListsAddresses = true
		case "auth_request":
			in.AsksAuth = d.Args[0] != "off"
		case "limit_req":
			in.LimitsRate = true
		case "absolute_redirect":
			in.RelativeRedirects = d.Args[0] == "off"
		case "limit_req_dry_run":
			in.DryRun = d.Args[0] == "on"
		case "client_body_timeout":
			in.TimesBodies = true
		case "more_set_input_headers", "more_clear_input_headers":
			for _, arg := range d.Args {
				name, _, _ := strings.Cut(strings.ToLower(arg), ":")
				in.changed = append(slices.Clip(in.changed), "http_"+strings.ReplaceAll(name, "-", "_"))
				if name == "cookie" {
					in.changed = append(in.changed, "cookie_*")
				}
			}
		case "limit_req_status":
			in.RateStatus, _ = strconv.Atoi(d.Args[0]) // NGINX rejects what is no status.
		}
	}
	return in
}

// ComesEarly reports whether a directive of a path's script reads a header that is changed above. NGINX changes it after a
// location's script, and here it is changed in the router's location, which comes before the path's.
func (in Inherited) ComesEarly(d route.Directive) bool {
	isScript := allowlist[d.Name].where&serverIf != 0 || d.Name == "if" || d.Name == "more_set_input_headers"
	return isScript && slices.ContainsFunc(d.Reads(), func(name string) bool {
		return slices.ContainsFunc(in.changed, func(pattern string) bool {
			found, _ := path.Match(pattern, name) // A malformed pattern matches no variable.
			return found
		})
	}) || slices.ContainsFunc(d.Block, in.ComesEarly)
}

// pathVariables are set by the script of a path on ingress-nginx, which a nested location or limit_except does not run.
var pathVariables = []string{"namespace", "ingress_name", "route_kind", "service_name", "service_port", "location_path", "proxy_host", "proxy_upstream_name"}

func readsPathVariables(d route.Directive) bool {
	return slices.ContainsFunc(d.Reads(), func(name string) bool { return slices.Contains(pathVariables, name) }) ||
		d.Name != "location" && slices.ContainsFunc(d.Block, readsPathVariables)
}
