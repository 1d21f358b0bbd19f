package operator

import (
	"net/http"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// requireAccess is controller-runtime's filter. That responds to a bad token with 500, which this turns into 401.
func requireAccess(cluster *rest.Config, api *http.Client) (metricsserver.Filter, error) {
	filter, err := filters.WithAuthenticationAndAuthorization(cluster, api)
	return func(log logr.Logger, next http.Handler) (http.Handler, error) {
		// A 500 from the handler itself must stay one, so the handler gets the original writer.
		admitted := func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w.(unreviewed).ResponseWriter, r) }
		guarded, err := filter(log, http.HandlerFunc(admitted))
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { guarded.ServeHTTP(unreviewed{w}, r) }), err
	}, err
}

// unreviewed is the response writer of a request whose token has not been accepted yet.
type unreviewed struct{ http.ResponseWriter }

func (w unreviewed) WriteHeader(status int) {
	if status == http.StatusInternalServerError {
		status = http.StatusUnauthorized
	}
	w.ResponseWriter.WriteHeader(status)
}
