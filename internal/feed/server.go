package feed

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"tidegate.dev/tidegate/internal/feed/feedpb"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// pingAfter is the shortest idle time that a gRPC client allows. With pingTimeout, a stall is noticed in 15 s.
	pingAfter   = 10 * time.Second
	pingTimeout = 5 * time.Second
	// An agent needs one stream. The bound keeps a connection from holding many lists of hashes.
	streamsPerConnection = 2
	// An agent of another schema connects again within lastRetry, so one that has not for this long is gone.
	otherSchemaMemory = 5 * lastRetry
	// staleFor is how long an agent follows a stale server before it looks for a fresh one again.
	staleFor = 5 * time.Second
)

var (
	errNoRoutes = status.Error(codes.Unavailable, "this server does not have the fleet's routes yet")
	errStale    = status.Error(codes.Aborted, "this operator has lost its watch on the API server")
	errBehind   = status.Error(codes.OutOfRange, "this server's routes are older than the agent's")

	errOtherSchema = status.Error(codes.FailedPrecondition, "the agent and the server run versions with incompatible route formats")
)

// Server serves each fleet's Table to the agents that hold that fleet's certificate. It is a prometheus.Collector.
type Server struct {
	metrics serverMetrics

	mu     sync.Mutex
	tables map[string]*Table
	stale  bool
	agents map[*follower]struct{}
	// otherSchemaSeen has, by fleet, when an agent of another version last connected.
	otherSchemaSeen map[string]time.Time
}

// NewServer returns a server with no fleets.
func NewServer() *Server {
	return &Server{metrics: newServerMetrics(), tables: map[string]*Table{}, agents: map[*follower]struct{}{}, otherSchemaSeen: map[string]time.Time{}}
}

// Add starts to serve a fleet. Its agents are turned away until the table's first Apply.
func (s *Server) Add(fleet string, table *Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tables[fleet] = table
	s.disconnect(fleet)
}

// Remove stops serving a fleet. Its agents keep the routes that they have.
func (s *Server) Remove(fleet string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.tables, fleet)
	delete(s.otherSchemaSeen, fleet)
	s.disconnect(fleet)
	s.metrics.forget(fleet)
}

func (s *Server) disconnect(fleet string) {
	for f := range s.agents {
		if f.fleet == fleet {
			f.cancel(errNoRoutes)
		}
	}
}

// SetStale says that the tables may be falling behind. Agents are then sent away to look for another replica, and
// only those that find none are served.
func (s *Server) SetStale(stale bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stale && !s.stale {
		for f := range s.agents {
			f.cancel(errStale)
		}
	}
	s.stale = stale
}

// Serve accepts agents on the listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener, identity *pki.Identity) error {
	server := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(identity.Server())),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return s.rejectOtherSchema(stream.Context()) }),
		grpc.MaxConcurrentStreams(streamsPerConnection),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2}),
	)
	feedpb.RegisterFeedServer(server, service{server: s})
	defer server.Stop()
	defer context.AfterFunc(ctx, server.Stop)()
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("serving the feed: %w", err)
	}
	return nil
}

// peerState is the TLS state of a stream's connection.
func peerState(ctx context.Context) tls.ConnectionState {
	p, _ := peer.FromContext(ctx)
	return p.AuthInfo.(credentials.TLSInfo).State
}

// service is a Server as gRPC sees it.
type service struct {
	feedpb.UnimplementedFeedServer
	server *Server
}

// Follow serves one agent. The fleet is the one in its certificate; it has no way to ask for another.
func (s service) Follow(stream feedpb.Feed_FollowServer) error {
	fleet, ok := pki.PeerFleet(peerState(stream.Context()))
	if !ok {
		return status.Error(codes.PermissionDenied, "the client certificate does not belong to a fleet")
	}
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if first.GetHello().GetSchema() != route.Schema {
		return s.server.rejectOtherSchema(stream.Context())
	}
	ctx, cancel := context.WithCancelCause(stream.Context())
	defer cancel(nil)
	f := &follower{fleet: fleet, hello: first.GetHello(), cancel: cancel}
	table, err := s.server.admit(f)
	if err != nil {
		return err
	}
	defer s.server.dismiss(f)
	if f.hello.GetAcceptStale() {
		defer time.AfterFunc(staleFor, func() { cancel(errStale) }).Stop()
	}

	// It may block on a stalled peer. Returning from the handler ends the stream and releases it.
	go func() { cancel(f.serve(ctx, stream, table, s.server.metrics.lag.WithLabelValues(fleet))) }()
	<-ctx.Done()
	return context.Cause(ctx)
}

// rejectOtherSchema notes an agent that speaks another version of the feed, or of the records.
func (s *Server) rejectOtherSchema(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fleet, ok := pki.PeerFleet(peerState(ctx)); ok && s.tables[fleet] != nil {
		s.otherSchemaSeen[fleet] = time.Now()
	}
	return errOtherSchema
}

func (s *Server) admit(f *follower) (*Table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	table := s.tables[f.fleet]
	if table == nil {
		return nil, errNoRoutes
	}
	switch at, complete := table.progress(); {
	case !complete:
		return nil, errNoRoutes
	case s.stale && !f.hello.GetAcceptStale():
		return nil, errStale
	case at.Position < f.hello.GetPosition():
		return nil, errBehind
	}
	s.agents[f] = struct{}{}
	s.metrics.connections.WithLabelValues(f.fleet).Inc()
	return table, nil
}

func (s *Server) dismiss(f *follower) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.agents, f)
}
