package takeover_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/takeover"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func resourceOf(t *testing.T, spec string) *v1alpha1.NginxIngressController {
	return &v1alpha1.NginxIngressController{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: *parse[v1alpha1.NginxIngressControllerSpec](t, spec)}
}

func TestAPortKeepsItsMeaning(t *testing.T) {
	const (
		stock    = "ports: [{name: http, containerPort: 80}, {name: https, containerPort: 443}]"
		endsTLS  = "ports: [{name: http, containerPort: 80}, {name: https, containerPort: 80}, {name: tohttps, containerPort: 2443}]"
		redirect = `config: {http-snippet: "server { listen 2443; return 308 https://$host$request_uri; }"}`
		named    = "podTemplate: {spec: {containers: [{name: proxy, ports: [{name: tohttps, containerPort: 2443}]}]}}"
		ssh      = "tcpServices: [{port: 22, service: {name: git, namespace: git, port: 22}}]"
	)
	for _, c := range []struct{ fleet, container, port, want string }{
		{"", stock, "{port: 443, targetPort: https}", "https"},
		{"", stock, "{port: 443, targetPort: 80}", "http"},
		{"", stock, "{port: 80}", "http"},
		{"", stock, "{port: 10254}", "metrics"},
		{"", "args: [--http-port=8080, --https-port, '8443']", "{port: 443, targetPort: 8443}", "https"},
		{"", "ports: [{name: http, containerPort: 9080}]", "{port: 80, targetPort: 9080}", "http"},
		{"", "", "{port: 443, targetPort: https}", "https"},
		{redirect, endsTLS, "{name: https, port: 443, targetPort: https}", "http"},
		{redirect, endsTLS, "{name: http, port: 80, targetPort: tohttps}", "2443"},
		{redirect + ", " + named, endsTLS, "{name: http, port: 80, targetPort: tohttps}", "tohttps"},
		{`config: {server-snippet: "listen 2443;"}`, endsTLS, "{name: https, port: 443, targetPort: tohttps}", "2443"},
		{"", endsTLS, "{name: http, port: 80, targetPort: tohttps}", "serves nothing for the Service's port 80/TCP"},
		{named, endsTLS, "{name: http, port: 80, targetPort: tohttps}", "serves nothing"},
		{"", "", "{name: http, port: 80, targetPort: tohttps}", "serves nothing"},
		{"", "ports: [{name: http, containerPort: 80}, {name: https, containerPort: 2443}]", "{port: 443, targetPort: https}", "serves nothing"},
		{`config: {http-snippet: "server { listen 2443; content_by_lua_block { ngx.exit(200) } }"}`, endsTLS, "{port: 80, targetPort: tohttps}", "serves nothing"},
		{`config: {http-snippet: "server { listen 8080; return 308 https://$host; }"}`, stock, "{port: 80, targetPort: 8080}", "the fleet's pods use that as their http port"},
		{ssh, stock, "{port: 2222, targetPort: 22}", "21022"},
		{ssh + ", podTemplate: {spec: {containers: [{name: proxy, ports: [{name: 22-tcp, containerPort: 21022}]}]}}", stock, "{port: 22}", "22-tcp"},
		{ssh + ", hostNetwork: true", stock, "{port: 22}", "22"},
		{ssh, stock, "{port: 22, protocol: UDP}", "serves nothing"},
	} {
		old := parse[corev1.PodSpec](t, "containers: [{"+c.container+"}]")
		target, err := takeover.Target(resourceOf(t, "{"+c.fleet+"}"), old, *parse[corev1.ServicePort](t, c.port))
		if err == nil && target.String() != c.want || err != nil && (!strings.Contains(c.want, " ") || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: got %s, %v", c, &target, err)
		}
	}
}

func TestDifferences(t *testing.T) {
	const internal = "service.beta.kubernetes.io/azure-load-balancer-internal"
	live := parse[corev1.Service](t, `
metadata:
  name: old
  labels: {helm.sh/chart: ingress-nginx-4.13.0, team: edge}
  annotations: {`+internal+`: "true", meta.helm.sh/release-name: old, example.com/id: "7"}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Cluster
  loadBalancerIP: 10.0.0.7
  loadBalancerSourceRanges: [10.0.0.0/8]
  ports:
    - {name: http, protocol: TCP, port: 80, targetPort: http, nodePort: 30080, appProtocol: http}
    - {name: https, protocol: TCP, port: 443, targetPort: http, nodePort: 30443}`)
	for want, edit := range map[string]func(*v1alpha1.NginxIngressControllerSpec, *v1alpha1.AdditionalService){
		"[]": func(fleet *v1alpha1.NginxIngressControllerSpec, s *v1alpha1.AdditionalService) {
			delete(s.Annotations, "example.com/id") // It stays, as another's.
			fleet.HTTPDisabled, fleet.TCPServices = true, []v1alpha1.StreamService{{Port: 22}}
		},
		`[the annotation ` + internal + ` is "true", and would become ""]`: func(_ *v1alpha1.NginxIngressControllerSpec, s *v1alpha1.AdditionalService) {
			s.Annotations = nil
		},
		`[loadBalancerSourceRanges is "10.0.0.0/8", and would become ""]`: func(_ *v1alpha1.NginxIngressControllerSpec, s *v1alpha1.AdditionalService) {
			s.LoadBalancerSourceRanges = nil
		},
		`[externalTrafficPolicy is "Cluster", and would become "Local"]`: func(_ *v1alpha1.NginxIngressControllerSpec, s *v1alpha1.AdditionalService) {
			s.ExternalTrafficPolicy = ""
		},
		`[the target of port 443/TCP is "http", and would become "https"]`: func(_ *v1alpha1.NginxIngressControllerSpec, s *v1alpha1.AdditionalService) {
			s.Ports = nil
		},
		"[the port 443/TCP would be removed]": func(_ *v1alpha1.NginxIngressControllerSpec, s *v1alpha1.AdditionalService) { s.Ports = s.Ports[:1] },
	} {
		resource := resourceOf(t, "")
		spec := takeover.Describe(resource, live)
		if fmt.Sprint(spec.Labels, len(spec.Annotations)) != "map[team:edge] 2" {
			t.Fatalf("described as %+v", spec)
		}
		edit(&resource.Spec, &spec)
		if got := fmt.Sprint(takeover.Differences(resource, live, fleet.Service(resource, fleet.Installation{}, spec, live))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAPrivatePortStaysPrivate(t *testing.T) {
	resource := resourceOf(t, "{tcpServices: [{port: 22}, {port: 5432}], additionalServices: [{name: internal}]}")
	for ports, want := range map[string]string{
		"[{name: http, port: 80, targetPort: http}, {name: https, port: 443, targetPort: https}, {name: ssh, port: 22, targetPort: 21022}]": "80 443 22",
		"[{name: sql, port: 5432, targetPort: 5432}]": "5432",
	} {
		live := parse[corev1.Service](t, "spec: {type: ClusterIP, ports: "+strings.ReplaceAll(ports, "{", "{protocol: TCP, ")+"}")
		// It goes through JSON, in which an empty list must not turn into the default.
		text, _ := yaml.Marshal(takeover.Describe(resource, live))
		spec := *parse[v1alpha1.AdditionalService](t, string(text))
		var got []string
		for _, port := range fleet.Service(resource, fleet.Installation{}, spec, live).Spec.Ports {
			got = append(got, fmt.Sprint(port.Port))
		}
		spec.StreamPorts = nil
		opened := takeover.Differences(resource, live, fleet.Service(resource, fleet.Installation{}, spec, live))
		if strings.Join(got, " ") != want || len(opened) != 1 {
			t.Errorf("got the ports %s, want %s; with all streams, the differences are %q", got, want, opened)
		}
	}
}

// released is the annotation as the first release wrote it.
const released = `{"fleet":"nginx","shadow":true,"selector":{"app":"old"},"targetPorts":{"443/TCP":"https","80/TCP":9080}}`

func withRecord(text string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{fleet.CutOverAnnotation: text, "tidegate.dev/overlap": text}},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80, Protocol: corev1.ProtocolTCP}}},
	}
}

func TestAReleasedRecordLeadsBack(t *testing.T) {
	service := withRecord(released)
	record, err := takeover.RecordOf(service)
	if err != nil {
		t.Fatal(err)
	}
	spec := record.Restore(service).Spec
	if record.Store(service); spec.Selector["app"] != "old" || spec.Ports[0].TargetPort.IntVal != 9080 || service.Annotations[fleet.CutOverAnnotation] != released {
		t.Errorf("restored to %v, and stored as %v", spec, service.Annotations)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(released)
	f.Add(`{"selector": {"a": "b"}, "final": {"selector": {"c": "d"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		service := withRecord(text)
		takeover.Selector(service)
		if record, err := takeover.RecordOf(service); err == nil {
			if restored := record.Restore(service); len(restored.Spec.Selector) == 0 || restored.Annotations[fleet.CutOverAnnotation] != "" {
				t.Errorf("restored to %v", restored)
			}
		}
	})
}
