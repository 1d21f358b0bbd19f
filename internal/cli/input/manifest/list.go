package manifest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Listing is what some paths hold.
type Listing struct {
	// Files are in the order of the paths, and by name within a folder.
	Files   []string
	Folders []string
	// Links has the files that may be symbolic links.
	Links map[string]bool
}

// List finds the manifests under paths. It follows links. In a folder it leaves out hidden names, which covers
// editors' temporary files and the "..data" of a mounted ConfigMap. It lists what it can even if it returns an error.
func List(paths []string) (Listing, error) {
	l := lister{Listing: Listing{Links: map[string]bool{}}, seen: map[string]bool{}}
	for _, path := range paths {
		if path == Stdin {
			l.addFile(path)
		} else if info, err := os.Stat(path); err != nil {
			l.errs = append(l.errs, unreadable(path, err).Problems[0])
		} else if info.IsDir() {
			l.addFolder(filepath.Clean(path))
		} else {
			l.addFile(filepath.Clean(path))
			l.Links[filepath.Clean(path)] = true
		}
	}
	return l.Listing, errors.Join(l.errs...)
}

type lister struct {
	Listing
	seen map[string]bool
	errs []error
}

func (l *lister) addFile(path string) {
	if !l.seen[path] {
		l.seen[path] = true
		l.Files = append(l.Files, path)
	}
}

func (l *lister) addFolder(folder string) {
	target, err := filepath.EvalSymlinks(folder)
	if err == nil {
		target, err = filepath.Abs(target)
	}
	if err != nil || l.seen[target] {
		return // It has just gone, or a link leads back to it.
	}
	l.seen[target] = true
	l.Folders = append(l.Folders, folder)
	entries, err := os.ReadDir(folder)
	if err != nil {
		l.errs = append(l.errs, unreadable(folder, err).Problems[0])
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path, mode := filepath.Join(folder, entry.Name()), entry.Type()
		if mode&fs.ModeSymlink != 0 {
			l.Links[path] = true
			mode = 0 // A link to nothing is listed, so that reading it reports it.
			if info, err := os.Stat(path); err == nil {
				mode = info.Mode()
			}
		}
		if mode.IsDir() {
			l.addFolder(path)
		} else if mode.IsRegular() && HasManifestName(path) {
			l.addFile(path)
		}
	}
}

// HasManifestName reports whether a file in a folder is read.
func HasManifestName(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}
