//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

// desired is the settings and the hosts, as the feed has them. It keeps a host as the feed's own bytes, which cost no
// further memory, and besides only what the host needs.
type desired struct {
	settings *route.Settings
	// given is the Whole of the latest settings, which NGINX may have rejected.
	given string
	hosts map[string]*host
	// needs has the hosts that need more than a shared server's plain profile, and users those with password files.
	needs map[string]*conf.Needs
	users map[string][]string
	// profiles has each one once.
	profiles map[string]*conf.Profile
	// regexHosts are the names that are regexes, by table.
	regexHosts map[string][]string
	// databases are the files of GeoIP, by edition.
	databases map[string]string

	// rejected gives NGINX's reason for each unit of a plan that it will not load.
	rejected map[string]string
	// rejections are by record, and badRegexes by host.
	rejections, badRegexes map[string][]route.Rejection
}

// host is one record, and its copy in the dictionary.
type host struct {
	data []byte
	// id numbers the copy; zero if there is none.
	id      uint64
	version nginx.Version
	// notBefore is the first generation that can serve the host, whatever locations it names.
	notBefore int
	// guards is a digest of the copy's.
	guards string
}

// update is one delta, read. Its hosts are by ID.
type update struct {
	settings bool
	hosts    map[string]*route.Host
	gone     map[string]*host
	// lists are the records of the tables whose regexHosts have changed.
	lists map[string]bool
}

func newDesired() *desired {
	return &desired{
		hosts: map[string]*host{}, needs: map[string]*conf.Needs{}, users: map[string][]string{}, profiles: map[string]*conf.Profile{},
		regexHosts: map[string][]string{}, rejected: map[string]string{}, rejections: map[string][]route.Rejection{}, badRegexes: map[string][]route.Rejection{},
	}
}

// decode rejects unknown fields, since one that was ignored could be a guard.
func decode[T any](data []byte) (*T, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	value := new(T)
	if err := decoder.Decode(value); err != nil {
		return nil, fmt.Errorf("this proxy cannot read it (%w); finish upgrading the fleet", err)
	}
	return value, nil
}

// decodeHost always gives a host, which is closed if there is an error.
func decodeHost(id string, data []byte) (*route.Host, error) {
	h, err := decode[route.Host](data)
	if err != nil {
		h = route.Closed("", route.Ref{}, http.StatusServiceUnavailable)
	}
	h.Table, h.Name = route.SplitID(id)
	return h, err
}

// decodeHosts uses every core, since it is most of a large fleet's start. Both lists follow the records.
func decodeHosts(records []route.Record) ([]*route.Host, []error) {
	hosts, errs := make([]*route.Host, len(records)), make([]error, len(records))
	workers := min(runtime.GOMAXPROCS(0), len(records))
	var running sync.WaitGroup
	for first := range workers {
		running.Go(func() {
			for i := first; i < len(records); i += workers {
				if kind, id := route.SplitKey(records[i].Key); kind == route.KindHost {
					hosts[i], errs[i] = decodeHost(id, records[i].Data)
				}
			}
		})
	}
	running.Wait()
	return hosts, errs
}

func (d *desired) take(delta route.Delta) *update {
	u := &update{hosts: map[string]*route.Host{}, gone: map[string]*host{}, lists: map[string]bool{}}
	for _, key := range delta.Delete {
		if kind, id := route.SplitKey(key); kind == route.KindHost && d.hosts[id] != nil {
			d.remove(id, u)
		}
	}
	hosts, errs := decodeHosts(delta.Put)
	for i, r := range delta.Put {
		err := errs[i]
		switch kind, id := route.SplitKey(r.Key); {
		case !route.CanReload(r.Key):
			continue
		case strings.ContainsFunc(id, unicode.IsControl):
			err = errControl
		case kind == route.KindSettings:
			err = d.putSettings(r.Data, u)
		default:
			d.putHost(hosts[i], r.Data, u)
		}
		d.reject(r.Key, err)
	}
	return u
}

var errControl = errors.New("the record contains a control character")

// reject replaces a record's rejections, with none if err is nil.
func (d *desired) reject(key string, err error) {
	delete(d.rejections, key)
	if err != nil {
		d.rejections[key] = []route.Rejection{{Key: key, Reason: err.Error()}}
	}
}

func (d *desired) putSettings(data []byte, u *update) error {
	settings, err := decode[route.Settings](data)
	if err == nil {
		d.settings, d.given, u.settings = settings, settings.Whole, true
	}
	return err
}

func (d *desired) putHost(h *route.Host, data []byte, u *update) {
	id := h.ID()
	if d.hosts[id] == nil {
		d.hosts[id] = &host{}
		d.listRegex(id, true, u)
	}
	d.hosts[id].data, u.hosts[id] = data, h
	delete(d.needs, id)
	delete(d.users, id)
	if n := conf.NeedsOf(h); n != nil {
		for i, p := range n.Profiles {
			d.profiles[p.ID] = cmp.Or(d.profiles[p.ID], p)
			n.Profiles[i] = d.profiles[p.ID]
		}
		d.needs[id] = n
	}
	for i := range h.Rules {
		if file := usersFile(&h.Rules[i]); file != "" {
			d.users[id] = append(d.users[id], file)
		}
	}
}

func (d *desired) remove(id string, u *update) {
	u.gone[id] = d.hosts[id]
	delete(d.hosts, id)
	delete(d.needs, id)
	delete(d.users, id)
	delete(d.badRegexes, id)
	d.reject(route.Key(route.KindHost, id), nil)
	d.listRegex(id, false, u)
}

func (d *desired) listRegex(id string, present bool, u *update) {
	table, name := route.SplitID(id)
	if !strings.HasPrefix(name, route.HostRegex) {
		return
	}
	names := d.regexHosts[table]
	if at, _ := slices.BinarySearchFunc(names, name, route.CompareHosts); present {
		d.regexHosts[table] = slices.Insert(names, at, name)
	} else {
		d.regexHosts[table] = slices.Delete(names, at, at+1)
	}
	u.lists[table] = true
}

// plan holds all that the hosts need now, but for what is rejected or held back. Profiles that are no longer used end here.
func (d *desired) plan(heldBack map[string]bool) *conf.Plan {
	p := conf.NewPlan(d.settings, d.needs, maps.Keys(d.hosts), func(unit string) bool { return heldBack[unit] || d.isRejected(unit) })
	p.Databases = d.databases
	return p
}

func (d *desired) isRejected(unit string) bool { return d.rejected[unit] != "" }

// isServed reports whether a plan is right for a host as it is now, which may be gone.
func (d *desired) isServed(id string, by *conf.Plan) bool {
	return by.Serves(id, d.hosts[id] != nil, d.needs[id], d.isRejected)
}

// usersFile names the file for a rule's passwords; empty if NGINX has none to check.
func usersFile(r *route.Rule) string {
	if r.BasicAuth == nil || r.BasicAuth.Digest {
		return ""
	}
	sum := sha256.Sum256([]byte(r.BasicAuth.Users))
	return hex.EncodeToString(sum[:16])
}

// allRejections are sorted, so that a report changes only when they do.
func (d *desired) allRejections() (all []route.Rejection) {
	for _, by := range []map[string][]route.Rejection{d.rejections, d.badRegexes} {
		for _, key := range slices.Sorted(maps.Keys(by)) {
			all = append(all, by[key]...)
		}
	}
	return all
}
