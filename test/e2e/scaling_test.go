//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/test/e2e/harness"
)

const (
	overHTTP1 = "http://plain.test/"
	overHTTP2 = "https://secure.test/"
)

// servingFleet returns a fleet that answers at overHTTP1 and overHTTP2.
func servingFleet(t *testing.T, s *harness.Sandbox, change func(*v1alpha1.NginxIngressControllerSpec)) *harness.Fleet {
	t.Helper()
	f := s.Fleet(change)
	s.App("web")
	s.Create(s.TLSSecret("secure", "secure.test"), f.Ingress("plain", "plain.test", "web", "proxy-read-timeout", "600"),
		harness.WithTLS(f.Ingress("secure", "secure.test", "web"), "secure"))
	f.Await(http.StatusOK, overHTTP1)
	if proto := f.Await(http.StatusOK, overHTTP2).ProtoMajor; proto != 2 {
		t.Fatalf("HTTPS speaks HTTP/%d", proto)
	}
	return f
}

// surging makes a fleet's pods so small that a few hundred requests a second are a surge.
func surging(maxReplicas int32) func(*v1alpha1.NginxIngressControllerSpec) {
	return func(spec *v1alpha1.NginxIngressControllerSpec) {
		spec.Scaling.Threshold, spec.Scaling.MaxReplicas = v1alpha1.ThresholdRapid, &maxReplicas
		spec.Resources.Requests[corev1.ResourceCPU] = resource.MustParse("2m")
	}
}

func awaitGone(s *harness.Sandbox, pod corev1.Pod) {
	s.Eventually("the end of "+pod.Name, func() error {
		if err := s.Refresh(&pod); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("it is %s", pod.Status.Phase)
	})
}

func TestScaleDownAndRollingUpdateLoseNoRequest(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	f := servingFleet(t, s, func(spec *v1alpha1.NginxIngressControllerSpec) {
		spec.Scaling.Mode = v1alpha1.ScalingExternal
		spec.Drain.BalancerWaitSeconds = new(int32(5)) // here the balancer is kube-proxy, on a busy machine
	})
	deployment := &appsv1.Deployment{ObjectMeta: f.Meta()}
	scale := func(replicas string) {
		s.Kubectl("scale", "--namespace", deployment.Namespace, "deployment", deployment.Name, "--replicas", replicas)
		s.AwaitRollout(deployment)
	}
	// Each load has its own connections, all of them to the only pod.
	first := f.Pods()[0]
	var loads []*harness.Load
	for range 3 {
		loads = append(loads, f.SteadyPosts(30, overHTTP1), f.SteadyPosts(30, overHTTP2))
	}

	scale("2")
	s.Update(&first, func() { metav1.SetMetaDataAnnotation(&first.ObjectMeta, corev1.PodDeletionCost, "-1") })
	scale("1")
	awaitGone(s, first)

	second := f.Pods()[0]
	s.Update(f.Resource, func() { f.Resource.Spec.Resources.Requests[corev1.ResourceCPU] = resource.MustParse("40m") })
	awaitGone(s, second)
	for _, load := range loads {
		load.StopWithoutLoss()
	}
}

func TestSheddingSpreadsHTTP2AndSparesWebSockets(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	f := servingFleet(t, s, surging(1))
	first := f.Pods()[0]
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, overHTTP1+"ws", &websocket.DialOptions{HTTPClient: f.HTTP})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = socket.CloseNow() }()
	var loads []*harness.Load
	for range 8 {
		loads = append(loads, f.SteadyPosts(25, overHTTP2))
	}

	s.Update(f.Resource, func() { f.Resource.Spec.Scaling.MaxReplicas = new(int32(2)) })
	s.Eventually("a new pod to serve the old clients", func() error {
		added := slices.DeleteFunc(f.Pods(), func(pod corev1.Pod) bool { return pod.UID == first.UID || pod.Status.PodIP == "" })
		if len(added) == 0 {
			return fmt.Errorf("no new pod; status %+v", f.Resource.Status.Scaling)
		}
		return hasServed(ctx, added[0])
	})
	for _, load := range loads {
		load.StopWithoutLoss()
	}
	if err := socket.Write(ctx, websocket.MessageText, []byte("still here")); err != nil {
		t.Fatal(err)
	}
	if _, echo, err := socket.Read(ctx); string(echo) != "still here" {
		t.Errorf("the WebSocket answers %q, with error %v", echo, err)
	}
}

func hasServed(ctx context.Context, pod corev1.Pod) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(pod.Status.PodIP, "10254")+"/metrics", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if metrics, _ := io.ReadAll(response.Body); !strings.Contains(string(metrics), `method="POST"`) {
		return fmt.Errorf("%s has counted no request", pod.Name)
	}
	return nil
}

// This test takes the operator's leader away, so it does not run beside others.
func TestKillingTheLeaderKeepsTheCount(t *testing.T) {
	s := harness.New(t)
	f := servingFleet(t, s, surging(3))
	f.Steady(300, overHTTP1)
	deployment, autoscaler := &appsv1.Deployment{ObjectMeta: f.Meta()}, &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: f.Meta()}
	var reached int32
	awaitFloor := func(want int32) {
		s.Eventually(fmt.Sprintf("a floor of %d", want), func() error {
			if err := errors.Join(s.Refresh(f.Resource), s.Refresh(autoscaler), s.Refresh(deployment)); err != nil {
				return err
			}
			count := min(ptr.Deref(f.Resource.Status.Scaling, v1alpha1.ScalingStatus{}).Floor, *autoscaler.Spec.MinReplicas, *deployment.Spec.Replicas)
			if count < reached {
				t.Fatalf("the count fell from %d to %d", reached, count)
			}
			if reached = count; count != want {
				return fmt.Errorf("have %d", count)
			}
			return nil
		})
	}
	awaitFloor(3)

	var leases coordinationv1.LeaseList
	if err := s.Client.List(t.Context(), &leases, client.InNamespace(v1alpha1.DefaultNamespace)); err != nil || len(leases.Items) != 1 {
		t.Fatalf("%d leases, error %v", len(leases.Items), err)
	}
	leader, _, _ := strings.Cut(*leases.Items[0].Spec.HolderIdentity, "_")
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: leader}}
	if err := s.Refresh(&pod); err != nil {
		t.Fatal(err)
	}
	s.Kill(pod)

	// Only a new leader can use the room, and the surge goes on.
	s.Update(f.Resource, func() { f.Resource.Spec.Scaling.MaxReplicas = new(int32(4)) })
	awaitFloor(4)
	if decision := f.Resource.Status.Scaling.LastDecision; !strings.Contains(decision, "from 3 to 4 pods: demand is") {
		t.Errorf("the new leader's decision is %q", decision)
	}
}
