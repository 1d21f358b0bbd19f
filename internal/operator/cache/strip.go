package cache

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/object"
)

// FieldManager is the name under which routing writes.
const FieldManager = "tidegate-routing"

// WroteStatus says whether the status of a cached Ingress is routing's.
func WroteStatus(ingress *networkingv1.Ingress) bool { return len(ingress.ManagedFields) > 0 }

// ourEntry is shared by all Ingresses for which WroteStatus holds.
var ourEntry = []metav1.ManagedFieldsEntry{{Manager: FieldManager}}

// strip removes what nobody reads, which is most of an object. An informer may do it twice.
func strip(kind string, obj client.Object) {
	ours := slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == FieldManager })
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
	case *discoveryv1.EndpointSlice:
		o.Labels = map[string]string{discoveryv1.LabelServiceName: labels[discoveryv1.LabelServiceName]}
		fleet := labels[v1alpha1.FleetLabel] // Slices inherit their Service's labels.
		if fleet != "" {
			o.Labels[v1alpha1.FleetLabel] = fleet
		}
		for i, e := range o.Endpoints {
			o.Endpoints[i] = discoveryv1.Endpoint{Addresses: e.Addresses, Conditions: e.Conditions}
			if fleet != "" {
				o.Endpoints[i].TargetRef = e.TargetRef // Only a fleet's pods are needed by name.
			}
		}
	default:
		if kind == Namespace {
			obj.SetLabels(labels)
		}
	}
}
