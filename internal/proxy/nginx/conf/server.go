package conf

import (
	"cmp"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// Server is the NGINX server of one host, or with no Host the one that the others of a table share.
type Server struct {
	route.Server
	Host, Table, AliasOf string
	// Paths are the host's own, where they have to compete with the locations of its snippet.
	Paths []route.Written
	// These ask for those locations, which cost too much to be in each of a thousand servers.
	ErrorPages, Mirrors, SignIn bool
	Repeats                     bool `json:",omitzero"`
	// ID follows from the content.
	ID string `json:"-"`
}

func serverOf(h *route.Host) *Server {
	if h.Server == nil {
		return nil
	}
	s := &Server{Server: *h.Server, Host: h.Name, Table: h.Table, AliasOf: h.AliasOf}
	competes := slices.ContainsFunc(s.Snippet, isPrefixLocation) || slices.ContainsFunc(s.Snippet, isRegexLocation)
	denies := route.Denials(s.Snippet) != nil
	for _, r := range h.Rules {
		s.ErrorPages, s.Mirrors = s.ErrorPages || r.ErrorPages != nil, s.Mirrors || r.Mirror != nil
		s.SignIn, s.Repeats = s.SignIn || r.ExternalAuth != nil, s.Repeats || r.Repeat != nil
		switch {
		case !competes || r.IsImplied():
		case denies && r.Written != nil:
			s.Paths = append(s.Paths, *r.Written) // As a regex it would outrank every plain location that denies.
		default:
			s.Paths = append(s.Paths, route.Written{Path: r.Path, Type: r.Type})
		}
	}
	// Only the source's namespace is rendered, so a route takes an Ingress's place with no reload.
	rendered := *s
	rendered.Source = route.Ref{Namespace: s.Source.Namespace}
	s.ID = "s" + digest(&rendered)
	return s
}

// Name tells the router which server a request came through. It outlasts changes to the server, and is empty for a shared one.
func (s *Server) Name() string {
	if s.Host == "" {
		return ""
	}
	return "s" + digest(route.InTable(s.Table, s.Host))
}

// isWide reports whether NGINX may give the server the requests of narrower hosts, which it does not know. Lua hands those
// to the shared server, in the first phase that it has.
func (s *Server) isWide() bool { return s.Host != "" && !route.IsOneName(s.Host) }

// beforeLua finds the directives that act on a connection or a request before that phase.
var beforeLua = regexp.MustCompile(`^(ssl_.*|http2.*|.*client_header_.*|.*real_ip.*|ignore_invalid_headers|underscores_in_headers|merge_slashes|error_page)$`)

// isGreedy reports whether a wide server would leave its mark on another host's request even so.
func (s *Server) isGreedy() bool {
	return s.isWide() && (s.Ciphers != "" || s.PreferCiphers != nil || slices.ContainsFunc(s.Snippet, func(d directive) bool { return beforeLua.MatchString(d.Name) }))
}

func (s *Server) mayTake(name string) bool {
	if domain, ok := strings.CutPrefix(route.AsWritten(s.Host), route.OneLabel); ok {
		return strings.HasSuffix(name, "."+domain)
	}
	return true
}

// matchLimit allows some milliseconds of backtracking. An ordinary pattern takes a few steps for each byte of a path.
const matchLimit = "200000"

// bounded goes before a tenant's regex that NGINX itself matches.
const bounded = "(*LIMIT_MATCH=" + matchLimit + ")"

// servers are written in the router's order of hosts. Every wildcard is a regex to NGINX, which takes the first that matches.
func (r *renderer) servers() directives {
	var list directives
	tables := slices.Sorted(maps.Keys(r.plan.shared))
	own := slices.SortedFunc(maps.Values(r.plan.own), func(a, b *plannedServer) int {
		return cmp.Or(route.CompareHosts(a.Host, b.Host), cmp.Compare(a.Table, b.Table))
	})
	for _, s := range own {
		name := s.Host
		if s.isWide() && name != route.AnyHost {
			name = "~" + bounded + route.HostPattern(name)
		}
		// The shared servers and the private ones come last.
		fromEnd := len(tables) - slices.Index(tables, s.Table) + privateServers
		list = append(list, r.server(s, s.Host == route.AnyHost, words(name), fromEnd))
	}
	for _, table := range tables {
		shared := r.plan.shared[table]
		isDefault := r.plan.own[route.InTable(table, route.AnyHost)] == nil
		names := append(words("_shared"), slices.Sorted(maps.Keys(shared.listed))...)
		// NGINX responds with 421 to a Host that differs from the handshake's name only if that name matched a server.
		asksAlone := func(s *plannedServer) bool {
			return s.Table == table && s.ClientAuth != nil && r.portAuth(s.Server) == nil
		}
		if isDefault && slices.ContainsFunc(own, asksAlone) {
			names = append(names, "~^")
		}
		list = append(list, r.server(shared, isDefault, names, 0))
	}
	return list
}

// server is told where its table's shared server stands, counted from the end of all.
func (r *renderer) server(planned *plannedServer, isDefault bool, names []string, sharedFromEnd int) directive {
	s := planned.Server
	body := append(r.listeners(s.Table, isDefault), line("server_name", names...))
	portAuth := r.portAuth(s)
	switch {
	case portAuth != nil && admitsAll(portAuth):
		body = append(body, lua("ssl_certificate", "certificate", s.Table, true, portAuth.Depth))
	case portAuth != nil:
		body = append(body, lua("ssl_certificate", "certificate", s.Table, true))
	case s.Table != "":
		body = append(body, lua("ssl_certificate", "certificate", s.Table))
	}
	if s.isWide() {
		body = append(body, lua("server_rewrite", "enter_wide", s.Table, s.NeedsCertificate(), sharedFromEnd, r.screensFirst(&Server{})))
	} else if r.screensFirst(s) {
		body = append(body, lua("server_rewrite", "screen", s.Table))
	}
	if s.AliasOf != "" {
		body = append(body, line("set", "$tg_server_name", s.AliasOf))
	}
	if s.isWide() && len(r.settings.Bindings) > 0 {
		// The router checks the same for the routes, but a snippet acts before it.
		body = append(body, block("if", words("$tg_owners", "!~", "^$| "+regexp.QuoteMeta(s.Source.Namespace)+" "), line("return", "404")))
	}
	if portAuth == nil {
		body = append(body, r.clientAuth(s)...)
	}
	for _, list := range r.blocklists() {
		body = append(body, block("if", list.Args[1:], line("return", "403")))
	}
	ciphers := ifSet("ssl_prefer_server_ciphers", s.PreferCiphers, onOff)
	if s.Ciphers != "" {
		ciphers = append(ciphers, line("ssl_ciphers", s.Ciphers))
	}
	own := r.adopt(layer(r.settings.Server, ciphers, s.Snippet), "")
	for i, d := range own {
		// NGINX would give a port that the fleet's snippet opens in every server to the first, which may be one host's.
		if d.Name == "listen" && isDefault && s.Table == "" && !slices.Contains(d.Args, "default_server") {
			own[i].Args = append(slices.Clone(d.Args), "default_server")
		}
	}
	if s.NeedsCertificate() {
		own = onlyOverTLS(own)
	}
	if portAuth != nil {
		own = r.withPortAuth(s, portAuth, own)
	}
	body = append(body, r.withoutCachedAuth(own, planned)...)

	plain := &Profile{ID: "plain"}
	locations := map[string]directive{}
	for _, p := range slices.AppendSeq([]*Profile{plain}, maps.Values(planned.profiles)) {
		for _, location := range r.profile(p, s) {
			locations[strings.Join(location.Args, " ")] = location
		}
	}
	body = append(body, r.routers(s, plain)...)
	body = append(body, r.helpers(s)...)
	for _, name := range slices.Sorted(maps.Keys(locations)) {
		body = append(body, locations[name])
	}
	return block("server", nil, body...)
}

// screensFirst reports whether a snippet can act on a request before the router has screened it.
func (r *renderer) screensFirst(s *Server) bool {
	return s.isWide() || len(r.settings.Server)+len(s.Snippet) > 0 || has(r.settings.HTTP, "more_set_input_headers")
}

// onlyOverTLS does for a snippet's own locations what access.lua does for rules.
func onlyOverTLS(list directives) directives {
	for i, d := range list {
		if d.Name == "location" && contains(d.Block, isPass) {
			list[i].Block = append(directives{block("if", words("$tg_unverified"), line("return", "403"))}, onlyOverTLS(slices.Clone(d.Block))...)
		}
	}
	return list
}

// withoutCachedAuth keeps the locations that auth_request asks from inheriting a cache, which would admit every client after the first.
func (r *renderer) withoutCachedAuth(own directives, planned *plannedServer) directives {
	if !has(r.settings.HTTP, "proxy_cache_path") {
		return own
	}
	all := slices.Concat(r.settings.HTTP, own, r.settings.LocationSnippet)
	for _, p := range planned.profiles {
		all = append(all, p.Snippet...)
	}
	var guard func(list directives) directives
	guard = func(list directives) directives {
		return replace(list, func(d directive) bool { return d.Name == "location" && len(d.Args) > 0 }, func(location directive) directives {
			path := strings.TrimPrefix(location.Args[len(location.Args)-1], "=")
			location.Block = guard(location.Block)
			if contains(all, func(d directive) bool {
				return d.Name == "auth_request" && strings.Split(strings.Join(d.Args, ""), "?")[0] == path
			}) {
				location.Block = layer(directives{line("proxy_cache", "off")}, location.Block)
			}
			return directives{location}
		})
	}
	return guard(own)
}

// clientAuth needs a real server: Lua's verify_client lets one host's certificate pass at another.
func (r *renderer) clientAuth(s *Server) directives {
	auth := s.ClientAuth
	if auth == nil {
		return nil
	}
	verify := auth.Verify
	if s.isWide() && s.NeedsCertificate() {
		verify = "optional" // Lua demands it, once it knows that the request is this host's.
	}
	authority := r.In(CertificateFile) // It has signed nothing, and stands in for a Secret that `check` was not given.
	if auth.CA != "" {
		authority = r.file(auth.CA)
	}
	list := directives{
		line("ssl_client_certificate", authority),
		line("ssl_verify_client", verify),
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

// ticketKey returns the key's bytes, or, for one that is not base64, text whose length NGINX will reject.
func ticketKey(key route.Secret) string {
	raw, err := base64.StdEncoding.DecodeString(string(key))
	if err != nil {
		return "not base64"
	}
	return string(raw)
}
