//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/proxy/telemetry"
	"tidegate.dev/tidegate/internal/route"
)

// world is what the feed has said. It keeps records as the feed's own bytes, which cost no further memory, and of a
// host only what it needs from the configuration.
type world struct {
	metrics  *telemetry.Metrics
	settings *route.Settings
	// given is the Whole of the latest settings, which NGINX may have refused.
	given   string
	records map[string]*record
	// needs has the hosts that need more than the shared server's plain profile.
	needs    map[string]*needs
	profiles map[string]*conf.Profile
	patterns map[string]bool
	// refused gives NGINX's reason for each unit that it will not load; see plan.units.
	refused    map[string]string
	rejections map[string][]route.Rejection
	regexes    *regexes

	// newGuards says that a host has been published with other guards since the last look.
	newGuards bool

	lastID      uint64
	unusedUsers map[string]bool
}

type record struct {
	data []byte
	// id numbers its copy in the dictionary; zero if there is none.
	id uint64
	// standIns are earlier copies of a host, by the generation that still needs them.
	standIns map[int]uint64
	// guards is the GuardDigest of the host as it was published, and outdated are the generations whose copy has another.
	guards   string
	outdated map[int]bool
}

type needs struct {
	profiles    []*conf.Profile
	server      *conf.Server
	passthrough *route.Passthrough
	users       []string
}

// unit is the ID by which one of the host's profiles is set aside.
func (n *needs) unit(profile *conf.Profile) string {
	if n.server == nil {
		return profileUnit("", profile.ID)
	}
	return profileUnit(n.server.ID, profile.ID)
}

// update is one delta, read.
type update struct {
	settings bool
	// others are the keys that were put, but for hosts, which depend on them.
	others []string
	hosts  map[string]*decodedHost
	gone   map[string]*record
}

type decodedHost struct {
	*route.Host
	rejections []route.Rejection
}

func newWorld(metrics *telemetry.Metrics) *world {
	return &world{
		metrics: metrics, records: map[string]*record{}, needs: map[string]*needs{}, profiles: map[string]*conf.Profile{},
		patterns: map[string]bool{}, refused: map[string]string{}, rejections: map[string][]route.Rejection{}, regexes: newRegexes(),
	}
}

func (w *world) take(delta route.Delta) *update {
	u := &update{hosts: map[string]*decodedHost{}, gone: map[string]*record{}}
	patterns := len(w.patterns)
	for _, key := range delta.Delete {
		w.remove(key, u)
	}
	listChanged := len(w.patterns) != patterns
	patterns = len(w.patterns)
	for _, r := range delta.Put {
		delete(w.rejections, r.Key)
		if err := w.put(r, u); err != nil {
			w.remove(r.Key, u)
			w.rejections[r.Key] = []route.Rejection{{Key: r.Key, Reason: err.Error()}}
		}
	}
	if listChanged || len(w.patterns) != patterns {
		// The longest first, so that the narrower of two wildcard aliases wins.
		list := slices.SortedFunc(maps.Keys(w.patterns), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
		data, _ := json.Marshal(append([]string{}, list...)) // Strings always encode.
		w.store(nginx.PatternsKey, data)
		u.others = append(u.others, nginx.PatternsKey)
	}
	return u
}

func (w *world) store(key string, data []byte) {
	if w.records[key] == nil {
		w.records[key] = &record{}
	}
	w.records[key].data = data
}

func (w *world) put(r route.Record, u *update) error {
	if strings.ContainsFunc(r.Key, unicode.IsControl) || bytes.IndexByte(r.Data, '\n') >= 0 {
		return errors.New("the record holds a control character")
	}
	kind, name := route.SplitKey(r.Key)
	switch kind {
	case route.KindSettings:
		settings, err := decode[route.Settings](r.Data)
		if err != nil {
			return err
		}
		w.settings, w.given, u.settings = settings, settings.Whole, true
		clear(w.refused) // They may have failed for want of something that the settings now define.
		return nil
	case route.KindHost:
		host, rejections := decodeHost(name, r.Data)
		u.hosts[name] = &decodedHost{host, rejections}
		w.note(host)
		w.regexes.note(host)
		w.store(r.Key, r.Data)
		return nil
	case route.KindBackend:
		backend, err := decode[route.Backend](r.Data)
		if err != nil {
			return err
		}
		w.metrics.SetBackend(name, backend)
	case route.KindCertificate:
		certificate, err := decode[route.Certificate](r.Data)
		if err != nil {
			return err
		}
		w.metrics.SetCertificate(name, certificate)
	case route.KindReplicas:
		if _, err := decode[route.Replicas](r.Data); err != nil {
			return err
		}
	default:
		return nil // A route that needs a newer kind of record has a newer field too, and is refused for that.
	}
	w.store(r.Key, r.Data)
	u.others = append(u.others, r.Key)
	return nil
}

func (w *world) remove(key string, u *update) {
	delete(w.rejections, key)
	old := w.records[key]
	if old == nil {
		return
	}
	u.gone[key] = old
	delete(w.records, key)
	switch kind, name := route.SplitKey(key); kind {
	case route.KindHost:
		delete(w.needs, name)
		delete(w.patterns, name)
		w.regexes.forget(name)
		w.metrics.DeleteHost(name)
	case route.KindBackend:
		w.metrics.SetBackend(name, nil)
	case route.KindCertificate:
		w.metrics.SetCertificate(name, nil)
	default:
	}
}

// note remembers what a host needs.
func (w *world) note(host *route.Host) {
	if strings.HasPrefix(host.Name, "~") {
		w.patterns[host.Name] = true
	}
	n := &needs{server: conf.ServerOf(host), passthrough: host.Passthrough}
	for i := range host.Routes {
		r := &host.Routes[i]
		if p := conf.ProfileOf(r); p != nil {
			if w.profiles[p.ID] == nil {
				w.profiles[p.ID] = p
			}
			if p = w.profiles[p.ID]; !slices.Contains(n.profiles, p) {
				n.profiles = append(n.profiles, p)
			}
		}
		if name := usersFile(r); name != "" {
			n.users = append(n.users, name)
		}
	}
	delete(w.needs, host.Name)
	if n.server != nil || n.passthrough != nil || len(n.profiles) > 0 {
		w.needs[host.Name] = n
	}
}

// usersFile names the file for a route's passwords; empty if NGINX has none to check.
func usersFile(r *route.Route) string {
	if r.BasicAuth == nil || r.BasicAuth.Digest {
		return ""
	}
	sum := sha256.Sum256([]byte(r.BasicAuth.Users))
	return hex.EncodeToString(sum[:16])
}

// allRefusals are sorted, so that a report changes only when they do.
func (w *world) allRefusals() []route.Rejection {
	var all []route.Rejection
	for _, key := range slices.Sorted(maps.Keys(w.rejections)) {
		all = append(all, w.rejections[key]...)
	}
	for _, host := range slices.Sorted(maps.Keys(w.regexes.refused)) {
		if w.refused[patternUnit(host)] == "" { // Otherwise NGINX has said so already.
			all = append(all, w.regexes.refused[host]...)
		}
	}
	return all
}
