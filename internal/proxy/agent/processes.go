//go:build linux

package agent

import (
	"slices"
	"sync"
	"syscall"

	"tidegate.dev/tidegate/internal/proxy/nginx"
)

// maxOldGenerations caps the workers that reloads leave behind. One stays only while it holds a connection, such as a
// WebSocket, and costs a few MiB and its copies of the routes that it has served.
const maxOldGenerations = 8

// processes knows NGINX's processes. It is safe for concurrent use.
type processes struct {
	mu sync.Mutex
	// masters ends with the one that runs. Those before it have died, and may have left workers that are finishing.
	masters []*nginx.Master
	// old holds each earlier generation that still has workers, the oldest first.
	old []retired
}

type retired struct {
	elder
	pids []int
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
	p.old = slices.DeleteFunc(p.old, func(r retired) bool { return len(r.pids) == 0 })
	return alive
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

// current lists the workers that no reload has retired.
func (p *processes) current() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(p.workers(), func(pid int) bool {
		return slices.ContainsFunc(p.old, func(r retired) bool { return slices.Contains(r.pids, pid) })
	})
}

func (p *processes) oldGenerations() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workers()
	return len(p.old)
}

// elders lists the earlier generations that had workers at the last look. Every change asks, so it takes no new one.
func (p *processes) elders() (elders []elder) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.old {
		elders = append(elders, r.elder)
	}
	return elders
}

// retire notes a generation that has been told to finish, and returns how many workers it ended to keep the cap.
// The newest does not count yet, since most likely it is about to end by itself.
func (p *processes) retire(e elder, workers []int) (ended int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workers()
	for ; len(p.old) > maxOldGenerations; p.old = p.old[1:] {
		for _, pid := range p.old[0].pids {
			if syscall.Kill(pid, syscall.SIGTERM) == nil {
				ended++
			}
		}
	}
	p.old = append(p.old, retired{e, workers})
	return ended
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
