package load

import (
	"os"

	"github.com/prometheus/procfs"
)

// ownCPU returns the CPU seconds of this process, and those of its children, living or not. The agent's children are
// NGINX's master and its tests, which only read configuration; the workers are the master's.
func ownCPU() (own, children float64, err error) {
	all, err := procfs.AllProcs()
	for _, process := range all {
		switch stat, err := process.Stat(); {
		case err != nil: // It has just ended.
		case stat.PID == os.Getpid():
			own = stat.CPUTime()
			children += procfs.ProcStat{UTime: uint(stat.CUTime), STime: uint(stat.CSTime)}.CPUTime()
		case stat.PPID == os.Getpid():
			children += stat.CPUTime()
		}
	}
	return own, children, err
}
