package feed

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// openTimeout covers DNS, the handshake and the list of hashes, in a pod that may be short of CPU.
	openTimeout = 5 * time.Second
	// headStart is how long a new agent waits for a silent source before it also asks the next.
	headStart = 250 * time.Millisecond
	// siblingTries bounds the siblings asked in one round.
	siblingTries = 8
)

// session is a stream that a server has accepted.
type session struct {
	stream
	address string
	sibling bool
	hangUp  func()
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

// connect reaches an operator. An agent without routes settles for a sibling, and then for a stale operator.
func (c *Client) connect(ctx context.Context, hi hello) (*session, error) {
	if _, complete := c.table.progress(); complete {
		return c.open(ctx, c.opts.Operator, false, hi)
	}
	r := race{won: make(chan struct{})}
	var operatorErr error
	r.enter(func() (s *session, err error) {
		s, operatorErr = c.open(ctx, c.opts.Operator, false, hi)
		return s, operatorErr
	})
	if c.opts.Siblings != nil && !r.decided() {
		for _, address := range c.findSiblings(ctx) {
			r.enter(func() (*session, error) { return c.open(ctx, address, true, hi) })
		}
	}
	desperate := hi
	desperate.AcceptStale = true
	r.enter(func() (*session, error) { return c.open(ctx, c.opts.Operator, false, desperate) })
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
		c.opts.Log.Debug("found no siblings", "error", err)
	}
	return addresses[:min(len(addresses), siblingTries)]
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

// open connects to one server and tells it what the agent holds.
func (c *Client) open(ctx context.Context, address string, sibling bool, hi hello) (*session, error) {
	name := pki.OperatorName
	if sibling {
		name = pki.FleetName(c.opts.Fleet)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(openTimeout, cancel).Stop()
	s, closeConn, err := dial(ctx, address, c.opts.Identity.Client(name), &followStream)
	if err != nil {
		cancel()
		return nil, err
	}
	hangUp := func() { cancel(); closeConn() }

	if err = sendHashes(s, c.table.hashes()); err == nil {
		err = s.SendMsg(&frame{header: header{Hello: &hi, Schema: route.Schema}})
	}
	if err == nil || errors.Is(err, io.EOF) { // After EOF, RecvMsg has the server's reason.
		var welcome frame
		if err = s.RecvMsg(&welcome); err == nil && welcome.Schema != route.Schema {
			err = errOtherSchema
		}
	}
	if err != nil {
		hangUp()
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return &session{stream: s, address: address, sibling: sibling, hangUp: hangUp}, nil
}

// dial makes a connection for a single stream. A new one each time lets the Service choose another replica.
func dial(ctx context.Context, address string, config *tls.Config, desc *grpc.StreamDesc) (stream, func(), error) {
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithNoProxy(),
		grpc.WithDisableRetry(),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingTimeout}),
		// A record is never split, and a host with many paths may pass the default limit.
		grpc.WithDefaultCallOptions(grpc.ForceCodec(codec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
	if err != nil {
		return nil, nil, err
	}
	hangUp := func() { _ = conn.Close() }
	s, err := conn.NewStream(ctx, desc, "/"+serviceName+"/"+desc.StreamName)
	if err != nil {
		hangUp()
		return nil, nil, fmt.Errorf("%s: %w", address, err)
	}
	return s, hangUp, nil
}
