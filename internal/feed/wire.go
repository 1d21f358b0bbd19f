package feed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"

	"tidegate.dev/tidegate/internal/route"
)

// Every message, in both directions, is this protocol buffer:
//
//	message Frame {
//	  bytes header = 1;            // JSON
//	  repeated string key = 2;     // followed by its data
//	  repeated bytes data = 3;
//	  repeated string delete = 4;
//	  repeated bytes hash = 5;
//	}
//
// Both sides skip fields and header members that they do not know, so a release may add either. One that needs its peer
// to understand something must use a new method instead.
const (
	fieldHeader protowire.Number = iota + 1
	fieldKey
	fieldData
	fieldDelete
	fieldHash
)

const (
	serviceName = "tidegate.feed.v1.Feed"
	// A snapshot travels in messages of about chunkBytes, so that its size costs neither side a buffer.
	chunkBytes  = 128 << 10
	chunkHashes = chunkBytes / len(hash{})
	// maxHashes bounds what an agent can make the operator hold: several times the records of 50,000 Ingresses.
	maxHashes = 1 << 20
	// A report stays within gRPC's 4 MiB even if JSON escapes every byte of its reasons.
	maxRejections  = 500
	maxReasonRunes = 800
)

var (
	followStream = grpc.StreamDesc{StreamName: "Follow", ServerStreams: true, ClientStreams: true}
	agentsStream = grpc.StreamDesc{StreamName: "Agents", ServerStreams: true, ClientStreams: true}
)

type frame struct {
	header
	route.Delta
	// hashes are what an agent holds, or what a server tells it to drop.
	hashes []hash
}

type header struct {
	// Hello ends an agent's list of hashes.
	Hello *hello `json:"hello,omitzero"`
	// Welcome is a server's first message, sent before the work of a snapshot.
	Welcome bool `json:"welcome,omitzero"`
	// Schema comes with Hello and with Welcome. Both sides need the same route.Schema.
	Schema int `json:"schema,omitzero"`
	// Commit ends a batch.
	Commit *mark   `json:"commit,omitzero"`
	Report *report `json:"report,omitzero"`
	Agent  *Agent  `json:"agent,omitzero"`
}

type hello struct {
	Pod      string `json:"pod"`
	Version  string `json:"version,omitzero"`
	Position uint64 `json:"position,omitzero"`
	// AcceptStale is set by an agent that has no routes and has found no better source.
	AcceptStale bool `json:"acceptStale,omitzero"`
}

// report is the outcome of an agent's latest attempt to apply its records.
type report struct {
	// Revision is the last one that went live.
	Revision uint64 `json:"revision"`
	Outcome
}

// Outcome is what an agent could not apply.
type Outcome struct {
	// Its Rejections are the first of the Refused records that it has set aside, that of the settings among them.
	route.Outcome
	Refused int `json:"refused,omitzero"`
	// Error says why the latest change is not live at all.
	Error string `json:"error,omitzero"`
}

func clip(reason string) string { return fmt.Sprintf("%.*s", maxReasonRunes, reason) }

// codec copies records into messages as they are, so each is encoded once however many agents get it.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(v any) ([]byte, error) {
	f := v.(*frame)
	head, err := json.Marshal(f.header)
	if err != nil {
		return nil, err
	}
	size := len(head) + fieldOverhead
	for _, r := range f.Put {
		size += sizeOf(r)
	}
	out := appendField(make([]byte, 0, size), fieldHeader, head)
	for _, r := range f.Put {
		out = appendField(appendField(out, fieldKey, []byte(r.Key)), fieldData, r.Data)
	}
	for _, key := range f.Delete {
		out = appendField(out, fieldDelete, []byte(key))
	}
	for _, h := range f.hashes {
		out = appendField(out, fieldHash, h[:])
	}
	return out, nil
}

// fieldOverhead is room for a tag and a length.
const fieldOverhead = 6

func sizeOf(r route.Record) int { return len(r.Key) + len(r.Data) + 2*fieldOverhead }

func appendField(out []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, field, protowire.BytesType), value)
}

func (codec) Unmarshal(data []byte, v any) error {
	f := v.(*frame)
	for len(data) > 0 {
		field, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			value, _ := protowire.ConsumeBytes(data[tag:])
			if err := f.set(field, value); err != nil {
				return err
			}
		}
		data = data[size:]
	}
	return nil
}

func (f *frame) set(field protowire.Number, value []byte) error {
	switch field {
	case fieldHeader:
		return json.Unmarshal(value, &f.header)
	case fieldKey:
		f.Put = append(f.Put, route.Record{Key: string(value)})
	case fieldData:
		if len(f.Put) == 0 {
			return errors.New("a record has no key")
		}
		// A copy, or one long-lived record would keep its whole message in memory.
		f.Put[len(f.Put)-1].Data = bytes.Clone(value)
	case fieldDelete:
		f.Delete = append(f.Delete, string(value))
	case fieldHash:
		if len(value) != len(hash{}) {
			return fmt.Errorf("a hash has %d bytes", len(value))
		}
		f.hashes = append(f.hashes, hash(value))
	}
	return nil
}

// stream is what both ends of a gRPC stream can do.
type stream interface {
	SendMsg(m any) error
	RecvMsg(m any) error
}

func sendHashes(s stream, hashes []hash) error {
	for chunk := range slices.Chunk(hashes, chunkHashes) {
		if err := s.SendMsg(&frame{hashes: chunk}); err != nil {
			return err
		}
	}
	return nil
}

// sendBatch sends a small change as a single message.
func sendBatch(s stream, b batch) error {
	if err := sendHashes(s, b.drop); err != nil {
		return err
	}
	for {
		var f frame
		var puts, deletes, size int
		for ; puts < len(b.Put) && size < chunkBytes; puts++ {
			size += sizeOf(b.Put[puts])
		}
		for ; deletes < len(b.Delete) && size < chunkBytes; deletes++ {
			size += len(b.Delete[deletes]) + fieldOverhead
		}
		f.Put, b.Put = b.Put[:puts], b.Put[puts:]
		f.Delete, b.Delete = b.Delete[:deletes], b.Delete[deletes:]
		if b.Empty() {
			f.Commit = &b.mark
		}
		if err := s.SendMsg(&f); err != nil || f.Commit != nil {
			return err
		}
	}
}

// receiveBatch returns the next whole batch as a change to the table.
func receiveBatch(s stream, t *Table) (route.Delta, mark, error) {
	var delta route.Delta
	drop := map[hash]struct{}{}
	for {
		var f frame
		if err := s.RecvMsg(&f); err != nil {
			return route.Delta{}, mark{}, err
		}
		delta.Put = append(delta.Put, f.Put...)
		delta.Delete = append(delta.Delete, f.Delete...)
		for _, h := range f.hashes {
			drop[h] = struct{}{}
		}
		if f.Commit == nil {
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
		return delta, *f.Commit, nil
	}
}
