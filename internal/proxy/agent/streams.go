//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"io/fs"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/proxy/resolver"
	"tidegate.dev/tidegate/internal/proxy/tunnel"
	"tidegate.dev/tidegate/internal/route"
)

// streamKeysFolder holds the certificates with which streams end TLS.
const streamKeysFolder = "stream-keys"

// streams are the hosts that streams.js reads from files: those with a Stream, and all of a TLS listener's table. Its lock
// comes after the agent's and the lane's.
type streams struct {
	mu    sync.Mutex
	hosts map[string]*streamHost
	// tables are those of the TLS listeners.
	tables             map[string]bool
	defaultCertificate string
	// readers has the IDs of the hosts whose files were made from a record of the lane, by its key.
	readers map[string]map[string]bool
	// stale are the hosts whose files have yet to be written or removed.
	stale map[string]bool
	// tunnels are by their sockets.
	tunnels map[string]net.Listener
	// unused are the keys' files and the sockets that no host had at the last look.
	unused map[string]bool

	// These two are set before NGINX starts, and need no lock.
	roots tunnel.Roots
	names *resolver.Resolver
}

type streamHost struct {
	route *route.StreamRoute
	tls   *route.HostTLS
	// written is its file's content, and files are the others that this names.
	written []byte
	files   []string
}

// takeStreams comes before a reload, so that a new listener finds its hosts. It needs the agent's lock.
func (a *Agent) takeStreams(u *update) error {
	s, d := &a.streams, a.desired
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := maps.Clone(u.hosts)
	if u.settings {
		listeners := d.settings.Listeners
		if running := a.running.Load(); running != nil {
			listeners = slices.Concat(listeners, running.plan.Settings.Listeners) // NGINX may refuse the new ones.
		}
		before := s.tables
		s.tables, s.defaultCertificate = map[string]bool{}, d.settings.DefaultCertificate
		for _, l := range listeners {
			if l.Protocol == route.ListenTLS {
				s.tables[l.Table] = true
			}
		}
		for id, h := range d.hosts {
			if table, _ := route.SplitID(id); changed[id] == nil && (s.hosts[id] != nil || s.tables[table] != before[table]) {
				changed[id], _ = decodeHost(id, h.data) // An error was noted when the record came.
			}
		}
	}
	for id := range u.gone {
		s.remove(id)
	}
	for id, h := range changed {
		if s.remove(id); h.Stream != nil || s.tables[h.Table] {
			s.hosts[id], s.stale[id] = &streamHost{route: h.Stream, tls: h.TLS}, true
		}
	}
	if len(s.stale) > 0 {
		sources := map[route.Ref]bool{}
		for _, h := range s.hosts {
			if h.route != nil {
				sources[h.route.Source] = true
			}
		}
		a.metrics.SetStreamRoutes(sources)
	}
	return a.writeStreams()
}

func (s *streams) remove(id string) {
	if s.hosts[id] != nil {
		delete(s.hosts, id)
		s.stale[id] = true
	}
}

// refreshStreams writes the files that depend on some records of the lane, and those that could not be written before.
func (a *Agent) refreshStreams(keys ...string) {
	s := &a.streams
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		maps.Copy(s.stale, s.readers[key])
		delete(s.readers, key)
	}
	if err := a.writeStreams(); err != nil {
		a.log.Error("could not write the file of a TCP, UDP or TLS route", "error", err)
	}
}

func (a *Agent) writeStreams() (first error) {
	for id := range a.streams.stale {
		if err := a.writeStream(id); err != nil {
			first = cmp.Or(first, err)
		} else {
			delete(a.streams.stale, id)
		}
	}
	return first
}

func (a *Agent) writeStream(id string) error {
	h, file := a.streams.hosts[id], a.program.Layout.In(conf.StreamsFolder, nginx.StreamFile(id))
	if h == nil {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	var targets []nginx.StreamTarget
	var certificates []nginx.StreamCertificate
	var files []string
	if h.route != nil {
		for _, share := range h.route.Backends {
			a.streams.reads(id, route.KindBackend, share.Backend)
			plain := a.streamTargets(share)
			if share.TLS == nil || plain[0].Address == "" {
				targets = append(targets, plain...)
				continue
			}
			socket, err := a.streamTunnel(share)
			if err != nil {
				return err
			}
			target := nginx.StreamTarget{Weight: float64(share.Weight)}
			if socket != "" {
				target.Address, files = "unix:"+socket, append(files, socket)
			}
			targets = append(targets, target)
		}
		if h.route.Terminate {
			var err error
			if certificates, err = a.streamCertificates(id, cmp.Or(h.tls, &route.HostTLS{})); err != nil {
				return err
			}
		}
	}
	for _, certificate := range certificates {
		files = append(files, certificate.File)
	}
	record := nginx.StreamRecord(h.route, targets, certificates)
	if bytes.Equal(record, h.written) {
		return nil
	}
	if err := writeWhole(file, record); err != nil {
		return err
	}
	h.written, h.files = record, files
	return nil
}

func (s *streams) reads(id string, kind route.Kind, name string) {
	key := route.Key(kind, name)
	if s.readers[key] == nil {
		s.readers[key] = map[string]bool{}
	}
	s.readers[key][id] = true
}

// streamTargets divides a share among the ports of its endpoints. NGINX tries a second address only if a name has given it
// both, and a name has no port.
func (a *Agent) streamTargets(share route.StreamBackend) (targets []nginx.StreamTarget) {
	backend, weight := cmp.Or(a.lane.backend(share.Backend), &route.Backend{}), float64(share.Weight)
	endpoints := a.options.Place.Reachable(backend)
	if backend.External != nil {
		endpoints = []route.Endpoint{*backend.External}
	}
	if len(endpoints) == 0 {
		return []nginx.StreamTarget{{Weight: weight}}
	}
	counts := map[int]int{}
	for _, endpoint := range endpoints {
		counts[endpoint.Port]++
	}
	for _, port := range slices.Sorted(maps.Keys(counts)) {
		name := conf.StreamName(share.Backend, port)
		if len(endpoints) == 1 && backend.External == nil {
			name = endpoints[0].Address
		}
		targets = append(targets, nginx.StreamTarget{
			Address: net.JoinHostPort(name, strconv.Itoa(port)), Weight: weight * float64(counts[port]) / float64(len(endpoints)),
		})
	}
	return targets
}

// streamCertificates starts with the one for the names that none covers.
func (a *Agent) streamCertificates(id string, of *route.HostTLS) (list []nginx.StreamCertificate, err error) {
	add := func(name string) bool {
		a.streams.reads(id, route.KindCertificate, name)
		record := a.lane.certificate(name)
		if record == nil {
			return false
		}
		pair, invalid := tls.X509KeyPair([]byte(record.Chain), []byte(record.Key))
		if invalid != nil {
			return false
		}
		content := record.Chain + "\n" + string(record.Key)
		certificate := nginx.StreamCertificate{
			File: a.program.Layout.In(streamKeysFolder, route.Digest(content)), Type: pair.Leaf.PublicKeyAlgorithm.String(),
			Names: strings.Split(strings.ToLower(strings.Join(pair.Leaf.DNSNames, " ")), " "),
		}
		list, err = append(list, certificate), cmp.Or(err, writeOnce(certificate.File, func() []byte { return []byte(content) }))
		return true
	}
	if !add(of.Certificate) && !add(a.streams.defaultCertificate) {
		list = append(list, nginx.StreamCertificate{File: a.program.Layout.In(conf.CertificateFile), Names: []string{}})
	}
	for _, name := range of.Others {
		add(name)
	}
	return list, err
}

// tidyStreams removes a key's file or a tunnel at the second call that finds it unused, since a handshake may be on its way.
func (a *Agent) tidyStreams() {
	s := &a.streams
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.readers, func(_ string, ids map[string]bool) bool {
		maps.DeleteFunc(ids, func(id string, _ bool) bool { return s.hosts[id] == nil })
		return len(ids) == 0
	})
	used, before := map[string]bool{}, s.unused
	for _, h := range s.hosts {
		for _, file := range h.files {
			used[file] = true
		}
	}
	s.unused = map[string]bool{}
	keep := func(file string) bool {
		s.unused[file] = !used[file]
		return used[file] || !before[file]
	}
	s.closeTunnels(keep)
	pruneFiles(a.program.Layout.In(streamKeysFolder), func(name string) bool { return keep(a.program.Layout.In(streamKeysFolder, name)) })
}
