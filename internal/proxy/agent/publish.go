//go:build linux

package agent

import (
	"maps"
	"net/http"
	"slices"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

// publisher turns the world's records into changes for the dictionary.
type publisher struct {
	*world
	layout  conf.Layout
	elders  []elder
	changes nginx.Changes
}

func (p *publisher) put(key string, r *record, data []byte, standIns map[int]uint64) {
	p.lastID++
	p.changes.Put(p.lastID, key, data)
	p.changes.Drop(r.release(p.lastID, standIns)...)
}

func (p *publisher) other(key string) { p.put(key, p.records[key], p.records[key].data, nil) }

// host publishes a host, which it decodes anew if decoded is nil. What NGINX has refused of it is closed.
func (p *publisher) host(name string, decoded *decodedHost) error {
	key := route.Key(route.KindHost, name)
	if decoded == nil {
		host, rejections := decodeHost(name, p.records[key].data)
		decoded = &decodedHost{host, rejections}
	}
	host, rejections := *decoded.Host, slices.Clone(decoded.rejections)
	host.Routes = slices.Clone(host.Routes)
	at := nginx.Placement{StandIns: p.standIns(name, p.records[key], p.elders)}
	at.Outdated = p.noteGuards(p.records[key], host.GuardDigest(), at.StandIns)
	series := p.metrics.SetHost(&host)
	if n := p.needs[name]; n != nil && n.server != nil {
		at.Server = n.server.Name()
		if reason := p.refused[n.server.ID]; reason != "" {
			rejections = append(rejections, route.Rejection{Key: key, Source: n.server.Source, Reason: reason})
			at.Server, host.Refuse, host.Routes = "", http.StatusServiceUnavailable, nil
		}
	}
	if reason := p.refused[patternUnit(name)]; reason != "" {
		rejection := route.Rejection{Key: key, Reason: reason}
		if len(host.Routes) > 0 {
			rejection.Source = host.Routes[0].Source
		}
		rejections = append(rejections, rejection)
	}
	for i := range host.Routes {
		r, place := &host.Routes[i], nginx.RoutePlacement{Series: series[i]}
		if profile := conf.ProfileOf(r); profile != nil {
			place.Location = profile.Location()
			if reason := p.refused[p.needs[name].unit(profile)]; reason != "" {
				if rejection := (route.Rejection{Key: key, Source: r.Source, Reason: reason}); !slices.Contains(rejections, rejection) {
					rejections = append(rejections, rejection)
				}
				*r, place.Location = closed(r), ""
			}
		}
		if file := usersFile(r); file != "" {
			place.UsersFile = p.layout.In(usersFolder, file)
			if err := writeFiles(p.layout.In(usersFolder), map[string][]byte{file: []byte(r.BasicAuth.Users)}); err != nil {
				return err
			}
		}
		at.Routes = append(at.Routes, place)
	}
	if p.rejections[key] = rejections; len(rejections) == 0 {
		delete(p.rejections, key)
	}
	data, err := nginx.HostRecord(&host, at)
	if err == nil {
		p.put(key, p.records[key], data, at.StandIns)
	}
	return err
}

// withdraw hides deleted hosts from the coming workers, which lack their locations and servers. The running workers keep
// those that they cannot do without, until the removals that follow the reload.
func (p *publisher) withdraw(gone map[string]*record) {
	for key, r := range gone {
		if kind, name := route.SplitKey(key); kind == route.KindHost {
			standIns := p.standIns(name, r, p.elders)
			p.put(key, r, nginx.GoneRecord(standIns), standIns)
		}
	}
}

// everything fills an empty dictionary.
func (p *publisher) everything(decoded map[string]*decodedHost) error {
	for key, r := range p.records {
		r.id, r.standIns = 0, nil
		if kind, name := route.SplitKey(key); kind != route.KindHost {
			p.other(key)
		} else if err := p.host(name, decoded[name]); err != nil {
			return err
		}
	}
	return nil
}

// removals unlinks hosts before what they used.
func removals(gone map[string]*record) *nginx.Changes {
	var changes nginx.Changes
	for _, hosts := range []bool{true, false} {
		for key, r := range gone {
			if kind, _ := route.SplitKey(key); (kind == route.KindHost) == hosts {
				changes.Unlink(key)
				changes.Drop(r.release(0, nil)...)
			}
		}
	}
	return &changes
}

// tidy forgets what no host uses any more. Password files go only at the second call that finds them unused, since
// requests may be on their way.
func (w *world) tidy(layout conf.Layout, elders []elder) *nginx.Changes {
	var changes nginx.Changes
	changes.Drop(w.releaseStandIns(elders)...)

	used := map[string]bool{}
	for _, n := range w.needs {
		for _, profile := range n.profiles {
			used[profile.ID], used[n.unit(profile)] = true, true
		}
		for _, file := range n.users {
			used[file] = true
		}
		if n.server != nil {
			used[n.server.ID] = true
		}
	}
	for name := range w.patterns {
		used[patternUnit(name)] = true
	}
	maps.DeleteFunc(w.profiles, func(id string, _ *conf.Profile) bool { return !used[id] })
	maps.DeleteFunc(w.refused, func(id, _ string) bool { return !used[id] })
	w.regexes.tidy()
	before := w.unusedUsers
	w.unusedUsers = map[string]bool{}
	pruneFiles(layout.In(usersFolder), func(file string) bool {
		w.unusedUsers[file] = !used[file]
		return used[file] || !before[file]
	})
	return &changes
}
