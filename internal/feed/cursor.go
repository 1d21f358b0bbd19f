package feed

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// batch takes a reader from one state of a table to a later one.
type batch struct {
	route.Delta
	// drop names records to delete by hash, as a resync learns no keys.
	drop []hash
	mark mark
	// since is when the oldest of these changes was made.
	since time.Time
}

// cursor is one reader's place in a table. It remembers only which keys have changed, so a slow reader skips the
// values in between and costs at most a set of keys.
type cursor struct {
	table *Table
	wake  chan struct{}
	dirty map[string]struct{}
	since time.Time
	// only, if it is set, chooses the keys.
	only func(key string) bool
}

// follow returns a cursor, and the batch that brings a reader who has these records up to it. It consumes have.
func (t *Table) follow(have map[hash]struct{}) (*cursor, batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	first := batch{mark: t.mark, since: time.Now()}
	if len(have) > 0 {
		first.Put = t.missingFrom(have)
	} else {
		if t.snapshot == nil {
			t.snapshot = t.missingFrom(nil)
		}
		first.Put = t.snapshot
	}
	for h := range have {
		first.drop = append(first.drop, h)
	}
	c := &cursor{table: t, wake: make(chan struct{}, 1)}
	t.cursors[c] = struct{}{}
	return c, first
}

// followAll returns a cursor whose first batch has every record.
func (t *Table) followAll() *cursor {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := &cursor{table: t, wake: make(chan struct{}, 1)}
	t.cursors[c] = struct{}{}
	if t.complete {
		c.add(slices.Collect(maps.Keys(t.entries)))
	}
	return c
}

// followChanges returns a cursor for what happens to some keys from now on.
func (t *Table) followChanges(only func(key string) bool) *cursor {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := &cursor{table: t, wake: make(chan struct{}, 1), only: only}
	t.cursors[c] = struct{}{}
	return c
}

// missingFrom lists the records that are not in have, and leaves there those that the table lacks.
func (t *Table) missingFrom(have map[hash]struct{}) []route.Record {
	missing := make([]route.Record, 0, max(0, len(t.entries)-len(have)))
	for key, e := range t.entries {
		if _, ok := have[e.hash]; ok {
			delete(have, e.hash)
		} else {
			missing = append(missing, route.Record{Key: key, Data: e.data})
		}
	}
	return missing
}

// add needs the table's lock.
func (c *cursor) add(keys []string) {
	if c.dirty == nil {
		c.dirty, c.since = make(map[string]struct{}, len(keys)), time.Now()
	}
	for _, key := range keys {
		if c.only == nil || c.only(key) {
			c.dirty[key] = struct{}{}
		}
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// next returns what has changed since the last call, sorted by key; false if there has been no Apply.
func (c *cursor) next() (batch, bool) {
	c.table.mu.Lock()
	b, ok := batch{mark: c.table.mark, since: c.since}, c.dirty != nil
	for key := range c.dirty {
		if e, ok := c.table.entries[key]; ok {
			b.Put = append(b.Put, route.Record{Key: key, Data: e.data})
		} else {
			b.Delete = append(b.Delete, key)
		}
	}
	c.dirty = nil
	c.table.mu.Unlock()

	slices.SortFunc(b.Put, func(a, b route.Record) int { return strings.Compare(a.Key, b.Key) })
	slices.Sort(b.Delete)
	return b, ok
}

// wait returns once there may be a next batch, or false when ctx ends.
func (c *cursor) wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-c.wake:
		return true
	}
}

// again makes a batch's keys part of the next one.
func (c *cursor) again(b batch) {
	keys := slices.Clone(b.Delete)
	for _, r := range b.Put {
		keys = append(keys, r.Key)
	}
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	c.add(keys)
}

func (c *cursor) close() {
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	delete(c.table.cursors, c)
}
