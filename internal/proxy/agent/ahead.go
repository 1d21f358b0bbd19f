//go:build linux

package agent

import (
	"bytes"
	"context"

	"tidegate.dev/tidegate/internal/route"
)

// LookAhead tells the agent where to find the records that wait for the next Apply.
func (a *Agent) LookAhead(waiting func() []route.Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting = waiting
}

// overtake publishes the new endpoints and certificates that wait behind the change in hand. Finding what NGINX refuses
// takes two tests for each culprit, so one tenant can make a change last for minutes.
//
// They come again with the next Apply, which deals with whatever goes wrong here.
func (a *Agent) overtake(ctx context.Context) {
	w, running := a.world, a.running.Load()
	if a.waiting == nil || running == nil {
		return
	}
	u := &update{}
	for _, r := range a.waiting() {
		kind, _ := route.SplitKey(r.Key)
		if old := w.records[r.Key]; old != nil && (kind == route.KindBackend || kind == route.KindCertificate) && !bytes.Equal(old.data, r.Data) {
			_ = w.put(r, u)
		}
	}
	p := &publisher{world: w}
	for _, key := range u.others {
		p.other(key)
	}
	ctx, cancel := whileAlive(ctx, running.master)
	defer cancel()
	ctx, stop := context.WithTimeout(ctx, closeTimeout)
	defer stop()
	if err := a.control.Apply(ctx, running.number, &p.changes); err != nil {
		a.log.Warn("new endpoints wait for the change before them", "error", err)
	}
}
