// Package admit gives a NginxIngressController or FleetParameters from a file the API server's defaults and verdict, by
// running the CRD through the API server's own code.
package admit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

// Fleet returns the resource as the API server would store it on creation. If the server would reject it, under
// kubectl's strict field validation, the error joins one manifest.Problem for each reason.
func Fleet(o *manifest.Object) (*v1alpha1.NginxIngressController, error) {
	return admit[v1alpha1.NginxIngressController](o, fleetDefinition)
}

// Parameters does the same for FleetParameters.
func Parameters(o *manifest.Object) (*v1alpha1.FleetParameters, error) {
	return admit[v1alpha1.FleetParameters](o, parametersDefinition)
}

func admit[T any, P interface {
	*T
	metav1.ObjectMetaAccessor
}](o *manifest.Object, compiled func() (*definition, error)) (P, error) {
	if o.Version != v1alpha1.GroupVersion.Version {
		return nil, o.Faultf("apiVersion", "there is no version %q; write %s", o.Version, v1alpha1.GroupVersion)
	}
	crd, err := compiled()
	if err != nil {
		return nil, fmt.Errorf("compiling the CRD: %w", err)
	}
	var content map[string]any
	if err := json.Unmarshal(o.JSON, &content); err != nil {
		return nil, o.Faultf("metadata", "%v", err)
	}
	delete(content, "status")
	content["apiVersion"], content["kind"] = v1alpha1.GroupVersion.String(), o.Kind // A list's items may lack them.

	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(content, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, o.Decode(new(T))
	}
	if meta == nil {
		return nil, o.Faultf("metadata.name", "is missing; give it a name")
	}
	meta.Namespace, meta.ManagedFields = o.Namespace, nil // The server drops a cluster-scoped object's namespace.
	unknown = append(unknown, pruning.PruneWithOptions(content, crd.structure, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(content, crd.structure)
	defaulting.Default(content, crd.structure)

	var problems []error
	if o.File != "" { // A cluster's CRD may be newer than this program.
		for _, path := range unknown {
			problems = append(problems, o.Faultf(path, "unknown field; check its spelling and its indentation"))
		}
	}
	invalid := metavalidation.ValidateObjectMeta(meta, o.Namespace != "", metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	for _, reason := range append(invalid, crd.validate(content)...) {
		problems = append(problems, o.Faultf(reason.Field, "%s", explain(reason)))
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	resource := P(new(T))
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, resource); err != nil {
		return nil, o.Faultf("spec", "%v", err)
	}
	*resource.GetObjectMeta().(*metav1.ObjectMeta) = *meta
	return resource, nil
}

// explain gives the server's words, and the fix for the most common problem in YAML.
func explain(reason *field.Error) string {
	found, isType := reason.BadValue.(string)
	if isType && strings.Contains(reason.Detail, "string: ") && slices.Contains([]string{"boolean", "integer", "number"}, found) {
		return reason.ErrorBody() + "; put the value in quotes"
	}
	return reason.ErrorBody()
}

type definition struct {
	structure *schema.Structural
	openAPI   validation.SchemaValidator
	rules     *cel.Validator
}

var (
	fleetDefinition      = sync.OnceValues(func() (*definition, error) { return compile(v1alpha1.CRD) })
	parametersDefinition = sync.OnceValues(func() (*definition, error) { return compile(v1alpha1.ParametersCRD) })
)

func compile(text []byte) (*definition, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return nil, err
	}
	var properties apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &properties, nil)
	if err != nil {
		return nil, err
	}
	structure, err := schema.NewStructural(&properties)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(&properties)
	return &definition{structure, openAPI, cel.NewValidator(structure, true, celconfig.PerCallLimit)}, err
}

func (d *definition) validate(content map[string]any) field.ErrorList {
	errs := validation.ValidateCustomResource(nil, content, d.openAPI)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, d.structure, content)...)
	// As in the server, the rules do not run on an object of the wrong shape.
	blocking := []field.ErrorType{field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid}
	if !slices.ContainsFunc(errs, func(err *field.Error) bool { return slices.Contains(blocking, err.Type) }) {
		broken, _ := d.rules.Validate(context.Background(), nil, d.structure, content, nil, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
	return errs
}
