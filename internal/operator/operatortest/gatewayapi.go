package operatortest

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
)

// Templates for Expect, which print a condition's status and reason.
const (
	Accepted   = `{.status.conditions[?(@.type=="Accepted")]['status','reason']}`
	Programmed = `{.status.conditions[?(@.type=="Programmed")]['status','reason']}`
)

// Object names an object of Gateway API or of Tidegate.
func Object(namespace, kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(v1alpha1.GroupVersion.String())
	if gatewayapi.KindNamed(kind) != nil {
		object.SetAPIVersion(gatewayapi.Group + "/v1")
	}
	object.SetKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// Apply makes such an object or changes it, so that it has the spec, which is YAML.
func (c *Cluster) Apply(t testing.TB, namespace, kind, name, spec string) *unstructured.Unstructured {
	t.Helper()
	object := Object(namespace, kind, name)
	var content map[string]any
	if err := yaml.Unmarshal([]byte(spec), &content); err != nil {
		t.Fatal(err)
	}
	object.Object["spec"] = content
	if err := c.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership); err != nil {
		t.Fatal(err)
	}
	return object
}

// Expect rereads an object until a template of kubectl's JSONPath prints as want.
func (c *Cluster) Expect(t testing.TB, object *unstructured.Unstructured, template, want string) {
	t.Helper()
	Eventually(t, func() error {
		var got strings.Builder
		path := jsonpath.New("").AllowMissingKeys(true)
		err := c.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object)
		if err == nil {
			err = path.Parse(template)
		}
		if err == nil {
			err = path.Execute(&got, object.Object)
		}
		if err == nil && got.String() != want {
			err = fmt.Errorf("%s of %s %s is %q, want %q; its status is %v", template, object.GetKind(), object.GetName(), &got, want, object.Object["status"])
		}
		return err
	})
}
