// Package feed owns the stream of records from an operator to its agents, and from one agent to a new sibling. It
// knows a record only as a key and bytes. feedpb/feed.proto has the messages.
//
// On every connection the agent sends the hashes of what it holds. The server answers with a batch that makes up the
// difference, and then with a batch for each change. A batch counts only once its last message has arrived.
package feed

import (
	"bytes"
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// hash identifies a record by key and content. Tenants choose much of both, so it has to resist collisions.
type hash [16]byte

func hashOf(r route.Record) hash {
	h := sha256.New()
	h.Write(append([]byte(r.Key), 0))
	h.Write(r.Data)
	return hash(h.Sum(nil))
}

type entry struct {
	data []byte
	hash hash
}

// mark says how far a table has come.
type mark struct {
	// Revision counts one table's changes. It means nothing to another table.
	Revision uint64
	// Position orders the tables of different operator replicas; zero is unknown.
	Position uint64
}

// Table holds one fleet's records. It is safe for concurrent use, and a change never waits for a reader.
type Table struct {
	mu       sync.Mutex
	entries  map[string]entry
	mark     mark
	complete bool
	cursors  map[*cursor]struct{}
	// snapshot is shared by the new agents of a surge, who all need everything. It is nil after a change.
	snapshot []route.Record
}

// NewTable returns a table that is served to nobody until its first Apply.
func NewTable() *Table {
	return &Table{entries: map[string]entry{}, cursors: map[*cursor]struct{}{}}
}

// Apply changes the table as a whole. The first call must carry every record.
func (t *Table) Apply(delta route.Delta) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.apply(delta, mark{Revision: t.mark.Revision + 1, Position: t.mark.Position})
}

// SetPosition says how recent the table's inputs are, on a scale that all operator replicas share.
func (t *Table) SetPosition(position uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mark.Position = position
}

// Len counts the records.
func (t *Table) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.entries)
}

func (t *Table) applyAt(delta route.Delta, at mark) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.apply(delta, at)
}

func (t *Table) apply(delta route.Delta, at mark) {
	changed := make([]string, 0, len(delta.Put)+len(delta.Delete))
	for _, r := range delta.Put {
		if old, ok := t.entries[r.Key]; !ok || !bytes.Equal(old.data, r.Data) {
			t.entries[r.Key] = entry{r.Data, hashOf(r)}
			changed = append(changed, r.Key)
		}
	}
	for _, key := range delta.Delete {
		if _, ok := t.entries[key]; ok {
			delete(t.entries, key)
			changed = append(changed, key)
		}
	}
	t.mark, t.complete, t.snapshot = at, true, nil
	for c := range t.cursors {
		c.add(changed)
	}
}

func (t *Table) progress() (at mark, complete bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.mark, t.complete
}

// hashes lists what the table holds, for a resync.
func (t *Table) hashes() []hash {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := make([]hash, 0, len(t.entries))
	for _, e := range t.entries {
		all = append(all, e.hash)
	}
	return all
}

// keysOf finds the records with these hashes.
func (t *Table) keysOf(hashes map[hash]struct{}) []string {
	if len(hashes) == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var keys []string
	for key, e := range t.entries {
		if _, ok := hashes[e.hash]; ok {
			keys = append(keys, key)
		}
	}
	return keys
}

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
	if t.cursors[c] = struct{}{}; t.complete {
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
