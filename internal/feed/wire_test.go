package feed

import (
	"io"
	"maps"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"tidegate.dev/tidegate/internal/feed/feedpb"
	"tidegate.dev/tidegate/internal/route"
)

// tape is a stream that reads what was written to it.
type tape[T any] []*T

func (t *tape[T]) Send(m *T) error {
	*t = append(*t, m)
	return nil
}

func (t *tape[T]) Recv() (*T, error) {
	if len(*t) == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	m := (*t)[0]
	*t = (*t)[1:]
	return m, nil
}

func TestCutSnapshotYieldsNothing(t *testing.T) {
	big := strings.Repeat("x", chunkBytes)
	var wire tape[feedpb.Batch]
	if err := sendBatch(&wire, batch{Delta: put(records{"a": big, "b": big}), drop: []hash{{1}}}); err != nil || len(wire) != 3 {
		t.Fatalf("sent %d messages, %v", len(wire), err)
	}
	wire = wire[:2]
	if delta, _, err := receiveBatch(&wire, NewTable()); err == nil || !delta.Empty() {
		t.Errorf("got %v, %v", delta, err)
	}
}

func TestHashesAreBounded(t *testing.T) {
	hashes := make([]hash, maxHashes+1)
	for i := range hashes {
		protowire.AppendFixed32(hashes[i][:0], uint32(i))
	}
	var wire tape[feedpb.FromAgent]
	if err := sendHoldings(&wire, hashes); err != nil {
		t.Fatal(err)
	}
	if _, err := receiveHoldings(&wire); err == nil || !strings.Contains(err.Error(), "at most") {
		t.Errorf("got %v", err)
	}
}

func TestAnyChangesAndReconnectsEndInTheServersTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		server, client := NewTable(), NewTable()
		var place *cursor
		deliver := func(b batch) {
			var wire tape[feedpb.Batch]
			if err := sendBatch(&wire, b); err != nil {
				t.Fatal(err)
			}
			delta, at, err := receiveBatch(&wire, client)
			if err != nil {
				t.Fatal(err)
			}
			client.applyAt(delta, at)
			if !maps.EqualFunc(server.entries, client.entries, func(a, b entry) bool { return a.hash == b.hash }) {
				t.Fatalf("the client has %v, the server %v", client.entries, server.entries)
			}
		}
		connect := func(*rapid.T) {
			have := map[hash]struct{}{}
			for _, h := range client.hashes() {
				have[h] = struct{}{}
			}
			var first batch
			place, first = server.follow(have)
			deliver(first)
		}
		connect(t)
		letter := rapid.StringMatching("[a-d]")
		t.Repeat(map[string]func(*rapid.T){
			"put":       func(t *rapid.T) { server.Apply(put(records{letter.Draw(t, "key"): letter.Draw(t, "data")})) },
			"delete":    func(t *rapid.T) { server.Apply(route.Delta{Delete: []string{letter.Draw(t, "key")}}) },
			"reconnect": connect,
			"restart":   func(t *rapid.T) { client = NewTable(); connect(t) },
			"read":      func(*rapid.T) { b, _ := place.next(); deliver(b) },
		})
	})
}
