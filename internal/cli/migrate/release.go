package migrate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

const (
	chartName = "ingress-nginx"
	// maxNesting is how deep in an umbrella chart's values the chart is looked for.
	maxNesting = 5
)

// release is a Helm release with its values merged, whichever tool installs it.
type release struct {
	remarks

	from string
	// name and namespace are empty if the input does not give them.
	name, namespace string
	chart, version  string
	values          map[string]any
	origins         []origin
	// errs count only if the release turns out to be ingress-nginx's.
	errs []error
}

// origin is where some of a release's values are written.
type origin struct {
	object *manifest.Object
	field  string
	values map[string]any
}

// releases finds the releases of ingress-nginx's chart, and passes over those of others.
func releases(in Input) ([]*release, error) {
	files := &valuesFiles{documents: in.Values, claimed: map[*manifest.Object]bool{}}
	var all, ours []*release
	for _, read := range []func(Input, *valuesFiles) []*release{fluxReleases, argoReleases, rancherReleases} {
		all = append(all, read(in, files)...)
	}
	for _, r := range all {
		parts := r.parts()
		if err := errors.Join(r.errs...); err != nil && (len(parts) > 0 || isChart(r.chart)) {
			return nil, err
		}
		ours = append(ours, parts...)
	}
	return append(ours, files.releases(in, len(ours) == 0)...), nil
}

// parts returns the release itself, or those of its subcharts that are ingress-nginx.
func (r *release) parts() []*release {
	if r.values["controller"] == nil || !isChart(r.chart) {
		if paths := nested(r.values, nil, false); len(paths) > 0 {
			return r.subcharts(paths)
		}
	}
	// A chart that is named in another way may be a copy, unless it is another controller's, some of which have like values.
	if !isChart(r.chart) && (!hasOwnKeys(r.values) || otherController.MatchString(r.chart)) {
		return nil
	}
	part := *r
	part.chart = chartName
	if strings.Contains(r.chart, rke2Chart) {
		part.chart = rke2Chart
	} else if !isChart(r.chart) {
		part.version = ""
	}
	return []*release{&part}
}

func (r *release) subcharts(paths [][]string) (parts []*release) {
	for _, keys := range paths {
		part := *r
		part.remarks = remarks{slices.Clone(r.NotCarried), slices.Clone(r.Notes)}
		part.values, part.origins, part.version = below(r.values, keys), nil, ""
		for _, o := range r.origins {
			part.origins = append(part.origins, origin{o.object, join(o.field, keys...), below(o.values, keys)})
		}
		// Helm renames a subchart to its alias, which then is in the names of its objects.
		part.chart = keys[len(keys)-1]
		if part.chart == "values" || len(validation.IsDNS1035Label(part.chart)) > 0 {
			part.chart = chartName
		}
		part.from += ", under " + join("", keys...)
		if part.values["enabled"] != false {
			parts = append(parts, &part)
		}
	}
	return parts
}

func below(values map[string]any, keys []string) map[string]any {
	for _, key := range keys {
		values, _ = values[key].(map[string]any)
	}
	return values
}

func join(field string, keys ...string) string {
	return strings.TrimPrefix(field+"."+strings.Join(keys, "."), ".")
}

// decodeValues keeps numbers as they are written.
func decodeValues(data []byte) (values map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&values)
	return values, err
}

// merge puts the values in an object's field, which are YAML or JSON, over those so far.
func (r *release) merge(object *manifest.Object, field string, text []byte) {
	data, err := text, error(nil)
	if !json.Valid(text) {
		data, err = yaml.YAMLToJSON(text)
	}
	var values map[string]any
	if err == nil {
		values, err = decodeValues(data)
	}
	switch {
	case err == nil:
		if r.values == nil {
			r.values = map[string]any{}
		}
		overlay(r.values, values)
		r.origins = append(r.origins, origin{object, field, values})
	case placeholder.Match(text):
		r.notCarried(field, "it is a template and not valid YAML until it is rendered, so the fleet has none of these values; %s", fillIn)
	case data == nil:
		r.errs = append(r.errs, object.Faultf(field, "is not valid YAML (%s); correct it", strings.TrimPrefix(err.Error(), "yaml: ")))
	default:
		r.errs = append(r.errs, object.Faultf(field, "must be a mapping of Helm values; write it as a values file is written"))
	}
}

// writtenNamespace is empty for an object that leaves its namespace to Kustomize or to kubectl, unless the user has named one.
func writtenNamespace(in Input, object *manifest.Object) string {
	var written struct{ Metadata struct{ Namespace string } }
	_ = object.Decode(&written) // Its header has been read.
	return cmp.Or(written.Metadata.Namespace, in.Namespace)
}
