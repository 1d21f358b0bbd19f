package fleets

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/takeover"
)

const takeoverManager = client.FieldOwner("tidegate-takeover")

// move is one pass over a fleet's Services and IngressClasses, while they may be another controller's.
type move struct {
	*reconciler
	resource *v1alpha1.NginxIngressController
	// services are the namespace's, by name, and classes those of the fleet's that exist.
	services map[string]*corev1.Service
	classes  []*networkingv1.IngressClass
	// problems keep spec.takeover from being carried out.
	problems []string
	// advancing says that some Service is in an overlap, and overlapping that one of the fleet's is.
	advancing, overlapping bool
}

// takeOver carries out spec.takeover, and sets the resource's status.takeover to what it finds then.
func (r *reconciler) takeOver(ctx context.Context, resource *v1alpha1.NginxIngressController) (*move, error) {
	m := &move{reconciler: r, resource: resource, services: map[string]*corev1.Service{}}
	if err := m.read(ctx); err != nil || !resource.SharesClass() {
		return m, err
	}
	var err error
	switch resource.Spec.Takeover {
	case v1alpha1.TakeoverAdopt:
		err = m.adopt(ctx)
	case v1alpha1.TakeoverReturn:
		err = m.giveBack(ctx)
	}
	if err != nil {
		return m, err
	}
	resource.Status.Takeover = m.status()
	return m, m.advance(ctx)
}

func (m *move) read(ctx context.Context) error {
	// The cache has only the operator's own objects, so another controller's are read from the API server.
	reader := m.Cache
	if m.resource.SharesClass() {
		reader = m.Reader
		for _, name := range append([]string{m.resource.Class()}, m.resource.AdditionalClasses()...) {
			class := &networkingv1.IngressClass{}
			if err := reader.Get(ctx, client.ObjectKey{Name: name}, class); err == nil {
				m.classes = append(m.classes, class)
			} else if client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	var list corev1.ServiceList
	err := reader.List(ctx, &list, client.InNamespace(fleet.Namespace(m.resource, m.installation.Namespace)))
	for i, service := range list.Items {
		m.services[service.Name] = &list.Items[i]
	}
	return err
}

// cutOver lists the Services that another controller made, and that select the fleet's pods.
func (m *move) cutOver() (services []*corev1.Service) {
	for _, name := range slices.Sorted(maps.Keys(m.services)) {
		service := m.services[name]
		if service.Annotations[fleet.CutOverAnnotation] != "" && (fleet.Owns(m.resource, service) || maps.Equal(takeover.Selector(service), fleet.Selector(m.resource))) {
			services = append(services, service)
		}
	}
	return services
}

func (m *move) specNames(service *corev1.Service) bool {
	return slices.ContainsFunc(m.resource.Spec.Services(), func(spec v1alpha1.AdditionalService) bool { return spec.Name == service.Name })
}

func (m *move) owns(service *corev1.Service) bool {
	return service != nil && fleet.Owns(m.resource, service)
}

func (m *move) status() *v1alpha1.TakeoverStatus {
	r, cutOver := m.resource, m.cutOver()
	adopted := r.Status.Takeover != nil && r.Status.Takeover.Adopted || r.Spec.Takeover == v1alpha1.TakeoverAdopt && m.problems == nil
	if r.Spec.Takeover == v1alpha1.TakeoverReturn {
		adopted = adopted && m.owns(m.services[r.Spec.Service.Name])
	}
	status := &v1alpha1.TakeoverStatus{Service: fleet.ServiceName(r), Adopted: adopted || slices.ContainsFunc(cutOver, m.owns)}
	switch {
	case len(cutOver) == 0 && !status.Adopted:
		return nil
	case len(cutOver) > 0 && r.Spec.Service.Name == "":
		status.Service = cutOver[0].Name
	}
	return status
}

// adopt takes everything or nothing.
func (m *move) adopt(ctx context.Context) error {
	var switches []*takeover.Switch
	wanted := map[string]*corev1.Service{}
	for _, spec := range m.resource.Spec.Services() {
		live := m.services[spec.Name]
		if live == nil || m.owns(live) {
			continue
		}
		s, err := takeover.Forward(ctx, m.Reader, m.resource, live)
		if err != nil {
			m.problems = append(m.problems, err.Error())
			continue
		}
		switches = append(switches, s)
		wanted[live.Name] = fleet.Service(m.resource, m.installation, spec, s.To)
		m.problems = slices.Concat(m.problems, takeover.AdoptionObstacles(m.resource, s, wanted[live.Name], m.services))
	}
	classes := slices.DeleteFunc(slices.Clone(m.classes), func(class *networkingv1.IngressClass) bool { return fleet.Owns(m.resource, class) })
	m.checkRest(classes)
	if m.problems != nil || len(switches)+len(classes) == 0 {
		return nil
	}
	vault, err := takeover.CheckKeyVault(ctx, m.Reader, m.resource)
	m.problems = vault.Risks
	if m.problems != nil || err != nil {
		return err
	}
	for _, s := range switches {
		takeover.Own(m.resource, s.To)
		if err := m.applySwitch(ctx, s); err != nil {
			return err
		}
		if err := m.ClaimMetadata(ctx, s.To, wanted[s.To.Name]); err != nil {
			return err
		}
	}
	for _, class := range classes {
		if err := m.patchClass(ctx, class, func() { takeover.Own(m.resource, class) }); err != nil {
			return err
		}
	}
	return nil
}

// checkRest finds what blocks an adoption apart from the spec's Services: owned classes, and Services that the spec omits.
func (m *move) checkRest(foreignClasses []*networkingv1.IngressClass) {
	for _, class := range foreignClasses {
		if owners := class.OwnerReferences; len(owners) > 0 {
			m.problems = append(m.problems, fmt.Sprintf("the IngressClass %s belongs to %s %s; delete that owner with --cascade=orphan", class.Name, owners[0].Kind, owners[0].Name))
		}
	}
	// On a new cluster there is nothing to adopt, and the fleet makes it all.
	if name := m.resource.Spec.Service.Name; name != "" && m.services[name] == nil && len(foreignClasses) > 0 {
		m.problems = append(m.problems, fmt.Sprintf("the Service %s does not exist; set spec.service.name to the name of the old controller's Service", name))
	}
	for _, service := range append(m.cutOver(), m.services[m.resource.Annotations[takeover.ReplacesAnnotation]]) {
		if service != nil && !m.specNames(service) && !m.owns(service) {
			m.problems = append(m.problems, fmt.Sprintf("the spec does not describe the old controller's Service %s; run: tidegate adopt %s", service.Name, m.resource.Name))
		}
	}
}

func (m *move) giveBack(ctx context.Context) error {
	var switches []*takeover.Switch
	for _, service := range m.cutOver() {
		s, err := takeover.Back(ctx, m.Reader, m.resource, service)
		if err != nil {
			m.problems = append(m.problems, err.Error())
			continue
		}
		switches = append(switches, s)
		m.problems = append(m.problems, s.Obstacles...)
	}
	if own := m.services[m.resource.Spec.Service.Name]; m.owns(own) && !takeover.WasAdopted(own) {
		m.problems = append(m.problems, fmt.Sprintf("the fleet created the Service %s itself, so there is no old controller to return it to; remove spec.takeover", own.Name))
	}
	if m.problems != nil {
		return nil
	}
	for _, s := range switches {
		if err := m.applySwitch(ctx, s); err != nil {
			return err
		}
	}
	for _, class := range m.classes {
		if fleet.Owns(m.resource, class) && takeover.WasAdopted(class) {
			if err := m.patchClass(ctx, class, func() { takeover.Release(class) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// applySwitch changes the selector and the target ports in one write, so that no pod gets traffic on the other pods' ports.
func (m *move) applySwitch(ctx context.Context, s *takeover.Switch) (err error) {
	if s.MovesTraffic() {
		if s.To, err = m.overlap(s.From).Begin(ctx, s.To, fleet.TimingOf(m.resource, m.installation.Cloud, s.From)); err != nil {
			return err
		}
	}
	m.services[s.To.Name] = s.To
	return m.Client.Patch(ctx, s.To, client.MergeFromWithOptions(s.From, client.MergeFromWithOptimisticLock{}), takeoverManager)
}

func (m *move) patchClass(ctx context.Context, class *networkingv1.IngressClass, edit func()) error {
	before := class.DeepCopy()
	edit()
	return m.Client.Patch(ctx, class, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), takeoverManager)
}

func (m *move) overlap(service *corev1.Service) takeover.Overlap {
	return takeover.Overlap{Reader: m.Reader, Writer: m.Client, Service: service}
}

// advance also finishes the overlap of a "tidegate cutover" that was interrupted.
func (m *move) advance(ctx context.Context) error {
	bridged, err := takeover.Bridged(ctx, m.Reader, fleet.Namespace(m.resource, m.installation.Namespace))
	for name, service := range m.services {
		if err == nil && (slices.Contains(bridged, name) || takeover.IsShared(service)) {
			_, err = m.overlap(service).Advance(ctx)
			m.advancing = true
			m.overlapping = m.overlapping || m.specNames(service) || slices.Contains(m.cutOver(), service)
		}
	}
	return err
}

// condition is AddressOwned. It is nil for a fleet that takes nobody's place.
func (m *move) condition() *metav1.Condition {
	r, cutOver := m.resource, m.cutOver()
	is := func(status metav1.ConditionStatus, reason, format string, args ...any) *metav1.Condition {
		return new(condition(v1alpha1.ConditionAddressOwned, status, reason, fmt.Sprintf(format, args...)))
	}
	notOwned := slices.IndexFunc(cutOver, func(s *corev1.Service) bool { return !m.owns(s) })
	notNamed := slices.IndexFunc(cutOver, func(s *corev1.Service) bool { return !m.specNames(s) })
	switch {
	case m.problems != nil:
		return is(metav1.ConditionFalse, reasonBlocked, "%s", strings.Join(slices.Compact(m.problems), ". "))
	case m.overlapping:
		return is(metav1.ConditionUnknown, reasonOverlap, "the old and the new pods both serve traffic until the load balancer has switched over; keep the old controller running")
	case notOwned >= 0:
		return is(metav1.ConditionFalse, "NotAdopted", "clients reach the Service %s, which the fleet does not own, so spec.service, spec.httpDisabled, spec.tcpServices and "+
			"the load balancer settings have no effect on their traffic; run: tidegate adopt %s", cutOver[notOwned].Name, r.Name)
	case notNamed >= 0:
		return is(metav1.ConditionFalse, "ServiceNotInSpec", "the adopted Service %s is no longer in the spec, and is left as it is; "+
			"name it in spec.service or spec.additionalServices, or delete it to release its address", cutOver[notNamed].Name)
	case r.Status.Takeover != nil:
		return is(metav1.ConditionTrue, "Adopted", "the fleet owns its Services and its IngressClass")
	case r.InShadow() && cmp.Or(r.Spec.Service.Name, string(r.Spec.Takeover)) != "":
		return is(metav1.ConditionUnknown, "InShadow", "clients still reach the old controller, while the fleet serves the same routes on a separate address")
	}
	return nil
}
