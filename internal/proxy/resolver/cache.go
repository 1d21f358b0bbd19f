package resolver

import (
	"container/list"
	"context"
	"errors"
	"net/netip"
	"sync"
	"time"
)

const (
	// answerLife is the shortest that cluster DNS gives. A name in use is asked for again before it ends.
	answerLife   = 5 * time.Second
	refreshAfter = 3 * time.Second
	refreshTick  = time.Second
	// absenceLife is short, so that a new Service is found soon.
	absenceLife = time.Second
	// idleAfter ends the refreshing of a name. Its last answer stays, for an outage.
	idleAfter = 2 * time.Minute

	// firstWait is how long a caller waits for a name with no known address, and is less than backends.lua waits.
	// staleWait is for one whose addresses are old, and may be another pod's by now.
	firstWait = 3 * time.Second
	staleWait = 250 * time.Millisecond
	// lookupTimeout outlasts the callers, so that the answer of a slow or a second name server serves later ones.
	lookupTimeout = 30 * time.Second

	// A URL's host may come from a client. Names with no address have a limit of their own, so that a flood of them
	// displaces no answer.
	maxFound   = 4096
	maxUnfound = 512
)

var errNoAnswer = errors.New("no name server responded in time")

type question struct{ name, network string }

// lookupFunc gives no error for a name that does not exist. known says that the name has had addresses so far.
type lookupFunc func(ctx context.Context, q question, known bool) ([]netip.Addr, error)

// awaited waits for an answer, if there is reason to. Nobody may change the addresses.
type awaited func() ([]netip.Addr, error)

// cache has the last answer for each name. Every name has at most one lookup, and lookups share no lock and no queue,
// so a dead name server slows only its own names. The limits on names bound the lookups too.
type cache struct {
	lookUp lookupFunc
	// failed hears of each lookup that gets no answer, and whether the one before it did.
	failed func(name string, err error, first bool)

	mu      sync.Mutex
	entries map[question]*entry
	// found has the entries with addresses and unfound the others, the latest used first.
	found, unfound list.List
}

type entry struct {
	question
	addresses      []netip.Addr
	answered, used time.Time
	// reused says that it has been asked for more than once, and so is worth refreshing.
	reused bool
	// failure is nil unless the latest lookup has failed or is overdue.
	failure error
	// probed says that a caller is waiting for a failing name.
	probed  bool
	running *lookup

	list  *list.List
	place *list.Element
}

type lookup struct {
	started time.Time
	done    chan struct{}
	cancel  context.CancelFunc
}

func newCache(lookUp lookupFunc, failed func(string, error, bool)) *cache {
	return &cache{lookUp: lookUp, failed: failed, entries: map[question]*entry{}}
}

// ask starts a lookup if the last answer is old. Once a name fails, its callers do not wait, or they would pile up. Only
// if it has no address, one patient caller at a time does, and so succeeds as soon as DNS is back.
func (c *cache) ask(q question, patient bool) awaited {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[q]
	if e == nil {
		e = &entry{question: q}
		c.entries[q] = e
		c.file(e, &c.unfound, maxUnfound)
	} else {
		e.reused = true
		e.list.MoveToFront(e.place)
	}
	e.used = time.Now()

	life, wait := answerLife, staleWait
	if len(e.addresses) == 0 {
		life, wait = absenceLife, firstWait
	}
	if time.Since(e.answered) < life {
		return func() ([]netip.Addr, error) { return c.read(e, false) }
	}
	l := c.start(e)
	deadline := l.started.Add(wait)
	probes := e.failure != nil && len(e.addresses) == 0 && patient && !e.probed
	switch {
	case probes:
		e.probed, deadline = true, time.Now().Add(wait)
	case e.failure != nil:
		deadline = time.Now()
	}
	return func() ([]netip.Addr, error) {
		select {
		case <-l.done:
		case <-time.After(time.Until(deadline)):
		}
		return c.read(e, probes)
	}
}

func (c *cache) read(e *entry, endsProbe bool) ([]netip.Addr, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if endsProbe {
		e.probed = false
	}
	if len(e.addresses) == 0 && (e.failure != nil || e.answered.IsZero()) {
		return nil, errNoAnswer
	}
	return e.addresses, nil
}

// file moves an entry to a list, where it may displace the one that has been unused for longest. It needs the lock.
func (c *cache) file(e *entry, into *list.List, limit int) {
	if e.list == into {
		return
	}
	if e.list != nil {
		e.list.Remove(e.place)
	}
	e.list, e.place = into, into.PushFront(e)
	if into.Len() > limit {
		oldest := into.Remove(into.Back()).(*entry)
		delete(c.entries, oldest.question)
		if oldest.running != nil {
			oldest.running.cancel()
		}
	}
}

// start returns the entry's one lookup. It needs the lock.
func (c *cache) start(e *entry) *lookup {
	if e.running != nil {
		return e.running
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	l, known := &lookup{started: time.Now(), done: make(chan struct{}), cancel: cancel}, len(e.addresses) > 0
	e.running = l
	go func() {
		defer close(l.done)
		defer cancel()
		overdue := time.AfterFunc(firstWait, func() { c.fail(e, l, errNoAnswer) })
		addresses, err := c.lookUp(ctx, e.question, known)
		if counted := !overdue.Stop(); err != nil && !counted && !errors.Is(ctx.Err(), context.Canceled) {
			c.fail(e, l, err)
		}
		c.finish(e, addresses, err)
	}()
	return l
}

func (c *cache) fail(e *entry, l *lookup, err error) {
	c.mu.Lock()
	first, current := e.failure == nil, e.running == l
	if current {
		e.failure = err
	}
	c.mu.Unlock()
	if current {
		c.failed(e.name, err, first)
	}
}

func (c *cache) finish(e *entry, addresses []netip.Addr, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.running = nil
	if err != nil {
		return
	}
	e.addresses, e.answered, e.failure = addresses, time.Now(), nil
	switch {
	case c.entries[e.question] != e: // It has been displaced.
	case len(addresses) > 0:
		c.file(e, &c.found, maxFound)
	default:
		c.file(e, &c.unfound, maxUnfound)
	}
}

func (c *cache) run(ctx context.Context) {
	ticks := time.NewTicker(refreshTick)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
			c.refresh()
		case <-ctx.Done():
			c.cancelAll()
			return
		}
	}
}

func (c *cache) refresh() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for place := c.found.Front(); place != nil; place = place.Next() {
		if e := place.Value.(*entry); e.reused && time.Since(e.used) < idleAfter && time.Since(e.answered) >= refreshAfter {
			c.start(e)
		}
	}
}

func (c *cache) cancelAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.running != nil {
			e.running.cancel()
		}
	}
}
