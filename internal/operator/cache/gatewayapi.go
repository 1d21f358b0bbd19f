package cache

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

// Stored is an object of Gateway API, or FleetParameters.
type Stored struct {
	*gatewayapi.Object
	// Status is JSON, so that it keeps the fields of other controllers that Tidegate's types lack. The typed object has none.
	Status []byte
	// WroteStatus says whether routing's field manager owns some of the status.
	WroteStatus bool
	// AcceptedByOther is set if another controller has written an Accepted condition since routing's last write.
	AcceptedByOther bool
}

func acceptedByOther(entries []metav1.ManagedFieldsEntry) bool {
	var ourLast time.Time
	for _, e := range entries {
		if isRoutings(e) && e.Time != nil && e.Time.After(ourLast) {
			ourLast = e.Time.Time
		}
	}
	return slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		later := !isRoutings(e) && e.Time != nil && !e.Time.Time.Before(ourLast)
		return later && e.FieldsV1 != nil && bytes.Contains(e.FieldsV1.GetRawBytes(), []byte(`k:{\"type\":\"Accepted\"}`))
	})
}

// store is an informer's transform. It never fails, since that would fail the listing of all the others.
func (k optionalKind) store(obj any) (any, error) {
	content, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return obj, nil
	}
	managed := content.GetManagedFields()
	s := &Stored{WroteStatus: slices.ContainsFunc(managed, isRoutings), AcceptedByOther: acceptedByOther(managed)}
	if status, ok := content.Object["status"]; ok {
		s.Status, _ = json.Marshal(status) // It was JSON.
	}
	metadata := metav1.ObjectMeta{
		Namespace: content.GetNamespace(), Name: content.GetName(), UID: content.GetUID(), Generation: content.GetGeneration(),
		ResourceVersion: content.GetResourceVersion(), CreationTimestamp: content.GetCreationTimestamp(),
		DeletionTimestamp: content.GetDeletionTimestamp(), Annotations: content.GetAnnotations(),
	}
	delete(metadata.Annotations, corev1.LastAppliedConfigAnnotation)
	if k.Name == object.GatewayClass {
		metadata.Labels, metadata.OwnerReferences = content.GetLabels(), content.GetOwnerReferences()
	}
	spec := content.Object["spec"]
	otherVersion := !slices.Contains(k.Versions, content.GroupVersionKind().Version)
	if otherVersion {
		spec = nil // Its fields may mean something else.
	}
	text, err := json.Marshal(map[string]any{"metadata": metadata, "spec": spec})
	if err == nil {
		s.Object, err = k.Decode(text)
	}
	if err != nil {
		text, _ = json.Marshal(map[string]any{"metadata": metadata}) // Metadata alone can be written and read.
		s.Object, _ = k.Decode(text)
		s.Unread = "spec"
	}
	if otherVersion {
		s.Unavailable = k.versionMessage()
	}
	return s, nil
}

// Stored returns an object of an optional kind, or nil.
func (c *Cache) Stored(ref object.Ref) *Stored {
	f := c.Listing().of(ref.Kind)
	if f.optionalInformer == nil {
		return nil
	}
	return get[Stored](f.watched, ref.Namespace, ref.Name)
}

// GatewayObject implements gatewayapi.Source.
func (c *Cache) GatewayObject(ref object.Ref) *gatewayapi.Object {
	if s := c.Stored(ref); s != nil {
		return s.Object
	}
	return nil
}

// GatewayObjects implements gatewayapi.Source.
func (c *Cache) GatewayObjects(kind, namespace string) []*gatewayapi.Object {
	listing := c.Listing()
	f := listing.of(kind)
	var found []any
	switch {
	case f.optionalInformer == nil:
	case namespace == "":
		found = f.GetStore().List()
	default:
		found, _ = f.GetIndexer().ByIndex(toolscache.NamespaceIndex, namespace) // The index exists.
	}
	objects := make([]*gatewayapi.Object, len(found))
	for i, s := range found {
		objects[i] = s.(*Stored).Object
	}
	if kind == object.BackendTLSPolicy {
		objects = append(objects, listing.placeholderPolicies(namespace)...)
	}
	return objects
}

// Confirms asks the API server whether an object of Gateway API is as the cache had it: absent if cached is nil, and else of that generation.
func (c *Cache) Confirms(ctx context.Context, ref object.Ref, cached *gatewayapi.Object) (bool, error) {
	live, key := &metav1.PartialObjectMetadata{}, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
	switch d := c.Listing().Definition(ref.Kind); {
	case d == nil:
		live.SetGroupVersionKind(definitionKind)
		key, cached = client.ObjectKey{Name: optionalKind{*gatewayapi.KindNamed(ref.Kind), gatewayapi.Group}.crdName()}, nil
	case d.Version == "":
		return false, nil
	default:
		live.SetGroupVersionKind(d.GroupVersionKind)
	}
	err := c.client.Get(ctx, key, live)
	if apierrors.IsNotFound(err) {
		return cached == nil && apply.IsObjectNotFound(err, key.Name), nil
	}
	return err == nil && cached != nil && live.UID == cached.GetUID() && live.Generation == cached.GetGeneration(), err
}
