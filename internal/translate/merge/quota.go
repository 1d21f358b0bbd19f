package merge

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
)

const (
	// MaxPaths is for one host. A host is one record, which each change to it sends again.
	MaxPaths = 2000
	// MaxPlaces bounds them together with those past MaxPaths that only keep their place.
	MaxPlaces = 5 * MaxPaths
)

// MaxProfiles is for one namespace. It counts the locations and the servers that only its objects need, each of which
// lengthens a reload.
const MaxProfiles = 1000

// MaxBytes is for the rules of one Ingress or route, which each of its hosts and aliases repeats.
const MaxBytes = 16 << 20

// Usage is what an object takes from its namespace's quota.
type Usage struct {
	Origin
	// Profiles are the sorted hashes of the locations and servers that it needs.
	Profiles []uint64
	// OverLimit says that they do not fit.
	OverLimit bool
}

// profileSeed is the same for every kind of object, so that a location that an Ingress and a route share counts once.
var profileSeed = maphash.MakeSeed()

// AddLocation counts the NGINX location that a rule needs to reach a backend, unless every proxy has that location anyway.
func (u *Usage) AddLocation(rule *route.Rule, via route.Transport) {
	if own := rule.OwnLocation(via); own != nil {
		data, _ := json.Marshal(own) // The model's types always encode.
		u.add(maphash.Bytes(profileSeed, data))
	}
}

// AddNamed counts a profile that a name identifies, such as the NGINX server of a host.
func (u *Usage) AddNamed(name string) { u.add(maphash.String(profileSeed, name)) }

func (u *Usage) add(profile uint64) {
	if at, known := slices.BinarySearch(u.Profiles, profile); !known {
		u.Profiles = slices.Insert(u.Profiles, at, profile)
	}
}

// Quotas are by namespace.
type Quotas map[string]*quota

type quota struct {
	usages sets.Set[*Usage]
	users  map[uint64]int
	// exceeded says that some object was over the limit when it was last settled.
	exceeded bool
}

// Charge counts an object in.
func (all Quotas) Charge(u *Usage) {
	if len(u.Profiles) == 0 {
		return
	}
	q := all[u.Object.Namespace]
	if q == nil {
		q = &quota{usages: sets.New[*Usage](), users: map[uint64]int{}}
		all[u.Object.Namespace] = q
	}
	q.usages.Insert(u)
	for _, profile := range u.Profiles {
		q.users[profile]++
	}
}

// Release undoes Charge.
func (all Quotas) Release(u *Usage) {
	q := all[u.Object.Namespace]
	for _, profile := range u.Profiles {
		q.usages.Delete(u)
		q.users[profile]--
		if q.users[profile] == 0 {
			delete(q.users, profile)
		}
	}
}

// Settle sets OverLimit, and lists the objects for which it has changed. Only a namespace that is or was over the limit pays
// for a look at all its objects.
func (all Quotas) Settle(namespace string) (changed []object.Ref) {
	switch q := all[namespace]; {
	case q == nil:
	case len(q.usages) == 0:
		delete(all, namespace)
	case q.exceeded || len(q.users) > MaxProfiles:
		over := overLimit(q.usages.UnsortedList())
		q.exceeded = len(over) > 0
		for u := range q.usages {
			if u.OverLimit != over.Has(u) {
				u.OverLimit = !u.OverLimit
				changed = append(changed, u.Object)
			}
		}
	}
	return changed
}

// WouldExceed reports whether an object would be over the limit, if it took the place of the one with its name.
func (all Quotas) WouldExceed(u *Usage) bool {
	q := cmp.Or(all[u.Object.Namespace], &quota{})
	if len(q.users)+len(u.Profiles) <= MaxProfiles {
		return false
	}
	others := slices.DeleteFunc(q.usages.UnsortedList(), func(other *Usage) bool { return other.Object == u.Object })
	return overLimit(append(others, u)).Has(u)
}

// overLimit serves the oldest objects first, whatever the order in which they arrived.
func overLimit(usages []*Usage) sets.Set[*Usage] {
	slices.SortFunc(usages, func(a, b *Usage) int { return Older(a.Origin, b.Origin) })
	granted, over := sets.New[uint64](), sets.New[*Usage]()
	for _, u := range usages {
		if more := slices.DeleteFunc(slices.Clone(u.Profiles), granted.Has); len(granted)+len(more) > MaxProfiles {
			over.Insert(u)
		} else {
			granted.Insert(more...)
		}
	}
	return over
}
