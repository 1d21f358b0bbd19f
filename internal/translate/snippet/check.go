package snippet

import (
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// placeOf parts a location's modifier from its path, between which the space may be left out.
func placeOf(location route.Directive) (modifier, path string) {
	if len(location.Args) > 1 {
		return location.Args[0], location.Args[1]
	}
	if path, ok := strings.CutPrefix(location.Args[0], "="); ok {
		return "=", path
	}
	modifier = regexMarker(location.Args[0])
	return modifier, location.Args[0][len(modifier):]
}

// Check returns the directives for a context as they are to be written. With a problem, at is the index
// of the directive that has it.
func (s Scope) Check(directives []route.Directive, context Context) (allowed []route.Directive, at int, invalid *value.Problem) {
	seen := map[string]bool{}
	for i, d := range directives {
		checked, invalid := s.check(d, context)
		if invalid == nil && seen[d.Name] && !allowlist[d.Name].repeats {
			invalid = rejection("the directive "+value.Quote(d.Name)+" appears twice", "keep one")
		}
		if invalid != nil {
			return nil, i, invalid
		}
		seen[d.Name] = true
		allowed = append(allowed, checked)
	}
	return fitFastCGI(allowed), 0, nil
}

func (s Scope) check(d route.Directive, context Context) (route.Directive, *value.Problem) {
	r, ok := allowlist[d.Name]
	inner := inside(d.Name, context)
	switch {
	case !ok || r.fleetOnly && !s.Fleet:
		return d, notAllowed(d.Name, d.Args...)
	case r.where&context == 0:
		return d, rejection("the directive "+value.Quote(d.Name)+" is not allowed in this context", "move it to a snippet whose context NGINX allows it in")
	case len(d.Args) < r.least || len(d.Args) > r.most || d.IsBlock != (inner != 0):
		return d, rejection("the directive "+value.Quote(d.Name)+" has the wrong arguments", `correct it, and look for a missing ";"`)
	}
	d.Args = slices.Clone(d.Args)
	if invalid := s.arguments(&d, context); invalid != nil {
		return d, rejection("in the directive "+value.Quote(d.Name)+", "+invalid.Reason, invalid.Fix)
	}
	if d.IsBlock && !d.IsLookup() {
		if d.Name == "server" {
			s.Variables = s.Variables.Clone()
			DefineLocations(s.Variables, d.Block)
		}
		var invalid *value.Problem
		d.Block, _, invalid = s.Check(d.Block, inner)
		return d, invalid
	}
	return d, nil
}

// inside is the context within a directive's block, or zero if it has none.
func inside(name string, context Context) Context {
	switch {
	case name == "if" && context == Server:
		return serverIf
	case name == "if":
		return locationIf
	case name == "location":
		return ownLocation
	case name == "limit_except":
		return limitExcept
	case name == "server" && context == HTTP:
		return Server
	case name == "server" && context == Stream:
		return streamServer
	case name == "upstream":
		return upstream
	case route.Line(name).IsLookup():
		return context
	}
	return 0
}

// streamVariables exist only in the stream module.
var streamVariables = []string{"bytes_received", "protocol", "session_time", "ssl_preread_alpn_protocols", "ssl_preread_protocol", "ssl_preread_server_name"}

// WithStream adds the stream module's variables to a copy of variables.
func WithStream(variables value.Variables) value.Variables {
	return variables.Clone().Insert(streamVariables...)
}

var (
	variableName = regexp.MustCompile(`^\$[A-Za-z_]\w*$`)
	// continuation is how people spread a long header over lines. HTTP takes it for one space.
	continuation = regexp.MustCompile(`[ \t]*(\r?\n)+([ \t]+|$)`)
	// settable are the predefined variables whose change stays within the request.
	settable = strings.Fields(`args best_http_host connection_upgrade ingress_name limit_rate location_path loggable namespace pass_access_scheme
		pass_port pass_server_port proxy_alternative_upstream_name proxy_host proxy_upstream_name req_id service_name service_port`)
)

// arguments checks each argument for what it is, and rewrites regular expressions and the names of locations.
func (s Scope) arguments(d *route.Directive, context Context) *value.Problem {
	for i, arg := range d.Args {
		if writesHeader(*d) {
			arg = continuation.ReplaceAllString(arg, " ")
			d.Args[i] = arg
		}
		var invalid *value.Problem
		switch marker, isRegex := regexArgument(*d, i); {
		case isRegex:
			invalid = value.CheckRegex(arg[len(marker):])
			d.Args[i] = marker + value.Bounded(arg[len(marker):])
		case i == d.Assigned():
			name := strings.ToLower(strings.TrimPrefix(arg, "$"))
			if !variableName.MatchString(arg) || value.IsReserved(name) || value.IsPredefined(name) && (d.Name != "set" || !slices.Contains(settable, name)) {
				invalid = value.Unusable(arg, "cannot be set", "choose another variable")
			}
		case strings.HasPrefix(arg, "@") && (d.Name == "location" || d.Name == "error_page" || d.Name == "try_files"):
			if !s.Variables.Has(arg) {
				invalid = value.Unusable(arg, "is not a location of a server snippet", "define it there")
			}
			// The proxy's own named locations hold other routes' settings.
			d.Args[i] = "@snippet_" + arg[1:]
		case d.Name == "location", d.Name == "modsecurity_rules":
		case value.HasControl(arg) && !holdsBody(*d):
			invalid = value.Unusable(arg, "has a line break or a control character", "write it on one line")
		default:
			_, invalid = value.ParseTemplate(arg, s.Variables)
		}
		if invalid != nil {
			return invalid
		}
	}
	return s.checkArguments(d, context)
}

// holdsBody is true of the directives whose text never becomes a header.
func holdsBody(d route.Directive) bool {
	if d.Name == "return" {
		return len(d.Args) == 2 && !strings.HasPrefix(strings.TrimLeft(d.Args[0], "0"), "3")
	}
	return d.Name == "sub_filter" || d.Name == "proxy_set_body" || d.Name == "log_format"
}

// regexArgument says whether an argument is a PCRE, and what marks it as one.
func regexArgument(d route.Directive, i int) (marker string, ok bool) {
	switch d.Name {
	case "rewrite":
		return "", i == 0
	case "gzip_disable":
		return "", d.Args[i] != "msie6"
	case "if":
		return "", i == 2 && strings.Contains(d.Args[1], "~")
	case "location":
		if len(d.Args) == 2 {
			return "", i == 1 && strings.HasPrefix(d.Args[0], "~")
		}
	case "proxy_redirect", "proxy_cookie_domain", "proxy_cookie_path", "proxy_cookie_flags", "server_name", "valid_referers":
	default:
		return "", false
	}
	marker = regexMarker(d.Args[i])
	return marker, marker != "" && (i == 0 || d.Name == "server_name" || d.Name == "valid_referers")
}

func regexMarker(text string) string {
	for _, marker := range []string{"~*", "~"} {
		if strings.HasPrefix(text, marker) {
			return marker
		}
	}
	return ""
}

// CheckKey finds the problem in a key of an NGINX map: text, or "~" or "~*" and a PCRE.
func CheckKey(key string) *value.Problem {
	if marker := regexMarker(key); marker != "" {
		return value.CheckRegex(key[len(marker):])
	}
	if key == "include" {
		return notAllowed(key)
	}
	return nil
}

// Over appends directives to defaults, less the defaults that NGINX would take for duplicates.
func Over(defaults, directives []route.Directive) []route.Directive {
	return append(slices.DeleteFunc(defaults, func(d route.Directive) bool {
		return !allowlist[d.Name].repeats && Has(directives, d.Name)
	}), directives...)
}
