package operator_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/translate/certificate"
)

// TestGateways has a cluster of its own, whose CRDs it changes. The operator has the chart's rights.
func TestGateways(t *testing.T) {
	usual := cluster
	cluster = *operatortest.Start(t)
	t.Cleanup(func() { cluster = usual })
	install(t, "fleetNamespaces=*", "keyVault.enabled=true,keyVault.tenantID=tenant,keyVault.clientID=client")
	operator, team := start(t), cluster.Namespace(t)
	newFleet(t, "shared", "gateway: {className: shared, ports: [{port: 53, protocol: UDP}]}")
	awaitCondition(t, "shared", "GatewayClassReady", "False GatewayAPINotInstalled")

	cluster.Install(t, operatortest.OldestGatewayAPI)
	awaitCondition(t, "shared", "GatewayClassReady", "True GatewayClassIsReady")
	gateway := cluster.Apply(t, team, "Gateway", "web", `{gatewayClassName: tidegate, listeners: [{name: http, port: 8080, protocol: HTTP}],
  infrastructure: {labels: {team: a}, annotations: {cost: b}}}`)
	route := cluster.Apply(t, team, "HTTPRoute", "web", "{parentRefs: [{name: web}]}")
	cluster.Expect(t, route, "{.status.parents[*].conditions[*].reason}", "Accepted ResolvedRefs")
	cluster.Expect(t, gateway, operatortest.Programmed, "False AddressNotAssigned")
	resource := settle(t, team+".web")
	name := resource.Status.Deployment.Name

	t.Run("objects", func(t *testing.T) {
		service, pod := get[corev1.Service](t, team, name), get[appsv1.Deployment](t, team, name).Spec.Template
		account := get[corev1.ServiceAccount](t, team, name)
		for _, m := range []interface {
			GetLabels() map[string]string
			GetAnnotations() map[string]string
		}{service, &pod, account} {
			must(t, want("the metadata", []string{m.GetLabels()["gateway.networking.k8s.io/gateway-name"], m.GetLabels()["team"], m.GetAnnotations()["cost"]}, "[web a b]"))
		}
		must(t, want("the ports", []any{len(service.Spec.Ports), service.Spec.Ports[0].Port}, "[1 8080]"))
		must(t, absent[networkingv1.IngressClass](t, "", resource.Name))
		edit(t, service, "status: {loadBalancer: {ingress: [{ip: 192.0.2.7}]}}")
		cluster.Expect(t, gateway, "{.status.addresses[*].value} "+operatortest.Programmed, "192.0.2.7 False Pending")

		newFleet(t, "by-hand", "{namespace: "+team+", gateway: {name: web, ports: [{port: 80}]}}")
		awaitCondition(t, "by-hand", "Progressing", "False InvalidSpec")
		must(t, absent[appsv1.Deployment](t, team, "nginx-by-hand"))
	})

	t.Run("fields that old CRDs lack are not written again and again", func(t *testing.T) {
		operatortest.Eventually(t, func() error {
			operator.takeWrites("")
			edit(t, gateway, fmt.Sprintf("metadata: {labels: {round: r%d}}", time.Now().UnixNano()))
			edit(t, route, fmt.Sprintf("metadata: {labels: {round: r%d}}", time.Now().UnixNano()))
			time.Sleep(1500 * time.Millisecond) // Longer than a round of the leader's polls.
			return want("the writes", operator.takeWrites("gateway.networking.k8s.io"), "[]")
		})
	})

	cluster.Install(t, operatortest.GatewayAPI)
	cluster.Install(t, operatortest.SecretProviderClasses)
	t.Run("newer CRDs", func(t *testing.T) {
		cluster.Expect(t, operatortest.Object("", "GatewayClass", "tidegate"), `{.status.conditions[*].reason} {.status.supportedFeatures[?(@.name=="HTTPRoute")].name}`,
			"Accepted SupportedVersion HTTPRoute")
		edit(t, gateway, "spec: {allowedListeners: {namespaces: {from: Same}}}")
		set := cluster.Apply(t, team, "ListenerSet", "dns", "{parentRef: {name: web}, listeners: [{name: tcp, port: 53, protocol: TCP}, {name: udp, port: 53, protocol: UDP}]}")
		cluster.Apply(t, team, "UDPRoute", "dns", "{parentRefs: [{kind: ListenerSet, name: dns}], rules: [{backendRefs: [{name: dns, port: 53}]}]}")
		cluster.Expect(t, set, "{.status.listeners[*].attachedRoutes} "+operatortest.Accepted, "0 1 True Accepted")
		cluster.Expect(t, gateway, "{.status.attachedListenerSets}", "1")
		await(t, team, name, func(service *corev1.Service) error { return want("the number of ports", len(service.Spec.Ports), 3) })
		must(t, want("the fleet", get[tide](t, "", resource.Name).UID, resource.UID))
	})

	t.Run("key vault", func(t *testing.T) { testListenerKeyVault(t, team) })

	must(t, cluster.Client.Delete(t.Context(), gateway))
	operatortest.Eventually(t, func() error { return absent[tide](t, "", resource.Name) })
	cluster.Expect(t, route, "{.status.parents}", "[]")
}

func testListenerKeyVault(t *testing.T, team string) {
	listeners := func(accounts ...string) string {
		var all []string
		for i, account := range accounts {
			all = append(all, fmt.Sprintf("{name: l%d, port: 443, protocol: HTTPS, hostname: h%d.test, tls: {options: {%skeyvault-uri: '%s', %sservice-account: '%s'}}}",
				i, i, tlsCert, vaultURI, tlsCert, account))
		}
		return "{gatewayClassName: shared, listeners: [" + strings.Join(all, ", ") + "]}"
	}
	holder := func(i int) string { return certificate.ListenerKeyVaultName("Gateway", "vault", fmt.Sprint("l", i)) }
	account := &corev1.ServiceAccount{}
	account.Namespace, account.Name, account.Annotations = team, "reader", map[string]string{"azure.workload.identity/client-id": "own"}
	cluster.Create(t, account)
	gateway := cluster.Apply(t, team, "Gateway", "vault", listeners("reader", "reader", ""))
	for i := range 2 {
		awaitProviderClass(t, team, holder(i), "shop tenant   own")
		edit(t, get[appsv1.Deployment](t, team, holder(i)), "status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}")
	}
	awaitEvent(t, gateway, "KeyVaultFailed")
	must(t, absent[appsv1.Deployment](t, team, holder(2)))
	first := get[appsv1.Deployment](t, team, holder(0))

	failure := &corev1.Event{InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: team, Name: holder(0) + "-5d9c7b6f4-x2x7k"}, Type: corev1.EventTypeWarning, Reason: "FailedMount"}
	failure.Namespace, failure.Name = team, "driver"
	cluster.Create(t, failure)
	awaitEvent(t, gateway, "FailedMount")

	cluster.Apply(t, team, "Gateway", "vault", listeners("reader"))
	operatortest.Eventually(t, func() error {
		return errors.Join(absent[appsv1.Deployment](t, team, holder(1)), want("the first holder", get[appsv1.Deployment](t, team, holder(0)).UID, first.UID))
	})
}
