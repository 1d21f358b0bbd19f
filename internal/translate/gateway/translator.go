// Package gateway translates the objects of Gateway API into listeners, hosts, conditions and problems. It is pure: no
// client, clock or logger goes in, and equal input gives equal output.
//
// It has three stages, each of which reads the one before through a Reader: Listeners, Parse for each route, and Host.
package gateway

import (
	"cmp"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/settings"
)

// Reader also knows what the earlier stages have made.
type Reader interface {
	certificate.Reader
	gatewayapi.Source
	// Parent is nil for a Gateway or ListenerSet that is not the fleet's.
	Parent(ref object.Ref) *Parent
	// Listener is the one that holds a table's name, by route.InTable, or nil.
	Listener(id string) *Listener
	// Routes are those that have the name among their Names, in any order.
	Routes(name string) []*Route
	// HasRoutes reports whether some route has the ID among its Hosts.
	HasRoutes(id string) bool
	// Owner is the one namespace that may use a name, in either API. It is empty if the name is shared or bound.
	Owner(name string) string
	// IngressHost is what the fleet's Ingresses serve under a name, or nil.
	IngressHost(name string) *route.Host
	// IngressOrigins are the Ingresses that have the name.
	IngressOrigins(name string) []merge.Origin
}

// Translator reads the Gateways of one fleet.
type Translator struct {
	*settings.Fleet
	annotations *annotation.Fleet
}

// NewTranslator is for a fleet that has a spec.gateway.
func NewTranslator(fleet *settings.Fleet, annotations *annotation.Fleet) *Translator {
	return &Translator{Fleet: fleet, annotations: annotations}
}

// isShared reports whether the fleet also serves Ingresses, and other Gateways.
func (t *Translator) isShared() bool { return !t.Spec.OfOneGateway() }

func originOf(obj *gatewayapi.Object) merge.Origin {
	return merge.Origin{Object: obj.Ref(), Created: obj.GetCreationTimestamp().Time}
}

// older is the specification's order: the oldest first, and on a tie by namespace/name.
func older(a, b merge.Origin) int {
	if !a.Created.Equal(b.Created) {
		return merge.Older(a, b)
	}
	return cmp.Or(cmp.Compare(a.Object.Namespace+"/"+a.Object.Name, b.Object.Namespace+"/"+b.Object.Name), cmp.Compare(a.Object.Kind, b.Object.Kind))
}
