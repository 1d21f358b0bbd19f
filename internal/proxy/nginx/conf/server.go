package conf

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// Captures reports whether NGINX could give this server the requests of another host, which has to be named to prevent it.
func (s *Server) Captures(host string) bool {
	if domain, ok := strings.CutPrefix(s.Host, "*."); ok {
		_, parent, _ := strings.Cut(host, ".")
		return parent == domain
	}
	return s.Host == route.AnyHost || strings.HasPrefix(s.Host, "~")
}

// matchLimit allows some milliseconds of backtracking. An ordinary pattern takes a few steps for each byte of a path.
const matchLimit = "200000"

// bounded goes before a tenant's regex that NGINX itself matches.
const bounded = "(*LIMIT_MATCH=" + matchLimit + ")"

// serverName is a host's name as NGINX has to see it, whose own "*." would span several labels.
func serverName(host string) string {
	if domain, ok := strings.CutPrefix(host, "*."); ok {
		return `~^(?<subdomain>[^.]+)\.` + regexp.QuoteMeta(domain) + "$"
	}
	if pattern, ok := strings.CutPrefix(host, "~"); ok {
		return "~" + bounded + pattern
	}
	return host
}

// servers stand in the router's order, because NGINX takes the first regex that matches: wildcards before patterns.
func (r *renderer) servers() directives {
	var wildcards, rest directives
	sharedIsDefault := true
	for _, s := range r.plan.Servers {
		isDefault := s.Host == route.AnyHost
		sharedIsDefault = sharedIsDefault && !isDefault
		d := r.server(s, isDefault, words(serverName(s.Host)))
		if strings.HasPrefix(s.Host, "*.") {
			wildcards = append(wildcards, d)
		} else {
			rest = append(rest, d)
		}
	}
	names := words("_")
	if !sharedIsDefault {
		names = words("_shared")
	}
	for _, host := range r.plan.SharedHosts {
		names = append(names, serverName(host))
	}
	// NGINX answers 421 to a Host that differs from the handshake's name only if that name matched a server. Where a
	// later server needs the names that are left, such a request gets 400 for its missing certificate instead.
	if slices.ContainsFunc(r.plan.Servers, func(s *Server) bool { return s.ClientAuth != nil }) &&
		sharedIsDefault && !slices.ContainsFunc(r.plan.Servers, func(s *Server) bool { return strings.HasPrefix(s.Host, "~") }) {
		names = append(names, "~^")
	}
	return slices.Concat(wildcards, directives{r.server(&Server{Profiles: r.plan.Shared}, sharedIsDefault, names)}, rest)
}

// server writes the shared server if s has no Host.
func (r *renderer) server(s *Server, isDefault bool, names []string) directive {
	body := append(r.listeners(isDefault), line("server_name", names...))
	body = append(body, lua("header_filter", "dismiss")) // The router does the same, but a snippet can answer before it.
	if r.screensFirst(s) {
		body = append(body, lua("server_rewrite", "screen"))
	}
	if s.AliasOf != "" {
		body = append(body, line("set", "$tg_server_name", s.AliasOf))
	}
	if s.Host != "" && !route.IsOneName(s.Host) && len(r.settings.Bindings) > 0 {
		// The router checks the same for the routes, but a snippet acts before it.
		body = append(body, block("if", words("$tg_owners", "!~", "^$| "+regexp.QuoteMeta(s.Source.Namespace)+" "), line("return", "404")))
	}
	body = append(body, r.clientAuth(s.ClientAuth)...)
	for _, list := range r.blocklists() {
		body = append(body, block("if", list.Args[1:], line("return", "403")))
	}
	own := r.adopt(layer(r.settings.Server, s.Directives), "")
	if s.NeedsCertificate() {
		own = onlyOverTLS(own)
	}
	body = append(body, own...)

	plain := &Profile{ID: "plain"}
	locations := map[string]directive{}
	for _, p := range append([]*Profile{plain}, s.Profiles...) {
		for _, location := range r.profile(p, s) {
			locations[strings.Join(location.Args, " ")] = location
		}
	}
	body = append(body, r.routers(s, plain)...)
	body = append(body, block("location", words("@close"), line("keepalive_timeout", "0"), lua("rewrite", "resume")))
	for _, name := range slices.Sorted(maps.Keys(locations)) {
		body = append(body, locations[name])
	}
	return block("server", nil, body...)
}

// screensFirst reports whether a snippet can act on a request before the router has screened it.
func (r *renderer) screensFirst(s *Server) bool {
	return len(r.settings.Server)+len(s.Directives) > 0 || has(r.settings.HTTP, "more_set_input_headers")
}

// onlyOverTLS does for a snippet's own locations what gate.lua does for routes.
func onlyOverTLS(list directives) directives {
	for i, d := range list {
		if d.Name == "location" && contains(d.Block, func(inner directive) bool { return inner.Name == "proxy_pass" }) {
			list[i].Block = append(directives{block("if", words("$tg_unverified"), line("return", "403"))}, onlyOverTLS(slices.Clone(d.Block))...)
		}
	}
	return list
}

// routers are the locations in which requests arrive. They check no body's length, which only the route knows.
func (r *renderer) routers(s *Server, plain *Profile) directives {
	unlimited := directives{line("client_max_body_size", "0")}
	// The commonest routes are served right there, unless the plain profile would act before the route is known.
	if s.Host == "" && r.settings.ModSecurity == nil && len(r.settings.LocationSnippet) == 0 {
		body := slices.Concat(directives{lua("rewrite", "route", "", r.screensFirst(s), true)}, layer(r.proxying(plain, nil, nil), unlimited), r.pass(plain, s))
		return directives{block("location", words("/"), body...)}
	}
	name := ""
	if s.Host != "" {
		name = s.Name()
	}
	var list directives
	for _, args := range routerPaths(s) {
		list = append(list, block("location", args, append(unlimited, lua("rewrite", "route", name, r.screensFirst(s)))...))
	}
	return list
}

func isPrefixLocation(d directive) bool {
	return d.Name == "location" && (len(d.Args) == 1 && !strings.ContainsAny(d.Args[0][:min(1, len(d.Args[0]))], "=~@") ||
		len(d.Args) == 2 && d.Args[0] == "^~")
}

func isRegexLocation(d directive) bool {
	return d.Name == "location" && len(d.Args) > 0 && strings.HasPrefix(d.Args[0], "~")
}

// routerPaths gives the router every path of the host that outranks a location of the snippet, and "/".
func routerPaths(s *Server) [][]string {
	var prefixes []string
	taken := map[string]bool{}
	for _, d := range s.Directives {
		if isPrefixLocation(d) {
			prefixes = append(prefixes, d.Args[len(d.Args)-1])
			taken[d.Args[len(d.Args)-1]] = true
		} else if d.Name == "location" {
			taken[strings.Join(d.Args, "")] = true
		}
	}
	paths := [][]string{{"/"}}
	add := func(args ...string) {
		if key := strings.Join(args, ""); !taken[key] {
			taken[key] = true
			paths = append(paths, args)
		}
	}
	hasRegex := slices.ContainsFunc(s.Directives, isRegexLocation)
	for _, p := range s.Paths {
		if hasRegex && (p.Match == route.Exact || p.Match == route.Prefix && !strings.HasSuffix(p.Path, "/")) {
			add("=", p.Path)
		}
		switch {
		case p.Match == route.Regex && len(prefixes) == 0:
		case p.Match == route.Regex:
			add("~*", bounded+"^"+p.Path)
		case p.Path == "/" || !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(p.Path+"/", prefix) }):
		case p.Match == route.Exact:
			add("=", p.Path)
		case strings.HasSuffix(p.Path, "/"):
			add(p.Path)
		default:
			add("=", p.Path)
			add(p.Path + "/")
		}
	}
	return paths
}

// addresses are those on which a port is opened.
func (r *renderer) addresses(port int) []string {
	hosts := words(cmp.Or(r.Address, "0.0.0.0"))
	if hosts[0] == "0.0.0.0" && r.IPv6 && !r.settings.Listen.NoIPv6 {
		hosts = append(hosts, "::")
	}
	for i, host := range hosts {
		hosts[i] = net.JoinHostPort(host, strconv.Itoa(port))
	}
	return hosts
}

// socketOptions may be given only once for each address.
func (r *renderer) socketOptions() []string {
	options := words("backlog=" + strconv.Itoa(cmp.Or(r.Backlog, 511)))
	// With one worker it gains nothing, and would let a second proxy take the same port unnoticed.
	if r.workers() > 1 && !r.settings.Listen.NoReusePort {
		options = append(options, "reuseport")
	}
	return options
}

func (r *renderer) listeners(isDefault bool) directives {
	var list directives
	listen := func(port int, socket string, options ...string) {
		if isDefault {
			options = append(options, "default_server")
		}
		if r.behindStream() {
			list = append(list, line("listen", append(words("unix:"+r.In(socket)), options...)...))
			return
		}
		if r.settings.Listen.ProxyProtocol {
			options = append(options, "proxy_protocol")
		}
		if isDefault {
			options = append(options, r.socketOptions()...)
		}
		for _, address := range r.addresses(port) {
			list = append(list, line("listen", append(words(address), options...)...))
		}
	}
	listen(r.HTTPPort, httpSocket)
	listen(r.HTTPSPort, httpsSocket, "ssl")
	return list
}

// clientAuth needs a real server: Lua's verify_client lets one host's certificate pass at another.
func (r *renderer) clientAuth(auth *route.ClientAuth) directives {
	if auth == nil {
		return nil
	}
	list := directives{
		line("ssl_client_certificate", r.file(auth.CA)),
		line("ssl_verify_client", auth.Verify),
		line("ssl_verify_depth", strconv.Itoa(auth.Depth)),
	}
	if auth.CRL != "" {
		list = append(list, line("ssl_crl", r.file(auth.CRL)))
	}
	if auth.ErrorPage != "" {
		list = append(list, line("error_page", "495", "496", "=", auth.ErrorPage))
	}
	if auth.MatchSubject != "" {
		list = append(list, line("set", "$tg_stranger", "0"),
			block("if", words("$ssl_client_s_dn", "!~", auth.MatchSubject), line("set", "$tg_stranger", "1")),
			block("if", words("$tg_acme"), line("set", "$tg_stranger", "0")),
			block("if", words("$tg_stranger"), line("return", "403", "client certificate unauthorized")))
	}
	return list
}

// ticketKey returns the key's bytes, or, for one that is not base64, text whose length NGINX will refuse.
func ticketKey(key route.Secret) string {
	raw, err := base64.StdEncoding.DecodeString(string(key))
	if err != nil {
		return "not base64"
	}
	return string(raw)
}
