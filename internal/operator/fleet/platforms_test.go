package fleet_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

const aws = "service.beta.kubernetes.io/aws-load-balancer-"

func parse(t *testing.T, spec string) *v1alpha1.NginxIngressController {
	t.Helper()
	resource := &v1alpha1.NginxIngressController{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "1"}}
	must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(spec, "AWS-", aws)), &resource.Spec))
	return resource
}

func all[T fleet.Object](t *testing.T, resource *v1alpha1.NginxIngressController, services map[string]*corev1.Service) (found []T) {
	t.Helper()
	objects, err := fleet.Objects(resource, fleet.Installation{Namespace: "ns", Image: "proxy"}, services)
	must(t, err)
	for _, object := range objects {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text, _ := json.Marshal(got); string(text) != want {
		t.Errorf("%s:\n got %s\nwant %s", what, text, want)
	}
}

func TestTiming(t *testing.T) {
	for _, c := range []struct{ node, spec, want string }{
		{"azure:///subscriptions/s/vm/0", "", "{15s 7s}"},
		{"gce://project/zone/name", "", "{30s 12s}"},
		{"aws:///eu-west-1a/i-0", "", "{1m10s 25s}"},
		{"kind://docker/kind/control-plane", "", "{30s 12s}"},
		{"", "loadBalancerAnnotations: {AWS-type: external}", "{1m10s 25s}"},
		{"aws:///eu-west-1a/i-0", "cloud: Azure", "{15s 7s}"},
		{"", "additionalServices: [{name: b, annotations: {AWS-nlb-target-type: ip}}]", "{3m10s 3m10s}"},
		{"", "service: {loadBalancerClass: eks.amazonaws.com/nlb}", "{3m10s 3m10s}"},
		{"", `loadBalancerAnnotations: {AWS-healthcheck-interval: "30", AWS-healthcheck-healthy-threshold: "5"}`, "{1m35s 2m35s}"},
		{"azure:///x", `loadBalancerAnnotations: {service.beta.kubernetes.io/azure-load-balancer-health-probe-interval: "15"}`, "{35s 35s}"},
		{"aws:///x", "drain: {balancerWaitSeconds: 5}", "{5s 25s}"},
		{"aws:///x", "drain: {balancerWaitSeconds: 0}", "{0s 0s}"},
		{"aws:///x", "drain: {balancerWaitSeconds: 0, minReadySeconds: 3}", "{0s 3s}"},
	} {
		if got := fmt.Sprint(fleet.TimingOf(parse(t, c.spec), fleet.CloudOfNode(c.node))); got != c.want {
			t.Errorf("%q, %s: got %s, want %s", c.node, c.spec, got, c.want)
		}
	}
}

func TestOnlyANewServiceGetsAWSsQuickChecks(t *testing.T) {
	interval := func(spec string, live *corev1.Service) string {
		return all[*corev1.Service](t, parse(t, spec), map[string]*corev1.Service{"nginx-a": live})[0].Annotations[aws+"healthcheck-interval"]
	}
	made := all[*corev1.Service](t, parse(t, "cloud: AWS"), nil)[0]
	expect(t, "new, again, existing, with a timeout, with an interval, elsewhere", []string{
		interval("cloud: AWS", nil), interval("cloud: AWS", made), interval("cloud: AWS", &corev1.Service{}),
		interval(`{cloud: AWS, loadBalancerAnnotations: {AWS-healthcheck-timeout: "6"}}`, nil),
		interval(`{cloud: AWS, loadBalancerAnnotations: {AWS-healthcheck-interval: "10"}}`, made), interval("", nil),
	}, `["5","5","","","10",""]`)

	attributes := func(spec string) bool {
		return strings.Contains(all[*corev1.Service](t, parse(t, spec), nil)[0].Annotations[aws+"target-group-attributes"], "termination.enabled=false")
	}
	expect(t, "keeping connections: AWS's controller, the older one, own attributes", []bool{
		attributes("loadBalancerAnnotations: {AWS-type: external}"), attributes("loadBalancerAnnotations: {AWS-type: nlb}"),
		attributes("loadBalancerAnnotations: {AWS-type: external, AWS-target-group-attributes: stickiness.enabled=true}"),
	}, "[true,false,false]")
}

func TestIPTargetsAreProbedWhereThePodsListen(t *testing.T) {
	for annotations, want := range map[string]string{
		"":                                "traffic-port true",
		"AWS-healthcheck-protocol: http":  "10254 true",
		"AWS-healthcheck-protocol: HTTPS": "8443 false",
		`AWS-healthcheck-protocol: http, AWS-proxy-protocol: "*"`: "8080 false",
	} {
		resource := parse(t, `loadBalancerAnnotations: {AWS-nlb-target-type: ip, AWS-healthcheck-port: "80", `+annotations+"}")
		_, suitsBoth := fleet.MovedProbes(resource, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: resource.Spec.LoadBalancerAnnotations}})
		if got := fmt.Sprint(all[*corev1.Service](t, resource, nil)[0].Annotations[aws+"healthcheck-port"], " ", suitsBoth); got != want {
			t.Errorf("%s: got %s, want %s", annotations, got, want)
		}
	}
}

func TestAPreviewClaimsNoAddress(t *testing.T) {
	resource := parse(t, `
shadow: true
loadBalancerAnnotations: {external-dns.alpha.kubernetes.io/hostname: shop.example.com, service.beta.kubernetes.io/azure-load-balancer-internal: "true"}
loadBalancerSourceRanges: [10.0.0.0/8]
service: {name: old, loadBalancerIP: 10.1.1.1, externalIPs: [10.2.2.2], nodePorts: {http: 30080}}
additionalServices: [{name: old-internal}]`)
	names := func(services []*corev1.Service) (names []string) {
		for _, service := range services {
			names = append(names, service.Name)
		}
		return names
	}
	services := all[*corev1.Service](t, resource, nil)
	expect(t, "in shadow", names(services), `["nginx-a","nginx-a-metrics"]`)
	spec := services[0].Spec
	expect(t, "the preview", []any{services[0].Annotations, spec.LoadBalancerSourceRanges, spec.LoadBalancerIP, spec.ExternalIPs, spec.Ports[0].NodePort},
		`[{"service.beta.kubernetes.io/azure-load-balancer-internal":"true"},["10.0.0.0/8"],"",null,0]`)

	for _, key := range []string{"load-balancer.hetzner.cloud/name", "kubernetes.io/elb.id", "tailscale.com/hostname", "service.beta.kubernetes.io/oci-load-balancer-internal"} {
		other := resource.DeepCopy()
		other.Spec.LoadBalancerAnnotations[key] = "true"
		preview := all[*corev1.Service](t, other, nil)[0]
		expect(t, key, []any{preview.Spec.Type, preview.Annotations, preview.Spec.LoadBalancerSourceRanges}, `["ClusterIP",null,null]`)
	}

	own := &corev1.Service{ObjectMeta: metav1.ObjectMeta{OwnerReferences: fleet.Owner(resource)}}
	expect(t, "with a Service that is the fleet's already", names(all[*corev1.Service](t, resource, map[string]*corev1.Service{"old": own})), `["old","nginx-a-metrics"]`)
	resource.Status.Takeover = &v1alpha1.TakeoverStatus{Service: "old", Adopted: true}
	expect(t, "adopted", names(all[*corev1.Service](t, resource, nil)), `["old","old-internal","nginx-a-metrics"]`)
}

func TestAPodTemplateWeakensNothingUnasked(t *testing.T) {
	resource := parse(t, `
scaling: {sparePods: 1}
podTemplate:
  metadata: {labels: {tidegate.dev/fleet: other, team: edge}}
  spec:
    nodeSelector: {pool: edge}
    topologySpreadConstraints:
      - {topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}
      - {topologyKey: rack, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway}
    initContainers:
      - {name: tune, image: tune, securityContext: {privileged: true, runAsUser: 0}}
    containers:
      - {name: logs, image: logs, resources: {requests: {cpu: 100m}}}
      - {name: proxy, env: [{name: TZ, value: UTC}], resources: {requests: {cpu: "2"}}}`)
	deployments := all[*appsv1.Deployment](t, resource, nil)
	template, spare := deployments[0].Spec.Template, deployments[1].Spec.Template.Spec
	pod := template.Spec
	expect(t, "the labels", []string{template.Labels[v1alpha1.FleetLabel], template.Labels["team"]}, `["a","edge"]`)
	expect(t, "the pod", []any{pod.AutomountServiceAccountToken, pod.SecurityContext}, `[false,{"runAsNonRoot":true,"seccompProfile":{"type":"RuntimeDefault"}}]`)
	expect(t, "the proxy", []any{pod.Containers[0].Name, pod.Containers[0].SecurityContext},
		`["proxy",{"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true,"allowPrivilegeEscalation":false}]`)
	expect(t, "the sidecar", pod.Containers[1].SecurityContext, `{"capabilities":{"drop":["ALL"]},"allowPrivilegeEscalation":false}`)
	expect(t, "one that asks", pod.InitContainers[0].SecurityContext, `{"privileged":true,"runAsUser":0,"runAsNonRoot":false}`)
	env := pod.Containers[0].Env
	expect(t, "the variables", []any{env[0], env[len(env)-1]}, `[{"name":"TZ","value":"UTC"},{"name":"CPU_REQUEST_MILLI","value":"2000"}]`)
	if slices.ContainsFunc(pod.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.LabelSelector == nil || c.MaxSkew == 0 }) {
		t.Errorf("a constraint is incomplete: %v", pod.TopologySpreadConstraints)
	}
	expect(t, "a spare pod", []any{spare.NodeSelector["pool"], spare.Containers[0].Resources.Requests.Cpu()}, `["edge","2100m"]`)
}

func TestHostPorts(t *testing.T) {
	const streams = "tcpServices: &s [{port: 53, service: {name: dns, namespace: dns, port: 53}}], udpServices: *s"
	for spec, want := range map[string]string{
		"{hostPorts: {}, " + streams + "}":                                                                 "80:8080 443:8443 0:10254 0:10255 0:10256 53:21053 53:21053",
		"{hostPorts: {https: 4443}, httpDisabled: true}":                                                   "0:8080 4443:8443 0:10254 0:10255 0:10256",
		"{hostNetwork: true, " + streams + "}":                                                             "0:80 0:443 0:10254 0:10275 0:10276",
		"{podTemplate: {spec: {hostNetwork: true}}, hostPorts: {http: 8000}}":                              "0:8000 0:443 0:10254 0:10275 0:10276",
		"podTemplate: {spec: {containers: [{name: proxy, ports: [{containerPort: 8080, hostPort: 80}]}]}}": "80:8080 0:8443 0:10254 0:10255 0:10256",
	} {
		resource := parse(t, spec)
		resource.Spec.Workload = v1alpha1.WorkloadDaemonSet
		set := all[*appsv1.DaemonSet](t, resource, nil)[0]
		var ports []string
		for _, port := range set.Spec.Template.Spec.Containers[0].Ports {
			ports = append(ports, fmt.Sprint(port.HostPort, ":", port.ContainerPort))
		}
		if got := strings.Join(ports, " "); got != want || set.Spec.UpdateStrategy.RollingUpdate.MaxSurge.String() != "0" {
			t.Errorf("%s: got %s and %v, want %s and no surge", spec, got, set.Spec.UpdateStrategy, want)
		}
	}
}

func TestMistakesNameTheirField(t *testing.T) {
	for spec, want := range map[string]string{
		"podTemplate: {spec: {volume: []}}":                                                            `spec.podTemplate: unknown field "spec.volume"`,
		"podTemplate: {containers: []}":                                                                `spec.podTemplate: unknown field "containers"`,
		"podTemplate: {spec: {containers: [{name: controller, env: []}]}}":                             "name it proxy",
		"podTemplate: {spec: {containers: [{image: a}]}}":                                              "a name for each container",
		"podTemplate: {spec: {containers: [{name: [a]}]}}":                                             "spec.podTemplate: ",
		"podTemplate: {spec: {containers: [{name: proxy, $patch: delete}]}}":                           "removes the container proxy",
		"service: {ports: [{name: http, port: 80, targetPort: tohttps}]}":                              `spec.service.ports: the pods have no port named "tohttps"`,
		"additionalServices: [{name: b}, {name: b}]":                                                   "spec.additionalServices[1].name",
		"{podTemplate: {spec: {hostNetwork: true}}, httpDisabled: true}":                               "spec.httpDisabled",
		"{hostNetwork: true, tcpServices: [{port: 10254, service: {name: a, namespace: a, port: 1}}]}": "port 10254 on the node is already used by the proxy's metrics port",
	} {
		if _, err := fleet.Objects(parse(t, spec), fleet.Installation{}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func FuzzPodTemplate(f *testing.F) {
	f.Add(`{"spec": {"hostNetwork": true, "containers": [{"name": "proxy", "ports": [{"containerPort": 80}]}, {"name": "b", "image": "b"}]}}`)
	f.Add(`{"metadata": null, "spec": {"$patch": "replace", "containers": [{"name": "proxy", "resources": {"requests": {"cpu": 1}}}]}}`)
	f.Fuzz(func(t *testing.T, patch string) {
		resource := parse(t, "{networkPolicy: {enabled: true}, scaling: {sparePods: 1}}")
		resource.Spec.PodTemplate = &runtime.RawExtension{Raw: []byte(patch)}
		objects, _ := fleet.Objects(resource, fleet.Installation{}, nil)
		i := slices.IndexFunc(objects, func(o fleet.Object) bool { return o.GetObjectKind().GroupVersionKind().Kind == "Deployment" })
		if template := objects[i].(*appsv1.Deployment).Spec.Template; template.Labels[v1alpha1.FleetLabel] != "a" || template.Spec.Containers[0].Name != fleet.Container {
			t.Errorf("the pods are not the fleet's: %v", template)
		}
	})
}
