package snippet

import (
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// MaxBuffers is the most memory that one of an Ingress's directives may give to the buffers of a request.
const MaxBuffers value.Size = 64 << 20

var listenPort = regexp.MustCompile(`^(\[::\]:)?\d+$`)

// checkArguments has the rules of single directives.
func (s Scope) checkArguments(d route.Directive, context Context) *value.Problem {
	if strings.HasSuffix(d.Name, "_buffer_size") || strings.HasSuffix(d.Name, "_buffers") {
		return s.buffers(d)
	}
	switch d.Name {
	case "if":
		if !variableName.MatchString(d.Args[0]) || len(d.Args) == 2 ||
			len(d.Args) == 3 && !slices.Contains([]string{"=", "!=", "~", "~*", "!~", "!~*"}, d.Args[1]) {
			return value.Unusable(strings.Join(d.Args, " "), "is not a test of a variable", "test a variable; tests of files are not allowed")
		}
	case "proxy_max_temp_file_size", "proxy_temp_file_write_size":
		fitTempFile(d)
	case "access_log":
		if d.Args[0] != "off" {
			return value.Unusable(d.Args[0], "would reach the proxy's files", `only "off" is allowed`)
		}
	case "allow", "deny":
		if _, invalid := value.ParseCIDR(d.Args[0]); d.Args[0] != "all" {
			return invalid
		}
	case "add_header", "add_trailer", "proxy_set_header", "grpc_set_header":
		// A colon after the name is a common slip, which NGINX sends as it is.
		if !value.IsHeaderName(strings.TrimSuffix(d.Args[0], ":")) || len(d.Args) == 3 && d.Args[2] != "always" {
			return value.Unusable(strings.Join(d.Args, " "), "is not a header's name and value", "put the value in quotes")
		}
	case "limit_req", "limit_conn", "limit_req_zone", "limit_conn_zone":
		for _, arg := range d.Args {
			if value.IsReserved(strings.TrimPrefix(arg, "zone=")) {
				return value.Unusable(arg, "is one of the proxy's own zones", "choose another name")
			}
		}
	case "auth_basic":
		if d.Args[0] != "off" {
			return value.Unusable(d.Args[0], "would need one of the proxy's files", "use auth-type and auth-secret")
		}
	case "auth_request", "mirror":
		return s.subrequest(d.Args[0], context)
	case "proxy_cache_path":
		if zone := cacheZone(d); zone == "" || value.IsReserved(zone) {
			return value.Unusable(zone, "cannot name a cache", "write keys_zone=NAME:SIZE with another name")
		}
	case "proxy_cache":
		if d.Args[0] != "off" && !s.Variables.Has(cacheMark+d.Args[0]) {
			return value.Unusable(d.Args[0], "is not a cache of the fleet", "have a proxy_cache_path added to the fleet's http-snippet")
		}
	case "listen":
		if !listenPort.MatchString(d.Args[0]) {
			return value.Unusable(d.Args[0], "is not a port", "write a port's number")
		}
	case "proxy_pass", "server":
		if context&(streamServer|upstream) != 0 && len(d.Args) > 0 {
			return s.address(d.Args[0])
		}
		if d.Name == "proxy_pass" {
			return s.url(d.Args[0])
		}
	case "map", "geo", "split_clients":
		return s.lookup(d)
	}
	return nil
}

func (s Scope) buffers(d route.Directive) *value.Problem {
	room := MaxBuffers
	for _, arg := range d.Args {
		size, _ := value.ParseSize(arg)
		if size == 0 {
			// NGINX takes an empty buffer, and then never finishes reading into it.
			return value.Unusable(arg, "is not a size above zero", `write a size such as "8k"`)
		}
		room /= size
	}
	switch {
	case room > 0 || s.Fleet:
	case d.Name == "client_body_buffer_size":
		d.Args[0] = MaxBuffers.String() // The rest of a body waits on disk, which no answer shows.
	default:
		return value.Unusable(strings.Join(d.Args, " "), "is more than "+MaxBuffers.String()+" for each request", "write a smaller size")
	}
	return nil
}

// subrequest keeps a path's subrequests to the locations of its own server snippet.
func (s Scope) subrequest(path string, context Context) *value.Problem {
	switch {
	case path == "off":
	case context != Location:
		return value.Unusable(path, "cannot be asked from here", "move the directive to configuration-snippet")
	case !strings.HasPrefix(path, "/") || strings.Contains(path, "$") || !s.Variables.Has(path):
		return value.Unusable(path, "is not a location of a server snippet", "define it there, or use auth-url or mirror-target")
	}
	return nil
}

// address is for the fleet's upstreams and streams, which NGINX reaches with no further check.
func (s Scope) address(address string) *value.Problem {
	if strings.HasPrefix(address, "$") || value.IsReserved(address) {
		return value.Unusable(address, "could reach the proxy's own sockets", "write the host out")
	}
	return value.CheckTarget("http://"+address, s.AllowLocal)
}

// url is checked again for each request, as that of an auth service is.
func (s Scope) url(url string) *value.Problem {
	switch {
	case strings.HasPrefix(url, "$"):
		return nil
	case strings.Contains(url, "://upstream_balancer"):
		return value.Unusable(url, "names ingress-nginx's own balancer", `name the Service, as in "http://NAME.NAMESPACE.svc.cluster.local:8080"`)
	}
	return value.CheckTarget(url, s.AllowLocal)
}

func (s Scope) lookup(d route.Directive) *value.Problem {
	for _, entry := range d.Block {
		if invalid := CheckKey(entry.Name); invalid != nil {
			return invalid
		}
		if entry.IsBlock || len(entry.Args) > 1 {
			return value.Unusable(entry.Name, "is not followed by one value", `look for a missing ";"`)
		}
		for _, result := range entry.Args {
			// The results of geo are plain text, which makes it the usual way to get a "$".
			if _, invalid := value.ParseTemplate(result, s.Variables); invalid != nil && d.Name != "geo" {
				return invalid
			}
		}
	}
	return nil
}
