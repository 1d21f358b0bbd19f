package routing

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/gateways"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// view is what one pipeline makes of an object of Gateway API.
type view struct {
	*pipeline
	translated
}

// viewsOf returns each pipeline's view of an object. whole is false if a pipeline that has not published yet may add one.
func (c *Controller) viewsOf(ref object.Ref) (views []view, whole bool) {
	running := c.running.Load()
	whole = running.listing != nil && running.listing == c.cache.Listing() && !running.listing.Unreadable(object.GatewayClass, object.Gateway)
	for _, p := range running.all {
		if p.claim.Load().resource.Spec.Gateway == nil {
			continue
		}
		whole = whole && p.hasGateways.Load()
		if t := p.store.translationOf(ref); t.Status != nil {
			if !p.claim.Load().resource.Spec.OfOneGateway() {
				t.ports = nil // Those of a shared fleet's Services are its owner's to choose.
			}
			views = append(views, view{p, t})
		}
	}
	return views, whole
}

// reconcileRoute writes the status and events of a route or a policy.
func (r *reporter) reconcileRoute(ctx context.Context, ref object.Ref) error {
	obj := r.cache.Stored(ref)
	if obj == nil {
		r.forget(ref)
		return nil
	}
	views, whole := r.viewsOf(ref)
	behind := slices.ContainsFunc(views, func(v view) bool { return v.Generation != obj.GetGeneration() })
	if behind || !whole && obj.WroteStatus {
		r.queue.AddAfter(ref, pollEvery)
	}
	if behind {
		return nil
	}
	var status gateways.Status
	var notes []note
	for _, v := range views {
		for _, parent := range v.Parents {
			status.Entries = append(status.Entries, gateways.Entry{Ref: parent.ParentRef, Conditions: parent.Conditions})
			if meta.IsStatusConditionTrue(parent.Conditions, accepted) && !wasAccepted(obj) {
				r.traffic.expectServed(ref, v.claim.Load().resource.Name)
			}
		}
		for _, ancestor := range v.Ancestors {
			status.Entries = append(status.Entries, gateways.Entry{Ref: ancestor.AncestorRef, Conditions: ancestor.Conditions})
		}
		notes = append(notes, r.notesOn(v.pipeline, ref)...)
	}
	return errors.Join(r.writeGatewayStatus(ctx, obj, status, !whole), r.tell(ctx, obj, notes))
}

// writeGatewayStatus writes what has changed in the status of an object of Gateway API. It fails with a conflict if the
// object has changed since it was cached, so that nobody else's entry is lost.
func (r *reporter) writeGatewayStatus(ctx context.Context, obj *cache.Stored, status gateways.Status, partial bool) error {
	d := r.cache.Listing().Definition(obj.Kind)
	if d == nil || d.Version == "" {
		return nil
	}
	changes := status.Merge(obj.Kind, obj.Status, d.StatusFields, partial, time.Now())
	if len(changes) == 0 {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": obj.GetResourceVersion()}, "status": changes})
	if err != nil {
		return err
	}
	target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName()}}
	target.SetGroupVersionKind(d.GroupVersionKind)
	err = r.client.Status().Patch(ctx, target, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(cache.FieldManager))
	if err == nil && status.Listeners != nil {
		r.written.Store(obj.Ref(), time.Now())
	}
	return client.IgnoreNotFound(err)
}

// tell keeps the events of an object of Gateway API.
func (r *reporter) tell(ctx context.Context, obj *cache.Stored, notes []note) error {
	d := r.cache.Listing().Definition(obj.Kind)
	if d == nil {
		return nil
	}
	missing := func(n note) bool { return n.reason == string(problem.MissingObject) }
	if (obj.Kind == object.Gateway || obj.Kind == object.ListenerSet) && !r.cache.ReadsSecrets(obj.GetNamespace()) && slices.ContainsFunc(notes, missing) {
		notes = append(notes, confined(obj.GetNamespace()))
	}
	return r.events.tell(ctx, obj.Ref(), d.GroupVersion(), obj, notes)
}

func (r *reporter) forget(ref object.Ref) {
	r.events.forget(ref)
	r.traffic.forget(ref)
	r.written.Delete(ref)
}
