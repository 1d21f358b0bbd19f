package routing

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
)

func TestAStreamsSettingsFollowOnlyThePortOfItsPods(t *testing.T) {
	s := newScene(t)
	s.fleet("streams", spec{TCPServices: []v1alpha1.StreamService{{Port: 5432, Service: v1alpha1.ServicePortReference{
		ObjectReference: v1alpha1.ObjectReference{Namespace: s.namespace, Name: "db"}, Port: intstr.FromInt32(80),
	}}}})
	service, slice := s.service("db"), s.slice("db", "192.0.2.1")
	service.Spec.ClusterIP = corev1.ClusterIPNone
	cluster.Create(s, service, slice)
	a := s.agent(s.replica(cluster.Config, Options{}), "streams", "a")
	s.expect("[192.0.2.1]", a.endpoints)
	before := a.record(route.SettingsKey)

	s.update(slice, func() { slice.Endpoints = nil })
	s.expect("[]", a.endpoints)
	s.update(slice, func() { slice.Endpoints = s.slice("db", "192.0.2.2", "192.0.2.3").Endpoints })
	s.expect("[192.0.2.2 192.0.2.3]", a.endpoints)
	s.expect(before, func() any { return a.record(route.SettingsKey) })

	s.update(slice, func() { slice.Ports[0].Port = new(int32(9090)) })
	s.expect("[9090]", func() any { return decoded[route.Settings](a, route.KindSettings)[0].Listeners[2].Stream.Spread.Ports })
}
