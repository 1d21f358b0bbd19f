//go:build e2e && fault

package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"tidegate.dev/tidegate/test/e2e/harness"
)

func TestFaultFeedStalled(t *testing.T) {
	t.Parallel()
	x := newTrial(t)
	pod, load := x.pod(), x.steady()
	lift := x.filter("ip saddr "+pod.Status.PodIP+" tcp dport 9443 drop", "ip daddr "+pod.Status.PodIP+" tcp sport 9443 drop")
	await := x.addHost("during")
	x.timed("the agent notices", func() { x.awaitMetric(pod, isZero, "tidegate_feed_connected") })
	x.awaitRoutes("PodDisconnected")
	lift()
	await()
	x.awaitRoutes("Current")
	load.StopWithoutLoss()
}

func TestFaultAgentKilled(t *testing.T) {
	t.Parallel()
	x := newTrial(t)
	load := x.fleet.SteadyConnections(50, steadyURL)
	x.survivesKill("/usr/bin/tidegate-agent")

	// Kubernetes takes the pod out of the Service and puts it back, and may do both after the new container has answered.
	x.Eventually("the pod to be ready", func() error {
		if status := x.pod().Status.ContainerStatuses[0]; status.RestartCount != 1 || !status.Ready {
			return fmt.Errorf("restarted %d times, ready: %t", status.RestartCount, status.Ready)
		}
		return nil
	})
	time.Sleep(2 * time.Second) // kube-proxy follows once a second.
	x.staysInService()
	x.stopWithRoutes("through the Service", load)
}

func TestFaultDictionaryFull(t *testing.T) {
	t.Parallel()
	x := newTrial(t)
	load, workers := x.steady(), x.Workers(x.pod())
	// Routes are added until the workers change: nothing else here causes a reload, so the dictionary has grown.
	var hosts int
	for ; slices.Equal(workers, x.Workers(x.pod())); hosts++ {
		if hosts == 100 {
			t.Fatal("the dictionary never filled up")
		}
		name := fmt.Sprint("big-", hosts)
		ingress := x.fleet.Ingress(name, name+".test", "web")
		rule := ingress.Spec.Rules[0].HTTP
		for i := range 1200 {
			path := rule.Paths[0]
			path.Path = fmt.Sprintf("/%0700d", i)
			rule.Paths = append(rule.Paths, path)
		}
		x.Create(ingress)
		x.fleet.Await(http.StatusOK, "http://"+name+".test/")
	}
	t.Logf("it grew at %d hosts of 1,200 long paths", hosts)
	for i := range hosts {
		x.fleet.Await(http.StatusOK, fmt.Sprintf("http://big-%d.test/", i))
	}
	x.awaitRoutes("Current")
	load.StopWithoutLoss()
}

// inMountsOf runs a function among the mounts of a process.
func inMountsOf(pid int, run func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread ends here.
		namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid))
		if err == nil {
			defer namespace.Close()
			err = errors.Join(unix.Unshare(unix.CLONE_FS), unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNS))
		}
		if err == nil {
			err = run()
		}
		result <- err
	}()
	return <-result
}

func TestFaultTemporaryDiskFull(t *testing.T) {
	t.Parallel()
	const bodies = "/var/tmp/tidegate/nginx/client_body"
	x := newTrial(t)
	load, worker := x.steady(), x.Workers(x.pod())[0]
	upload := func(want int) {
		t.Helper()
		response, err := x.fleet.HTTP.Post(steadyURL, "text/plain", strings.NewReader(strings.Repeat("x", 100_000)))
		x.must(err)
		defer response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("an upload got %d, want %d", response.StatusCode, want)
		}
	}
	x.must(inMountsOf(worker, func() error { return unix.Mount("tmpfs", bodies, "tmpfs", 0, "size=4k,mode=0777") }))
	upload(http.StatusInternalServerError)
	x.awaitMetric(x.pod(), isPositive, "nginx_ingress_controller_requests{", `status="500"`)
	x.addHost("during")()
	x.must(inMountsOf(worker, func() error { return unix.Unmount(bodies, unix.MNT_DETACH) }))
	upload(http.StatusOK)
	load.StopWithoutLoss()
}

// backend serves a Service from this process, on the node's address.
func (x *trial) backend(name string, handler http.HandlerFunc) {
	server := httptest.NewUnstartedServer(handler)
	x.must(server.Listener.Close())
	node := x.pod().Status.HostIP
	listener, err := net.Listen("tcp", net.JoinHostPort(node, "0"))
	x.must(err)
	server.Listener = listener
	server.Start()
	x.t.Cleanup(server.Close)
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: x.Meta(name), AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{node}}},
		Ports:     []discoveryv1.EndpointPort{{Port: new(int32(listener.Addr().(*net.TCPAddr).Port))}},
	}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: name}
	x.Create(slice, &corev1.Service{ObjectMeta: x.Meta(name), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: harness.PortHTTP}}}},
		x.fleet.Ingress(name, name+".test", name, "proxy-read-timeout", "2"))
}

func TestFaultBackendsHangOrReset(t *testing.T) {
	t.Parallel()
	x := newTrial(t)
	x.backend("hangs", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	x.backend("resets", func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
		}
	})
	load := x.steady()
	x.fleet.Await(http.StatusBadGateway, "http://resets.test/")
	x.fleet.Await(http.StatusGatewayTimeout, "http://hangs.test/")
	doomed := x.fleet.Steady(50, "http://hangs.test/", "http://resets.test/")
	for _, status := range []string{"502", "504"} {
		x.awaitMetric(x.pod(), func(n float64) bool { return n > 100 }, "nginx_ingress_controller_requests{", `status="`+status+`"`)
	}
	t.Logf("the broken backends' requests: %v", doomed.Stop().StatusCodes)
	load.StopWithoutLoss()
}

func TestFaultDNSDown(t *testing.T) {
	t.Parallel()
	x := newTrial(t)
	x.Create(x.fleet.Ingress("external", "external.test", "external"), &corev1.Service{
		ObjectMeta: x.Meta("external"),
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "web." + x.Namespace + ".svc.cluster.local"},
	})
	x.fleet.Await(http.StatusOK, "http://external.test/")
	pod, load := x.pod(), x.steady("http://external.test/")
	lift := x.filter("ip saddr " + pod.Status.PodIP + " th dport 53 drop")
	x.awaitMetric(pod, isPositive, "tidegate_agent_dns_failures_total")
	x.addHost("during")()
	time.Sleep(10 * time.Second) // Twice the lifetime of the cluster's records.
	lift()
	load.StopWithoutLoss()
}
