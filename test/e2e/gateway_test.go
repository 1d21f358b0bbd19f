//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/test/e2e/harness"
	"tidegate.dev/tidegate/test/programs"
)

const (
	inSystem = "--namespace=" + v1alpha1.DefaultNamespace
	overEdge = "http://route.test/"
)

// The class, the Gateway and their parameters are all named after the sandbox. The class's pods are so small that a few
// hundred requests a second are a surge.
const (
	gatewayClass = `
apiVersion: tidegate.dev/v1alpha1
kind: FleetParameters
metadata: {name: NAME-class}
spec:
  loadBalancerAnnotations: {` + harness.BalancerAnnotation + `: direct}
  resources: {requests: {cpu: 2m}}
  drain: {balancerWaitSeconds: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: NAME}
spec:
  controllerName: tidegate.dev/gateway
  parametersRef: {group: tidegate.dev, kind: FleetParameters, name: NAME-class, namespace: tidegate-system}
`
	gatewayEdge = `
apiVersion: tidegate.dev/v1alpha1
kind: FleetParameters
metadata: {name: NAME}
spec: {scaling: {threshold: rapid, minReplicas: 1, maxReplicas: 1}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: NAME}
spec:
  gatewayClassName: NAME
  infrastructure: {parametersRef: {group: tidegate.dev, kind: FleetParameters, name: NAME}}
  listeners:
  - {name: http, port: 80, protocol: HTTP, allowedRoutes: &all {namespaces: {from: All}}}
`
	gatewayStreams = `
  - {name: tcp, port: 53, protocol: TCP, allowedRoutes: *all}
  - {name: udp, port: 53, protocol: UDP, allowedRoutes: *all}
`
	gatewayRoute = `
apiVersion: gateway.networking.k8s.io/v1
kind: %s
metadata: {name: web}
spec:
  parentRefs: [{name: NAME, namespace: tidegate-system}]
  rules: [{backendRefs: [{name: web, port: %d}]}]
`
	gatewayOutside = `
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: outside}
spec: {gatewayClassName: tidegate, listeners: [{name: http, port: 80, protocol: HTTP}]}
`
)

// gatewayCRDs is a folder that hack/e2e has fetched.
func gatewayCRDs(t *testing.T, release string) string {
	t.Helper()
	folder, err := filepath.EvalSymlinks(programs.Checkout("out", "gateway-crds", release))
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// applyNamed repeats itself, since the API server takes a moment to notice a new CRD or a removed admission policy.
func applyNamed(s *harness.Sandbox, manifest string, flags ...string) {
	s.Eventually("kubectl apply", func() error { return s.Apply(strings.ReplaceAll(manifest, "NAME", s.Namespace), flags...) })
}

func installCRDs(s *harness.Sandbox, folder string) {
	applyNamed(s, "", "--server-side", "--force-conflicts", "-f", folder)
}

// awaitField waits until a JSONPath of an object has some text.
func awaitField(s *harness.Sandbox, want, path string, object ...string) {
	s.Eventually(fmt.Sprint(path, " of ", object), func() error {
		if got := s.Kubectl(append([]string{"get", "--ignore-not-found", "--output=jsonpath=" + path}, object...)...); !strings.Contains(got, want) {
			return fmt.Errorf("it is %q, want %q", got, want)
		}
		return nil
	})
}

// CRDs are the whole cluster's, so this is the only test of Gateway API. Each step builds on the last.
func TestGatewayAPI(t *testing.T) {
	s, oldest, newest := harness.New(t), gatewayCRDs(t, "oldest"), gatewayCRDs(t, "newest")
	// An earlier run has left CRDs. The operator's restart comes before any other test runs beside this one.
	if strings.Contains(s.Kubectl("delete", "--ignore-not-found", "-f", newest), " deleted") {
		s.Kubectl("delete", "pods", inSystem, "--selector", "app.kubernetes.io/component=operator")
		s.Kubectl("rollout", "status", inSystem, "deployment/tidegate-operator", "--timeout=3m")
	}
	t.Parallel()
	operators := func() string {
		return s.Kubectl("get", "pods", inSystem, "--selector", "app.kubernetes.io/component=operator", "--output=jsonpath={.items[*].status.containerStatuses[*].containerID}")
	}
	before := operators()
	s.App("web")

	installCRDs(s, oldest)
	t.Cleanup(func() {
		s.Kubectl("delete", "--ignore-not-found", inSystem, "gateway/"+s.Namespace, "gatewayclass/"+s.Namespace, "fleetparameters/"+s.Namespace, "fleetparameters/"+s.Namespace+"-class")
	})
	applyNamed(s, gatewayClass+"---"+gatewayEdge, inSystem)
	applyNamed(s, fmt.Sprintf(gatewayRoute, "HTTPRoute", harness.PortHTTP))
	f := s.AwaitFleet(fleet.GatewayFleetName(v1alpha1.DefaultNamespace, s.Namespace))
	f.Await(http.StatusOK, overEdge)
	awaitField(s, f.Address+" True", `{.status.addresses[*].value} {.status.conditions[?(@.type=="Programmed")].status}`, inSystem, "gateway/"+s.Namespace)
	awaitField(s, "Accepted ResolvedRefs", "{.status.parents[*].conditions[*].reason}", "httproute/web")

	applyNamed(s, gatewayOutside)
	awaitField(s, "fleetNamespaces", `{.status.conditions[?(@.status=="False")].message}`, "gateway/outside")

	// Neither newer CRDs nor new ports cost a request or a pod.
	load, pod := f.SteadyPosts(10, overEdge), f.Pods()[0]
	installCRDs(s, newest)
	applyNamed(s, gatewayEdge+gatewayStreams, inSystem)
	applyNamed(s, fmt.Sprintf(gatewayRoute+"---"+gatewayRoute, "TCPRoute", harness.PortTCP, "UDPRoute", harness.PortUDP))
	for _, network := range []string{"tcp", "udp"} {
		s.Eventually("an echo over "+network, func() error { return echoes(network, net.JoinHostPort(f.Address, "53")) })
	}
	load.StopWithoutLoss()
	if now := f.Pods()[0]; now.UID != pod.UID {
		t.Errorf("pod %s has replaced %s", now.Name, pod.Name)
	}

	surgeOnGateway(t, s, f)
	t.Run("from Ingresses to routes and back", moveToRoutes)

	s.Kubectl("delete", inSystem, "gateway/"+s.Namespace)
	s.Eventually("the end of the fleet", func() error {
		if left := s.Kubectl("get", inSystem, "--output=name", fleetKinds+",pods", "--selector", v1alpha1.FleetLabel+"="+f.Resource.Name) +
			s.Kubectl("get", "--ignore-not-found", "--output=name", "tide/"+f.Resource.Name); left != "" {
			return fmt.Errorf("left are %s", left)
		}
		return nil
	})
	if after := operators(); before == "" || after != before {
		t.Errorf("the operator's containers were %q, and are %q", before, after)
	}
}

func surgeOnGateway(t *testing.T, s *harness.Sandbox, f *harness.Fleet) {
	t.Helper()
	load := f.SteadyPosts(200, overEdge)
	s.Kubectl("patch", inSystem, "fleetparameters/"+s.Namespace, "--type=merge", "--patch", `{"spec": {"scaling": {"maxReplicas": 3}}}`)
	autoscaler := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: f.Meta()}
	s.Eventually("a floor of three", func() error {
		if err := errors.Join(s.Refresh(f.Resource), s.Refresh(autoscaler)); err != nil {
			return err
		}
		if scaling := ptr.Deref(f.Resource.Status.Scaling, v1alpha1.ScalingStatus{}); scaling.Floor != 3 {
			return fmt.Errorf("the status is %+v", scaling)
		}
		return nil
	})
	awaitField(s, "3", "{.status.readyReplicas}", inSystem, "deployment/"+f.Meta().Name)
	load.StopWithoutLoss()
	if target := *autoscaler.Spec.Metrics[0].ContainerResource.Target.AverageUtilization; target != 55 {
		t.Errorf("the autoscaler's target is %d%%, and not that of rapid", target)
	}
	if decision := f.Resource.Status.Scaling.LastDecision; !strings.Contains(decision, "to 3 pods: demand is") {
		t.Errorf("the decision is %q", decision)
	}
}
