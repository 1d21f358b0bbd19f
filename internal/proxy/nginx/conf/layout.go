// Package conf owns NGINX's configuration text. It is pure: a Plan and a Layout go in, text and files come out.
package conf

import (
	"path"
)

// The descriptors on which NGINX inherits the agent's pipes. reports.lua writes to 4, and alarm.lua to 6.
const (
	accessLogPipe = "/dev/fd/3"
	spansPipe     = "/dev/fd/5"
	auditLogPipe  = "/dev/fd/7"
	streamsPipe   = "/dev/fd/8"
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
	// NameServer is the address and port on which the agent answers for each StreamName.
	NameServer string
	// MilliCPU is what the workers have between them; zero for a core each.
	MilliCPU int64
	// OpenFiles is the most that a process may ask for; zero if that is unknown.
	OpenFiles uint64
	AsRoot    bool
	// SpanFormat is that of the lines that the agent reads.
	SpanFormat string
	// ModSecurityDefaults is the text of the recommended settings.
	ModSecurityDefaults string
}

// The names of the files in Layout.Work.
const (
	ControlSocket   = "control.sock"
	ResolverSocket  = "resolver.sock"
	KeySocket       = "key.sock"
	NotFoundSocket  = "not-found.sock"
	SettingsFile    = "settings.json"
	SnapshotFile    = "snapshot"
	CertificateFile = "default.pem"
	// TunnelsSocket opens those in TunnelsFolder.
	TunnelsSocket = TunnelsFolder + "/open"
	TunnelsFolder = "tunnels"
	// FilesFolder holds Output.Files.
	FilesFolder = "files"
	LuaFolder   = "lua"
	// StreamScript reads the hosts in StreamsFolder.
	StreamScript  = "streams.js"
	StreamsFolder = "streams"
)

// In returns the path of a file in Work.
func (l Layout) In(name ...string) string { return path.Join(l.Work, path.Join(name...)) }
