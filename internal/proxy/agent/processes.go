//go:build linux

package agent

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"tidegate.dev/tidegate/internal/proxy/nginx"
)

// processes knows NGINX's processes. It is safe for concurrent use.
type processes struct {
	mu sync.Mutex
	// masters ends with the one that runs. Those before it have died, and may have left workers that are finishing.
	masters []*nginx.Master
	// old holds each earlier generation that still has workers, the oldest first.
	old []drainingWorkers
}

// drainingWorkers are a generation that a reload has replaced. They stay while they hold a connection.
type drainingWorkers struct {
	number, dictionary int
	// guards is that of their settings.
	guards string
	pids   []int
}

func (p *processes) started(master *nginx.Master) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.masters = append(p.masters, master)
}

// workers lists those that live, and forgets the rest, whose numbers may be given to other processes.
func (p *processes) workers() []int {
	var alive []int
	p.masters = slices.DeleteFunc(p.masters, func(master *nginx.Master) bool {
		workers := master.Workers()
		alive = append(alive, workers...)
		return len(workers) == 0 && !isAlive(master)
	})
	for i := range p.old {
		p.old[i].pids = slices.DeleteFunc(p.old[i].pids, func(pid int) bool { return !slices.Contains(alive, pid) })
	}
	p.old = slices.DeleteFunc(p.old, func(r drainingWorkers) bool { return len(r.pids) == 0 })
	return alive
}

// living lists the workers, those that drain too.
func (p *processes) living() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.workers()
}

// pids lists masters and workers.
func (p *processes) pids() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	pids := p.workers()
	for _, master := range p.masters {
		if isAlive(master) {
			pids = append(pids, master.PID())
		}
	}
	return pids
}

// current lists the workers that no reload has replaced.
func (p *processes) current() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(p.workers(), func(pid int) bool {
		return slices.ContainsFunc(p.old, func(r drainingWorkers) bool { return slices.Contains(r.pids, pid) })
	})
}

func (p *processes) oldGenerations() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workers()
	return len(p.old)
}

// draining lists the earlier generations that had workers at the last look. Every change asks, so it takes no new one.
func (p *processes) draining() []drainingWorkers {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.old)
}

func (p *processes) retire(workers drainingWorkers) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.old = append(p.old, workers)
}

// quitDraining has the draining workers close their idle connections, those to backends too.
func (p *processes) quitDraining() { p.signalBeyond(-1, syscall.SIGQUIT) }

// keepWithin brings the draining workers within some bytes of memory, and returns how many it had to end for that. The oldest
// first lose their idle connections, and only if that does not end them, their long ones.
func (p *processes) keepWithin(budget int64) (ended int) {
	if p.signalBeyond(budget, syscall.SIGQUIT) == 0 {
		return 0
	}
	time.Sleep(quitWait)
	return p.signalBeyond(budget, syscall.SIGTERM)
}

// quitWait is ample for a worker with no busy connection to end.
const quitWait = 300 * time.Millisecond

// signalBeyond spares the newest draining workers, as many as fit the budget.
func (p *processes) signalBeyond(budget int64, signal syscall.Signal) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workers()
	for _, old := range slices.Backward(p.old) {
		for _, pid := range old.pids {
			budget -= memoryOf(pid)
			if budget < 0 && syscall.Kill(pid, signal) == nil {
				count++
			}
		}
	}
	return count
}

// memoryOf is a process's proportional share; zero for one that has ended.
func memoryOf(pid int) int64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	maps, _ := process.ProcSMapsRollup()
	return int64(maps.Pss)
}

// defaultDrainMemory holds about 80 workers. In a container with a limit, they get at most half of that.
func defaultDrainMemory() int64 {
	budget := int64(512 << 20)
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file) // Without the file, or with the word "max" in it, there is no limit.
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			budget = min(budget, limit/2)
		}
	}
	return budget
}

// endOrphans ends the workers of masters that have died, which no order can reach.
func (p *processes) endOrphans() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, master := range p.masters {
		if !isAlive(master) && len(master.Workers()) > 0 {
			master.Kill()
		}
	}
}

// each calls do for every master that may still have a process.
func (p *processes) each(do func(*nginx.Master)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workers()
	for _, master := range p.masters {
		do(master)
	}
}
