package compat

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/cli/convert"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/test/programs"
)

// TestConvertedObjectsAreValid puts what is written for each case through the API server's checks, with the real CRDs.
func TestConvertedObjectsAreValid(t *testing.T) {
	t.Parallel()
	releases := map[bool]map[string]func(*unstructured.Unstructured) field.ErrorList{false: validators(t), true: validators(t, "1.2.1")}
	all := casesWithIngresses(t)
	t.Logf("%d cases have Ingresses", len(all))
	for _, c := range all {
		folder := t.TempDir()
		keys, err := c.Issue()
		must(t, err)
		must(t, c.WriteManifests(folder, keys))
		set, _, err := manifest.Read([]string{folder}, nil)
		must(t, err)
		for old, validate := range releases {
			result, err := convert.Run(preview.Input{Set: set, Class: "nginx"}, convert.Options{OldCRDs: old})
			must(t, err)
			if strings.Contains(result.Remarks(), "as soon as the routes are applied") {
				t.Errorf("%s: the routes change a response beside the Ingresses:\n%s", c.Name, result.Remarks())
			}
			var text bytes.Buffer
			must(t, result.WriteYAML(&text))
			for i, document := range strings.Split("\n"+text.String(), "\n---\n")[1:] {
				data, err := yaml.YAMLToJSONStrict([]byte(document + "\n"))
				must(t, err)
				var obj unstructured.Unstructured
				must(t, obj.UnmarshalJSON(data))
				meant, err := json.Marshal(result.Objects[i])
				must(t, err)
				if meant, _ = yaml.YAMLToJSON(meant); !bytes.Equal(meant, data) {
					t.Errorf("%s: kubectl would read %s as %s", c.Name, meant, data)
				}
				if errs := validate[obj.GetAPIVersion()+" "+obj.GetKind()](&obj); len(errs) > 0 {
					t.Errorf("%s, with old CRDs %v: %v\n%s", c.Name, old, errs.ToAggregate(), document)
				}
			}
		}
	}
}

// validators are those of a release's standard channel, by apiVersion and kind.
func validators(t *testing.T, release ...string) map[string]func(*unstructured.Unstructured) field.ErrorList {
	t.Helper()
	folder, err := exec.CommandContext(t.Context(), programs.Checkout("hack", "gateway-crds"), release...).Output()
	must(t, err)
	all := map[string]func(*unstructured.Unstructured) field.ErrorList{}
	for _, resource := range []string{"gateways", "httproutes", "referencegrants"} {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(folder)), "gateway.networking.k8s.io_"+resource+".yaml"))
		must(t, err)
		var crd apiextensionsv1.CustomResourceDefinition
		must(t, yaml.Unmarshal(text, &crd))
		for _, version := range crd.Spec.Versions {
			if version.Served {
				all[crd.Spec.Group+"/"+version.Name+" "+crd.Spec.Names.Kind] = validator(t, version.Schema.OpenAPIV3Schema)
			}
		}
	}
	return all
}

func validator(t *testing.T, given *apiextensionsv1.JSONSchemaProps) func(*unstructured.Unstructured) field.ErrorList {
	t.Helper()
	var properties apiextensions.JSONSchemaProps
	must(t, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(given, &properties, nil))
	structure, err := schema.NewStructural(&properties)
	must(t, err)
	openAPI, _, err := validation.NewSchemaValidator(&properties)
	must(t, err)
	rules := cel.NewValidator(structure, true, celconfig.PerCallLimit)
	return func(obj *unstructured.Unstructured) field.ErrorList {
		meta := &metav1.ObjectMeta{Name: obj.GetName(), Namespace: obj.GetNamespace(), Annotations: obj.GetAnnotations()}
		errs := metavalidation.ValidateObjectMeta(meta, true, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
		for _, unknown := range pruning.PruneWithOptions(obj.Object, structure, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
			errs = append(errs, field.Forbidden(field.NewPath(unknown), "unknown field"))
		}
		defaulting.Default(obj.Object, structure)
		errs = append(errs, validation.ValidateCustomResource(nil, obj.Object, openAPI)...)
		errs = append(errs, listtype.ValidateListSetsAndMaps(nil, structure, obj.Object)...)
		broken, _ := rules.Validate(t.Context(), nil, structure, obj.Object, nil, celconfig.RuntimeCELCostBudget)
		return append(errs, broken...)
	}
}
