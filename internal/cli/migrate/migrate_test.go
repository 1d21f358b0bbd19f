package migrate_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/migrate"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func run(t *testing.T, in migrate.Input, text string, paths ...string) (*migrate.Result, error) {
	t.Helper()
	set, warnings, err := manifest.Read(append(paths, manifest.Stdin), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	in.Set = set
	for _, warning := range warnings {
		if warning.Skipped == nil || !migrate.IsValues(warning.Skipped) {
			t.Fatal(warning)
		}
		in.Values = append(in.Values, warning.Skipped)
	}
	return migrate.Run(in)
}

func TestGolden(t *testing.T) {
	for _, name := range []string{"aks", "objects", "values", "flux", "metal"} {
		result, err := run(t, migrate.Input{Shadow: true}, "", "testdata/"+name+".yaml")
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if err := result.WriteYAML(&got); err != nil {
			t.Fatal(err)
		}
		golden := "testdata/" + name + ".golden"
		if *update {
			if err := os.WriteFile(golden, []byte(got.String()), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(golden)
		if diff := cmp.Diff(string(want), got.String()); diff != "" {
			t.Errorf("%s (-update rewrites it):\n%s", golden, diff)
		}
	}
}

func TestLaterValuesGoOverEarlierOnes(t *testing.T) {
	const later = "ingress-nginx: {controller: {autoscaling: {maxReplicas: '40'}, config: {use-gzip: null}}}"
	result, err := run(t, migrate.Input{Release: "edge", Namespace: "front"}, later, "testdata/values.yaml")
	if err != nil {
		t.Fatal(err)
	}
	spec := result.Fleets[0].Resource.Spec
	if _, gzip := spec.Config["use-gzip"]; gzip || *spec.Scaling.MinReplicas != 3 || *spec.Scaling.MaxReplicas != 40 {
		t.Errorf("got %+v and %v", spec.Scaling, spec.Config)
	}
	if spec.Namespace != "front" || spec.Service.Name != "edge-ingress-nginx-controller" {
		t.Errorf("got the namespace %s and the Service %s", spec.Namespace, spec.Service.Name)
	}
	if spec.Shadow || !spec.DefaultIngressClass || spec.Service.LoadBalancerIP != "203.0.113.7" {
		t.Errorf("without shadow the fleet should take the class and the address; got %+v", spec)
	}
}

// example is an input, and what the output for it has. What starts with "!" it must not have.
type example struct {
	name, input string
	want        []string
}

func try(t *testing.T, in migrate.Input, examples []example) {
	t.Helper()
	for _, c := range examples {
		t.Run(c.name, func(t *testing.T) {
			_, got := written(t, in, c.input)
			for _, want := range c.want {
				if text, unwanted := strings.CutPrefix(want, "!"); strings.Contains(got, text) == unwanted {
					t.Errorf("want %q in:\n%s", want, got)
				}
			}
		})
	}
}

func TestValues(t *testing.T) {
	try(t, migrate.Input{}, []example{
		{
			"an internal controller stays internal",
			"controller: {service: {external: {enabled: false}, internal: {enabled: true, annotations: {example.com/internal: true}, loadBalancerSourceRanges: [10.0.0.0/8]}}}",
			[]string{`example.com/internal: "true"`, "- 10.0.0.0/8", "name: ingress-nginx-controller-internal"},
		},
		{"no Service, no load balancer", "controller: {service: {enabled: false}}", []string{"type: ClusterIP"}},
		{"KEDA's bounds", "controller: {keda: {enabled: true, minReplicas: 5, maxReplicas: 40}}", []string{"minReplicas: 5", "maxReplicas: 40"}},
		{"a file with only a name", "controller: {}\n---\nfullnameOverride: edge", []string{"name: edge-controller"}},
		{"a stream's node port", "{tcp: {5432: db/pg:5432}, controller: {service: {type: NodePort, nodePorts: {tcp: {5432: 30432}}}}}", []string{"nodePort: 30432"}},
		{"a flag in capitals", `controller: {extraArgs: {watch-ingress-without-class: "True"}}`, []string{"defaultIngressClass: true"}},
		{"the old annotation's class", "controller: {ingressClassResource: {name: edge}}", []string{"ingressClassAnnotation: nginx"}},
		{"a class by name", "controller: {ingressClassResource: {name: edge, aliases: [old]}, ingressClassByName: true}", []string{"additionalIngressClassNames:\n  - old\n  - nginx\n"}},
		{
			"flags with counterparts",
			`controller: {healthCheckPath: /ping, extraArgs: {annotations-prefix: ingress.kubernetes.io, disable-catch-all: "", disable-svc-external-name: true, ` +
				`publish-status-address: "203.0.113.7, Edge.example.com"}}`,
			[]string{"healthCheckPath: /ping", "annotationsPrefix: ingress.kubernetes.io", "disableCatchAll: true", "disableExternalName: true", "- 203.0.113.7\n  - edge.example.com"},
		},
		{
			"flags without", "controller: {extraArgs: {update-status: false, time-buckets: '1,2', sync-period: 1m, v: 3}}",
			[]string{"--update-status: a fleet writes", "--time-buckets: Tidegate has no", "--sync-period, --v: not needed"},
		},
		{
			"a licence key", "controller: {maxmindLicenseKey: abc, extraArgs: {maxmind-edition-ids: GeoLite2-Country}}",
			[]string{"licenseKeySecret: maxmind", "- GeoLite2-Country", "licenseKey=KEY"},
		},
		{
			"a mirror's password", "controller: {extraArgs: {maxmind-mirror: 'https://u:p@m.test/geo?key=k'}}",
			[]string{"mirror: https://m.test/geo\n", "--maxmind-mirror: a fleet does not send"},
		},
		{
			"only what is left is listed", "controller: {autoscaling: {enabled: true, annotations: {a: b}, behavior: {scaleUp: {}}}}",
			[]string{"- controller.autoscaling.annotations: ", "- autoscaler behavior: "},
		},
		{"an older chart's headers", "controller: {headers: {X-A: b}}", []string{"proxy-set-headers: ingress-nginx/tidegate-", "X-A: b"}},
		{"a name stays in its comment", `controller: {"a\u2028b": 1}`, []string{`controller.a\u2028b: `}},
	})
}

func TestAnAbsentClassNamesTheOthers(t *testing.T) {
	if _, err := run(t, migrate.Input{Class: "edge"}, "controller: {}"); err == nil || !strings.Contains(err.Error(), "choose from nginx") {
		t.Errorf("got %v", err)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"controller:\n  replicaCount: many":                                          `<stdin>:2: controller.replicaCount: "many" has the wrong type`,
		"controller:\n  image: v1.11.3":                                              `<stdin>:2: controller.image: "v1.11.3" has the wrong type`,
		"controller:\n  config:\n    hsts: {a: b}":                                   "<stdin>:2: controller.config: the value of hsts must be text",
		"controller: {autoscaling: {enabled: true, minReplicas: 20}}":                "minReplicas is above maxReplicas",
		flux("values: {controller: {replicaCount: many}}"):                           `HelmRelease net/edge: spec.values: controller.replicaCount: "many" has the wrong type`,
		flux("values: [a]"):                                                          "HelmRelease net/edge: spec.values: must be a mapping",
		flux("valuesFrom: {a: b}"):                                                   "HelmRelease net/edge: spec.valuesFrom",
		argo("values: 'a: [b'"):                                                      "Application argocd/edge: spec.source.helm.values: is not valid YAML",
		argo("parameters: [{name: 'a..b', value: c}]"):                               `spec.source.helm.parameters[0].name: "a..b" is not a path`,
		dns("ExternalDNS", "dnsZoneResourceIDs: [example.com]"):                      `ExternalDNS shop/a: spec.dnsZoneResourceIDs[0]: "example.com" is not a zone's ID; write`,
		dns("ExternalDNS", zones+", resourceTypes: [pod]"):                           "spec.resourceTypes[0]: \"pod\" is not a source of records; write ingress or gateway",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {color: red}}": "found nothing to migrate",
		"{apiVersion: v1, kind: Namespace, metadata: {name: a}}":                     "found nothing to migrate",
	} {
		if _, err := run(t, migrate.Input{}, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}
