package apply

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// FleetStatus applies the part of a fleet's status that one field manager owns, and updates resource from the response.
// The UID keeps it from reaching a new fleet of the same name.
func FleetStatus(ctx context.Context, c client.Client, resource *v1alpha1.NginxIngressController, manager client.FieldOwner, status any) error {
	patch, err := json.Marshal(map[string]any{
		"apiVersion": v1alpha1.GroupVersion.String(),
		"kind":       v1alpha1.Kind,
		"metadata":   map[string]any{"name": resource.Name, "uid": resource.UID},
		"status":     status,
	})
	if err != nil {
		return err
	}
	return c.Status().Patch(ctx, resource, client.RawPatch(types.ApplyPatchType, patch), manager, client.ForceOwnership)
}
