package manifest

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tidegate.dev/tidegate/internal/translate/gatewayapi"
)

// Set holds objects by their keys, as a cluster does.
type Set struct {
	objects map[schema.GroupKind]map[Key]*Object
	slices  map[Key][]*discoveryv1.EndpointSlice // by Service
}

// NewSet makes an empty set.
func NewSet() *Set {
	return &Set{objects: map[schema.GroupKind]map[Key]*Object{}, slices: map[Key][]*discoveryv1.EndpointSlice{}}
}

// Get returns nil for an object that is absent.
func (s *Set) Get(key Key) *Object { return s.objects[key.GroupKind][key] }

// All returns the objects of a kind, by namespace and name.
func (s *Set) All(kind schema.GroupKind) []*Object {
	all := make([]*Object, 0, len(s.objects[kind]))
	for _, object := range s.objects[kind] {
		all = append(all, object)
	}
	slices.SortFunc(all, func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// Put adds an object, in place of any with its key.
func (s *Set) Put(o *Object) {
	s.Delete(o.Key)
	if s.objects[o.GroupKind] == nil {
		s.objects[o.GroupKind] = map[Key]*Object{}
	}
	s.objects[o.GroupKind][o.Key] = o
	if slice, ok := o.Value.(*discoveryv1.EndpointSlice); ok {
		owner := ServiceOf(slice)
		s.slices[owner] = append(s.slices[owner], slice)
	}
}

// Delete removes an object, if it is there.
func (s *Set) Delete(key Key) {
	if slice := valueOf[discoveryv1.EndpointSlice](s, key); slice != nil {
		owner := ServiceOf(slice)
		s.slices[owner] = slices.DeleteFunc(slices.Clone(s.slices[owner]), func(other *discoveryv1.EndpointSlice) bool { return other == slice })
		if len(s.slices[owner]) == 0 {
			delete(s.slices, owner)
		}
	}
	delete(s.objects[key.GroupKind], key)
}

// Place puts the objects that name no namespace into this one, as "kubectl apply --namespace" does.
func (s *Set) Place(namespace string) {
	for kind := range s.objects {
		for _, object := range s.All(kind) {
			if !object.unplaced {
				continue
			}
			placed := *object
			placed.Namespace = namespace
			if value := object.GatewayValue(); value != nil {
				moved := *value
				moved.Typed = value.DeepCopyObject().(gatewayapi.Typed)
				moved.SetNamespace(namespace)
				placed.Value = &moved
			} else if value, ok := object.Value.(runtime.Object); ok {
				placed.Value = value.DeepCopyObject()
				placed.Value.(metav1.Object).SetNamespace(namespace)
			}
			s.Delete(object.Key)
			s.Put(&placed)
		}
	}
}

// ServiceOf names the Service whose endpoints a slice holds.
func ServiceOf(slice *discoveryv1.EndpointSlice) Key {
	return Key{Service, slice.Namespace, slice.Labels[discoveryv1.LabelServiceName]}
}

// Ingress returns nil for one that is absent.
func (s *Set) Ingress(namespace, name string) *networkingv1.Ingress {
	return valueOf[networkingv1.Ingress](s, Key{Ingress, namespace, name})
}

// AllIngresses are in no order.
func (s *Set) AllIngresses() (all []*networkingv1.Ingress) {
	for _, object := range s.objects[Ingress] {
		all = append(all, object.Value.(*networkingv1.Ingress))
	}
	return all
}

// Service returns nil for one that is absent.
func (s *Set) Service(namespace, name string) *corev1.Service {
	return valueOf[corev1.Service](s, Key{Service, namespace, name})
}

// EndpointSlices returns those of a Service.
func (s *Set) EndpointSlices(namespace, service string) []*discoveryv1.EndpointSlice {
	return slices.Clip(s.slices[Key{Service, namespace, service}])
}

// Secret returns nil for one that is absent.
func (s *Set) Secret(namespace, name string) *corev1.Secret {
	return valueOf[corev1.Secret](s, Key{Secret, namespace, name})
}

// ConfigMap returns nil for one that is absent.
func (s *Set) ConfigMap(namespace, name string) *corev1.ConfigMap {
	return valueOf[corev1.ConfigMap](s, Key{ConfigMap, namespace, name})
}

func valueOf[T any](s *Set, key Key) *T {
	if object := s.Get(key); object != nil {
		value, _ := object.Value.(*T)
		return value
	}
	return nil
}

// NamespaceLabels returns those of a namespace. One that is absent has only the label that every namespace has.
func (s *Set) NamespaceLabels(name string) (labels map[string]string, known bool) {
	if namespace := valueOf[corev1.Namespace](s, Key{GroupKind: Namespace, Name: name}); namespace != nil {
		return namespace.Labels, true
	}
	return map[string]string{corev1.LabelMetadataName: name}, true
}
