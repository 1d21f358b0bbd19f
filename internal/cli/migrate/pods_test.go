package migrate_test

import (
	"os"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli/migrate"
)

// deployment is a controller with the label app=edge, of the release edge.
func deployment(container, pod string) string {
	return "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: edge, namespace: net, labels: {app.kubernetes.io/instance: edge}}, spec: {template: {" +
		"metadata: {labels: {app: edge}}, spec: {containers: [{name: c, image: 'ingress-nginx/controller:v1.15.1', " + container + "}], " + pod + "}}}}\n"
}

func TestPods(t *testing.T) {
	const own = "labelSelector: {matchLabels: {app.kubernetes.io/name: '{{ include \"ingress-nginx.name\" . }}', app.kubernetes.io/instance: other}}"
	try(t, migrate.Input{Shadow: true}, []example{
		{"nothing to patch", "controller: {dnsPolicy: ClusterFirst, dnsConfig: {}, affinity: {}, extraEnvs: []}", []string{"!podTemplate", "!affinity", "!no such setting"}},
		{
			"host ports", "{tcp: {22: 'a/git:22'}, controller: {kind: DaemonSet, hostPort: {enabled: true, ports: {http: 8000}}}}",
			[]string{"workload: DaemonSet", "http: 8000\n    https: 443", "node by node", "!hostPort 22", "!scaling"},
		},
		{
			"the host's network", "controller: {hostNetwork: true, reportNodeInternalIp: true, publishService: {enabled: false}, extraArgs: {https-port: 8443}, service: {enableHttp: false}, containerPort: {https: 8443}}",
			[]string{"hostNetwork: true", "https: 8443", "publishNodeAddresses: Internal", "!httpDisabled: true"},
		},
		{
			"selectors follow the pods",
			"controller: {topologySpreadConstraints: [{maxSkew: 2, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, " + own + "}], affinity: {podAntiAffinity: {" +
				"requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, " + own + "}, {topologyKey: b, labelSelector: {matchLabels: {app: db}}}]}}}",
			[]string{"tidegate.dev/fleet: nginx\n        topologyKey: a", "tidegate.dev/fleet: nginx\n        maxSkew: 2", "app: db", "!instance: other"},
		},
		{
			"the rest of the values",
			"{imagePullSecrets: [{name: mirror}], serviceAccount: {annotations: {a: b}}, controller: {replicaCount: 3, minAvailable: '2', networkPolicy: {enabled: true}, " +
				"metrics: {enabled: true}, sysctls: {net.core.somaxconn: 4096}, hostAliases: [{ip: 10.0.0.1, hostnames: [db]}], podSecurityContext: {runAsUser: 101}}}",
			[]string{"- name: mirror", "serviceAccountAnnotations:\n    a: b", "minAvailable: 2", "- namespaceSelector: {}", `value: "4096"`, "ip: 10.0.0.1", "!no such setting", "!101"},
		},
		{"no budget for one pod", "controller: {minAvailable: 1}", []string{"!podDisruptionBudget"}},
		{"a budget", deployment("", "") + object("policy/v1", "PodDisruptionBudget", "a", "spec: {maxUnavailable: 25%, selector: {matchLabels: {app: edge}}}"), []string{"maxUnavailable: 25%"}},
		{
			"a policy that the fleet's cannot match",
			deployment("", "") + object("networking.k8s.io/v1", "NetworkPolicy", "a",
				"spec: {podSelector: {matchLabels: {app: edge}}, policyTypes: [Ingress, Egress], ingress: [{ports: [{port: 443}], from: [{ipBlock: {cidr: 10.0.0.0/8}}]}]}"),
			[]string{"NetworkPolicy sources: ", "NetworkPolicy egress: ", "!metricsFrom"},
		},
		{"a sidecar on the proxy's port", "controller: {extraContainers: [{name: a, image: a, ports: [{containerPort: 8080}]}]}", []string{"container a: it uses a port", "!podTemplate:"}},
		{"names that would meet", "{fullnameOverride: nginx, controller: {ingressClassResource: {name: controller}}}", []string{"controllerNamePrefix: tidegate"}},
	})
}

func TestNoDefaultWaitIsShortened(t *testing.T) {
	const (
		azure = "service: {annotations: {service.beta.kubernetes.io/azure-load-balancer-internal: true}}"
		ip    = "service: {annotations: {service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip}}"
		waits = "minReadySeconds: 20, extraArgs: {shutdown-grace-period: 10}, lifecycle: {preStop: {exec: {command: [sh, -c, 'sleep 30; /wait-shutdown']}}}"
	)
	try(t, migrate.Input{}, []example{
		{"longer than Azure's", "controller: {" + azure + ", " + waits + "}", []string{"balancerWaitSeconds: 40", "minReadySeconds: 20"}},
		{"an unknown cloud", "controller: {" + waits + "}", []string{"!drain:", "the old value of 40 s is not carried over"}},
		{"longer than any", "controller: {lifecycle: {preStop: {sleep: {seconds: 120}}}, terminationGracePeriodSeconds: 720}", []string{"balancerWaitSeconds: 120", "timeoutSeconds: 600"}},
		{"IP targets", "controller: {" + ip + ", extraArgs: {shutdown-grace-period: 120}}", []string{"!drain:", "may be 190 s"}},
	})
}

func TestKEDA(t *testing.T) {
	scaled := func(triggers string) string {
		return deployment("", "") + object("keda.sh/v1alpha1", "ScaledObject", "a", "spec: {scaleTargetRef: {name: edge}, maxReplicaCount: 10, triggers: ["+triggers+"]}")
	}
	cron := func(start, end string) string {
		return scaled("{type: cron, metadata: {timezone: Asia/Tokyo, desiredReplicas: '12', start: '" + start + "', end: '" + end + "'}}")
	}
	try(t, migrate.Input{}, []example{
		{"over midnight", cron("0 22 * * *", "15 2 * * *"), []string{"cron: 0 22 * * *\n      duration: 4h15m\n      minReplicas: 10\n      name: keda-1\n      timeZone: Asia/Tokyo"}},
		{"over the weekend", cron("0 18 * * 1-5", "0 8 * * 1-5"), []string{"cron: 0 18 * * 1,2,3,4\n      duration: 14h\n", "cron: 0 18 * * 5\n      duration: 62h\n"}},
		{"each hour", cron("30  * * * ?", "40 * * * *"), []string{"cron: 30 * * * *\n      duration: 10m\n"}},
		{"months of unlike length", cron("0 0 25 * *", "0 0 1 * *"), []string{"is not the same on every occurrence", "!schedules:"}},
		{"longer than a schedule", cron("0 0 1 6 *", "0 0 1 9 *"), []string{"it is not valid as a schedule", "!schedules:"}},
		{"no cron", cron("8am", "0 9 * * *"), []string{`start is "8am"`}},
		{
			"other triggers", scaled("{type: cpu, metricType: Utilization, metadata: {value: '50'}}, {type: prometheus}"),
			[]string{"threshold: rapid", "minReplicas: 1", "maxReplicas: 10", "KEDA trigger 2 (prometheus): "},
		},
	})
}

func TestDefaultBackendFromObjects(t *testing.T) {
	input := func(release string) string {
		return deployment("args: [--default-backend-service=net/errors]", "") +
			"---\n{apiVersion: v1, kind: Service, metadata: {name: errors, namespace: net, labels: {app.kubernetes.io/instance: " + release + "}}, " +
			"spec: {clusterIP: 10.0.0.9, selector: {app: errors}, ports: [{port: 80, targetPort: 8080}]}}\n" +
			object("v1", "ConfigMap", "pages", "data: {code: '404'}") +
			object("apps/v1", "Deployment", "errors", "spec: {template: {metadata: {labels: {app: errors}}, spec: {serviceAccountName: errors, "+
				"containers: [{name: a, image: pages, envFrom: [{configMapRef: {name: pages}}, {configMapRef: {name: gone}}]}]}}}")
	}
	try(t, migrate.Input{Shadow: true}, []example{
		{"its own", input("edge"), []string{
			"defaultBackendService:\n    name: tidegate-nginx-default-backend", "image: pages", "targetPort: 8080", "            name: tidegate-nginx-pages",
			"its ConfigMap gone is not in the input", "!serviceAccountName", "!app: errors", "!10.0.0.9", "!tidegate.dev/fleet",
		}},
		{"another release's", input("pages"), []string{"net/errors must be kept when you uninstall", "!kind: Deployment"}},
	})
}

func TestArgumentsInAnotherContainerThanThePorts(t *testing.T) {
	text, err := os.ReadFile("../../../test/e2e/testdata/old-controller.yaml")
	if err != nil {
		t.Fatal(err)
	}
	result, got := written(t, migrate.Input{Shadow: true}, strings.ReplaceAll(string(text), "RELEASE", "old"))
	if spec := result.Fleets[0].Resource.Spec; spec.PodTemplate != nil || spec.Service.Name != "old-controller" || spec.Service.Ports != nil || strings.Contains(got, "---") {
		t.Errorf("got:\n%s", got)
	}
}
