package examples_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// What a page takes its reader to have already.
const (
	fleetOfClass = `
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata: {name: %[1]q}
spec:
  ingressClassName: %[1]q
  enableSSLPassthrough: true
  config: {allow-snippet-annotations: "true", annotations-risk-level: Critical}
`
	parentGateway = `
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: %q, namespace: %q}
spec:
  gatewayClassName: tidegate
  listeners: [{name: %q, port: 8000, protocol: %s, allowedRoutes: {namespaces: {from: All}}}]
`
)

var listenerOf = map[string]string{
	"HTTPRoute": "HTTP", "GRPCRoute": "HTTP", "TCPRoute": "TCP", "UDPRoute": "UDP", "TLSRoute": "TLS, tls: {mode: Passthrough}",
}

// checkTranslation runs the translator as `tidegate check` does, and returns the problems that keep the objects from
// working as they are written.
func checkTranslation(t *testing.T, objects []*unstructured.Unstructured) error {
	var text bytes.Buffer
	for _, obj := range slices.Concat(objects, surroundings(t, objects)) {
		fmt.Fprintf(&text, "---\n%s", marshal(t, obj.Object))
	}
	set, warnings, err := manifest.Read([]string{manifest.Stdin}, &text)
	if err != nil {
		return err
	}
	if len(warnings) > 0 {
		return fmt.Errorf("reading it gives warnings: %v", warnings)
	}
	input := preview.Input{Set: set}
	fleets, err := input.Translate()
	if err != nil {
		return err
	}
	problems := input.Strays(func(ref object.Ref) bool {
		return slices.ContainsFunc(fleets, func(fleet *preview.Routes) bool { return fleet.Status(ref) != nil })
	})
	shown := slices.Concat(set.All(manifest.Ingress), set.AllOfGatewayAPI(gatewayKinds()...))
	for _, fleet := range fleets {
		problems = slices.Concat(problems, fleet.FleetProblems(), input.Refusals(fleet.Fleet))
		for _, obj := range shown {
			problems = append(problems, fleet.Problems(obj)...)
		}
	}
	for _, obj := range set.All(manifest.Ingress) {
		if !slices.ContainsFunc(fleets, func(fleet *preview.Routes) bool { return slices.Contains(fleet.Ingresses, obj) }) {
			err = errors.Join(err, fmt.Errorf("no fleet serves %s", obj))
		}
	}
	for _, p := range problem.Sorted(problems) {
		// A misspelt name or a bad value may be ignored just as ingress-nginx ignores it, but no page means to show that.
		if problem.Verdict([]problem.Problem{p}) == problem.Unsupported || p.Cause == problem.UnknownName || p.Cause == problem.InvalidValue {
			err = errors.Join(err, fmt.Errorf("%s: %s", p.Object, p))
		}
	}
	return err
}

func gatewayKinds() (names []string) {
	for _, kind := range gatewayapi.Kinds {
		names = append(names, kind.Name)
	}
	return names
}

// surroundings makes up what the objects need and do not show: a fleet for an Ingress, the main Ingress of a canary,
// and a Gateway for a route. The translator itself takes Services, Secrets and ConfigMaps to be present.
func surroundings(t *testing.T, objects []*unstructured.Unstructured) (added []*unstructured.Unstructured) {
	shows := func(kind string) bool {
		return slices.ContainsFunc(objects, func(obj *unstructured.Unstructured) bool { return obj.GetKind() == kind && !isCanary(obj) })
	}
	add := func(obj *unstructured.Unstructured) {
		if !slices.ContainsFunc(added, func(other *unstructured.Unstructured) bool {
			return other.GetKind() == obj.GetKind() && other.GetNamespace() == obj.GetNamespace() && other.GetName() == obj.GetName()
		}) {
			added = append(added, obj)
		}
	}
	for _, obj := range objects {
		if obj.GetKind() == manifest.Ingress.Kind && !shows(manifest.Fleet.Kind) {
			class, _, _ := unstructured.NestedString(obj.Object, "spec", "ingressClassName")
			add(mustParse(t, fmt.Sprintf(fleetOfClass, cmp.Or(class, "nginx"))))
		}
		if isCanary(obj) && !shows(manifest.Ingress.Kind) {
			main := obj.DeepCopy()
			main.SetName(obj.GetName() + "-main")
			main.SetAnnotations(nil)
			add(main)
		}
		if listener, isRoute := listenerOf[obj.GetKind()]; isRoute && !shows(manifest.Gateway.Kind) {
			parents, _, _ := unstructured.NestedSlice(obj.Object, "spec", "parentRefs")
			for _, parent := range parents {
				field := func(name string) string {
					value, _, _ := unstructured.NestedString(parent.(map[string]any), name)
					return value
				}
				namespace := cmp.Or(field("namespace"), obj.GetNamespace(), "default")
				add(mustParse(t, fmt.Sprintf(parentGateway, field("name"), namespace, cmp.Or(field("sectionName"), "only"), listener)))
			}
		}
	}
	return added
}

func isCanary(obj *unstructured.Unstructured) bool {
	return obj.GetKind() == manifest.Ingress.Kind && strings.EqualFold(obj.GetAnnotations()[v1alpha1.DefaultAnnotationsPrefix+"/canary"], "true")
}
