package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/cli"
	"tidegate.dev/tidegate/internal/operator/operatortest"
)

const sharedHost = `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: blog}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a, namespace: shop}, spec: {ingressClassName: nginx,
  rules: [{host: a.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a, namespace: blog}, spec: {ingressClassName: nginx,
  rules: [{host: a.test, http: {paths: [{path: /blog, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
`

const oldInstall = `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: old, namespace: default}, spec: {selector: {matchLabels: {app: old}},
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: c, image: "ingress-nginx/controller:v1.15.1"}]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: blog}, rules: [{verbs: [list], apiGroups: ["*"], resources: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader, namespace: blog},
  roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: reader}]}
`

func TestCheckOfOneNamespaceInFiles(t *testing.T) {
	var stdout strings.Builder
	status := cli.Run(t.Context(), strings.Fields("check -f - -n blog"), strings.NewReader(sharedHost), &stdout, &stdout)
	if got := stdout.String(); status != 1 || !strings.Contains(got, "belongs to namespace shop") || !strings.Contains(got, "1 Ingress: 0 same") {
		t.Errorf("status %d:\n%s", status, got)
	}
}

func adminKubeconfig(t *testing.T, cluster *operatortest.Cluster) string {
	admin, err := cluster.Environment.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if data, err := admin.KubeConfig(); err != nil || os.WriteFile(kubeconfig, data, 0o600) != nil {
		t.Fatal("writing the kubeconfig:", err)
	}
	return kubeconfig
}

func TestCheckAndMigrateInACluster(t *testing.T) {
	cluster := operatortest.Start(t)
	create := func(documents string) {
		for document := range strings.SplitSeq(documents, "---\n") {
			object := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte(document), object); err != nil {
				t.Fatal(err)
			}
			if err := cluster.Client.Create(t.Context(), object); err != nil {
				t.Fatal(err)
			}
		}
	}
	kubeconfig := adminKubeconfig(t, cluster)
	tidegate := func(args string, status int, want string) string {
		t.Helper()
		var stdout, stderr strings.Builder
		operatortest.Eventually(t, func() error { // The API server learns of a role a moment after it is made.
			stdout.Reset()
			stderr.Reset()
			got := cli.Run(t.Context(), append(strings.Fields(args), "--kubeconfig", kubeconfig), strings.NewReader(""), &stdout, &stderr)
			if got != status || !strings.Contains(stdout.String(), want) {
				return fmt.Errorf("tidegate %s: status %d\n%s%s", args, got, &stdout, &stderr)
			}
			return nil
		})
		return stdout.String()
	}
	const binding = "  hostBindings:\n  - host: a.test\n    namespaces:\n    - blog\n    - shop\n"
	create(sharedHost + oldInstall)
	create("{apiVersion: tidegate.dev/v1alpha1, kind: NginxIngressController, metadata: {name: running}, spec: {ingressClassName: nginx}}")

	tidegate("check", 1, "Add these lines to the NginxIngressController running:\n\nspec:\n"+binding)
	tidegate("check -n blog", 1, binding)
	tidegate("check -n blog --as reader", 1, "it is not known whether one of them owns a.test")
	create(tidegate("migrate -n default", 0, binding))
	tidegate("check --fleet nginx", 0, "2 Ingresses: 2 same")
	tidegate("check --fleet nginx -n blog", 0, "1 Ingress: 1 same")
}
