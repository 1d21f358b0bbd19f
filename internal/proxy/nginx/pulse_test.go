package nginx

import "testing"

func FuzzPulses(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x01\x02\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00cut"))
	f.Fuzz(func(t *testing.T, slots []byte) {
		counts := parsePulses(slots)
		if _, hasEmpty := counts[0]; hasEmpty || len(counts) > len(slots)/pulseBytes {
			t.Errorf("%q gives %v", slots, counts)
		}
	})
}
