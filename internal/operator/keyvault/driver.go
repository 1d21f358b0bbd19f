// Package keyvault fetches the certificates that Ingresses and listeners name in Azure Key Vault, through the Secrets Store CSI
// driver, and notices when that driver is installed.
package keyvault

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"tidegate.dev/tidegate/internal/operator/fleet"
)

// DriverInterval is how often a controller that needs the driver looks for it.
const DriverInterval = 5 * time.Second

// DriverMissing is what users are told until then.
const DriverMissing = "the Secrets Store CSI driver's CRD, secretproviderclasses.secrets-store.csi.x-k8s.io, is not installed or not established yet; " +
	"install the driver and its Azure provider"

// Driver tells one controller, with one worker, whether the driver's CRD is established. It asks discovery, which
// lists a CRD from that moment and needs no permission.
type Driver struct {
	Mapper meta.RESTMapper
	// Watch starts the controller's watch of SecretProviderClasses, which would have failed before.
	Watch func() error

	watching bool
}

// Established says whether SecretProviderClasses can be read and written.
func (d *Driver) Established() (bool, error) {
	if d.watching {
		return true, nil
	}
	_, err := d.Mapper.RESTMapping(fleet.SecretProviderClass.GroupKind(), fleet.SecretProviderClass.Version)
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	if err == nil {
		err = d.Watch()
	}
	d.watching = err == nil
	return d.watching, err
}
