//go:build e2e && fault

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/authority"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/test/e2e/harness"
	"tidegate.dev/tidegate/test/programs"
)

// These faults reach every fleet on the cluster, so none of the tests is parallel, and each leaves the operator whole.

// nextImage has the checkout's own programs under another name. "make fault-test" loads it.
const nextImage = "localhost/tidegate:next"

func system(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: name}
}

// run works in a test's cleanup too.
func (x *trial) run(program string, args ...string) string {
	x.t.Helper()
	output, err := exec.Command(program, append([]string{"--namespace", v1alpha1.DefaultNamespace}, args...)...).CombinedOutput()
	if err != nil {
		x.t.Fatalf("%s %s: %v: %s", program, args, err, output)
	}
	return string(output)
}

func (x *trial) awaitOperator() {
	x.t.Helper()
	x.run("kubectl", "rollout", "status", "deployment", fleet.OperatorService, "--timeout=4m")
}

func (x *trial) operators() []corev1.Pod {
	x.t.Helper()
	var pods corev1.PodList
	x.must(x.Client.List(x.t.Context(), &pods, client.InNamespace(v1alpha1.DefaultNamespace)))
	return slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return !strings.HasPrefix(p.Name, fleet.OperatorService) })
}

func (x *trial) awaitNoOperator() {
	x.t.Helper()
	x.Eventually("the operators to go", func() error {
		if pods := x.operators(); len(pods) > 0 {
			return fmt.Errorf("%s is there", pods[0].Name)
		}
		return nil
	})
}

// stopOperators scales them to none, until the test ends or start is called.
func (x *trial) stopOperators() (start func()) {
	x.t.Helper()
	start = sync.OnceFunc(func() {
		x.run("kubectl", "scale", "deployment", fleet.OperatorService, "--replicas=2")
		x.awaitOperator()
	})
	x.t.Cleanup(start)
	x.run("kubectl", "scale", "deployment", fleet.OperatorService, "--replicas=0")
	x.awaitNoOperator()
	return start
}

// awaitLeader waits until a new Ingress gets its address, which only a leader writes.
func (x *trial) awaitLeader(name string) {
	x.t.Helper()
	ingress := x.fleet.Ingress(name, name+".test", "web")
	x.Create(ingress)
	x.timed("a leader writes", func() {
		x.Eventually("an address", func() error {
			if err := x.Refresh(ingress); err != nil || len(ingress.Status.LoadBalancer.Ingress) > 0 {
				return err
			}
			return errors.New("there is none")
		})
	})
}

func (x *trial) samePod(before corev1.Pod) {
	x.t.Helper()
	if now := x.pod(); now.UID != before.UID || now.Status.ContainerStatuses[0].RestartCount != 0 {
		x.t.Errorf("pod %s was restarted or replaced", before.Name)
	}
}

func externalScaling(spec *v1alpha1.NginxIngressControllerSpec) {
	spec.Scaling.Mode = v1alpha1.ScalingExternal
}

func TestFaultLeaderKilled(t *testing.T) {
	x := newTrial(t)
	x.stopOperators()() // New pods, which the kubelet restarts without a delay.
	x.awaitLeader("before")
	load := x.steady()
	lease := &coordinationv1.Lease{ObjectMeta: system(fleet.OperatorService)}
	x.must(x.Refresh(lease))
	operators := x.operators()
	leader := slices.IndexFunc(operators, func(p corev1.Pod) bool { return strings.HasPrefix(*lease.Spec.HolderIdentity, p.Name) })
	x.kill(operators[leader], "/usr/bin/tidegate operator")
	x.addHost("during")()
	x.awaitLeader("after")
	x.awaitRoutes("Current")
	load.StopWithoutLoss()
	x.awaitOperator()
}

func TestFaultBothOperatorsDown(t *testing.T) {
	x := newTrial(t, externalScaling)
	load, first := x.steady(), x.pod()
	start := x.stopOperators()
	await := x.addHost("during")
	x.awaitMetric(first, isZero, "tidegate_feed_connected")

	deployment := &appsv1.Deployment{ObjectMeta: x.fleet.Meta()}
	x.timed("a second pod is ready", func() {
		x.Update(deployment, func() { deployment.Spec.Replicas = new(int32(2)) })
		x.AwaitRollout(deployment)
	})
	pods := x.fleet.Pods()
	second := pods[slices.IndexFunc(pods, func(p corev1.Pod) bool { return p.UID != first.UID })]
	x.Eventually("the second pod to answer", func() error {
		x.fleet.HTTP.CloseIdleConnections()
		x.fleet.Await(http.StatusOK, steadyURL)
		if !strings.Contains(x.run("kubectl", "logs", second.Name), `"GET / HTTP/1.1" 200`) {
			return errors.New("its log has no request")
		}
		return nil
	})

	start()
	await()
	for _, pod := range pods {
		x.awaitMetric(pod, isPositive, "tidegate_feed_connected")
	}
	load.StopWithoutLoss()
}

func TestFaultAPIServerDown(t *testing.T) {
	const refuse = "tcp dport 6443 reject with tcp reset"
	x := newTrial(t)
	load, pod := x.steady(), x.pod()
	t.Cleanup(x.awaitOperator)

	// The pods lose it first, so that there is a change for the operators to miss.
	liftForPods := x.filter(`iifname "cni0" `+refuse, `ip daddr 10.244.0.0/24 tcp sport 6443 reject with tcp reset`)
	await := x.addHost("during")
	x.timed("the agent shows it", func() { x.awaitMetric(pod, isZero, "tidegate_feed_connected") })
	lift := x.filter(refuse)
	// After 50 s without its kubelet, Kubernetes would call the node's pods unready, and empty the app's Service.
	time.Sleep(15 * time.Second)
	x.fleet.Await(http.StatusNotFound, "http://during.test/")
	lift()
	liftForPods()
	await()
	x.awaitLeader("after")
	load.StopWithoutLoss()
	x.samePod(pod)
}

// apiServer returns the process of this cluster's own, which shares the test's network namespace.
func (x *trial) apiServer() int {
	x.t.Helper()
	ours, err := os.Readlink("/proc/self/ns/net")
	x.must(err)
	processes, err := procfs.AllProcs()
	x.must(err)
	for _, process := range processes {
		// A process that has just ended has neither.
		name, _ := process.Comm()
		if network, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", process.PID)); name == "kube-apiserver" && network == ours {
			return process.PID
		}
	}
	x.t.Fatal("the cluster has no API server")
	return 0
}

// A new API server has none of the old one's watches, and must first fill its caches.
func TestFaultAPIServerKilled(t *testing.T) {
	x := newTrial(t)
	load, pod := x.steady(), x.pod()
	t.Cleanup(x.awaitOperator)
	x.must(syscall.Kill(x.apiServer(), syscall.SIGKILL))
	x.timed("the agent shows it", func() { x.awaitMetric(pod, isZero, "tidegate_feed_connected") })
	x.timed("the API server is back", func() {
		x.Eventually("the API server", func() error { return x.Refresh(x.fleet.Resource) })
	})
	x.addHost("during")()
	x.awaitLeader("after")
	x.awaitMetric(pod, isPositive, "tidegate_feed_connected")
	load.StopWithoutLoss()
	x.samePod(pod)
}

// remount has the kubelet refresh a pod's Secrets now rather than within a minute, and waits for a certificate.
func (x *trial) remount(pod corev1.Pod, certificate []byte) {
	x.t.Helper()
	mounted := fmt.Sprintf("/proc/%d/root/etc/tidegate/feed/%s", x.Workers(pod)[0], pki.CertificateFile)
	x.Eventually("the kubelet to mount the certificate", func() error {
		if found, err := os.ReadFile(mounted); err != nil || slices.Equal(found, certificate) {
			return err
		}
		x.Update(&pod, func() {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "test/remount", time.Now().Format(time.TimeOnly))
		})
		return errors.New("it has another")
	})
}

// awaitReissue waits until the fleet's Secret has another certificate, and the pod has that.
func (x *trial) awaitReissue(pod corev1.Pod, secret *corev1.Secret) {
	x.t.Helper()
	old := slices.Clone(secret.Data[pki.CertificateFile])
	x.Eventually("a new certificate", func() error {
		if err := x.Refresh(secret); err != nil || !slices.Equal(old, secret.Data[pki.CertificateFile]) {
			return err
		}
		return errors.New("it is the old one")
	})
	x.remount(pod, secret.Data[pki.CertificateFile])
}

func TestFaultCertificatesExpiredAndRenewed(t *testing.T) {
	x := newTrial(t)
	load, pod := x.steady(), x.pod()
	ca := &corev1.Secret{ObjectMeta: system(authority.SecretName)}
	own := &corev1.Secret{ObjectMeta: system(fleet.FeedSecretName(x.fleet.Resource))}
	// plant gives the cluster a CA of some age, and the pod a certificate from it, while no operator looks.
	plant := func(caAge, certificateAge time.Duration) {
		start := x.stopOperators()
		old, err := pki.Authority{}.Renew(time.Now().Add(-caAge))
		x.must(err)
		certificates, keys, err := old.Encode()
		x.must(err)
		credentials, err := old.Issue(time.Now().Add(-certificateAge), pki.Credentials{}, pki.FleetName(x.fleet.Resource.Name))
		x.must(err)
		x.Update(ca, func() { ca.Data = map[string][]byte{pki.CAFile: certificates, "ca.key": keys} })
		x.Update(own, func() { own.Data = credentials.Files() })
		x.remount(pod, credentials.Certificate)
		start()
	}

	plant(pki.AuthorityLifetime+time.Hour, pki.CertificateLifetime+time.Hour)
	x.awaitReissue(pod, own)
	x.addHost("expired")()

	plant(pki.AuthorityLifetime*3/4, pki.CertificateLifetime*3/4)
	x.addHost("due")()
	x.awaitReissue(pod, own)
	if trusted := strings.Count(string(own.Data[pki.CAFile]), "BEGIN CERTIFICATE"); trusted != 2 {
		t.Errorf("the fleet trusts %d CAs, want the old one and its successor", trusted)
	}
	x.stopOperators()() // For a handshake with the renewed certificate.
	x.addHost("renewed")()
	load.StopWithoutLoss()
	x.samePod(pod)
}

// installer returns a function that installs the checkout's chart with the values of now, which the cleanup does too.
func (x *trial) installer() func() {
	values := filepath.Join(x.t.TempDir(), "values.yaml")
	x.must(os.WriteFile(values, []byte(x.run("helm", "get", "values", "tidegate", "-o", "yaml")), 0o600))
	install := func() {
		x.run("helm", "upgrade", "--install", "tidegate", programs.Checkout("charts", "tidegate"), "-f", values, "--force-conflicts")
		x.awaitOperator()
	}
	x.t.Cleanup(install)
	return install
}

func TestFaultUpgradeAndRollback(t *testing.T) {
	x := newTrial(t, func(spec *v1alpha1.NginxIngressControllerSpec) { spec.Drain.BalancerWaitSeconds = new(int32(3)) })
	x.installer()
	load, oldImage := x.steady(), x.pod().Spec.Containers[0].Image
	runs := func(image string) {
		t.Helper()
		deployment := &appsv1.Deployment{ObjectMeta: x.fleet.Meta()}
		x.Eventually("the fleet to follow", func() error {
			if err := x.Refresh(deployment); err != nil || deployment.Spec.Template.Spec.Containers[0].Image == image {
				return err
			}
			return errors.New("it has another image")
		})
		x.AwaitRollout(deployment)
	}
	pin := func(image string) { x.Update(x.fleet.Resource, func() { x.fleet.Resource.Spec.Image = image }) }
	shortNames := func() string {
		return x.run("kubectl", "get", "crd", "nginxingresscontrollers.tidegate.dev", "-o", "jsonpath={.spec.names.shortNames}")
	}

	// The next release has another image and another CRD.
	chart := t.TempDir()
	x.must(os.CopyFS(chart, os.DirFS(programs.Checkout("charts", "tidegate"))))
	crd := strings.Replace(string(v1alpha1.CRD), "    - tide\n", "    - tide\n    - tidenext\n", 1)
	x.must(os.WriteFile(filepath.Join(chart, "files", "crd.yaml"), []byte(crd), 0o600))

	pin(oldImage)
	x.run("helm", "upgrade", "tidegate", chart, "--reuse-values", "--set", "image.tag=next", "--force-conflicts")
	x.awaitOperator()
	if !strings.Contains(shortNames(), "tidenext") {
		t.Error("the upgrade did not bring its CRD")
	}
	x.addHost("old-agent")()
	pin("")
	runs(nextImage)

	pin(nextImage)
	x.run("helm", "rollback", "tidegate", "--force-conflicts")
	x.awaitOperator()
	if strings.Contains(shortNames(), "tidenext") {
		t.Error("the rollback did not bring its CRD")
	}
	x.addHost("new-agent")()
	pin("")
	runs(oldImage)
	load.StopWithoutLoss()
}

// TestFaultUpgradeFromTheRelease starts from the last release's own chart and programs, which "make fault-test" builds.
func TestFaultUpgradeFromTheRelease(t *testing.T) {
	const releasedImage = "localhost/tidegate:released"
	setUp := &trial{Sandbox: harness.New(t), t: t}
	upgrade := setUp.installer()
	setUp.run("helm", "upgrade", "tidegate", programs.Checkout("out", "released", "charts", "tidegate"), "--reset-then-reuse-values", "--set", "image.tag=released", "--force-conflicts")
	setUp.awaitOperator()
	x := newTrial(t, func(spec *v1alpha1.NginxIngressControllerSpec) {
		spec.Drain.BalancerWaitSeconds, spec.Config = new(int32(3)), map[string]string{"hsts-max-age": "7"}
	})
	// This one is rolled too, since the pod template differs between the releases.
	pinned := newTrial(t, func(spec *v1alpha1.NginxIngressControllerSpec) {
		spec.Drain.BalancerWaitSeconds, spec.Image = new(int32(3)), releasedImage
	})
	x.awaitRoutes("Current")
	ca, ingress := &corev1.Secret{ObjectMeta: system(authority.SecretName)}, &networkingv1.Ingress{ObjectMeta: x.Meta("steady")}
	// added are the conditions that only this release writes.
	stored := func(added ...string) string {
		resource := x.fleet.Resource
		x.Eventually("both addresses", func() error {
			err := errors.Join(x.Refresh(ca), x.Refresh(ingress), x.Refresh(resource))
			if err == nil && (len(ingress.Status.LoadBalancer.Ingress) == 0 || resource.Status.Address == "") {
				return errors.New("one is missing")
			}
			return err
		})
		conditions := added
		for _, condition := range resource.Status.Conditions {
			conditions = append(conditions, condition.Type)
		}
		slices.Sort(conditions)
		text, err := json.Marshal([]any{sha256.Sum256(fmt.Append(nil, ca.Data)), ingress.Status, resource.UID, resource.Spec, resource.Status.Address, conditions})
		x.must(err)
		return string(text)
	}
	want, loads := map[bool]string{true: stored(), false: stored(v1alpha1.ConditionReady)}, []*harness.Load{x.steady(), pinned.steady()}
	follows := func(step string, released bool) {
		t.Helper()
		deployment := &appsv1.Deployment{ObjectMeta: x.fleet.Meta()}
		x.Eventually("the fleet to follow the "+step, func() error {
			if err := x.Refresh(deployment); err != nil || (deployment.Spec.Template.Spec.Containers[0].Image == releasedImage) == released {
				return err
			}
			return errors.New("it has another image")
		})
		x.AwaitRollout(deployment)
		x.addHost(step)()
		x.awaitRoutes("Current")
		if before, after := want[released], stored(); after != before {
			t.Errorf("the %s has changed\n%s\ninto\n%s", step, before, after)
		}
	}

	upgrade()
	follows("upgrade", false)
	pinned.awaitRoutes("PodOtherVersion")
	served := pinned.addHost("waiting")
	x.run("helm", "rollback", "tidegate", "--force-conflicts")
	x.awaitOperator()
	follows("rollback", true)
	served()
	for _, load := range loads {
		load.StopWithoutLoss()
	}
}

func TestFaultUninstall(t *testing.T) {
	x := newTrial(t)
	install := x.installer()
	load, pod := x.steady(), x.pod()
	x.run("helm", "uninstall", "tidegate")
	x.awaitNoOperator()
	await := x.addHost("during")
	x.awaitMetric(pod, isZero, "tidegate_feed_connected")
	if address := x.AwaitFleet(x.fleet.Resource.Name).Address; address != x.fleet.Address {
		t.Errorf("the address went from %s to %s", x.fleet.Address, address)
	}
	install()
	await()
	load.StopWithoutLoss()
	x.samePod(pod)
}
