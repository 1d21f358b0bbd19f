package routing

import (
	"slices"

	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/object"
)

// KeyVaultListeners returns the listeners of a Gateway or a ListenerSet whose certificates are in Key Vault. served is
// false unless a fleet has translated this generation of it.
func (c *Controller) KeyVaultListeners(parent object.Ref, generation int64) (listeners []gateway.KeyVaultListener, served bool) {
	views, _ := c.viewsOf(parent)
	for _, v := range views {
		if !v.claim.Load().virtual && v.Generation == generation {
			return slices.DeleteFunc(slices.Clone(v.keyVault), func(l gateway.KeyVaultListener) bool { return l.Parent != parent }), true
		}
	}
	return nil, false
}

// WatchKeyVault calls changed, which must not block, with each parent that has such listeners, and again when they change.
func (c *Controller) WatchKeyVault(changed func(object.Ref)) {
	c.keyVaultChanged.Store(&changed)
	for _, p := range c.current() {
		c.announceKeyVault(nil, p.store.fleetWide().keyVault)
	}
}

func (c *Controller) announceKeyVault(before, after []gateway.KeyVaultListener) {
	if changed := c.keyVaultChanged.Load(); changed != nil && !slices.Equal(before, after) {
		for _, l := range slices.Concat(before, after) {
			(*changed)(l.Parent)
		}
	}
}
