package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

const shopRoute = `apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: shop
spec:
  parentRefs: [{name: edge}]
  rules:
  - backendRefs: [{name: web, port: 80}]
`

func TestReadsEveryKindOfGatewayAPIInEveryVersion(t *testing.T) {
	for _, kind := range gatewayapi.Kinds {
		for _, version := range kind.Versions {
			set, warnings, err := read(fmt.Sprintf("{apiVersion: %s/%s, kind: %sList, items: [{metadata: {name: a}}]}", gatewayapi.Group, version, kind.Name))
			if err != nil || warnings != nil {
				t.Fatal(kind.Name, version, warnings, err)
			}
			set.Place("shop")
			ref := object.Ref{Kind: kind.Name, Namespace: "shop", Name: "a"}
			if kind.Name == object.GatewayClass {
				ref.Namespace = ""
			}
			if got := set.GatewayObject(ref); got == nil || got.Ref() != ref || got.Unread != "" || len(set.GatewayObjects(kind.Name, ref.Namespace)) != 1 {
				t.Errorf("%s in %s: got %+v", kind.Name, version, got)
			}
		}
	}
}

func TestMistakesInARoute(t *testing.T) {
	for _, c := range []struct{ from, to, unread, warning, err string }{
		{from: "backendRefs", to: "backendRef", unread: "spec.rules[0].backendRef"},
		{from: "port: 80", to: `port: "80"`, unread: "port", warning: ":8: HTTPRoute default/shop: spec.rules.backendRefs.port: this value reads as text, where a whole number is needed; write it without quotes"},
		{from: "  rules:\n  -", to: "rules:\n  -", unread: "rules"},
		{from: "  name: shop", to: "  name: shop\n  annotation: {a: b}", unread: "metadata.annotation"},
		{from: "spec:", to: "status: {newer: 1}\nspec:"},
		{from: "HTTPRoute", to: "HttpRoute", err: `:2: HttpRoute default/shop: kind: kinds are case-sensitive; write "HTTPRoute"`},
		{from: "HTTPRoute", to: "HTTPRoutes", warning: "does not know the kind HTTPRoutes"},
		{from: "/v1", to: "/v1alpha1", warning: "write gateway.networking.k8s.io/v1"},
		{from: "gateway.networking", to: "networking", err: "write gateway.networking.k8s.io/v1"},
		{from: "  name: shop", to: "  name: shop\n  annotations: {a: true}", err: ":5: HTTPRoute default/shop: metadata.annotations[a]: this value reads as a boolean"},
		{from: "name: shop", to: "name: Shop", err: ":4: HTTPRoute default/Shop: metadata.name: is not a valid name"},
		{from: "name: web", to: `name: "{{ .Values.name }}"`, err: ":8: "},
	} {
		set, warnings, err := read(strings.Replace(shopRoute, c.from, c.to, 1))
		if !strings.Contains(fmt.Sprint(err), c.err) || (err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(warnings), c.warning) || (warnings == nil) != (c.warning == "") {
			t.Errorf("%q: error %v, warnings %v", c.to, err, warnings)
		} else if err == nil {
			routes := set.GatewayObjects(object.HTTPRoute, "")
			if (routes == nil) != (c.warning != "" && c.unread == "") || routes != nil && (!strings.HasSuffix(routes[0].Unread, c.unread) || (routes[0].Unread == "") != (c.unread == "")) {
				t.Errorf("%q: got %+v", c.to, routes)
			}
		}
	}
}

func TestOtherProjectsGatewaysAreLeftAlone(t *testing.T) {
	set, warnings, err := read("{apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: a}, spec: {servers: []}}")
	if err != nil || warnings != nil || set.GatewayObjects(object.Gateway, "") != nil {
		t.Error(warnings, err)
	}
}
