package feed

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// pingAfter is the shortest idle time that a gRPC client allows. With pingTimeout, a stall is noticed in 15 s.
	pingAfter   = 10 * time.Second
	pingTimeout = 5 * time.Second
	// An agent needs one stream. The bound keeps a connection from holding many lists of hashes.
	streamsPerConnection = 2
	// An agent that is turned away asks again within lastRetry.
	strangerMemory = 5 * lastRetry
	maxStrangers   = 10000
)

var (
	errNoWorld = status.Error(codes.Unavailable, "this server does not have the fleet's routes yet")
	errStale   = status.Error(codes.FailedPrecondition, "this operator has lost its watch on the API server")
	errBehind  = status.Error(codes.OutOfRange, "this server's routes are older than the agent's")

	errOtherSchema = status.Error(codes.FailedPrecondition, "the agent and the server are of versions whose routes differ in format")
)

// Server serves each fleet's Table to the agents that hold that fleet's certificate. It is a prometheus.Collector.
type Server struct {
	metrics serverMetrics

	mu     sync.Mutex
	tables map[string]*Table
	stale  bool
	agents map[*follower]struct{}
	// strangers are the agents of another schema, and when each last asked.
	strangers map[stranger]time.Time
}

type stranger struct{ fleet, pod string }

// NewServer returns a server with no fleets.
func NewServer() *Server {
	return &Server{metrics: newServerMetrics(), tables: map[string]*Table{}, agents: map[*follower]struct{}{}, strangers: map[stranger]time.Time{}}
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
	s.disconnect(fleet)
	s.metrics.forget(fleet)
}

func (s *Server) disconnect(fleet string) {
	for f := range s.agents {
		if f.fleet == fleet {
			f.cancel(errNoWorld)
		}
	}
}

// SetStale says that the tables may be falling behind. Agents are then sent away to look for another replica, and
// only those that have no routes at all are served.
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

// Serve answers on the listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener, identity *pki.Identity) error {
	follow, agents := followStream, agentsStream
	follow.Handler = func(_ any, stream grpc.ServerStream) error { return s.follow(stream) }
	agents.Handler = func(_ any, stream grpc.ServerStream) error { return s.listAgents(stream) }

	server := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(identity.Server())),
		grpc.ForceServerCodec(codec{}),
		grpc.MaxConcurrentStreams(streamsPerConnection),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2}),
	)
	server.RegisterService(&grpc.ServiceDesc{ServiceName: serviceName, Streams: []grpc.StreamDesc{follow, agents}}, nil)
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

// follow serves one agent. The fleet is the one in its certificate; it has no way to ask for another.
func (s *Server) follow(stream grpc.ServerStream) error {
	fleet, ok := pki.PeerFleet(peerState(stream.Context()))
	if !ok {
		return status.Error(codes.PermissionDenied, "the certificate is not a fleet's")
	}
	head, have, err := receiveHello(stream)
	if err != nil {
		return err
	}
	hi := *head.Hello
	if head.Schema != route.Schema {
		s.noteStranger(stranger{fleet, clip(hi.Pod)})
		return errOtherSchema
	}
	ctx, cancel := context.WithCancelCause(stream.Context())
	defer cancel(nil)
	f := &follower{fleet: fleet, hello: hi, cancel: cancel}
	table, err := s.admit(f)
	if err != nil {
		return err
	}
	defer s.dismiss(f)

	// Both may block on a stalled peer. Returning from the handler ends the stream and releases them.
	go func() { cancel(f.send(ctx, stream, table, have)) }()
	go func() { cancel(f.receive(stream, s.metrics.lag.WithLabelValues(fleet))) }()
	<-ctx.Done()
	return context.Cause(ctx)
}

func (s *Server) noteStranger(who stranger) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.strangers, func(_ stranger, asked time.Time) bool { return time.Since(asked) > strangerMemory })
	if len(s.strangers) < maxStrangers {
		s.strangers[who] = time.Now()
	}
}

func receiveHello(stream stream) (header, map[hash]struct{}, error) {
	have := map[hash]struct{}{}
	for {
		var f frame
		if err := stream.RecvMsg(&f); err != nil {
			return header{}, nil, err
		}
		if len(have)+len(f.hashes) > maxHashes {
			return header{}, nil, status.Errorf(codes.ResourceExhausted, "an agent may hold at most %d records", maxHashes)
		}
		for _, h := range f.hashes {
			have[h] = struct{}{}
		}
		if f.Hello != nil {
			return f.header, have, nil
		}
	}
}

func (s *Server) admit(f *follower) (*Table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	table := s.tables[f.fleet]
	if table == nil {
		return nil, errNoWorld
	}
	switch at, complete := table.progress(); {
	case !complete:
		return nil, errNoWorld
	case s.stale && !f.hello.AcceptStale:
		return nil, errStale
	case at.Position < f.hello.Position:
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
