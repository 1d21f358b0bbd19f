package inspect

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	_ "tidegate.dev/tidegate/test/programs"
)

var cluster operatortest.Cluster

func TestMain(m *testing.M) { operatortest.Main(m, &cluster) }

// Every credential in these tests begins with "hunter".
const podLog = `time=2026-01-01T00:00:00Z level=WARN msg="set aside" reason="bad header hunterInSnippet"
192.0.2.1 - - [01/Jan/2026:00:00:00 +0000] "GET /reset/hunterInPath HTTP/1.1" 200 5
{"time":"2026-01-01T00:00:00Z","authorization":"hunterInHeader"}
2026/01/01 00:00:01 [error] 7#7: *1 upstream timed out, client: 192.0.2.1, request: "GET /hunterInRequest HTTP/1.1"
time=2026-01-01T00:00:02Z level=ERROR msg="cannot export" url=https://me:hunterInURL@otel.test/v1?key=hunterInQuery
`

// kubelet serves the logs, since this cluster has no node. It also fails the test on a write, or on a read of ConfigMaps,
// or of Secrets unless they are allowed.
type kubelet struct {
	*testing.T
	next         http.RoundTripper
	allowSecrets bool
}

func (k kubelet) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.Contains(r.URL.Path, "/secrets") && !k.allowSecrets || strings.Contains(r.URL.Path, "/configmaps") || r.Method != http.MethodGet {
		k.Errorf("the request %s %s", r.Method, r.URL.Path)
	}
	if strings.HasSuffix(r.URL.Path, "/log") {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(podLog))}, nil
	}
	return k.next.RoundTrip(r)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// laggingFleet makes a fleet with one pod that lags, and an Ingress with a problem.
func laggingFleet(t *testing.T, allowSecrets bool) *Cluster {
	namespace := cluster.Namespace(t)
	public := &v1alpha1.NginxIngressController{
		ObjectMeta: metav1.ObjectMeta{Name: "public", Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: "hunterApplied"}},
		Spec: v1alpha1.NginxIngressControllerSpec{
			Config:             map[string]string{"use-gzip": "true", "ssl-session-ticket-key": "hunterTicket=="},
			PodAnnotations:     map[string]string{"token": "hunterOnPod"},
			PodTemplate:        &runtime.RawExtension{Raw: []byte(`{"spec": {"containers": [{"name": "proxy", "args": ["hunterInTemplate"]}]}}`)},
			AdditionalServices: []v1alpha1.AdditionalService{{Service: v1alpha1.Service{Name: "more"}, Annotations: map[string]string{"token": "hunterOnService"}}},
		},
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "proxy-1", Labels: fleet.Selector(public)},
		Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: fleet.Container, Image: "tidegate:v1", Env: []corev1.EnvVar{{Name: "KEY", Value: "hunterInEnv"}}},
		}},
	}
	ingress := &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "shop", Annotations: map[string]string{
			"nginx.ingress.kubernetes.io/configuration-snippet": "proxy_set_header Key hunterInSnippet;",
			"nginx.ingress.kubernetes.io/proxy-read-timeout":    "60s",
		}},
		Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: "shop.test"}}},
	}
	cluster.Create(t, public, pod, ingress)
	cluster.Create(t, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: namespace, Name: "shop.1"},
		InvolvedObject: corev1.ObjectReference{Kind: "Ingress", Namespace: namespace, Name: "shop", UID: ingress.UID},
		Source:         corev1.EventSource{Component: "tidegate"},
		Message:        `auth-url: "hunterSinceChanged" is not a URL`,
	})

	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: fleet.Container, Ready: true, RestartCount: 2}}
	must(t, cluster.Client.Status().Update(t.Context(), pod))
	public.Status = v1alpha1.NginxIngressControllerStatus{
		ObservedGeneration: public.Generation, Address: "203.0.113.1",
		Conditions: []metav1.Condition{{
			Type: v1alpha1.ConditionRoutesCurrent, Status: metav1.ConditionFalse, Reason: "PodBehind", Message: "a pod is slow", LastTransitionTime: metav1.Now(),
		}},
		Scaling: &v1alpha1.ScalingStatus{
			Floor: 6, Source: "Schedule", Reason: "the schedule day", Until: &metav1.Time{Time: time.Date(2027, 11, 25, 17, 0, 0, 0, time.UTC)},
			NextRise: &v1alpha1.PlannedRise{Time: metav1.Date(2027, 11, 26, 8, 55, 0, 0, time.UTC), Floor: 30, Source: "Schedule", Reason: "the schedule sale"},
		},
		Settings: &v1alpha1.SettingsStatus{LastWhole: &v1alpha1.WholeSettings{Config: map[string]string{"ssl-session-ticket-key": "hunterEarlier=="}}},
		Routes: &v1alpha1.RoutesStatus{
			Ingresses: 5, Problems: 3, WorstProblems: []string{"Ingress shop: \x1b[2J hunterInSnippet is refused"},
			LaggingPods: []v1alpha1.LaggingPod{{Name: "proxy-1", Reason: "Behind", Since: metav1.NewTime(time.Now().Add(-time.Hour))}},
		},
	}
	must(t, cluster.Client.Status().Update(t.Context(), public))

	config := rest.CopyConfig(cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return kubelet{t, next, allowSecrets} })
	c, err := New(config, namespace)
	must(t, err)
	return c
}

func expect(t *testing.T, text, never string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing", want)
		}
	}
	if strings.Contains(text, never) {
		t.Errorf("%q is there", never)
	}
	if t.Failed() {
		t.Log(text)
	}
}

func TestStatus(t *testing.T) {
	c := laggingFleet(t, true)
	status, err := c.Status(t.Context())
	must(t, err)
	var out strings.Builder
	must(t, status.Print(&out))
	expect(t, out.String(), "\x1b", "public: NOT HEALTHY, class public, address 203.0.113.1", "! RoutesCurrent is False: a pod is slow",
		"balanced, 2 to 100 pods", "Ingresses: 5", "and 2 more", "proxy-1  Ready  2", "Behind for 1h",
		"floor 6 for the schedule day until 2027-11-25T17:00:00Z", "Next rise: to 30 at 2027-11-26T08:55:00Z, for the schedule sale")

	if _, err := c.Status(t.Context(), "private"); err == nil || !strings.Contains(err.Error(), `"private"`) {
		t.Errorf("an unknown fleet gives %v", err)
	}
}

func TestLoadIsAShareOfTheRequest(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "sidecar"}, {Name: fleet.Container}}}}
	pod.Spec.Containers[1].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m")}
	if p := describePod(pod, corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("275000000n")}, nil); *p.CPUPercent != 55 {
		t.Errorf("got %d%%", *p.CPUPercent)
	}
}

func TestReportHasNoCredential(t *testing.T) {
	var out strings.Builder
	must(t, laggingFleet(t, false).WriteReport(t.Context(), &out, io.Discard, "v1.2.3"))
	expect(t, out.String(), "hunter", "tidegate: v1.2.3", "kubernetes: v1.", `use-gzip: "true"`, "ssl-session-ticket-key:",
		"proxy-read-timeout: 60s", "is not a URL", "image: tidegate:v1", "Log of proxy-1 before its restart", "set aside",
		"upstream timed out", "cannot export", "==== Pods of the operator\ncould not be read")
}
