package apply

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// IsObjectNotFound reports whether the API server has said that the object of this name does not exist. A version or a
// subresource that it does not serve gets a 404 too, but that one names no object.
func IsObjectNotFound(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	details := status.ErrStatus.Details
	return details != nil && details.Name == name
}
