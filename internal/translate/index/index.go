// Package index remembers which objects each value was made from, so that a change costs work only for the values that
// read it. It knows no kind of object, and nothing of the values.
package index

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/internal/translate/object"
)

// Multimap holds a set of values for each key.
type Multimap[K, V comparable] map[K]values[V]

// values is never empty. Most keys have one, for which a map would take 200 bytes more.
type values[V comparable] struct {
	one    V
	others sets.Set[V]
}

// Add puts a value under a key.
func (m Multimap[K, V]) Add(key K, value V) {
	switch have, known := m[key]; {
	case !known:
		m[key] = values[V]{one: value}
	case have.one == value:
	case have.others == nil:
		m[key] = values[V]{have.one, sets.New(value)}
	default:
		have.others.Insert(value)
	}
}

// Remove undoes Add.
func (m Multimap[K, V]) Remove(key K, value V) {
	have := m[key]
	if have.one != value {
		have.others.Delete(value)
	} else if next, ok := have.others.PopAny(); ok {
		m[key] = values[V]{next, have.others}
	} else {
		delete(m, key)
	}
}

// Has reports whether a key has any value.
func (m Multimap[K, V]) Has(key K) bool {
	_, known := m[key]
	return known
}

// Get gives a key's values, in no order.
func (m Multimap[K, V]) Get(key K) []V {
	if have, known := m[key]; known {
		return append(have.others.UnsortedList(), have.one)
	}
	return nil
}

// Index relates the keys of values and the objects that they read, both ways. It is filled by watching the work, and
// never kept by hand.
type Index[K comparable] struct {
	readers Multimap[object.Ref, K]
	objects map[K][]object.Ref
	stale   sets.Set[K]
}

// New makes an empty one.
func New[K comparable]() *Index[K] {
	return &Index[K]{readers: Multimap[object.Ref, K]{}, objects: map[K][]object.Ref{}, stale: sets.New[K]()}
}

// Mark says that a value has to be made, or made again.
func (x *Index[K]) Mark(key K) { x.stale.Insert(key) }

// MarkAll marks every value that has read something.
func (x *Index[K]) MarkAll() {
	for key := range x.objects {
		x.Mark(key)
	}
}

// Touch marks the values that have read an object.
func (x *Index[K]) Touch(ref object.Ref) {
	for _, key := range x.readers.Get(ref) {
		x.Mark(key)
	}
}

// TakeStale returns the keys that were marked since the last call.
func (x *Index[K]) TakeStale() sets.Set[K] {
	stale := x.stale
	x.stale = sets.New[K]() // A set that once held the whole cluster would cost that much to walk for ever.
	return stale
}

// Uses reports whether some value has looked for an object, whether or not it was there.
func (x *Index[K]) Uses(ref object.Ref) bool { return x.readers.Has(ref) }

// Len counts the objects that are read, and their readers.
func (x *Index[K]) Len() int { return len(x.readers) + len(x.objects) }

// SetReads replaces what a value has read, and returns the objects that have no reader any more.
func (x *Index[K]) SetReads(key K, reads []object.Ref) (unread []object.Ref) {
	before := x.objects[key]
	for _, ref := range before {
		x.readers.Remove(ref, key)
	}
	delete(x.objects, key)
	if len(reads) > 0 {
		slices.SortFunc(reads, object.Ref.Compare)
		x.objects[key] = slices.Clone(slices.Compact(reads))
	}
	for _, ref := range x.objects[key] {
		x.readers.Add(ref, key)
	}
	return slices.DeleteFunc(before, x.Uses)
}
