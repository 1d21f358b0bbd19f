package cache

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/object"
)

// FieldManager is the name under which routing writes.
const FieldManager = "tidegate-routing"

// WroteStatus says whether routing has written the status of a cached Ingress. strip keeps managedFields only then.
func WroteStatus(ingress *networkingv1.Ingress) bool { return len(ingress.ManagedFields) > 0 }

// ourEntry is shared by all Ingresses for which WroteStatus holds.
var ourEntry = []metav1.ManagedFieldsEntry{{Manager: FieldManager}}

func isRoutings(e metav1.ManagedFieldsEntry) bool { return e.Manager == FieldManager }

// strip removes what nobody reads, which is most of an object. It is idempotent, since an informer may call it twice.
func strip(kind string, obj client.Object) {
	ours := slices.ContainsFunc(obj.GetManagedFields(), isRoutings)
	obj.SetManagedFields(nil)
	delete(obj.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	if kind == object.Fleet || kind == IngressClass {
		return
	}

	labels, annotations := obj.GetLabels(), obj.GetAnnotations()
	obj.SetLabels(nil)
	obj.SetAnnotations(nil)
	obj.SetOwnerReferences(nil)
	obj.SetFinalizers(nil)
	switch o := obj.(type) {
	case *networkingv1.Ingress:
		if len(annotations) > 0 {
			o.Annotations = annotations
		}
		if ours {
			o.ManagedFields = ourEntry
		}
	case *corev1.Service:
		o.Spec.Selector, o.Status.Conditions = nil, nil
		for _, key := range backend.TopologyAnnotations {
			if mode, set := annotations[key]; set {
				metav1.SetMetaDataAnnotation(&o.ObjectMeta, key, mode)
			}
		}
	case *discoveryv1.EndpointSlice:
		o.Labels = map[string]string{discoveryv1.LabelServiceName: labels[discoveryv1.LabelServiceName]}
		if fleet := labels[v1alpha1.FleetLabel]; fleet != "" { // Slices inherit their Service's labels.
			o.Labels[v1alpha1.FleetLabel] = fleet
		}
		stripEndpoints(o.Endpoints)
	default:
		if kind == Namespace {
			obj.SetLabels(labels)
		}
	}
}

// stripEndpoints keeps one copy of each node, zone and zone hint of a slice. A cluster has as many endpoints as pods.
func stripEndpoints(endpoints []discoveryv1.Endpoint) {
	names, zoneHints := map[string]*string{}, map[string]*discoveryv1.EndpointHints{}
	for i, e := range endpoints {
		kept := discoveryv1.Endpoint{Addresses: e.Addresses, Conditions: e.Conditions, Hints: e.Hints}
		if pod := backend.PodOf(&e); pod != "" {
			kept.TargetRef = &corev1.ObjectReference{Name: pod}
		}
		if e.NodeName != nil {
			kept.NodeName = shared(names, *e.NodeName, e.NodeName)
		}
		if e.Zone != nil {
			kept.Zone = shared(names, *e.Zone, e.Zone)
		}
		if e.Hints != nil && len(e.Hints.ForZones) == 1 && len(e.Hints.ForNodes) == 0 {
			kept.Hints = shared(zoneHints, e.Hints.ForZones[0].Name, e.Hints)
		}
		endpoints[i] = kept
	}
}

// shared gives the first value that came with a key.
func shared[T any](known map[string]*T, key string, value *T) *T {
	if known[key] == nil {
		known[key] = value
	}
	return known[key]
}
