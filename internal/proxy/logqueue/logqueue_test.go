package logqueue

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

func TestAStalledReaderLosesWholeLinesAndEachIsCounted(t *testing.T) {
	reader, writer := io.Pipe()
	q, line := New("access", writer), strings.Repeat("x", 999)+"\n"
	const batches, each = 1000, 7
	for range batches {
		_, _ = io.WriteString(q, strings.Repeat(line, each))
	}
	q.Flush() // It must return, though nothing is read.

	dropped := droppedBy(q)
	got := make([]byte, (batches*each-dropped)*len(line))
	if _, err := io.ReadFull(reader, got); err != nil || dropped == 0 || len(bytes.ReplaceAll(got, []byte(line), nil)) > 0 {
		t.Errorf("%d were dropped, and the rest are not whole (%v)", dropped, err)
	}
	reader.Close()
	_, _ = io.WriteString(q, line)
	if q.Flush(); droppedBy(q) != dropped+1 {
		t.Errorf("after one line to a closed log, the count went from %d to %v", dropped, droppedBy(q))
	}
}

type batches [][]byte

func (b *batches) Write(batch []byte) (int, error) {
	*b = append(*b, bytes.Clone(batch))
	return len(batch), nil
}

func FuzzLinesPassUnchangedInAtomicWrites(f *testing.F) {
	f.Add([]byte("a\nbc\n"), uint8(200))
	f.Add([]byte(strings.Repeat("x", 5000)+"\nend"), uint8(2))
	f.Fuzz(func(t *testing.T, text []byte, times uint8) {
		text = bytes.Repeat(text[:min(len(text), limitBytes>>8)], int(times))
		var got batches
		q := New("access", &got)
		_, _ = q.Write(text)
		if q.Flush(); !bytes.Equal(bytes.Join(got, nil), text) {
			t.Fatal("the text has changed")
		}
		for i, batch := range got {
			if i < len(got)-1 && !bytes.HasSuffix(batch, newline) || len(batch) > atomicBytes && bytes.Count(batch, newline) > 1 {
				t.Errorf("write %d is %q", i, batch)
			}
		}
	})
}

func droppedBy(q *Queue) int {
	registry := prometheus.NewRegistry()
	registry.MustRegister(q)
	families, _ := registry.Gather()
	return int(families[0].GetMetric()[0].GetCounter().GetValue())
}
