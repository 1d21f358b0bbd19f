//go:build linux

package agent

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

// previousLife is how long a replaced record stays for draining workers. It covers a slow reload and the usual time for which a
// connection may be idle. A request that finds it gone is asked to come again.
const previousLife = stepTimeout + 3*time.Minute

// publisher turns hosts into changes for the dictionary.
type publisher struct {
	*Agent
	changes nginx.Changes
	// generation is the one that will serve the hosts, and oldest the number of the earliest that still has workers.
	generation *generation
	oldest     int
}

// previous is a record that draining workers may still go by. Without these, a keep-alive client of a host whose snippet
// has changed would get a 307 in place of its response.
type previous struct {
	id    uint64
	until time.Time
	// gone is the ID of a deleted host, if this is the record that says so.
	gone string
}

// put replaces a host's record with one that the generations from since on can serve.
func (p *publisher) put(id string, h *host, since int, encode func(nginx.Version) []byte) {
	replaced := h.id
	switch {
	case since <= p.oldest:
		h.version = nginx.Version{}
	case since != h.version.Since:
		h.version, replaced = nginx.Version{Since: since, Previous: h.id}, 0
		p.previous = append(p.previous, previous{id: h.id, until: time.Now().Add(previousLife)})
	}
	h.id = p.lastID.Add(1)
	p.changes.Put(h.id, route.Key(route.KindHost, id), encode(h.version))
	p.changes.Drop(replaced)
}

// host publishes a host, which it decodes again if decoded is nil. What NGINX has rejected of it is closed.
func (p *publisher) host(id string, decoded *route.Host) error {
	d, key := p.desired, route.Key(route.KindHost, id)
	if decoded == nil {
		decoded, _ = decodeHost(id, d.hosts[id].data) // An error was noted when the record came.
	}
	h, needs := *decoded, d.needs[id]
	h.Rules = slices.Clone(h.Rules)
	rejections := slices.DeleteFunc(d.rejections[key], func(r route.Rejection) bool { return r.Source != route.Ref{} })
	var at nginx.Placement
	record := d.hosts[id]
	since := record.notBefore
	if needs != nil && needs.Server != nil {
		at.Server, since = needs.Server.Name(), max(since, p.generation.loadedSince[needs.Server.ID])
		if reason := d.rejected[needs.Server.ID]; reason != "" {
			rejections = append(rejections, route.Rejection{Key: key, Source: needs.Server.Source, Reason: reason})
			at.Server, h.Rules = "", route.Closed(h.Name, needs.Server.Source, http.StatusServiceUnavailable).Rules
		}
	}
	for i, series := range p.metrics.SetBackends(&h) {
		r := &h.Rules[i]
		if reason := d.reasonAgainst(r, needs); reason != "" {
			if rejection := (route.Rejection{Key: key, Source: r.Source, Reason: reason}); !slices.Contains(rejections, rejection) {
				rejections = append(rejections, rejection)
			}
			*r = route.Rule{Source: r.Source, Match: r.Match, Guards: route.Guards{GuardIDs: r.GuardIDs}, Respond: &route.Response{Status: http.StatusServiceUnavailable}}
		}
		placed := nginx.RulePlacement{Series: series, Profiles: conf.ProfilesOf(r)}
		for _, profile := range placed.Profiles {
			if profile != nil {
				since = max(since, p.generation.loadedSince[needs.Unit(profile)])
			}
		}
		if file := usersFile(r); file != "" {
			placed.UsersFile = p.program.Layout.In(usersFolder, file)
			if err := writeOnce(placed.UsersFile, func() []byte { return nginx.UsersFile(r.BasicAuth.Users) }); err != nil {
				return err
			}
		}
		at.Rules = append(at.Rules, placed)
	}
	if d.rejections[key] = rejections; len(rejections) == 0 {
		delete(d.rejections, key)
	}
	guards := h.GuardDigest()
	p.newGuards, record.guards = p.newGuards || guards != "" && guards != record.guards, guards
	p.put(id, record, since, func(version nginx.Version) []byte {
		at.Version = version
		return nginx.HostRecord(&h, at)
	})
	return nil
}

// reasonAgainst says why a rule cannot be served, or is empty.
func (d *desired) reasonAgainst(r *route.Rule, needs *conf.Needs) string {
	if needs == nil {
		return ""
	}
	for _, profile := range conf.ProfilesOf(r) {
		if profile != nil && d.isRejected(needs.Unit(profile)) {
			return d.rejected[needs.Unit(profile)]
		}
	}
	return ""
}

// withdraw hides a deleted host from the coming workers, which lack its locations and its server. The others keep it.
func (p *publisher) withdraw(id string, h *host) {
	p.put(id, h, p.generation.number, nginx.GoneRecord)
	p.previous = append(p.previous, previous{id: h.id, until: time.Now().Add(previousLife), gone: id})
}

func (p *publisher) list(table string) {
	data, _ := json.Marshal(append([]string{}, p.desired.regexHosts[table]...)) // Strings always encode.
	replaced := p.lists[table]
	p.lists[table] = p.lastID.Add(1)
	p.changes.Put(p.lists[table], nginx.RegexHostsKey(table), data)
	p.changes.Drop(replaced)
}

// snapshot fills an empty dictionary. It needs the lane's lock.
func (a *Agent) snapshot(decoded map[string]*route.Host) (*nginx.Changes, error) {
	p := &publisher{Agent: a, generation: &generation{}, oldest: a.generations}
	for key, r := range a.lane.records {
		p.changes.Put(r.id, key, r.data)
	}
	clear(a.lists)
	for table := range a.desired.regexHosts {
		p.list(table)
	}
	for id, h := range a.desired.hosts {
		h.id, h.version = 0, nginx.Version{}
		if err := p.host(id, decoded[id]); err != nil {
			return nil, err
		}
	}
	a.previous = nil
	return &p.changes, nil
}

func (a *Agent) dropPrevious(changes *nginx.Changes) {
	draining := len(a.processes.draining()) > 0
	a.previous = slices.DeleteFunc(a.previous, func(p previous) bool {
		over := !draining || time.Now().After(p.until)
		if over && p.gone != "" && a.desired.hosts[p.gone] == nil {
			changes.Unlink(route.Key(route.KindHost, p.gone))
		}
		if over {
			changes.Drop(p.id)
		}
		return over
	})
}

// forgetUnused drops what no host and no worker uses any more. Password files go only at the second call that finds them
// unused, since requests may be on their way.
func (a *Agent) forgetUnused() *nginx.Changes {
	var changes nginx.Changes
	a.dropPrevious(&changes)

	d, used := a.desired, map[string]bool{}
	for _, n := range d.needs {
		for _, profile := range n.Profiles {
			used[profile.ID], used[n.Unit(profile)] = true, true
		}
		if n.Server != nil {
			used[n.Server.ID] = true
		}
	}
	for _, files := range d.users {
		for _, file := range files {
			used[file] = true
		}
	}
	maps.DeleteFunc(d.profiles, func(id string, _ *conf.Profile) bool { return !used[id] })
	maps.DeleteFunc(d.rejected, func(unit, _ string) bool { return !used[unit] })
	if len(a.previous) == 0 {
		before := a.unusedUsers
		a.unusedUsers = map[string]bool{}
		pruneFiles(a.program.Layout.In(usersFolder), func(file string) bool {
			a.unusedUsers[file] = !used[file]
			return used[file] || !before[file]
		})
	}
	return &changes
}
