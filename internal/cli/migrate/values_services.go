package migrate

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const externalAt, internalAt = "controller.service.", "controller.service.internal."

// servicesFromValues makes the external Service and the internal one, as the chart does.
func (old *install) servicesFromValues(t *tree, commonLabels map[string]string) {
	defer take[any](t, "controller.service.internal", nil)
	if !take(t, externalAt+"enabled", true) {
		take[any](t, "controller.service", nil)
		return
	}
	// The internal Service falls back on these.
	shared := &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer}}
	shared.Spec.Type = take(t, externalAt+"type", shared.Spec.Type)
	shared.Labels = merged(commonLabels, takeText(t, externalAt+"labels"))
	for _, port := range []struct {
		name, enable string
		number       int32
	}{{"http", "enableHttp", 80}, {"https", "enableHttps", 443}} {
		number, target := take(t, externalAt+"ports."+port.name, port.number), take(t, externalAt+"targetPorts."+port.name, intstr.FromString(port.name))
		if take(t, externalAt+port.enable, true) {
			shared.Spec.Ports = append(shared.Spec.Ports, corev1.ServicePort{Name: port.name, Protocol: corev1.ProtocolTCP, Port: number, TargetPort: target})
		}
	}

	external := old.serviceFromValues(t, externalAt, old.name, shared)
	external.Labels = merged(external.Labels, takeText(t, externalAt+"external.labels"))
	if take(t, externalAt+"external.enabled", true) {
		old.services = append(old.services, external)
	}
	if !take(t, internalAt+"enabled", false) {
		return
	}
	if internal := old.serviceFromValues(t, internalAt, old.name+"-internal", shared); len(internal.Annotations) > 0 {
		old.services = append(old.services, internal)
	} else {
		old.note("controller.service.internal", "the chart makes this Service only if it has annotations, so the fleet has none either")
	}
}

func (old *install) serviceFromValues(t *tree, at, name string, shared *corev1.Service) *corev1.Service {
	service := &corev1.Service{Spec: corev1.ServiceSpec{
		Type:                          take(t, at+"type", shared.Spec.Type),
		ExternalTrafficPolicy:         take[corev1.ServiceExternalTrafficPolicy](t, at+"externalTrafficPolicy", ""),
		LoadBalancerIP:                take(t, at+"loadBalancerIP", ""),
		LoadBalancerClass:             take[*string](t, at+"loadBalancerClass", nil),
		LoadBalancerSourceRanges:      takeList(t, at+"loadBalancerSourceRanges"),
		AllocateLoadBalancerNodePorts: take[*bool](t, at+"allocateLoadBalancerNodePorts", nil),
		ExternalIPs:                   takeList(t, at+"externalIPs"),
		SessionAffinity:               take[corev1.ServiceAffinity](t, at+"sessionAffinity", ""),
		TrafficDistribution:           take[*string](t, at+"trafficDistribution", nil),
		IPFamilyPolicy:                take[*corev1.IPFamilyPolicy](t, at+"ipFamilyPolicy", nil),
	}}
	for _, family := range take[[]corev1.IPFamily](t, at+"ipFamilies", nil) {
		if family != "" {
			service.Spec.IPFamilies = append(service.Spec.IPFamilies, family)
		}
	}
	service.Name = name
	service.Annotations = takeText(t, at+"annotations")
	service.Labels = merged(shared.Labels, takeText(t, at+"labels"))
	for _, key := range []string{"clusterIP", "clusterIPs", "healthCheckNodePort"} {
		if isSet(take[any](t, at+key, nil)) {
			old.note(at+key, "an adopted Service keeps it, but a Service that the fleet creates gets a new value")
		}
	}

	withProtocol := take(t, at+"appProtocol", true)
	for _, port := range shared.Spec.Ports {
		port.Port = take(t, at+"ports."+port.Name, port.Port)
		port.TargetPort = take(t, at+"targetPorts."+port.Name, port.TargetPort)
		port.NodePort = take[int32](t, at+"nodePorts."+port.Name, 0)
		if withProtocol {
			port.AppProtocol = new(port.Name)
		}
		service.Spec.Ports = append(service.Spec.Ports, port)
	}
	for _, port := range old.container.Ports {
		if key := strings.ToLower(string(port.Protocol)); strings.HasSuffix(port.Name, fmt.Sprint(port.ContainerPort, "-", key)) {
			service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
				Name: port.Name, Protocol: port.Protocol, Port: port.ContainerPort, TargetPort: intstr.FromString(port.Name),
				NodePort: take[int32](t, fmt.Sprint(at, "nodePorts.", key, ".", port.ContainerPort), 0),
			})
		}
	}
	return service
}

// takeList also takes one placeholder that stands for a whole list of addresses.
func takeList(t *tree, path string) []string {
	if parent, key := find(t.values, path); parent[key] != nil {
		if text, isText := parent[key].(string); isText && strings.HasPrefix(text, addressMarker) {
			parent[key] = []any{text}
		}
	}
	return take[[]string](t, path, nil)
}
