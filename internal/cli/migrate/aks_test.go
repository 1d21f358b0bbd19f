package migrate_test

import (
	"testing"

	"tidegate.dev/tidegate/internal/cli/migrate"
)

const (
	aksVersion = "approuting.kubernetes.azure.com/v1alpha1"
	zones      = "identity: {serviceAccount: dns}, dnsZoneResourceIDs: [/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/privateDnsZones/a.test]"
)

func dns(kind, spec string) string {
	return "{apiVersion: " + aksVersion + ", kind: " + kind + ", metadata: {name: a, namespace: shop}, spec: {resourceName: zone, " + spec + "}}\n"
}

func TestAKS(t *testing.T) {
	const resource = "{apiVersion: " + aksVersion + ", kind: NginxIngressController, metadata: {name: a}, spec: {}}\n"
	try(t, migrate.Input{Shadow: true, Namespace: "net"}, []example{
		{
			"the running Service counts",
			resource + service("nginx-0", "example.com/added: later", "type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: https, port: 443, targetPort: https}]"),
			[]string{"name: nginx-0", "example.com/added: later", "httpDisabled: true"},
		},
		{
			"Ingresses that AKS makes", resource + service("shop", "kubernetes.azure.com/ingress-host: a.test", "ports: [{port: 80}]"),
			[]string{"AKS generates an Ingress for Service net/shop", "Open Service Mesh: it is used by Service net/shop"},
		},
		{
			"DNS for one namespace, with its owner",
			dns("ExternalDNS", zones+", resourceTypes: [Ingress, gateway], filters: {routeAndIngressLabels: a=b}") +
				"---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: zone-external-dns, namespace: shop}, spec: {template: {spec: {containers: [{args: [--txt-owner-id=x-1]}]}}}}",
			[]string{"#   txtOwnerId: x-1", "policy: sync", "namespaced: true", "name: azure-private-dns", "- gateway-httproute", "--label-filter=a=b", "--gateway-namespace=shop", "!apiVersion"},
		},
	})
}
