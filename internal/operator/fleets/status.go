package fleets

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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

// report writes this controller's part of the status, if it has changed, and an event for each turn that matters.
func (r *reconciler) report(ctx context.Context, resource *v1alpha1.NginxIngressController, before v1alpha1.NginxIngressControllerStatus, seen *observation) error {
	before.Scaling, before.Routes, before.Settings, before.Conditions = nil, nil, nil, nil
	for _, conditionType := range ownConditions {
		if condition := meta.FindStatusCondition(resource.Status.Conditions, conditionType); condition != nil {
			before.Conditions = append(before.Conditions, *condition)
		}
	}
	status := statusOf(resource, seen)
	status.Cloud = fleet.CloudOf(resource, r.installation.Cloud)
	var turns []metav1.Condition
	for i := range status.Conditions {
		condition := &status.Conditions[i]
		condition.ObservedGeneration, condition.LastTransitionTime = resource.Generation, metav1.Now()
		old := meta.FindStatusCondition(before.Conditions, condition.Type)
		if old != nil && old.Status == condition.Status {
			condition.LastTransitionTime = old.LastTransitionTime
		}
		if isNews(old, condition) {
			turns = append(turns, *condition)
		}
	}
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	patch, err := json.Marshal(map[string]any{
		"apiVersion": v1alpha1.GroupVersion.String(), "kind": v1alpha1.Kind,
		"metadata": map[string]any{"name": resource.Name, "uid": resource.UID},
		"status":   status,
	})
	if err != nil {
		return err
	}
	if err := r.Client.Status().Patch(ctx, resource, client.RawPatch(types.ApplyPatchType, patch), client.FieldOwner(apply.FieldManager), client.ForceOwnership); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, condition := range turns {
		eventType := corev1.EventTypeWarning
		if condition.Status == metav1.ConditionTrue {
			eventType = corev1.EventTypeNormal
		}
		r.events.Eventf(resource, nil, eventType, condition.Reason, "Reconcile", "%s", condition.Message)
	}
	return nil
}

// isNews leaves out what another condition says too, and that a new fleet is not available yet.
func isNews(old, now *metav1.Condition) bool {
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

// ready is the one condition for tools that wait, such as Flux. It stays true while the fleet scales.
func ready(resource *v1alpha1.NginxIngressController, status *v1alpha1.NginxIngressControllerStatus, w workload) metav1.Condition {
	const conditionType = v1alpha1.ConditionReady
	// What a person has to mend comes before what follows from it.
	conditions := slices.Clone(status.Conditions)
	if progress := meta.FindStatusCondition(conditions, v1alpha1.ConditionProgressing); progress.Status == metav1.ConditionFalse {
		conditions = slices.Insert(conditions, 0, *progress)
	}
	for _, c := range conditions {
		essential := c.Type == v1alpha1.ConditionAvailable || c.Type == v1alpha1.ConditionProgressing || c.Type == v1alpha1.ConditionKeyVaultReady
		if essential && c.Status != metav1.ConditionTrue || c.Reason == reasonBlocked || c.Reason == reasonOverlap {
			return condition(conditionType, metav1.ConditionFalse, c.Reason, c.Message)
		}
	}
	// Scaling raises the workload's generation too, so only after a change of the spec does its status have to catch up.
	old := meta.FindStatusCondition(resource.Status.Conditions, conditionType)
	wasReady := old != nil && old.Status == metav1.ConditionTrue && old.ObservedGeneration == resource.Generation
	switch {
	case !w.complete || !w.isCurrent() && !wasReady:
		return condition(conditionType, metav1.ConditionFalse, "RollingOut", "not all pods have been updated to the current spec yet")
	case status.Address == "":
		return condition(conditionType, metav1.ConditionFalse, "AddressPending", "the load balancer has no address yet; see the events of the fleet's Service")
	default:
		return condition(conditionType, metav1.ConditionTrue, "FleetIsReady", "the fleet is up to date and serving traffic")
	}
}

func condition(conditionType string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: apply.Note(message)}
}

func available(parts ...metav1.Condition) metav1.Condition {
	for _, part := range parts {
		if part.Status != metav1.ConditionTrue {
			return condition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, "ControllerIsNotAvailable", part.Message)
		}
	}
	return condition(v1alpha1.ConditionAvailable, metav1.ConditionTrue, "ControllerIsAvailable", "the fleet is available to serve traffic")
}

func classReady(resource *v1alpha1.NginxIngressController, seen *observation) metav1.Condition {
	const conditionType = v1alpha1.ConditionIngressClassReady
	name := "IngressClass " + resource.Class()
	switch {
	case find[*networkingv1.IngressClass](seen, resource.Class()) != nil:
		return condition(conditionType, metav1.ConditionTrue, "IngressClassIsReady", name+" belongs to this fleet")
	case seen.move != nil && slices.ContainsFunc(seen.move.classes, func(class *networkingv1.IngressClass) bool { return class.Name == resource.Class() }):
		return condition(conditionType, metav1.ConditionTrue, "IngressClassIsReady", name+" exists, and the fleet serves its Ingresses without owning it")
	case seen.problem != nil && seen.problem.reason == reasonClassCollision:
		return condition(conditionType, metav1.ConditionFalse, reasonClassCollision, seen.problem.message)
	case seen.problem != nil:
		return condition(conditionType, metav1.ConditionUnknown, "IngressClassUnknown", seen.problem.message)
	case !resource.OwnsClass():
		return condition(conditionType, metav1.ConditionFalse, "IngressClassNotFound", name+" does not exist; create it, or unset spec.shadow and spec.useExistingIngressClass")
	default:
		return condition(conditionType, metav1.ConditionUnknown, "IngressClassUnknown", name+" has not been created yet")
	}
}

// controllerAvailable does not follow the Deployment's own Available. That allows no pod to be unavailable, so it is
// false during every scale-up, while the fleet serves. A pod serves from the start of its minReadySeconds.
func controllerAvailable(w, leaving workload) metav1.Condition {
	const conditionType = v1alpha1.ConditionControllerAvailable
	switch {
	case w.ReadyReplicas+leaving.ReadyReplicas > 0:
		return condition(conditionType, metav1.ConditionTrue, "ControllerDeploymentAvailable", "the fleet has ready pods")
	case w.Object == nil:
		return condition(conditionType, metav1.ConditionUnknown, "ControllerDeploymentUnknown", "the Deployment or DaemonSet has not been created yet")
	default:
		return condition(conditionType, metav1.ConditionFalse, "ControllerDeploymentNotAvailable", "no pod of the fleet is ready")
	}
}

func progressing(w workload, seen *observation) metav1.Condition {
	const conditionType = v1alpha1.ConditionProgressing
	if seen.problem != nil {
		return condition(conditionType, metav1.ConditionFalse, seen.problem.reason, seen.problem.message)
	}
	if seen.failure != nil {
		return condition(conditionType, metav1.ConditionFalse, "EnsuringManagedResourcesFailed", seen.failure.Error())
	}
	refused, progress := deploymentCondition(w.DeploymentStatus, appsv1.DeploymentReplicaFailure), deploymentCondition(w.DeploymentStatus, appsv1.DeploymentProgressing)
	switch {
	case refused.Status == corev1.ConditionTrue:
		return condition(conditionType, metav1.ConditionFalse, "ControllerDeploymentNotProgressing", refused.Message)
	case progress.Status == corev1.ConditionFalse:
		return condition(conditionType, metav1.ConditionFalse, "ControllerDeploymentNotProgressing", progress.Message)
	case progress.Status == corev1.ConditionTrue:
		return condition(conditionType, metav1.ConditionTrue, "ControllerDeploymentProgressing", progress.Message)
	default:
		return condition(conditionType, metav1.ConditionUnknown, "ControllerDeploymentProgressingUnknown", "the Deployment or DaemonSet has not reported its status yet")
	}
}

// keyVaultReady follows the pod that mounts the certificate, which starts only once the driver has fetched it.
func keyVaultReady(holder *appsv1.Deployment, seen *observation) metav1.Condition {
	const conditionType = v1alpha1.ConditionKeyVaultReady
	switch {
	case seen.keyVaultProblem != nil:
		return condition(conditionType, metav1.ConditionFalse, seen.keyVaultProblem.reason, seen.keyVaultProblem.message)
	case holder == nil:
		return condition(conditionType, metav1.ConditionUnknown, "CertificatePending", "the pod that fetches the certificate has not been created yet")
	case holder.Status.ObservedGeneration < holder.Generation || holder.Status.AvailableReplicas == 0 || holder.Status.UnavailableReplicas > 0:
		return condition(conditionType, metav1.ConditionUnknown, "CertificatePending",
			fmt.Sprintf("the pod of Deployment %s/%s has not mounted the certificate yet; see that pod's events", holder.Namespace, holder.Name))
	default:
		return condition(conditionType, metav1.ConditionTrue, "CertificateMounted", "the Secrets Store CSI driver has fetched the certificate")
	}
}
