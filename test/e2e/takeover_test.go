//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/test/e2e/harness"
)

// release is a Helm release of the old controller, and the fleet that migrate has written for its values.
type release struct {
	*harness.Sandbox
	t       *testing.T
	name    string
	file    string
	fleet   *harness.Fleet
	ingress *networkingv1.Ingress
	// services are the release's, doors their addresses, and responses what each gave at first.
	services  []*corev1.Service
	doors     []*harness.Fleet
	responses []string
	loads     map[*harness.Load]int
}

func (r *release) run(status int, program string, args ...string) string {
	r.t.Helper()
	var output strings.Builder
	command := exec.Command(program, args...)
	command.Stdout, command.Stderr = &output, r.t.Output()
	if err := command.Run(); command.ProcessState.ExitCode() != status {
		r.t.Fatalf("%s %s: %v, want status %d\n%s", program, args, err, status, &output)
	}
	return output.String()
}

func (r *release) says(output string, wanted ...string) {
	r.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(output, want) {
			r.t.Errorf("%q is not in:\n%s", want, output)
		}
	}
}

func (r *release) upgrade(values ...string) {
	args := []string{"upgrade", r.name, filepath.Join("testdata", "ingress-nginx"), "--namespace", oldNamespace, "--reuse-values"}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	r.run(0, "helm", args...)
}

// apply stands for Git, which has the file that migrate wrote and at most one more line.
func (r *release) apply(line string) {
	r.t.Helper()
	if err := r.Apply(strings.Replace(r.file, "\nspec:\n", "\nspec:\n  "+line+"\n", 1), "--namespace", oldNamespace); err != nil {
		r.t.Fatal(err)
	}
}

// startRelease does the guide's steps up to the fleet in shadow, and starts steady requests to each of the old addresses.
func startRelease(t *testing.T, values string, suffixes ...string) *release {
	r := &release{Sandbox: harness.New(t), t: t, loads: map[*harness.Load]int{}}
	r.name = r.Namespace
	r.App("web")
	own := filepath.Join(t.TempDir(), "class.yaml")
	if err := os.WriteFile(own, fmt.Appendf(nil, "controller: {ingressClass: %s, ingressClassResource: {name: %[1]s}}", r.name), 0o600); err != nil {
		t.Fatal(err)
	}
	files := []string{"-f", filepath.Join("testdata", values), "-f", own, "--namespace", oldNamespace}
	r.run(0, "helm", append([]string{"install", r.name, filepath.Join("testdata", "ingress-nginx"),
		"--server-side=false", // As Helm 3 does. A server-side apply would refuse the two container ports of one number.
		"--set", "standIn.image=" + operatorImage(r.Sandbox),
		"--set", "standIn.backend=" + r.Kubectl("get", "service", "web", "--output=jsonpath={.spec.clusterIP}")}, files...)...)
	t.Cleanup(func() { r.run(0, "helm", "uninstall", r.name, "--namespace", oldNamespace, "--ignore-not-found") })

	// The load balancers here are quicker than a cloud's, so the waits can be too.
	r.file = r.run(0, "tidegate", append([]string{"migrate", "--release", r.name}, files...)...)
	r.file = strings.Replace(r.file, "\nspec:\n", "\nspec:\n  drain: {balancerWaitSeconds: 12, minReadySeconds: 12}\n", 1)
	r.apply("")
	t.Cleanup(func() {
		remove := exec.Command("kubectl", "delete", "--wait=false", "-f", "-")
		remove.Stdin = strings.NewReader(r.file)
		if output, err := remove.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
	r.fleet = r.AwaitFleet(r.name)
	r.ingress = r.fleet.Ingress("web", "shop.test", "web")
	r.Create(r.ingress)
	r.fleet.Await(http.StatusOK, "https://shop.test/")

	for _, suffix := range suffixes {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: oldNamespace, Name: r.name + "-ingress-nginx-controller" + suffix}}
		door := r.fleet.At(r.AwaitAddress(service))
		r.Eventually("the old address and the fleet's own to respond alike", func() error {
			if old, preview := responsesOf(door), responsesOf(r.fleet); old != preview || !strings.Contains(old, "308 https://shop.test/a?b") {
				return fmt.Errorf("old:\n%s\nfleet:\n%s", old, preview)
			}
			return nil
		})
		r.services, r.doors, r.responses = append(r.services, service), append(r.doors, door), append(r.responses, responsesOf(door))
		r.loads[door.SteadyPosts(15, "https://shop.test/")] = http.StatusOK
		r.loads[door.SteadyConnections(5, "https://shop.test/")] = http.StatusOK
		r.loads[door.SteadyConnections(5, "http://shop.test/")] = http.StatusPermanentRedirect
	}
	r.servedByFleet(false)
	return r
}

func operatorImage(s *harness.Sandbox) string {
	return s.Kubectl("get", "deployment", "tidegate-operator", "--namespace", v1alpha1.DefaultNamespace, "--output=jsonpath={.spec.template.spec.containers[0].image}")
}

func responsesOf(door *harness.Fleet) (text string) {
	for _, url := range []string{"http://shop.test/a?b", "https://shop.test/a?b", "http://other.test/", "https://other.test/"} {
		door.HTTP.CloseIdleConnections()
		if response, err := door.Get(url); err != nil || response.StatusCode >= http.StatusInternalServerError {
			text += fmt.Sprintln(url, "failed at", door.Address, err)
		} else {
			text += fmt.Sprintln(url, response.StatusCode, response.Header.Get("Location"), response.Echo.App, response.Echo.URI)
		}
	}
	return text
}

// servedByFleet also checks that no response has changed. The old controller does not set X-Real-IP, which tells the two apart.
func (r *release) servedByFleet(want bool) {
	r.t.Helper()
	for i, door := range r.doors {
		for range 6 {
			door.HTTP.CloseIdleConnections()
			if got := door.Await(http.StatusOK, "https://shop.test/").Echo.Headers.Get("X-Real-Ip") != ""; got != want {
				r.t.Fatalf("%s is served by the fleet: %t, want %t", r.services[i].Name, got, want)
			}
		}
		if got := responsesOf(door); got != r.responses[i] {
			r.t.Errorf("%s responds with\n%s\ninstead of\n%s", r.services[i].Name, got, r.responses[i])
		}
	}
}

func (r *release) awaitReason(reason string) (message string) {
	r.t.Helper()
	r.Eventually("the reason "+reason, func() error {
		err := r.Refresh(r.fleet.Resource)
		c := meta.FindStatusCondition(r.fleet.Resource.Status.Conditions, v1alpha1.ConditionAddressOwned)
		if err != nil || c == nil || c.Reason != reason || c.ObservedGeneration != r.fleet.Resource.Generation {
			return fmt.Errorf("it has %v (%w)", c, err)
		}
		message = c.Message
		return nil
	})
	return message
}

// isLive checks that a new Ingress gets the old address, which a fleet in shadow would not write.
func (r *release) isLive(name string) {
	r.t.Helper()
	ingress := r.fleet.Ingress(name, name+".test", "web")
	r.Create(ingress)
	r.Eventually("the old address in the status of "+name, func() error {
		if err := r.Refresh(ingress); err != nil || len(ingress.Status.LoadBalancer.Ingress) != 1 || ingress.Status.LoadBalancer.Ingress[0].IP != r.doors[0].Address {
			return fmt.Errorf("it has %v (%w)", ingress.Status, err)
		}
		return nil
	})
}

// finish removes the old controller, and then edits the resource.
func (r *release) finish() {
	r.run(0, "helm", "uninstall", r.name, "--namespace", oldNamespace)
	r.Eventually("the release's pods and the fleet's preview to go", func() error {
		if pods := r.Kubectl("get", "pods", "--namespace", oldNamespace, "--selector=app.kubernetes.io/instance="+r.name, "--output=name"); pods != "" {
			return fmt.Errorf("left: %s", pods)
		}
		if err := r.Refresh(&corev1.Service{ObjectMeta: r.fleet.Meta()}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the preview is left (%w)", err)
		}
		return r.Refresh(&networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: r.name}})
	})
	r.apply("")
	r.fleet.AwaitCondition(v1alpha1.ConditionReady)
	r.isLive("last")
	r.servedByFleet(true)
	for load, status := range r.loads {
		load.StopWithOnly(status)
	}

	r.Update(r.fleet.Resource, func() {
		r.fleet.Resource.Spec.HTTPDisabled = true
		r.fleet.Resource.Spec.TCPServices = []v1alpha1.StreamService{{Port: 7000, Service: v1alpha1.ServicePortReference{
			ObjectReference: v1alpha1.ObjectReference{Namespace: r.Namespace, Name: "web"}, Port: intstr.FromInt32(harness.PortTCP),
		}}}
	})
	for i, door := range r.doors {
		r.Eventually("the edit to reach "+r.services[i].Name, func() error {
			door.HTTP.CloseIdleConnections()
			if _, err := door.Get("http://shop.test/"); err == nil {
				return fmt.Errorf("port 80 still responds")
			}
			return echoesOverTCP(net.JoinHostPort(door.Address, "7000"))
		})
		before := r.services[i].DeepCopy()
		if r.Refresh(r.services[i]) != nil || r.services[i].UID != before.UID || r.services[i].Spec.Ports[0].NodePort != before.Spec.Ports[1].NodePort {
			r.t.Errorf("the Service was\n%v\nand is\n%v", before, r.services[i])
		}
	}
}

func echoesOverTCP(address string) error {
	connection, err := net.DialTimeout("tcp", address, 5*time.Second)
	if err != nil {
		return err
	}
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(5 * time.Second))
	_, _ = io.WriteString(connection, "ping")
	_, err = io.ReadFull(connection, make([]byte, 4))
	return err
}

const keep = `.annotations.helm\.sh/resource-policy=keep`

// TestTakeoverByCommands walks docs/migrate/from-ingress-nginx.md to its end.
func TestTakeoverByCommands(t *testing.T) {
	t.Parallel()
	r := startRelease(t, "values-node-ports.yaml", "", "-internal")
	r.says(r.responses[0], "https://other.test/ 200  fallback")
	internal := r.services[1].Name
	r.says(r.run(1, "tidegate", "cutover", r.name), "'controller.service"+keep, "--service "+internal)
	r.says(r.run(1, "tidegate", "cutover", r.name, "--service", internal), "'controller.service.internal"+keep)
	r.upgrade("controller.service"+keep, "controller.service.internal"+keep, "controller.ingressClassResource"+keep)

	r.says(r.run(0, "tidegate", "cutover", r.name), "targetPort: https -> http", "The address stays "+r.doors[0].Address)
	r.says(r.awaitReason("NotAdopted"), "tidegate adopt")
	r.apply("")
	if r.awaitReason("NotAdopted"); !r.fleet.Resource.Spec.Shadow {
		t.Error("the file has not set shadow again")
	}
	r.isLive("reapplied")

	r.says(r.run(0, "tidegate", "adopt", r.name, "--dry-run"), "takeover: Adopt", "Nothing was adopted")
	r.says(r.run(0, "tidegate", "adopt", r.name), "The fleet owns", r.doors[1].Address)
	r.servedByFleet(true)
	r.finish()
}

// TestTakeoverThroughGit does the same by files alone, and goes back once on the way.
func TestTakeoverThroughGit(t *testing.T) {
	t.Parallel()
	r := startRelease(t, "values-ip-targets.yaml", "")
	r.apply("takeover: Adopt")
	r.says(r.awaitReason("TakeoverBlocked"), "Helm would delete the Service")
	r.apply("")
	r.awaitReason("InShadow")

	r.upgrade("controller.service" + keep)
	r.upgrade("controller.service.enabled=false")
	for _, step := range []struct{ takeover, reason string }{{"Adopt", "Adopted"}, {"Return", "InShadow"}, {"Adopt", "Adopted"}} {
		r.apply("takeover: " + step.takeover)
		r.awaitReason(step.reason)
		r.servedByFleet(step.takeover == "Adopt")
	}
	old := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: oldNamespace, Name: r.services[0].Name}}
	if r.Refresh(old) != nil || old.Generation != 1 || slices.ContainsFunc(r.fleet.Pods(), func(pod corev1.Pod) bool { return len(pod.Labels) > 5 }) {
		t.Errorf("the old Deployment has generation %d, and the fleet's pods are %v", old.Generation, r.fleet.Pods())
	}
	r.finish()
}
