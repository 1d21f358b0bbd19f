// Package traffic owns the operator's view of what the fleets' pods see: it serves their live data to the commands, each
// reader only what it has a ticket for, and it turns their lasting errors into Events. Only the leader does either.
package traffic

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/operator/routing"
	"tidegate.dev/tidegate/internal/pki"
)

// faultsEvery is how often each pod is asked for its lasting errors.
const faultsEvery = 5 * time.Second

// Options configure the package.
type Options struct {
	// Namespace is the operator's.
	Namespace string
	// Identity is the operator's certificate, which the agents ask for.
	Identity *pki.Identity
	Routes   *routing.Controller
	// Demand gives a fleet's, in pods' capacity, if it is measured.
	Demand func(fleet string) *float64
}

// Server serves the paths below live.Prefix.
type Server struct {
	source  *source
	tickets *tickets
	handler http.Handler
	leading atomic.Bool
}

// New returns a server that rejects every request until Lead. Pods are read from the client, and Events written to it.
func New(api client.Client, options Options) *Server {
	s := &Server{source: newSource(api, options), tickets: newTickets(api, options)}
	mux := http.NewServeMux()
	mux.Handle("GET "+live.Prefix+live.TicketPath, live.Respond(s.tickets.issue))
	mux.Handle(live.Prefix, s.tickets.require(live.Compressed(live.Handler(s.source))))
	s.handler = mux
	return s
}

// Setup adds a server to the operator, on the port of the webhook, which the API server can reach on every cluster.
func Setup(mgr manager.Manager, options Options) error {
	s := New(mgr.GetClient(), options)
	mgr.GetWebhookServer().Register(live.Prefix, s)
	return mgr.Add(manager.RunnableFunc(s.Lead))
}

// ServeHTTP sends a client on to another replica unless this one leads. Only the leader knows the demand and the tickets.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.leading.Load() {
		http.Error(w, "no replica of the operator that was asked is the leader", http.StatusMisdirectedRequest)
		return
	}
	s.handler.ServeHTTP(w, r)
}

// Lead serves, and reports the fleets' faults, until ctx ends.
func (s *Server) Lead(ctx context.Context) error {
	s.leading.Store(true)
	defer s.leading.Store(false)
	wait.UntilWithContext(ctx, s.source.reportFaults, faultsEvery)
	return nil
}
