//go:build linux

package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime/debug"
	"time"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/route"
)

// stepTimeout bounds one change, from its last test on. A 100m pod that is saturated can take most of it for a large
// configuration.
const stepTimeout = 2 * time.Minute

// step starts the time that a change has.
func (a *Agent) step(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	patience := time.AfterFunc(stepTimeout, func() { cancel(context.DeadlineExceeded) })
	a.patience = patience
	return ctx, func() { patience.Stop(); cancel(nil) }
}

// Apply makes a change live, and returns all that is rejected now. The first change must have every record.
// After an error the agent goes on trying by itself, and the same change may be given again.
func (a *Agent) Apply(ctx context.Context, delta route.Delta) (route.Outcome, error) {
	select {
	case <-a.prepared:
	case <-ctx.Done():
		return route.Outcome{}, ctx.Err()
	}
	a.Update(ctx, delta.Put)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stopped {
		return route.Outcome{}, errors.New("the proxy is stopping")
	}
	ctx, cancel := a.step(ctx)
	defer cancel()

	u := a.desired.take(delta)
	for id := range u.gone {
		a.metrics.DeleteHost(id)
	}
	unwritten := a.takeStreams(u)
	if a.running.Load() != nil && !a.isStale() {
		if err := a.change(ctx, u); err != nil {
			a.log.Info("reloading NGINX with a full copy of the routes", "reason", err)
			a.stale = true
		}
	}
	var err error
	if a.running.Load() == nil || a.isStale() {
		err = a.rebuild(ctx, u.hosts)
	}
	a.removeFromLane(ctx, delta.Delete)
	if err == nil {
		err = a.outdate(ctx)
		a.checkRegexes(ctx, u.hosts)
	}
	if len(delta.Put) > 1000 {
		go debug.FreeOSMemory() // Decoding so many leaves several times their size in garbage.
	}
	ofLane, _ := a.lane.state()
	rejections := append(a.desired.allRejections(), ofLane...)
	a.counts.rejections.Set(float64(len(rejections)))
	return route.Outcome{Rejections: rejections, Settings: a.desired.given, CutAt: a.cutAt}, cmp.Or(err, unwritten)
}

func (a *Agent) isStale() bool {
	_, behind := a.lane.state()
	return a.stale || behind
}

// send changes a generation's dictionary.
func (a *Agent) send(ctx context.Context, to *generation, changes *nginx.Changes) error {
	ctx, cancel := whileAlive(ctx, to.master)
	defer cancel()
	return a.control.Apply(ctx, to.plan.DictionaryBytes, changes)
}

// change applies an update to the running NGINX.
//
// Where it needs a reload, the hosts are published first, and the running workers go by their previous records. So each
// worker has records that fit its own configuration at every moment, and a host that moves to another server loses no request.
func (a *Agent) change(ctx context.Context, u *update) error {
	d, running := a.desired, a.running.Load()
	ctx, cancel := whileAlive(ctx, running.master)
	defer cancel()

	rejectedBefore := maps.Clone(d.rejected)
	if u.settings {
		clear(d.rejected) // They may have failed for want of something that the settings now define.
	}
	unserved := func(id string) bool { return !d.isServed(id, running.plan) }
	var next *generation
	if u.settings || anyKey(u.hosts, unserved) || anyKey(u.gone, unserved) {
		plan, err := a.acceptedPlan(ctx)
		if err != nil {
			return err
		}
		if next, err = a.prepare(plan, running.plan.DictionaryBytes); err != nil {
			return err
		}
		if next.sameAs(running) {
			next = nil // All that was new has been rejected.
		}
	}

	p := &publisher{Agent: a, generation: cmp.Or(next, running), oldest: running.number}
	if old := a.processes.draining(); len(old) > 0 {
		p.oldest = old[0].number
	}
	a.dropPrevious(&p.changes)
	hosts := maps.Clone(u.hosts)
	if !maps.Equal(rejectedBefore, d.rejected) {
		for id := range d.needs {
			hosts[id] = u.hosts[id]
		}
	}
	for id, decoded := range hosts {
		// A host that comes with new settings may use their variables.
		if next != nil && (u.settings && decoded != nil || running.plan.ServerOf(id) != next.plan.ServerOf(id)) {
			d.hosts[id].notBefore = next.number
		}
		if err := p.host(id, decoded); err != nil {
			return err
		}
	}
	for table := range u.lists {
		p.list(table)
	}
	for id, h := range u.gone {
		if next != nil {
			p.withdraw(id, h)
		} else {
			p.changes.Unlink(route.Key(route.KindHost, id))
			p.changes.Drop(h.id)
		}
	}
	if err := a.send(ctx, running, &p.changes); err != nil {
		return err
	}
	if next == nil {
		return nil
	}
	return a.reload(ctx, next)
}

func anyKey[V any](m map[string]V, holds func(string) bool) bool {
	for key := range m {
		if holds(key) {
			return true
		}
	}
	return false
}

// rebuild gives NGINX every record in a new dictionary, starting it if need be. That is how it first starts, how the
// dictionary grows, and how any failed step is made good. Workers from before keep their own dictionary to the end.
func (a *Agent) rebuild(ctx context.Context, decoded map[string]*route.Host) error {
	d := a.desired
	a.stale = true
	if d.settings == nil {
		return errors.New("the fleet's settings have not arrived, or could not be read")
	}
	clear(d.rejected)
	// A test costs as much as a start, so it waits until a start has failed.
	err := a.load(ctx, d.plan(nil), decoded)
	if isConfigError(err) {
		plan, testErr := a.acceptedPlan(ctx)
		if testErr != nil {
			return testErr
		}
		err = a.load(ctx, plan, decoded)
	}
	// What only a real start can find, such as a port that is taken, is in the settings.
	for isConfigError(err) && (a.revertSettings(err) || d.leavePortOut(err)) {
		err = a.load(ctx, d.plan(nil), decoded)
	}
	a.stale = err != nil
	return err
}

// outdate tells the draining workers that may admit a request which the running ones refuse: those whose settings guard
// otherwise, and those that cannot see a host's new guards since they have another dictionary.
func (a *Agent) outdate(ctx context.Context) error {
	running, upTo := a.running.Load(), 0
	for _, old := range a.processes.draining() {
		if old.guards != running.plan.Settings.Guards || a.newGuards && old.dictionary != running.plan.DictionaryBytes {
			upTo = old.number
		}
	}
	if a.newGuards || upTo > a.outdated {
		a.processes.endOrphans()
	}
	if upTo > a.outdated {
		if err := a.control.Outdate(ctx, upTo); err != nil {
			return err
		}
		a.outdated = upTo
	}
	a.newGuards = false
	return nil
}
