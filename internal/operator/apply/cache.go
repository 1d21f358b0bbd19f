package apply

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/fleet"
)

// CacheOptions describe an Applier's cache over the given namespaces, or with none, over all. It has every object of
// the owners' kind, after transform unless that is nil, and of other kinds those with the operator's label.
func CacheOptions(namespaces []string, owner client.Object, transform toolscache.TransformFunc) cache.Options {
	options := cache.Options{
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{fleet.ManagedByLabel: fleet.ManagedBy}),
		ByObject:             map[client.Object]cache.ByObject{owner: {Label: labels.Everything(), Transform: transform}},
		NewInformer:          newInformer,
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}

// newInformer takes a namespace that it may not list for empty. The operator's Role goes when a namespace is deleted,
// and a cache that waited for it would stop every controller. The watch is refused too, logs that, and lists again.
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
