// Package cache owns the operator's copy of the objects that routes are made from. It keeps only the fields that are
// read, and of Secrets and ConfigMaps only the names: a Source fetches those that a fleet uses.
package cache

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/object"
)

// The kinds of change besides those that translation reads.
const (
	IngressClass string = "IngressClass"
	Namespace    string = object.Namespace
	// Definitions is a new Listing.
	Definitions string = "Definitions"
	// StatusOf starts the kind of a change that leaves an object's routes as they are. The object's own kind follows.
	StatusOf string = "StatusOf"
)

// usableSecrets leaves out Helm's releases, which are many and large, and are never an Ingress's.
const usableSecrets = "type!=helm.sh/release.v1"

// Cache follows the API server. The objects that it returns are shared, and must not be changed.
type Cache struct {
	client   client.WithWatch
	log      logr.Logger
	notify   func(object.Ref)
	position atomic.Uint64

	fleets, classes, namespaces, ingresses, services, slices, configMaps *watched
	// secrets has one watch for each namespace to which access is confined, or one for metav1.NamespaceAll.
	secrets map[string]*watched
	all     []*watched

	// definitions and the optional kinds are not among all, so that Ingresses never wait for them.
	definitions       *watched
	definitionReads   denial
	listing           atomic.Pointer[Listing]
	listed, redefined chan struct{}
}

// New returns a cache that reads Secrets in the given namespaces, or in all if there are none. It calls notify, which
// must not block, after each change that follows the first listing.
func New(api client.WithWatch, secretNamespaces []string, log logr.Logger, notify func(object.Ref)) *Cache {
	c := &Cache{client: api, log: log, notify: notify, secrets: map[string]*watched{}, listed: make(chan struct{}), redefined: make(chan struct{}, 1)}
	c.watchDefinitions()
	c.fleets = c.watch(object.Fleet, &v1alpha1.NginxIngressController{}, &v1alpha1.NginxIngressControllerList{}, scope{}, nil)
	c.classes = c.watch(IngressClass, &networkingv1.IngressClass{}, &networkingv1.IngressClassList{}, scope{}, nil)
	c.ingresses = c.watch(object.Ingress, &networkingv1.Ingress{}, &networkingv1.IngressList{}, scope{},
		toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
	c.services = c.watch(object.Service, &corev1.Service{}, &corev1.ServiceList{}, scope{}, nil)
	c.slices = c.watch(object.Endpoints, &discoveryv1.EndpointSlice{}, &discoveryv1.EndpointSliceList{}, scope{},
		toolscache.Indexers{byService: serviceOfSlice})
	c.namespaces = c.watchMetadata(Namespace, scope{})
	c.configMaps = c.watchMetadata(object.ConfigMap, scope{})
	if len(secretNamespaces) == 0 {
		secretNamespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range secretNamespaces {
		c.secrets[namespace] = c.watchMetadata(object.Secret, scope{namespace, usableSecrets})
	}
	return c
}

// Run follows the API server until ctx ends.
func (c *Cache) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, w := range c.all {
		running.Go(func() { w.RunWithContext(ctx) })
	}
	c.followOptional(ctx)
	running.Wait()
}

// WaitForSync returns once every kind has been listed in full, or with the error of ctx.
func (c *Cache) WaitForSync(ctx context.Context) error {
	err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(c.all, (*watched).awaited), nil
	})
	for _, w := range c.all {
		c.advance(w.LastSyncResourceVersion())
	}
	return err
}

// Position is the highest resource version among the changes that have been announced. It compares versions of different
// kinds, which Kubernetes does not promise to order, so it is only a hint.
func (c *Cache) Position() uint64 { return c.position.Load() }

func (c *Cache) advance(resourceVersion string) {
	next, _ := strconv.ParseUint(resourceVersion, 10, 64)
	for {
		if now := c.position.Load(); now >= next || c.position.CompareAndSwap(now, next) {
			return
		}
	}
}

// Outage is how long the cache has been unable to watch some kind; zero while all is well.
func (c *Cache) Outage() time.Duration {
	var longest time.Duration
	for _, w := range c.all {
		if since := w.downSince.Load(); since != nil {
			longest = max(longest, time.Since(*since))
		}
	}
	return longest
}

// Fleets returns the resources that are Tidegate's to act on, oldest first.
func (c *Cache) Fleets() []*v1alpha1.NginxIngressController {
	fleets := typed[v1alpha1.NginxIngressController](c.fleets.GetStore().List())
	fleets = slices.DeleteFunc(fleets, func(f *v1alpha1.NginxIngressController) bool { return !f.Managed() })
	slices.SortFunc(fleets, olderFirst)
	return fleets
}

// Fleet returns a resource, whoever manages it, or nil.
func (c *Cache) Fleet(name string) *v1alpha1.NginxIngressController {
	return get[v1alpha1.NginxIngressController](c.fleets, "", name)
}

// Class returns an IngressClass, or nil.
func (c *Cache) Class(name string) *networkingv1.IngressClass {
	return get[networkingv1.IngressClass](c.classes, "", name)
}

// NamespaceLabels returns a namespace's labels, and whether it is known.
func (c *Cache) NamespaceLabels(name string) (map[string]string, bool) {
	if namespace := get[metav1.PartialObjectMetadata](c.namespaces, "", name); namespace != nil {
		return namespace.Labels, true
	}
	return nil, false
}

// Ingress returns an Ingress, or nil.
func (c *Cache) Ingress(namespace, name string) *networkingv1.Ingress {
	return get[networkingv1.Ingress](c.ingresses, namespace, name)
}

// AllIngresses are in no order.
func (c *Cache) AllIngresses() []*networkingv1.Ingress {
	return typed[networkingv1.Ingress](c.ingresses.GetStore().List())
}

// Ingresses returns those of one namespace.
func (c *Cache) Ingresses(namespace string) []*networkingv1.Ingress {
	found, _ := c.ingresses.GetIndexer().ByIndex(toolscache.NamespaceIndex, namespace) // The index exists.
	return typed[networkingv1.Ingress](found)
}

// IngressInformer is for other controllers to watch.
func (c *Cache) IngressInformer() toolscache.SharedIndexInformer { return c.ingresses }

// Service returns a Service, or nil.
func (c *Cache) Service(namespace, name string) *corev1.Service {
	return get[corev1.Service](c.services, namespace, name)
}

// EndpointSlices returns a Service's slices, in no order.
func (c *Cache) EndpointSlices(namespace, service string) []*discoveryv1.EndpointSlice {
	found, _ := c.slices.GetIndexer().ByIndex(byService, namespace+"/"+service) // The index exists.
	return typed[discoveryv1.EndpointSlice](found)
}

// ReadsSecrets says whether the operator may read the Secrets of a namespace.
func (c *Cache) ReadsSecrets(namespace string) bool { return c.secretsOf(namespace) != nil }

// SecretNames lists the Secrets of a namespace whose names start with prefix.
func (c *Cache) SecretNames(namespace, prefix string) (names []string) {
	if w := c.secretsOf(namespace); w != nil {
		for _, key := range w.GetStore().ListKeys() {
			if name, ok := strings.CutPrefix(key, namespace+"/"); ok && strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (c *Cache) secretsOf(namespace string) *watched {
	return cmp.Or(c.secrets[metav1.NamespaceAll], c.secrets[namespace])
}

const byService = "service"

func serviceOfSlice(obj any) ([]string, error) {
	slice := obj.(*discoveryv1.EndpointSlice)
	return []string{slice.Namespace + "/" + slice.Labels[discoveryv1.LabelServiceName]}, nil
}

func olderFirst(a, b *v1alpha1.NginxIngressController) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func get[T any](w *watched, namespace, name string) *T {
	obj, _, _ := w.GetStore().GetByKey(toolscache.NewObjectName(namespace, name).String()) // This store has no errors.
	found, _ := obj.(*T)
	return found
}

func typed[T any](objects []any) []*T {
	all := make([]*T, len(objects))
	for i, obj := range objects {
		all[i] = obj.(*T)
	}
	return all
}
