package snippet

import (
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// MaxBuffers is the most memory that one of an Ingress's directives may give to the buffers of a request.
const MaxBuffers value.Size = 64 << 20

var listenPort = regexp.MustCompile(`^(\[::\]:)?\d+$`)

// checkArguments has the rules of single directives, some of which it respells.
func (s Scope) checkArguments(d *route.Directive, context Context) *value.Problem {
	if strings.HasSuffix(d.Name, "_buffer_size") || strings.HasSuffix(d.Name, "_buffers") {
		return s.buffers(*d)
	}
	switch d.Name {
	case "if":
		if !variableName.MatchString(d.Args[0]) || len(d.Args) == 2 ||
			len(d.Args) == 3 && !slices.Contains([]string{"=", "!=", "~", "~*", "!~", "!~*"}, d.Args[1]) {
			return value.Unusable(strings.Join(d.Args, " "), "is not a test of a variable", "test a variable; tests of files are not allowed")
		}
	case "proxy_max_temp_file_size", "proxy_temp_file_write_size":
		fitTempFile(*d)
	case "access_log", "error_log":
		return s.log(d)
	case "proxy_ssl_trusted_certificate", "grpc_ssl_trusted_certificate":
		if !slices.Contains([]string{route.SystemRoots, "/etc/ssl/cert.pem"}, d.Args[0]) {
			return value.Unusable(d.Args[0], "would access the proxy's files", "write "+route.SystemRoots+", or use proxy-ssl-secret")
		}
		d.Args[0] = route.SystemRoots
	case "modsecurity_rules", "modsecurity_rules_file":
		if d.Name == "modsecurity_rules_file" {
			d.Name, d.Args[0] = "modsecurity_rules", "Include "+d.Args[0]
		}
		var invalid *value.Problem
		d.Args[0], invalid = s.rules(d.Args[0])
		return invalid
	case "ssl_stapling":
		s.warn(problem.Same, "ssl_stapling does nothing for a certificate from a Secret", "remove it")
	case "allow", "deny":
		if _, invalid := value.ParseCIDR(d.Args[0]); d.Args[0] != "all" {
			return invalid
		}
	case "add_header", "add_trailer", "proxy_set_header", "grpc_set_header":
		// A colon after the name is a common slip, which NGINX sends as it is.
		if !value.IsHeaderName(strings.TrimSuffix(d.Args[0], ":")) || len(d.Args) == 3 && d.Args[2] != "always" {
			return value.Unusable(strings.Join(d.Args, " "), "is not a header name followed by one value", "put the value in quotes")
		}
	case "limit_req", "limit_conn", "limit_req_zone", "limit_conn_zone", "zone", "upstream", "log_format":
		for _, arg := range d.Args {
			if value.IsReserved(strings.TrimPrefix(arg, "zone=")) {
				return value.Unusable(arg, "is one of the proxy's own zones", "choose another name")
			}
		}
	case "auth_basic":
		if d.Args[0] != "off" {
			return value.Unusable(d.Args[0], "would need a password file in the proxy", "use auth-type and auth-secret")
		}
	case "auth_request", "mirror":
		return s.subrequest(d.Args[0])
	case "proxy_cache_path":
		if zone := cacheZone(*d); zone == "" || value.IsReserved(zone) {
			return value.Unusable(zone, "cannot name a cache", "write keys_zone=NAME:SIZE with another name")
		}
	case "proxy_cache":
		if d.Args[0] != "off" && !s.Variables.Has(cacheMark+d.Args[0]) {
			return value.Unusable(d.Args[0], "is not a cache that the fleet defines", "add a proxy_cache_path to the fleet's http-snippet")
		}
	case "listen":
		if !listenPort.MatchString(d.Args[0]) {
			return value.Unusable(d.Args[0], "is not a port", "write a port's number")
		}
	case "proxy_pass", "grpc_pass", "server":
		if context&(streamServer|upstream) != 0 && len(d.Args) > 0 {
			return s.address(d.Args[0])
		}
		if d.Name != "server" {
			return s.url(d, context)
		}
	case "map", "geo", "split_clients":
		return s.lookup(*d)
	case "geoip2":
		return checkGeoIP(d)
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
		d.Args[0] = MaxBuffers.String() // The rest of a body waits on disk, which no response shows.
	default:
		return value.Unusable(strings.Join(d.Args, " "), "is more than "+MaxBuffers.String()+" for each request", "write a smaller size")
	}
	return nil
}

// subrequest keeps subrequests to the locations of a server snippet. NGINX checks no guard for them.
func (s Scope) subrequest(target string) *value.Problem {
	path, _, _ := strings.Cut(target, "?")
	if target != "off" && (!strings.HasPrefix(path, "/") || strings.Contains(path, "$") || !s.Variables.Has(path)) {
		return value.Unusable(path, "is not a location of a server snippet", "define it there, or use auth-url or mirror-target")
	}
	return nil
}

// standardStreams are the names under which ingress-nginx's image writes to the pod's output.
var standardStreams = []string{route.StandardOutput, "/dev/stderr", "stderr", "/proc/self/fd/1", "/proc/self/fd/2", "/proc/1/fd/1", "/proc/1/fd/2",
	"/var/log/nginx/access.log", "/var/log/nginx/error.log"}

// log sends every access log to standard output, and every error log to standard error.
func (s Scope) log(d *route.Directive) *value.Problem {
	switch {
	case d.Name == "access_log" && d.Args[0] == "off":
		d.Args = d.Args[:1]
	case d.Name == "error_log" && (d.Args[0] == "off" || d.Args[0] == "/dev/null"):
		d.Args = []string{"stderr", "emerg"}
	case !slices.Contains(standardStreams, d.Args[0]):
		return value.Unusable(d.Args[0], "would access the proxy's files", "log to /dev/stdout or /dev/stderr")
	case d.Name == "error_log":
		d.Args[0] = "stderr"
	case len(d.Args) > 1 && !slices.Contains([]string{"combined", route.AccessLogFormat}, d.Args[1]) && !s.Variables.Has(formatMark+d.Args[1]):
		return value.Unusable(d.Args[1], "is not a log format that the fleet defines", "write "+route.AccessLogFormat+", or add a log_format to the fleet's http-snippet")
	default:
		d.Args[0] = route.StandardOutput
		d.Args = slices.DeleteFunc(d.Args, logBuffering.MatchString) // The proxy has one buffer for all.
	}
	return nil
}

var logBuffering = regexp.MustCompile(`^(buffer=|flush=|gzip(=|$))`)

// address is for the fleet's upstreams and streams, which NGINX reaches with no further check.
func (s Scope) address(address string) *value.Problem {
	if strings.HasPrefix(address, "$") || value.IsReserved(address) {
		return value.Unusable(address, "could reach the proxy's own sockets", "write a literal host name or address")
	}
	return value.CheckTarget("http://"+address, s.AllowLocal)
}

// url is checked again for each request, as that of an auth service is.
func (s Scope) url(d *route.Directive, context Context) *value.Problem {
	url := d.Args[0]
	switch scheme, _ := route.CutBalancer(url); {
	case context == limitExcept:
		return value.Unusable(url, "cannot be proxied to from inside limit_except", "test $request_method in an `if`")
	case scheme != "" && strings.HasPrefix(scheme, "grpc") == (d.Name == "grpc_pass"):
		d.Args = append(d.Args, s.Namespace)
	case d.Name == "grpc_pass":
		return value.Unusable(url, "could reach the proxy's own sockets", "use a rule with a Service, and backend-protocol")
	case !strings.HasPrefix(url, "$"):
		return value.CheckTarget(url, s.AllowLocal)
	}
	return nil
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
