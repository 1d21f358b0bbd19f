package resolver

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on synctest's clock, so the times in them are exact and cost nothing.

// names is a cache whose name server knows "shop" and whatever starts with "x", and never answers for other names.
type names struct {
	*cache
	t *testing.T
	// last is the final byte of each address. With 0 the server is silent, and with -1 the name is gone.
	last, lookups, open atomic.Int32
}

func withNames(t *testing.T, body func(*names)) {
	synctest.Test(t, func(t *testing.T) {
		n := &names{t: t}
		n.last.Store(1)
		n.cache = newCache(func(ctx context.Context, q question, _ bool) ([]netip.Addr, error) {
			n.lookups.Add(1)
			n.open.Add(1)
			defer n.open.Add(-1)
			for q.name != "shop" && q.name[0] != 'x' || n.last.Load() == 0 {
				select {
				case <-ctx.Done():
					return nil, ctx.Err()
				case <-time.After(lastResend):
				}
			}
			if last := n.last.Load(); last > 0 {
				return []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 2, byte(last)})}, nil
			}
			return nil, nil
		}, func(string, error, bool) {})
		go n.run(t.Context())
		body(n)
	})
}

func (n *names) get(name string) (answer string, took time.Duration) {
	start := time.Now()
	addresses, err := n.ask(question{name: name}, true)()
	if err != nil {
		return "error", time.Since(start)
	}
	return fmt.Sprint(addresses), time.Since(start)
}

func (n *names) want(name, answer string, wait time.Duration) {
	n.t.Helper()
	if got, took := n.get(name); got != answer || took != wait {
		n.t.Errorf("%s: got %s after %v, want %s after %v", name, got, took, answer, wait)
	}
}

func TestANameIsRefreshedWhileItIsInUse(t *testing.T) {
	withNames(t, func(n *names) {
		n.want("shop", "[192.0.2.1]", 0)
		n.want("shop", "[192.0.2.1]", 0)
		n.last.Store(2)
		time.Sleep(answerLife)
		n.last.Store(0)
		n.want("shop", "[192.0.2.2]", 0)
		n.last.Store(3)
		time.Sleep(idleAfter + answerLife)
		before := n.lookups.Load()
		n.last.Store(4)
		if time.Sleep(time.Hour); n.lookups.Load() != before {
			t.Error("an idle name is still looked up")
		}
		n.want("shop", "[192.0.2.4]", 0)
	})
}

func TestTheLastAnswerOutlastsAnOutageButNotTheName(t *testing.T) {
	withNames(t, func(n *names) {
		n.want("shop", "[192.0.2.1]", 0)
		n.last.Store(0)
		time.Sleep(time.Hour)
		n.want("shop", "[192.0.2.1]", staleWait)
		for range 100 {
			time.Sleep(7 * time.Second)
			n.want("shop", "[192.0.2.1]", 0)
		}
		n.last.Store(-1)
		time.Sleep(answerLife)
		n.want("shop", "[]", 0)
		n.last.Store(2)
		time.Sleep(absenceLife)
		n.want("shop", "[192.0.2.2]", 0)
	})
}

func TestOneCallerAtATimeWaitsForADeadName(t *testing.T) {
	withNames(t, func(n *names) {
		n.want("dead", "error", firstWait)
		synctest.Wait()
		var first sync.WaitGroup
		first.Go(func() { n.want("dead", "error", firstWait) })
		synctest.Wait()
		n.want("dead", "error", 0)
		first.Wait()
		if n.lookups.Load() != 1 {
			t.Errorf("%d lookups", n.lookups.Load())
		}
	})
}

func TestDeadNamesCostOthersNothing(t *testing.T) {
	withNames(t, func(n *names) {
		n.want("shop", "[192.0.2.1]", 0)
		for i := range 2 * maxFound {
			n.ask(question{name: fmt.Sprint("dead", i)}, true)
		}
		n.want("x", "[192.0.2.1]", 0)
		if synctest.Wait(); n.open.Load() > maxUnfound {
			t.Errorf("%d lookups are open", n.open.Load())
		}
		n.last.Store(0)
		n.want("shop", "[192.0.2.1]", 0)
	})
}

func TestTheCacheIsBounded(t *testing.T) {
	withNames(t, func(n *names) {
		for i := range 2 * maxFound {
			n.want(fmt.Sprint("x", i), "[192.0.2.1]", 0)
		}
		if len(n.entries) != maxFound {
			t.Errorf("%d names", len(n.entries))
		}
	})
}
