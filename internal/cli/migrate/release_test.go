package migrate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli/migrate"
)

func flux(spec string) string {
	return "{apiVersion: helm.toolkit.fluxcd.io/v2beta1, kind: HelmRelease, metadata: {name: edge, namespace: net}, spec: {chart: {spec: {chart: ingress-nginx}}, " + spec + "}}\n"
}

func argo(helm string) string {
	return "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: edge, namespace: argocd}, spec: {destination: {namespace: net}, " +
		"source: {chart: ingress-nginx, targetRevision: 4.11.*, helm: {" + helm + "}}}}\n"
}

func object(apiVersion, kind, name, rest string) string {
	return "---\n{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: " + name + ", namespace: net}, " + rest + "}\n"
}

func TestFlux(t *testing.T) {
	const v2 = "helm.toolkit.fluxcd.io/v2"
	try(t, migrate.Input{Shadow: true}, []example{
		{"no values", flux(""), []string{"name: edge-ingress-nginx-controller", "namespace: net"}},
		{"a target namespace", flux("targetNamespace: front"), []string{"name: front-edge-ingress-nginx-controller", "namespace: front"}},
		{"a release name", flux("targetNamespace: front, releaseName: ingress-nginx"), []string{"name: ingress-nginx-controller"}},
		{
			"a target path goes over inline values",
			flux(`values: {controller: {replicaCount: 2}}, valuesFrom: [{kind: Secret, name: s, valuesKey: count, targetPath: controller.replicaCount}]`) +
				object("v1", "Secret", "s", "stringData: {count: '7'}"),
			[]string{"minReplicas: 7", "values from the Secret net/s may appear"},
		},
		{"absent values", flux("valuesFrom: [{kind: ConfigMap, name: gone}]"), []string{"spec.valuesFrom[0]: the ConfigMap gone is not in the input"}},
		{
			"encrypted values", flux("valuesFrom: [{kind: Secret, name: s}]") + object("v1", "Secret", "s", "stringData: {values.yaml: 'ENC[AES256_GCM,data:x]'}"),
			[]string{"the Secret s is not in the input with a readable key values.yaml"},
		},
		{
			"a chart in a registry",
			object(v2, "HelmRelease", "edge", "spec: {chartRef: {kind: OCIRepository, name: c}}") +
				object("source.toolkit.fluxcd.io/v1", "OCIRepository", "c", "spec: {url: 'oci://r.test/charts/ingress-nginx', ref: {tag: 4.7.1}}"),
			[]string{`allow-snippet-annotations: "true"`},
		},
		{
			"the Helm Operator",
			object("helm.fluxcd.io/v1", "HelmRelease", "edge", "spec: {chart: {name: ingress-nginx}, valuesFrom: [{configMapKeyRef: {name: c, key: v}}]}") +
				object("v1", "ConfigMap", "c", "data: {v: 'controller: {replicaCount: 4}'}"),
			[]string{"name: net-edge-ingress-nginx-controller", "minReplicas: 4"},
		},
		{
			"other charts, even broken ones",
			flux("") + object(v2, "HelmRelease", "a", "spec: {chart: {spec: {chart: haproxy-ingress}}, values: {controller: {publishService: {enabled: true}}}}") +
				object(v2, "HelmRelease", "b", "spec: {chart: {spec: {chart: nginx-ingress}}, values: {controller: {nginxplus: false}}}") +
				object(v2, "HelmRelease", "c", "spec: {chart: {spec: {chart: redis}}, values: [1]}"),
			[]string{"!Fleet nginx-2"},
		},
		{
			"an umbrella chart", object(v2, "HelmRelease", "base", "spec: {chart: {spec: {chart: platform}}, values: {front: {controller: {ingressClassResource: {name: front}}}}}"),
			[]string{"name: base-front-controller"},
		},
		{
			"the objects beside the release",
			flux("") + object("apps/v1", "Deployment", "edge-ingress-nginx-controller", "spec: {template: {spec: {containers: [{args: [/nginx-ingress-controller]}]}}}"),
			[]string{"from Deployment", "!from HelmRelease"},
		},
	})
}

func TestArgoCD(t *testing.T) {
	try(t, migrate.Input{Shadow: true}, []example{
		{"values", argo("values: 'controller: {replicaCount: 3}'"), []string{"minReplicas: 3", "namespace: net", "name: edge-ingress-nginx-controller", "annotations-risk-level: Critical"}},
		{"an object in their place", argo("values: 'tcp: {22: a/b:22}', valuesObject: {controller: {replicaCount: 5}}, releaseName: r"), []string{"minReplicas: 5", "!tcpServices", "name: r-ingress"}},
		{
			"parameters",
			argo(`values: 'controller: {replicaCount: 3}', parameters: [{name: controller.replicaCount, value: "6"}, {name: 'controller.service.annotations.a\.test/b', value: "true"},` +
				`{name: 'controller.tolerations[0].key', value: edge}, {name: controller.service.loadBalancerSourceRanges, value: '{10.0.0.0/8,10.1.0.0/16}'}]`),
			[]string{"minReplicas: 6", `a.test/b: "true"`, "- key: edge", "- 10.1.0.0/16"},
		},
		{"an absent file", argo("valueFiles: [$values/prod/edge.yaml]"), []string{"valueFiles: prod/edge.yaml is not in the input"}},
		{"a template", argo(`values: "{{- if .Values.on }}\ncontroller: {}\n{{- end }}"`), []string{"spec.source.helm.values: it is a template and not valid YAML"}},
	})
}

func TestValuesFilesGoToTheReleaseThatNamesThem(t *testing.T) {
	application := object("argoproj.io/v1alpha1", "Application", "edge",
		"spec: {sources: [{ref: values}, {chart: ingress-nginx, helm: {valueFiles: [$values/prod/values.yaml]}}, {chart: redis, helm: {valueFiles: [$values/test/values.yaml]}}]}")
	for name, files := range map[string]map[string]string{
		"Argo CD": {"app.yaml": application, "prod/values.yaml": "controller: {replicaCount: 9}", "test/values.yaml": "controller: {replicaCount: 1}"},
		"Flux":    {"release.yaml": flux("valuesFrom: [{kind: ConfigMap, name: generated}]"), "values.yaml": "controller: {replicaCount: 9}"},
	} {
		folder := t.TempDir()
		for file, text := range files {
			if path := filepath.Join(folder, file); os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
				t.Fatal("cannot write", path)
			}
		}
		if result, text := written(t, migrate.Input{}, "", folder); len(result.Fleets) != 1 || !strings.Contains(text, "minReplicas: 9") || !strings.Contains(text, "name: edge-") {
			t.Errorf("%s: got:\n%s", name, text)
		}
	}
}

func TestOtherInputs(t *testing.T) {
	const cattle = "helm.cattle.io/v1"
	try(t, migrate.Input{Shadow: true}, []example{
		{"an alias", "edge: {controller: {replicaCount: 3}}", []string{"minReplicas: 3", "name: ingress-nginx-edge-controller"}},
		{
			"two aliases, and one that is off",
			"base: {nginx-a: {controller: {replicaCount: 3}}, nginx-b: {controller: {replicaCount: 4}}, nginx-c: {enabled: false, controller: {}}, metallb: {controller: {}}}",
			[]string{"under base.nginx-a", "under base.nginx-b", "!nginx-c", "!metallb"},
		},
		{
			"RKE2", object(cattle, "HelmChartConfig", "rke2-ingress-nginx", "spec: {valuesContent: 'controller: {config: {use-gzip: true}}'}"),
			[]string{"workload: DaemonSet", "http: 80", "type: ClusterIP", `use-gzip: "true"`, "!no Service in the input selects"},
		},
		{
			"a HelmChart with its config",
			object(cattle, "HelmChart", "a", "spec: {chart: ingress-nginx, targetNamespace: front, valuesContent: 'controller: {replicaCount: 2}', set: {fullnameOverride: edge}}") +
				object(cattle, "HelmChartConfig", "a", "spec: {valuesContent: 'controller: {replicaCount: 3}'}"),
			[]string{"minReplicas: 3", "name: edge-controller", "namespace: front", "!Fleet nginx-2"},
		},
		{
			"a lone ConfigMap", object("v1", "ConfigMap", "c", "data: {use-gzip: 'true'}") + object("v1", "ConfigMap", "tcp-services", "data: {'22': 'a/git:22'}"),
			[]string{`use-gzip: "true"`, "name: git", "Deployment: it is not in the input", "type: ClusterIP"},
		},
	})
}

func TestPlaceholders(t *testing.T) {
	try(t, migrate.Input{Shadow: true}, []example{
		{
			"source ranges stay", "controller: {service: {loadBalancerSourceRanges: ['${OFFICE}'], externalIPs: '${ALL}'}}",
			[]string{"loadBalancerSourceRanges:\n  - ${OFFICE}\n", "- ${ALL}", "loadBalancerSourceRanges[0]: ${OFFICE} is a placeholder that is not filled in, and is copied", "!2001:"},
		},
		{"names stay", flux("targetNamespace: '${NS}', releaseName: a, values: {controller: {ingressClassResource: {name: '${CLASS}'}}}"), []string{"namespace: ${NS}", "ingressClassName: ${CLASS}", "!unfilled"}},
		{"a number cannot", "controller: {replicaCount: '${N:=3}'}", []string{"controller.replicaCount: ${N:=3} is a placeholder that is not filled in, so the fleet does not get", "minReplicas: 1"}},
		{"an unknown type is not public", "controller: {service: {type: '{{ .Values.type }}'}}", []string{"type: ClusterIP", "controller.service.type: {{ .Values.type }} is a placeholder that is not filled in"}},
		{"a setting", "controller: {config: {whitelist-source-range: '${office}'}}", []string{"whitelist-source-range: ${office}", "${office} is a placeholder that is not filled in", "!unfilled"}},
		{"NGINX's own variables", "controller: {config: {log-format-upstream: '${status}s'}}", []string{"${status}s", "!filled in"}},
		{"what the release decides", flux("values: {controller: {podAnnotations: {a: '{{ .Release.Namespace }}'}}}"), []string{"a: net\n", "!filled in"}},
	})
}
