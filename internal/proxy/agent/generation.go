//go:build linux

package agent

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
)

const (
	// A plain reload drops keep-alive connections just as their next request is sent. Busy ones are told to close first.
	closeBeforeReload = 200 * time.Millisecond
	// closeTimeout is ample for a saturated worker to take that order.
	closeTimeout = 10 * time.Second
	// NGINX starts the new workers, waits 100 ms, and only then stops the old ones from accepting.
	overlapAfterReload = 120 * time.Millisecond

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
	plan   *plan
	output conf.Output
	master *nginx.Master
}

func (a *Agent) prepare(p *plan, dictionaryBytes int) (*generation, error) {
	p.DictionaryBytes = dictionaryBytes
	output, err := a.render(p)
	a.generations++
	return &generation{number: a.generations, plan: p, output: output}, err
}

func (g *generation) sameAs(other *generation) bool {
	return bytes.Equal(g.output.Text, other.output.Text) && reflect.DeepEqual(g.plan.Settings, other.plan.Settings)
}

// write puts a generation's configuration where the master reads it.
func (a *Agent) write(g *generation) error {
	layout := a.program.Layout
	settings, err := nginx.WorkerSettings(layout, g.plan.Settings, g.number, g.output.Variables, a.authKey)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(layout.In(conf.SettingsFile), settings, 0o600), os.WriteFile(layout.In(configFile), g.output.Text, 0o600))
}

// load runs a plan with a new dictionary, which the master fills from a snapshot before any worker exists.
func (a *Agent) load(ctx context.Context, p *plan, decoded map[string]*decodedHost) error {
	snapshot := &publisher{world: a.world, layout: a.program.Layout}
	if err := snapshot.everything(decoded); err != nil {
		return err
	}
	size := max(minDictionaryBytes, 4*(len(snapshot.changes.Bytes())+recordOverheadBytes*len(a.world.records))/pageBytes*pageBytes)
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
	if err := os.WriteFile(file, snapshot.changes.Bytes(), 0o600); err != nil {
		return err
	}
	if running == nil || !isAlive(running.master) {
		return a.start(ctx, next)
	}
	if err = a.reload(ctx, next); err == nil {
		a.unseenSizes = nil
	} else if !isRefusal(err) {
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
	if traffic, err := a.control.Traffic(ctx); err != nil || traffic.Active > 0 {
		a.closeConnections(ctx, running.number)
		time.Sleep(closeBeforeReload)
	}
	old := a.processes.current()
	if err := g.master.Reload(); err != nil {
		return err
	}
	if err := a.await(ctx, g); err != nil {
		a.closeConnections(ctx, 0)
		return err
	}
	if a.draining.Load() {
		a.closeConnections(ctx, 0) // The drain's own order may have been meant for the workers that have just left.
	}
	time.Sleep(overlapAfterReload)
	if ended := a.processes.retire(elder{number: running.number, plan: running.plan}, old); ended > 0 {
		a.log.Warn("ended the oldest workers and their connections, since too many reloads have left some behind", "workers", ended)
	}
	return nil
}

// closeConnections is nginx.Control's, but never undoes a drain. Nothing may depend on its success: after a reload that
// ended unseen, the workers that it asks for are gone, and only another reload puts that right.
func (a *Agent) closeConnections(ctx context.Context, upTo int) {
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	if a.draining.Load() {
		upTo = math.MaxInt32
	}
	if err := a.control.CloseConnections(ctx, a.running.Load().number, upTo); err != nil {
		a.log.Warn("NGINX did not take an order about its keep-alive connections", "error", err)
	}
}

// await waits for a generation's first answer or for the master's refusal, and notes which it was.
func (a *Agent) await(ctx context.Context, g *generation) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answered := make(chan error, 1)
	go func() { answered <- a.control.Await(ctx, g.number) }()
	var err error
	select {
	case err = <-answered:
	case rejection := <-g.master.Rejections():
		err = rejection
	case <-g.master.Exited():
		select {
		case rejection := <-g.master.Rejections():
			err = rejection
		case <-time.After(time.Second): // Its last words may still be in the pipe.
			err = errors.New("NGINX ended as it started; its log says why")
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
			cancel(errors.New("NGINX's master has ended"))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
