package keyvault

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate/certificate"
)

// handover leaves one idle pod to each Ingress and each fleet. It removes their other holders, each once its Secret no
// longer depends on it: a Secret goes with the last ReplicaSet that the driver has made its owner.
type handover struct{ *apply.Applier }

func setUpHandover(mgr manager.Manager, applier *apply.Applier) error {
	isHolder := predicate.NewPredicateFuncs(func(o client.Object) bool {
		_, ofListener := parentOf(o) // A Gateway has one for each listener.
		return !ofListener && o.GetLabels()[fleet.KeyVaultLabel] != "" && strings.HasPrefix(o.GetName(), certificate.OwnPrefix)
	})
	return builder.ControllerManagedBy(mgr).Named("keyvault-handover").For(&appsv1.Deployment{}, builder.WithPredicates(isHolder)).Complete(handover{applier})
}

func (h handover) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, _ error) {
	holder := &appsv1.Deployment{}
	if err := h.Cache.Get(ctx, request.NamespacedName, holder); err != nil {
		return result, client.IgnoreNotFound(err)
	}
	owner := metav1.GetControllerOf(holder)
	if owner == nil || holder.Status.AvailableReplicas == 0 {
		return result, nil
	}
	others, err := holdersOf(ctx, h.Cache, holder.Namespace, owner.UID)
	if err != nil {
		return result, err
	}
	for _, other := range others {
		if other.Name == holder.Name {
			continue
		}
		secret := &metav1.PartialObjectMetadata{}
		secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
		if err := h.Reader.Get(ctx, client.ObjectKeyFromObject(&other), secret); client.IgnoreNotFound(err) != nil {
			return result, err
		}
		held := slices.ContainsFunc(secret.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "ReplicaSet" && ownerName(o.Name) == holder.Name })
		if secret.UID != "" && !held {
			result.RequeueAfter = DriverInterval // No watch shows a Secret's owners.
		} else if err := removeHolder(ctx, h.Applier, &other); err != nil {
			return reconcile.Result{}, err
		}
	}
	return result, nil
}

// holdersOf lists the Deployments that fetch a certificate for an Ingress or a fleet.
func holdersOf(ctx context.Context, reader client.Reader, namespace string, owner types.UID) ([]appsv1.Deployment, error) {
	var list appsv1.DeploymentList
	err := reader.List(ctx, &list, client.InNamespace(namespace), client.HasLabels{fleet.KeyVaultLabel})
	return slices.DeleteFunc(list.Items, func(holder appsv1.Deployment) bool {
		controller := metav1.GetControllerOfNoCopy(&holder)
		return controller == nil || controller.UID != owner || holder.DeletionTimestamp != nil
	}), err
}

// removeHolder deletes the holder's SecretProviderClass first, since only the holder leads to it.
func removeHolder(ctx context.Context, a *apply.Applier, holder *appsv1.Deployment) error {
	class := a.Empty(fleet.SecretProviderClass)
	err := a.Reader.Get(ctx, client.ObjectKeyFromObject(holder), class)
	if err == nil && class.GetLabels()[fleet.KeyVaultLabel] == holder.Labels[fleet.KeyVaultLabel] {
		err = a.Client.Delete(ctx, class, client.Preconditions{UID: new(class.GetUID())})
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return client.IgnoreNotFound(a.Client.Delete(ctx, holder, client.Preconditions{UID: &holder.UID}))
}
