//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/top"
	"tidegate.dev/tidegate/test/certificates"
	"tidegate.dev/tidegate/test/e2e/harness"
)

func runTidegate(args ...string) (string, error) {
	output, err := exec.Command("tidegate", args...).CombinedOutput()
	return string(output), err
}

func twoPods(spec *v1alpha1.NginxIngressControllerSpec) {
	spec.Scaling = v1alpha1.Scaling{MinReplicas: new(int32(2)), MaxReplicas: new(int32(2))}
}

// viewer makes a user who has the role "view" in the sandbox and nothing else, and gives the flags to act as that user.
func viewer(s *harness.Sandbox) []string {
	user := "viewer-of-" + s.Namespace
	s.Create(&rbacv1.RoleBinding{
		ObjectMeta: s.Meta("viewer"), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "view"},
		Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: "User", Name: user}},
	})
	return []string{"--as", user, "--namespace", s.Namespace}
}

// TestOneCommandNamesEachFault follows docs/guides/troubleshooting.md.
func TestOneCommandNamesEachFault(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	f := s.Fleet(twoPods)
	s.App("web")
	s.AppWithSlowPod("mixed")
	service := func(name, app string, target int32) *corev1.Service {
		return &corev1.Service{ObjectMeta: s.Meta(name), Spec: corev1.ServiceSpec{
			Selector: map[string]string{"app": app}, Ports: []corev1.ServicePort{{Port: harness.PortHTTP, TargetPort: intstr.FromInt32(target)}},
		}}
	}
	class := f.Resource.Class()
	misspelt := f.Ingress("misspelt", "misspelt.test", "web")
	misspelt.Spec.IngressClassName = new("ee2" + strings.TrimPrefix(class, "e2e"))
	chain, key := certificates.New(t, time.Now().Add(-87*24*time.Hour), time.Now().Add(3*24*time.Hour), "expiring.test")
	asViewer := viewer(s)
	s.Create(
		service("empty", "nothing", 8080), f.Ingress("empty", "empty.test", "empty"),
		service("port", "web", 8081), f.Ingress("port", "port.test", "port"),
		f.Ingress("auth", "auth.test", "web", "auth-url", "http://no-such-service."+s.Namespace+".svc.cluster.local/auth"),
		misspelt, f.Ingress("slow", "slow.test", "mixed"),
		&corev1.Secret{ObjectMeta: s.Meta("expiring"), Type: corev1.SecretTypeTLS, Data: map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key}},
		harness.WithTLS(f.Ingress("expiring", "expiring.test", "web"), "expiring"),
	)
	planted := time.Now()
	defer f.Steady(12, "http://empty.test/", "http://port.test/", "http://auth.test/").Stop()
	defer f.Steady(20, "http://slow.test/").Stop()

	faults := []struct{ ingress, url, problem, event string }{
		{"empty", "empty.test", "There is no ready endpoint for Service " + s.Namespace + "/empty.", "NoEndpoints"},
		{"port", "port.test", "Connections to port 8081 of the pods of Service " + s.Namespace + "/port fail.", "ConnectFailed"},
		{"auth", "auth.test", "The host of auth-url, no-such-service.", "AuthUnresolved"},
		{"misspelt", "misspelt.test", "Ingress " + s.Namespace + "/misspelt would take the request, but", "UnknownClass"},
		{"slow", "slow.test", "Pod mixed-slow-", "EndpointSlow"},
		{"expiring", "https://expiring.test", "The certificate in Secret " + s.Namespace + "/expiring expires on", "Served"},
	}
	names := func(problem string, args ...string) func() error {
		return func() error {
			output, err := runTidegate(append([]string{"explain", "--live"}, args...)...)
			if err != nil || !strings.Contains(output, "Problem: "+problem) {
				return errors.Join(err, errors.New(output))
			}
			return nil
		}
	}
	for _, fault := range faults {
		// Other tests' fleets are there too, and none serves the misspelt one.
		s.Eventually("the cause of "+fault.url, names(fault.problem, fault.url, "--fleet", f.Resource.Name))
		t.Logf("%s was named %s after it was planted", fault.ingress, time.Since(planted).Round(100*time.Millisecond))
	}
	for _, fault := range faults {
		s.Eventually("the cause of "+fault.url+" for a viewer", names(fault.problem, append(asViewer, fault.url)...))
		s.Eventually("the Event on "+fault.ingress, func() error {
			if described := s.Kubectl("describe", "ingress", fault.ingress); !strings.Contains(described, " "+fault.event+" ") {
				return errors.New(described)
			}
			return nil
		})
	}
	if output, _ := runTidegate("status", f.Resource.Name); !strings.Contains(output, s.Namespace+"/expiring") {
		t.Errorf("status does not list the certificate:\n%s", output)
	}
}

func TestTopAgreesWithTheRequestsAndKeepsToANamespace(t *testing.T) {
	t.Parallel()
	s, other := harness.New(t), harness.New(t)
	f := s.Fleet(twoPods)
	s.App("web")
	other.App("theirs")
	foreign := f.Ingress("theirs", "theirs.test", "theirs")
	foreign.Namespace = other.Namespace
	other.Create(foreign)
	s.Create(f.Ingress("shop", "shop.test", "web"))
	asViewer := viewer(s)
	s.Eventually("both pods to serve both Ingresses", func() error {
		if s.Kubectl("get", "events", "--field-selector=reason=Served", "-o=name") == "" || other.Kubectl("get", "events", "--field-selector=reason=Served", "-o=name") == "" {
			return errors.New("there is no Event yet")
		}
		return nil
	})
	f.Await(http.StatusOK, "http://theirs.test/")
	read := func(args ...string) (report top.Report, output string, err error) {
		if output, err = runTidegate(append([]string{"top", f.Resource.Name, "-o", "json"}, args...)...); err == nil {
			err = json.Unmarshal([]byte(output), &report)
		}
		return report, output, err
	}
	shop := func(report top.Report) top.Row {
		if at := slices.IndexFunc(report.Routes, func(r top.Row) bool { return r.Name == "shop" }); at >= 0 {
			return report.Routes[at]
		}
		return top.Row{}
	}

	const rate = 50
	load := f.SteadyConnections(rate, "http://shop.test/", "http://shop.test/status/500")
	// The generator falls behind and catches up when the machine is busy, so a window is awaited in which it was steady.
	s.Eventually("the rate that is sent", func() error {
		report, output, err := read("--window", "10s")
		if row := shop(report); err != nil || math.Abs(row.RequestsPerSecond-rate) > rate/100. || math.Abs(row.ErrorsPerSecond-rate/2) > rate/200. {
			return errors.Join(err, errors.New(output))
		}
		if report.Fleets[0].Pods != 2 || report.Fleets[0].Demand == nil {
			return errors.New(output)
		}
		return nil
	})
	sent := load.Stop()
	for _, flags := range [][]string{nil, asViewer} {
		s.Eventually("the number of requests sent", func() error {
			report, output, err := read(flags...)
			if row := shop(report); err != nil || row.Requests != sent.Requests || row.Errors != uint64(sent.StatusCodes["500"]) {
				return errors.Join(err, fmt.Errorf("sent %v, and got %s", sent.StatusCodes, output))
			}
			if seesOther := strings.Contains(output, "theirs"); seesOther != (flags == nil) {
				t.Errorf("with the flags %q:\n%s", flags, output)
			}
			return nil
		})
	}

	for _, args := range [][]string{{"top", "--namespace", other.Namespace}, {"top", "--namespace", v1alpha1.DefaultNamespace}, {"config", f.Resource.Name}} {
		if output, err := runTidegate(slices.Concat(args[:1], asViewer, args[1:])...); err == nil || !strings.Contains(output, "permission to get Events") {
			t.Errorf("a viewer's tidegate %s gives %v:\n%s", args, err, output)
		}
	}
	if output, err := runTidegate("config", f.Resource.Name); err != nil || !strings.Contains(output, "worker_processes") {
		t.Errorf("config gives %v:\n%s", err, output)
	}
	if output, err := runTidegate("config", f.Resource.Name, "--host", "shop.test"); err != nil || !strings.Contains(output, `"host/shop.test"`) {
		t.Errorf("config --host gives %v:\n%s", err, output)
	}
}
