package operator_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/test/programs"
)

const (
	system = v1alpha1.DefaultNamespace
	// lost is the one namespace in which the operator is meant to be denied.
	lost = "lost"
)

var cluster operatortest.Cluster

// TestMain is also the operator's process.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "operator" {
		ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	operatortest.Main(m, &cluster)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tryHelm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, cluster.Environment.KubeConfig, 0o600))
	out, err := exec.Command("helm", append(args, "--kubeconfig", kubeconfig, "--namespace", system)...).CombinedOutput()
	return string(out), err
}

func helm(t *testing.T, args ...string) {
	t.Helper()
	if out, err := tryHelm(t, args...); err != nil {
		t.Fatalf("helm %v: %v\n%s", args, err, out)
	}
}

// install installs or upgrades the chart. It takes over the CRD that the test cluster starts with.
func install(t *testing.T, values ...string) {
	t.Helper()
	args := []string{"upgrade", "--install", "tidegate", programs.Checkout("charts", "tidegate"), "--take-ownership", "--force-conflicts", "--reset-values"}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	helm(t, args...)
}

// replica is the operator as a process, with the arguments and the permissions that the installed chart gives it.
type replica struct {
	metrics, webhook, probes string
	stop                     func()

	mu     sync.Mutex
	writes []string
}

func start(t *testing.T) *replica {
	t.Helper()
	deployment := get[appsv1.Deployment](t, system, "tidegate-operator")
	r := &replica{metrics: operatortest.FreeAddress(t), webhook: operatortest.FreeAddress(t), probes: operatortest.FreeAddress(t)}
	container := deployment.Spec.Template.Spec.Containers[0]
	command := exec.Command(os.Args[0], slices.Concat(container.Command[1:], container.Args, []string{
		"--kubeconfig=" + r.proxy(t, deployment.Spec.Template.Spec.ServiceAccountName), "--feed-address=" + operatortest.FreeAddress(t),
		"--metrics-address=" + r.metrics, "--webhook-address=" + r.webhook, "--probe-address=" + r.probes,
	})...)
	var log bytes.Buffer
	command.Stderr = &log
	must(t, command.Start())
	r.stop = sync.OnceFunc(func() {
		_ = command.Process.Signal(syscall.SIGTERM) // Wait reports a process that has ended already.
		if err := command.Wait(); err != nil || t.Failed() || strings.Contains(log.String(), "PRIVATE KEY") {
			t.Errorf("the operator ended with %v and logged:\n%s", err, &log)
		}
	})
	t.Cleanup(r.stop)
	operatortest.Eventually(t, func() error {
		response, err := http.Get("http://" + r.probes + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return want("/readyz", response.StatusCode, http.StatusOK)
	})
	return r
}

// proxy stands before the API server, records the operator's writes, and fails the test if RBAC denies it anything.
func (r *replica) proxy(t *testing.T, account string) (kubeconfig string) {
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + system + ":" + account
	transport, err := rest.TransportFor(config)
	must(t, err)
	target, err := url.Parse(config.Host)
	must(t, err)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:       func(request *httputil.ProxyRequest) { request.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		ModifyResponse: func(response *http.Response) error {
			request := response.Request.Method + " " + response.Request.URL.Path
			if response.StatusCode == http.StatusForbidden && !strings.Contains(request, "/namespaces/"+lost+"/") {
				t.Errorf("the chart does not let the operator %s", request)
			}
			if response.Request.Method != http.MethodGet {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.writes = append(r.writes, request+" "+response.Status)
			}
			return nil
		},
	})
	t.Cleanup(server.Close)
	kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	const format = "{kind: Config, apiVersion: v1, current-context: c, clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}]}"
	must(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, "---\n"+format, server.URL), 0o600))
	return kubeconfig
}

// takeWrites returns the requests since the last call that could change an object and have the text in "METHOD PATH STATUS".
func (r *replica) takeWrites(text string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	writes := slices.DeleteFunc(r.writes, func(write string) bool { return !strings.Contains(write, text) })
	r.writes = nil
	return writes
}

type pointer[T any] interface {
	*T
	client.Object
}

// await returns an object once it exists and passes check.
func await[T any, P pointer[T]](t *testing.T, namespace, name string, check func(P) error) (object P) {
	t.Helper()
	operatortest.Eventually(t, func() error {
		object = new(T)
		if err := cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object); err != nil {
			return err
		}
		return check(object)
	})
	return object
}

func get[T any, P pointer[T]](t *testing.T, namespace, name string) P {
	t.Helper()
	return await(t, namespace, name, func(P) error { return nil })
}

// absent returns an error if an object exists.
func absent[T any, P pointer[T]](t *testing.T, namespace, name string) error {
	if err := cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, P(new(T))); !apierrors.IsNotFound(err) {
		return fmt.Errorf("%T %s should not exist; reading it gave the error %w", *new(T), name, err)
	}
	return nil
}

func want(what string, got, expected any) error {
	if got, expected := fmt.Sprint(got), fmt.Sprint(expected); got != expected {
		return fmt.Errorf("%s is %s, want %s", what, got, expected)
	}
	return nil
}

func newFleet(t *testing.T, name, spec string) *v1alpha1.NginxIngressController {
	t.Helper()
	resource := &v1alpha1.NginxIngressController{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, yaml.UnmarshalStrict([]byte(spec), &resource.Spec))
	cluster.Create(t, resource)
	return resource
}

// edit sends YAML as a merge patch.
func edit(t *testing.T, object client.Object, patch string) {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	must(t, err)
	if strings.HasPrefix(patch, "status:") {
		must(t, cluster.Client.Status().Patch(t.Context(), object, client.RawPatch(types.MergePatchType, body)))
	} else {
		must(t, cluster.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, body)))
	}
}

// awaitCondition waits for a condition of the fleet's current generation to read as "STATUS REASON".
func awaitCondition(t *testing.T, name, conditionType, expected string) *v1alpha1.NginxIngressController {
	t.Helper()
	return await(t, "", name, func(resource *v1alpha1.NginxIngressController) error {
		c := meta.FindStatusCondition(resource.Status.Conditions, conditionType)
		if c == nil || c.ObservedGeneration != resource.Generation || resource.Status.ObservedGeneration != resource.Generation {
			return fmt.Errorf("%s of %s is not current: %v", conditionType, name, c)
		}
		return want(conditionType+" ("+c.Message+")", string(c.Status)+" "+c.Reason, expected)
	})
}

// settle waits until the operator has applied the fleet's current spec without a fault.
func settle(t *testing.T, name string) *v1alpha1.NginxIngressController {
	t.Helper()
	return awaitCondition(t, name, "Progressing", "Unknown ControllerDeploymentProgressingUnknown")
}

func awaitEvent(t *testing.T, object client.Object, reason string) {
	t.Helper()
	operatortest.Eventually(t, func() error {
		var events corev1.EventList
		must(t, cluster.Client.List(t.Context(), &events, client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "reason": reason}))
		return want("having the event "+reason, len(events.Items) > 0, true)
	})
}
