package cache

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

const definitionsDenied = "the operator is not allowed to read CRDs, so it cannot read Gateway API; " +
	"add get, list and watch on customresourcedefinitions.apiextensions.k8s.io to its ClusterRole"

func (k optionalKind) deniedMessage() string {
	return fmt.Sprintf("the operator is not allowed to list %s; add list and watch on that resource to its ClusterRole", k.crdName())
}

func (k optionalKind) versionMessage() string {
	return fmt.Sprintf("the CRD %s does not serve a version that Tidegate reads (%s); install the CRDs of a current Gateway API release",
		k.crdName(), strings.Join(k.Versions, " or "))
}

// Unreadable reports whether one of the kinds may have objects of which nothing is known.
func (l *Listing) Unreadable(kinds ...string) bool { return l.WhyUnreadable(kinds...) != "" }

// WhyUnreadable says why the first such kind cannot be read, and what to do about it. It is empty if all can be read.
func (l *Listing) WhyUnreadable(kinds ...string) string {
	for _, kind := range kinds {
		if why := l.of(kind).unreadable; why != "" {
			return why
		}
	}
	return ""
}

// Problems has WhyUnreadable for every kind, sorted and without repeats.
func (l *Listing) Problems() []string {
	problems := map[string]bool{}
	for _, kind := range optionalKinds {
		if why := l.WhyUnreadable(kind.Name); why != "" {
			problems[why] = true
		}
	}
	return slices.Sorted(maps.Keys(problems))
}

// placeholderPolicies stands for the BackendTLSPolicies that a namespace may have, while the kind cannot be read.
func (l *Listing) placeholderPolicies(namespace string) []*gatewayapi.Object {
	why := l.WhyUnreadable(object.BackendTLSPolicy)
	if why == "" || namespace == "" {
		return nil
	}
	policy := &gatewayapi.Object{Typed: gatewayapi.KindNamed(object.BackendTLSPolicy).New(), Kind: object.BackendTLSPolicy, Unavailable: why}
	policy.SetNamespace(namespace)
	return []*gatewayapi.Object{policy}
}

// announceReadability logs the kinds that have become unreadable. Once policies can be read again, it has the routes that
// a placeholder has closed translated again. It does not do so the other way round: a route that is being served keeps the
// policy that was last seen, as it would if the API server were away.
func (c *Cache) announceReadability(old, next *Listing) {
	for _, why := range next.Problems() {
		if !slices.Contains(old.Problems(), why) {
			c.log.Info("part of Gateway API cannot be read", "problem", why)
		}
	}
	if old.Unreadable(object.BackendTLSPolicy) && !next.Unreadable(object.BackendTLSPolicy) {
		for _, namespace := range c.namespaces.GetStore().ListKeys() {
			c.notify(object.Ref{Kind: object.BackendTLSPolicy, Namespace: namespace})
		}
	}
}
