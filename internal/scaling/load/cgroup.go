package load

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"time"
)

// cpuStat is what the kernel has counted for a cgroup.
type cpuStat struct {
	used               time.Duration
	periods, throttled uint64
}

// readCgroup reads the cgroup mounted at root. A container runtime mounts the
// container's own cgroup at /sys/fs/cgroup: one tree on v2, and on v1 a folder
// for each controller (cpu and cpuacct are links where the two are joined).
func readCgroup(root fs.FS) (cpuStat, error) {
	stat, err := fs.ReadFile(root, "cpu.stat")
	if errors.Is(err, fs.ErrNotExist) {
		return readCgroupV1(root)
	}
	if err != nil {
		return cpuStat{}, err
	}
	counters := parseCounters(stat)
	used, ok := counters["usage_usec"]
	if !ok {
		return cpuStat{}, errors.New("cpu.stat has no usage_usec")
	}
	return cpuStat{time.Duration(used) * time.Microsecond, counters["nr_periods"], counters["nr_throttled"]}, nil
}

func readCgroupV1(root fs.FS) (cpuStat, error) {
	usage, err := fs.ReadFile(root, "cpuacct/cpuacct.usage")
	if err != nil {
		return cpuStat{}, fmt.Errorf("cannot read CPU use from cgroup v2 or v1: %w", err)
	}
	used, err := strconv.ParseInt(string(bytes.TrimSpace(usage)), 10, 64)
	if err != nil {
		return cpuStat{}, fmt.Errorf("cpuacct.usage: %w", err)
	}
	// A kernel built without CPU limits has no such file.
	stat, err := fs.ReadFile(root, "cpu/cpu.stat")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cpuStat{}, err
	}
	counters := parseCounters(stat)
	return cpuStat{time.Duration(used), counters["nr_periods"], counters["nr_throttled"]}, nil
}

// parseCounters reads lines of the form "name 123".
func parseCounters(text []byte) map[string]uint64 {
	counters := map[string]uint64{}
	for line := range bytes.Lines(text) {
		name, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		if n, err := strconv.ParseUint(string(value), 10, 64); err == nil {
			counters[string(name)] = n
		}
	}
	return counters
}
