package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tidegate.dev/tidegate/internal/feed/feedpb"
	"tidegate.dev/tidegate/internal/pki"
)

// Agent is what a server knows of one connected agent.
type Agent struct {
	Fleet   string
	Pod     string
	Version string
	// Lag is the age of the oldest change that the agent has not applied; zero if there is none.
	Lag time.Duration
	// Reported is false until the first Outcome has arrived on this connection.
	Reported bool
	// OtherSchema stands for all of the fleet's agents that are of another version, and are sent nothing. It names no Pod.
	OtherSchema bool
	Outcome
}

// maxUnconfirmed bounds the batches that are timed one by one for an agent that reads but does not apply.
const maxUnconfirmed = 64

// follower is the server's side of one agent's connection.
type follower struct {
	fleet  string
	hello  *feedpb.Hello
	cancel context.CancelCauseFunc

	mu          sync.Mutex
	unconfirmed []sent
	reported    bool
	outcome     Outcome
}

type sent struct {
	revision uint64
	since    time.Time
}

// serve accepts the agent, and sends it batches until ctx ends.
func (f *follower) serve(ctx context.Context, s feedpb.Feed_FollowServer, table *Table, lag prometheus.Observer) error {
	if err := s.Send(&feedpb.Batch{}); err != nil {
		return err
	}
	have, err := receiveHoldings(s)
	if err != nil {
		return err
	}
	go func() { f.cancel(f.receive(s, lag)) }()
	cursor, b := table.follow(have)
	defer cursor.close()
	for changed := true; ; b, changed = cursor.next() {
		if changed {
			f.expect(sent{b.mark.Revision, b.since})
			if err := sendBatch(s, b); err != nil {
				return err
			}
		}
		if !cursor.wait(ctx) {
			return context.Cause(ctx)
		}
	}
}

func (f *follower) expect(s sent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.unconfirmed) == maxUnconfirmed {
		f.unconfirmed[maxUnconfirmed-1].revision = s.revision
		return
	}
	f.unconfirmed = append(f.unconfirmed, s)
}

func (f *follower) receive(s receiver[feedpb.FromAgent], lag prometheus.Observer) error {
	for {
		m, err := s.Recv()
		if err != nil {
			return err
		}
		if m.GetReport() != nil {
			f.confirm(m.GetReport(), lag)
		}
	}
}

func (f *follower) confirm(r *feedpb.Report, lag prometheus.Observer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reported, f.outcome = true, outcomeOf(r.GetOutcome())
	for len(f.unconfirmed) > 0 && f.unconfirmed[0].revision <= r.GetRevision() {
		lag.Observe(time.Since(f.unconfirmed[0].since).Seconds())
		f.unconfirmed = f.unconfirmed[1:]
	}
}

func (f *follower) agent() Agent {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := Agent{Fleet: f.fleet, Pod: f.hello.GetPod(), Version: f.hello.GetVersion(), Reported: f.reported, Outcome: f.outcome}
	if len(f.unconfirmed) > 0 {
		a.Lag = time.Since(f.unconfirmed[0].since)
	}
	return a
}

// Agents lists the connected agents of all fleets, by pod.
func (s *Server) Agents() []Agent {
	s.mu.Lock()
	defer s.mu.Unlock()
	agents := make([]Agent, 0, len(s.agents))
	for f := range s.agents {
		agents = append(agents, f.agent())
	}
	for fleet, asked := range s.otherSchemaSeen {
		if time.Since(asked) < otherSchemaMemory {
			agents = append(agents, Agent{Fleet: fleet, OtherSchema: true})
		}
	}
	slices.SortFunc(agents, func(a, b Agent) int { return strings.Compare(a.Pod, b.Pod) })
	return agents
}

func (s service) Agents(_ *feedpb.AgentsRequest, stream feedpb.Feed_AgentsServer) error {
	if !slices.Contains(peerState(stream.Context()).PeerCertificates[0].DNSNames, pki.OperatorName) {
		return status.Error(codes.PermissionDenied, "only an operator may list agents")
	}
	for _, a := range s.server.Agents() {
		err := stream.Send(&feedpb.Agent{
			Fleet: a.Fleet, Pod: a.Pod, Version: a.Version, LagNanoseconds: int64(a.Lag), Reported: a.Reported, OtherSchema: a.OtherSchema, Outcome: a.message(),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// AgentsOf asks another operator replica for its Agents, since each agent reports only to the replica that it follows.
func AgentsOf(ctx context.Context, address string, identity *pki.Identity) ([]Agent, error) {
	conn, err := dial(address, identity.Client(pki.OperatorName))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	stream, err := feedpb.NewFeedClient(conn).Agents(ctx, &feedpb.AgentsRequest{})
	var agents []Agent
	for err == nil {
		var m *feedpb.Agent
		if m, err = stream.Recv(); err == nil {
			agents = append(agents, Agent{
				Fleet: m.GetFleet(), Pod: m.GetPod(), Version: m.GetVersion(), Lag: time.Duration(m.GetLagNanoseconds()),
				Reported: m.GetReported(), OtherSchema: m.GetOtherSchema(), Outcome: outcomeOf(m.GetOutcome()),
			})
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return agents, nil
}
