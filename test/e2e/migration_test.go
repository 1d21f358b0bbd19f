//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/test/e2e/harness"
)

// oldNamespace is in the fleetNamespaces of the local cluster's install.
const oldNamespace = "ingress-nginx"

// TestMigration walks docs/migrate/from-ingress-nginx.md from a cluster's objects, up to the cut-over and back, under steady requests.
func TestMigration(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	name := s.Namespace
	tidegate := func(status int, args ...string) string {
		t.Helper()
		var stdout, stderr bytes.Buffer
		command := exec.Command("tidegate", args...)
		command.Stdout, command.Stderr = &stdout, &stderr
		if err := command.Run(); command.ProcessState.ExitCode() != status {
			t.Fatalf("tidegate %s: %v, want status %d\n%s%s", args, err, status, &stdout, &stderr)
		}
		return stdout.String()
	}
	says := func(output string, wanted ...string) {
		t.Helper()
		for _, want := range wanted {
			if !strings.Contains(output, want) {
				t.Errorf("%q is not in:\n%s", want, output)
			}
		}
	}
	s.App("web")
	service := installOldController(t, s)
	address := service.Status.LoadBalancer.Ingress[0].IP

	written := tidegate(0, "migrate", "--namespace", oldNamespace, "--class", name)
	resource := &v1alpha1.NginxIngressController{}
	if err := yaml.UnmarshalStrict([]byte(written), resource); err != nil {
		t.Fatal(err)
	}
	says(written, "shadow: true", "threshold: rapid", "proxy-body-size: 8m")
	resource.Spec.Drain = v1alpha1.Drain{BalancerWaitSeconds: new(int32(2)), MinReadySeconds: new(int32(0))}
	s.Create(resource)
	f := s.AwaitFleet(name)
	ingress := f.Ingress("web", "shop.test", "web")
	s.Create(ingress)
	says(tidegate(0, "check", "--namespace", s.Namespace, "--fleet", name), "1 Ingress: 1 same")
	f.Await(200, "http://shop.test/")

	// The old controller does not set X-Real-IP, which tells the two apart.
	public := f.At(address)
	public.Await(200, "http://shop.test/")
	servedByFleet := func(want bool) {
		t.Helper()
		for range 20 {
			public.HTTP.CloseIdleConnections()
			if got := public.Await(200, "http://shop.test/").Echo.Headers.Get("X-Real-Ip") != ""; got != want {
				t.Fatalf("served by the fleet: %t, want %t", got, want)
			}
		}
	}
	posts := public.SteadyPosts(50, "http://shop.test/")
	fresh := public.SteadyConnections(20, "http://shop.test/")
	servedByFleet(false)
	if err := s.Refresh(ingress); err != nil || len(ingress.Status.LoadBalancer.Ingress) > 0 {
		t.Errorf("in shadow the Ingress has the status %v (%v)", ingress.Status, err)
	}

	compare := []string{"compare", "http://" + address, "http://" + f.Address, "--namespace", s.Namespace, "--fleet", name}
	says(tidegate(0, compare...), " 0 different")
	planted := f.Ingress("planted", "shop.test", "web", "permanent-redirect", "https://elsewhere.test/")
	harness.Path(planted).Path = "/planted"
	s.Create(planted)
	f.Await(301, "http://shop.test/planted")
	says(tidegate(1, compare...), "old: 200\n    new: 301\n    GET http://shop.test/planted", "new: https://elsewhere.test/")

	says(tidegate(1, "cutover", name), "belongs to ConfigMap "+name+"-owner", "--cascade=orphan", "Helm would delete the Service")
	s.Kubectl("delete", "configmap", name+"-owner", "--namespace", oldNamespace, "--cascade=orphan")
	s.Update(service, func() { service.Annotations["helm.sh/resource-policy"] = "keep" })
	says(tidegate(0, "cutover", name, "--dry-run"), "-> tidegate.dev/fleet="+name, "Nothing was changed")
	servedByFleet(false)

	says(tidegate(0, "cutover", name), "The address stays "+address)
	servedByFleet(true)
	s.Eventually("the old address in the Ingress's status", func() error {
		if err := s.Refresh(ingress); err != nil || len(ingress.Status.LoadBalancer.Ingress) != 1 || ingress.Status.LoadBalancer.Ingress[0].IP != address {
			return fmt.Errorf("it has %v (%w)", ingress.Status, err)
		}
		return nil
	})
	says(tidegate(0, "cutover", name), "already")

	tidegate(0, "cutover", name, "--back")
	servedByFleet(false)
	posts.StopWithoutLoss()
	fresh.StopWithoutLoss()

	class := &networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if s.Refresh(class) != nil || class.Generation != 1 || len(class.OwnerReferences) > 0 {
		t.Errorf("the IngressClass is now %v", class)
	}
	if s.Refresh(service) != nil || service.Status.LoadBalancer.Ingress[0].IP != address || s.Refresh(resource) != nil || !resource.Spec.Shadow {
		t.Errorf("after going back the Service has %v, and the fleet %+v", service.Status, resource.Spec)
	}
}

// installOldController runs plain NGINX behind the objects that ingress-nginx's chart makes, and returns its Service.
func installOldController(t *testing.T, s *harness.Sandbox) *corev1.Service {
	template, err := os.ReadFile(filepath.Join("testdata", "old-controller.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	backend := s.Kubectl("get", "service", "web", "--output=jsonpath={.spec.clusterIP}")
	file := filepath.Join(t.TempDir(), "old.yaml")
	text := strings.NewReplacer("RELEASE", s.Namespace, "IMAGE", operatorImage(s), "BACKEND", backend).Replace(string(template))
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Kubectl("apply", "--namespace", oldNamespace, "-f", file)
	t.Cleanup(func() {
		s.Kubectl("delete", "--namespace", oldNamespace, "-f", file, "--ignore-not-found", "--wait=false")
	})

	meta := metav1.ObjectMeta{Namespace: oldNamespace, Name: s.Namespace + "-controller"}
	deployment, service := &appsv1.Deployment{ObjectMeta: meta}, &corev1.Service{ObjectMeta: meta}
	s.AwaitRollout(deployment)
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: oldNamespace, Name: s.Namespace + "-owner"}}
	s.Eventually("the old controller's address", func() error {
		if s.Refresh(owner) != nil || s.Refresh(service) != nil || len(service.Status.LoadBalancer.Ingress) == 0 {
			return fmt.Errorf("its Service has %v", service.Status)
		}
		return nil
	})
	s.Update(service, func() {
		service.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
	})
	return service
}
