package translate

import (
	"hash/maphash"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/index"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// The seed is secret, so no tenant can write a change that hashes like the record before it.
var seed = maphash.MakeSeed()

// records follow the objects that they were made from.
type records struct {
	*index.Index[string]
	// sums has a hash of each one that is published, in place of its bytes.
	sums map[string]uint64
}

func newRecords() records { return records{index.New[string](), map[string]uint64{}} }

func (r records) markAll() {
	r.MarkAll()
	for key := range r.sums {
		r.Mark(key)
	}
}

// set adds a record to the delta if it has changed. A nil value deletes it.
func set[T route.Settings | route.Host | route.Backend | route.Certificate](r records, key string, value *T, delta *route.Delta) {
	before, published := r.sums[key]
	if value == nil {
		if published {
			delete(r.sums, key)
			delta.Delete = append(delta.Delete, key)
		}
		return
	}
	record := route.Encode(key, value)
	if sum := maphash.Bytes(seed, record.Data); !published || sum != before {
		r.sums[key] = sum
		delta.Put = append(delta.Put, record)
	}
}

// part is what the settings or a host bring besides their record.
type part struct {
	uses     []string
	problems map[object.Ref][]problem.Problem
}

// problemsOf works on nil too.
func (p *part) problemsOf(ref object.Ref) []problem.Problem {
	if p == nil {
		return nil
	}
	return p.problems[ref]
}

// flush is one pass over the stale records.
type flush struct {
	*Driver
	delta route.Delta
	// used says of each record whose users have changed whether it had any before.
	used  map[string]bool
	lists map[string][]route.CIDR
}

// makeRecords makes the settings and the hosts first, since they say which of the others are needed.
func (d *Driver) makeRecords(publish func(route.Delta)) {
	f := &flush{Driver: d, used: map[string]bool{}, lists: map[string][]route.CIDR{}}
	stale := d.records.TakeStale()
	for key := range stale {
		switch kind, name := route.SplitKey(key); kind {
		case route.KindSettings:
			f.makeSettings()
		case route.KindHost:
			f.makeHost(key, name)
		default:
		}
	}
	backends := map[string]bool{}
	for key, before := range f.used {
		now := d.users[key] > 0
		switch kind, _ := route.SplitKey(key); {
		case now == before:
		case kind == route.KindBackend:
			backends[key] = now
		case kind == route.KindCertificate:
			stale.Insert(key)
		case now:
			f.delta.Put = append(f.delta.Put, route.Encode(key, new(f.lists[key])))
		default:
			f.delta.Delete = append(f.delta.Delete, key)
		}
	}
	for key := range stale {
		if kind, name := route.SplitKey(key); kind == route.KindCertificate {
			f.makeCertificate(key, name)
		}
	}
	d.joinEndpoints(backends, f.delta, publish)
}

// After a panic in makeSettings or makeCertificate, the last record stays.
func (f *flush) makeSettings() {
	r := f.newReader()
	_ = f.protect(func() {
		out := f.fleet.Record(r, f.gateways.listeners.Open)
		f.adopt(route.SettingsKey, out.Uses, out.Problems)
		set(f.records, route.SettingsKey, out.Value, &f.delta)
	})
	f.setReads(route.SettingsKey, r.reads)
}

func (f *flush) makeCertificate(key, name string) {
	r := f.newReader()
	_ = f.protect(func() {
		var value *route.Certificate
		if f.users[key] > 0 {
			value = certificate.Record(name, r)
		}
		set(f.records, key, value, &f.delta)
	})
	f.setReads(key, r.reads)
}

func (f *flush) makeHost(key, id string) {
	r := f.newReader()
	out := f.hostOfAnyKind(id, r)
	if out.Value != nil {
		for _, list := range out.Value.AddressLists() {
			f.lists[route.Key(route.KindRanges, list.ID)] = list.CIDRs
		}
	}
	f.adopt(key, out.Uses, out.Problems)
	set(f.records, key, out.Value, &f.delta)
	f.setReads(key, r.reads)
}

func (f *flush) setReads(key string, reads []object.Ref) { f.forget(f.records.SetReads(key, reads)) }

// adopt takes over a record's problems, and counts the users of the records that it names.
func (f *flush) adopt(key string, uses []string, problems []problem.Problem) {
	if before := f.parts[key]; before != nil {
		f.count(before, -1)
		delete(f.parts, key)
	}
	if len(uses)+len(problems) == 0 {
		return
	}
	next := &part{uses: uses}
	if len(problems) > 0 {
		next.problems = map[object.Ref][]problem.Problem{}
	}
	for _, p := range problems {
		next.problems[p.Object] = append(next.problems[p.Object], p)
	}
	f.parts[key] = next
	f.count(next, 1)
}

func (f *flush) count(p *part, change int) {
	for ref := range p.problems {
		f.suspect(ref)
	}
	for _, key := range p.uses {
		if _, known := f.used[key]; !known {
			f.used[key] = f.users[key] > 0
		}
		f.users[key] += change
		if f.users[key] == 0 {
			delete(f.users, key)
		}
	}
}
