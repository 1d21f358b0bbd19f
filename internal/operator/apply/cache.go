package apply

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// CacheOptions describe the cache of what the operator owns: every resource, and of other kinds the objects with its
// label. Deployments and SecretProviderClasses are watched in keyVaultNamespaces, and the others in fleetNamespaces. An
// empty list is all namespaces.
func CacheOptions(fleetNamespaces, keyVaultNamespaces []string) cache.Options {
	in := func(namespaces []string) map[string]cache.Config {
		configs := map[string]cache.Config{}
		for _, namespace := range namespaces {
			configs[namespace] = cache.Config{}
		}
		return configs
	}
	// Key Vault's wider scope has to be the default, since a kind whose CRD may be absent cannot be named here.
	options := cache.Options{
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{fleet.ManagedByLabel: fleet.ManagedBy}),
		DefaultNamespaces:    in(keyVaultNamespaces),
		ByObject:             map[client.Object]cache.ByObject{&v1alpha1.NginxIngressController{}: {Label: labels.Everything()}},
		NewInformer:          newInformer,
	}
	for _, kind := range []client.Object{
		&corev1.Pod{}, &corev1.ServiceAccount{}, &corev1.Secret{}, &corev1.Service{}, &networkingv1.NetworkPolicy{},
		&autoscalingv2.HorizontalPodAutoscaler{}, &policyv1.PodDisruptionBudget{}, &appsv1.DaemonSet{},
	} {
		options.ByObject[kind] = cache.ByObject{Namespaces: in(fleetNamespaces)}
	}
	// Nodes are watched only once a fleet with host ports has asked for one.
	options.ByObject[&corev1.Node{}] = cache.ByObject{Label: labels.Everything(), Transform: onlyAddresses}
	return options
}

func onlyAddresses(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		return &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion}, Status: corev1.NodeStatus{Addresses: node.Status.Addresses},
		}, nil
	}
	return object, nil
}

// newInformer treats a namespace that it may not list as empty. The operator's Role goes when a namespace is deleted,
// and a cache that waited for it would stop every controller. The watch is denied too, logs that, and lists again.
func newInformer(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	inner := toolscache.ToListerWatcherWithContext(source)
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := inner.ListWithContext(ctx, options)
			if apierrors.IsForbidden(err) {
				return &metav1.List{}, nil
			}
			return list, err
		},
		WatchFuncWithContext: inner.WatchWithContext,
	}, example, resync, indexers)
}
