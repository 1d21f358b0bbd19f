// Package apply keeps objects as their owner wants them, by server-side apply. It repairs drift, sends no request for
// an object that is as it was left, and never touches one that belongs to someone else.
package apply

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// FieldManager owns the fields that this package applies.
const FieldManager = "tidegate"

// Applier writes the objects of one controller.
type Applier struct {
	// Client writes, and Cache has the objects that carry the operator's label. Reader asks the API server.
	Client        client.Client
	Cache, Reader client.Reader

	mu sync.Mutex
	// settled has, by owner, a digest of each object as it was wanted and as the server then stored it.
	settled map[types.NamespacedName]map[types.UID]digest
}

type digest [sha256.Size]byte

// Empty returns an object of the kind, to read into.
func (a *Applier) Empty(kind schema.GroupVersionKind) client.Object {
	typed, _ := a.Client.Scheme().New(kind) // A kind that the scheme lacks is read as unstructured.
	object, ok := typed.(client.Object)
	if !ok {
		object = &unstructured.Unstructured{}
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	return object
}

// Live returns the object that has want's kind and name, or nil.
func (a *Applier) Live(ctx context.Context, want client.Object) (client.Object, error) {
	live := a.Empty(want.GetObjectKind().GroupVersionKind())
	err := a.Cache.Get(ctx, client.ObjectKeyFromObject(want), live)
	if apierrors.IsNotFound(err) { // The cache lacks what is new, and what is someone else's.
		err = a.Reader.Get(ctx, client.ObjectKeyFromObject(want), live)
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// Ours says whether live may be made into want. It may if we made it for the same owner, by name, so that a resource
// which is deleted and made again keeps its address; or if it has no owner but the labels that only we give.
func Ours(live, want client.Object) bool {
	if owner := metav1.GetControllerOf(live); owner != nil {
		wanted := metav1.GetControllerOf(want)
		// An Ingress also owns what AKS's operator made for it.
		marked := live.GetLabels()[fleet.ManagedByLabel] == fleet.ManagedBy || slices.ContainsFunc(live.GetManagedFields(), isOurs)
		return marked && wanted != nil && owner.APIVersion == wanted.APIVersion && owner.Kind == wanted.Kind && owner.Name == wanted.Name
	}
	for _, label := range []string{fleet.ManagedByLabel, v1alpha1.FleetLabel, fleet.KeyVaultLabel} {
		if live.GetLabels()[label] != want.GetLabels()[label] {
			return false
		}
	}
	return true
}

// Describe names an object in a message.
func Describe(object client.Object) string {
	name := object.GetName()
	if namespace := object.GetNamespace(); namespace != "" {
		name = namespace + "/" + name
	}
	return object.GetObjectKind().GroupVersionKind().Kind + " " + name
}

// Apply makes live, which is nil or Ours, into want, and returns the result.
func (a *Applier) Apply(ctx context.Context, owner, live, want client.Object) (client.Object, error) {
	stored, err := a.apply(ctx, client.ObjectKeyFromObject(owner), live, want)
	if err != nil {
		return nil, fmt.Errorf("applying %s: %w", Describe(want), err)
	}
	return stored, nil
}

func (a *Applier) apply(ctx context.Context, owner types.NamespacedName, live, want client.Object) (client.Object, error) {
	body, err := encode(want)
	if err != nil {
		return nil, err
	}
	if live != nil {
		if now, err := digestOf(body, live); err != nil || now == a.recall(owner, live.GetUID()) {
			return live, err
		}
		if err := a.claimStrayFields(ctx, live); err != nil {
			return nil, err
		}
	}
	stored := a.Empty(want.GetObjectKind().GroupVersionKind())
	stored.SetName(want.GetName())
	stored.SetNamespace(want.GetNamespace())
	if err := a.Client.Patch(ctx, stored, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner(FieldManager), client.ForceOwnership); err != nil {
		return nil, err
	}
	sum, err := digestOf(body, stored)
	// An edit that came between the cache's view and this write is still there, and must be looked at again.
	if stray, _ := strayFields(stored); err == nil && stray.Empty() {
		a.remember(owner, stored.GetUID(), sum)
	}
	return stored, err
}

// Remove deletes the object that has want's kind and name, if the cache has it and it is Ours.
func (a *Applier) Remove(ctx context.Context, want client.Object) error {
	live := a.Empty(want.GetObjectKind().GroupVersionKind())
	err := a.Cache.Get(ctx, client.ObjectKeyFromObject(want), live)
	if err == nil && Ours(live, want) && live.GetDeletionTimestamp() == nil {
		err = a.Client.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID())})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", Describe(want), err)
	}
	return nil
}

// Forget drops what is remembered of an owner that is gone.
func (a *Applier) Forget(owner types.NamespacedName) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.settled, owner)
}

func (a *Applier) recall(owner types.NamespacedName, object types.UID) digest {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.settled[owner][object]
}

func (a *Applier) remember(owner types.NamespacedName, object types.UID, sum digest) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.settled == nil {
		a.settled = map[types.NamespacedName]map[types.UID]digest{}
	}
	if a.settled[owner] == nil {
		a.settled[owner] = map[types.UID]digest{}
	}
	a.settled[owner][object] = sum
}

// encode returns an object as JSON, without the number of pods, which has other writers, and without the given fields.
func encode(object client.Object, without ...[]string) ([]byte, error) {
	content, err := fleet.Content(object)
	if err != nil {
		return nil, err
	}
	for _, path := range append(without, []string{"spec", "replicas"}, []string{"spec", "minReplicas"}) {
		unstructured.RemoveNestedField(content, path...)
	}
	return json.Marshal(content)
}

// digestOf leaves out what changes without anyone's edit, and the kind, which only some readers fill in.
func digestOf(want []byte, live client.Object) (digest, error) {
	stored, err := encode(live, []string{"apiVersion"}, []string{"kind"},
		[]string{"metadata", "resourceVersion"}, []string{"metadata", "generation"}, []string{"metadata", "managedFields"})
	return sha256.Sum256(append(stored, want...)), err
}
