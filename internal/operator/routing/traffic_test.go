package routing

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/translate/object"
)

func TestEventsSayWhenAnIngressIsServedAndWhenItsClassIsMisspelt(t *testing.T) {
	s := newScene(t)
	resource := s.fleet("announcing", v1alpha1.NginxIngressControllerSpec{})
	s.balancer(resource, "192.0.2.9")
	s.pods(resource, "pod")
	s.app()
	r := s.leader()
	misspelt, foreign := s.ingress("misspelt", "anonuncing"), s.ingress("foreign", "traefik")
	cluster.Create(s, foreign, misspelt)
	s.expect("1", func() any { return len(s.events(misspelt, `set spec.ingressClassName to "announcing"`)) })

	s.update(misspelt, func() { misspelt.Spec.IngressClassName = new("announcing") })
	s.expect("true", func() any { return r.FleetsOf(s.namespace) != nil })
	if events := s.events(misspelt, "serves this Ingress."); len(events) != 1 {
		t.Errorf("before any pod has it: %q", events)
	}
	s.agent(r, resource.Name, "pod")
	s.expect("1", func() any { return len(s.events(misspelt, "Every ready pod of fleet announcing serves this Ingress.")) })
	if events := s.events(foreign, ""); events != nil {
		t.Errorf("another controller's Ingress has %q", events)
	}
}

func TestEventsOfFaultsAreBounded(t *testing.T) {
	s := newScene(t)
	s.fleet("faulty", v1alpha1.NginxIngressControllerSpec{})
	s.app()
	ours, foreign := s.ingress("ours", "faulty"), s.ingress("foreign", "traefik")
	cluster.Create(s, ours, foreign)
	r := s.leader()
	s.expect("true", func() any { return r.reporter.Load() != nil && r.FleetsOf(s.namespace) != nil })
	report := func(source object.Ref, cause live.Cause, pod string) {
		r.ReportFaults(t.Context(), r.FleetsOf(s.namespace)[0], []live.Error{{Source: source, Cause: cause, Backend: s.namespace + "/web/80", Pod: pod}})
	}
	version := func() string {
		var list corev1.EventList
		s.must(cluster.Client.List(t.Context(), &list, client.InNamespace(s.namespace), client.MatchingFields{"reason": string(live.NoEndpoints)}))
		return list.Items[0].ResourceVersion
	}

	report(objectOf(ours), live.NoEndpoints, "")
	first := version()
	for i := range 20 {
		report(objectOf(ours), live.NoEndpoints, "")
		report(objectOf(ours), live.Denied, "")
		report(objectOf(ours), live.EndpointFailing, fmt.Sprint("web-", i))
		report(objectOf(foreign), live.NoEndpoints, "")
	}
	if events := s.events(ours, ""); len(events) != faultsOfObject || version() != first || len(s.events(ours, "that its selector matches pods")) != 1 {
		t.Errorf("got %q", events)
	}
	if events := s.events(foreign, ""); events != nil {
		t.Errorf("a pod has caused Events on an Ingress that its fleet does not serve: %q", events)
	}
}

func TestOneNamespaceLeavesFaultEventsForOthers(t *testing.T) {
	events, admitted := newTrafficEvents(), 0
	events.faults.SetBurst(10 * faultsOfNamespace)
	events.faults.SetLimit(1e9)
	for i := range 5 * faultsOfNamespace {
		if name := fmt.Sprint(i); events.admits(object.Ref{Namespace: "noisy", Name: name}, name) {
			admitted++
		}
	}
	if admitted != faultsOfNamespace || !events.admits(object.Ref{Namespace: "quiet", Name: "0"}, "0") {
		t.Errorf("the noisy namespace got %d, or the quiet one none", admitted)
	}
}
