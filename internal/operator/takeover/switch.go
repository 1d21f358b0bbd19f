package takeover

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// Switch is the planned change of one Service's selector and target ports.
type Switch struct {
	From, To *corev1.Service
	// Record is nil if there is nothing to go back to.
	Record *Record
	Findings
}

// Findings are the problems of a switch. Obstacles would lose traffic at once, Risks could later, and Warnings are advice.
type Findings struct{ Obstacles, Risks, Warnings []string }

func add(list *[]string, format string, args ...any) {
	*list = append(*list, fmt.Sprintf(format, args...))
}

// MovesTraffic is false for a switch that has been made before.
func (s *Switch) MovesTraffic() bool { return !maps.Equal(s.From.Spec.Selector, s.To.Spec.Selector) }

func newSwitch(resource *v1alpha1.NginxIngressController, service *corev1.Service) (*Switch, error) {
	record, err := RecordOf(service)
	if record != nil && record.Fleet != resource.Name {
		err = fmt.Errorf("the Service %s was cut over to the fleet %s; first run: tidegate cutover %[2]s --service %[1]s --back", service.Name, record.Fleet)
	}
	return &Switch{From: service, To: service.DeepCopy(), Record: record}, err
}

// errSharing is for a switch that would begin before the last has ended.
func errSharing(service *corev1.Service) error {
	return fmt.Errorf("the Service %s is still being switched; wait until its annotation %s has gone", service.Name, scheduleAnnotation)
}

// Forward plans to point a Service at the fleet's pods. It changes nothing.
func Forward(ctx context.Context, c client.Reader, resource *v1alpha1.NginxIngressController, service *corev1.Service) (*Switch, error) {
	s, err := newSwitch(resource, service)
	if err != nil {
		return nil, err
	}
	if len(service.Spec.Selector) == 0 {
		return nil, fmt.Errorf("the Service %s has no selector to move", service.Name)
	}
	s.checkManagers(resource)
	if IsShared(service) {
		return nil, errSharing(service)
	}
	s.To.Spec.Selector = fleet.Selector(resource)
	if !s.MovesTraffic() {
		return s, nil
	}
	if conditions := resource.Status.Conditions; !meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionAvailable) ||
		meta.IsStatusConditionFalse(conditions, v1alpha1.ConditionRoutesCurrent) {
		add(&s.Obstacles, "the fleet is not available, or its routes are not up to date; see: tidegate status %s", resource.Name)
	}
	// Helm 3 puts its own keys back beside the fleet's.
	before := service.DeepCopy()
	if len(before.Spec.Selector) > 1 {
		delete(before.Spec.Selector, v1alpha1.FleetLabel)
	}
	leaving, err := pods(ctx, c, before)
	if err != nil {
		return nil, err
	}
	old := &corev1.PodSpec{}
	if len(leaving) > 0 {
		old = &leaving[0].Spec
	}
	// Where Helm or Git has put the selector back, the Service is as it was before the first cut-over.
	shadow := resource.Spec.Shadow || s.Record != nil && s.Record.Shadow
	s.Record = &Record{Fleet: resource.Name, Shadow: shadow, Selector: before.Spec.Selector, TargetPorts: map[string]intstr.IntOrString{}}
	s.retarget(resource, old)
	s.Record.Store(s.To)
	return s, s.checkPods(ctx, c)
}

func (s *Switch) retarget(resource *v1alpha1.NginxIngressController, old *corev1.PodSpec) {
	for i, port := range s.From.Spec.Ports {
		target, err := Target(resource, old, port)
		if err != nil {
			s.Obstacles = append(s.Obstacles, err.Error())
		}
		s.Record.TargetPorts[PortKey(port)], s.To.Spec.Ports[i].TargetPort = port.TargetPort, target
		// AWS names a target group after the number of its target port. All names count as one.
		if fleet.HasIPTargets(s.From) && target.IntVal != port.TargetPort.IntVal {
			add(&s.Risks, "the target of port %s changes from %s to %s, so AWS would replace its target group and serve nothing there for minutes; "+
				"name the port in both the old pods and the fleet's (in spec.podTemplate), and use that name as the targetPort", PortKey(port), &port.TargetPort, &target)
		}
	}
	changes, ok := fleet.MovedProbes(resource, s.From)
	if !ok {
		add(&s.Obstacles, "the load balancer's health check uses a port that the fleet's pods do not have; first set the Service's aws-load-balancer-healthcheck-port "+
			"to traffic-port, with success codes that accept the response of each port")
	}
	// These annotations suit both sets of pods. They stay on the way back, during which the fleet's pods still serve.
	s.To.Annotations = labels.Merge(s.To.Annotations, labels.Merge(changes, fleet.KeptConnections(s.From)))
}

// Back plans to point a Service at the old controller's pods again. It changes nothing.
func Back(ctx context.Context, c client.Reader, resource *v1alpha1.NginxIngressController, service *corev1.Service) (*Switch, error) {
	s, err := newSwitch(resource, service)
	if err != nil || s.Record == nil {
		return s, err
	}
	if IsShared(service) {
		return nil, errSharing(service)
	}
	s.To = s.Record.Restore(service)
	if fleet.Owns(resource, service) {
		Release(s.To)
	}
	return s, s.checkPods(ctx, c)
}

// checkPods makes sure that there is something to switch to.
func (s *Switch) checkPods(ctx context.Context, c client.Reader) error {
	if !s.MovesTraffic() {
		return nil
	}
	leaving, err := readyPods(ctx, c, s.From)
	if err != nil {
		return err
	}
	coming, err := readyPods(ctx, c, s.To)
	switch {
	case err != nil:
		return err
	case len(coming) == 0:
		add(&s.Obstacles, "no pod that would take the traffic is ready; start them first")
		return nil
	case len(coming) < len(leaving):
		add(&s.Warnings, "%d pods would take the traffic of %d, all at once; consider raising their minimum first", len(coming), len(leaving))
	}
	for _, port := range s.To.Spec.Ports {
		lacking := slices.IndexFunc(coming, func(pod corev1.Pod) bool { return fleet.PortNumber(&pod.Spec, port.TargetPort) == 0 })
		if lacking >= 0 && len(s.Obstacles) == 0 {
			add(&s.Obstacles, "the pod %s has no port named %s for the Service's port %s", coming[lacking].Name, port.TargetPort.StrVal, PortKey(port))
		}
	}
	return nil
}

func pods(ctx context.Context, c client.Reader, service *corev1.Service) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := c.List(ctx, &list, client.InNamespace(service.Namespace), client.MatchingLabels(service.Spec.Selector))
	return list.Items, err
}

func readyPods(ctx context.Context, c client.Reader, service *corev1.Service) ([]corev1.Pod, error) {
	all, err := pods(ctx, c, service)
	return slices.DeleteFunc(all, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil || !IsReady(&pod) }), err
}

// IsReady reads a pod's condition.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Siblings are the other Services that bring traffic from outside to the pods that a Service selects, or did before its cut-over.
func Siblings(service *corev1.Service, all map[string]*corev1.Service) (siblings []*corev1.Service) {
	oldSelector := func(s *corev1.Service) map[string]string {
		if record, _ := RecordOf(s); record != nil {
			return record.Selector
		}
		return Selector(s)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		spec := all[name].Spec
		reachable := spec.Type == corev1.ServiceTypeLoadBalancer || spec.Type == corev1.ServiceTypeNodePort || len(spec.ExternalIPs) > 0
		web := slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.Port != v1alpha1.PortMetrics && p.Name != "https-webhook" })
		if name != service.Name && reachable && web && maps.Equal(oldSelector(all[name]), oldSelector(service)) {
			siblings = append(siblings, all[name])
		}
	}
	return siblings
}

// AdoptionObstacles say why a Service may not be switched and then made into want. all are the Services of its namespace.
func AdoptionObstacles(resource *v1alpha1.NginxIngressController, s *Switch, want *corev1.Service, all map[string]*corev1.Service) []string {
	obstacles := slices.Concat(s.Obstacles, s.Risks)
	if _, err := fleet.Pod(resource); err != nil {
		obstacles = append(obstacles, err.Error())
	}
	if differences := Differences(resource, s.To, want); differences != nil && s.Obstacles == nil {
		add(&obstacles, "the spec would change the Service %s: %s; make the spec match the Service first, and change it after the adoption", want.Name, strings.Join(differences, ", "))
	}
	for _, sibling := range Siblings(s.From, all) {
		if !slices.ContainsFunc(resource.Spec.Services(), func(spec v1alpha1.AdditionalService) bool { return spec.Name == sibling.Name }) {
			add(&obstacles, "the Service %s also sends traffic to the old controller; add it to spec.additionalServices, or delete it", sibling.Name)
		}
	}
	return obstacles
}
