package feed

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/route"
)

// Agent is what a server knows of one connected agent.
type Agent struct {
	Fleet   string `json:"fleet"`
	Pod     string `json:"pod"`
	Version string `json:"version,omitzero"`
	// Lag is the age of the oldest change that the agent has not applied; zero if there is none.
	Lag time.Duration `json:"lag,omitzero"`
	// Reported is false until the first Outcome has arrived on this connection.
	Reported bool `json:"reported,omitzero"`
	// OtherSchema says that it is of another version, and is sent nothing.
	OtherSchema bool `json:"otherSchema,omitzero"`
	Outcome
}

// maxUnconfirmed bounds the batches that are timed one by one for an agent that reads but does not apply.
const maxUnconfirmed = 64

// follower is the server's side of one agent's connection.
type follower struct {
	fleet  string
	hello  hello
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

func (f *follower) send(ctx context.Context, s stream, table *Table, have map[hash]struct{}) error {
	if err := s.SendMsg(&frame{header: header{Welcome: true, Schema: route.Schema}}); err != nil {
		return err
	}
	cursor, b := table.follow(have)
	defer cursor.close()
	for changed := true; ; b, changed = cursor.next() {
		if changed {
			f.expect(sent{b.mark.Revision, b.since})
			if err := sendBatch(s, b); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-cursor.wake:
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

func (f *follower) receive(s stream, lag prometheus.Observer) error {
	for {
		var in frame
		if err := s.RecvMsg(&in); err != nil {
			return err
		}
		if in.Report != nil {
			f.confirm(in.Report, lag)
		}
	}
}

func (f *follower) confirm(r *report, lag prometheus.Observer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reported, f.outcome = true, r.Outcome
	for len(f.unconfirmed) > 0 && f.unconfirmed[0].revision <= r.Revision {
		lag.Observe(time.Since(f.unconfirmed[0].since).Seconds())
		f.unconfirmed = f.unconfirmed[1:]
	}
}

func (f *follower) agent() Agent {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := Agent{Fleet: f.fleet, Pod: f.hello.Pod, Version: f.hello.Version, Reported: f.reported, Outcome: f.outcome}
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
	for stranger, asked := range s.strangers {
		if time.Since(asked) < strangerMemory {
			agents = append(agents, Agent{Fleet: stranger.fleet, Pod: stranger.pod, OtherSchema: true})
		}
	}
	slices.SortFunc(agents, func(a, b Agent) int { return strings.Compare(a.Pod, b.Pod) })
	return agents
}

func (s *Server) listAgents(stream grpc.ServerStream) error {
	if !slices.Contains(peerState(stream.Context()).PeerCertificates[0].DNSNames, pki.OperatorName) {
		return status.Error(codes.PermissionDenied, "only an operator may list agents")
	}
	for _, agent := range s.Agents() {
		if err := stream.SendMsg(&frame{header: header{Agent: &agent}}); err != nil {
			return err
		}
	}
	return nil
}

// AgentsOf asks another operator replica for its Agents, since each agent reports only to the replica that it follows.
func AgentsOf(ctx context.Context, address string, identity *pki.Identity) ([]Agent, error) {
	s, hangUp, err := dial(ctx, address, identity.Client(pki.OperatorName), &agentsStream)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	var agents []Agent
	for {
		var f frame
		switch err := s.RecvMsg(&f); {
		case errors.Is(err, io.EOF):
			return agents, nil
		case err != nil:
			return nil, err
		case f.Agent != nil:
			agents = append(agents, *f.Agent)
		}
	}
}
