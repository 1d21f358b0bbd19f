package routing

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/route"
)

func TestEveryReplicaServesTheLastWholeSettings(t *testing.T) {
	s := newScene(t)
	resource := s.fleet("whole", spec{Config: map[string]string{"hsts-max-age": "777"}})
	s.pods(resource, "old")
	old := s.agent(s.leader(), "whole", "old")
	s.expect("true", func() any { return s.reason(resource)() == "Current" && resource.Status.Settings != nil })
	whole := old.record(route.SettingsKey)

	for key, mistake := range map[string]string{"ssl-ciphers": unknownCipher, "block-cidrs": "10.0.0.0/88"} {
		s.update(resource, func() { resource.Spec.Config = map[string]string{"hsts-max-age": "888", key: mistake} })
		s.expect("RoutesSetAside", s.reason(resource))
		s.expect("true", func() any { return old.record(route.SettingsKey) == whole })
		added := s.agent(s.replica(cluster.Config, Options{}), "whole", "added")
		s.expect("true", func() any { return added.record(route.SettingsKey) == whole })
		added.stop()

		s.update(resource, func() { resource.Spec.Config = map[string]string{"hsts-max-age": "777"} })
		s.expect("Current", s.reason(resource))
	}
}

func TestALostCertificateOutlastsTheOperator(t *testing.T) {
	s := newScene(t)
	s.fleet("kept", spec{})
	s.app()
	ingress, secret := s.secured("shop", "kept")
	cluster.Create(t, ingress, secret)
	a := s.agent(s.leader(), "kept", "old")
	s.expect("[shop]", a.secrets)
	copies := func() any {
		var list corev1.SecretList
		s.must(cluster.Client.List(t.Context(), &list, client.InNamespace(s.namespace)))
		count := 0
		for _, found := range list.Items {
			if strings.HasSuffix(found.Annotations[keptFrom], "/shop") {
				count++
			}
		}
		return count
	}

	s.must(cluster.Client.Delete(t.Context(), secret))
	s.expect("1", func() any { return len(s.events(ingress, "last good")) })
	s.expect("1", copies)
	s.expect("[shop]", a.secrets)
	s.expect("[shop]", s.agent(s.replica(cluster.Config, Options{}), "kept", "added").secrets)

	s.update(ingress, func() { ingress.Spec.TLS = nil })
	s.expect("[]", a.secrets)
	s.expect("0", copies)
}
