// Package v1alpha1 defines the resources NginxIngressController and FleetParameters, and the values that their absent fields stand for.
//
// +groupName=tidegate.dev
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
package v1alpha1

import (
	_ "embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate controller-gen object crd:allowDangerousTypes=true paths=. output:crd:dir=.
//go:generate cp tidegate.dev_nginxingresscontrollers.yaml ../../charts/tidegate/files/crd.yaml
//go:generate cp tidegate.dev_fleetparameters.yaml ../../charts/tidegate/files/crd-parameters.yaml

// Kind is the resource's kind.
const Kind = "NginxIngressController"

// ParametersKind is that of FleetParameters.
const ParametersKind = "FleetParameters"

// GroupVersion is the resource's API group and version.
var GroupVersion = schema.GroupVersion{Group: "tidegate.dev", Version: "v1alpha1"}

// CRD is the CustomResourceDefinition that is generated from this package, as YAML.
//
//go:embed tidegate.dev_nginxingresscontrollers.yaml
var CRD []byte

// ParametersCRD is that of FleetParameters.
//
//go:embed tidegate.dev_fleetparameters.yaml
var ParametersCRD []byte

// AddToScheme registers the resources and their lists.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &NginxIngressController{}, &NginxIngressControllerList{}, &FleetParameters{}, &FleetParametersList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
