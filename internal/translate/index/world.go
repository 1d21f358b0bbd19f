package index

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/object"
)

// hostKind stands for the Ingresses of a host, which the records of its aliases read.
const hostKind string = "Host"

// world answers one translation's questions, and notes what it was asked.
type world struct {
	index *Index
	reads []object.Ref
	// host is the name being translated, whose own Ingresses need no note.
	host string
	// preview stands in for the Ingress of its name.
	preview *ingress.Ingress
}

func (w *world) note(kind string, namespace, name string) object.Ref {
	obj := object.Ref{Kind: kind, Namespace: namespace, Name: name}
	w.reads = append(w.reads, obj)
	return obj
}

func (w *world) Service(namespace, name string) *corev1.Service {
	w.note(object.Service, namespace, name)
	return w.index.source.Service(namespace, name)
}

func (w *world) EndpointSlices(namespace, service string) []*discoveryv1.EndpointSlice {
	w.note(object.Endpoints, namespace, service)
	return w.index.source.EndpointSlices(namespace, service)
}

func (w *world) Secret(namespace, name string) *corev1.Secret {
	w.note(object.Secret, namespace, name)
	return w.index.source.Secret(namespace, name)
}

func (w *world) ConfigMap(namespace, name string) *corev1.ConfigMap {
	w.note(object.ConfigMap, namespace, name)
	return w.index.source.ConfigMap(namespace, name)
}

func (w *world) Ingresses(name string) []*ingress.Ingress {
	if name != w.host {
		w.note(hostKind, "", name)
	}
	var found []*ingress.Ingress
	for e := range w.index.byName[name] {
		if w.preview == nil || w.preview.Object != e.id {
			found = append(found, e.parsed)
		}
	}
	if w.preview != nil && slices.Contains(w.preview.Names, name) {
		found = append(found, w.preview)
	}
	return found
}

// multimap holds no empty set.
type multimap[K, V comparable] map[K]sets.Set[V]

func (m multimap[K, V]) add(key K, value V) {
	if m[key] == nil {
		m[key] = sets.New[V]()
	}
	m[key].Insert(value)
}

func (m multimap[K, V]) remove(key K, value V) {
	if delete(m[key], value); len(m[key]) == 0 {
		delete(m, key)
	}
}

// reads relates readers and the objects that they read, both ways.
type reads[R comparable] struct {
	readers multimap[object.Ref, R]
	objects map[R][]object.Ref
}

func newReads[R comparable]() reads[R] {
	return reads[R]{readers: multimap[object.Ref, R]{}, objects: map[R][]object.Ref{}}
}

// set replaces what a reader has read, and returns the objects that have no reader any more.
func (r reads[R]) set(reader R, objects []object.Ref) (unread []object.Ref) {
	before := r.objects[reader]
	for _, obj := range before {
		r.readers.remove(obj, reader)
	}
	slices.SortFunc(objects, object.Ref.Compare)
	if r.objects[reader] = slices.Clone(slices.Compact(objects)); len(objects) == 0 {
		delete(r.objects, reader)
	}
	for _, obj := range r.objects[reader] {
		r.readers.add(obj, reader)
	}
	return slices.DeleteFunc(before, func(obj object.Ref) bool { return r.readers[obj] != nil })
}
