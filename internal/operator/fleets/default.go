package fleets

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

const (
	defaultName   = "default"
	azureInternal = "service.beta.kubernetes.io/azure-load-balancer-internal"
	// Without awsScheme, AWS's Load Balancer Controller makes an internal load balancer, or leaves one as it is.
	awsScheme = "service.beta.kubernetes.io/aws-load-balancer-scheme"
)

// loadBalancerAnnotations has each type of default fleet. A private one has the annotations of all three clouds,
// since without its cloud's it would get a public address.
var loadBalancerAnnotations = map[string]map[string]string{
	"public": {azureInternal: "false", awsScheme: "internet-facing"},
	"private": {
		azureInternal: "true",
		awsScheme:     "internal",
		"service.beta.kubernetes.io/aws-load-balancer-internal": "true",
		"networking.gke.io/load-balancer-type":                  "Internal",
	},
}

// SetupDefault keeps a fleet named "default", whose fleetType is public or private. It holds only the class and the load
// balancer's annotations, so people can set the other fields. With the type none it makes nothing and deletes nothing.
func SetupDefault(mgr manager.Manager, fleetType, class string) error {
	if fleetType == "none" {
		return nil
	}
	annotations, ok := loadBalancerAnnotations[fleetType]
	if !ok {
		return fmt.Errorf("%q is not a type of default fleet; write public, private or none", fleetType)
	}
	patch, err := json.Marshal(v1alpha1.NginxIngressController{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: defaultName, Labels: map[string]string{fleet.ManagedByLabel: fleet.ManagedBy}},
		Spec:       v1alpha1.NginxIngressControllerSpec{IngressClassName: class, LoadBalancerAnnotations: annotations},
	})
	if err != nil {
		return err
	}
	events := mgr.GetEventRecorder("tidegate")
	keep := func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		resource := &v1alpha1.NginxIngressController{ObjectMeta: metav1.ObjectMeta{Name: defaultName}}
		err := mgr.GetAPIReader().Get(ctx, request.NamespacedName, resource)
		if client.IgnoreNotFound(err) != nil || !resource.Managed() {
			return reconcile.Result{}, err
		}
		if err == nil && (resource.Labels[fleet.ManagedByLabel] != fleet.ManagedBy || resource.Class() != class) {
			events.Eventf(resource, nil, corev1.EventTypeWarning, "DefaultFleetCollision", "Reconcile",
				"the default fleet cannot be created, because this fleet has its name but another class or creator; delete this fleet, or set the Helm value defaultFleet.type to none")
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, mgr.GetClient().Patch(ctx, resource, client.RawPatch(types.ApplyPatchType, patch), client.FieldOwner("tidegate-default"), client.ForceOwnership)
	}
	named := predicate.NewPredicateFuncs(func(object client.Object) bool { return object.GetName() == defaultName })
	return builder.ControllerManagedBy(mgr).Named("default-fleet").
		For(&v1alpha1.NginxIngressController{}, builder.WithPredicates(named, predicate.GenerationChangedPredicate{})).
		WatchesRawSource(apply.AtStart(reconcile.Request{NamespacedName: client.ObjectKey{Name: defaultName}})).
		Complete(reconcile.Func(keep))
}
