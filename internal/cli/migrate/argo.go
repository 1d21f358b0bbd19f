package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

type argoSource struct {
	RepoURL        string    `json:"repoURL"`
	Chart          string    `json:"chart"`
	Path           string    `json:"path"`
	TargetRevision any       `json:"targetRevision"`
	Helm           *argoHelm `json:"helm"`
}

type argoHelm struct {
	ReleaseName  string          `json:"releaseName"`
	Namespace    string          `json:"namespace"`
	Values       json.RawMessage `json:"values"`
	ValuesObject json.RawMessage `json:"valuesObject"`
	ValueFiles   []string        `json:"valueFiles"`
	Parameters   []struct {
		Name        string          `json:"name"`
		Value       json.RawMessage `json:"value"`
		ForceString bool            `json:"forceString"`
	} `json:"parameters"`
	FileParameters []struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"fileParameters"`
}

// argoReleases returns a release for each source of an Application that Helm renders.
func argoReleases(in Input, files *valuesFiles) (all []*release) {
	for _, object := range in.All(schema.GroupKind{Group: "argoproj.io", Kind: "Application"}) {
		var application struct {
			Spec struct {
				Source      argoSource   `json:"source"`
				Sources     []argoSource `json:"sources"`
				Destination struct {
					Namespace string `json:"namespace"`
				} `json:"destination"`
			} `json:"spec"`
		}
		err := object.Decode(&application)
		spec := application.Spec
		add := func(field string, source argoSource) {
			if source.Path == "." && strings.HasPrefix(source.RepoURL, "oci://") {
				source.Chart = source.RepoURL
			}
			if source.Chart != "" || source.Helm != nil {
				r := &release{from: object.String(), name: object.Name, namespace: cmp.Or(spec.Destination.Namespace, in.Namespace), errs: []error{err}}
				r.readArgoSource(files, object, field+".helm.", source)
				all = append(all, r)
			}
		}
		for i, source := range spec.Sources {
			add(fmt.Sprintf("spec.sources[%d]", i), source)
		}
		if len(spec.Sources) == 0 {
			add("spec.source", spec.Source)
		}
	}
	return all
}

func (r *release) readArgoSource(files *valuesFiles, object *manifest.Object, at string, source argoSource) {
	helm := cmp.Or(source.Helm, &argoHelm{})
	r.name = cmp.Or(helm.ReleaseName, r.name)
	r.namespace = cmp.Or(helm.Namespace, r.namespace)
	r.chart = cmp.Or(source.Chart, source.Path)
	if source.Chart != "" {
		r.version = fmt.Sprint(source.TargetRevision)
	} else if own := path.Join(source.Path, "values.yaml"); files.claim(r, func(file string) bool { return strings.HasSuffix("/"+file, "/"+own) }) == nil {
		r.note(at+"valueFiles", "the chart is in Git, and its own %s is not in the input; if that sets anything, add it with -f", own)
	}
	for _, file := range helm.ValueFiles {
		if _, inRepository, _ := strings.Cut(file, "/"); strings.HasPrefix(file, "$") {
			file = inRepository // It starts with the name of another source.
		} else {
			file = path.Join(source.Path, file)
		}
		r.mergeFile(files, at+"valueFiles", file)
	}
	// Argo CD does not merge the two.
	if len(helm.ValuesObject) > 0 && string(helm.ValuesObject) != "null" {
		r.merge(object, at+"valuesObject", helm.ValuesObject)
	} else {
		r.merge(object, at+"values", []byte(textOf(helm.Values)))
	}
	for i, parameter := range helm.Parameters {
		r.set(object, fmt.Sprintf("%sparameters[%d].name", at, i), parameter.Name, typedValue(textOf(parameter.Value), parameter.ForceString))
	}
	for _, parameter := range helm.FileParameters {
		r.notCarried(at+"fileParameters", "%s comes from the file %s, which is not read; put it into the values, and run this again", parameter.Name, parameter.Path)
	}
}

// textOf returns a JSON string's text, and any other value as it is written.
func textOf(raw json.RawMessage) (text string) {
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}
