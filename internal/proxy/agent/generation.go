//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// acceptLimit is how long a reload waits for the old workers to stop accepting. It takes them 0.15 s, unless they are saturated.
	acceptLimit = 2 * time.Second

	// Shared memory costs nothing until it is written, so a dictionary starts large.
	minDictionaryBytes = 32 << 20
	// A record and its pointer take up to twice their length in NGINX's slabs, besides this much. As much again is room to grow.
	recordOverheadBytes = 256
	pageBytes           = 4096

	configFile = "nginx.conf"
)

// generation is a configuration, and once it runs, the workers that were started with it.
type generation struct {
	number int
	plan   *conf.Plan
	output conf.Output
	master *nginx.Master
	// loadedSince gives for each unit of the plan the generation from which on all have had it.
	loadedSince map[string]int
}

func (a *Agent) prepare(p *conf.Plan, dictionaryBytes int) (*generation, error) {
	p.DictionaryBytes = dictionaryBytes
	output, err := a.render(p)
	a.generations++
	next := &generation{number: a.generations, plan: p, output: output, loadedSince: map[string]int{}}
	before := cmp.Or(a.running.Load(), &generation{})
	for _, unit := range p.Units() {
		next.loadedSince[unit] = cmp.Or(before.loadedSince[unit], next.number)
	}
	return next, err
}

func (g *generation) sameAs(other *generation) bool {
	return bytes.Equal(g.output.Text, other.output.Text) && reflect.DeepEqual(g.plan.Settings, other.plan.Settings)
}

// write puts a generation's configuration where the master reads it.
func (a *Agent) write(g *generation) error {
	layout := a.program.Layout
	settings := nginx.WorkerSettings(layout, g.plan, g.number, g.output.Variables, a.authKey)
	return errors.Join(os.WriteFile(layout.In(conf.SettingsFile), settings, 0o600), os.WriteFile(layout.In(configFile), g.output.Text, 0o600))
}

// load runs a plan with a new dictionary, which the master fills from a snapshot before any worker exists.
func (a *Agent) load(ctx context.Context, p *conf.Plan, decoded map[string]*route.Host) error {
	a.lane.mu.Lock()
	defer a.lane.mu.Unlock()
	snapshot, err := a.snapshot(decoded)
	if err != nil {
		return err
	}
	a.lane.behind = false // If this fails, the agent is stale.
	records := len(a.desired.hosts) + len(a.lane.records)
	size := max(minDictionaryBytes, 4*(len(snapshot.Bytes())+recordOverheadBytes*records)/pageBytes*pageBytes)
	running := a.running.Load()
	for running != nil && size == running.plan.DictionaryBytes || slices.Contains(a.unseenSizes, size) {
		size += pageBytes // NGINX keeps a dictionary whose size is the same.
	}
	next, err := a.prepare(p, size)
	if err != nil {
		return err
	}
	file := a.program.Layout.In(conf.SnapshotFile)
	defer os.Remove(file)
	if err := os.WriteFile(file, snapshot.Bytes(), 0o600); err != nil {
		return err
	}
	if running == nil || !isAlive(running.master) {
		return a.start(ctx, next)
	}
	if err = a.reload(ctx, next); err == nil {
		a.unseenSizes = nil
	} else if !isConfigError(err) {
		a.unseenSizes = append(a.unseenSizes, size)
	}
	return err
}

func (a *Agent) start(ctx context.Context, g *generation) error {
	if err := a.write(g); err != nil {
		return err
	}
	master, err := a.program.Start(a.program.Layout.In(configFile))
	if err != nil {
		return err
	}
	g.master = master
	a.control.Restarted()
	first := a.running.Load() == nil
	if err := a.await(ctx, g); err != nil {
		master.Kill()
		<-master.Exited()
		return err
	}
	a.processes.started(master)
	a.ready.Store(true)
	if first {
		close(a.served)
	}
	go func() {
		<-master.Exited()
		a.ready.Store(false)
		master.Quit() // Orphaned workers would keep the ports.
		select {
		case a.died <- struct{}{}:
		default:
		}
	}()
	return nil
}

func (a *Agent) reload(ctx context.Context, g *generation) error {
	running := a.running.Load()
	g.master = running.master
	ctx, cancel := whileAlive(ctx, g.master)
	defer cancel()
	if err := a.write(g); err != nil {
		return err
	}
	old := a.processes.current()
	if err := g.master.Reload(); err != nil {
		return err
	}
	if err := a.await(ctx, g); err != nil {
		return err
	}
	a.processes.retire(drainingWorkers{number: running.number, guards: running.plan.Settings.Guards, dictionary: running.plan.DictionaryBytes, pids: old})
	a.serving.look(a.processes.living())
	for deadline := time.Now().Add(acceptLimit); slices.ContainsFunc(old, nginx.IsAccepting) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		a.serving.look(nil)
	}
	if ended := a.processes.keepWithin(a.drainMemory); ended > 0 {
		a.cutAt = time.Now()
		a.log.Warn("stopped the oldest draining workers and closed their connections, because draining workers exceeded their memory limit", "workers", ended, "MiB", a.drainMemory>>20)
	}
	return nil
}

// await waits for a generation's first response or for the master's configuration error, and records which came.
func (a *Agent) await(ctx context.Context, g *generation) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	responded := make(chan error, 1)
	go func() { responded <- a.control.Await(ctx, g.number) }()
	var err error
	select {
	case err = <-responded:
	case rejection := <-g.master.ConfigErrors():
		err = rejection
	case <-g.master.Exited():
		select {
		case rejection := <-g.master.ConfigErrors():
			err = rejection
		case <-time.After(time.Second): // Its last words may still be in the pipe.
			err = errors.New("NGINX exited during startup; see its log for the reason")
		}
	}
	a.metrics.Reloaded(err == nil, xxhash.Sum64(g.output.Text))
	if err != nil {
		return err
	}
	a.running.Store(g)
	a.counts.dictionary.Set(float64(g.plan.DictionaryBytes))
	pruneFiles(a.program.Layout.In(conf.FilesFolder), func(name string) bool { return g.output.Files[name] != nil })
	if err := a.tracer.Configure(g.plan.Settings.Tracing); err != nil {
		a.log.Error("spans cannot be exported", "error", err)
	}
	return nil
}

func isAlive(master *nginx.Master) bool {
	select {
	case <-master.Exited():
		return false
	default:
		return true
	}
}

// whileAlive ends a context early if the master does.
func whileAlive(ctx context.Context, master *nginx.Master) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-master.Exited():
			cancel(errors.New("NGINX's master process has exited"))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
