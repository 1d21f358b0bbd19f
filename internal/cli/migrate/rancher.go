package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

const (
	rke2Chart = "rke2-ingress-nginx"
	// rke2Defaults are where that chart's differ from ingress-nginx's.
	rke2Defaults = `{"controller": {"kind": "DaemonSet", "hostPort": {"enabled": true}, "service": {"enabled": false},
		"publishService": {"enabled": false}, "watchIngressWithoutClass": true}}`
)

// The resources of the Helm controller in RKE2 and K3s. A HelmChartConfig has more values for the HelmChart of its name.
var (
	helmChart       = schema.GroupKind{Group: "helm.cattle.io", Kind: "HelmChart"}
	helmChartConfig = schema.GroupKind{Group: "helm.cattle.io", Kind: "HelmChartConfig"}
)

func rancherReleases(in Input, _ *valuesFiles) (all []*release) {
	for _, object := range slices.Concat(in.All(helmChart), in.All(helmChartConfig)) {
		chart := in.Get(manifest.Key{GroupKind: helmChart, Namespace: object.Namespace, Name: object.Name})
		config := in.Get(manifest.Key{GroupKind: helmChartConfig, Namespace: object.Namespace, Name: object.Name})
		if object == cmp.Or(chart, config) {
			all = append(all, fromRancher(in, slices.DeleteFunc([]*manifest.Object{chart, config}, func(o *manifest.Object) bool { return o == nil })))
		}
	}
	return all
}

func fromRancher(in Input, objects []*manifest.Object) *release {
	first := objects[0]
	r := &release{from: first.String(), name: first.Name, namespace: writtenNamespace(in, first), chart: first.Name}
	set := map[string]json.RawMessage{}
	for _, object := range objects {
		var given struct {
			Spec struct {
				Chart           string                     `json:"chart"`
				TargetNamespace string                     `json:"targetNamespace"`
				ValuesContent   string                     `json:"valuesContent"`
				Version         any                        `json:"version"`
				Values          json.RawMessage            `json:"values"`
				Set             map[string]json.RawMessage `json:"set"`
				ValuesSecrets   []struct {
					Name string `json:"name"`
				} `json:"valuesSecrets"`
			} `json:"spec"`
		}
		r.errs = append(r.errs, object.Decode(&given))
		spec := given.Spec
		if object == first {
			r.chart = cmp.Or(spec.Chart, r.chart)
			r.namespace = cmp.Or(spec.TargetNamespace, r.namespace)
			r.version = fmt.Sprint(spec.Version)
			set = spec.Set
		}
		r.merge(object, "spec.valuesContent", []byte(spec.ValuesContent))
		r.merge(object, "spec.values", spec.Values)
		for _, secret := range spec.ValuesSecrets {
			r.notCarried("spec.valuesSecrets", "the Secret %s is not read; put its values into spec.valuesContent, and run this again", secret.Name)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(set)) {
		r.set(first, "spec.set", path, typedValue(textOf(set[path]), false))
	}
	return r
}
