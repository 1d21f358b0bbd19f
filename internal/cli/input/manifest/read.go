package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the path that means standard input.
const Stdin = "-"

// Read reads files, folders and Stdin. The error lists every problem that is more than a warning.
func Read(paths []string, stdin io.Reader) (set *Set, warnings []Problem, err error) {
	files, err := readFiles(paths, stdin)
	if err != nil {
		return nil, nil, err
	}
	return merge(files)
}

// readFiles reads files, folders and Stdin, and leaves the problems of each file with it.
func readFiles(paths []string, stdin io.Reader) ([]*File, error) {
	listing, err := List(paths)
	if err != nil {
		return nil, err
	}
	if len(listing.Files) == 0 {
		return nil, fmt.Errorf("%s has no .yaml, .yml or .json file", strings.Join(paths, ", "))
	}
	files := make([]*File, len(listing.Files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range listing.Files {
		group.Go(func() error {
			if path == Stdin {
				files[i] = ReadStream("<stdin>", stdin, nil)
			} else {
				files[i] = ReadFile(path, nil)
			}
			return nil
		})
	}
	return files, group.Wait()
}

// merge gathers files into a set. Of two objects with one name the later counts, as with "kubectl apply".
func merge(files []*File) (set *Set, warnings []Problem, err error) {
	set = NewSet()
	var problems []error
	for _, file := range files {
		for _, problem := range file.Problems {
			if problem.Warning {
				warnings = append(warnings, problem)
			} else {
				problems = append(problems, problem)
			}
		}
		var repeated []Problem
		for _, object := range file.Objects {
			if earlier := set.Get(object.Key); earlier != nil && object.Name != "" {
				repeated = append(repeated, object.Replaces(earlier))
			}
			set.Put(object)
		}
		warnings = append(warnings, abridge(repeated)...)
	}
	if len(problems) == 0 && !slices.ContainsFunc(files, func(f *File) bool { return f.hasContent }) {
		return nil, nil, errors.New("the input is empty; did the command that wrote it fail?")
	}
	if len(problems) > maxProblems {
		problems = append(problems[:maxProblems], fmt.Errorf("and %d more", len(problems)-maxProblems))
	}
	if len(problems) > 0 {
		return nil, warnings, errors.Join(problems...)
	}
	return set, warnings, nil
}

// Replaces makes the warning that o takes the place of an object with the same key.
func (o *Object) Replaces(earlier *Object) Problem {
	return Problem{Position: o.Position, Warning: true, Message: fmt.Sprintf("%s is also at %s, and that earlier definition is ignored; remove or rename one", o, earlier.Position)}
}

// ReadFile reads one file. previous is as for Parse.
func ReadFile(path string, previous *File) *File {
	file, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer file.Close()
	return ReadStream(path, file, previous)
}

// ReadStream reads UTF-8, or UTF-16 with a byte order mark. previous is as for Parse.
func ReadStream(name string, r io.Reader, previous *File) *File {
	text, err := io.ReadAll(io.LimitReader(Text(r), maxFileBytes+1))
	if err != nil {
		return unreadable(name, err)
	}
	return Parse(name, text, previous)
}

// Text turns a file as editors and shells save it into UTF-8 without a byte order mark.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

func unreadable(name string, err error) *File {
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return &File{Problems: []Problem{{Position: Position{File: name}, Message: "cannot be read: " + err.Error()}}}
}
