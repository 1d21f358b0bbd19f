package routing

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

func TestAddressFollowsTheServiceAndTheClass(t *testing.T) {
	s := newScene(t)
	r := s.leader()
	resource := s.fleet("address", spec{})
	s.pods(resource, "pod")
	a := s.agent(r, "address", "pod")
	ingress, staying := s.ingress("shop", "address"), s.ingress("staying", "address")
	cluster.Create(t, ingress, staying)
	service := s.balancer(resource, "203.0.113.1")
	s.expect("[203.0.113.1]", s.addresses(ingress))
	s.expect("[203.0.113.1]", s.addresses(staying))

	// DNS keeps the record of an Ingress that has been served, whatever becomes of it or of the pods.
	s.update(staying, func() { staying.Annotations = map[string]string{annotationPrefix + "limit-rps": "10r/s"} })
	a.stop()
	s.assign(service, "203.0.113.2")
	s.expect("[203.0.113.2]", s.addresses(ingress))
	s.expect("[203.0.113.2]", s.addresses(staying))
	s.update(ingress, func() { ingress.Spec.IngressClassName = new("other") })
	s.expect("[]", s.addresses(ingress))
	s.must(cluster.Client.Delete(t.Context(), resource))
	s.expect("[]", s.addresses(staying))
}

func TestAnIngressGetsItsAddressOnlyOnceItIsServed(t *testing.T) {
	s := newScene(t)
	r := s.leader()
	resource := s.fleet("served", spec{})
	s.balancer(resource, "203.0.113.1")
	s.app()
	early, dropped, foreign := s.ingress("early", "served"), s.ingress("dropped", "served", "limit-rps", "10r/s"), s.elsewhere().ingress("early", "served")
	none := func(ingress *networkingv1.Ingress) {
		t.Helper()
		time.Sleep(2 * pollEvery)
		s.must(r.reporter.Load().reconcile(t.Context(), objectOf(ingress)))
		if got := fmt.Sprint(s.addresses(ingress)()); got != "[]" {
			t.Errorf("%s/%s has the address %s", ingress.Namespace, ingress.Name, got)
		}
	}
	cluster.Create(t, early, dropped)
	s.expect("Current", s.reason(resource))
	none(early)

	s.pods(resource, "quick", "slow")
	s.agent(r, "served", "quick")
	slow := s.agent(r, "served", "slow")
	s.expect("[203.0.113.1]", s.addresses(early))
	late := s.ingress("late", "served")
	func() {
		slow.paused.Lock()
		defer slow.paused.Unlock()
		cluster.Create(t, late, foreign)
		none(late)
	}()
	s.expect("[203.0.113.1]", s.addresses(late))
	none(foreign)
	none(dropped)
	s.update(dropped, func() { dropped.Annotations = nil })
	s.expect("[203.0.113.1]", s.addresses(dropped))
}

func TestACutOfDrainingWorkersIsAnEvent(t *testing.T) {
	s := newScene(t)
	r := s.leader()
	resource := s.fleet("cut", spec{})
	s.pods(resource, "pod")
	a := s.agent(r, "cut", "pod")
	s.expect("Current", s.reason(resource))
	a.mu.Lock()
	a.cutAt = time.Now()
	a.mu.Unlock()
	cluster.Create(t, s.ingress("shop", "cut"))
	s.expect("1", func() any { return len(s.events(resource, "pod pod stopped its oldest draining NGINX workers")) })
}

func TestShadowAndCutOverNeverTakeTheAddressAway(t *testing.T) {
	s := newScene(t)
	r := s.leader()
	cluster.Create(t, &networkingv1.IngressClass{
		ObjectMeta: metav1.ObjectMeta{Name: "old"}, Spec: networkingv1.IngressClassSpec{Controller: "k8s.io/ingress-nginx"},
	})
	old := s.service("old")
	cluster.Create(t, old)
	resource := s.fleet("shadow", spec{IngressClassName: "old", Shadow: true})
	s.balancer(resource, "203.0.113.1")
	s.pods(resource, "pod")
	ingress := s.ingress("shop", "old", "proxy-read-timeout", "60s")
	cluster.Create(t, ingress)
	s.expect("[shop]", s.agent(r, "shadow", "pod").hosts)
	unchanged := func(want string) {
		t.Helper()
		s.expect("true", func() any { return r.reporter.Load() != nil })
		s.must(r.reporter.Load().reconcile(t.Context(), objectOf(ingress)))
		if got := fmt.Sprint(s.addresses(ingress)()); got != want {
			t.Errorf("the address is %s, want %s", got, want)
		}
	}
	unchanged("[]")
	if events := s.events(ingress, ""); len(events) > 0 {
		t.Errorf("a shadow fleet wrote %q", events)
	}

	s.update(resource, func() {
		resource.Spec.Shadow, resource.Spec.UseExistingIngressClass = false, true
		resource.Spec.PublishService = &v1alpha1.ObjectReference{Namespace: s.namespace, Name: "old"}
	})
	address := "[" + old.Spec.ClusterIP + "]"
	s.expect(address, s.addresses(ingress))

	s.update(resource, func() { resource.Spec.Shadow, resource.Spec.UseExistingIngressClass = true, false })
	s.expect("true", func() any { return r.current()[0].claim.Load().resource.Spec.Shadow })
	unchanged(address)
	s.must(cluster.Client.Delete(t.Context(), resource))
	s.expect("0", func() any { return len(r.current()) })
	unchanged(address)
}

func TestServiceAddresses(t *testing.T) {
	external := []string{"198.51.100.1"}
	for want, spec := range map[string]corev1.ServiceSpec{
		"[{ lb.test} {198.51.100.1 }]": {Type: corev1.ServiceTypeLoadBalancer, ClusterIP: "10.0.0.1", ExternalIPs: external},
		"[{10.0.0.1 }]":                {Type: corev1.ServiceTypeClusterIP, ClusterIP: "10.0.0.1", ExternalIPs: external},
		"[{10.0.0.2 }]":                {Type: corev1.ServiceTypeNodePort, ClusterIP: "10.0.0.2"},
		"[{198.51.100.1 }]":            {Type: corev1.ServiceTypeNodePort, ClusterIP: "10.0.0.1", ExternalIPs: external},
		"[{ a.test}]":                  {Type: corev1.ServiceTypeExternalName, ExternalName: "a.test"},
		"[]":                           {Type: corev1.ServiceTypeClusterIP, ClusterIP: corev1.ClusterIPNone},
	} {
		service := &corev1.Service{Spec: spec}
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: "lb.test"}}
		if got := fmt.Sprint(serviceAddresses(service)); got != want {
			t.Errorf("%s: got %s, want %s", spec.Type, got, want)
		}
	}
}

func TestProblemsAreToldOnce(t *testing.T) {
	s := newScene(t)
	var writes atomic.Int32
	r := s.replica(intercepted(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		return next.RoundTrip(r)
	}), Options{})
	resign := operatortest.Run(t, r.Lead)
	s.app()
	resource := s.fleet("told", spec{Config: map[string]string{"use-gzipp": "true"}})
	s.balancer(resource, "203.0.113.1")
	ingress := s.ingress("shop", "told", "proxy-read-timeout", "120s")
	cluster.Create(t, ingress)

	s.expect("1", func() any { return len(s.events(ingress, `"120"`)) })
	s.expect("1", func() any { return len(s.events(resource, "use-gzipp")) })
	s.expect("Current 1 2 2", func() any {
		if s.reason(resource)() == nil {
			return nil
		}
		routes := resource.Status.Routes
		return fmt.Sprint(s.reason(resource)(), " ", routes.Ingresses, routes.Problems, len(routes.WorstProblems))
	})
	s.expect("0", func() any {
		before := writes.Load()
		s.must(r.reporter.Load().reconcile(t.Context(), objectOf(ingress)))
		s.must(r.reporter.Load().reconcile(t.Context(), r.current()[0].obj()))
		return writes.Load() - before
	})

	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(r)
	families, err := registry.Gather()
	s.must(err)
	sums := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			sums[family.GetName()] += m.GetGauge().GetValue()
		}
	}
	if sums["tidegate_problems"] != 2 || sums["tidegate_ingresses"] != 1 {
		t.Errorf("the metrics are %v", sums)
	}

	resign()
	operatortest.Run(t, r.Lead)
	s.update(ingress, func() { ingress.Annotations[annotationPrefix+"proxy-send-timeout"] = "30s" })
	s.expect("1", func() any { return len(s.events(ingress, `"30"`)) })
	if events := s.events(ingress, ""); len(events) != 2 {
		t.Errorf("after a change of leader the events are %q", events)
	}
}

func TestEventsLastAsLongAsTheirProblems(t *testing.T) {
	s := newScene(t)
	r := s.leader()
	s.app()
	s.fleet("lasting", spec{})
	ingress := s.ingress("shop", "lasting", "proxy-read-timeout", "120s")
	cluster.Create(t, ingress)
	var list corev1.EventList
	fresh := func() any {
		s.must(cluster.Client.List(t.Context(), &list, client.InNamespace(s.namespace)))
		return slices.ContainsFunc(list.Items, func(e corev1.Event) bool { return time.Since(e.LastTimestamp.Time) < renewEvery })
	}
	s.expect("true", fresh)
	for _, event := range list.Items {
		s.update(&event, func() { event.LastTimestamp.Time = time.Now().Add(-time.Hour) })
	}
	s.expect("true", func() any { r.reporter.Load().renewEvents(t.Context()); return fresh() })
}

func TestAgentsRefusalsAndAbsenceShow(t *testing.T) {
	s := newScene(t)
	r := s.leader()
	resource := s.fleet("agents", spec{})
	s.pods(resource, "pod")
	s.app()
	a := s.agent(r, "agents", "pod",
		route.Rejection{Key: "host/shop.test", Source: route.Ref{Kind: object.Ingress, Namespace: s.namespace, Name: "shop"}, Reason: "NGINX says no"})
	s.expect("Current", s.reason(resource))

	ingress := s.ingress("shop", "agents")
	cluster.Create(t, ingress)
	s.expect("RoutesSetAside", s.reason(resource))
	s.expect("1", func() any { return len(s.events(ingress, "NGINX says no")) })
	s.must(cluster.Client.Delete(t.Context(), ingress))
	s.expect("Current", s.reason(resource))

	a.stop()
	s.expect("PodDisconnected", s.reason(resource))
	if lagging := resource.Status.Routes.LaggingPods; len(lagging) != 1 || lagging[0].Name != "pod" {
		t.Errorf("the lagging pods are %v", lagging)
	}
	s.expect("1", func() any { return len(s.events(resource, "is not connected to the operator")) })
}

func TestTheSummaryKeepsTheWorst(t *testing.T) {
	l := problemStore{problems: map[object.Ref][]problem.Problem{}}
	for i := range 30 {
		o, effect := object.Ref{Kind: object.Ingress, Name: fmt.Sprintf("%02d", i)}, problem.Same
		if i == 25 {
			effect = problem.Dropped
		}
		l.problems[o] = []problem.Problem{{Object: o, Effect: effect}}
	}
	counted, names := l.summary(), ""
	for _, p := range counted.worst {
		names += p.Object.Name + " "
	}
	if counted.problems != 30 || names != "25 00 01 02 03 04 05 06 07 08 " {
		t.Errorf("%d problems, the worst in %s", counted.problems, names)
	}
}

func TestLeaderSeesTheAgentsOfOtherReplicas(t *testing.T) {
	s := newScene(t)
	follower := s.replica(cluster.Config, Options{})
	leader := &reporter{Controller: s.replica(cluster.Config, Options{}).Controller}
	s.fleet("replicas", spec{})
	s.agent(follower, "replicas", "pod")
	s.expect("1", func() any { return len(leader.allAgents(t.Context(), map[string]bool{follower.address: true})) })

	cluster.Create(t, s.slice("operator", "192.0.2.1"))
	_, port, err := net.SplitHostPort(leader.opts.FeedAddress)
	s.must(err)
	s.expect("map[192.0.2.1:"+port+":true]", func() any { return leader.replicas() })
}

func TestOnlyLastingLagCounts(t *testing.T) {
	pods, start := []string{"away", "failing", "fine", "slow"}, time.Now()
	agents := []feed.Agent{
		{Fleet: "other", Pod: "away"},
		{Fleet: "f", Pod: "failing", Outcome: feed.Outcome{Error: "disk full"}},
		{Fleet: "f", Pod: "fine", Lag: time.Minute},
		{Fleet: "f", Pod: "fine"},
		{Fleet: "f", Pod: "slow", Lag: time.Minute},
	}
	h := assess(start, object.Ref{Name: "f"}, pods, agents, agentStatus{})
	if h.settled || len(h.overdue(start)) > 0 {
		t.Errorf("a first look gives %+v", h)
	}
	later := start.Add(2 * lagGrace)
	var got []string
	for _, pod := range assess(later, object.Ref{Name: "f"}, pods, agents, h).overdue(later) {
		got = append(got, pod.Name+" "+pod.Reason+" "+pod.Message)
	}
	if want := "away Disconnected ,failing ApplyFailed disk full,slow Behind "; strings.Join(got, ",") != want {
		t.Errorf("got %q", got)
	}
}

func TestIngressesFollowTheAddressesOfNodes(t *testing.T) {
	s := newScene(t)
	r, resource, ingress := s.leader(), s.fleet("nodes", spec{}), s.ingress("shop", "nodes")
	s.app()
	s.pods(resource, "pod")
	s.agent(r, "nodes", "pod")
	cluster.Create(t, ingress)
	for _, ip := range []string{"192.0.2.7", "192.0.2.8"} {
		s.expect("Current", s.reason(resource))
		s.patchStatus(resource, "[{op: add, path: /status/nodeAddresses, value: ["+ip+"]}]")
		s.expect("["+ip+"]", s.addresses(ingress))
	}
}
