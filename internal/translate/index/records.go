package index

import (
	"cmp"
	"hash/maphash"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// kinds are in the order in which they are made: the first two say which of the others are needed.
var kinds = []route.Kind{route.KindSettings, route.KindHost, route.KindBackend, route.KindCertificate}

// record is what the index remembers of one key. It keeps a hash of the bytes, not the bytes.
type record struct {
	key string
	// sum is zero while nothing is published under the key.
	sum      uint64
	uses     []*record
	users    int
	problems map[object.Ref][]problem.Problem
}

// The seed is secret, so no tenant can write a change that hashes like the record before it.
var seed = maphash.MakeSeed()

// stale marks a record to be made again, or for the first time.
func (x *Index) stale(key string) *record {
	r := x.records[key]
	if r == nil {
		r = &record{key: key}
		x.records[key] = r
	}
	kind, _ := route.SplitKey(key)
	x.staleRecords[kind].Insert(r)
	return r
}

func (x *Index) makeRecords() (delta route.Delta) {
	for _, kind := range kinds {
		for r := range x.staleRecords[kind] {
			data, keep := x.make(r)
			sum := uint64(0)
			if data != nil {
				sum = maphash.Bytes(seed, data) | 1
			}
			switch {
			case sum == r.sum:
			case data == nil:
				delta.Delete = append(delta.Delete, r.key)
			default:
				delta.Put = append(delta.Put, route.Record{Key: r.key, Data: data})
			}
			if r.sum = sum; !keep {
				delete(x.records, r.key)
			}
		}
		x.staleRecords[kind] = sets.New[*record]()
	}
	slices.SortFunc(delta.Put, func(a, b route.Record) int { return cmp.Compare(a.Key, b.Key) })
	slices.Sort(delta.Delete)
	return delta
}

// make translates one record. data is nil if there is none to publish, and keep is false if nothing refers to it.
func (x *Index) make(r *record) (data []byte, keep bool) {
	kind, name := route.SplitKey(r.key)
	w := &world{index: x, host: name}
	keep = r.users > 0
	switch {
	case kind == route.KindSettings:
		data, keep = adopt(x, r, x.fleet.Settings(w)), true
	case kind == route.KindHost:
		data, keep = adopt(x, r, x.fleet.Host(name, w)), name == route.AnyHost || x.byName[name] != nil
	case keep && kind == route.KindBackend:
		data = encode(r.key, x.fleet.Backend(name, w))
	case keep:
		data = encode(r.key, ingress.Certificate(name, w))
	}
	if !keep {
		w.reads = nil
	}
	for _, unread := range x.recordReads.set(r, w.reads) {
		x.leaves.forget(unread)
	}
	return data, keep
}

func encode[T route.Settings | route.Host | route.Backend | route.Certificate](key string, value *T) []byte {
	if value == nil {
		return nil
	}
	return route.Encode(key, value).Data
}

// adopt takes over a translation's problems, and counts the users of the records that it names.
func adopt[T route.Settings | route.Host](x *Index, r *record, out ingress.Output[T]) []byte {
	for obj := range r.problems {
		x.suspects.Insert(obj)
	}
	if r.problems = nil; len(out.Problems) > 0 {
		r.problems = map[object.Ref][]problem.Problem{}
	}
	for _, p := range out.Problems {
		r.problems[p.Object] = append(r.problems[p.Object], p)
		x.suspects.Insert(p.Object)
	}
	before := r.uses
	r.uses = make([]*record, len(out.Uses))
	for i, key := range out.Uses {
		if r.uses[i] = x.records[key]; r.uses[i] == nil {
			r.uses[i] = x.stale(key)
		}
		r.uses[i].users++
	}
	for _, used := range before {
		if used.users--; used.users == 0 {
			x.stale(used.key)
		}
	}
	return encode(r.key, out.Value)
}
