// Package mirror owns the operator's copy of the objects that routes are made from. It keeps only the fields that are
// read, and of Secrets and ConfigMaps only the names: a Source fetches those that a fleet uses.
package mirror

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
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/ingress/problem"
)

// The kinds of change besides those that translation reads.
const (
	IngressClass problem.Kind = "IngressClass"
	Namespace    problem.Kind = "Namespace"
	// IngressStatus is a change to an Ingress that leaves its routes as they are.
	IngressStatus problem.Kind = "IngressStatus"
)

// usableSecrets leaves out Helm's releases, which are many and large, and are never an Ingress's.
const usableSecrets = "type!=helm.sh/release.v1"

// Mirror follows the API server. The objects that it returns are shared, and must not be changed.
type Mirror struct {
	client   client.WithWatch
	log      logr.Logger
	notify   func(problem.Object)
	position atomic.Uint64

	fleets, classes, namespaces, ingresses, services, slices, configMaps *watched
	// secrets has one watch for each namespace to which access is confined, or one for metav1.NamespaceAll.
	secrets map[string]*watched
	all     []*watched
}

// New returns a mirror that reads Secrets in the given namespaces, or in all if there are none. It calls notify, which
// must not block, after each change that follows the first listing.
func New(c client.WithWatch, secretNamespaces []string, log logr.Logger, notify func(problem.Object)) *Mirror {
	m := &Mirror{client: c, log: log, notify: notify, secrets: map[string]*watched{}}
	m.fleets = m.watch(problem.Fleet, &v1alpha1.NginxIngressController{}, &v1alpha1.NginxIngressControllerList{}, scope{}, nil)
	m.classes = m.watch(IngressClass, &networkingv1.IngressClass{}, &networkingv1.IngressClassList{}, scope{}, nil)
	m.ingresses = m.watch(problem.Ingress, &networkingv1.Ingress{}, &networkingv1.IngressList{}, scope{},
		cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	m.services = m.watch(problem.Service, &corev1.Service{}, &corev1.ServiceList{}, scope{}, nil)
	m.slices = m.watch(problem.Endpoints, &discoveryv1.EndpointSlice{}, &discoveryv1.EndpointSliceList{}, scope{},
		cache.Indexers{byService: serviceOfSlice})
	m.namespaces = m.watchMetadata(Namespace, scope{})
	m.configMaps = m.watchMetadata(problem.ConfigMap, scope{})
	if len(secretNamespaces) == 0 {
		secretNamespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range secretNamespaces {
		m.secrets[namespace] = m.watchMetadata(problem.Secret, scope{namespace, usableSecrets})
	}
	return m
}

// Run follows the API server until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, w := range m.all {
		running.Go(func() { w.RunWithContext(ctx) })
	}
	running.Wait()
}

// WaitForSync returns once every kind has been listed in full, or with the error of ctx.
func (m *Mirror) WaitForSync(ctx context.Context) error {
	err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(m.all, (*watched).awaited), nil
	})
	for _, w := range m.all {
		m.advance(w.LastSyncResourceVersion())
	}
	return err
}

// Position is the highest resource version among the changes that have been announced. It compares versions of different
// kinds, which Kubernetes does not promise to order, so it is only a hint.
func (m *Mirror) Position() uint64 { return m.position.Load() }

func (m *Mirror) advance(resourceVersion string) {
	next, _ := strconv.ParseUint(resourceVersion, 10, 64)
	for {
		if now := m.position.Load(); now >= next || m.position.CompareAndSwap(now, next) {
			return
		}
	}
}

// Outage is how long the mirror has been unable to watch some kind; zero while all is well.
func (m *Mirror) Outage() time.Duration {
	var longest time.Duration
	for _, w := range m.all {
		if since := w.downSince.Load(); since != nil {
			longest = max(longest, time.Since(*since))
		}
	}
	return longest
}

// Fleets returns the resources that are Tidegate's to act on, oldest first.
func (m *Mirror) Fleets() []*v1alpha1.NginxIngressController {
	fleets := typed[v1alpha1.NginxIngressController](m.fleets.GetStore().List())
	fleets = slices.DeleteFunc(fleets, func(f *v1alpha1.NginxIngressController) bool { return !f.Managed() })
	slices.SortFunc(fleets, olderFirst)
	return fleets
}

// Class returns an IngressClass, or nil.
func (m *Mirror) Class(name string) *networkingv1.IngressClass {
	return get[networkingv1.IngressClass](m.classes, "", name)
}

// NamespaceLabels returns a namespace's labels, and whether it is known.
func (m *Mirror) NamespaceLabels(name string) (map[string]string, bool) {
	if namespace := get[metav1.PartialObjectMetadata](m.namespaces, "", name); namespace != nil {
		return namespace.Labels, true
	}
	return nil, false
}

// Ingress returns an Ingress, or nil.
func (m *Mirror) Ingress(namespace, name string) *networkingv1.Ingress {
	return get[networkingv1.Ingress](m.ingresses, namespace, name)
}

// Ingresses returns those of one namespace, or of metav1.NamespaceAll.
func (m *Mirror) Ingresses(namespace string) []*networkingv1.Ingress {
	if namespace == metav1.NamespaceAll {
		return typed[networkingv1.Ingress](m.ingresses.GetStore().List())
	}
	found, _ := m.ingresses.GetIndexer().ByIndex(cache.NamespaceIndex, namespace) // The index exists.
	return typed[networkingv1.Ingress](found)
}

// Service returns a Service, or nil.
func (m *Mirror) Service(namespace, name string) *corev1.Service {
	return get[corev1.Service](m.services, namespace, name)
}

// EndpointSlices returns a Service's slices, in no order.
func (m *Mirror) EndpointSlices(namespace, service string) []*discoveryv1.EndpointSlice {
	found, _ := m.slices.GetIndexer().ByIndex(byService, namespace+"/"+service) // The index exists.
	return typed[discoveryv1.EndpointSlice](found)
}

// ReadsSecrets says whether the operator may read the Secrets of a namespace.
func (m *Mirror) ReadsSecrets(namespace string) bool { return m.secretsOf(namespace) != nil }

// SecretNames lists the Secrets of a namespace whose names start with prefix.
func (m *Mirror) SecretNames(namespace, prefix string) (names []string) {
	if w := m.secretsOf(namespace); w != nil {
		for _, key := range w.GetStore().ListKeys() {
			if name, ok := strings.CutPrefix(key, namespace+"/"); ok && strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (m *Mirror) secretsOf(namespace string) *watched {
	return cmp.Or(m.secrets[metav1.NamespaceAll], m.secrets[namespace])
}

const byService = "service"

func serviceOfSlice(object any) ([]string, error) {
	slice := object.(*discoveryv1.EndpointSlice)
	return []string{slice.Namespace + "/" + slice.Labels[discoveryv1.LabelServiceName]}, nil
}

func olderFirst(a, b *v1alpha1.NginxIngressController) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func get[T any](w *watched, namespace, name string) *T {
	object, _, _ := w.GetStore().GetByKey(cache.NewObjectName(namespace, name).String()) // This store has no errors.
	found, _ := object.(*T)
	return found
}

func typed[T any](objects []any) []*T {
	all := make([]*T, len(objects))
	for i, object := range objects {
		all[i] = object.(*T)
	}
	return all
}
