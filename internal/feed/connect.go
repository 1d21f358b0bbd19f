package feed

import (
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"tidegate.dev/tidegate/internal/feed/feedpb"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// openTimeout covers DNS and the handshake, in a pod that may be short of CPU.
	openTimeout = 5 * time.Second
	// headStart is how long a new agent waits for a silent source before it also asks the next.
	headStart = 250 * time.Millisecond
	// siblingAttempts bounds the siblings asked in one round.
	siblingAttempts = 8
	// freshAttempts is how often an agent that meets stale operators connects, before it settles for one. With one stale of
	// two, it then misses the other once in 64 times.
	freshAttempts = 6
)

// session is a stream that a server has accepted.
type session struct {
	feedpb.Feed_FollowClient
	address string
	sibling bool
	// stale means that the agent has settled for an operator that may miss changes.
	stale  bool
	hangUp func()
}

// LookupSiblings finds agents through the DNS name of the fleet's headless Service.
func LookupSiblings(name, port string) func(context.Context) ([]string, error) {
	return func(ctx context.Context) ([]string, error) {
		addresses, err := net.DefaultResolver.LookupHost(ctx, name)
		for i, ip := range addresses {
			addresses[i] = net.JoinHostPort(ip, port)
		}
		rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
		return addresses, err
	}
}

// terms say which servers an agent accepts: none behind position, and a stale one only with acceptStale.
type terms struct {
	position    uint64
	acceptStale bool
}

// connect reaches an operator: a fresh one, or else a stale one that is not behind the agent. anyPosition takes a fresh one
// that is behind. An agent without routes asks its siblings before it settles for a stale one.
func (c *Client) connect(ctx context.Context, anyPosition bool) (*session, error) {
	at, complete := c.table.progress()
	fresh, evenStale := terms{position: at.Position}, terms{position: at.Position, acceptStale: true}
	if anyPosition {
		fresh.position = 0
	}
	if complete {
		for range freshAttempts {
			if s, err := c.open(ctx, c.opts.Operator, false, fresh); status.Code(err) != codes.Aborted {
				return s, err
			}
		}
		return c.open(ctx, c.opts.Operator, false, evenStale)
	}
	r := race{won: make(chan struct{})}
	var operatorErr error
	r.enter(func() (s *session, err error) {
		s, operatorErr = c.open(ctx, c.opts.Operator, false, fresh)
		return s, operatorErr
	})
	if c.opts.Siblings != nil && !r.decided() {
		for _, address := range c.findSiblings(ctx) {
			r.enter(func() (*session, error) { return c.open(ctx, address, true, fresh) })
		}
	}
	r.enter(func() (*session, error) { return c.open(ctx, c.opts.Operator, false, evenStale) })
	if s := r.wait(); s != nil {
		return s, nil
	}
	return nil, operatorErr
}

func (c *Client) findSiblings(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	addresses, err := c.opts.Siblings(ctx)
	if err != nil {
		c.opts.Log.Debug("cannot look up the fleet's other pods", "error", err)
	}
	return addresses[:min(len(addresses), siblingAttempts)]
}

// race opens sessions in order of preference, and keeps the first that is accepted.
type race struct {
	runners []chan struct{}
	once    sync.Once
	won     chan struct{}
	winner  *session
}

// enter starts an attempt unless one has won, and returns when it has ended or used up its head start.
func (r *race) enter(open func() (*session, error)) {
	if r.decided() {
		return
	}
	done := make(chan struct{})
	r.runners = append(r.runners, done)
	go func() {
		defer close(done)
		s, err := open()
		if err != nil {
			return
		}
		r.once.Do(func() { r.winner = s; close(r.won) })
		if r.winner != s {
			s.hangUp()
		}
	}()
	select {
	case <-done:
	case <-r.won:
	case <-time.After(headStart):
	}
}

func (r *race) decided() bool {
	select {
	case <-r.won:
		return true
	default:
		return false
	}
}

// wait returns the winner, or nil once every attempt has failed.
func (r *race) wait() *session {
	for _, done := range r.runners {
		select {
		case <-done:
		case <-r.won:
		}
	}
	return r.winner
}

// open connects to one server, and returns once that has accepted the agent.
func (c *Client) open(ctx context.Context, address string, sibling bool, on terms) (*session, error) {
	name := pki.OperatorName
	if sibling {
		name = pki.FleetName(c.opts.Fleet)
	}
	conn, err := dial(address, c.opts.Identity.Client(name))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(openTimeout, cancel).Stop()
	hangUp := func() { cancel(); _ = conn.Close() }

	s, err := feedpb.NewFeedClient(conn).Follow(ctx)
	if err == nil {
		hello := &feedpb.Hello{Schema: route.Schema, Pod: c.opts.Pod, Version: c.opts.Version, Position: on.position, AcceptStale: on.acceptStale}
		_ = s.Send(&feedpb.FromAgent{Message: &feedpb.FromAgent_Hello{Hello: hello}}) // If it fails, Recv has the reason.
		_, err = s.Recv()
	}
	if err != nil {
		hangUp()
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return &session{Feed_FollowClient: s, address: address, sibling: sibling, stale: on.acceptStale, hangUp: hangUp}, nil
}

// dial makes a connection for a single stream. A new one each time lets the Service choose another replica.
func dial(address string, config *tls.Config) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithNoProxy(),
		grpc.WithDisableRetry(),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingTimeout}),
		// A record is never split, and a host with many paths may pass the default limit.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
}
