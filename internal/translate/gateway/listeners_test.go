package gateway_test

import (
	"fmt"
	"testing"

	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/object"
)

const secure = "{name: x, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: tls}]}}"

func TestABrokenListenerSaysWhyAndLeavesTheOthers(t *testing.T) {
	for _, c := range []struct{ listeners, more, want, text string }{
		{"{name: x, port: 1, protocol: SCTP}", "", "x/Accepted=False UnsupportedProtocol", "spec.listeners[1].protocol"},
		{"{name: x, port: 81, protocol: HTTP, hostname: A_b}", "", "x/Accepted=False UnsupportedValue", "spec.listeners[1].hostname"},
		{"{name: x, port: 81, protocol: HTTP}, {name: z, port: 81, protocol: HTTP}", "", "x/Conflicted=True HostnameConflict", "the listener z"},
		{"{name: z, port: 81, protocol: TCP}, {name: x, port: 81, protocol: HTTP}", "", "x/Conflicted=True ProtocolConflict", "the listener z"},
		{"{name: z, port: 8080, protocol: HTTP}, {name: x, port: 29080, protocol: HTTP}", "", "x/Accepted=False PortUnavailable", "choose another port"},
		{"{name: x, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: absent}]}}", "", "x/Programmed=False Invalid", `"a/absent" does not exist`},
		{"{name: x, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: tls, namespace: b}]}}", "", "x/ResolvedRefs=False RefNotPermitted", "ReferenceGrant"},
		{"{name: x, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: tls}], options: {example.com/mutual: x}}}", "", "x/Accepted=False UnsupportedValue", "example.com/mutual"},
		{secure, `tls: {frontend: {default: {validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}}}},`, "x/Accepted=False NoValidCACertificate", `"a/ca" does not exist`},
	} {
		f := ownFleet(t)
		edge := f.listeners(plainHTTP+", "+c.listeners, c.more)
		f.route("a/shop", 1, under("/"))
		f.translate().wantConditions(edge, c.text, c.want, "http/Programmed=True Programmed", "Programmed=True Programmed")
		f.wantTaker("80 shop.test", "/", "shop")
	}
}

func TestAGatewayWithAnUnknownFieldOpensNoPort(t *testing.T) {
	f := ownFleet(t)
	edge := f.listeners("{name: http, port: 80, protocol: HTTP, filters: {requests: [{type: ExternalAuth}]}}", "")
	shop := f.route("a/shop", 1, under("/"))
	f.translate().wantConditions(edge, "spec.listeners[0].filters", "Accepted=False Invalid", "Programmed=False Invalid")
	f.wantConditions(shop, "is not accepted", "Accepted=False NoMatchingParent")
	f.wantTaker("80 shop.test", "/", "nobody")
	if got := fmt.Sprint(f.driver.Ports()); got != "[{80 TCP}]" {
		t.Errorf("the Service would have the ports %s, and should keep its own", got)
	}
}

func TestListenerSetsComeAfterTheirGateway(t *testing.T) {
	f := ownFleet(t)
	edge := f.listeners(plainHTTP, "allowedListeners: {namespaces: {from: Same}},")
	set := func(key string, day int, listener string) object.Ref {
		return f.SetObject(object.ListenerSet, key, day, "{parentRef: {name: edge, namespace: a}, listeners: [{name: x, protocol: HTTP, "+listener+"}]}")
	}
	younger, older, foreign := set("a/a", 3, "port: 81"), set("a/z", 2, "port: 81"), set("b/b", 1, "port: 82")
	mixed := f.SetObject(object.ListenerSet, "a/m", 4, "{parentRef: {name: edge}, listeners: [{name: x, port: 80, protocol: TCP}, {name: z, port: 80, protocol: HTTP, hostname: z.test}]}")
	f.translate().wantConditions(mixed, "Gateway a/edge", "x/Conflicted=True ProtocolConflict", "z/Programmed=True Programmed")
	f.wantConditions(older, "", "Accepted=True Accepted", "x/Programmed=True Programmed")
	f.wantConditions(younger, "ListenerSet a/z", "Accepted=False ListenersNotValid", "x/Conflicted=True HostnameConflict")
	f.wantConditions(foreign, "allowedListeners", "Accepted=False NotAllowed")
	if got := fmt.Sprint(f.driver.Status(edge).ListenerSets, f.driver.Ports()); got != "2 [{80 TCP} {81 TCP}]" {
		t.Errorf("the sets and ports are %s", got)
	}
}

func TestKeyVaultComesBeforeCertificateRefs(t *testing.T) {
	f := ownFleet(t)
	f.listeners("{name: x, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: tls}], options: {"+certificate.KeyVaultAnnotation+": 'https://v/c'}}}", "")
	fetched := "a/" + certificate.ListenerKeyVaultName(object.Gateway, "edge", "x")
	for _, want := range []string{"a/tls", fetched} {
		if got := f.translate().host("443 _").TLS.Certificate; got != want || len(f.driver.KeyVaultListeners()) != 1 {
			t.Errorf("the certificate is %s, want %s; %v are fetched", got, want, f.driver.KeyVaultListeners())
		}
		f.SetCertificate(fetched, "shop.test")
	}
}
