package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

func parsed[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func ofGateway(t *testing.T, class, gateway, own string, ports ...v1alpha1.GatewayPort) (*v1alpha1.NginxIngressController, []fleet.Problem) {
	t.Helper()
	return fleet.OfGateway(parsed[v1alpha1.FleetParameters](t, "spec: {"+class+"}"),
		parsed[gatewayv1.Gateway](t, "{metadata: {namespace: shop, name: web}, spec: {gatewayClassName: tidegate, "+gateway+"}}"),
		parsed[v1alpha1.FleetParameters](t, "{metadata: {name: own}, spec: {"+own+"}}"), ports)
}

func TestGatewayParametersLieOverTheClass(t *testing.T) {
	got, problems := ofGateway(t,
		`image: proxy, scaling: {threshold: steady, forecast: true, maxReplicas: 9}, resources: {requests: {memory: 1Gi}}, allowedInfrastructureKeys: [example.com/*],
  config: {use-gzip: "true", block-cidrs: 10.0.0.0/8}`,
		`addresses: [{type: IPAddress}, {value: 203.0.113.7}], infrastructure: {labels: {team: a}, annotations: {example.com/cost: b}}`,
		`image: proxy, scaling: {minReplicas: 3, forecast: false}, resources: {requests: {cpu: 1}}, service: {sessionAffinity: ClientIP},
  config: {use-gzip: "false", whitelist-source-range: 192.0.2.0/24}, tracing: {endpoint: "otel.shop.svc:4317"}`)
	want := parsed[v1alpha1.NginxIngressControllerSpec](t, `{namespace: shop, controllerNamePrefix: gateway, image: proxy,
  scaling: {threshold: steady, mode: Managed, minReplicas: 3, maxReplicas: 9}, resources: {requests: {cpu: 1, memory: 1Gi}},
  config: {use-gzip: "false", block-cidrs: 10.0.0.0/8, whitelist-source-range: 192.0.2.0/24}, tracing: {endpoint: "otel.shop.svc:4317"},
  service: {sessionAffinity: ClientIP, loadBalancerIP: 203.0.113.7},
  gateway: {name: web, annotations: {example.com/cost: b},
    labels: {team: a, gateway.networking.k8s.io/gateway-name: web, gateway.networking.k8s.io/gateway-class-name: tidegate}}}`)
	if diff := cmp.Diff(*want, got.Spec); diff != "" || problems != nil || !fleet.MadeForGateway(got) {
		t.Errorf("fleet %s has the problems %v, and differs:\n%s", got.Name, problems, diff)
	}
}

func TestAGatewayGainsNoRight(t *testing.T) {
	const lists, internal = `config: {whitelist-source-range: 10.0.0.0/8}`, `loadBalancerAnnotations: {service.beta.kubernetes.io/aws-load-balancer-internal: "true"}`
	for _, c := range []struct{ class, gateway, own, field string }{
		{own: `image: mine`, field: "FleetParameters own: spec.image"},
		{own: `imagePullSecrets: [{name: a}]`, field: "spec.imagePullSecrets"},
		{own: `nodeSelector: {a: b}`, field: "spec.nodeSelector"},
		{own: `tolerations: [{operator: Exists}]`, field: "spec.tolerations"},
		{own: `priorityClassName: high`, field: "spec.priorityClassName"},
		{own: `podTemplate: {spec: {hostPID: true}}`, field: "spec.podTemplate"},
		{own: `hostNetwork: true`, field: "spec.hostNetwork"},
		{own: `hostPorts: {}`, field: "spec.hostPorts"},
		{own: `serviceAccountAnnotations: {a: b}`, field: "spec.serviceAccountAnnotations"},
		{own: `allowedInfrastructureKeys: ["*"]`, field: "spec.allowedInfrastructureKeys"},
		{own: `service: {externalIPs: [192.0.2.1]}`, field: "spec.service.externalIPs"},
		{own: `resources: {limits: {example.com/gpu: 1}}`, field: "spec.resources.limits.example.com/gpu"},
		{own: `defaultSSLCertificate: {secret: {namespace: other, name: a}}`, field: "spec.defaultSSLCertificate"},
		{own: `tracing: {endpoint: "otel.other.svc:4317"}`, field: "spec.tracing"},
		{own: `config: {allow-snippet-annotations: "true"}`, field: "spec.config.allow-snippet-annotations"},
		{own: `config: {http-snippet: "gzip on;"}`, field: "spec.config.http-snippet"},
		{own: `config: {use-forwarded-headers: "true"}`, field: "spec.config.use-forwarded-headers"},
		{own: `config: {proxy-set-headers: other/a}`, field: "spec.config.proxy-set-headers"},
		{own: `config: {gzip-level: high}`, field: "spec.config.gzip-level"},
		{own: `podAnnotations: {sidecar.istio.io/proxyImage: mine}`, field: "spec.podAnnotations.sidecar.istio.io/proxyImage"},
		{class: lists, own: `config: {whitelist-source-range: 0.0.0.0/0}`, field: "spec.config.whitelist-source-range"},
		{class: lists, own: `service: {externalTrafficPolicy: Cluster}`, field: "spec.service.externalTrafficPolicy"},
		{class: lists, own: `loadBalancerAnnotations: {service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip}`, field: "nlb-target-type"},
		{class: `service: {type: ClusterIP}`, gateway: `infrastructure: {annotations: {service.beta.kubernetes.io/aws-load-balancer-type: external}}`, field: "balancer-type"},
		{class: `service: {type: ClusterIP}`, own: `service: {externalTrafficPolicy: Cluster}`, field: "spec.service.externalTrafficPolicy"},
		{class: `service: {type: NodePort}`, own: `service: {allocateLoadBalancerNodePorts: false}`, field: "spec.service.allocateLoadBalancerNodePorts"},
		{class: `config: {limit-rate: "100"}`, own: `config: {limit-rate-after: "1000000"}`, field: "spec.config.limit-rate-after"},
		{class: `config: {hsts-max-age: "600"}`, own: `config: {hsts: "false"}`, field: "spec.config.hsts"},
		{class: `config: {hsts: "true"}`, own: `config: {hsts-max-age: "0"}`, field: "spec.config.hsts-max-age"},
		{class: `config: {large-client-header-buffers: 2 4k}`, own: `config: {client-header-buffer-size: 64k}`, field: "spec.config.client-header-buffer-size"},
		{class: `logFormat: $status`, own: `config: {log-format-upstream: $host}`, field: "spec.config.log-format-upstream"},
		{own: `resources: {limits: {memory: "1e999999999"}}`, field: "spec.resources.limits.memory"},
		{class: `config: {enable-modsecurity: "true"}`, own: `config: {enable-modsecurity: "false"}`, field: "spec.config.enable-modsecurity"},
		{class: `loadBalancerSourceRanges: [10.0.0.0/8]`, own: `loadBalancerSourceRanges: [0.0.0.0/0]`, field: "spec.loadBalancerSourceRanges"},
		{class: `hostSharing: Bound`, own: `hostBindings: [{host: a.example, namespaces: [shop]}]`, field: "spec.hostBindings"},
		{class: internal, own: `service: {type: NodePort}`, field: "spec.service.type"},
		{class: internal, gateway: `infrastructure: {annotations: {service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing}}`, field: "load-balancer-scheme"},
		{gateway: `infrastructure: {annotations: {eks.amazonaws.com/role-arn: a}}`, field: "spec.infrastructure.annotations.eks.amazonaws.com/role-arn"},
		{class: `podLabels: {zone: dmz}`, gateway: `infrastructure: {labels: {zone: trusted}}`, field: "spec.infrastructure.labels.zone"},
		{class: `allowedInfrastructureKeys: ["*"]`, gateway: `infrastructure: {labels: {tidegate.dev/fleet: other}}`, field: "labels.tidegate.dev/fleet"},
	} {
		got, problems := ofGateway(t, c.class, c.gateway, c.own)
		plain, _ := ofGateway(t, c.class, "", "")
		if diff := cmp.Diff(plain, got); diff != "" || len(problems) != 1 || !strings.HasSuffix(problems[0].Field, c.field) {
			t.Errorf("%+v has the problems %v, and gains:\n%s", c, problems, diff)
		}
	}
}

func TestGatewaysHaveDifferentFleets(t *testing.T) {
	long, seen := strings.Repeat("a.b", 84), map[string]bool{}
	for _, gateway := range [][2]string{{"a-b", "c"}, {"a", "b-c"}, {"a", "b.c"}, {"a", long + "c"}, {"a", long + "d"}, {"b", long + "c"}} {
		name := fleet.GatewayFleetName(gateway[0], gateway[1])
		if invalid := append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...); seen[name] || invalid != nil {
			t.Errorf("%v has the fleet %s, which is taken or invalid: %v", gateway, name, invalid)
		}
		seen[name] = true
	}
}

func TestGatewayAddresses(t *testing.T) {
	for addresses, want := range map[string]string{
		`[{type: IPAddress}, {value: "2001:DB8::1"}]`: "[2001:db8::1] <nil>",
		`[{type: Hostname, value: a.example}]`:        `[] spec.addresses[0].type: "Hostname" is not supported`,
		`[{value: 192.0.2.1}, {value: a}]`:            `[192.0.2.1] spec.addresses[1].value: "a" is not an IP address`,
	} {
		if got := fmt.Sprint(fleet.GatewayAddresses(parsed[gatewayv1.Gateway](t, "spec: {addresses: "+addresses+"}"))); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %s, want %s", addresses, got, want)
		}
	}
}

// describePorts lists the ports of a fleet's main Service, its NetworkPolicy and its nodes, and its IngressClasses.
func describePorts(t *testing.T, resource *v1alpha1.NginxIngressController) (text string, pod corev1.PodTemplateSpec) {
	t.Helper()
	objects, err := fleet.Objects(resource, fleet.Installation{Namespace: "system"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range objects {
		switch o := object.(type) {
		case *networkingv1.IngressClass:
			text += "class "
		case *networkingv1.NetworkPolicy:
			for _, p := range o.Spec.Ingress[0].Ports {
				text += fmt.Sprintf("open:%s/%s ", p.Port, *p.Protocol)
			}
		case *corev1.Service:
			for _, p := range o.Spec.Ports {
				if o.Name == fleet.ServiceName(resource) {
					text += fmt.Sprintf("%d/%s>%s ", p.Port, p.Protocol, &p.TargetPort)
				}
			}
		case *appsv1.Deployment:
			pod = o.Spec.Template
			for _, p := range pod.Spec.Containers[0].Ports {
				if p.HostPort != 0 {
					text += fmt.Sprintf("host:%d/%s ", p.HostPort, p.Protocol)
				}
			}
		}
	}
	return strings.TrimSpace(text), pod
}

func TestFleetsHaveTheirListenersPorts(t *testing.T) {
	ports := []v1alpha1.GatewayPort{{Port: 53, Protocol: "TCP"}, {Port: 53, Protocol: "UDP"}, {Port: 443, Protocol: "TCP"}, {Port: 8080, Protocol: "TCP"}}
	own, _ := ofGateway(t, `networkPolicy: {enabled: true}, hostPorts: {}`, "", "", ports...)
	shared := parsed[v1alpha1.NginxIngressController](t, `{metadata: {name: a}, spec: {tcpServices: [{port: 53, service: {namespace: a, name: b, port: 53}}]}}`)
	shared.Spec.Gateway = &v1alpha1.Gateway{ClassName: "a", Ports: ports}
	for resource, want := range map[*v1alpha1.NginxIngressController]string{
		own: "open:8443/TCP open:21053/TCP open:21053/UDP open:29080/TCP 443/TCP>https 53/TCP>21053 53/UDP>21053 8080/TCP>29080 " +
			"host:443/TCP host:53/TCP host:53/UDP host:8080/TCP",
		shared: "class 80/TCP>http 443/TCP>https 53/TCP>21053 53/UDP>21053 8080/TCP>29080",
	} {
		if got, _ := describePorts(t, resource); got != want {
			t.Errorf("%s has\n%s, want\n%s", resource.Name, got, want)
		}
	}
	few, _ := ofGateway(t, "", "", "", ports[0])
	all, _ := ofGateway(t, "", "", "", ports...)
	_, before := describePorts(t, few)
	if _, after := describePorts(t, all); !cmp.Equal(before, after) {
		t.Errorf("a new port restarts the pods:\n%s", cmp.Diff(before, after))
	}
}

func TestAGatewaysIPTargetsAreProbedAtTheAgent(t *testing.T) {
	const aws = "service.beta.kubernetes.io/aws-load-balancer-"
	for protocol, want := range map[corev1.Protocol]string{"TCP": "", "UDP": "10254"} {
		resource, _ := ofGateway(t, "", "infrastructure: {annotations: {"+aws+"nlb-target-type: ip}}", "", v1alpha1.GatewayPort{Port: 53, Protocol: protocol})
		service := fleet.Service(resource, fleet.Installation{}, resource.Spec.Services()[0], nil)
		if got, wait := service.Annotations[aws+"healthcheck-port"], fleet.TimingOf(resource, "").Wait.Seconds(); got != want || wait != 190 {
			t.Errorf("%s is probed on port %q, want %q; a pod waits %v s", protocol, got, want, wait)
		}
	}
}
