package translate

import (
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/object"
)

// Route is nil for one that names no parent of the fleet, as of the last Flush. Nobody may change it.
func (d *Driver) Route(ref object.Ref) *gateway.Route { return d.gateways.routes[ref] }

// ListenerOf is gateway.Translator's, as of the last Flush.
func (d *Driver) ListenerOf(table, name string) (listener gateway.Section, of object.Ref) {
	if d.gateways.Translator == nil {
		return listener, of
	}
	return d.gateways.ListenerOf(table, name, d.newReader())
}
