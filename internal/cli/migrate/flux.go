package migrate

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

const fluxGroup = "helm.toolkit.fluxcd.io"

// helmRelease has the fields of Flux 2's resource, and of the Helm Operator's before it.
type helmRelease struct {
	Spec struct {
		ReleaseName     string `json:"releaseName"`
		TargetNamespace string `json:"targetNamespace"`
		Chart           struct {
			Name    string `json:"name"`
			Path    string `json:"path"`
			Version any    `json:"version"`
			Spec    struct {
				Chart       string   `json:"chart"`
				ValuesFile  string   `json:"valuesFile"`
				Version     any      `json:"version"`
				ValuesFiles []string `json:"valuesFiles"`
			} `json:"spec"`
		} `json:"chart"`
		ChartRef struct {
			Kind      string `json:"kind"`
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"chartRef"`
		Values        json.RawMessage   `json:"values"`
		ValuesFrom    []valuesReference `json:"valuesFrom"`
		PostRenderers []json.RawMessage `json:"postRenderers"`
	} `json:"spec"`
}

type valuesReference struct {
	Kind            string `json:"kind"`
	Name            string `json:"name"`
	ValuesKey       string `json:"valuesKey"`
	TargetPath      string `json:"targetPath"`
	Optional        bool   `json:"optional"`
	ConfigMapKeyRef *struct {
		Name string `json:"name"`
		Key  string `json:"key"`
	} `json:"configMapKeyRef"`
	SecretKeyRef *struct {
		Name string `json:"name"`
		Key  string `json:"key"`
	} `json:"secretKeyRef"`
}

func fluxReleases(in Input, files *valuesFiles) (all []*release) {
	for _, group := range []string{fluxGroup, "helm.fluxcd.io", "flux.weave.works"} {
		for _, object := range in.All(schema.GroupKind{Group: group, Kind: "HelmRelease"}) {
			all = append(all, fromFlux(in, files, object))
		}
	}
	return all
}

func fromFlux(in Input, files *valuesFiles, object *manifest.Object) *release {
	var given helmRelease
	r := &release{from: object.String(), errs: []error{object.Decode(&given)}}
	spec := given.Spec
	r.name = cmp.Or(spec.ReleaseName, fluxName(object, spec.TargetNamespace))
	r.namespace = cmp.Or(spec.TargetNamespace, writtenNamespace(in, object))
	// A Kustomize patch names no chart.
	r.chart = cmp.Or(spec.Chart.Spec.Chart, spec.Chart.Name, spec.Chart.Path, spec.ChartRef.Name, object.Name)
	r.version = fmt.Sprint(spec.Chart.Spec.Version)
	if spec.Chart.Version != nil {
		r.version = fmt.Sprint(spec.Chart.Version)
	}
	sourceKind := schema.GroupKind{Group: "source.toolkit.fluxcd.io", Kind: spec.ChartRef.Kind}
	if source := in.Get(manifest.Key{GroupKind: sourceKind, Namespace: cmp.Or(spec.ChartRef.Namespace, object.Namespace), Name: spec.ChartRef.Name}); source != nil {
		var chart struct {
			Spec struct {
				URL     string `json:"url"`
				Chart   string `json:"chart"`
				Version string `json:"version"`
				Ref     struct {
					Tag string `json:"tag"`
				} `json:"ref"`
			} `json:"spec"`
		}
		r.errs = append(r.errs, source.Decode(&chart))
		r.chart = cmp.Or(chart.Spec.URL, chart.Spec.Chart, r.chart)
		r.version = cmp.Or(chart.Spec.Ref.Tag, chart.Spec.Version)
	}
	for _, file := range append(spec.Chart.Spec.ValuesFiles, spec.Chart.Spec.ValuesFile) {
		if file != "" {
			r.mergeFile(files, "spec.chart.spec.valuesFiles", file)
		}
	}

	// A value with a targetPath goes over even the inline ones.
	var targeted []func()
	for i, reference := range spec.ValuesFrom {
		field := fmt.Sprintf("spec.valuesFrom[%d]", i)
		holder, key, text := reference.find(in, object.Namespace)
		switch {
		case holder == nil:
			r.reportMissingValues(files, object, field, reference, key)
			continue
		case reference.TargetPath != "":
			targeted = append(targeted, func() { r.setFromFlux(object, field+".targetPath", reference.TargetPath, text) })
		default:
			r.merge(holder, "data."+key, []byte(text))
		}
		if holder.GroupKind == manifest.Secret {
			r.note(field, "values from the %s may appear in this fleet as plain text; check the output before you commit it", holder)
		}
	}
	r.merge(object, "spec.values", spec.Values)
	for _, set := range targeted {
		set()
	}
	if len(spec.PostRenderers) > 0 {
		r.notCarried("spec.postRenderers", "their patches are not applied here; run this command against the cluster, where they have been applied")
	}
	return r
}

// fluxName is the release's name by default.
func fluxName(object *manifest.Object, targetNamespace string) string {
	name := strings.TrimPrefix(targetNamespace+"-"+object.Name, "-")
	if object.Group != fluxGroup {
		return object.Namespace + "-" + name
	}
	const longest, kept = 53, 40
	if sum := sha256.Sum256([]byte(name)); len(name) > longest {
		return fmt.Sprintf("%s-%x", name[:kept], sum[:6])
	}
	return name
}

// find returns no holder if the input lacks the object or its key, or SOPS has encrypted it.
func (v *valuesReference) find(in Input, namespace string) (holder *manifest.Object, key, text string) {
	if ref := v.ConfigMapKeyRef; ref != nil {
		v.Kind, v.Name, v.ValuesKey = manifest.ConfigMap.Kind, ref.Name, ref.Key
	} else if ref := v.SecretKeyRef; ref != nil {
		v.Kind, v.Name, v.ValuesKey = manifest.Secret.Kind, ref.Name, ref.Key
	}
	key, found := cmp.Or(v.ValuesKey, "values.yaml"), false
	if configMap := in.ConfigMap(namespace, v.Name); configMap != nil && v.Kind == manifest.ConfigMap.Kind {
		text, found = configMap.Data[key]
	} else if secret := in.Secret(namespace, v.Name); secret != nil && v.Kind == manifest.Secret.Kind {
		text, found = string(secret.Data[key]), secret.Data[key] != nil
	}
	if !found || strings.HasPrefix(text, "ENC[") {
		return nil, key, ""
	}
	return in.Get(manifest.Key{GroupKind: schema.GroupKind{Kind: v.Kind}, Namespace: namespace, Name: v.Name}), key, text
}

// reportMissingValues first looks for a values file beside the HelmRelease, since Kustomize often generates the ConfigMap from one.
func (r *release) reportMissingValues(files *valuesFiles, object *manifest.Object, field string, reference valuesReference, key string) {
	var names []string
	if reference.Kind == manifest.ConfigMap.Kind && reference.TargetPath == "" && !slices.ContainsFunc(r.origins, func(o origin) bool { return o.field == "" }) {
		names = files.claim(r, func(file string) bool { return path.Dir(file) == path.Dir(filepath.ToSlash(object.File)) })
	}
	switch {
	case names != nil:
		r.note(field, "the ConfigMap %s is not in the input, so %s is used in its place", reference.Name, strings.Join(names, ", "))
	case reference.Name == "":
		r.notCarried(field, "only a ConfigMap or a Secret is read; put these values into spec.values, and run this again")
	case reference.Optional:
		r.note(field, "the optional %s %s is not in the input with the key %s; add it if it exists", reference.Kind, reference.Name, key)
	default:
		r.notCarried(field, "the %s %s is not in the input with a readable key %s, so its values are missing; add it, and run this again", reference.Kind, reference.Name, key)
	}
}

// setFromFlux sets a value at a targetPath. As in Flux, a value in quotes is a string.
func (r *release) setFromFlux(object *manifest.Object, field, path, text string) {
	text = strings.TrimSpace(text)
	if len(text) > 1 && strings.ContainsAny(text[:1], `"'`) && text[0] == text[len(text)-1] {
		r.set(object, field, path, text[1:len(text)-1])
	} else {
		r.set(object, field, path, typedValue(text, false))
	}
}
