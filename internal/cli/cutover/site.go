package cutover

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/operator/takeover"
)

// site is a fleet, and the Services of its namespace by name.
type site struct {
	client    client.Client
	resource  *v1alpha1.NginxIngressController
	namespace string
	services  map[string]*corev1.Service
}

func readSite(ctx context.Context, c client.Client, name string) (*site, error) {
	s := &site{client: c, resource: &v1alpha1.NginxIngressController{}, services: map[string]*corev1.Service{}}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, s.resource); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no fleet named %q; kubectl get tide lists the fleets", name)
	} else if err != nil {
		return nil, err
	}
	workload := cmp.Or(s.resource.Status.Deployment, s.resource.Status.DaemonSet, &v1alpha1.ObjectReference{})
	s.namespace = cmp.Or(s.resource.Spec.Namespace, workload.Namespace, v1alpha1.DefaultNamespace)
	var list corev1.ServiceList
	err := c.List(ctx, &list, client.InNamespace(s.namespace))
	for i, service := range list.Items {
		s.services[service.Name] = &list.Items[i]
	}
	return s, err
}

// mainService names the old controller's Service that has the published address, or is empty.
func (s *site) mainService() string {
	r := s.resource
	published, taken := cmp.Or(r.Spec.PublishService, &v1alpha1.ObjectReference{}), cmp.Or(r.Status.Takeover, &v1alpha1.TakeoverStatus{})
	return cmp.Or(r.Spec.Service.Name, published.Name, r.Annotations[takeover.ReplacesAnnotation], taken.Service)
}

// checkDependencies looks for what the fleet needs, and would lose with the old install. The operator recreates an adopted IngressClass.
func (s *site) checkDependencies(ctx context.Context, findings *takeover.Findings, withClass bool) error {
	vault, err := takeover.CheckKeyVault(ctx, s.client, s.resource)
	if err != nil {
		return err
	}
	findings.Risks = append(findings.Risks, vault.Risks...)
	findings.Warnings = append(findings.Warnings, vault.Warnings...)
	var class networkingv1.IngressClass
	if err := s.client.Get(ctx, client.ObjectKey{Name: s.resource.Class()}, &class); client.IgnoreNotFound(err) != nil {
		return err
	}
	if release, kept := takeover.HelmRelease(&class); !kept && withClass {
		findings.Warnings = append(findings.Warnings, fmt.Sprintf(`Helm would delete the IngressClass %s with the release %s; keep it with `+
			`--set 'controller.ingressClassResource.annotations.helm\.sh/resource-policy=keep'`, class.Name, release))
	}
	ref, old := s.resource.Spec.DefaultBackendService, s.services[s.mainService()]
	if ref == nil || old == nil || ref.Namespace != s.namespace || s.services[ref.Name] == nil {
		return nil
	}
	oldRelease, _ := takeover.HelmRelease(old)
	if release, kept := takeover.HelmRelease(s.services[ref.Name]); !kept && release == oldRelease {
		findings.Warnings = append(findings.Warnings, fmt.Sprintf("Helm would delete the default backend %s with the release %s; "+
			"run tidegate migrate again, which writes a copy of it", ref.Name, release))
	}
	return nil
}

func addressesOf(service *corev1.Service) []string {
	addresses := []string{}
	for _, address := range service.Status.LoadBalancer.Ingress {
		addresses = append(addresses, cmp.Or(address.IP, address.Hostname))
	}
	return addresses
}

// classify counts risks among the obstacles, or with force among the warnings. Neither list is nil.
func classify(findings takeover.Findings, force bool) (obstacles, warnings []string) {
	obstacles = append([]string{}, findings.Obstacles...)
	warnings = append([]string{}, findings.Warnings...)
	if force {
		return obstacles, slices.Insert(warnings, 0, findings.Risks...)
	}
	for _, risk := range findings.Risks {
		obstacles = append(obstacles, risk+" (use --force to continue anyway)")
	}
	return obstacles, warnings
}

func addFindings(out *printable.Lines, warnings, obstacles []string) {
	out.Gap()
	for _, warning := range warnings {
		out.Addf("warning: %s", warning)
	}
	for _, obstacle := range obstacles {
		out.Addf("obstacle: %s", obstacle)
	}
	out.Gap()
}
