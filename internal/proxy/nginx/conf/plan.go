package conf

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// Needs is what a host needs of the configuration.
type Needs struct {
	// Server is nil for the shared server of the host's table.
	Server *Server
	Table  string
	// Profiles leave out the plain one, which every server has.
	Profiles    []*Profile
	Passthrough *route.Passthrough
	// Borrows are the other tables whose rules, and so whose profiles, its requests may come to.
	Borrows []string
}

// NeedsOf is nil for a host that the plain profile of a shared server can serve.
func NeedsOf(h *route.Host) *Needs {
	n := &Needs{Server: serverOf(h), Table: h.Table, Passthrough: h.Passthrough}
	for i := range h.Rules {
		for _, p := range ProfilesOf(&h.Rules[i]) {
			if p != nil && !slices.ContainsFunc(n.Profiles, func(known *Profile) bool { return known.ID == p.ID }) {
				n.Profiles = append(n.Profiles, p)
			}
		}
	}
	for _, next := range h.Next {
		if table, _ := route.SplitID(next.ID); table != h.Table && !slices.Contains(n.Borrows, table) {
			n.Borrows = append(n.Borrows, table)
		}
	}
	if n.Server == nil && n.Borrows == nil && n.Profiles == nil && n.Passthrough == nil {
		return nil
	}
	return n
}

// Unit names one of the host's profiles within its server. A server's snippet can make NGINX reject a profile there that
// is sound everywhere else.
func (n *Needs) Unit(p *Profile) string {
	if n.Server == nil {
		return n.Table + "/" + p.ID
	}
	return n.Server.ID + "/" + p.ID
}

// Plan is all that one configuration holds. A unit is a part of it that can be left out by itself: a server, by its ID, or
// a profile within one.
type Plan struct {
	Settings *route.Settings
	// DictionaryBytes is the size of the records' shared memory. A new size gives a new, empty dictionary.
	DictionaryBytes int
	// Databases has the path of each GeoIP database that the proxy has, by its edition.
	Databases map[string]string

	// shared has each table's server for the hosts with none of their own, and own the others by their host's ID.
	shared, own map[string]*plannedServer
	// greedy are the servers that cannot give a request back to the shared one.
	greedy      []*plannedServer
	units       map[string]bool
	passthrough map[string]*route.Passthrough
}

type plannedServer struct {
	*Server
	profiles map[string]*Profile
	// listed are the hosts that a shared server names, since a greedy one would take them.
	listed map[string]bool
	// borrows are the other tables whose profiles a shared server has.
	borrows map[string]bool
}

// NewPlan has room for the needs of the hosts, which are by ID, but for the units that left names.
func NewPlan(settings *route.Settings, needs map[string]*Needs, hosts iter.Seq[string], left func(unit string) bool) *Plan {
	p := &Plan{
		Settings: settings, shared: map[string]*plannedServer{}, own: map[string]*plannedServer{},
		units: map[string]bool{}, passthrough: map[string]*route.Passthrough{},
	}
	for _, l := range settings.Listeners {
		if l.ServesHTTP() && p.shared[l.Table] == nil {
			p.addShared(l.Table, left)
		}
	}
	for id, n := range needs {
		if n.Passthrough != nil {
			p.passthrough[id] = n.Passthrough
		}
		into := p.shared[n.Table]
		if into == nil || n.Server != nil && left(n.Server.ID) {
			continue
		}
		if n.Server != nil {
			into = &plannedServer{Server: n.Server, profiles: map[string]*Profile{}}
			p.own[id], p.units[n.Server.ID] = into, true
		}
		if n.Server != nil && n.Server.isGreedy() {
			p.greedy = append(p.greedy, into)
		}
		p.addProfiles(into, n, left)
	}
	p.lend(needs, left)
	if len(p.greedy) > 0 {
		for id := range hosts {
			if table, name := route.SplitID(id); p.mustList(id) {
				p.shared[table].listed[name] = true
			}
		}
	}
	return p
}

func (p *Plan) addShared(table string, left func(string) bool) {
	server := &Server{Table: table, ErrorPages: true, Mirrors: true, SignIn: true}
	p.shared[table] = &plannedServer{Server: server, profiles: map[string]*Profile{}, listed: map[string]bool{}, borrows: map[string]bool{}}
	p.addProfiles(p.shared[table], &Needs{Table: table, Profiles: standardProfiles()}, left)
}

func (p *Plan) addProfiles(into *plannedServer, n *Needs, left func(string) bool) {
	for _, profile := range n.Profiles {
		if unit := n.Unit(profile); !left(unit) {
			into.profiles[profile.ID], p.units[unit] = profile, true
		}
	}
}

// lend gives each shared server the profiles of the tables to which its hosts fall through.
func (p *Plan) lend(needs map[string]*Needs, left func(string) bool) {
	for _, n := range needs {
		for _, table := range n.Borrows {
			if shared := p.shared[n.Table]; shared != nil {
				shared.borrows[table] = true
			}
		}
	}
	for _, n := range needs {
		for _, shared := range p.shared {
			if n.Server == nil && shared.borrows[n.Table] {
				p.addProfiles(shared, n, left)
			}
		}
	}
}

func (p *Plan) mustList(id string) bool {
	table, name := route.SplitID(id)
	return p.own[id] == nil && route.IsOneName(name) && slices.ContainsFunc(p.greedy, func(s *plannedServer) bool { return s.Table == table && s.mayTake(name) })
}

// Serves reports whether the plan is right for a host with these needs, which may be nil, or for its absence.
func (p *Plan) Serves(id string, exists bool, n *Needs, left func(unit string) bool) bool {
	table, name := route.SplitID(id)
	shared, own := p.shared[table], p.own[id]
	n = cmp.Or(n, &Needs{})
	switch {
	case !reflect.DeepEqual(p.passthrough[id], n.Passthrough):
		return false
	case shared == nil:
		return true // No listener leads to it.
	case slices.ContainsFunc(n.Borrows, func(other string) bool { return !shared.borrows[other] }):
		return false
	case shared.listed[name] != (exists && p.mustList(id)):
		return false
	case n.Server != nil && left(n.Server.ID):
		return own == nil
	case n.Server == nil && own != nil, n.Server != nil && (own == nil || own.ID != n.Server.ID):
		return false
	}
	return !slices.ContainsFunc(n.Profiles, func(profile *Profile) bool { return !p.units[n.Unit(profile)] && !left(n.Unit(profile)) })
}

// ServerOf says how NGINX finds a host: by the ID of its own server, or by a shared one's list, or neither.
func (p *Plan) ServerOf(id string) string {
	if own := p.own[id]; own != nil {
		return own.ID
	}
	if table, name := route.SplitID(id); p.shared[table] != nil && p.shared[table].listed[name] {
		return "listed"
	}
	return ""
}

// HasWideClientAuth reports whether NGINX may ask the clients of one host for the certificates of another.
func (p *Plan) HasWideClientAuth() bool {
	for _, s := range p.own {
		if s.isWide() && s.ClientAuth != nil {
			return true
		}
	}
	return false
}

// Has reports whether a unit is in the plan.
func (p *Plan) Has(unit string) bool { return p.units[unit] }

// Units lists the servers first, since profiles may use their variables.
func (p *Plan) Units() []string {
	return slices.SortedFunc(maps.Keys(p.units), func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")), cmp.Compare(a, b))
	})
}

// digest has 96 bits, so that no tenant can make a profile that stands in for another's.
func digest(value any) string {
	data, _ := json.Marshal(value) // The model's types always encode.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}
