package routing

import (
	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/object"
)

// Fleet is one that has a feed. Nobody may change its resource.
type Fleet struct {
	*v1alpha1.NginxIngressController
	// Classes are its IngressClasses. A Gateway's own fleet has none.
	Classes []string
	store   *problemStore
}

// Has reports whether an Ingress or a route belongs to the fleet.
func (f Fleet) Has(ref object.Ref) bool {
	f.store.mu.Lock()
	defer f.store.mu.Unlock()
	_, isIngress := f.store.ingresses[ref]
	return isIngress || f.store.gateways[ref].Status != nil
}

func (f Fleet) hasAnyOf(namespace string) bool {
	f.store.mu.Lock()
	defer f.store.mu.Unlock()
	for ref := range f.store.ingresses {
		if ref.Namespace == namespace {
			return true
		}
	}
	for ref := range f.store.gateways {
		if ref.Namespace == namespace {
			return true
		}
	}
	return false
}

// FleetsOf gives the fleets that have an object of a namespace, oldest first. An empty name stands for all.
func (c *Controller) FleetsOf(namespace string) (fleets []Fleet) {
	for _, p := range c.current() {
		claim := p.claim.Load()
		f := Fleet{NginxIngressController: claim.resource, store: &p.store}
		if claim.rule.Class != "" && !claim.denied {
			f.Classes = append([]string{claim.rule.Class}, claim.rule.Additional...)
		}
		if namespace == "" || f.hasAnyOf(namespace) {
			fleets = append(fleets, f)
		}
	}
	return fleets
}
