//go:build linux

package sandbox

import (
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

// Run fails the test if its copy is killed.
func TestTheCopyOutlivesThreadsThatEnd(t *testing.T) {
	var ended atomic.Bool
	t.Cleanup(func() { ended.Store(true) })
	go func() {
		for !ended.Load() {
			go runtime.LockOSThread() // Never unlocked, so its thread ends.
			time.Sleep(time.Millisecond)
		}
	}()
	for i := range 100 {
		t.Run(strconv.Itoa(i), func(t *testing.T) { Run(t, func() { time.Sleep(20 * time.Millisecond) }) })
	}
}
