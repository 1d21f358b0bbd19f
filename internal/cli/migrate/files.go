package migrate

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

// valuesFiles are the documents with no kind. Those that no HelmRelease or Application claims are a release of their own.
type valuesFiles struct {
	documents []*manifest.Object
	claimed   map[*manifest.Object]bool
}

// IsValues reports whether a document with no kind may be values of ingress-nginx's chart, or hold them.
func IsValues(document *manifest.Object) bool {
	values, _ := decodeValues(document.JSON) // The document is known to be a mapping.
	return hasChartKeys(values) || len(nested(values, nil, true)) > 0
}

// claim merges the files that match into a release, and returns their names.
func (f *valuesFiles) claim(r *release, matches func(file string) bool) (names []string) {
	for _, document := range f.documents {
		if matches(filepath.ToSlash(document.File)) {
			f.claimed[document] = true
			names = append(names, document.File)
			r.merge(document, "", document.JSON)
		}
	}
	return slices.Compact(names)
}

// releases returns a release for each alias of the chart in the unclaimed files. It guesses only if nothing in the input is sure to be ingress-nginx's.
func (f *valuesFiles) releases(in Input, mayGuess bool) []*release {
	all := f.read(in, false)
	if len(all) == 0 && mayGuess {
		all = f.read(in, true)
	}
	return all
}

func (f *valuesFiles) read(in Input, guess bool) (all []*release) {
	for _, document := range f.documents {
		if f.claimed[document] {
			continue
		}
		file := &release{from: "the Helm values in " + document.File, name: in.Release, namespace: in.Namespace, chart: chartName}
		file.merge(document, "", document.JSON)
		parts := file.subcharts(nested(file.values, nil, guess))
		if len(parts) == 0 && hasChartKeys(file.values) {
			parts = []*release{file}
		}
		for _, part := range parts {
			if i := slices.IndexFunc(all, func(r *release) bool { return r.chart == part.chart }); i >= 0 {
				overlay(all[i].values, part.values)
				all[i].origins = append(all[i].origins, part.origins...)
			} else {
				all = append(all, part)
			}
		}
	}
	return all
}

// mergeFile merges the file that a resource names by its path in a repository. That of the input with the longest end of the path is taken.
func (r *release) mergeFile(files *valuesFiles, field, name string) {
	for end, more := path.Clean(name), true; more; _, end, more = strings.Cut(end, "/") {
		// A bare name, such as values.yaml, is in too many folders to go by.
		whole := strings.Contains(end, "/")
		if files.claim(r, func(file string) bool { return file == end || whole && strings.HasSuffix(file, "/"+end) }) != nil {
			return
		}
	}
	var alike []string
	for _, document := range files.documents {
		if file := filepath.ToSlash(document.File); path.Base(file) == path.Base(name) && !files.claimed[document] {
			alike = append(alike, file)
		}
	}
	alike = slices.Compact(alike)
	if len(alike) == 1 {
		files.claim(r, func(file string) bool { return file == alike[0] })
		r.note(field, "%s is used for %s", alike[0], name)
		return
	}
	r.notCarried(field, "%s is not in the input, so its values are missing; add it with -f, and run this again", name)
}
