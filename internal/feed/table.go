// Package feed owns the stream of records from an operator to its agents, and from one agent to a new sibling. It
// knows a record only as a key and bytes. feedpb/feed.proto has the messages.
//
// On every connection the agent sends the hashes of what it holds. The server responds with a batch that makes up the
// difference, and then with a batch for each change. A batch counts only once its last message has arrived.
package feed

import (
	"bytes"
	"crypto/sha256"
	"sync"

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
