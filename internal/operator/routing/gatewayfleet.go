package routing

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/gateways"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

// invalidFor is how long the API server is not asked again about a fleet that it has called invalid. An admission policy
// can reject it as invalid too, and may change.
const invalidFor = time.Minute

// keepFleet makes or updates a Gateway's own fleet, and sets plan.Refusal if the API server rejects it.
func (r *reporter) keepFleet(ctx context.Context, ref object.Ref, plan *gateways.Plan, ports []v1alpha1.GatewayPort) error {
	if len(ports) == 0 && plan.Live != nil {
		ports = plan.Live.Spec.Gateway.Ports // A Service needs a port, and to delete it would lose the address.
	}
	if len(ports) == 0 || plan.Live != nil && plan.Live.DeletionTimestamp != nil {
		return nil
	}
	if plan.Refusal == nil {
		invalid, err := r.attemptFleet(ctx, ref, plan.Live, plan.Wanted, ports)
		if invalid == "" {
			return err
		}
		plan.Refusal = gateways.InvalidParameters("the API server rejected the fleet that the parameters of the Gateway and its class describe: " + invalid)
	}
	var failure error
	for _, fallback := range plan.Fallbacks {
		invalid, err := r.attemptFleet(ctx, ref, plan.Live, fallback, ports)
		if invalid == "" {
			return err
		}
		failure = errors.New(invalid)
	}
	return failure
}

// attemptFleet writes a fleet with these ports, or says why it is invalid.
func (r *reporter) attemptFleet(ctx context.Context, ref object.Ref, live, want *v1alpha1.NginxIngressController, ports []v1alpha1.GatewayPort) (invalid string, _ error) {
	want.Spec.Gateway.Ports = ports
	digest := route.Digest([]any{want.Name, want.Annotations, want.Spec})
	known, ok := r.invalid.Get(digest)
	if !ok {
		err := r.writeFleet(ctx, live, want)
		if !apierrors.IsInvalid(err) {
			return "", err
		}
		known = err.Error()
		r.invalid.Set(digest, known, invalidFor)
	}
	r.gatewayQueue.AddAfter(ref, invalidFor)
	return known.(string), nil
}

func (r *reporter) writeFleet(ctx context.Context, live, want *v1alpha1.NginxIngressController) error {
	owner := client.FieldOwner(cache.FieldManager)
	if live == nil {
		return client.IgnoreAlreadyExists(r.client.Create(ctx, want.DeepCopy(), owner)) // The cache may not have it yet.
	}
	next := live.DeepCopy()
	next.Spec = *want.Spec.DeepCopy()
	for key, value := range want.Annotations {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, key, value)
	}
	if sameJSON(next.Spec, live.Spec) && maps.Equal(next.Annotations, live.Annotations) {
		return nil
	}
	return client.IgnoreNotFound(r.client.Patch(ctx, next, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}), owner))
}

// sameJSON takes a pod template for the same however its JSON is spelled.
func sameJSON(a, b any) bool {
	var plain [2]any
	for i, value := range []any{a, b} {
		text, _ := json.Marshal(value) // They were read from JSON.
		_ = json.Unmarshal(text, &plain[i])
	}
	return reflect.DeepEqual(plain[0], plain[1])
}

// removeFleet deletes the fleet of a Gateway that is gone, or is now of a class that gives it none. An address that is
// given up cannot be had again, so the API server has to confirm what the cache says.
func (r *reporter) removeFleet(ctx context.Context, ref object.Ref, cached *gatewayapi.Object) error {
	live := gateways.FleetOf(r.cache, ref)
	if live == nil || live.DeletionTimestamp != nil {
		return nil
	}
	if r.cache.Listing().Unreadable(object.GatewayClass, object.Gateway) {
		r.gatewayQueue.AddAfter(ref, lagGrace)
		return nil
	}
	if confirmed, err := r.cache.Confirms(ctx, ref, cached); !confirmed {
		r.gatewayQueue.AddAfter(ref, lagGrace)
		return err
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, live.DeepCopy(), client.Preconditions{UID: &live.UID}))
}
