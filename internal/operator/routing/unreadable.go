package routing

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/translate/object"
)

// RBAC or an old CRD can keep the operator from reading a kind of Gateway API. This file decides what a fleet does then.

const reasonUnreadable = "GatewayAPIUnreadable"

// allowForUnreadable keeps a fleet from serving routes that may lack a guard. Without a route that cannot be read, its
// requests would go to a wider route or Ingress. Missing grants and TCP, UDP or TLS routes only close traffic, and so does
// a missing policy, through the cache's placeholder.
func (c *claim) allowForUnreadable(objects *cache.Cache, listing *cache.Listing) {
	spec := &c.resource.Spec
	if spec.Gateway == nil {
		return
	}
	if listing == nil {
		c.awaitsListing = true
		return
	}
	needed := []string{object.GatewayClass, object.Gateway, object.HTTPRoute}
	// The GRPCRoutes of a CRD that is too old have never been served, so none of their guards can be lost.
	if d := listing.Definition(object.GRPCRoute); d != nil && d.Version != "" {
		needed = append(needed, object.GRPCRoute)
	}
	if listing.Unreadable(object.ListenerSet) && c.allowsListenerSets(objects) {
		needed = append(needed, object.ListenerSet)
	}
	if spec.OfOneGateway() {
		// With no Ingress to serve, the pods' last routes are better than closing every backend.
		needed = append(needed, object.BackendTLSPolicy)
	}
	why := listing.WhyUnreadable(needed...)
	if spec.OfOneGateway() || meta.IsStatusConditionTrue(c.resource.Status.Conditions, v1alpha1.ConditionGatewayClassReady) {
		c.paused = why
	} else {
		c.ingressesOnly = why // The fleet has served no Gateway, so it has no guard to lose.
	}
}

func (c claim) allowsListenerSets(objects *cache.Cache) bool {
	for _, obj := range objects.GatewayObjects(object.Gateway, "") {
		spec := &obj.Typed.(*gatewayv1.Gateway).Spec
		served := string(spec.GatewayClassName) == c.gatewayClass() || slices.Contains(c.ownGateway(), obj.Ref())
		if served && spec.AllowedListeners != nil {
			return true
		}
	}
	return false
}

// pausedMessage is for a fleet whose pipeline has not started because of claim.paused.
func (c claim) pausedMessage() string {
	message := "the pods keep their last routes and endpoints, and new pods get none, because " + c.paused
	if !c.resource.Spec.OfOneGateway() {
		message += ". To serve only Ingresses, remove spec.gateway"
	}
	return message
}

// unreadableNotes warn a fleet or a Gateway of every kind that cannot be read.
func unreadableNotes(listing *cache.Listing) (notes []note) {
	for _, why := range listing.Problems() {
		notes = append(notes, note{reasonUnreadable, why})
	}
	return notes
}
