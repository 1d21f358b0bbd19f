//go:build linux

package agent

import (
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

// Apply makes a change live, and returns all that is set aside now. The first change must be a complete world.
// After an error the agent goes on trying by itself, and the same change may be given again.
func (a *Agent) Apply(ctx context.Context, delta route.Delta) (route.Outcome, error) {
	select {
	case <-a.prepared:
	case <-ctx.Done():
		return route.Outcome{}, ctx.Err()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stopped {
		return route.Outcome{}, errors.New("the proxy is stopping")
	}
	ctx, cancel := a.step(ctx)
	defer cancel()

	u := a.world.take(delta)
	var err error
	if a.running.Load() != nil && !a.stale {
		if err = a.change(ctx, u); err != nil {
			a.log.Info("giving NGINX all routes anew", "reason", err)
		}
	}
	if a.running.Load() == nil || a.stale || err != nil {
		err = a.rebuild(ctx, u.hosts)
	}
	if err == nil {
		err = a.outdate(ctx)
		a.judgeRegexes(ctx)
	}
	if len(delta.Put) > 1000 {
		go debug.FreeOSMemory() // Decoding a world leaves several times its size in garbage.
	}
	rejections := a.world.allRefusals()
	a.counts.setAside.Set(float64(len(rejections)))
	return route.Outcome{Rejections: rejections, Settings: a.world.given}, err
}

// change applies an update to the running NGINX.
//
// Where it needs a reload, the hosts are published first, with stand-ins for the running workers. So each worker has
// records that fit its own configuration at every moment, and a host that moves to another server loses no request.
func (a *Agent) change(ctx context.Context, u *update) error {
	w, running := a.world, a.running.Load()
	ctx, cancel := whileAlive(ctx, running.master)
	defer cancel()

	// Endpoints and certificates go first, and so never wait for a configuration to be tested.
	p := &publisher{world: w, layout: a.program.Layout, elders: a.processes.elders()}
	for _, key := range u.others {
		p.other(key)
	}
	var next *generation
	hosts := maps.Clone(u.hosts)
	if u.settings || !running.servesAll(w, u) {
		if err := a.control.Apply(ctx, running.number, &p.changes); err != nil {
			return err
		}
		refusedBefore := maps.Clone(w.refused)
		plan, err := a.sift(ctx)
		if err != nil {
			return err
		}
		if next, err = a.prepare(plan, running.plan.DictionaryBytes); err != nil {
			return err
		}
		if next.sameAs(running) {
			next = nil // All that was new has been set aside.
		} else {
			p.elders = append(p.elders, elder{number: running.number, plan: running.plan, frozen: u.settings})
		}
		p.changes = nginx.Changes{}
		if u.settings || !maps.Equal(refusedBefore, w.refused) {
			for name := range w.needs {
				hosts[name] = u.hosts[name]
			}
			for name := range w.patterns {
				hosts[name] = u.hosts[name]
			}
		}
	}
	for name, decoded := range hosts {
		if err := p.host(name, decoded); err != nil {
			return err
		}
	}
	if next != nil {
		p.withdraw(u.gone)
	}
	if err := a.control.Apply(ctx, running.number, &p.changes); err != nil {
		return err
	}
	if next != nil {
		if err := a.reload(ctx, next); err != nil {
			return err
		}
	}
	return a.control.Apply(ctx, a.running.Load().number, removals(u.gone))
}

func (g *generation) servesAll(w *world, u *update) bool {
	for name := range u.hosts {
		if !g.plan.serves(w, name) {
			return false
		}
	}
	for key := range u.gone {
		if kind, name := route.SplitKey(key); kind == route.KindHost && !g.plan.serves(w, name) {
			return false
		}
	}
	return true
}

// rebuild gives NGINX the whole world in a new dictionary, starting it if need be. That is how it first starts, how the
// dictionary grows, and how any failed step is made good. Workers from before keep their own dictionary to the end.
func (a *Agent) rebuild(ctx context.Context, decoded map[string]*decodedHost) error {
	w := a.world
	a.stale = true
	if w.settings == nil {
		return errors.New("the fleet's settings have not arrived, or could not be read")
	}
	// A test costs as much as a start, so it waits until a start has failed.
	err := a.load(ctx, w.plan(nil), decoded)
	if isRefusal(err) {
		plan, siftErr := a.sift(ctx)
		if siftErr != nil {
			return siftErr
		}
		err = a.load(ctx, plan, decoded)
	}
	// What only a real start can find, such as a port that is taken, is in the settings.
	for isRefusal(err) && (a.revertSettings(err) || w.leavePortOut(err)) {
		err = a.load(ctx, w.plan(nil), decoded)
	}
	a.stale = err != nil
	return err
}
