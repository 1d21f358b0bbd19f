package serve

import (
	"cmp"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"tidegate.dev/tidegate/internal/cli/input/admit"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

// file is what is known of one file.
type file struct {
	path  string
	order int         // its place in the listing
	info  fs.FileInfo // as of the last reading
	last  *manifest.File
	// inForce are the objects that it contributes. They are those of an earlier reading while it is broken.
	inForce []*manifest.Object
	wasGood bool
}

// changed reports whether the file on disk is another than was read.
func (f *file) changed() bool {
	info, err := os.Stat(f.path)
	if err != nil || f.info == nil {
		return (err != nil) != (f.info == nil)
	}
	return !os.SameFile(info, f.info) || info.Size() != f.info.Size() || !info.ModTime().Equal(f.info.ModTime())
}

func (f *file) read() {
	f.info, _ = os.Stat(f.path) // Reading reports the error.
	f.last = manifest.ReadFile(f.path, f.last)
}

// admitFleets takes out of the last reading the fleets and parameters that an API server would reject.
func (f *file) admitFleets() {
	f.last.Objects = slices.DeleteFunc(f.last.Objects, func(object *manifest.Object) bool {
		var err error
		switch object.GroupKind {
		case manifest.Fleet:
			_, err = admit.Fleet(object)
		case manifest.Parameters:
			_, err = admit.Parameters(object)
		}
		if err != nil {
			for line := range strings.Lines(err.Error()) {
				f.last.Problems = append(f.last.Problems, manifest.Problem{Message: strings.TrimSpace(line)})
			}
		}
		return err != nil
	})
}

// change is an object that came, went or was rewritten. One side may be nil.
type change struct{ before, after *manifest.Object }

// store keeps the objects that the files hold, and says how they change.
type store struct {
	set    *manifest.Set
	files  map[string]*file
	claims map[manifest.Key][]claim
	report func(manifest.Problem)
}

// claim is one file's version of an object. The last in the listing counts.
type claim struct {
	file   *file
	object *manifest.Object
}

func newStore(report func(manifest.Problem)) *store {
	return &store{set: manifest.NewSet(), files: map[string]*file{}, claims: map[manifest.Key][]claim{}, report: report}
}

// sync brings the store in line with a listing. It reads the files that look changed, and those in written.
func (s *store) sync(listing []string, written map[string]bool) []change {
	var stale, gone []*file
	listed := make(map[string]bool, len(listing))
	for order, path := range listing {
		if s.files[path] == nil {
			s.files[path] = &file{path: path}
		}
		f := s.files[path]
		f.order, listed[path] = order, true
		if written[path] || f.last == nil || f.changed() {
			stale = append(stale, f)
		}
	}
	for path, f := range s.files {
		if !listed[path] {
			gone = append(gone, f)
			delete(s.files, path)
		}
	}
	return s.update(stale, gone)
}

// addStdin takes in what standard input held. It goes before every file.
func (s *store) addStdin(reading *manifest.File) []change {
	return s.update([]*file{{path: manifest.Stdin, order: -1, last: reading}}, nil)
}

// reread reads files that are already known.
func (s *store) reread(written map[string]bool) []change {
	var stale []*file
	for path := range written {
		stale = append(stale, s.files[path])
	}
	return s.update(stale, nil)
}

func (s *store) update(stale, gone []*file) []change {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range stale {
		if f.path != manifest.Stdin {
			group.Go(func() error { f.read(); return nil })
		}
	}
	_ = group.Wait()

	touched := map[manifest.Key]bool{}
	for _, f := range gone {
		s.replace(f, nil, touched)
	}
	for _, f := range stale {
		s.replace(f, s.accept(f), touched)
	}
	var changes []change
	for key := range touched {
		c := change{before: s.set.Get(key), after: s.winner(key)}
		if c.after == nil {
			s.set.Delete(key)
		} else {
			s.set.Put(c.after)
		}
		if c.before == nil || c.after == nil || c.after.Value == nil || c.before.Value != c.after.Value {
			changes = append(changes, c)
		}
	}
	return changes
}

// accept reports the faults of a file's last reading, and returns the objects that should now be in force.
func (s *store) accept(f *file) []*manifest.Object {
	f.admitFleets()
	for _, fault := range f.last.Problems {
		s.report(fault)
	}
	at := manifest.Position{File: f.path}
	switch {
	case !f.last.Broken():
		f.wasGood = true
		return f.last.Objects
	case f.wasGood:
		s.report(manifest.Problem{Position: at, Warning: true, Message: "the last valid version of this file is still being served"})
		return f.inForce
	default:
		s.report(manifest.Problem{Position: at, Warning: true, Message: "only the objects that could be read are being served"})
		read := map[manifest.Key]bool{}
		for _, object := range f.last.Objects {
			read[object.Key] = true
		}
		return append(slices.DeleteFunc(slices.Clone(f.inForce), func(o *manifest.Object) bool { return read[o.Key] }), f.last.Objects...)
	}
}

func (s *store) replace(f *file, objects []*manifest.Object, touched map[manifest.Key]bool) {
	for _, object := range f.inForce {
		s.claims[object.Key] = slices.DeleteFunc(s.claims[object.Key], func(c claim) bool { return c.file == f })
		touched[object.Key] = true
	}
	f.inForce = objects
	for _, object := range objects {
		s.claims[object.Key] = append(s.claims[object.Key], claim{f, object})
		touched[object.Key] = true
	}
}

func (s *store) winner(key manifest.Key) *manifest.Object {
	claims := s.claims[key]
	if len(claims) == 0 {
		delete(s.claims, key)
		return nil
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.file.order, b.file.order) })
	winner := claims[len(claims)-1].object
	if len(claims) > 1 && key.Name != "" {
		s.report(winner.Replaces(claims[len(claims)-2].object))
	}
	return winner
}
