package inspect

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/test/certificates"
)

const day = 24 * time.Hour

// servingFleet creates a fleet that the operator reports as available and current.
func servingFleet(t *testing.T, in *operatortest.Cluster, name string, spec v1alpha1.NginxIngressControllerSpec, more ...metav1.Condition) *v1alpha1.NginxIngressController {
	r := &v1alpha1.NginxIngressController{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	in.Create(t, r)
	r.Status.ObservedGeneration = r.Generation
	for _, condition := range []string{v1alpha1.ConditionAvailable, v1alpha1.ConditionRoutesCurrent} {
		more = append(more, metav1.Condition{Type: condition, Status: metav1.ConditionTrue, Reason: "Fine", LastTransitionTime: metav1.Now()})
	}
	r.Status.Conditions = more
	must(t, in.Client.Status().Update(t.Context(), r))
	return r
}

// show returns the state of the only fleet, and the status as text followed by JSON.
func show(t *testing.T, c *Cluster) (Fleet, string) {
	t.Helper()
	status, err := c.Status(t.Context())
	must(t, err)
	var out strings.Builder
	must(t, status.Print(&out))
	must(t, json.NewEncoder(&out).Encode(status))
	return status.Fleets[0], out.String()
}

func reader(t *testing.T, config *rest.Config, namespace string) *Cluster {
	c, err := New(config, namespace)
	must(t, err)
	return c
}

// tlsSecret has a certificate for *.shop.test with that much left of its life.
func tlsSecret(t *testing.T, namespace, name string, left, life time.Duration) *corev1.Secret {
	end := time.Now().Add(left)
	chain, key := certificates.New(t, end.Add(-life), end, "*.shop.test")
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Type: corev1.SecretTypeTLS, Data: map[string][]byte{
		"tls.crt": chain, "tls.key": key,
	}}
}

// tlsIngress serves NAME.shop.test with the Secret NAME.
func tlsIngress(namespace, name, class string) *networkingv1.Ingress {
	host := name + ".shop.test"
	return &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: networkingv1.IngressSpec{
		IngressClassName: &class, Rules: []networkingv1.IngressRule{{Host: host}}, TLS: []networkingv1.IngressTLS{{Hosts: []string{host}, SecretName: name}},
	}}
}

func certificateLines(f Fleet) string {
	var lines []string
	for _, c := range f.Certificates {
		lines = append(lines, fmt.Sprintf("%s expired=%t: %s", c.Secret, c.Expired, c.users()))
	}
	return strings.Join(lines, "\n")
}

func TestCertificatesOfIngresses(t *testing.T) {
	ns := cluster.Namespace(t)
	servingFleet(t, &cluster, "public", v1alpha1.NginxIngressControllerSpec{
		DefaultSSLCertificate: &v1alpha1.DefaultSSLCertificate{Secret: &v1alpha1.ObjectReference{Namespace: ns, Name: "default"}},
	})
	for name, times := range map[string][2]time.Duration{
		"soon": {13 * day, 90 * day}, "later": {15 * day, 90 * day}, "short-due": {day, 6 * day}, "short-fresh": {3 * day, 6 * day},
	} {
		cluster.Create(t, tlsSecret(t, ns, name, times[0], times[1]), tlsIngress(ns, name, "public"))
	}
	kept := certificate.KeptName("public", object.Ref{Namespace: ns, Name: "deleted"})
	cluster.Create(t, tlsSecret(t, ns, "default", 5*day, 90*day), tlsSecret(t, ns, "unused", -day, 90*day),
		tlsSecret(t, ns, "foreign", -day, 90*day), tlsIngress(ns, "foreign", "another"),
		tlsSecret(t, ns, kept, 7*day, 90*day), tlsIngress(ns, "deleted", "public"))

	c := reader(t, cluster.Config, ns)
	f, text := show(t, c)
	want := strings.ReplaceAll(`NS/short-due expired=false: for short-due.shop.test; used by Ingress NS/short-due
NS/default expired=false: the fleet's default certificate
NS/deleted expired=false: for deleted.shop.test; used by Ingress NS/deleted
NS/soon expired=false: for soon.shop.test; used by Ingress NS/soon`, "NS", ns)
	if got := certificateLines(f); got != want {
		t.Fatalf("got\n%s\nwant\n%s", got, want)
	}
	date := f.Certificates[3].NotAfter.Format(time.RFC3339)
	expect(t, text, "PRIVATE KEY", "public: healthy", `"healthy":true`, "Secret "+ns+"/soon expires at "+date, `"notAfter":"`+date+`"`)

	cluster.Create(t, tlsSecret(t, ns, "old", -time.Hour, 90*day), tlsIngress(ns, "old", "public"))
	_, text = show(t, c)
	expect(t, text, "not checked", "public: NOT HEALTHY", `"state":"unhealthy","healthy":false`, "Secret "+ns+"/old EXPIRED at", `"expired":true`)
}

func TestCertificatesOfListeners(t *testing.T) {
	own := operatortest.Start(t)
	own.Install(t, operatortest.OldestGatewayAPI)
	own.Create(t, tlsSecret(t, "default", "web", -day, 90*day), tlsSecret(t, "default", "admin", day, 90*day))
	own.Apply(t, "default", "Gateway", "edge", `{gatewayClassName: tidegate, listeners: [
		{name: web, port: 443, protocol: HTTPS, hostname: www.shop.test, tls: {certificateRefs: [{name: web}]}},
		{name: admin, port: 9443, protocol: HTTPS, tls: {certificateRefs: [{name: admin}]}}]}`)
	for name, spec := range map[string]v1alpha1.NginxIngressControllerSpec{
		"default.edge": {Namespace: "default", Gateway: &v1alpha1.Gateway{Name: "edge"}},
		"shared":       {Gateway: &v1alpha1.Gateway{ClassName: "tidegate", Ports: []v1alpha1.GatewayPort{{Port: 9443}}}},
	} {
		t.Run(name, func(t *testing.T) {
			servingFleet(t, own, name, spec)
			f, text := show(t, reader(t, own.Config, v1alpha1.DefaultNamespace))
			want := "default/web expired=true: for www.shop.test; used by Gateway default/edge\ndefault/admin expired=false: used by Gateway default/edge"
			if got := certificateLines(f); got != want || f.State != Unhealthy {
				t.Errorf("got\n%s", text)
			}
		})
	}
}

func TestWhatMayNotBeReadIsNotChecked(t *testing.T) {
	servingFleet(t, &cluster, "public", v1alpha1.NginxIngressControllerSpec{})
	name := metav1.ObjectMeta{Name: "viewer"}
	cluster.Create(t,
		&rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{Verbs: []string{"list"}, APIGroups: []string{"*"}, Resources: []string{"pods", "nginxingresscontrollers"}}}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "viewer"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "viewer"}}})
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = "viewer"
	c := reader(t, config, v1alpha1.DefaultNamespace)
	operatortest.Eventually(t, func() error {
		_, err := c.Status(t.Context())
		return err
	})
	_, text := show(t, c)
	expect(t, text, "NOT HEALTHY", "Certificates were not checked: you need permission to list Secrets", `"certificatesNotChecked":`, "the rollout was not checked")
}

func TestAFleetInShadowIsNotCalledHealthy(t *testing.T) {
	r := servingFleet(t, &cluster, "public", v1alpha1.NginxIngressControllerSpec{Shadow: true})
	c := reader(t, cluster.Config, v1alpha1.DefaultNamespace)
	_, text := show(t, c)
	expect(t, text, ": healthy", "public: in shadow", "takes no production traffic", `"state":"shadow","healthy":false,"shadow":true`)

	r.Status.Conditions[0].Status = metav1.ConditionFalse
	must(t, cluster.Client.Status().Update(t.Context(), r))
	_, text = show(t, c)
	expect(t, text, ": healthy", "public: NOT HEALTHY", "takes no production traffic", `"state":"unhealthy"`)
}

func TestAMissedProgressDeadline(t *testing.T) {
	servingFleet(t, &cluster, "public", v1alpha1.NginxIngressControllerSpec{}, metav1.Condition{
		Type: v1alpha1.ConditionProgressing, Status: metav1.ConditionFalse, Reason: "ControllerDeploymentNotProgressing", Message: "timed out", LastTransitionTime: metav1.Now(),
	})
	_, text := show(t, reader(t, cluster.Config, v1alpha1.DefaultNamespace))
	expect(t, text, ": healthy", "public: NOT HEALTHY", "The rollout is stuck: timed out")
}

// rollout stands for the controllers and kubelets, which this cluster lacks.
type rollout struct {
	*testing.T
	fleet     *v1alpha1.NginxIngressController
	namespace string
}

func (r rollout) meta(name, hash string) metav1.ObjectMeta {
	labels := map[string]string{"pod-template-hash": hash}
	if r.fleet.Spec.Workload == v1alpha1.WorkloadDaemonSet {
		labels = map[string]string{"controller-revision-hash": hash}
	}
	maps.Copy(labels, fleet.Selector(r.fleet))
	return metav1.ObjectMeta{Namespace: r.namespace, Name: name, Labels: labels}
}

var podSpec = corev1.PodSpec{Containers: []corev1.Container{{Name: fleet.Container, Image: "tidegate"}}}

func (r rollout) addRevision(hash string, number int64) {
	meta := r.meta(hash, hash)
	if r.fleet.Spec.Workload == v1alpha1.WorkloadDaemonSet {
		cluster.Create(r, &appsv1.ControllerRevision{ObjectMeta: meta, Revision: number, Data: runtime.RawExtension{Raw: []byte("{}")}})
		return
	}
	meta.Annotations = map[string]string{"deployment.kubernetes.io/revision": fmt.Sprint(number)}
	cluster.Create(r, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: podSpec},
	}})
}

func (r rollout) addPod(name, hash string, status *corev1.PodStatus) *corev1.Pod {
	if status == nil {
		return nil
	}
	pod := &corev1.Pod{ObjectMeta: r.meta(name, hash), Spec: *podSpec.DeepCopy()}
	pod.Spec.NodeName = "node" // With no kubelet, a deleted pod on a node goes on draining.
	cluster.Create(r, pod)
	pod.Status = *status.DeepCopy()
	must(r.T, cluster.Client.Status().Update(r.Context(), pod))
	return pod
}

func TestStuckRollouts(t *testing.T) {
	with := func(kind corev1.PodConditionType, status corev1.ConditionStatus, reason, message string) *corev1.PodStatus {
		return &corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}}}
	}
	ready, starting := with(corev1.PodReady, "True", "", ""), with(corev1.PodReady, "False", "ContainersNotReady", "")
	unschedulable := with(corev1.PodScheduled, "False", "Unschedulable", "Insufficient cpu")
	noImage := &corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
		Name: fleet.Container, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "no such tag"}},
	}}}
	cases := map[string]struct {
		old, updated, draining *corev1.PodStatus
		later                  time.Duration
		want                   string
	}{
		"no image":                  {old: ready, updated: noImage, want: "the new pod b cannot start (ImagePullBackOff): no such tag"},
		"no node":                   {old: ready, updated: unschedulable, want: "the new pod b cannot be scheduled: Insufficient cpu"},
		"never ready":               {old: ready, updated: starting, later: 4 * time.Minute, want: "the new pod b has not been ready for 4 minutes"},
		"never created":             {old: ready, later: 4 * time.Minute, want: "no new pod has been created"},
		"just begun":                {old: ready},
		"starting":                  {old: ready, updated: starting},
		"behind a draining pod":     {old: ready, updated: unschedulable, draining: ready, later: 4 * time.Minute},
		"a scale-up waits":          {updated: unschedulable, later: time.Hour},
		"beside an evicted pod":     {old: &corev1.PodStatus{Phase: corev1.PodFailed}, updated: unschedulable},
		"a bad revision is leaving": {old: noImage, updated: ready, later: time.Hour},
	}
	for _, workload := range []v1alpha1.Workload{v1alpha1.WorkloadDeployment, v1alpha1.WorkloadDaemonSet} {
		for name, tc := range cases {
			t.Run(string(workload)+"/"+name, func(t *testing.T) {
				r := rollout{t, servingFleet(t, &cluster, "public", v1alpha1.NginxIngressControllerSpec{Workload: workload}), cluster.Namespace(t)}
				r.addRevision("updated", 10)
				r.addRevision("old", 9)
				r.addPod("a", "old", tc.old)
				r.addPod("b", "updated", tc.updated)
				if pod := r.addPod("c", "old", tc.draining); pod != nil {
					must(t, cluster.Client.Delete(t.Context(), pod))
				}
				c := reader(t, cluster.Config, r.namespace)
				c.now = func() time.Time { return time.Now().Add(tc.later) }
				if _, text := show(t, c); tc.want == "" {
					expect(t, text, "rollout", "public: healthy")
				} else {
					expect(t, text, ": healthy", "public: NOT HEALTHY", "The rollout is stuck: "+tc.want, `"stuckRollout":"`+tc.want)
				}
			})
		}
	}
}
