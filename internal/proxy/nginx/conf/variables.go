package conf

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// routeVariables are set by variables.lua, if the configuration reads them.
var routeVariables = words("namespace", "ingress_name", "route_kind", "service_name", "service_port", "location_path",
	"proxy_upstream_name", "escaped_request_uri", "tg_namespace")

// declarations is a location that no request enters. Lua can set only variables that some `set` names.
const declarations = "@declarations"

func declareVariables() directives {
	var list directives
	for _, name := range slices.Concat(routeVariables, words("proxy_alternative_upstream_name", "subdomain",
		"tg_server_name", "tg_pass_host", "tg_pass_via", "tg_sent",
		"tg_id", "tg_internal", "tg_skip", "tg_ran", "tg_log", "tg_span", "tg_host", "tg_connection", "tg_client",
		"tg_realm", "tg_users", "tg_side_scheme", "tg_side_name", "tg_side_host", "tg_side_target",
		"tg_auth_method", "tg_auth_uri", "tg_auth_scheme", "tg_auth_redirect", "tg_auth_key", "tg_auth_cache", "tg_auth_connection", "tg_auth_signature")) {
		list = append(list, line("set", "$"+name, ""))
	}
	return list
}

// asInOwnServer makes $server_name and $server_port tell of the host and the Service, not of the shared server and the pod,
// and gives two of ingress-nginx's variables their names here.
func asInOwnServer(list directives) directives {
	return withArguments(list, func(d directive, i int) string {
		return reference.ReplaceAllStringFunc(d.Args[i], func(written string) string {
			name := strings.Trim(written, "${}")
			return strings.Replace(written, name, cmp.Or(ownNames[strings.ToLower(name)], name), 1)
		})
	})
}

var ownNames = map[string]string{"server_name": "tg_server_name", "server_port": "tg_server_port", "proxy_host": "tg_proxy_host", "loggable": "tg_log"}

// renamed puts a text in the place of a variable that is read.
func renamed(list directives, name, text string) directives {
	return withArguments(list, func(d directive, i int) string {
		return reference.ReplaceAllStringFunc(d.Args[i], func(written string) string {
			if i != d.Assigned() && strings.EqualFold(strings.Trim(written, "${}"), name) {
				return text
			}
			return written
		})
	})
}

var reference = regexp.MustCompile(`\$(\w+|\{\w+\})`)

// withArguments copies a tree, with a change to each argument that has a variable.
func withArguments(list directives, change func(d directive, i int) string) directives {
	list = slices.Clone(list)
	for i, d := range list {
		list[i].Args, list[i].Block = slices.Clone(d.Args), withArguments(d.Block, change)
		for j, arg := range d.Args {
			if strings.Contains(arg, "$") && !isModSecurity(d) || d.Name == "modsecurity_transaction_id" {
				list[i].Args[j] = change(d, j)
			}
		}
	}
	return list
}

// mapping defines a variable by pairs of key and value. NGINX works it out only when it is read.
func mapping(name, source string, pairs ...string) directive {
	d := block("map", words(source, name))
	for pair := range slices.Chunk(pairs, 2) {
		d.Block = append(d.Block, line(pair[0], pair[1]))
	}
	return d
}

// listed defines a variable that is `hit` for the keys, and `miss` otherwise.
func listed(name, source string, keys []string, hit, miss string) directive {
	pairs := words("default", miss)
	for _, key := range keys {
		pairs = append(pairs, mapKey(key), hit)
	}
	return mapping(name, source, pairs...)
}

func inRanges(name, source string, ranges []route.CIDR) directive {
	d := block("geo", words(source, name), line("default", "0"))
	for _, cidr := range ranges {
		d.Block = append(d.Block, line(cidr.Masked().String(), "1"))
	}
	return d
}

func headerVariable(name route.HeaderName) string {
	return "$http_" + strings.ReplaceAll(strings.ToLower(string(name)), "-", "_")
}

func (r *renderer) variables() directives {
	s := r.settings
	idle, id := "", "$tg_id"
	if s.UpstreamKeepAlive.Connections == 0 {
		idle = "close"
	}
	if s.Forwarding.NoRequestID {
		id = ""
	}
	hsts := mapping("$tg_hsts", "$https", "on", s.HSTS, "default", "$upstream_http_strict_transport_security")
	hsts.Block = append(hsts.Block, line("volatile")) // Or an auth subrequest's value would stand for the backend's.
	list := directives{
		mapping("$tg_id", "", "default", "$request_id"),
		mapping("$req_id", "$http_x_request_id", "", id, "default", "$http_x_request_id"),
		mapping("$connection_upgrade", "$http_upgrade", "", idle, "default", "upgrade"),
		mapping("$tg_connection", "$http_upgrade", "", idle, "default", "upgrade"),
		hsts,
	}
	frontedPort, port := r.portVariables()
	list = append(list,
		mapping("$tg_acme", "$https$request_method$request_uri", `~^(?:GET|HEAD)/\.well-known/acme-challenge/[\w-]+\z`, "1", "default", "0"),
		mapping("$tg_unverified", "$https$tg_acme", "0", "1", "default", "0"),
		block("geo", words("$literal_dollar"), line("default", "$")),
		mapping("$tg_server_name", "", "default", "$host"),
		frontedPort,
		mapping("$tg_own_host", "$http_host", "", "$host", "default", "$http_host"),
		port)
	if len(s.Bindings) > 0 {
		owners := block("map", words("$host", "$tg_owners"), line("hostnames"))
		for _, host := range slices.Sorted(maps.Keys(s.Bindings)) {
			owners.Block = append(owners.Block, line(mapKey(host), " "+strings.Join(s.Bindings[host], " ")+" "))
		}
		list = append(list, owners)
	}
	if len(s.Logs.SkipURLs) > 0 {
		list = append(list, listed("$tg_log", "$request_uri", s.Logs.SkipURLs, "0", "1"))
	} else {
		list = append(list, mapping("$tg_log", "", "default", "1"))
	}
	return slices.Concat(list, r.forwarded(), r.blocklists())
}

// forwarded defines what backends are told of the client's host, scheme and port. The ports are those of the Service.
func (r *renderer) forwarded() directives {
	f := r.settings.Forwarding
	ownScheme := func(name string) directive { return mapping(name, "", "default", "$scheme") }
	list := directives{mapping("$pass_server_port", "$https", "on", "443", "default", "80")}
	if hasOwnWebPorts(r.settings) || has(r.settings.Server, "listen") {
		list = directives{mapping("$pass_server_port", "", "default", "$tg_server_port")}
	}
	if r.settings.Listen.ProxyProtocol {
		// A balancer that ends TLS says so only by the port that the client used.
		if !slices.ContainsFunc(r.settings.Listeners, func(l route.Listener) bool { return l.Port == 443 && l.Protocol == route.ListenHTTP }) {
			ownScheme = func(name string) directive {
				return mapping(name, "$proxy_protocol_server_port", "443", "https", "default", "$scheme")
			}
		}
		unsaid := "$tg_own_port"
		if hasOwnWebPorts(r.settings) {
			unsaid = "$tg_server_port"
		}
		list = directives{
			mapping("$pass_server_port", "$proxy_protocol_server_port", "", unsaid, "default", "$proxy_protocol_server_port"),
		}
	}
	ownHost := func(name string) directive { return mapping(name, "$http_host", "", "$host", "default", "$http_host") }
	if !f.UseHeaders {
		return append(list, ownScheme("$pass_access_scheme"), mapping("$pass_port", "", "default", "$pass_server_port"),
			ownHost("$best_http_host"), ownHost("$tg_host"))
	}
	believed := func(name, header, own string) directive {
		return mapping(name, "$tg_trusted:"+header, "~^1:.", header, "default", own)
	}
	for _, name := range ofThePeer {
		list = append(list, mapping(ifTrusted(name), "$tg_trusted", "1", headerVariable(name), "default", ""))
	}
	return append(list,
		mapping("$tg_trusted_list", "$tg_trusted", "1", headerVariable(f.ForHeader), "default", ""),
		inRanges("$tg_trusted", "$realip_remote_addr", f.Trusted),
		ownScheme("$tg_own_scheme"),
		believed("$pass_access_scheme", "$http_x_forwarded_proto", "$tg_own_scheme"),
		believed("$pass_port", "$http_x_forwarded_port", "$pass_server_port"),
		mapping("$best_http_host", "$tg_trusted:"+headerVariable(f.HostHeader), "~^1:(?<tg_first_host>[^,]+)", "$tg_first_host", "default", "$tg_own_host"),
		mapping("$tg_host", "", "default", "$best_http_host"),
		mapping("$tg_forwarded_for", "$tg_trusted_list", "", "$realip_remote_addr", "default", "$tg_trusted_list, $realip_remote_addr"))
}

// realIP replaces the client's address. Behind a stream listener, that has already applied the PROXY line.
func (r *renderer) realIP() directives {
	f := r.settings.Forwarding
	var header string
	switch {
	case f.UseHeaders || f.RealIP && !r.settings.Listen.ProxyProtocol:
		header = string(f.ForHeader)
	case r.settings.Listen.ProxyProtocol && !r.behindStream():
		header = "proxy_protocol"
	default:
		return nil
	}
	return append(r.trustedPeers(), line("real_ip_header", header), line("real_ip_recursive", "on"))
}

func (r *renderer) trustedPeers() directives {
	var list directives
	for _, cidr := range r.settings.Forwarding.Trusted {
		list = append(list, line("set_real_ip_from", cidr.Masked().String()))
	}
	return list
}

// blocklists defines a variable for each list that is in use.
func (r *renderer) blocklists() directives {
	s := r.settings
	var list directives
	if len(s.BlockCIDRs) > 0 {
		list = append(list, inRanges("$tg_blocked_address", "$remote_addr", s.BlockCIDRs))
	}
	if len(s.BlockUserAgents) > 0 {
		list = append(list, listed("$tg_blocked_agent", "$http_user_agent", s.BlockUserAgents, "1", "0"))
	}
	if len(s.BlockReferers) > 0 {
		list = append(list, listed("$tg_blocked_referer", "$http_referer", s.BlockReferers, "1", "0"))
	}
	return list
}
