//go:build linux

package agent

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

// plan is a configuration's content, indexed to tell at once whether it can serve a host.
type plan struct {
	conf.Plan
	// servers are by host, with the shared one under "".
	servers map[string]*plannedServer
	// wide are the servers that can capture other hosts, and captured the hosts that they would.
	wide     []*conf.Server
	captured map[string]bool
}

type plannedServer struct {
	id       string
	profiles map[string]*conf.Profile
}

// profileUnit names a profile within one server, or with no server's ID, the shared one. A server's directives can make
// NGINX refuse a profile there that is sound everywhere else.
func profileUnit(serverID, profileID string) string { return serverID + "/" + profileID }

// patternUnit names the regex of a host in the shared server's list, which NGINX compiles.
func patternUnit(host string) string { return "name/" + host }

// plan holds all that the hosts need now, but for what is refused or held back. Profiles that are no longer used end here.
func (w *world) plan(heldBack map[string]bool) *plan {
	p := &plan{
		Plan:     conf.Plan{Settings: w.settings, Passthrough: map[string]*route.Passthrough{}},
		servers:  map[string]*plannedServer{"": {profiles: map[string]*conf.Profile{}}},
		captured: map[string]bool{},
	}
	left := func(id string) bool { return heldBack[id] || w.refused[id] != "" }
	for name, n := range w.needs {
		if n.passthrough != nil {
			p.Passthrough[name] = n.passthrough
		}
		into := p.servers[""]
		if n.server != nil {
			if left(n.server.ID) {
				continue
			}
			into = &plannedServer{id: n.server.ID, profiles: map[string]*conf.Profile{}}
			p.servers[name] = into
		}
		for _, profile := range n.profiles {
			if !left(n.unit(profile)) {
				into.profiles[profile.ID] = profile
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.servers)) {
		profiles := slices.SortedFunc(maps.Values(p.servers[name].profiles), func(a, b *conf.Profile) int { return cmp.Compare(a.ID, b.ID) })
		if name == "" {
			p.Shared = profiles
			continue
		}
		server := *w.needs[name].server
		server.Profiles = profiles
		p.Servers = append(p.Servers, &server)
		if name == route.AnyHost || strings.ContainsAny(name[:1], "*~") {
			p.wide = append(p.wide, &server)
		}
	}
	if len(p.wide) > 0 {
		for key := range w.records {
			if kind, name := route.SplitKey(key); kind == route.KindHost && p.wouldCapture(name) {
				p.captured[name] = true
			}
		}
		p.SharedHosts = slices.DeleteFunc(slices.Sorted(maps.Keys(p.captured)), func(host string) bool { return left(patternUnit(host)) })
	}
	return p
}

func (p *plan) wouldCapture(host string) bool {
	return host != route.AnyHost && p.servers[host] == nil && slices.ContainsFunc(p.wide, func(s *conf.Server) bool { return s.Captures(host) })
}

// serves reports whether the plan is right for a host as it is now, which may be gone.
func (p *plan) serves(w *world, host string) bool {
	exists := w.records[route.Key(route.KindHost, host)] != nil
	n := cmp.Or(w.needs[host], &needs{})
	if !reflect.DeepEqual(p.Passthrough[host], n.passthrough) || p.captured[host] != (exists && p.wouldCapture(host)) {
		return false
	}
	server, hasOwn := p.servers[host]
	switch {
	case n.server != nil && w.refused[n.server.ID] != "":
		return !hasOwn
	case n.server != nil:
		if !hasOwn || server.id != n.server.ID {
			return false
		}
	case hasOwn:
		return false
	default:
		server = p.servers[""]
	}
	return !slices.ContainsFunc(n.profiles, func(profile *conf.Profile) bool {
		return server.profiles[profile.ID] == nil && w.refused[n.unit(profile)] == ""
	})
}

// units are the IDs of what can be set aside singly. Servers come first, since profiles may use their variables.
func (p *plan) units() []string {
	var servers, rest []string
	for _, server := range p.servers {
		if server.id != "" {
			servers = append(servers, server.id)
		}
		for id := range server.profiles {
			rest = append(rest, profileUnit(server.id, id))
		}
	}
	for _, host := range p.SharedHosts {
		if strings.HasPrefix(host, "~") {
			rest = append(rest, patternUnit(host))
		}
	}
	slices.Sort(servers)
	slices.Sort(rest)
	return append(servers, rest...)
}
