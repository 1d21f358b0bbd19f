package cache

import (
	"context"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/gateway-api/pkg/consts"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

var definitionKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// optionalKind is one whose CRD a cluster may lack, or have in any version.
type optionalKind struct {
	gatewayapi.Kind
	group string
}

var optionalKinds = func() []optionalKind {
	kinds := []optionalKind{{gatewayapi.Kind{
		Name: v1alpha1.ParametersKind, Resource: "fleetparameters", Versions: []string{v1alpha1.GroupVersion.Version},
		New: func() gatewayapi.Typed { return &v1alpha1.FleetParameters{} },
	}, v1alpha1.GroupVersion.Group}}
	for _, kind := range gatewayapi.Kinds {
		kinds = append(kinds, optionalKind{kind, gatewayapi.Group})
	}
	return kinds
}()

func (k optionalKind) crdName() string { return k.Resource + "." + k.group }

// Definition is what a cluster's CRD says of a kind.
type Definition struct {
	// GroupVersionKind has no version if the CRD serves none that Tidegate reads.
	schema.GroupVersionKind
	// Bundle is the release of Gateway API that it comes from, if it says.
	Bundle string
	// StatusFields are those that the API server keeps. Older CRDs lack some.
	StatusFields []string

	// otherVersion is one that the CRD serves and Tidegate cannot decode. It is set only if Version is empty.
	otherVersion string

	uid             types.UID
	generation      int64
	resourceVersion string
}

// define returns nil for a kind that has no established CRD, and so no objects. It returns known if that is current.
func (c *Cache) define(ctx context.Context, kind optionalKind, known *Definition) (*Definition, error) {
	listed := get[metav1.PartialObjectMetadata](c.definitions, "", kind.crdName())
	if listed == nil {
		return nil, nil
	}
	if known != nil && known.resourceVersion == listed.ResourceVersion {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	content, crd := &unstructured.Unstructured{}, &apiextensionsv1.CustomResourceDefinition{}
	content.SetGroupVersionKind(definitionKind)
	if err := c.client.Get(ctx, client.ObjectKey{Name: kind.crdName()}, content); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, crd); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(crd.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
		return c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue
	}) {
		return nil, nil
	}
	d := &Definition{
		GroupVersionKind: schema.GroupVersionKind{Group: kind.group, Kind: kind.Name}, Bundle: crd.Annotations[consts.BundleVersionAnnotation],
		uid: crd.UID, generation: crd.Generation, resourceVersion: crd.ResourceVersion,
	}
	for _, name := range kind.Versions {
		for _, version := range crd.Spec.Versions {
			if version.Name == name && version.Served {
				d.Version = name
				d.StatusFields = slices.Sorted(maps.Keys(version.Schema.OpenAPIV3Schema.Properties["status"].Properties))
				return d, nil
			}
		}
	}
	for _, version := range crd.Spec.Versions {
		if version.Served {
			d.otherVersion = version.Name
		}
	}
	return d, nil
}

// watchedVersion is empty if the kind is not watched. BackendTLSPolicies are watched even in a version that cannot be
// decoded, to learn which namespaces have one.
func (d *Definition) watchedVersion() string {
	if d.Version == "" && d.Kind == object.BackendTLSPolicy {
		return d.otherVersion
	}
	return d.Version
}
