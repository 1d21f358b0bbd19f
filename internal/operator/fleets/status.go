package fleets

import (
	"cmp"
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

const (
	reasonClassCollision = "IngressClassCollision"
	reasonNamespace      = "NamespaceNotAllowed"
	reasonInvalid        = "InvalidSpec"
	reasonBlocked        = "TakeoverBlocked"
	reasonOverlap        = "MovingTraffic"
)

// ownConditions are those that this controller writes, in the order in which it does.
var ownConditions = []string{
	v1alpha1.ConditionAvailable, v1alpha1.ConditionProgressing, v1alpha1.ConditionIngressClassReady,
	v1alpha1.ConditionControllerAvailable, v1alpha1.ConditionKeyVaultReady, v1alpha1.ConditionSparePodsReady,
	v1alpha1.ConditionAddressOwned, v1alpha1.ConditionReady,
}

// report writes this controller's part of the status, if it has changed, and an event for each transition that matters.
func (r *reconciler) report(ctx context.Context, resource *v1alpha1.NginxIngressController, before v1alpha1.NginxIngressControllerStatus, seen *observation) error {
	before.Scaling, before.Routes, before.Settings, before.Conditions = nil, nil, nil, nil
	for _, conditionType := range ownConditions {
		if condition := meta.FindStatusCondition(resource.Status.Conditions, conditionType); condition != nil {
			before.Conditions = append(before.Conditions, *condition)
		}
	}
	status := statusOf(resource, seen)
	status.Cloud = fleet.CloudOf(resource, r.installation.Cloud)
	var transitions []metav1.Condition
	for i := range status.Conditions {
		condition := &status.Conditions[i]
		condition.ObservedGeneration, condition.LastTransitionTime = resource.Generation, metav1.Now()
		old := meta.FindStatusCondition(before.Conditions, condition.Type)
		if old != nil && old.Status == condition.Status {
			condition.LastTransitionTime = old.LastTransitionTime
		}
		if deservesEvent(old, condition) {
			transitions = append(transitions, *condition)
		}
	}
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	if err := apply.FleetStatus(ctx, r.Client, resource, apply.FieldManager, status); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, condition := range transitions {
		eventType := corev1.EventTypeWarning
		if condition.Status == metav1.ConditionTrue {
			eventType = corev1.EventTypeNormal
		}
		r.events.Eventf(resource, nil, eventType, condition.Reason, "Reconcile", "%s", condition.Message)
	}
	return nil
}

// deservesEvent leaves out what another condition says too, and that a new fleet is not available yet.
func deservesEvent(old, now *metav1.Condition) bool {
	switch {
	case old != nil && old.Status == now.Status && old.Reason == now.Reason:
		return false
	case now.Type == v1alpha1.ConditionAvailable:
		return old != nil || now.Status == metav1.ConditionTrue
	case now.Type == v1alpha1.ConditionProgressing, now.Type == v1alpha1.ConditionKeyVaultReady, now.Type == v1alpha1.ConditionSparePodsReady:
		return now.Status == metav1.ConditionFalse
	case now.Type == v1alpha1.ConditionAddressOwned:
		return now.Status != metav1.ConditionUnknown
	default:
		return false
	}
}

func statusOf(resource *v1alpha1.NginxIngressController, seen *observation) v1alpha1.NginxIngressControllerStatus {
	status := v1alpha1.NginxIngressControllerStatus{
		ObservedGeneration: resource.Generation,
		IngressClassName:   resource.Class(),
		Address:            address(seen.service(resource), seen.nodeAddresses),
		NodeAddresses:      seen.nodeAddresses,
		Takeover:           resource.Status.Takeover,
	}
	for _, o := range seen.objects {
		if kind := o.want.GetObjectKind().GroupVersionKind(); o.live != nil {
			status.ManagedResourceRefs = append(status.ManagedResourceRefs,
				v1alpha1.ManagedObjectReference{Name: o.want.GetName(), Namespace: o.want.GetNamespace(), Kind: kind.Kind, APIGroup: kind.Group})
		}
	}
	w := seen.workload(resource)
	switch o := w.Object.(type) {
	case *appsv1.Deployment:
		status.Deployment = &v1alpha1.ObjectReference{Name: o.Name, Namespace: o.Namespace}
	case *appsv1.DaemonSet:
		status.DaemonSet = &v1alpha1.ObjectReference{Name: o.Name, Namespace: o.Namespace}
	}
	status.ControllerReplicas, status.ControllerReadyReplicas = w.Replicas, w.ReadyReplicas
	status.ControllerAvailableReplicas, status.ControllerUnavailableReplicas = w.AvailableReplicas, w.UnavailableReplicas
	class, pods := classReady(resource, seen), controllerAvailable(w, seen.leaving)
	status.Conditions = []metav1.Condition{available(class, pods), progressing(w, seen), class, pods}
	if resource.Spec.OfOneGateway() {
		status.IngressClassName, status.Conditions = "", []metav1.Condition{available(pods), progressing(w, seen), pods}
	}
	if certificate := resource.Spec.DefaultSSLCertificate; certificate != nil && certificate.KeyVaultURI != "" {
		status.Conditions = append(status.Conditions, keyVaultReady(find[*appsv1.Deployment](seen, fleet.DefaultCertificate(resource, "").Name), seen))
	}
	if resource.Spec.Scaling.SparePods > 0 {
		status.Conditions = append(status.Conditions, sparePodsReady(resource, find[*appsv1.Deployment](seen, fleet.SpareName(resource))))
	}
	if seen.move != nil {
		if owned := seen.move.condition(); owned != nil {
			status.Conditions = append(status.Conditions, *owned)
		}
	}
	status.Conditions = append(status.Conditions, ready(resource, &status, w))
	return status
}

// outsideAddress is where clients outside the cluster reach a Service, or empty.
func outsideAddress(service *corev1.Service) string {
	switch {
	case service == nil:
		return ""
	case service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) > 0:
		first := service.Status.LoadBalancer.Ingress[0]
		return cmp.Or(first.IP, first.Hostname)
	default:
		return cmp.Or(service.Spec.ExternalIPs...)
	}
}

func address(service *corev1.Service, nodes []string) string {
	address := cmp.Or(outsideAddress(service), cmp.Or(nodes...))
	if address == "" && service != nil && service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return service.Spec.ClusterIP
	}
	return address
}
