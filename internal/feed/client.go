package feed

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tidegate.dev/tidegate/internal/feed/feedpb"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/route"
)

const (
	firstRetry = 25 * time.Millisecond
	lastRetry  = time.Second
	// behindLimit is how long an agent holds out for a replica that is as recent as itself. After a restore of etcd
	// there never is one.
	behindLimit = 10 * time.Second
)

// Options configure a Client.
type Options struct {
	Fleet string
	// Pod and Version identify the agent in the fleet's status.
	Pod, Version string
	// Operator is the host and port of the operators' Service.
	Operator string
	// Siblings returns the addresses of the fleet's other agents; see LookupSiblings. Nil for none.
	Siblings func(context.Context) ([]string, error)
	// Listener is where siblings are served; nil for nowhere. Run closes it.
	Listener net.Listener
	Identity *pki.Identity
	Sink     Sink
	Log      *slog.Logger
}

// Client keeps a Sink up to date with a fleet's feed. It is a prometheus.Collector.
type Client struct {
	opts      Options
	table     *Table
	connected atomic.Bool

	mu      sync.Mutex
	report  report
	changed chan struct{}
}

// report is the outcome of the latest attempt to apply the records.
type report struct {
	// revision is the last one that went live.
	revision uint64
	Outcome
}

// NewClient returns a client that does nothing until Run.
func NewClient(opts Options) *Client {
	if opts.Log == nil {
		opts.Log = slog.Default()
	}
	return &Client{opts: opts, table: NewTable(), changed: make(chan struct{})}
}

// latest returns the last report, and a channel that is closed when there is a newer one.
func (c *Client) latest() (report, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.report, c.changed
}

func (c *Client) applied(revision uint64, outcome route.Outcome, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.opts.Log.Error("cannot apply routes; trying again", "error", err)
		c.report.Error = err.Error()
	} else {
		c.report = report{revision, Outcome{Outcome: outcome, Rejected: len(outcome.Rejections)}}
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

// Run follows the feed and serves siblings until ctx ends. It retries after any failure of the operator or the sink.
func (c *Client) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	if c.opts.Listener != nil {
		server := NewServer()
		server.Add(c.opts.Fleet, c.table)
		group.Go(func() error { return server.Serve(ctx, c.opts.Listener, c.opts.Identity) })
	}
	group.Go(func() error { Apply(ctx, c.table, c.opts.Sink, c.applied); return nil })
	group.Go(func() error { c.keepFollowing(ctx); return nil })
	return group.Wait()
}

func (c *Client) keepFollowing(ctx context.Context) {
	var behindSince, loggedAt time.Time
	for retry := firstRetry; ctx.Err() == nil; retry = min(2*retry, lastRetry) {
		s, err := c.connect(ctx, !behindSince.IsZero() && time.Since(behindSince) >= behindLimit)
		if err == nil {
			began := time.Now()
			err = c.follow(ctx, s)
			behindSince, loggedAt = time.Time{}, time.Time{}
			if err == nil || status.Code(err) == codes.Aborted || time.Since(began) > lastRetry {
				retry = firstRetry
			}
		}
		if status.Code(err) == codes.OutOfRange && behindSince.IsZero() {
			behindSince = time.Now()
		}
		if err != nil && ctx.Err() == nil && time.Since(loggedAt) > time.Minute {
			c.opts.Log.Warn("cannot get route updates from the operator; serving the last known routes", "error", err)
			loggedAt = time.Now()
		}
		// The jitter spreads a fleet's agents when their operator goes away.
		sleep(ctx, retry/2+rand.N(retry/2))
	}
}

// follow takes batches from an operator until the connection fails, or a single snapshot from a sibling.
func (c *Client) follow(ctx context.Context, s *session) error {
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	defer reporter.Wait()
	defer cancel()
	defer s.hangUp()
	defer c.connected.Store(false)

	if err := sendHoldings(s, c.table.hashes()); err != nil {
		return err
	}
	// The table numbers its own revisions, which only grow, whatever the servers' do.
	var received revisions
	for first := true; ; first = false {
		delta, theirs, err := receiveBatch(s, c.table)
		if err != nil {
			return err
		}
		ours, _ := c.table.progress()
		ours = mark{Revision: ours.Revision + 1, Position: theirs.Position}
		received.add(ours.Revision, theirs.Revision)
		c.table.applyAt(delta, ours)
		if !first {
			continue
		}
		c.opts.Log.Info("routes are in sync", "from", s.address, "sibling", s.sibling, "stale", s.stale,
			"records", c.table.Len(), "changed", len(delta.Put)+len(delta.Delete))
		if s.sibling {
			return nil
		}
		c.connected.Store(!s.stale)
		reporter.Go(func() { c.keepReporting(ctx, s, &received) })
	}
}

func (c *Client) keepReporting(ctx context.Context, s sender[feedpb.FromAgent], received *revisions) {
	for {
		r, changed := c.latest()
		if revision := received.confirm(r.revision); revision != 0 || r.Error != "" {
			if s.Send(&feedpb.FromAgent{Message: &feedpb.FromAgent_Report{Report: &feedpb.Report{Revision: revision, Outcome: r.message()}}}) != nil {
				return // The receiving side gets the reason.
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

// revisions turns the revisions of an agent's table into those of the server that it follows.
type revisions struct {
	mu        sync.Mutex
	pending   []revisionPair
	confirmed uint64
}

type revisionPair struct{ ours, theirs uint64 }

func (r *revisions) add(ours, theirs uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending[:min(len(r.pending), maxUnconfirmed-1)], revisionPair{ours, theirs})
}

// confirm returns the server's latest revision that is part of ours; zero if none is.
func (r *revisions) confirm(ours uint64) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.pending) > 0 && r.pending[0].ours <= ours {
		r.confirmed, r.pending = r.pending[0].theirs, r.pending[1:]
	}
	return r.confirmed
}
