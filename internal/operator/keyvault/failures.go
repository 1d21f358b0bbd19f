package keyvault

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/translate/certificate"
)

// failureReasons are those with which the kubelet and the driver say that a certificate was not fetched or renewed.
var failureReasons = []string{"FailedMount", "FailedToCreateSecret", "MountRotationFailed", "SecretRotationFailed"}

// copyInterval is the least time between two copies of one reason to one Ingress. The kubelet retries far more often.
const copyInterval = 5 * time.Minute

// failures copies the events of an idle pod to its Ingress, Gateway or ListenerSet, where its owner looks.
type failures struct {
	core    rest.Interface
	objects *cache.Cache
	events  events.EventRecorder
	// watch starts a source in the controller, and so only in the leader.
	watch   func(source.Source) error
	ownerOf func(ctx context.Context, namespace, holder string) client.Object

	followed map[string]bool
	copied   *utilcache.Expiring
}

// follow starts to watch a namespace's events. They may be read wherever Secrets may, so one watch often covers all.
func (f *failures) follow(namespace string) error {
	if f.objects.ReadsSecrets(metav1.NamespaceAll) {
		namespace = metav1.NamespaceAll
	}
	if f.followed[namespace] {
		return nil
	}
	warnings := fields.SelectorFromSet(fields.Set{"involvedObject.kind": "Pod", "type": corev1.EventTypeWarning})
	err := f.watch(source.Func(func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		_, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
			ListerWatcher: toolscache.NewListWatchFromClient(f.core, "events", namespace, warnings),
			ObjectType:    &corev1.Event{},
			Transform:     onlyFailures,
			Handler:       toolscache.ResourceEventHandlerFuncs{AddFunc: func(e any) { f.copy(ctx, e) }, UpdateFunc: func(_, repeated any) { f.copy(ctx, repeated) }},
		})
		go informer.RunWithContext(ctx)
		return nil
	}))
	f.followed[namespace] = err == nil
	return err
}

// onlyFailures keeps no more than the name of other pods' warnings, of which a cluster can have many.
func onlyFailures(object any) (any, error) {
	e, ok := object.(*corev1.Event)
	if !ok || slices.Contains(failureReasons, e.Reason) && strings.HasPrefix(e.InvolvedObject.Name, certificate.OwnPrefix) {
		return object, nil
	}
	return &corev1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: e.Name, ResourceVersion: e.ResourceVersion}}, nil
}

func (f *failures) copy(ctx context.Context, object any) {
	e := object.(*corev1.Event)
	// A new leader lists the events of the last hour, whose cause may have been fixed.
	if e.Reason == "" || !e.LastTimestamp.IsZero() && time.Since(e.LastTimestamp.Time) > copyInterval {
		return
	}
	// The operator may not read pods here, so it goes by their names.
	owner := f.ownerOf(ctx, e.Namespace, ownerName(ownerName(e.InvolvedObject.Name)))
	if owner == nil {
		return
	}
	key := string(owner.GetUID()) + e.Reason
	if _, recent := f.copied.Get(key); recent {
		return
	}
	f.copied.Set(key, nil, copyInterval)
	f.events.Eventf(owner, nil, corev1.EventTypeWarning, e.Reason, "Fetch", "%s", apply.Note("pod "+e.InvolvedObject.Name+": "+e.Message))
}

// ownerName gives the name of a pod's ReplicaSet, or of a ReplicaSet's Deployment.
func ownerName(name string) string { return name[:max(0, strings.LastIndexByte(name, '-'))] }
