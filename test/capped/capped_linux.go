// Package capped tries a limit on input in a process of its own, whose memory and CPU time are capped. Without its
// guard such a test fails soon, and takes neither the machine nor the other tests with it.
package capped

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const (
	memoryBytes = 768 << 20
	// cpuSeconds are not seconds of the clock, so a busy machine does not use them up.
	cpuSeconds = 10
	inside     = "TIDEGATE_TEST_CAPPED"
)

// Run runs the body of a test under the caps. What the test does before it is done twice.
func Run(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(inside) == "" {
		only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", only)
		cmd.Env = append(os.Environ(), inside+"=1", "GOMAXPROCS=2")
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
			t.Errorf("%v\n%.1000s", err, out)
		}
		return
	}
	for resource, limit := range map[int]uint64{syscall.RLIMIT_DATA: memoryBytes, syscall.RLIMIT_CPU: cpuSeconds} {
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			t.Fatal(err)
		}
	}
	body()
}

// Refuses runs a subtest, which passes if read, under the caps, gives an error that contains want.
func Refuses(t *testing.T, name, want string, read func() error) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		Run(t, func() {
			if err := read(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %.500v, want %q", err, want)
			}
		})
	})
}

// Endless is a reader that gives one byte for ever.
type Endless byte

// Read fills p.
func (e Endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}
