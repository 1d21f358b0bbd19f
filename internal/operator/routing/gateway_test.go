package routing

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/gateways"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
)

const (
	onPort80   = "listeners: [{name: http, port: 80, protocol: HTTP}]"
	toWeb      = "rules: [{backendRefs: [{name: web, port: 80}]}]"
	ourClass   = "controllerName: " + v1alpha1.GatewayController
	parameters = "parametersRef: {group: tidegate.dev, kind: FleetParameters, "
	parentsOf  = "{range .status.parents[*]}{.parentRef.name}:{.conditions[*].reason};{end}"
)

// TestGatewayAPI has a cluster of its own, whose CRDs it changes. Each part has a namespace, and a class of that name.
func TestGatewayAPI(t *testing.T) {
	usual := cluster
	cluster = *operatortest.Start(t)
	t.Cleanup(func() { cluster = usual })
	cluster.Install(t, operatortest.GatewayAPI)
	for _, part := range []struct {
		name string
		run  func(scene)
	}{
		{"a Gateway is programmed once its pods serve it", testProgrammed},
		{"broken parameters keep the fleet under its class", testParameters},
		{"other controllers' entries stay", testForeignStatus},
		{"a shared class", testSharedClass},
		{"the operator's class", testOwnClass},
		{"the webhook sees a guard being lost", testHandover},
		{"a new leader", testNewLeader},
		{"the first feed waits for every kind", testFirstFeed},
		{"a ListenerSet's Gateway moves to another controller", testMovedListenerSet},
		{"RBAC denies policies", testDeniedPolicies},
		{"RBAC denies routes", testDeniedRoutes},
		{"RBAC denies CRDs", testDeniedDefinitions},
		{"policies of an old version", testOldPolicies},
		{"the API server is late to use a CRD's new schema", testLateSchema},
		{"CRDs change and go", testDefinitions},
	} {
		t.Run(part.name, func(t *testing.T) {
			s := newScene(t)
			s.app()
			class := cluster.Apply(t, "", "GatewayClass", s.namespace, ourClass)
			t.Cleanup(func() { s.must(cluster.Client.Delete(context.Background(), class)) })
			part.run(s)
		})
	}
}

func (s scene) gateway(name, spec string) *unstructured.Unstructured {
	return cluster.Apply(s, s.namespace, "Gateway", name, "{gatewayClassName: "+s.namespace+", "+spec+"}")
}

func (s scene) route(name string, parents ...string) *unstructured.Unstructured {
	return cluster.Apply(s, s.namespace, "HTTPRoute", name, fmt.Sprintf("{hostnames: [%s.test], parentRefs: [{name: %s}], %s}", name, strings.Join(parents, "}, {name: "), toWeb))
}

func (s scene) fleetOf(gateway string) *unstructured.Unstructured {
	return operatortest.Object("", v1alpha1.Kind, fleet.GatewayFleetName(s.namespace, gateway))
}

func (s scene) expectGone(obj *unstructured.Unstructured) {
	s.Helper()
	s.expect("true", func() any {
		return apierrors.IsNotFound(cluster.Client.Get(s.Context(), client.ObjectKeyFromObject(obj), obj.DeepCopy()))
	})
}

// provide does for a Gateway's fleet what the controller of fleets and the cloud would.
func (s scene) provide(gateway, ip string) *v1alpha1.NginxIngressController {
	resource := &v1alpha1.NginxIngressController{}
	operatortest.Eventually(s, func() error {
		return cluster.Client.Get(s.Context(), client.ObjectKeyFromObject(s.fleetOf(gateway)), resource)
	})
	s.balancer(resource, ip)
	return resource
}

func (s scene) patchStatus(obj client.Object, patch string) {
	s.Helper()
	text, err := yaml.YAMLToJSON([]byte(patch))
	s.must(err)
	s.must(cluster.Client.Status().Patch(s.Context(), obj, client.RawPatch(types.JSONPatchType, text)))
}

// observed is the cluster's configuration, with a function that sees each request first.
func observed(see func(*http.Request)) *rest.Config {
	return intercepted(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		see(r)
		return next.RoundTrip(r)
	})
}

func testProgrammed(s scene) {
	r := s.leader()
	gateway, web := s.gateway("web", onPort80), s.route("shop", "web")
	cluster.Expect(s, gateway, operatortest.Programmed, "False AddressNotAssigned")
	resource := s.provide("web", "192.0.2.7")
	s.pods(resource, "pod")
	cluster.Expect(s, gateway, `{.status.addresses[*].value} {.status.conditions[?(@.type=="Programmed")].message}`, "192.0.2.7 waiting for all of the fleet's ready pods to apply this configuration")
	cluster.Create(s, s.ingress("ingress", resource.Name), s.ingress("classless", ""))
	a := s.agent(r, resource.Name, "pod")
	cluster.Expect(s, gateway, operatortest.Programmed+` {.status.listeners[0].attachedRoutes} {.status.listeners[0].conditions[?(@.type=="Programmed")].status}`, "True Programmed 1 True")
	s.expect("[shop]", a.hosts)
	s.expect("[Gateway 1 HTTPRoute 1]", func() any { return s.counts(r) })

	// An edit keeps Programmed only if it is applied within lagGrace, so a slow machine gets further tries.
	s.expect("2020", func() any {
		s.patchStatus(gateway, "[{op: replace, path: /status/conditions/1/lastTransitionTime, value: '2020-01-01T00:00:00Z'}]")
		edited := s.gateway("web", fmt.Sprintf("listeners: [{name: http, port: 80, protocol: HTTP, hostname: '*.test'}, "+
			"{name: other, port: 80, protocol: HTTP, hostname: g%d.example}]", gateway.GetGeneration()))
		cluster.Expect(s, gateway, `{.status.conditions[1]['type','status','observedGeneration']}`, fmt.Sprint("Programmed True ", edited.GetGeneration()))
		status, err := json.Marshal(gateway.Object["status"])
		s.must(err)
		return gateways.Written(status).Conditions[1].LastTransitionTime.UTC().Year()
	})

	var key string
	s.expect("true", func() any {
		a.mu.Lock()
		defer a.mu.Unlock()
		for key = range a.records {
			if kind, _ := route.SplitKey(key); kind == route.KindHost && strings.HasSuffix(key, "shop.test") {
				return true
			}
		}
		return false
	})
	a.stop()
	s.agent(r, resource.Name, "pod", route.Rejection{Key: key, Reason: "no such directive", Source: object.Ref{Kind: object.HTTPRoute, Namespace: s.namespace, Name: "shop"}})
	s.expect("1", func() any { return len(s.events(web, "no such directive")) })

	s.gateway("web", "addresses: [{value: 192.0.2.8}], "+onPort80)
	cluster.Expect(s, gateway, operatortest.Programmed, "False AddressNotUsable")
	cluster.Expect(s, s.fleetOf("web"), "{.spec.service.loadBalancerIP}", "192.0.2.8")
	s.gateway("web", "addresses: [{type: Hostname, value: a.test}], "+onPort80)
	cluster.Expect(s, gateway, operatortest.Accepted, "False UnsupportedAddress")

	cluster.Apply(s, s.namespace, "Gateway", "web", "{gatewayClassName: absent, "+onPort80+"}")
	s.expectGone(s.fleetOf("web"))
	cluster.Expect(s, gateway, operatortest.Accepted+"{.status.addresses}", "Unknown Pending")
	cluster.Expect(s, web, parentsOf, "")
}

// counts lists the kinds of which the metrics have any.
func (s scene) counts(r replica) (counts []any) {
	registry := prometheus.NewRegistry()
	s.must(registry.Register(r))
	families, err := registry.Gather()
	s.must(err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if n := metric.GetGauge().GetValue(); family.GetName() == "tidegate_gateway_objects" && n > 0 {
				counts = append(counts, metric.GetLabel()[1].GetValue(), n)
			}
		}
	}
	return counts
}

func testParameters(s scene) {
	operatortest.Run(s, s.replica(cluster.Config, Options{FleetNamespaces: []string{s.namespace}}).Lead)
	set := func(name, spec string) { cluster.Apply(s, s.namespace, "FleetParameters", name, spec) }
	const own, summary = "infrastructure: {" + parameters + "name: own}}, ", "{.spec.scaling['threshold','minReplicas']} {.spec.config} {.spec.gateway.ports[*].port}"
	class := cluster.Apply(s, "", "GatewayClass", s.namespace, "{"+ourClass+", "+parameters+"name: class, namespace: "+s.namespace+"}}")
	gateway, web := s.gateway("web", own+onPort80), s.route("shop", "web")
	cluster.Expect(s, class, operatortest.Accepted, "False InvalidParameters")
	cluster.Expect(s, gateway, operatortest.Accepted+" {.status.listeners[0].attachedRoutes}", "False InvalidParameters 1")
	cluster.Expect(s, web, parentsOf, "web:Accepted ResolvedRefs;")
	s.expectGone(s.fleetOf("web"))

	set("class", "{scaling: {threshold: rapid, maxReplicas: 5}}")
	set("own", "{scaling: {minReplicas: 3}}")
	cluster.Expect(s, s.fleetOf("web"), summary, "rapid 3  80")
	cluster.Expect(s, gateway, operatortest.Accepted, "True Accepted")

	set("own", "{scaling: {minReplicas: 4}, image: mine}")
	cluster.Expect(s, gateway, operatortest.Accepted, "False InvalidParameters")
	s.expect("1", func() any { return len(s.events(gateway, "FleetParameters own: spec.image: ")) })
	set("class", "{scaling: {threshold: rapid, maxReplicas: 5}, config: {block-cidrs: 192.0.2.0/24}}")
	cluster.Expect(s, s.fleetOf("web"), summary, `rapid 3 {"block-cidrs":"192.0.2.0/24"} 80`)

	set("own", "{scaling: {minReplicas: 6}}")
	s.expect("1", func() any { return len(s.events(gateway, "minReplicas is above maxReplicas")) })
	s.gateway("web", own+"listeners: [{name: http, port: 81, protocol: HTTP}]")
	cluster.Expect(s, s.fleetOf("web"), summary, `rapid 3 {"block-cidrs":"192.0.2.0/24"} 81`)

	// The class comes to disagree with what the Gateway was last given, and brings a guard.
	set("class", "{scaling: {maxReplicas: 2}, config: {block-cidrs: 198.51.100.0/24}, loadBalancerSourceRanges: [10.0.0.0/8]}")
	cluster.Expect(s, s.fleetOf("web"), summary+" {.spec.loadBalancerSourceRanges[0]}", `rapid 3 {"block-cidrs":"198.51.100.0/24"} 81 10.0.0.0/8`)
	set("class", "{scaling: {threshold: steady}}")
	set("own", "{service: {type: ClusterIP}}")
	cluster.Expect(s, s.fleetOf("web"), "{.spec.service.type}", "ClusterIP")
	set("class", "{config: {block-cidrs: 203.0.113.0/24}, loadBalancerSourceRanges: [10.0.0.0/8]}")
	cluster.Expect(s, s.fleetOf("web"), "{.spec.service.type} {.spec.config.block-cidrs}", "ClusterIP 203.0.113.0/24")

	other := s.elsewhere()
	cluster.Expect(s, cluster.Apply(s, other.namespace, "Gateway", "web", "{gatewayClassName: "+s.namespace+", "+onPort80+"}"), operatortest.Accepted, "False NamespaceNotAllowed")
	s.expectGone(other.fleetOf("web"))
	s.fleet(s.fleetOf("taken").GetName(), spec{})
	cluster.Expect(s, s.gateway("taken", onPort80), operatortest.Accepted, "False NameCollision")

	s.must(cluster.Client.Delete(s.Context(), class))
	s.expect("1", func() any { return len(s.events(gateway, "the class does not exist")) })
	cluster.Expect(s, s.fleetOf("web"), "{.spec.gateway.name}", "web")
	cluster.Apply(s, "", "GatewayClass", s.namespace, "controllerName: example.com/other")
	s.expectGone(s.fleetOf("web"))
}

func testForeignStatus(s scene) {
	s.leader()
	gateway, web := s.gateway("a", onPort80), s.route("shop", "a", "b", "theirs")
	s.gateway("b", onPort80)
	s.expect("2", func() any {
		cluster.Expect(s, web, "", "")
		parents, _, _ := unstructured.NestedSlice(web.Object, "status", "parents")
		return len(parents)
	})
	const theirs = "{type: example.com/Seen, status: 'True', reason: Seen, message: '', lastTransitionTime: '2020-01-01T00:00:00Z'}"
	s.patchStatus(web, "[{op: add, path: /status/parents/0, value: {controllerName: example.com/other, parentRef: {name: theirs}, conditions: ["+theirs+"]}}]")
	cluster.Expect(s, gateway, "{.status.listeners[0].attachedRoutes}", "1")
	s.patchStatus(gateway, "[{op: add, path: /status/conditions/0, value: "+theirs+"}, {op: add, path: /status/listeners/0/conditions/0, value: "+theirs+"}]")

	s.route("shop", "b", "theirs")
	cluster.Expect(s, web, parentsOf+"{.status.parents[*].conditions[*].observedGeneration}", "theirs:Seen;b:Accepted ResolvedRefs;2 2")
	cluster.Expect(s, gateway, "{.status.listeners[0].attachedRoutes} {.status.conditions[0].reason} {.status.listeners[0].conditions[0].lastTransitionTime}", "0 Seen 2020-01-01T00:00:00Z")

	policy := cluster.Apply(s, s.namespace, "BackendTLSPolicy", "web", "{targetRefs: [{group: '', kind: Service, name: web}], validation: {hostname: web.test, wellKnownCACertificates: System}}")
	cluster.Expect(s, policy, "{.status.ancestors[*].ancestorRef.name}", "b")
	s.must(cluster.Client.Delete(s.Context(), web))
	cluster.Expect(s, policy, "{.status.ancestors}", "[]")
}

func testMovedListenerSet(s scene) {
	s.leader()
	const allowing = "allowedListeners: {namespaces: {from: Same}}, " + onPort80
	const listeners = "{.status.listeners[*].name}"
	cluster.Apply(s, "", "GatewayClass", "theirs", "controllerName: example.com/other")
	s.gateway("web", allowing)
	set := cluster.Apply(s, s.namespace, "ListenerSet", "more", "{parentRef: {name: web}, listeners: [{name: more, port: 81, protocol: HTTP}]}")
	cluster.Expect(s, set, operatortest.Accepted+" "+listeners, "True Accepted more")

	cluster.Apply(s, s.namespace, "Gateway", "web", "{gatewayClassName: theirs, "+allowing+"}")
	cluster.Expect(s, set, operatortest.Accepted+listeners, "Unknown Pending")

	s.patchStatus(set, "[{op: replace, path: /status/conditions/0/status, value: 'True'}, {op: replace, path: /status/conditions/0/reason, value: Theirs}]")
	// The later ListenerSet is in the same queue, so the first has had its turn once that has a status.
	s.gateway("later", allowing)
	later := cluster.Apply(s, s.namespace, "ListenerSet", "later", "{parentRef: {name: later}, listeners: [{name: more, port: 81, protocol: HTTP}]}")
	cluster.Expect(s, later, operatortest.Accepted, "True Accepted")
	cluster.Expect(s, set, operatortest.Accepted, "True Theirs")
}

func testSharedClass(s scene) {
	r := s.leader()
	const ready = `{.status.conditions[?(@.type=="GatewayClassReady")].reason}`
	asking := func(name, class string) *unstructured.Unstructured {
		s.fleet(name, spec{Gateway: &v1alpha1.Gateway{ClassName: class}})
		return operatortest.Object("", v1alpha1.Kind, name)
	}
	first, class := asking("first", "shared"), operatortest.Object("", "GatewayClass", "shared")
	cluster.Expect(s, asking("second", "shared"), ready, "GatewayClassCollision")
	cluster.Expect(s, asking("third", s.namespace), ready, "GatewayClassCollision")
	cluster.Expect(s, first, ready, "GatewayClassIsReady")
	cluster.Expect(s, class, operatortest.Accepted+" {.metadata.ownerReferences[0].name}", "True Accepted first")

	s.balancer(r.cache.Fleet("first"), "192.0.2.7")
	gateway := cluster.Apply(s, s.namespace, "Gateway", "web", "{gatewayClassName: shared, "+onPort80+"}")
	s.route("shop", "web")
	cluster.Create(s, s.ingress("old", "first"))
	s.expect("[old shop]", s.agent(r, "first", "pod").hosts)
	second := s.agent(r, "second", "pod")
	s.expect("[]", second.hosts)
	cluster.Expect(s, gateway, "{.status.addresses[*].value}", "192.0.2.7")
	s.expectGone(s.fleetOf("web"))

	s.must(cluster.Client.Delete(s.Context(), first))
	cluster.Expect(s, class, "{.metadata.ownerReferences[0].name}", "second")
	s.expect("[shop]", second.hosts)
}

func testOwnClass(s scene) {
	operatortest.Run(s, s.replica(cluster.Config, Options{GatewayClass: "own"}).Lead)
	class := operatortest.Object("", "GatewayClass", "own")
	cluster.Expect(s, class, operatortest.Accepted, "True Accepted")
	cluster.Apply(s, s.namespace, "FleetParameters", "class", "loadBalancerSourceRanges: [10.0.0.0/8]")
	cluster.Apply(s, "", "GatewayClass", "own", "{"+ourClass+", "+parameters+"name: class, namespace: "+s.namespace+"}}")
	gateway := cluster.Apply(s, s.namespace, "Gateway", "web", "{gatewayClassName: own, "+onPort80+"}")
	cluster.Expect(s, s.fleetOf("web"), "{.spec.loadBalancerSourceRanges[0]}", "10.0.0.0/8")

	s.must(cluster.Client.Delete(s.Context(), class))
	cluster.Expect(s, gateway, operatortest.Accepted, "False InvalidParameters")
	cluster.Apply(s, s.namespace, "Gateway", "web", "{gatewayClassName: own, listeners: [{name: http, port: 81, protocol: HTTP}]}")
	cluster.Expect(s, s.fleetOf("web"), "{.spec.gateway.ports[0].port} {.spec.loadBalancerSourceRanges[0]}", "81 10.0.0.0/8")
	s.must(cluster.Client.Delete(s.Context(), gateway))
	cluster.Expect(s, class, operatortest.Accepted, "True Accepted")
}

func testNewLeader(s scene) {
	old := s.replica(cluster.Config, Options{})
	stop := operatortest.Run(s, old.Lead)
	gateway, doomed, web := s.gateway("web", onPort80), s.gateway("doomed", onPort80), s.route("shop", "web")
	refused := s.gateway("refused", "infrastructure: {"+parameters+"name: absent}}, "+onPort80)
	resource := s.provide("web", "192.0.2.7")
	s.pods(resource, "pod")
	s.agent(old, resource.Name, "pod")
	cluster.Expect(s, s.route("idle", "refused"), parentsOf, "refused:Accepted ResolvedRefs;")
	cluster.Expect(s, refused, "{.status.listeners[0].attachedRoutes}", "1")
	cluster.Expect(s, gateway, operatortest.Programmed+" {.status.listeners[0].attachedRoutes}", "True Programmed 1")
	cluster.Expect(s, web, parentsOf, "web:Accepted ResolvedRefs;")
	cluster.Expect(s, s.fleetOf("doomed"), "{.spec.gateway.name}", "doomed")
	stop()
	s.must(cluster.Client.Delete(s.Context(), doomed))

	var mu sync.Mutex
	var writes []string
	next := s.replica(observed(func(r *http.Request) {
		if mu.Lock(); r.Method != http.MethodGet && strings.Contains(r.URL.Path, "gateway.networking.k8s.io/v1/namespaces/"+s.namespace) {
			writes = append(writes, r.URL.Path)
		}
		mu.Unlock()
	}), Options{})
	operatortest.Run(s, next.Lead)
	s.expectGone(s.fleetOf("doomed"))
	// The pod is with the old replica, so this takes the new leader several rounds.
	s.expect("PodDisconnected", s.reason(resource))
	mu.Lock()
	defer mu.Unlock()
	if writes != nil {
		s.Errorf("the new leader has written %v", writes)
	}
}

func testFirstFeed(s scene) {
	s.fleet("both", spec{Gateway: &v1alpha1.Gateway{ClassName: "both"}})
	s.fleet("plain", spec{})
	cluster.Apply(s, s.namespace, "Gateway", "web", "{gatewayClassName: both, "+onPort80+"}")
	s.route("shop", "web")
	cluster.Create(s, s.ingress("old", "plain"))
	release, waiting := make(chan struct{}), atomic.Bool{}
	r := s.replica(observed(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/backendtlspolicies") {
			waiting.Store(true)
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
	}), Options{})
	both := s.agent(r, "both", "pod")
	s.expect("[old]", s.agent(r, "plain", "pod").hosts)
	s.expect("true", func() any { return waiting.Load() })
	if both.hosts() != nil || r.Ready(nil) == nil {
		s.Errorf("with no policies listed, the feed has %v, and readiness fails with %v", both.hosts(), r.Ready(nil))
	}
	close(release)
	s.expect("[shop]", both.hosts)
	both.mu.Lock()
	defer both.mu.Unlock()
	if !strings.Contains(fmt.Sprintf("%s", both.first), "shop.test") {
		s.Error("the first feed lacks the route")
	}
}

// withoutText removes a text from each line of a response.
func withoutText(body io.ReadCloser, text string) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		defer body.Close()
		lines := bufio.NewReader(body)
		var err error
		for err == nil {
			line, readErr := lines.ReadString('\n')
			_, writeErr := io.WriteString(writer, strings.ReplaceAll(line, text, ""))
			err = cmp.Or(readErr, writeErr)
		}
		writer.CloseWithError(err)
	}()
	return reader
}

func testLateSchema(s scene) {
	// The first watch after the change drops the new field, as one that began under the old schema would.
	var late atomic.Bool
	r := s.replica(intercepted(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err == nil && strings.HasSuffix(r.URL.Path, "/httproutes") && r.URL.Query().Has("watch") && late.Swap(false) {
			response.Body = withoutText(response.Body, `"extra":"on",`)
		}
		return response, err
	}), Options{})
	operatortest.Run(s, r.Lead)
	s.gateway("web", onPort80)
	web := s.route("shop", "web")
	cluster.Expect(s, web, parentsOf, "web:Accepted ResolvedRefs;")

	late.Store(true)
	crd := &apiextensionsv1.CustomResourceDefinition{}
	crd.Name = "httproutes.gateway.networking.k8s.io"
	s.update(crd, func() {
		for _, version := range crd.Spec.Versions {
			version.Schema.OpenAPIV3Schema.Properties["spec"].Properties["extra"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
		}
	})
	s.expect("false", func() any { return late.Load() })
	operatortest.Eventually(s, func() error {
		return cluster.Client.Patch(s.Context(), web, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"extra":"on"}}`)), client.FieldValidation("Strict"))
	})
	cluster.Expect(s, web, "{.status.parents[0].conditions[0].reason}", "UnsupportedValue")
}

func testDefinitions(s scene) {
	r := s.leader()
	s.gateway("web", onPort80)
	web := s.route("shop", "web")
	resource := s.provide("web", "192.0.2.7")
	a := s.agent(r, resource.Name, "pod")
	s.expect("[shop]", a.hosts)
	change := func(resource string, edit func(*apiextensionsv1.CustomResourceDefinitionVersion)) *apiextensionsv1.CustomResourceDefinition {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		crd.Name = resource + ".gateway.networking.k8s.io"
		s.update(crd, func() {
			for i := range crd.Spec.Versions {
				edit(&crd.Spec.Versions[i])
			}
		})
		return crd
	}

	change("httproutes", func(v *apiextensionsv1.CustomResourceDefinitionVersion) {
		v.Schema.OpenAPIV3Schema.Properties["spec"].Properties["guard"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	})
	guarded := s.route("guarded", "web")
	operatortest.Eventually(s, func() error {
		return cluster.Client.Patch(s.Context(), guarded, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"guard":"on"}}`)), client.FieldValidation("Strict"))
	})
	cluster.Expect(s, guarded, "{.status.parents[0].conditions[0].reason}", "UnsupportedValue")
	s.must(cluster.Client.Delete(s.Context(), guarded))

	version := func() any { return r.cache.Listing().Definition(object.Gateway).Version }
	change("gateways", func(v *apiextensionsv1.CustomResourceDefinitionVersion) { v.Served = v.Name == "v1beta1" })
	s.expect("v1beta1", version)
	change("gateways", func(v *apiextensionsv1.CustomResourceDefinitionVersion) { v.Served = false })
	s.expect("", version)
	// A replica that starts now knows of no Gateway.
	blind := s.replica(cluster.Config, Options{})
	operatortest.Run(s, blind.Lead)
	s.expect("true <nil>", func() any { return fmt.Sprint(blind.cache.Listing() != nil, blind.Ready(nil)) })
	cluster.Expect(s, s.route("later", "web"), parentsOf, "web:Accepted ResolvedRefs;")
	s.expect("[later shop]", a.hosts)

	crd := change("gateways", func(v *apiextensionsv1.CustomResourceDefinitionVersion) { v.Served = true })
	s.expect("v1", version)
	s.expect("[later shop]", s.agent(blind, resource.Name, "other").hosts)
	cluster.Expect(s, s.fleetOf("web"), "{.metadata.uid}", string(resource.UID))

	s.must(cluster.Client.Delete(s.Context(), crd))
	s.expectGone(s.fleetOf("web"))
	cluster.Expect(s, web, parentsOf, "")
	s.expect("true", func() any { return r.cache.Listing().Definition(object.Gateway) == nil })
}
