package routing

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"tidegate.dev/tidegate/internal/route"
)

func TestZonesRecordFollowsTheFleetsPods(t *testing.T) {
	s := newScene(t)
	slice := s.pods(s.fleet("zoned", spec{}), "a", "b", "c")
	a := s.agent(s.replica(cluster.Config, Options{}), "zoned", "a")
	record := func() any { return a.record(route.ZonesKey) }
	s.expect("[]", a.hosts)
	s.expect("", record)
	s.update(slice, func() {
		e := slice.Endpoints
		e[0].NodeName, e[0].Zone = new("one"), new("east")
		e[1].NodeName, e[1].Zone, e[1].Conditions.Ready = new("two"), new("west"), new(false)
		e[2].NodeName = new("three")
	})
	s.expect(`{"one":"east","two":"west"}`, record)
	s.update(slice, func() { slice.Endpoints = slice.Endpoints[2:] })
	s.expect("", record)
}

func TestEndpointsKeepTheirPlacesThroughTheCache(t *testing.T) {
	s := newScene(t)
	s.fleet("placed", spec{})
	service, slice := s.service("web"), s.slice("web", "192.0.2.1")
	e := &slice.Endpoints[0]
	e.NodeName, e.Zone, e.TargetRef = new("one"), new("east"), &corev1.ObjectReference{Kind: "Pod", Name: "web-1"}
	cluster.Create(s, service, slice, s.ingress("shop", "placed"))
	a := s.agent(s.replica(cluster.Config, Options{}), "placed", "a")
	expect := func(topology string) {
		t.Helper()
		s.expect(`{"endpoints":[{"address":"192.0.2.1","port":8080,"pod":"web-1","node":"one"`+topology+`}]}`,
			func() any { return a.record(route.Key(route.KindBackend, s.namespace+"/web/80")) })
	}
	expect("")
	s.update(service, func() { service.Spec.TrafficDistribution = new(corev1.ServiceTrafficDistributionPreferSameNode) })
	expect(`,"forNodes":["one"],"forZones":["east"]`)
	s.update(service, func() { service.Annotations = map[string]string{corev1.AnnotationTopologyMode: "Auto"} })
	expect("")
	s.update(slice, func() {
		slice.Endpoints[0].Hints = &discoveryv1.EndpointHints{ForZones: []discoveryv1.ForZone{{Name: "west"}}}
	})
	expect(`,"forZones":["west"]`)
}
