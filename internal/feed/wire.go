package feed

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tidegate.dev/tidegate/internal/feed/feedpb"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// A snapshot travels in messages of about chunkBytes, so that its size costs neither side a buffer.
	chunkBytes  = 128 << 10
	chunkHashes = chunkBytes / len(hash{})
	// maxHashes bounds what an agent can make the operator hold: several times the records of 50,000 Ingresses.
	maxHashes = 1 << 20
	// A report stays well within gRPC's 4 MiB.
	maxRejections  = 500
	maxReasonRunes = 800
)

// sender and receiver are the two halves of a gRPC stream.
type (
	sender[T any]   interface{ Send(*T) error }
	receiver[T any] interface{ Recv() (*T, error) }
)

// Outcome is what an agent could not apply.
type Outcome struct {
	// Rejections may be cut to maxRejections, but keep that of the settings. Rejected counts them all.
	route.Outcome
	Rejected int
	// Error says why the latest change is not live at all.
	Error string
}

// clip also makes a text valid UTF-8, which a message must be.
func clip(text string) string {
	return fmt.Sprintf("%.*s", maxReasonRunes, strings.ToValidUTF8(text, "?"))
}

func (o Outcome) message() *feedpb.Outcome {
	m := &feedpb.Outcome{Rejected: int64(o.Rejected), Settings: o.Settings, Error: clip(o.Error)}
	if !o.CutAt.IsZero() {
		m.CutAt = o.CutAt.Unix()
	}
	kept := slices.Clone(o.Rejections[:min(len(o.Rejections), maxRejections)])
	if at := slices.IndexFunc(o.Rejections, func(r route.Rejection) bool { return r.Key == route.SettingsKey }); at >= len(kept) {
		kept[0] = o.Rejections[at]
	}
	for _, r := range kept {
		m.Rejections = append(m.Rejections, &feedpb.Rejection{Key: clip(r.Key), Kind: r.Source.Kind, Namespace: r.Source.Namespace, Name: r.Source.Name, Reason: clip(r.Reason)})
	}
	return m
}

func outcomeOf(m *feedpb.Outcome) Outcome {
	o := Outcome{Outcome: route.Outcome{Settings: m.GetSettings()}, Rejected: int(m.GetRejected()), Error: m.GetError()}
	if m.GetCutAt() != 0 {
		o.CutAt = time.Unix(m.GetCutAt(), 0)
	}
	for _, r := range m.GetRejections() {
		o.Rejections = append(o.Rejections, route.Rejection{
			Key: r.GetKey(), Source: route.Ref{Kind: r.GetKind(), Namespace: r.GetNamespace(), Name: r.GetName()}, Reason: r.GetReason(),
		})
	}
	return o
}

func bytesOf(hashes []hash) [][]byte {
	all := make([][]byte, len(hashes))
	for i := range hashes {
		all[i] = hashes[i][:]
	}
	return all
}

func addHashes(to map[hash]struct{}, all [][]byte) error {
	if len(to)+len(all) > maxHashes {
		return status.Errorf(codes.ResourceExhausted, "an agent may hold at most %d records", maxHashes)
	}
	for _, one := range all {
		if len(one) != len(hash{}) {
			return status.Errorf(codes.InvalidArgument, "a record's hash has the wrong length of %d bytes", len(one))
		}
		to[hash(one)] = struct{}{}
	}
	return nil
}

func sendHoldings(s sender[feedpb.FromAgent], hashes []hash) error {
	for {
		count := min(len(hashes), chunkHashes)
		holdings := &feedpb.Holdings{Hashes: bytesOf(hashes[:count]), Last: count == len(hashes)}
		if err := s.Send(&feedpb.FromAgent{Message: &feedpb.FromAgent_Holdings{Holdings: holdings}}); err != nil || holdings.GetLast() {
			return err
		}
		hashes = hashes[count:]
	}
}

func receiveHoldings(s receiver[feedpb.FromAgent]) (map[hash]struct{}, error) {
	have := map[hash]struct{}{}
	for {
		m, err := s.Recv()
		if err == nil {
			err = addHashes(have, m.GetHoldings().GetHashes())
		}
		if err != nil || m.GetHoldings().GetLast() {
			return have, err
		}
	}
}

// sendBatch sends a small change as a single message.
func sendBatch(s sender[feedpb.Batch], b batch) error {
	for chunk := range slices.Chunk(b.drop, chunkHashes) {
		if err := s.Send(&feedpb.Batch{Drop: bytesOf(chunk)}); err != nil {
			return err
		}
	}
	for {
		m, size := &feedpb.Batch{}, 0
		for ; len(b.Put) > 0 && size < chunkBytes; b.Put = b.Put[1:] {
			record := b.Put[0]
			m.Put = append(m.Put, &feedpb.Record{Key: record.Key, Data: record.Data})
			size += len(record.Key) + len(record.Data)
		}
		for ; len(b.Delete) > 0 && size < chunkBytes; b.Delete = b.Delete[1:] {
			m.Delete = append(m.Delete, b.Delete[0])
			size += len(b.Delete[0])
		}
		if b.Empty() {
			m.Commit = &feedpb.Commit{Revision: b.mark.Revision, Position: b.mark.Position}
		}
		if err := s.Send(m); err != nil || b.Empty() {
			return err
		}
	}
}

// receiveBatch returns the next whole batch as a change to the table.
func receiveBatch(s receiver[feedpb.Batch], t *Table) (route.Delta, mark, error) {
	var delta route.Delta
	drop := map[hash]struct{}{}
	for {
		m, err := s.Recv()
		if err == nil {
			err = addHashes(drop, m.GetDrop())
		}
		if err != nil {
			return route.Delta{}, mark{}, err
		}
		for _, r := range m.GetPut() {
			delta.Put = append(delta.Put, route.Record{Key: r.GetKey(), Data: r.GetData()})
		}
		delta.Delete = append(delta.Delete, m.GetDelete()...)
		if m.GetCommit() == nil {
			continue
		}
		if dropped := t.keysOf(drop); len(dropped) > 0 {
			// A changed record arrives as its new value and the hash of its old one.
			put := make(map[string]bool, len(delta.Put))
			for _, r := range delta.Put {
				put[r.Key] = true
			}
			delta.Delete = append(delta.Delete, slices.DeleteFunc(dropped, func(key string) bool { return put[key] })...)
		}
		return delta, mark{Revision: m.GetCommit().GetRevision(), Position: m.GetCommit().GetPosition()}, nil
	}
}
