package inspect

import (
	"io"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/operator/operatortest"
)

const gatewayObjects = `{apiVersion: tidegate.dev/v1alpha1, kind: NginxIngressController, metadata: {name: default.edge},
  spec: {namespace: default, gateway: {name: edge, annotations: {key: hunterOnFleet}}}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge, namespace: default},
  spec: {gatewayClassName: tidegate, infrastructure: {annotations: {key: hunterOnFleet}}, listeners: [{name: web, port: 80, protocol: HTTP}]},
  status: {addresses: [{value: 203.0.113.9}], conditions: [{type: Programmed, status: "True", reason: Programmed, message: "", NOW}],
    listeners: [{name: web, attachedRoutes: 2, supportedKinds: [], conditions: [{type: Conflicted, status: "True", reason: HostnameConflict, message: taken, NOW}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: waiting, namespace: default}, spec: {gatewayClassName: tidegate, listeners: [{name: web, port: 80, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: foreign, namespace: default}, spec: {gatewayClassName: istio, listeners: [{name: web, port: 80, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: shop, namespace: default, annotations: {key: hunterOnRoute}},
  spec: {parentRefs: [{name: edge}, {name: foreign}], rules: [{
    matches: [{headers: [{name: X-Key, type: RegularExpression, value: "hunterInMatch("}], queryParams: [{name: key, value: hunterInQuery}]}],
    filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: Authorization, value: hunterInFilter}]}}],
    backendRefs: [{name: a, port: 80, filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {add: [{name: X-Key, value: hunterOnBackend}]}}]}]}]},
  status: {parents: [
    {parentRef: {name: edge}, controllerName: tidegate.dev/gateway, conditions: [{type: Accepted, status: "False", reason: UnsupportedValue, message: '"hunterInMatch(" is no regex', NOW}]},
    {parentRef: {name: edge}, controllerName: istio.io/foreign, conditions: [{type: Accepted, status: "False", reason: Foreign, message: foreign words, NOW}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: fine, namespace: default}, spec: {parentRefs: [{name: edge}]},
  status: {parents: [{parentRef: {name: edge}, controllerName: tidegate.dev/gateway, conditions: [{type: Accepted, status: "True", reason: Accepted, message: "", NOW}]}]}}`

func TestGatewaysAreShownWithNoCredential(t *testing.T) {
	own := operatortest.Start(t)
	own.Install(t, operatortest.OldestGatewayAPI)
	for document := range strings.SplitSeq(strings.ReplaceAll(gatewayObjects, "NOW", `observedGeneration: 1, lastTransitionTime: "2027-01-01T00:00:00Z"`), "---\n") {
		obj := &unstructured.Unstructured{}
		must(t, yaml.Unmarshal([]byte(document), obj))
		status := obj.Object["status"]
		must(t, own.Client.Create(t.Context(), obj))
		if obj.Object["status"] = status; status != nil {
			must(t, own.Client.Status().Update(t.Context(), obj))
		}
	}
	c, err := New(own.Config, "tidegate-system")
	must(t, err)
	status, err := c.Status(t.Context())
	must(t, err)
	var out strings.Builder
	must(t, status.Print(&out))
	expect(t, out.String(), "hunter", "default.edge: NOT HEALTHY, for Gateway default/edge",
		"Gateway default/edge: programmed, class tidegate, fleet default.edge, address 203.0.113.9", "web       80    HTTP      -         2",
		"! listener web: Conflicted is True (HostnameConflict): taken", "! HTTPRoute default/shop: Accepted is False (UnsupportedValue): [withheld] is no regex",
		"Gateway default/waiting: NOT PROGRAMMED, class tidegate, fleet none")
	expect(t, out.String(), "foreign")
	expect(t, out.String(), "default/fine")

	out.Reset()
	must(t, c.WriteReport(t.Context(), &out, io.Discard, "v1.2.3"))
	expect(t, out.String(), "hunter", "object: HTTPRoute default/shop", "name: Authorization", "is no regex", "fleet: default.edge")
}
