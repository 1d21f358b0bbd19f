// Package serve runs the translator and an agent in one process, with files in place of a cluster.
package serve

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/fsnotify/fsnotify"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/index"
)

// Options say what to serve, and where.
type Options struct {
	// Paths are files, folders and manifest.Stdin.
	Paths []string
	Stdin io.Reader
	// Fleet and Class choose among the fleets in the files. Without a fleet, Class replaces "nginx".
	Fleet, Class string

	Address                         string
	HTTPPort, HTTPSPort, StatusPort int
	// Version labels the metrics.
	Version string

	// AccessLog gets a line for each request, and Messages all else.
	AccessLog, Messages io.Writer
}

// follower turns files into routes, and keeps doing so.
type follower struct {
	options Options
	watcher *watcher
	store   *store
	router  *router
}

func (f *follower) report(fault manifest.Problem) {
	level := "error"
	if fault.Warning {
		level = "warning"
	}
	fmt.Fprintf(f.options.Messages, "%s: %v\n", level, fault)
}

// start reads the files for the first time, and returns all routes.
func (f *follower) start(events *fsnotify.Watcher) (route.Delta, error) {
	paths := slices.DeleteFunc(slices.Clone(f.options.Paths), func(path string) bool { return path == manifest.Stdin })
	if _, err := manifest.List(paths); err != nil {
		return route.Delta{}, err
	}
	f.watcher = &watcher{paths: paths, events: events, report: f.report}
	f.store = newStore(f.report)
	f.router = &router{
		input:  preview.Input{Set: f.store.set, FleetName: f.options.Fleet, Class: f.options.Class},
		index:  index.New(f.store.set),
		served: map[manifest.Key]bool{},
		report: f.report,
	}
	var changes []change
	if len(paths) < len(f.options.Paths) {
		changes = f.store.addStdin(manifest.ReadStream("<stdin>", f.options.Stdin, nil))
	}
	changes = append(changes, f.store.sync(f.watcher.scan(), nil)...)
	if err := f.router.chooseFleet(); err != nil {
		return route.Delta{}, err
	}
	return f.router.translate(changes), nil
}

// next waits for the routes to change. It returns false when ctx ends.
func (f *follower) next(ctx context.Context) (route.Delta, bool) {
	for {
		b, ok := f.watcher.next(ctx)
		if !ok {
			return route.Delta{}, false
		}
		var changes []change
		if b.rescan {
			changes = f.store.sync(f.watcher.scan(), b.written)
		} else {
			changes = f.store.reread(b.written)
		}
		if delta := f.router.translate(changes); !delta.Empty() {
			return delta, true
		}
	}
}
