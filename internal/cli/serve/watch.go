package serve

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

const (
	// quietTime lets an editor finish a save, which takes several calls.
	quietTime = 15 * time.Millisecond
	// longestWait ends the wait for quiet, or for a file that is empty or absent to come back. It leaves half of the
	// 200 ms in which a change should be live.
	longestWait = 100 * time.Millisecond
	// rescanEvery catches what raises no event, such as a change on a network file system.
	rescanEvery = 10 * time.Second
)

// watcher follows the files under some paths. It watches folders and not files, since editors replace a file, and it
// knows everything by its real path, since that is what events name.
type watcher struct {
	paths  []string
	events *fsnotify.Watcher
	report func(manifest.Problem)

	folders   map[string]bool     // those whose manifests are listed
	files     map[string][]string // the listed paths of each file
	roots     map[string]bool     // the paths themselves, links not followed
	lastError string
}

// batch is what has happened since the last look.
type batch struct {
	written map[string]bool
	rescan  bool
}

// scan lists the files and moves the watches to where they now are.
func (w *watcher) scan() []string {
	for {
		listing, err := manifest.List(w.paths)
		added, watchErr := w.follow(listing)
		if added {
			continue // A file may have arrived in a new folder before its watch did.
		}
		if err == nil {
			err = watchErr
		}
		if err == nil {
			w.lastError = ""
		} else if err.Error() != w.lastError {
			w.lastError = err.Error()
			w.report(manifest.Problem{Message: w.lastError})
		}
		return listing.Files
	}
}

func (w *watcher) follow(listing manifest.Listing) (added bool, err error) {
	w.folders, w.files, w.roots = map[string]bool{}, make(map[string][]string, len(listing.Files)), map[string]bool{}
	resolved := map[string]string{}
	resolve := func(path string) string {
		if resolved[path] == "" {
			target, _ := filepath.Abs(path)
			if final, err := filepath.EvalSymlinks(target); err == nil {
				target = final
			}
			resolved[path] = target
		}
		return resolved[path]
	}
	inRealFolder := func(path string) string { return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path)) }

	wanted := map[string]bool{}
	for _, path := range w.paths {
		root := inRealFolder(filepath.Clean(path))
		w.roots[root], wanted[filepath.Dir(root)] = true, true
	}
	for _, folder := range listing.Folders {
		w.folders[resolve(folder)], wanted[resolve(folder)] = true, true
	}
	for _, path := range listing.Files {
		target := inRealFolder(path)
		if listing.Links[path] {
			target = resolve(path)
		}
		w.files[target] = append(w.files[target], path)
		wanted[filepath.Dir(target)] = true
	}
	for _, folder := range w.events.WatchList() {
		if !wanted[folder] {
			_ = w.events.Remove(folder) // It fails if the folder is gone, and then so is the watch.
		}
		delete(wanted, folder)
	}
	for folder := range wanted {
		if addErr := w.events.Add(folder); addErr == nil {
			added = true
		} else if w.folders[folder] {
			err = manifest.Problem{Position: manifest.Position{File: folder}, Message: "cannot be watched, so changes are noticed only after up to " + rescanEvery.String() + ": " + addErr.Error()}
		}
	}
	return added, err
}

// next waits until something has happened and has settled. It returns false when ctx ends.
func (w *watcher) next(ctx context.Context) (batch, bool) {
	b := batch{written: map[string]bool{}}
	timer := time.NewTimer(rescanEvery)
	defer timer.Stop()
	var deadline time.Time
	for {
		select {
		case <-ctx.Done():
			return b, false
		case <-timer.C:
			if deadline.IsZero() {
				b.rescan = true
			} else if time.Now().Before(deadline) && b.halfSaved() {
				timer.Reset(quietTime)
				continue
			}
			return b, true
		case <-w.events.Errors: // Events were lost.
			b.rescan = true
		case event := <-w.events.Events:
			if !w.note(filepath.Clean(event.Name), &b) {
				continue
			}
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(longestWait)
		}
		timer.Reset(min(quietTime, time.Until(deadline)))
	}
}

// note adds an event's path to b, and reports whether it mattered.
func (w *watcher) note(path string, b *batch) bool {
	mode := fs.ModeIrregular
	if info, err := os.Lstat(path); err == nil {
		mode = info.Mode()
	}
	listed := w.files[path]
	for _, name := range listed {
		b.written[name] = true
	}
	switch {
	case len(listed) > 0 && mode.IsRegular():
	case len(listed) > 0, w.roots[path], w.folders[path], mode&fs.ModeSymlink != 0,
		w.folders[filepath.Dir(path)] && (mode.IsDir() || mode == fs.ModeIrregular || manifest.HasManifestName(path)):
		b.rescan = true
	default:
		return false
	}
	return true
}

// halfSaved reports whether a file is empty or absent, as it is for a moment during a save.
func (b batch) halfSaved() bool {
	for path := range b.written {
		if info, err := os.Stat(path); err != nil || info.Size() == 0 {
			return true
		}
	}
	return false
}
