// Package conf owns NGINX's configuration text. It is pure: a Plan and a Layout go in, text and files come out.
package conf

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"path"
	"slices"

	"tidegate.dev/tidegate/internal/route"
)

// The descriptors on which NGINX inherits the agent's pipes.
const (
	accessLogPipe = "/dev/fd/3"
	requestsPipe  = "/dev/fd/4"
	spansPipe     = "/dev/fd/5"
)

// Layout is what the machine decides, as against the fleet.
type Layout struct {
	// Root is NGINX's root file system, and Libraries the folder of its shared libraries.
	Root, Libraries string
	// Work holds configuration, keys and sockets. Temp holds bodies and caches.
	Work, Temp string
	// Address is where traffic is taken; empty for every address.
	Address             string
	HTTPPort, HTTPSPort int
	IPv6                bool
	Workers, Backlog    int
	// OpenFiles is the most that a process may ask for; zero if that is unknown.
	OpenFiles uint64
	AsRoot    bool
	// RequestFormat and SpanFormat are the lines that the agent reads.
	RequestFormat, SpanFormat string
	// ModSecurityDefaults is the text of the recommended settings.
	ModSecurityDefaults string
}

// The names of the files in Layout.Work.
const (
	ControlSocket   = "control.sock"
	ResolverSocket  = "resolver.sock"
	NotFoundSocket  = "not-found.sock"
	SettingsFile    = "settings.json"
	SnapshotFile    = "snapshot"
	CertificateFile = "default.pem"
	// FilesFolder holds Output.Files.
	FilesFolder = "files"
	LuaFolder   = "lua"
)

// In returns the path of a file in Work.
func (l Layout) In(name ...string) string { return path.Join(l.Work, path.Join(name...)) }

// Plan is all that one configuration holds.
type Plan struct {
	Settings *route.Settings
	// Shared are the profiles of the server that takes every host without one of its own.
	Shared []*Profile
	// SharedHosts are those of its hosts that one of Servers would otherwise capture; see Server.Captures.
	SharedHosts []string
	Servers     []*Server
	// Passthrough is by host.
	Passthrough map[string]*route.Passthrough
	// DictionaryBytes is the size of the records' shared memory. A new size gives a new, empty dictionary.
	DictionaryBytes int
}

// Profile is one named location.
type Profile struct {
	route.Profile
	// SignIn turns a 401 into the route's redirect.
	SignIn bool `json:"signIn,omitzero"`
	// ID follows from the content.
	ID string `json:"-"`
}

// ProfileOf returns the profile that a route needs, or nil if the plain one will do.
func ProfileOf(r *route.Route) *Profile {
	if r.Profile == nil {
		return nil
	}
	p := &Profile{Profile: *r.Profile, SignIn: r.ExternalAuth != nil && len(r.ExternalAuth.SignIn) > 0}
	if r.Target == nil {
		p.Protocol, p.BackendTLS = "", nil // The built-in 404 speaks plain HTTP.
	}
	p.ID = "p" + digest(p)
	return p
}

// Location is the name by which the router enters the profile.
func (p *Profile) Location() string { return "@" + p.ID }

// Server is the NGINX server of one host.
type Server struct {
	route.Server
	Host, AliasOf string
	// Paths are the host's own, where they have to compete with the locations of its snippet.
	Paths    []route.Written
	Profiles []*Profile `json:"-"`
	// ID follows from the content, without Profiles.
	ID string `json:"-"`
}

// ServerOf returns the server that a host needs, with no Profiles yet, or nil if the shared one will do.
func ServerOf(h *route.Host) *Server {
	if h.Server == nil {
		return nil
	}
	s := &Server{Server: *h.Server, Host: h.Name, AliasOf: h.AliasOf}
	if slices.ContainsFunc(s.Directives, isPrefixLocation) || slices.ContainsFunc(s.Directives, isRegexLocation) {
		denies := route.Denials(s.Directives) != nil
		for _, r := range h.Routes {
			if denies && r.Written != nil {
				s.Paths = append(s.Paths, *r.Written) // As a regex it would outrank every plain location that denies.
			} else {
				s.Paths = append(s.Paths, route.Written{Path: r.Path, Match: r.Match})
			}
		}
	}
	s.ID = "s" + digest(s)
	return s
}

// Name tells the router which server a request came through. It outlasts changes to the server.
func (s *Server) Name() string { return "s" + digest(s.Host) }

// digest has 96 bits, so that no tenant can make a profile that stands in for another's.
func digest(value any) string {
	data, _ := json.Marshal(value) // The model's types always encode.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}
