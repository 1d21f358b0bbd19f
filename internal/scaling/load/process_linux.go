package load

import (
	"errors"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// ownCPU returns the CPU seconds of this process, and those of its children, living or not. The agent's children are
// NGINX's master and its tests, which only read configuration; the workers are the master's.
func ownCPU() (own, children float64, err error) {
	// /proc counts in steps of 10 ms, which is a fifth of what a 100m pod has between two reports.
	var self, ended unix.Rusage
	all, err := procfs.AllProcs()
	if err := errors.Join(err, unix.Getrusage(unix.RUSAGE_SELF, &self), unix.Getrusage(unix.RUSAGE_CHILDREN, &ended)); err != nil {
		return 0, 0, err
	}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == os.Getpid() { // One that fails has just ended.
			children += stat.CPUTime()
		}
	}
	return seconds(self), children + seconds(ended), nil
}

func seconds(usage unix.Rusage) float64 {
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
