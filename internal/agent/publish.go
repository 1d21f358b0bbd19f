//go:build linux

package agent

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/nginx"
	"tidegate.dev/tidegate/internal/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

// publisher turns the world's records into changes for the dictionary.
type publisher struct {
	*world
	layout     conf.Layout
	generation int
	// overlap means that the running workers cannot serve these hosts, and keep the previous records until a reload.
	overlap bool
	changes nginx.Changes
}

func (p *publisher) put(key string, data []byte, keepPrevious bool) {
	r := p.records[key]
	previous := r.id
	p.lastID++
	r.id = p.lastID
	p.changes.Put(r.id, key, data)
	switch {
	case previous == 0:
	case keepPrevious:
		p.retiring[1] = append(p.retiring[1], previous)
	default:
		p.changes.Drop(previous)
	}
}

func (p *publisher) other(key string) { p.put(key, p.records[key].data, false) }

// host publishes a host, which it decodes anew if decoded is nil. What NGINX has refused of it is closed.
func (p *publisher) host(name string, decoded *decodedHost) error {
	key := route.Key(route.KindHost, name)
	if decoded == nil {
		host, refusals := decodeHost(name, p.records[key].data)
		decoded = &decodedHost{host, refusals}
	}
	host, refusals := *decoded.Host, slices.Clone(decoded.refusals)
	host.Routes = slices.Clone(host.Routes)
	var at nginx.Placement
	series := p.metrics.SetHost(&host)
	if n := p.needs[name]; n != nil && n.server != nil {
		at.Server = n.server.Name()
		if reason := p.refused[n.server.ID]; reason != "" {
			refusals = append(refusals, route.Refusal{Key: key, Source: n.server.Source, Reason: reason})
			at.Server, host.Refuse, host.Routes = "", http.StatusServiceUnavailable, nil
		}
	}
	if reason := p.refused[patternUnit(name)]; reason != "" {
		refusal := route.Refusal{Key: key, Reason: reason}
		if len(host.Routes) > 0 {
			refusal.Source = host.Routes[0].Source
		}
		refusals = append(refusals, refusal)
	}
	for i := range host.Routes {
		r, place := &host.Routes[i], nginx.RoutePlacement{Series: series[i]}
		if profile := conf.ProfileOf(r); profile != nil {
			place.Location = profile.Location()
			if reason := p.refused[p.needs[name].unit(profile)]; reason != "" {
				if refusal := (route.Refusal{Key: key, Source: r.Source, Reason: reason}); !slices.Contains(refusals, refusal) {
					refusals = append(refusals, refusal)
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
	if p.refusals[key] = refusals; len(refusals) == 0 {
		delete(p.refusals, key)
	}
	old := p.records[key]
	next := p.succeed(old, at)
	at.Generation, at.Previous = next.generation, next.previous
	data, err := nginx.HostRecord(&host, at)
	if err == nil {
		old.placed = next
		p.put(key, data, next.previous == old.id)
	}
	return err
}

// placed says which workers can serve a host's record, and where the others step back to.
type placed struct {
	generation int
	previous   uint64
	// uses names its server and locations.
	uses string
}

// succeed places the record that replaces old. Old stays only if some workers can serve it and perhaps not the new one,
// so a host keeps at most one record for each generation.
func (p *publisher) succeed(old *record, at nginx.Placement) placed {
	var locations []string
	for _, r := range at.Routes {
		locations = append(locations, r.Location)
	}
	slices.Sort(locations)
	uses := at.Server + strings.Join(slices.Compact(locations), "")
	if old.id != 0 && !p.overlap && (uses == old.placed.uses || old.placed.generation == p.generation) {
		return placed{old.placed.generation, old.placed.previous, uses}
	}
	return placed{p.generation, old.id, uses}
}

// everything fills an empty dictionary.
func (p *publisher) everything(decoded map[string]*decodedHost) error {
	p.retiring = [2][]uint64{}
	for key, r := range p.records {
		r.id = 0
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
				changes.Drop(r.id)
			}
		}
	}
	return &changes
}

// tidy forgets what no host uses any more. Records and password files go only at the second call that finds them
// unused, since requests may be on their way.
func (w *world) tidy(layout conf.Layout) *nginx.Changes {
	var changes nginx.Changes
	for _, id := range w.retiring[0] {
		changes.Drop(id)
	}
	w.retiring = [2][]uint64{w.retiring[1]}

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
